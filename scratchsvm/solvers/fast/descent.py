"""Damped Newton rounds on some of the terms, in one precision (proofs/fast-solvers.md, eq:round)."""

from collections.abc import Iterator

import numpy as np

from scratchsvm.arrays import Index, Mask, Vector
from scratchsvm.program import Program
from scratchsvm.solvers.fast.cache import RowCache
from scratchsvm.solvers.fast.pivoting import Answer, Round, pivot
from scratchsvm.solvers.fast.selection import Selector

#: Damping is this times a typical violation over a term's reach, so that a lone term could cross its box.
DAMPING = 0.25
#: A term's reach is its cap, but at most this many times the largest multiplier so far.
GROWTH = 30
#: Damping of this many rounding units of the diagonal lets a singular block be factored.
FLOOR = {np.dtype(np.float32): 100, np.dtype(np.float64): 2000}
#: Each failure to settle multiplies the damping by this; so many in a row mean that nothing will help.
RETREAT, RETREATS = 5, 30


class Descent:
    """The dual as a function of `terms` alone. `gradient` is that of 1/2 beta'K beta - t.beta, plus the ridge."""

    def __init__(
        self,
        program: Program,
        terms: Index,
        row: Index,
        cache: RowCache,
        beta: Vector,
        gradient: Vector,
        room: float,
    ) -> None:
        self.terms, self.row, self.cache, self.gradient = terms, row, cache, gradient
        self.beta, self.low, self.high = beta[terms], program.low[terms], program.high[terms]
        self.ridge, self.group = program.ridge[terms], program.group[terms]
        self.sums = (self.group == np.arange(program.groups)[:, None]).astype(float)
        others = np.ones(len(beta), dtype=bool)
        others[terms] = False
        self.totals = program.d - [beta[members[others[members]]].sum() for members in program.members]
        self.diagonal = cache.kernel.diagonal(cache.points)[row].astype(float)
        self.multipliers = np.zeros(program.groups)
        self.selector = Selector(int(np.sqrt(room / (2.5 * cache.dtype.itemsize))), self._nearness)
        self.eps = float(np.finfo(cache.dtype).eps)
        self.caution = 1.0  # Multiplies the damping; it follows how hard the pivoting finds the rounds.
        self.leap_below = 0.0  # At a violation below this, a whole round is first tried with no damping.
        self.floored = False  # Whether this precision has kept the damping from being as small as it should.
        self.gain = 0.0  # The fall of the objective in the last round.
        self.measure()

    def measure(self) -> None:
        """Find how far each term is from its optimality condition, and the worst pair of each group."""
        can_rise, can_fall = self.beta < self.high, self.beta > self.low
        self.free: Mask = can_rise & can_fall
        self.worst, self.pairs = 0.0, []
        for g, members in enumerate(self.sums):
            up, down = (
                (can_rise, can_fall)
                if len(self.sums) == 1
                else (can_rise & (members > 0), can_fall & (members > 0))
            )
            rising, falling = np.where(up, self.gradient, np.inf), np.where(down, self.gradient, -np.inf)
            i, j = rising.argmin(), falling.argmax()
            self.pairs += [i] * bool(up[i]) + [j] * bool(down[j])
            self.worst = max(self.worst, falling[j] - rising[i])
            self.multipliers[g] = min(
                max(self.multipliers[g], min(-falling[j], -rising[i])), max(-falling[j], -rising[i])
            )
        self.residual: Vector = self.gradient + self.multipliers @ self.sums
        self.violation: Vector = np.maximum(-self.residual * can_rise, self.residual * can_fall)
        if not len(self.sums):
            self.worst = 2 * float(self.violation.max())
            self.pairs = [self.violation.argmax()]

    def step(self) -> bool:
        """Take one round; return False if none can be found."""
        chosen, whole = self.selector.choose(self.violation, self.free)
        leap = whole and self.worst < self.leap_below
        if leap:  # Terms that the step may bring to their margins wait inside it, to save another factor.
            near = ((np.abs(self.residual) < self.worst / 2) > self.free).nonzero()[0]
            chosen = np.append(chosen, near[np.abs(self.residual[near]).argsort()[: len(chosen) // 5 + 8]])
        chosen = np.unique(np.append(chosen, self.pairs).astype(np.intp))
        beta, rows = self.beta[chosen], self.row[chosen]
        H = self.cache.block(rows, rows)
        sums = self.sums.take(chosen, 1).astype(H.dtype)
        H.reshape(-1)[:: len(H) + 1] += self.ridge[chosen]
        missing = self.totals - self.sums @ self.beta
        if not self.cache.kernel.psd:
            H += np.abs(H).max() * (sums.T @ sums)  # No feasible move sees this, but the factor does.
        problem = Round(
            H, self.residual[chosen], self.low[chosen] - beta, self.high[chosen] - beta, sums, missing
        )
        answer = self._damped(problem, chosen, leap)
        if answer is None:
            return False
        move = answer.move
        self.beta[chosen] = np.where(
            move == problem.low,
            self.low[chosen],
            np.where(move == problem.high, self.high[chosen], beta + move),
        )
        moved = move.nonzero()[0]
        change = self.cache.product(rows[moved], move[moved])
        self.gradient += change[self.row]
        self.gradient[chosen] += self.ridge[chosen] * move
        self.multipliers += answer.multipliers
        self.gain = -float(move @ (problem.gradient + (change[rows] + self.ridge[chosen] * move) / 2))
        self.measure()
        return True

    def _damped(self, problem: Round, chosen: Index, leap: bool) -> Answer | None:
        diagonal = np.abs(problem.H.diagonal()).astype(float)
        floor = FLOOR[problem.H.dtype] * self.eps * diagonal
        violation = self.violation[chosen]
        resting = (violation <= 0) > self.free[chosen]
        resting[np.searchsorted(chosen, self.pairs)] = False
        typical = float(np.sqrt(violation @ violation / max(np.count_nonzero(violation), 1))) or self.worst
        largest = max(np.abs(self.beta).max(), typical / (diagonal.mean() or 1e-100))
        damping = DAMPING * typical / np.minimum(problem.high - problem.low, GROWTH * largest)
        if leap:
            if answer := pivot(problem, floor + 1e-9 * damping, resting):
                return answer
            self.leap_below = self.worst / 30
        for _ in range(RETREATS):
            self.floored = bool(self.caution * damping.sum() < floor.sum())
            if answer := pivot(problem, self.caution * damping + floor, resting):
                self.caution *= (
                    0.5
                    if answer.pivots <= 3
                    else 0.8
                    if answer.pivots <= 5
                    else 1.0
                    if answer.pivots <= 8
                    else 1.3
                )
                self.caution = max(self.caution, 1e-3)
                return answer
            self.caution = RETREAT * max(self.caution, floor.sum() / damping.sum())
        return None

    def _nearness(self, term: int, others: Index) -> Vector:
        values = self.cache.product(self.row[[term]], np.ones(1))[self.row[others]]
        return 2 * values - self.diagonal[others]

    def rounds(self) -> Iterator[None]:
        """Yield after each round, and end when progress has ceased. The caller stops once it is content."""
        best, gained, idle = self.worst, 0.0, 0
        while self.step():
            yield
            gained += self.gain
            idle += 1
            if self.worst < 0.7 * best or self.gain > 1e-4 * gained:
                best, idle = min(best, self.worst), 0
            if idle > 10 + np.count_nonzero(self.free) // 20:
                return
