"""`scratchsvm predict`: apply a saved model."""

from typing import Annotated

import typer

from scratchsvm.cli.options import Data, Json, TableOptions
from scratchsvm.cli.output import say, say_json


def predict(
    model: Annotated[str, typer.Argument(metavar="MODEL", help="A file written by solve --save.")],
    data: Data,
    *,
    output: Annotated[
        str | None,
        typer.Option("--output", "-o", metavar="FILE", help="Write the CSV here, not to standard output."),
    ] = None,
    decision_values: Annotated[
        bool, typer.Option("--decision-values", help="Add f(x), for each pair of classes.")
    ] = False,
    table: TableOptions,
    as_json: Json = False,
) -> None:
    """Apply a saved model to new rows, matching columns by name.

    The predictions are CSV. What was read, and the score if DATA has labels, go to standard error.
    """
    from scratchsvm.cli.inputs import read_options
    from scratchsvm.cli.scores import describe_scores, score
    from scratchsvm.formats.files import check_outputs, write_atomically
    from scratchsvm.formats.predictions import predictions_csv
    from scratchsvm.formats.saved_model import load_model, widened

    check_outputs([output], [model, data])
    saved = load_model(model)
    rows = saved.read(data, read_options(table))
    say(rows, aside=True)
    fitted = widened(saved.model, rows.X)
    predicted = fitted.predict(rows.X)
    values = fitted.decision_function(rows.X) if decision_values else None
    scores = score(fitted, rows.y, predicted)
    if output is not None:
        # The byte-order mark is how Excel knows UTF-8; ASCII needs none.
        text = predictions_csv(rows.lines, predicted, values, fitted.classes)
        write_atomically(output, text.encode("ascii" if text.isascii() else "utf-8-sig", "replace"))
        say(f"Wrote {len(predicted):,} predictions to {output}.", aside=True)
    if as_json:
        extra = {} if values is None else {"decision_values": values}
        say_json({"predictions": predicted, "lines": rows.lines, **extra, **scores, "data": rows.notes})
        return
    if output is None:
        say(predictions_csv(rows.lines, predicted, values, fitted.classes).removesuffix("\n"))
    if scores:
        say(describe_scores(scores, "given"), aside=True)
