"""Facts about a case's exact answer that show the case to test what it says."""

from collections.abc import Callable
from typing import Any

import numpy as np

from scratchsvm.arrays import Mask, Vector
from scratchsvm.problem import Problem
from scratchsvm.testing.case import Case, take_rows
from scratchsvm.training import solve

Premise = Callable[[Case], Any]
Change = Callable[[Problem], Problem]

#: Decision values that move by this share of the margin have moved several times the tolerance of `check`.
CLEAR_SHIFT = 0.05


def free(case: Case) -> Mask:
    """Per term: whether it is a support vector below its bound."""
    return case.answer.fit.certificate.kkt.free


def bound(case: Case) -> Mask:
    return case.answer.fit.certificate.kkt.bound


def reached(case: Case) -> bool:
    """Some multiplier is at its bound."""
    return bool(bound(case).any())


def mixed(case: Case) -> bool:
    """There are terms of all three kinds: free, at the bound, and of no influence."""
    return bool(free(case).any() and bound(case).any() and not (free(case) | bound(case)).all())


def below(limit: float) -> Premise:
    """Every multiplier is this small."""
    return lambda case: case.answer.alpha.max() < limit


def residuals(case: Case) -> Vector:
    """The intercept that each row would give if it were on its margin."""
    answer = case.answer
    return np.asarray(case.problem.y - answer.decision_function(case.problem.X) + answer.intercept)


def excludes(case: Case, *intercepts: float) -> bool:
    """Each of these intercepts is clearly not optimal."""
    optimal = case.answer.intercept_interval
    return all(not optimal.lower - CLEAR_SHIFT < b < optimal.upper + CLEAR_SHIFT for b in intercepts)


def misleading(rows: list[int]) -> Premise:
    """These rows are at their bound, and an intercept taken from one of them is clearly wrong."""
    return lambda case: bound(case)[rows].all() and excludes(case, *residuals(case)[rows])


def every(*premises: Premise) -> Premise:
    return lambda case: all(premise(case) for premise in premises)


def notices(*changes: Change) -> Premise:
    """An implementation that makes any one of these changes to the problem gets clearly other values."""

    def premise(case: Case) -> bool:
        X, answer = case.problem.X, case.answer
        margin = answer.fit.certificate.unit / answer.fit.scale
        right, shifts = answer.decision_function(X), []
        for change in changes:
            other = change(case.problem)
            rows = other.X if other.X.shape == X.shape else X
            shifts.append(np.abs(solve(other).decision_function(rows) - right).max())
        return bool(min(shifts) > CLEAR_SHIFT * margin)

    return premise


def setting(**changes: Any) -> Change:
    return lambda problem: problem.replace(**changes)


def features(function: Callable[[Any], Any]) -> Change:
    return lambda problem: problem.replace(X=function(problem.X))


def without_row(row: int) -> Change:
    return lambda problem: take_rows(problem, np.delete(np.arange(problem.n_samples), row))


def without_feature(column: int) -> Change:
    return features(lambda X: X * (np.arange(X.shape[1]) != column % X.shape[1]))
