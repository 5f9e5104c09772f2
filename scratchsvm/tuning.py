"""Cross-validation over C and gamma.

For one fold and one gamma, the values of C are solved in rising order: each starts from the one before, all
share the kernel values computed so far, and one pass over the kernel matrix evaluates them all. These fits only
rank the settings, so they are not certified; `solve` the winner for that.
"""

import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import product
from typing import Any

import numpy as np
from numpy.typing import NDArray

from scratchsvm import multiclass
from scratchsvm.arrays import Data, Index, Matrix, Vector, is_sparse
from scratchsvm.errors import InputError
from scratchsvm.gram import sweep
from scratchsvm.kernels import Linear
from scratchsvm.limits import MAX_TUNING_FITS
from scratchsvm.problem import Problem
from scratchsvm.program import Program
from scratchsvm.solvers import fast

DEFAULT_C = (0.1, 1.0, 10.0, 100.0, 1000.0)
#: The default gammas are these multiples of the problem's own, so they suit the data's scale.
DEFAULT_GAMMA_FACTORS = (1 / 16, 1 / 4, 1.0, 4.0, 16.0)
#: A fit stops at this KKT violation. Tighter, about one prediction in 5,000 changes, at up to twice the cost.
TOLERANCE = 1e-2
#: With fewer rows than this the tolerance shrinks in proportion, because each prediction weighs more.
MANY_ROWS = 5_000
#: Mean scores that differ by less than this are a tie: they differ only by the order of addition.
_TIE = 1e-12


@dataclass(frozen=True, eq=False, repr=False)
class Tuning:
    """The scores of a grid. A parameter that the problem does not have is the single value None."""

    C: tuple[float | None, ...]
    gamma: tuple[float | None, ...]
    #: "accuracy", or "rmse" for regression.
    metric: str
    #: Indexed by C, gamma and fold.
    fold_scores: NDArray[np.float64]
    #: How many fits ended before the solver's own test was met.
    unconverged: int

    @property
    def scores(self) -> Matrix:
        """The mean over the folds, indexed by C and gamma."""
        return np.asarray(self.fold_scores.mean(axis=2))

    @property
    def best_index(self) -> tuple[int, int]:
        """Among ties, the smallest C and then the smallest gamma: the smoothest model."""
        loss = self.scores if self.metric == "rmse" else -self.scores
        row, column = np.argwhere(loss <= loss.min() + _TIE * abs(loss.min()))[0]
        return int(row), int(column)

    @property
    def best(self) -> dict[str, float]:
        """The winning parameters, to pass to `Problem.replace`."""
        return _given(C=self.C[self.best_index[0]], gamma=self.gamma[self.best_index[1]])

    @property
    def best_score(self) -> float:
        return float(self.scores[self.best_index])

    def __repr__(self) -> str:
        best = ", ".join(f"{name} = {value:.6g}" for name, value in self.best.items())
        return (
            f"Best: {best}, with {self.metric} {self.best_score:.4g} over {self.fold_scores.shape[2]} folds."
        )


def tune(
    problem: Problem,
    C: Sequence[float] | None = None,
    gamma: Sequence[float] | None = None,
    *,
    folds: int = 5,
    seed: int = 0,
    n_jobs: int | None = None,
    prepare: Callable[[Index], Data] | None = None,
    on_progress: Callable[[int, int], None] | None = None,
) -> Tuning:
    """Score every C and gamma on shuffled folds, stratified for classification.

    `prepare(training rows)` returns all of X, scaled by those rows alone, so that no fold sees its own test
    rows. `on_progress(done, total)` counts settings times folds. Weights act on training, not on the scores.
    """
    from joblib import Parallel, delayed

    if problem.task == "one-class":
        raise InputError("A one-class problem has no labels to cross-validate against.")
    own_gamma = problem.kernel.parameters.get("gamma")
    around = None if own_gamma is None else [own_gamma * factor for factor in DEFAULT_GAMMA_FACTORS]
    costs = _axis("C", C, DEFAULT_C if hasattr(problem.formulation, "C") else None)
    gammas = _axis("gamma", gamma, around)
    if costs == gammas == (None,):
        raise InputError(f"There is nothing to tune: {problem} has neither C nor gamma.")
    total = len(costs) * len(gammas) * folds
    if total > MAX_TUNING_FITS:
        raise InputError(
            f"That is {total:,} fits; the limit is {MAX_TUNING_FITS:,}. Use fewer values or folds."
        )
    for setting in [_given(C=value) for value in costs] + [_given(gamma=value) for value in gammas]:
        problem.replace(**setting)  # A bad value is refused now, and not after minutes of work.

    tasks = (
        delayed(_score_path)(problem, costs, value, train, test, prepare)
        for value, (train, test) in product(gammas, _folds(problem, folds, seed))
    )
    paths, unconverged = [], 0
    for scores, stopped in Parallel(n_jobs, return_as="generator")(tasks):
        paths.append(scores)
        unconverged += stopped
        if on_progress:
            on_progress(len(paths) * len(costs), total)
    fold_scores = np.reshape(paths, (len(gammas), folds, len(costs))).transpose(2, 0, 1)
    return Tuning(
        costs, gammas, "rmse" if problem.task == "regression" else "accuracy", fold_scores, unconverged
    )


def _given(**parameters: float | None) -> dict[str, float]:
    return {name: value for name, value in parameters.items() if value is not None}


def _axis(
    name: str, given: Sequence[float] | None, default: Sequence[float] | None
) -> tuple[float | None, ...]:
    if default is None:
        if given is not None:
            raise InputError(f"This formulation and kernel have no {name} to tune.")
        return (None,)
    values = np.unique(np.asarray(default if given is None else given, dtype=float))
    if not values.size:
        raise InputError(f"Give at least one value of {name}.")
    return tuple(values.tolist())


def _folds(problem: Problem, folds: int, seed: int) -> list[tuple[Index, Index]]:
    from sklearn.model_selection import KFold, StratifiedKFold

    rows = np.flatnonzero(problem.weight > 0)
    splitter = StratifiedKFold if problem.task == "classification" else KFold
    if problem.task == "classification" and np.sum(np.bincount(problem.label[rows]) > 1) < 2:
        raise InputError("Cross-validation needs two classes with at least two rows each.")
    try:
        with warnings.catch_warnings(action="ignore"):  # A class with fewer rows than folds does no harm.
            splits = splitter(folds, shuffle=True, random_state=seed).split(rows, problem.label[rows])
            return [(rows[train], rows[test]) for train, test in splits]
    except ValueError as error:
        raise InputError(f"{len(rows)} rows cannot make {folds} folds: {error}") from error


def _score_path(
    problem: Problem,
    costs: Sequence[float | None],
    gamma: float | None,
    train: Index,
    test: Index,
    prepare: Callable[[Index], Data] | None,
) -> tuple[list[float], int]:
    """Return one fold's score at each C, and how many of its fits did not converge."""
    weight = np.zeros(problem.n_samples)  # A row of weight zero takes no part, and keeps its number.
    weight[train] = problem.weight[train]
    X = problem.X if prepare is None else prepare(train)
    fold = problem.replace(X=X, sample_weight=weight, **_given(C=costs[0], gamma=gamma))
    paths = [_decision_path(fold, fold.program(pair), costs, test) for pair in fold.pairs]
    scores = []
    for values in np.stack([values for values, _ in paths], axis=2):
        if fold.task == "regression":
            scores.append(float(np.sqrt(np.mean((values[:, 0] - fold.y[test]) ** 2))))
        else:
            winners = multiclass.votes(values, len(fold.classes)).argmax(axis=1)
            scores.append(float(np.mean(winners == fold.label[test])))
    return scores, sum(stopped for _, stopped in paths)


def _decision_path(
    fold: Problem, first: Program, costs: Sequence[float | None], test: Index
) -> tuple[Matrix, int]:
    """Return one pair's decision values, indexed by C and test row, and how many fits did not converge."""
    if not first.dual_feasible:
        raise InputError(f"nu = {float(first.nu):g} is infeasible in one of the folds. Lower it.")
    programs = [first if C is None else replace(first, C=C) for C in costs]
    memory, stopped = fast.Memory(), 0
    tolerance = TOLERANCE * min(1, fold.n_samples / MANY_ROWS)
    alphas: list[Vector] = []
    for before, program in zip([first, *programs], programs, strict=False):
        solution = fast.solve(
            program,
            start=_carry(alphas[-1], before, program) if alphas else None,
            memory=memory,
            tolerance=tolerance,
        )
        assert solution.alpha is not None
        alphas.append(solution.alpha)
        stopped += solution.stop != "converged"
    del memory
    scores = _scores(
        first, np.column_stack([first.coef(alpha) for alpha in alphas]), np.r_[first.origin, test]
    )
    values = []
    for program, column in zip(programs, scores.T, strict=True):
        b = (
            fold.formulation.decode(program.best_intercepts(column[program.row]))[0]
            if program.groups
            else 0.0
        )
        values.append(column[len(first.origin) :] + b)
    return np.array(values), stopped


def _carry(alpha: Vector, before: Program, program: Program) -> Vector:
    """Return a start for the next C: a multiplier at its bound mostly stays there, so it moves up with it."""
    return alpha if program.hard else np.where(alpha >= before.cap, program.cap, alpha)


def _scores(program: Program, coef: Matrix, rows: Index) -> Any:
    """Return <w, phi(x)> at these rows of the data, for each column of coefficients."""
    X = program.data
    if isinstance(program.kernel, Linear):
        # Centring moves only the intercept, and keeps a large offset from cancelling the digits.
        X = X - X.mean(axis=0) if program.shift_invariant and not is_sparse(X) else X
        return X[rows] @ (X[program.origin].T @ coef)
    used = np.flatnonzero(coef.any(axis=1))
    points, weights = program.kernel.placer(X)(X), coef[used]
    return sweep(
        program.kernel, points[rows], points[program.origin[used]], lambda K, part: K @ weights[part]
    )
