"""`scratchsvm explain` and `scratchsvm trace`: a worked solution, and a check of someone's own working."""

from enum import StrEnum
from typing import Annotated

import typer

from scratchsvm.cli.options import ColumnOptions, Data, Json, ModelOptions, Seed
from scratchsvm.cli.output import Status, say, say_json


class Format(StrEnum):
    text = "text"
    markdown = "markdown"
    latex = "latex"


def explain(
    data: Data,
    *,
    model: ModelOptions,
    solver: Annotated[
        str,
        typer.Option(metavar="NAME", show_default=False, help="Also list the steps of smo or subgradient."),
    ] = "exact",
    steps: Annotated[int, typer.Option(min=1, metavar="N", help="The most steps to list.")] = 20,
    rule: Annotated[
        str,
        typer.Option(metavar="NAME", help="SMO's pairs: random, platt, maximal-violating or second-order."),
    ] = "random",
    seed: Seed = 0,
    columns: ColumnOptions,
    form: Annotated[Format, typer.Option("--format", help="LaTeX is a whole document.")] = Format.text,
    as_json: Json = False,
) -> None:
    """Work a small problem through in exact fractions, from the primal to the KKT conditions."""
    from scratchsvm.cli.inputs import read_inputs
    from scratchsvm.teaching import explanation
    from scratchsvm.teaching.words import shown_names

    plain = form == Format.text and not as_json
    inputs = read_inputs(data, columns, model, aside=not plain)
    found = explanation.explain(
        inputs.problem, solver, steps=steps, rule=rule, seed=seed, names=shown_names(inputs.train.recipe)
    )
    if as_json:
        say_json(found.to_dict())
    else:
        say("\n" * plain + getattr(found, form.value)())
    if found.result.status != "optimal":
        raise typer.Exit(Status.UNDECIDED)


def trace(
    data: Data,
    steps: Annotated[
        str,
        typer.Argument(metavar="TRACE", help="A CSV file with a line for each step: i, j, alpha_i, alpha_j."),
    ],
    *,
    model: ModelOptions,
    tolerance: Annotated[
        float, typer.Option(metavar="X", help="The relative error allowed in a step.")
    ] = 1e-6,
    columns: ColumnOptions,
    as_json: Json = False,
) -> None:
    """Find the first illegal step of your own SMO, and say what it should have been."""
    from scratchsvm.cli.inputs import read_inputs
    from scratchsvm.teaching.trace import check_trace

    problem = read_inputs(data, columns, model, aside=as_json).problem
    report = check_trace(problem, steps, tolerance=tolerance)
    if as_json:
        say_json(report.to_dict())
    else:
        say(f"\n{problem}\n\n{report}")
    if not report.passed:
        raise typer.Exit(Status.FAILED if report.verdict == "illegal" else Status.UNDECIDED)
