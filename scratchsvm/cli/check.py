"""`scratchsvm check`: judge someone's result."""

from dataclasses import asdict, replace
from typing import TYPE_CHECKING, Annotated, Any

import typer

from scratchsvm.cli.options import ColumnOptions, Json, ModelOptions, file_option
from scratchsvm.cli.output import Status, say, say_json
from scratchsvm.errors import InputError

if TYPE_CHECKING:
    from scratchsvm.audit.judge import Submission


def _tolerance(help: str) -> Any:
    return typer.Option(metavar="X", help=help)


def check(
    file: Annotated[
        str, typer.Argument(metavar="FILE", help="A claim file, or a LIBSVM or LIBLINEAR model.")
    ],
    *,
    data: Annotated[str | None, file_option("The data that the model was trained on.")] = None,
    against: Annotated[str | None, file_option("A second claim or model: say which is right.")] = None,
    tolerance: Annotated[float | None, _tolerance("Where the solver stops.  [default: 0.001]")] = None,
    backward: Annotated[
        float | None, _tolerance("How far margins may move.  [default: 5 tolerances]")
    ] = None,
    forward: Annotated[
        float | None, _tolerance("How far f and w may be off.  [default: 15 tolerances]")
    ] = None,
    feasibility: Annotated[
        float | None, _tolerance("Of alpha's constraints, in C.  [default: 1e-05]")
    ] = None,
    model: ModelOptions,
    columns: ColumnOptions,
    as_json: Json = False,
) -> None:
    """Judge someone's SVM: a verdict, its proof, and the cause."""
    from scratchsvm.audit.check import try_submission
    from scratchsvm.audit.claim import Tolerances

    submission = _read(file, data, model, columns, as_json)
    chosen = {"backward": backward, "forward": forward, "feasibility": feasibility}
    chosen = {name: value for name, value in chosen.items() if value is not None}
    stated = submission.tolerance if tolerance is None else tolerance
    tolerances = replace(Tolerances.of(stated), **chosen) if chosen else tolerance  # type: ignore[arg-type]
    outcome: Any
    if against is None:
        outcome = try_submission(submission, tolerances)
        reports = [outcome]
    else:
        from scratchsvm.audit.arbitration import arbitrate

        outcome = arbitrate(submission, _read(against, data, model, columns, as_json), tolerances)
        reports = [outcome.first, outcome.second]
    if as_json:
        say_json(outcome.to_dict())
    else:
        say(outcome)
    if not all(reports):
        raise typer.Exit(Status.FAILED if any(report.failed for report in reports) else Status.UNDECIDED)


def _read(
    file: str, data: str | None, options: ModelOptions, columns: ColumnOptions, aside: bool
) -> "Submission":
    from scratchsvm.audit.check import from_claim_text, is_claim_text
    from scratchsvm.formats.files import read_text

    text = read_text(file)
    if not is_claim_text(text):
        return _read_model(text, file, data, options, columns, aside)
    submission = from_claim_text(text, file, {})
    if (data, options, columns) != (None, ModelOptions(), ColumnOptions()):
        raise InputError(
            f"{file} holds its own data and problem, so it takes no option about them. Edit the file."
        )
    return submission


def _read_model(
    text: str, file: str, data: str | None, options: ModelOptions, columns: ColumnOptions, aside: bool
) -> "Submission":
    from scratchsvm.audit.model_files import formulation_of, from_model_file, read_model
    from scratchsvm.cli.inputs import read_inputs

    model = read_model(text, file)
    if data is None:
        raise InputError(f"{file} is a model, which is judged on its training data. Add --data FILE and -C.")
    kernel = getattr(model, "kernel", {"name": "linear"})["name"]
    reading = ModelOptions(
        formulation=formulation_of(model), kernel=kernel, class_weight=options.class_weight
    )
    inputs = read_inputs(data, columns, reading, aside=aside)
    given = asdict(options) | {"sample_weight": inputs.problem.sample_weight}
    if options.class_weight:
        given["class_weight"] = dict(
            zip(inputs.problem.classes.tolist(), inputs.problem.class_weight, strict=True)
        )
    return from_model_file(
        model, file, inputs.train.X, inputs.train.y, given, inputs.train.recipe.first_index
    )
