"""A correct SVM in which each step is one small method, so that a fault is one method overridden (gallery.py).

It works in beta = y alpha, with residuals r = y - K beta. At the optimum, no beta that can rise has a larger
residual than one that can fall, and b lies between the two (proofs/smo.md, eq:smo-step).
"""

from typing import Any

import numpy as np

from scratchsvm.arrays import Matrix, Vector
from scratchsvm.problem import Problem

#: Stands in for a curvature of zero, so that the step runs to the edge of the box.
FLAT = 1e-12


class Textbook:
    """A subject for `audit`: sequential minimal optimisation on the whole kernel matrix."""

    tolerance = 1e-4
    max_steps = 20_000

    def __call__(self, problem: Problem, probe: Matrix, seed: int) -> dict[str, Any]:
        self.problem, self.seed, self.weight = problem, seed, problem.weight
        self.y, X = self.labels(), self.features(problem.X)
        cost, K = self.costs(vars(problem.formulation)["C"]), self.kernel(X, X)
        self.low, self.high = np.minimum(0, self.y * cost), np.maximum(0, self.y * cost)
        beta = self.optimise(K)
        b = self.intercept(beta, self.y - K @ beta)
        return {"alpha": self.y * beta, "b": b, "probe_values": self.predict(probe, beta, b)}

    def labels(self) -> Vector:
        return self.problem.y.astype(float)

    def features(self, X: Matrix) -> Matrix:
        return X

    def costs(self, C: float) -> Vector:
        return C * self.weight

    def kernel(self, A: Matrix, B: Matrix) -> Matrix:
        return self.problem.kernel(A, B)

    def optimise(self, K: Matrix) -> Vector:
        beta, r = np.zeros(len(K)), self.y.copy()
        for _ in range(self.max_steps):
            i = int(np.where(beta < self.high, r, -np.inf).argmax())
            slopes = np.where(beta > self.low, r[i] - r, 0)
            curvatures = np.maximum(K[i, i] + K.diagonal() - 2 * K[i], FLAT)
            gains = self.gains(slopes, curvatures)
            if not gains.any():
                break
            j = int(gains.argmax())
            step = self.step(slopes[j], curvatures[j], self.high[i] - beta[i], beta[j] - self.low[j])
            if step == 0:
                break
            beta[i] += step
            beta[j] -= step
            r -= self.change_in_scores(step, K[i], K[j])
        return beta

    def gains(self, slopes: Vector, curvatures: Vector) -> Vector:
        """What a step with each partner promises; nothing where the pair is within the tolerance."""
        return np.where(slopes > self.tolerance, slopes**2 / curvatures, 0)

    def step(self, slope: float, curvature: float, room_to_rise: float, room_to_fall: float) -> float:
        return min(slope / curvature, room_to_rise, room_to_fall)

    def change_in_scores(self, step: float, rising: Vector, falling: Vector) -> Vector:
        return step * (rising - falling)

    def intercept(self, beta: Vector, r: Vector) -> float:
        return float(r[beta < self.high].max() + r[beta > self.low].min()) / 2

    def predict(self, probe: Matrix, beta: Vector, b: float) -> Vector:
        return self.kernel(self.features(probe), self.features(self.problem.X)) @ beta + b
