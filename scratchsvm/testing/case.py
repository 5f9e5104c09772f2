"""A case: one problem to put to an implementation, and the reason for asking."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from scratchsvm.arrays import Index, Matrix, dense
from scratchsvm.errors import InputError
from scratchsvm.formats.problem_file import problem_to_json
from scratchsvm.kernels import Precomputed
from scratchsvm.problem import Problem
from scratchsvm.result import Result
from scratchsvm.training import solve


@dataclass(frozen=True, eq=False)
class Case:
    """`probe` holds unseen points to predict at; without it, some are chosen among and beyond the rows."""

    name: str
    problem: Problem
    probe: Any = None
    seed: int = 0
    #: What the case tests, in words, and the test on its exact answer that shows that it does.
    point: str = ""
    premise: Callable[["Case"], Any] | None = field(default=None, repr=False)
    #: The name of the case that poses the same problem in another order, or with the labels swapped.
    twin: str | None = None
    #: Whether it belongs to the hard suite.
    extreme: bool = False

    def __post_init__(self) -> None:
        problem = self.problem
        if not isinstance(problem, Problem):
            raise InputError(f"Case {self.name} needs a Problem; got {type(problem).__name__}.")
        settings = vars(problem.formulation)
        if len(problem.classes) > 2 or settings.get("squared") or settings.get("intercept") is False:
            raise InputError(
                f"Case {self.name}: the protocol carries two classes at most, a plain hinge and a free intercept."
            )
        if problem.task == "classification" and not np.isin(problem.y, (-1, 1)).all():
            object.__setattr__(self, "problem", problem.replace(y=np.where(problem.label == 1, 1, -1)))
        probe = np.asarray(unseen_points(problem) if self.probe is None else dense(self.probe), dtype=float)
        if probe.ndim != 2 or probe.shape[1] != problem.n_features or not len(probe):
            raise InputError(f"Case {self.name}: probe must be rows of {problem.n_features} numbers.")
        object.__setattr__(self, "probe", probe)

    @cached_property
    def answer(self) -> Result:
        """The optimum, with its certificate."""
        return solve(self.problem)

    def to_json(self, **extras: Any) -> dict[str, Any]:
        """Return the case as a problem file, plus any of `claim`, `note` and `expected`."""
        return problem_to_json(self.problem, probe=self.probe, **extras)


def unseen_points(problem: Problem) -> Matrix:
    """Return points between rows, beside rows, and beyond the range of every feature on both sides."""
    X = dense(problem.X)
    if isinstance(problem.kernel, Precomputed):  # Kernel values of the midpoints, in feature space.
        return np.asarray((X + np.roll(X, 1, axis=0))[:5] / 2)
    rows = X[np.linspace(0, len(X) - 1, 4).astype(int)]
    centre, half = (X.max(axis=0) + X.min(axis=0)) / 2, np.ptp(X, axis=0) / 2
    # A polynomial magnifies the errors of a sound fit so quickly that it is only followed a little way out.
    reach = 1.1 if problem.kernel.name == "poly" else 2.5
    beside = rows[[0, -1]] + np.outer([0.13, -0.13], half) / np.sqrt(X.shape[1])
    return np.vstack(
        [0.6 * rows[:-1] + 0.4 * rows[1:], beside, centre + np.outer([1.1, -reach, reach], half)]
    )


def weighted(problem: Problem) -> bool:
    return bool((problem.weight != 1).any())


def hard_margin(problem: Problem) -> bool:
    return bool(getattr(problem.formulation, "C", 1) == np.inf)


def take_rows(problem: Problem, rows: Index) -> Problem:
    """Return the problem that has only these rows, in this order."""
    X = problem.kernel.subset(problem.X, rows)
    return problem.replace(X=X, y=problem.y[rows], sample_weight=problem.weight[rows])
