"""`scratchsvm compare`: every solver, and scikit-learn, on one problem."""

import re
import sys
from pathlib import Path
from typing import Annotated

import typer

from scratchsvm.cli.options import ColumnOptions, Data, Json, ModelOptions, Seed, file_option
from scratchsvm.cli.output import progress, say, say_json

#: A solver's status, where it stands in a table.
_STATUS = re.compile(r"^(\S+  +)(optimal|declined|infeasible|nonconvex)(?=  )", re.MULTILINE)


def compare(
    data: Data,
    *,
    model: ModelOptions,
    solver: Annotated[
        list[str] | None,
        typer.Option(
            metavar="NAME",
            help="Run only these; repeat it, or use commas. Also exact, pegasos, smo:platt, ...  "
            "[default: auto, primal, dual, subgradient, smo, scikit-learn]",
        ),
    ] = None,
    rules: Annotated[bool, typer.Option("--rules", help="Run SMO under each of its pair rules.")] = False,
    pairs: Annotated[bool, typer.Option("--pairs", help="Show each pair of classes by itself.")] = False,
    max_steps: Annotated[int | None, typer.Option(min=1, metavar="N", help="Each solver's budget.")] = None,
    seed: Seed = 0,
    columns: ColumnOptions,
    html: Annotated[str | None, file_option("Write a web page, with pictures and sliders.")] = None,
    as_json: Json = False,
) -> None:
    """Solve one problem with every solver and with scikit-learn, and certify each answer."""
    from scratchsvm.cli.fitting import exit_status
    from scratchsvm.cli.inputs import read_inputs
    from scratchsvm.formats.files import check_outputs, write_atomically
    from scratchsvm.teaching import comparison
    from scratchsvm.teaching.words import shown_names

    check_outputs([html], [data])
    names = [name.strip() for given in solver or () for name in given.split(",")]
    inputs = read_inputs(data, columns, model, aside=as_json)
    with progress("Comparing") as report:
        found = comparison.compare(
            inputs.problem, names, rules=rules, seed=seed, max_steps=max_steps, on_start=report
        )
    if not as_json:
        text = found.document(pairs).text()
        say()
        print(_coloured(text) if sys.stdout.isatty() else text, flush=True)
    if html is not None:
        with progress("Drawing the page"):
            recipe = inputs.train.recipe
            page = found.html(
                names=shown_names(recipe),
                target=recipe.label if recipe.named else None,
                title=Path(data).name,
            )
        write_atomically(html, page)
        say(f"\nWrote {html}.", aside=as_json)
    if as_json:
        say_json(found.to_dict())
    raise typer.Exit(exit_status(found.reference))


def _coloured(text: str) -> str:
    from rich.console import Console
    from rich.text import Text

    styled, console = Text(text), Console()
    styled.highlight_regex(r"(?m)^solver  .*$", "bold")
    styled.highlight_regex(r"(?m)^-[- ]*$", "dim")
    for match in _STATUS.finditer(text):
        styled.stylize("green" if match[2] == "optimal" else "yellow", *match.span(2))
    with console.capture() as captured:
        console.print(styled, soft_wrap=True, end="")
    return captured.get()
