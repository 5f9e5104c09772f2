"""The `scratchsvm` command: its subcommands, and what becomes of errors."""

import io
import sys
from collections.abc import Sequence
from itertools import takewhile
from typing import Annotated

import typer

import scratchsvm
from scratchsvm.cli.audit import audit, cases
from scratchsvm.cli.check import check
from scratchsvm.cli.compare import compare
from scratchsvm.cli.explain import explain, trace
from scratchsvm.cli.options import grouped
from scratchsvm.cli.output import Status, say, say_json
from scratchsvm.cli.predict import predict
from scratchsvm.cli.solve import solve
from scratchsvm.cli.tune import tune
from scratchsvm.errors import InputError

# Plain help, because rich's costs a fifth of a second to import.
app = typer.Typer(
    add_completion=False,
    no_args_is_help=True,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
)
app.command()(grouped(solve))
app.command()(grouped(predict))
app.command()(grouped(check))
app.command(context_settings={"allow_interspersed_args": False})(audit)
app.command()(cases)
app.command()(grouped(tune))
app.command()(grouped(compare))
app.command()(grouped(explain))
app.command()(grouped(trace))


def _show_version(wanted: bool) -> None:
    if wanted:
        say(f"scratchsvm {scratchsvm.__version__}")
        raise typer.Exit


@app.callback()
def _root(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Show the version.")
    ] = False,
) -> None:
    """Support vector machines from scratch, with proved bounds. Try: scratchsvm solve iris

    Exit status: 0 fine, 1 the thing judged failed, 2 bad input, 3 undecided or no optimum.
    """


def run(arguments: Sequence[str]) -> int:
    """Run one command line and return its exit status."""
    try:
        app(list(arguments), prog_name="scratchsvm")
    except SystemExit as end:
        return int(end.code or 0)
    except KeyboardInterrupt:
        return Status.INTERRUPTED
    except MemoryError:
        message = "There is not enough memory for this. Use fewer rows or features."
    except (InputError, OSError) as error:
        message = str(error)
    else:
        return Status.FINE
    say(f"Error: {message}", aside=True)
    if "--json" in takewhile("--".__ne__, arguments):
        say_json({"error": message})
    return Status.BAD_INPUT


def main() -> None:
    if isinstance(
        sys.stdout, io.TextIOWrapper
    ):  # A label that the terminal cannot show is no reason to fail.
        sys.stdout.reconfigure(errors="backslashreplace")
    sys.exit(run(sys.argv[1:]))
