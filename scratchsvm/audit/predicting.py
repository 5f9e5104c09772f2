"""Try a fitted model's own way of predicting on some of its training rows."""

import copy
from typing import Any

import numpy as np

from scratchsvm import multiclass
from scratchsvm.arrays import Index, Matrix
from scratchsvm.audit.claim import Diagnosis
from scratchsvm.problem import Problem

#: A label is not held against a model where a decision value is this close to a tie.
TIE = 1e-6


def predictions(
    model: Any, X: Any, problem: Problem, probes: Index, columns: int
) -> tuple[Matrix | None, tuple[Diagnosis, ...]]:
    """Return the model's own decision values at some rows, and what is wrong with its way of predicting."""
    from sklearn.utils import _safe_indexing

    rows = _safe_indexing(X.tocsr() if hasattr(X, "tocsr") else X, probes)
    if hasattr(model, "decision_function_shape"):
        pairwise = copy.copy(model)
        pairwise.decision_function_shape = "ovo"
    else:
        pairwise = model
    try:
        predicted = np.asarray(model.predict(rows))
        values = predicted if problem.task == "regression" else pairwise.decision_function(rows)
        values = np.asarray(values, dtype=float).reshape(len(probes), columns)
        by_class = getattr(model, "decision_function_shape", None) == "ovr" and columns > 1
        public = np.asarray(model.decision_function(rows)).reshape(len(probes), -1) if by_class else None
    except Exception as error:  # Whatever it raises on its own training rows is a finding.
        return None, (Diagnosis("predict", f"It cannot predict: {type(error).__name__}: {error}"),)
    if problem.task == "regression":
        return values, ()

    classes = np.array([-1, 1]) if problem.task == "one-class" else problem.classes
    scores, near = values, np.abs(values).min(axis=1) <= TIE
    if columns == 1 or hasattr(model, "dual_coef_"):
        scores = multiclass.votes(
            values if len(getattr(model, "classes_", ())) <= 2 else -values, len(classes)
        )
    best = scores >= scores.max(axis=1, keepdims=True) - TIE
    answers = {"predict gives": predicted.ravel()}
    if public is not None and public.shape == best.shape:
        answers['The "ovr" scores favour'] = classes[public.argmax(axis=1)]
    for words, answer in answers.items():
        agrees = (best & (answer[:, None] == classes)).any(axis=1)
        for row in np.flatnonzero(~agrees & ~near & np.isfinite(values).all())[:1]:
            right = classes[best[row]][0]
            said = f"{words} {answer[row]} at row {probes[row]}, where its decision values say {right}."
            return values, (Diagnosis("predict", said),)
    return values, ()
