"""`scratchsvm solve`: train and certify."""

from typing import Annotated

import typer

from scratchsvm.cli.options import ColumnOptions, Data, HoldoutOptions, Jobs, Json, ModelOptions, file_option
from scratchsvm.cli.output import say, say_json


def solve(
    data: Data,
    *,
    model: ModelOptions,
    solver: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="auto (default), exact, primal, dual, subgradient, smo, ..."),
    ] = None,
    max_steps: Annotated[int | None, typer.Option(min=1, metavar="N", help="The solver's budget.")] = None,
    digits: Annotated[
        int | None, typer.Option(metavar="N", help="Solve exactly, to this many digits where irrational.")
    ] = None,
    face_value: Annotated[
        bool, typer.Option("--face-value", help="Solve exactly, reading 1.4 as 7/5.")
    ] = False,
    columns: ColumnOptions,
    holdout: HoldoutOptions,
    save: Annotated[str | None, file_option("Save the model, for `predict`.")] = None,
    export: Annotated[str | None, file_option("Write the model in LIBSVM's format.")] = None,
    proof: Annotated[
        str | None, file_option("Write a proof that can be checked without this package.")
    ] = None,
    plot: Annotated[str | None, file_option("Draw the model: .png, .svg or .pdf.")] = None,
    jobs: Jobs = 1,
    as_json: Json = False,
) -> None:
    """Train an SVM, and prove how close it is to the optimum."""
    from scratchsvm.cli import fitting
    from scratchsvm.cli.inputs import read_inputs

    outputs = fitting.Outputs(save, export, proof, plot)
    outputs.check_paths([data, holdout.test], scaled=columns.scale or columns.scale_range)
    solver, options = fitting.choose_solver(solver, holdout.seed, max_steps, digits, face_value)
    inputs = read_inputs(data, columns, model, holdout, aside=as_json)
    outputs.check_problem(inputs.problem)
    result = fitting.fit(inputs.problem, solver, jobs, **options)
    document, text = fitting.report(result, inputs, outputs)
    if as_json:
        say_json(result.to_dict() | document)
    else:
        say(text)
    raise typer.Exit(fitting.exit_status(result))
