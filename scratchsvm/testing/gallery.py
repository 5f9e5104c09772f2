"""Faults that real SVM implementations have, each planted in the correct solver of textbook.py.

They test the tester, and they are exercises: find the smallest input that shows one, then compare with
`audit(FAULTS[name]())`. `python -m scratchsvm.testing.gallery NAME` speaks the protocol with that fault.
"""

import sys
from collections.abc import Callable
from dataclasses import replace
from typing import Any, ClassVar

import numpy as np

from scratchsvm.arrays import Matrix, Vector, first_copy
from scratchsvm.kernels import RBF, Polynomial
from scratchsvm.problem import Problem
from scratchsvm.testing.textbook import FLAT, Textbook

FAULTS: dict[str, type["Fault"]] = {}


class Fault(Textbook):
    #: What `audit` should name as the cause.
    cause: ClassVar[str]

    def __init_subclass__(cls, cause: str) -> None:
        cls.cause, FAULTS[cls.__name__] = cause, cls


# The intercept


class InterceptFromFirstVector(Fault, cause="intercept"):
    """Only a support vector below its bound lies on the margin."""

    def intercept(self, beta: Vector, r: Vector) -> float:
        return float(r[beta != 0][0])


class InterceptFromAllVectors(Fault, cause="intercept"):
    def intercept(self, beta: Vector, r: Vector) -> float:
        return float(r[beta != 0].mean())


class InterceptFromAllRows(Fault, cause="intercept"):
    def intercept(self, beta: Vector, r: Vector) -> float:
        return float(r.mean())


class InterceptFromSigns(Fault, cause="intercept"):
    """The errors are taken from the predicted labels, not from the scores."""

    def intercept(self, beta: Vector, r: Vector) -> float:
        return float(np.mean(self.y - np.sign(self.y - r)))


class InterceptFromClassCounts(Fault, cause="intercept"):
    """A sum where a mean was meant."""

    def intercept(self, beta: Vector, r: Vector) -> float:
        return float(self.y.sum() - np.mean(self.y - r))


class InterceptZeroWithoutFreeVector(Fault, cause="intercept"):
    def intercept(self, beta: Vector, r: Vector) -> float:
        free = (self.low < beta) & (beta < self.high)
        return float(r[free].mean()) if free.any() else 0.0


class InterceptIsRho(Fault, cause="intercept"):
    """LIBSVM stores rho, which is -b."""

    def intercept(self, beta: Vector, r: Vector) -> float:
        return -super().intercept(beta, r)


# The steps


class ClipsOneMultiplier(Fault, cause="box"):
    def step(self, slope: float, curvature: float, room_to_rise: float, room_to_fall: float) -> float:
        return min(slope / curvature, room_to_rise)


class PrunesSmallMultipliers(Fault, cause="pruned"):
    """Small beside the largest is not the same as zero."""

    def optimise(self, K: Matrix) -> Vector:
        beta = super().optimise(K)
        return np.where(np.abs(beta) > 0.05 * np.abs(beta).max(), beta, 0)


class AbsoluteStepFloor(Fault, cause="stalled"):
    """With large features or a tiny C, every step is small."""

    def step(self, slope: float, curvature: float, room_to_rise: float, room_to_fall: float) -> float:
        if min(slope / curvature, self.high.max()) < 2e-5:
            return 0
        return super().step(slope, curvature, room_to_rise, room_to_fall)


class SkipsFlatPairs(Fault, cause="duplicates"):
    """Two equal rows with opposite labels have no curvature, but there is progress to be made."""

    def gains(self, slopes: Vector, curvatures: Vector) -> Vector:
        return np.where(curvatures > FLAT, super().gains(slopes, curvatures), 0)


class StopsEarly(Fault, cause="early_stop"):
    tolerance = 0.3


class StaleErrorCache(Fault, cause="early_stop"):
    """Only half of each step reaches the other rows' errors. The answer looks like an early stop."""

    def change_in_scores(self, step: float, rising: Vector, falling: Vector) -> Vector:
        change = super().change_in_scores(step, rising, falling)
        return np.where(np.arange(len(change)) < 2, change, change / 2)


# The kernel


class GammaHalved(Fault, cause="kernel"):
    """The 2 of exp(-d^2 / (2 sigma^2)) is kept, though gamma already holds it."""

    def kernel(self, A: Matrix, B: Matrix) -> Matrix:
        return _altered(self.problem, RBF, lambda k: RBF(k.gamma / 2))(A, B)


class GammaTakenForSigma(Fault, cause="kernel"):
    def kernel(self, A: Matrix, B: Matrix) -> Matrix:
        return _altered(self.problem, RBF, lambda k: RBF(sigma=k.gamma))(A, B)


class DistanceNotSquared(Fault, cause="kernel"):
    def kernel(self, A: Matrix, B: Matrix) -> Matrix:
        if isinstance(kernel := self.problem.kernel, RBF):
            return np.asarray(np.exp(-kernel.gamma * np.linalg.norm(A[:, None] - B, axis=2)))
        return kernel(A, B)


class Coef0Ignored(Fault, cause="kernel"):
    def kernel(self, A: Matrix, B: Matrix) -> Matrix:
        return _altered(self.problem, Polynomial, lambda k: replace(k, coef0=0))(A, B)


class DegreeIgnored(Fault, cause="kernel"):
    def kernel(self, A: Matrix, B: Matrix) -> Matrix:
        return _altered(self.problem, Polynomial, lambda k: replace(k, degree=3))(A, B)


def _altered(problem: Problem, kind: type, alter: Callable[[Any], Any]) -> Callable[[Matrix, Matrix], Matrix]:
    return alter(problem.kernel) if isinstance(problem.kernel, kind) else problem.kernel


# The data


class HiddenStandardising(Fault, cause="scaling"):
    def features(self, X: Matrix) -> Matrix:
        spread = self.problem.X.std(axis=0)
        return np.asarray((X - self.problem.X.mean(axis=0)) / np.where(spread > 0, spread, 1))


class HiddenRangeScaling(Fault, cause="scaling"):
    def features(self, X: Matrix) -> Matrix:
        spread = np.ptp(self.problem.X, axis=0)
        return np.asarray((X - self.problem.X.min(axis=0)) / np.where(spread > 0, spread, 1))


class RoundsInputs(Fault, cause="rounding"):
    """The data pass through a text file with three decimals."""

    def features(self, X: Matrix) -> Matrix:
        return X.round(3)


class FirstLabelIsPositive(Fault, cause="sign"):
    def labels(self) -> Vector:
        return np.asarray(super().labels() * self.problem.y[0])


class LosesLastRow(Fault, cause="ignored_row"):
    def costs(self, C: float) -> Vector:
        return np.append(super().costs(C)[:-1], 0)


class LosesRowsPast256(Fault, cause="ignored_row"):
    """One row is lost where a second chunk begins, so small problems are right."""

    def costs(self, C: float) -> Vector:
        return np.append(super().costs(C)[:-1], 0) if len(self.y) > 256 else super().costs(C)


class MergesRepeatedRows(Fault, cause="ignored_row"):
    def costs(self, C: float) -> Vector:
        first = first_copy(np.column_stack([self.problem.X, self.y]))
        return np.where(first == np.arange(len(first)), super().costs(C), 0)


# The objective


class MeanLoss(Fault, cause="cost"):
    """Averaging the loss turns C into C / n."""

    def costs(self, C: float) -> Vector:
        return super().costs(C / len(self.y))


class CostCapped(Fault, cause="cost"):
    def costs(self, C: float) -> Vector:
        return super().costs(min(C, 1000))


class WeightsIgnored(Fault, cause="weights"):
    def costs(self, C: float) -> Vector:
        return np.full(len(self.y), C)


class SquaredHinge(Fault, cause="loss"):
    def optimise(self, K: Matrix) -> Vector:
        self.ridge = 0.5 / (self.high - self.low).clip(min=FLAT)
        self.low, self.high = np.where(self.low < 0, -np.inf, 0), np.where(self.high > 0, np.inf, 0)
        return super().optimise(K + np.diag(self.ridge))

    def intercept(self, beta: Vector, r: Vector) -> float:
        return super().intercept(beta, r - self.ridge * beta)


class PenalisedIntercept(Fault, cause="penalised_intercept"):
    """A constant feature stands in for b, which puts b^2 / 2 into the objective."""

    def optimise(self, K: Matrix) -> Vector:
        # That is the dual with one more multiplier, unbounded, which takes up whatever the others sum to.
        kept = self.y, self.low, self.high
        self.y, self.low, self.high = (
            np.append(old, new) for old, new in zip(kept, (0, -np.inf, np.inf), strict=True)
        )
        larger = np.pad(K, (0, 1))
        larger[-1, -1] = 1
        beta = super().optimise(larger)[:-1]
        self.y, self.low, self.high = kept
        return beta

    def intercept(self, beta: Vector, r: Vector) -> float:
        return float(beta.sum())


class ReportsLossWithoutNorm(Fault, cause="objective"):
    def __call__(self, problem: Problem, probe: Matrix, seed: int) -> dict[str, Any]:
        claim = super().__call__(problem, probe, seed)
        f = self.predict(problem.X, self.y * claim["alpha"], claim["b"])
        return claim | {"objective": (self.high - self.low) @ np.maximum(0, 1 - self.y * f)}


# What one fit cannot show


class ClampsUnseenPoints(Fault, cause="probe_values"):
    def predict(self, probe: Matrix, beta: Vector, b: float) -> Vector:
        return super().predict(probe.clip(self.problem.X.min(axis=0), self.problem.X.max(axis=0)), beta, b)


class UnluckySeeds(Fault, cause="early_stop"):
    """One seed in five ends the search after a step."""

    def optimise(self, K: Matrix) -> Vector:
        self.max_steps = 1 if self.seed % 5 == 3 else Textbook.max_steps
        return super().optimise(K)


class KeepsKernelCache(Fault, cause="state"):
    """The matrix of the fit before is used again whenever its size fits."""

    cached: Matrix = np.empty((0, 0))

    def optimise(self, K: Matrix) -> Vector:
        if self.cached.shape != K.shape:
            self.cached = K
        return super().optimise(self.cached)


if __name__ == "__main__":
    from scratchsvm.testing.python_subject import serve

    if len(sys.argv) != 2 or sys.argv[1] not in FAULTS:
        sys.exit(f"Name one fault: {', '.join(FAULTS)}")
    serve(FAULTS[sys.argv[1]]())
