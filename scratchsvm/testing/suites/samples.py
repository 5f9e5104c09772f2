"""The data that cases are made of. `RandomState` gives the same numbers in every version of NumPy."""

from typing import Any

import numpy as np

from scratchsvm.arrays import Matrix, Vector
from scratchsvm.problem import Problem
from scratchsvm.testing.case import Case
from scratchsvm.testing.suites.premises import Premise

Sample = tuple[Matrix, Vector]

#: No parameter equals a library's default, so that one that is ignored shows.
KERNELS: dict[str, dict[str, Any]] = {
    "linear": {"kernel": "linear"},
    "rbf": {"kernel": "rbf", "gamma": 0.7},
    "poly": {"kernel": "poly", "gamma": 0.3, "degree": 2, "coef0": 1.5},
    "laplacian": {"kernel": "laplacian", "gamma": 0.7},
}


class Poser:
    """Makes the cases of one kernel, and ends their names with it."""

    def __init__(self, kernel: str) -> None:
        self.kernel, self.settings = kernel, KERNELS[kernel]

    def __call__(
        self,
        name: str,
        point: str,
        sample: Sample,
        premise: Premise,
        *,
        seed: int = 0,
        twin: str | None = None,
        probe: Any = None,
        **settings: Any,
    ) -> Case:
        problem = Problem(*sample, **self.settings | settings)
        return Case(
            f"{name}-{self.kernel}", problem, probe, seed, point, premise, twin and f"{twin}-{self.kernel}"
        )


def blobs(positives: int, negatives: int, *, features: int = 2, distance: float = 2, seed: int = 0) -> Sample:
    """Two Gaussian clouds of unit spread with their centres this far apart, in random order."""
    random = np.random.RandomState(seed)
    y = random.permutation(np.repeat([1, -1], [positives, negatives]))
    X = random.standard_normal((len(y), features)) + np.outer(
        y, np.full(features, distance / 2 / features**0.5)
    )
    return np.round(X + 0.4, 3), y  # Off the origin, so that the intercept is not nearly zero.


def apart(positives: int, negatives: int, *, seed: int = 0) -> Sample:
    """Two classes in the plane, with the band |x_0 - 0.5| < 1 empty between them."""
    X, y = blobs(positives, negatives, distance=0, seed=seed)
    X[:, 0] = np.round(0.5 + y * (1 + np.abs(X[:, 0]) / 2), 3)
    return X, y


def scattered(count: int) -> Sample:
    """Random labels on a shaken grid."""
    random = np.random.RandomState(count)
    grid = np.column_stack(np.divmod(random.permutation(count), int(count**0.5)))
    X = 1.8 * (grid - grid.mean(axis=0)) + random.uniform(-0.2, 0.2, grid.shape)
    return np.round(X, 3), np.where(random.uniform(size=count) < 0.4, 1, -1)


def wave(count: int, *, seed: int = 0) -> Sample:
    """Noisy targets on a tilted wave."""
    random = np.random.RandomState(seed)
    X = np.round(random.uniform(-1.5, 2.5, (count, 2)), 3)
    return X, np.round(3 + X[:, 0] + np.sin(2 * X[:, 1]) + 0.3 * random.standard_normal(count), 3)


def joined(*parts: tuple[Any, Any]) -> Sample:
    return np.vstack([X for X, _ in parts]).astype(float), np.concatenate([y for _, y in parts])


def rescaled(settings: dict[str, Any], factor: float) -> dict[str, Any]:
    """Return the settings under which features times `factor` pose the same problem as before."""
    return settings | ({"gamma": settings["gamma"] / factor**2} if "gamma" in settings else {})
