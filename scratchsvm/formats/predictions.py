"""Predictions as CSV that a spreadsheet cannot take for formulas."""

import csv
import io
import re
from itertools import combinations
from typing import Any

import numpy as np
from numpy.typing import NDArray

from scratchsvm.arrays import Index

#: Where a formula could start: the cell's beginning, or, in a spreadsheet set to another separator, within it.
_FORMULA = re.compile(r'(^|[;\t\r\n])(?=[\s"]*[=+\-@\uff1d\uff0b\uff0d\uff20])')
_HARMLESS = re.compile(r"[-+]\d*(\.\d+)?")


def as_text(cell: Any) -> Any:
    """Put an apostrophe, the spreadsheets' mark for text, before whatever could be run."""
    return _FORMULA.sub(r"\1'", cell) if isinstance(cell, str) and not _HARMLESS.fullmatch(cell) else cell


def predictions_csv(
    lines: Index, predicted: NDArray[Any], values: NDArray[np.float64] | None, classes: NDArray[Any]
) -> str:
    """Return a row for each prediction: its line in the input, the prediction, and any decision values."""
    names, columns = ["line", "prediction"], [lines.tolist(), map(as_text, predicted.tolist())]
    if values is not None:
        pairs = [f"decision: {second} over {first}" for first, second in combinations(classes.tolist(), 2)]
        names += pairs if len(pairs) > 1 else ["decision"]
        columns += values.reshape(len(lines), -1).T.tolist()
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows([map(as_text, names), *zip(*columns, strict=True)])
    return text.getvalue()
