"""Printing. Text is never markup here, so nothing in a user's file can restyle or command the terminal."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from enum import IntEnum
from typing import Any

from scratchsvm.formats.files import printable

#: Layout, and the soft hyphen, joiners and direction marks that ordinary words hold in some scripts.
_HARMLESS = "\t\n\u00ad\u200c\u200d\u200e\u200f"
#: Where standard error is a log and not a terminal, progress is one line this often.
_LOG_SECONDS = 10


class Status(IntEnum):
    """The exit statuses. A command ends with `raise typer.Exit(Status.FAILED)`, or just returns."""

    FINE = 0
    FAILED = 1
    BAD_INPUT = 2
    UNDECIDED = 3
    INTERRUPTED = 130


def say(text: object = "", *, aside: bool = False) -> None:
    """Print to standard output or, as an aside, to standard error."""
    print(printable(text, _HARMLESS), file=sys.stderr if aside else sys.stdout, flush=True)


def say_json(document: Any) -> None:
    """Print strict JSON on one line; arrays and non-finite numbers are converted."""
    from scratchsvm.formats.json_values import dumps

    print(dumps(document), flush=True)


def aligned(rows: list[list[str]]) -> str:
    """Return rows as indented columns: the first flush left, the others flush right."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    lines = ([row[0].ljust(widths[0]), *map(str.rjust, row[1:], widths[1:])] for row in rows)
    return "\n".join("  " + "  ".join(line) for line in lines)


@contextmanager
def progress(task: str) -> Iterator[Callable[[str], None]]:
    """Show on standard error that work goes on. Call what it yields with how far the work has come."""
    if not sys.stderr.isatty():
        last = time.monotonic()

        def log(state: str) -> None:
            nonlocal last
            if time.monotonic() > last + _LOG_SECONDS:
                last = time.monotonic()
                say(f"{task}: {state}", aside=True)

        yield log
        return

    from rich.console import Console
    from rich.progress import Progress, SpinnerColumn, TextColumn, TimeElapsedColumn

    columns = SpinnerColumn(), TimeElapsedColumn(), TextColumn("{task.description}", markup=False)
    with Progress(*columns, console=Console(stderr=True), transient=True, redirect_stdout=False) as bar:
        line = bar.add_task(printable(task), total=None)
        yield lambda state: bar.update(line, description=printable(f"{task}: {state}"))
