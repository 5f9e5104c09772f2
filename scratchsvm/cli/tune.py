"""`scratchsvm tune`: choose C and gamma by cross-validation."""

from functools import partial
from typing import TYPE_CHECKING, Annotated, Any

import typer

from scratchsvm.cli.options import (
    ColumnOptions,
    Data,
    FormulationOptions,
    HoldoutOptions,
    Json,
    file_option,
)
from scratchsvm.cli.output import aligned, progress, say, say_json

if TYPE_CHECKING:
    from scratchsvm.tuning import Tuning

#: With fewer rows, starting processes takes longer than the search.
_ROWS_WORTH_PROCESSES = 2_000
#: Each process keeps its own kernel values, up to a gigabyte, so more than this only on request.
_MOST_PROCESSES = 4


def tune(
    data: Data,
    *,
    C: Annotated[
        list[str] | None,
        typer.Option("-C", "--C", metavar="X,Y", help="The values to try.  [default: 0.1,1,10,100,1000]"),
    ] = None,
    gamma: Annotated[
        list[str] | None,
        typer.Option(metavar="X,Y", help='The values to try.  [default: "scale" times 1/16,1/4,1,4,16]'),
    ] = None,
    folds: Annotated[int, typer.Option(min=2, metavar="N", help="Of the cross-validation.")] = 5,
    model: FormulationOptions,
    columns: ColumnOptions,
    holdout: HoldoutOptions,
    save: Annotated[str | None, file_option("Save the best model, for `predict`.")] = None,
    plot: Annotated[str | None, file_option("Draw the scores as a heat map: .png, .svg or .pdf.")] = None,
    jobs: Annotated[
        int | None,
        typer.Option(min=-1, metavar="N", help="Processes to work in.  [default: up to 4 for large data]"),
    ] = None,
    as_json: Json = False,
) -> None:
    """Choose C and gamma by cross-validation, and certify the best."""
    from scratchsvm import tuning
    from scratchsvm.cli import fitting
    from scratchsvm.cli.inputs import parse_numbers, read_inputs, scaling_of
    from scratchsvm.formats.files import check_outputs, write_atomically

    check_outputs([save, plot], [data, holdout.test])
    if plot:
        from scratchsvm.teaching.heat_map import heat_map
        from scratchsvm.teaching.plots import check_plot, image

        check_plot(plot)
    costs, gammas = parse_numbers("-C", C), parse_numbers("--gamma", gamma)
    inputs = read_inputs(data, columns, model, holdout, aside=as_json)
    scaling = scaling_of(columns)
    refitted = scaling != "none" or columns.missing == "mean"
    with progress("Cross-validating") as show:
        found = tuning.tune(
            inputs.problem,
            costs,
            gammas,
            folds=folds,
            seed=holdout.seed,
            n_jobs=_default_jobs(inputs.problem.n_samples) if jobs is None else jobs or -1,
            prepare=partial(inputs.unscaled.prepared_on, scaling=scaling) if refitted else None,
            on_progress=lambda done, total: show(f"{done:,} of {total:,} fits"),
        )
    say(_describe(found), aside=as_json)
    if plot:
        write_atomically(plot, image(heat_map(found), check_plot(plot)))
        say(f"Drew the scores in {plot}.", aside=as_json)
    result = fitting.fit(inputs.problem.replace(**found.best), "auto", 1 if jobs is None else jobs)
    document, text = fitting.report(result, inputs, fitting.Outputs(save=save))
    if as_json:
        say_json(_to_dict(found) | document | {"model": result.to_dict()})
    else:
        say(text)
    raise typer.Exit(fitting.exit_status(result))


def _default_jobs(rows: int) -> int:
    from joblib import cpu_count

    return min(int(cpu_count()), _MOST_PROCESSES) if rows >= _ROWS_WORTH_PROCESSES else 1


def _to_dict(found: "Tuning") -> dict[str, Any]:
    names = ("best", "best_score", "metric", "C", "gamma", "scores", "fold_scores", "unconverged")
    return {name: getattr(found, name) for name in names}


def _describe(found: "Tuning") -> str:
    def heading(name: str, value: float | None) -> str:
        return "" if value is None else f"{name}{value:.4g}"

    corner = "" if found.gamma == (None,) else "gamma ="
    rows = [[corner, *(heading("", gamma) + " " for gamma in found.gamma)]]
    for i, (C, scores) in enumerate(zip(found.C, found.scores, strict=True)):
        cells = (
            f"{score:#.4g}{'*' if (i, j) == found.best_index else ' '}" for j, score in enumerate(scores)
        )
        rows.append([heading("C = ", C), *cells])
    lines = ["", f"Cross-validated {found.metric}:", aligned(rows if corner else rows[1:]), repr(found)]
    for name, values, position in zip(("C", "gamma"), (found.C, found.gamma), found.best_index, strict=True):
        if len(values) > 2 and position in (0, len(values) - 1):
            lines.append(
                f"The best {name} is at the edge of the grid: try {'larger' if position else 'smaller'} values."
            )
    if found.unconverged:
        lines.append(
            f"Fits that stopped short, and may score wrongly: {found.unconverged:,}. Are the features scaled?"
        )
    return "\n".join(lines)
