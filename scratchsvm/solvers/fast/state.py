"""A dual point, its gradient, and how far each term is from optimal (proofs/fast-solvers.md, eq:term-violation)."""

import numpy as np

from scratchsvm.arrays import Index, Mask, Matrix, Vector
from scratchsvm.program import Program


def indicators(program: Program) -> Matrix:
    """Return one row for each group, with ones at its members."""
    return np.asarray(program.group == np.arange(program.groups)[:, None], dtype=float)


class State:
    """Some terms of a program, the others being held. `gradient` is (K + ridge) beta - t at these terms."""

    def __init__(
        self, program: Program, terms: Index, beta: Vector, gradient: Vector, intercepts: Vector
    ) -> None:
        self.terms, self.gradient, self.intercepts = terms, gradient, intercepts.copy()
        self.beta, self.low, self.high = beta[terms], program.low[terms], program.high[terms]
        self.ridge = program.ridge[terms]
        sums = indicators(program)
        self.sums = sums.take(terms, 1)
        others = beta.copy()
        others[terms] = 0
        self.totals = program.d - (sums * others).sum(axis=1)
        self.measure()

    @property
    def missing(self) -> Vector:
        """What each group's sum lacks; rounding makes it drift."""
        reached: Vector = (self.sums * self.beta).sum(axis=1)  # NumPy adds in pairs, which rounds less.
        return np.asarray(self.totals - reached)

    def entering(self) -> Index:
        """Return the terms that want to leave their bounds."""
        return ((self.violation > 0) > self.free).nonzero()[0]

    def measure(self) -> None:
        """Bring up to date all that follows from `beta` and `gradient`."""
        can_rise, can_fall = self.beta < self.high, self.beta > self.low
        self.free: Mask = can_rise & can_fall
        self.free_count = int(np.count_nonzero(self.free))
        #: The KKT violation, which no intercept can lessen, and the terms that show it.
        self.worst = 0.0
        self.pairs: list[int] = []
        for g, members in enumerate(self.sums > 0):
            up, down = (can_rise & members).nonzero()[0], (can_fall & members).nonzero()[0]
            rising, falling = self.gradient[up], self.gradient[down]
            least, most = rising.min(initial=np.inf), falling.max(initial=-np.inf)
            self.pairs += [up[rising.argmin()]] if len(up) else []
            self.pairs += [down[falling.argmax()]] if len(down) else []
            self.worst = max(most - least, self.worst)
            self.intercepts[g] = -min(max(-self.intercepts[g], min(least, most)), max(least, most))
        self.residual: Vector = self.gradient + np.dot(self.intercepts, self.sums)
        self.violation: Vector = np.maximum(-self.residual * can_rise, self.residual * can_fall)
        if len(self.sums) == 0:
            self.pairs = [int(self.violation.argmax())]
            self.worst = 2 * self.violation[self.pairs[0]]

    def move(self, chosen: Index, by: Vector, change: Vector) -> None:
        """Move the chosen terms, which changes K beta by `change`. Those that reach a bound land exactly on it."""
        beta, low, high = self.beta[chosen], self.low[chosen], self.high[chosen]
        self.beta[chosen] = np.where(by <= low - beta, low, np.where(by >= high - beta, high, beta + by))
        self.gradient += change
        self.gradient[chosen] += self.ridge[chosen] * by
        self.measure()
