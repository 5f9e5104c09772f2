"""How well a model predicts: for JSON, and in words."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from scratchsvm.cli.output import aligned
from scratchsvm.model import Model

#: A confusion matrix with more classes than this does not fit a terminal, and is left to the JSON.
_MOST_SHOWN = 12


def score(model: Model, truth: NDArray[Any] | None, predicted: NDArray[Any]) -> dict[str, Any]:
    """Return accuracy and the confusion matrix (rows are true classes), regression errors, or outliers."""
    scores: dict[str, Any] = {"n_scored": len(predicted)}
    if model.task == "one-class":
        return scores | {"outliers": int(np.sum(predicted < 0))}
    if truth is None:
        return {}
    if model.task == "regression":
        errors = predicted - truth
        squared, spread = float(np.mean(errors**2)), float(np.var(truth))
        r2 = 1 - squared / spread if spread else None
        return scores | {"rmse": squared**0.5, "mae": float(np.mean(np.abs(errors))), "r2": r2}
    labels = np.union1d(model.classes, truth)
    matrix = np.zeros((len(labels), len(labels)), dtype=int)
    np.add.at(matrix, (np.searchsorted(labels, truth), np.searchsorted(labels, predicted)), 1)
    accuracy = float(matrix.trace() / len(truth))
    return scores | {"accuracy": accuracy, "labels": labels.tolist(), "confusion_matrix": matrix.tolist()}


def describe_scores(scores: dict[str, Any], part: str) -> str:
    """Put scores into words; `part` says whose rows they are, such as "test"."""
    rows = f"{scores['n_scored']:,} {part} rows"
    if "outliers" in scores:
        return f"Outliers: {scores['outliers']:,} of the {rows}."
    if "rmse" in scores:
        r2 = "" if scores["r2"] is None else f", R^2 {scores['r2']:.4g}"
        errors = f"root mean squared error {scores['rmse']:.6g}, mean absolute error {scores['mae']:.6g}"
        return f"On the {rows}: {errors}{r2}."
    matrix, names = scores["confusion_matrix"], [str(label) for label in scores["labels"]]
    line = f"Accuracy on the {rows}: {100 * scores['accuracy']:.5g}% ({np.trace(matrix):,} right)."
    if len(names) > _MOST_SHOWN:
        return f"{line} --json gives the confusion matrix."
    table = [["true \\ predicted", *names]] + [
        [name, *map(str, row)] for name, row in zip(names, matrix, strict=True)
    ]
    return f"{line}\nConfusion matrix: {matrix}\n{aligned(table)}"
