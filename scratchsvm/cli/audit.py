"""`scratchsvm audit` and `scratchsvm cases`: the conformance suite."""

import os
import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from scratchsvm.cli.options import Json, file_option
from scratchsvm.cli.output import Status, progress, say, say_json

if TYPE_CHECKING:
    from scratchsvm.testing.scorecard import Scorecard

Suite = Annotated[str, typer.Option(metavar="NAME", help="standard, hard or all.")]
SuiteSeed = Annotated[
    int, typer.Option(min=0, max=2**32 - 1, metavar="N", help="Draws the random cases, and the seeds sent.")
]
Names = list[str] | None


def audit(
    command: Annotated[
        list[str],
        typer.Argument(metavar="-- COMMAND...", help="A program that speaks the conformance protocol."),
    ],
    *,
    suite: Suite = "standard",
    seed: SuiteSeed = 0,
    only: Annotated[
        Names, typer.Option(metavar="CASE", help="Run only these cases. Repeat it; * matches anything.")
    ] = None,
    known: Annotated[Names, typer.Option(metavar="CASE", help="Excuse the failure of these cases.")] = None,
    known_file: Annotated[str | None, file_option("The same, one to a line; # starts a comment.")] = None,
    tolerance: Annotated[
        float | None,
        typer.Option(metavar="X", help="The stopping tolerance to allow for.  [default: as offered]"),
    ] = None,
    timeout: Annotated[float, typer.Option(metavar="SECONDS", help="For a case of up to 100 rows.")] = 10,
    shrink: Annotated[
        float, typer.Option(metavar="SECONDS", help="For diagnosing and shrinking failures.")
    ] = 5,
    max_failures: Annotated[
        int | None, typer.Option(min=1, metavar="N", help="Stop after this many.")
    ] = None,
    save: Annotated[
        str | None, typer.Option(metavar="DIR", help="Write a claim file and a pytest test for each finding.")
    ] = None,
    junit: Annotated[str | None, file_option("Write the results as JUnit XML.")] = None,
    as_json: Json = False,
) -> None:
    """Run an SVM implementation, in any language, through the conformance suite.

    Example: scratchsvm audit -- node adapter.js
    """
    from scratchsvm.formats.files import check_outputs, write_atomically
    from scratchsvm.testing import conformance
    from scratchsvm.testing.export import make_folder

    check_outputs([junit], [known_file, *command])
    excused = [*(known or []), *(_listed(known_file) if known_file else [])]
    if save:
        make_folder(save)
    with _unwinding_on_sigterm(), progress("Auditing") as tell:
        card = conformance.audit(
            command,
            suite,
            seed=seed,
            only=only or (),
            known=excused,
            tolerance=tolerance,
            timeout=timeout,
            shrink=shrink,
            max_failures=max_failures,
            progress=tell,
        )
    if as_json:
        say_json(card.to_dict())
    else:
        say(card)
    if junit:
        write_atomically(junit, card.to_junit())
    if save:
        _save(card, Path(save))
    raise typer.Exit(
        {"passed": Status.FINE, "failed": Status.FAILED, "undecided": Status.UNDECIDED}[card.verdict]
    )


@contextmanager
def _unwinding_on_sigterm() -> Iterator[None]:
    """A CI job that runs out of time gets SIGTERM. Leave as on Ctrl-C, which ends the subject's whole family."""
    before = signal.signal(signal.SIGTERM, lambda number, frame: sys.exit(128 + number))
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, before)


def _listed(path: str) -> list[str]:
    from scratchsvm.formats.files import decode, read_bytes

    content = read_bytes(path)  # Once every failure is mended, the list is rightly empty.
    lines = decode(content, path).splitlines() if content.strip() else []
    return [name for line in lines for name in line.partition("#")[0].replace(",", " ").split()]


def _save(card: "Scorecard", folder: Path) -> None:
    """Write each finding under a name not yet taken: an earlier test may have been edited."""
    from scratchsvm.formats.files import write_atomically
    from scratchsvm.formats.json_values import dumps_document
    from scratchsvm.testing.reproduction import claim_file

    for finding in card.findings:
        stems = (finding.cause + f"_{number}" * (number > 1) for number in count(1))
        pairs = ((folder / f"{stem}.json", folder / f"test_{stem}.py") for stem in stems)
        claim, test = next(pair for pair in pairs if not any(map(os.path.lexists, pair)))
        write_atomically(claim, dumps_document(claim_file(finding)))
        write_atomically(test, card.test(finding))
        say(f"Wrote {claim} and {test}.", aside=True)


def cases(
    folder: Annotated[
        str | None, typer.Argument(metavar="[DIR]", help="Where to write them. Without it, they are listed.")
    ] = None,
    *,
    suite: Suite = "all",
    seed: SuiteSeed = 0,
    force: Annotated[bool, typer.Option("--force", help="Replace files that hold something else.")] = False,
    as_json: Json = False,
) -> None:
    """Export the conformance cases as JSON files, with certified answers."""
    from scratchsvm.testing import export, suites

    chosen = suites.cases(suite, seed)
    if folder is None:
        text = "\n".join(f"{case.name:36}{case.point}" for case in chosen)
    else:
        export.write_folder(folder, export.case_files(chosen), force=force)
        text = f"Wrote {len(chosen)} cases to {folder}. README.txt there explains them, and index.json lists them."
    if as_json:
        say_json({"folder": folder, "cases": [export.index_entry(case) for case in chosen]})
    else:
        say(text)
