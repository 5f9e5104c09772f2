"""Reduce a failing case to few rows and small whole numbers, by trying simpler ones until none fails."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from scratchsvm.arrays import Index, dense
from scratchsvm.errors import InputError
from scratchsvm.testing.case import Case, take_rows, weighted
from scratchsvm.testing.outcome import Outcome

#: Makes a candidate. It raises InputError if that would be no problem at all, say with one class left.
Maker = Callable[[], Case]

#: The size aimed at, and how many problems of at most that size are tried.
TINY_ROWS, TINY_PROBLEMS = 4, 60
#: Single entries are lowered only in a table this small.
FEW_ENTRIES = 24
_PLAIN_VALUES = {
    "C": (1, 10, 0.1),
    "gamma": (1, 0.5),
    "coef0": (0, 1),
    "degree": (2,),
    "nu": (0.5,),
    "epsilon": (1,),
}


def shrink(failure: Outcome, fails: Callable[[Case], Outcome | None], late: Callable[[], bool]) -> Outcome:
    """Return the simplest failure found before it is `late`. `fails` returns None unless a case fails alike."""
    tried: set[str] = set()

    def first_to_fail(makers: Iterator[Maker]) -> Outcome | None:
        for make in makers:
            if late():
                break
            try:
                case = make()
            except InputError:
                continue
            if (
                complexity(case) < complexity(failure.case)
                and (key := f"{case.seed} {case.to_json()}") not in tried
            ):
                tried.add(key)
                if found := fails(case):
                    return found
        return None

    before, passes = None, list(_PASSES)
    while failure is not before:
        before = failure
        for simplify in passes:
            while found := first_to_fail(simplify(failure.case)):
                failure = found
        passes = [simplify for simplify in passes if simplify is not _tiny]  # It would try the same again.
    return failure


def complexity(case: Case) -> tuple[float, ...]:
    """Order cases by how hard they are to work through by hand."""
    problem = case.problem
    data = np.column_stack([dense(problem.X), problem.y, problem.weight])
    unusual = [value not in _PLAIN_VALUES[name] for name, value in _parameters(case).items()]
    return (
        problem.n_samples,
        problem.n_features,
        _decimals(data),
        -len(np.unique(dense(problem.X), axis=0)),  # Equal rows would look like the cause.
        problem.kernel.name != "linear",
        sum(unusual) + weighted(problem),
        float(np.abs(data).sum()),
        len(case.probe),
        _decimals(case.probe),
        case.seed,
    )


def _decimals(values: Any) -> int:
    return next((places for places in range(17) if (values.round(places) == values).all()), 17)


def _parameters(case: Case) -> dict[str, Any]:
    every = vars(case.problem.formulation) | case.problem.kernel.parameters
    return {name: value for name, value in every.items() if name in _PLAIN_VALUES}


def _changed(case: Case, probe: Any = None, **changes: Any) -> Case:
    return replace(
        case, problem=case.problem.replace(**changes), probe=case.probe if probe is None else probe
    )


def _has_coordinates(case: Case) -> bool:
    return not case.problem.kernel.supplied


def _tiny(case: Case) -> Iterator[Maker]:
    """Most faults show on some problem of a few points on a line, which taking rows away may never reach."""
    problem, random = case.problem, np.random.RandomState(0)
    if not _has_coordinates(case) or (problem.n_samples <= TINY_ROWS and _decimals(dense(problem.X)) == 0):
        return
    for number, count in enumerate(np.linspace(2, TINY_ROWS, TINY_PROBLEMS).round().astype(int)):
        X, y = random.randint(-2, 5, (count, 1)), random.permutation(np.resize([1, -1], count))
        y = random.randint(0, 4, (count,)) if problem.task == "regression" else y
        weight = random.randint(1, 4, count) if weighted(problem) else None
        # C and gamma may have been chosen for another scale of the data, or may be what shows the fault.
        plain = {name: 1 for name in ("C", "gamma") if number % 2 and name in _parameters(case)}
        yield partial(_changed, case, [[-9], [1], [9]], X=X, y=y, sample_weight=weight, **plain)


def _settings(case: Case) -> Iterator[Maker]:
    yield partial(replace, case, seed=0)
    yield partial(_changed, case, sample_weight=None)
    if _has_coordinates(case):
        yield partial(_changed, case, kernel="linear")
    for name in _parameters(case):
        for value in _PLAIN_VALUES[name]:
            yield partial(_changed, case, **{name: value})


def _remainders(count: int) -> Iterator[Index]:
    """Yield what is left of 0, ..., count - 1 without a half, then without a quarter, down to without one."""
    size = count
    while size > 1:
        size = (size + 1) // 2
        for start in range(0, count, size):
            yield np.r_[0:start, start + size : count].astype(np.intp)


def _fewer_rows(case: Case) -> Iterator[Maker]:
    def keeping(rows: Index) -> Case:
        probe = case.probe if _has_coordinates(case) else case.probe[:, rows]
        return replace(case, problem=take_rows(case.problem, rows), probe=probe)

    return (partial(keeping, rows) for rows in _remainders(case.problem.n_samples))


def _fewer_features(case: Case) -> Iterator[Maker]:
    for columns in _remainders(case.problem.n_features * _has_coordinates(case)):
        yield partial(_changed, case, case.probe[:, columns], X=case.problem.X[:, columns])


def _rounder(case: Case) -> Iterator[Maker]:
    problem, X = case.problem, dense(case.problem.X)
    yield partial(_changed, case, y=problem.y.round(), sample_weight=np.ceil(problem.weight))
    if _has_coordinates(case):
        for origin, factor in [(0, 1), (X.min(axis=0), 1), (0, 2), (0, 0.5), (0, 5), (0, 10)]:
            moved, probe = (np.round((rows - origin) * factor) + 0.0 for rows in (X, case.probe))
            yield partial(_changed, case, probe, X=moved)
        for places in range(1, _decimals(X)):
            yield partial(_changed, case, X=X.round(places) + 0.0)


def _lower_entries(case: Case) -> Iterator[Maker]:
    X = dense(case.problem.X)
    for place in np.ndindex(X.shape) if X.size <= FEW_ENTRIES and _has_coordinates(case) else ():
        for value in (0, np.sign(X[place]), np.trunc(X[place] / 2), np.trunc(X[place] - np.sign(X[place]))):
            lowered = X.copy()
            lowered[place] = value + 0.0
            yield partial(_changed, case, X=lowered)


def _fewer_probes(case: Case) -> Iterator[Maker]:
    for rows in _remainders(len(case.probe)):
        yield partial(_changed, case, case.probe[rows])
    for places in range(_decimals(case.probe)):
        yield partial(_changed, case, case.probe.round(places) + 0.0)


_PASSES = (_fewer_rows, _fewer_features, _tiny, _settings, _rounder, _lower_entries, _fewer_probes)
