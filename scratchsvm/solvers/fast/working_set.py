"""The working-set method: come close in float32, then finish in float64 on the terms near their margins."""

from collections.abc import Callable
from typing import Any

import numpy as np

from scratchsvm.arrays import Index, Vector
from scratchsvm.program import Program
from scratchsvm.solution import Stop
from scratchsvm.solvers.fast.cache import RowCache, product
from scratchsvm.solvers.fast.descent import Descent
from scratchsvm.solvers.fast.progress import Progress

#: Float32 hands over at this violation, relative to a typical residual: few terms change sides after it.
HANDOVER = 0.1
#: Up to this many terms, float64 throughout is quicker than changing over.
SMALL = 300
#: Kernel values and multipliers within this factor of 1 can be multiplied in float32 without overflow.
RANGE = 1e10
#: A violation of this many rounding units of the sums that make up a gradient cannot be told from zero.
NOISE = 8
#: The terms near their margins are chosen anew at most this many times.
PASSES = 30
ROW_SHARE = 0.6


class WorkingSet:
    def __init__(self, program: Program, points: Any, beta: Vector, room: float, progress: Progress) -> None:
        self.program, self.points, self.beta, self.room, self.progress = program, points, beta, room, progress
        self.everything = np.arange(len(program))
        self.lengths = np.sqrt(np.abs(program.kernel.diagonal(points)))[program.row]
        self.asked = float(np.ptp(program.t) / 2 if program.groups else np.abs(program.t).max())

    def new_cache(self, *, rough: bool) -> RowCache:
        """Return an empty cache over all rows: in float32 if that is allowed, and safe, and worth it."""
        sizes = np.array([self.lengths.max() ** 2, self.asked or 1.0, min(self.program.cap.min(), 1.0)])
        rough = rough and len(self.program) > SMALL and bool(((sizes > 1 / RANGE) & (sizes < RANGE)).all())
        return RowCache(
            self.program.kernel, self.points, np.float32 if rough else np.float64, self.room * ROW_SHARE
        )

    def solve(self, cache: RowCache, *, close: bool) -> Stop:
        """Improve `beta` in place. `close` says that it is nearly optimal already."""
        gradient = self._gradient(cache)
        whole = Descent(
            self.program, self.everything, self.program.row, cache, self.beta, gradient, self.room / 2
        )
        self.whole = whole
        if close:
            whole.selector.spent = np.inf
        if cache.dtype == float:
            return self._finish(whole)
        self._run(
            whole,
            lambda: whole.floored or whole.worst <= max(HANDOVER * self._unit(whole), self._noise(whole)),
        )
        return self.polish(whole)

    def polish(self, whole: Descent) -> Stop:
        """Solve for the terms near their margins in float64, until all the others are clearly on their sides."""
        program = self.program
        near = np.zeros(len(program), dtype=bool)
        p, q = program.kernel.error(self.points)
        roughness = (p + q)[program.row] + 1e-300
        doubt = np.zeros(len(program))
        for _ in range(PASSES):
            if self.progress.exhausted:
                return "budget"
            near |= whole.free | (whole.violation > 0) | (np.abs(whole.residual) <= whole.worst + 2 * doubt)
            near[whole.pairs] = True
            terms = near.nonzero()[0]
            part = self._restricted(terms, whole)
            doubt = np.maximum(
                doubt,
                4 * roughness * (np.abs(part.gradient - whole.gradient[terms]) / roughness[terms]).max(),
            )
            before = self.beta.copy()
            stop = self._finish(part)
            if near.all():
                return stop
            whole.gradient += self._scores(whole.cache, self.beta - before)
            whole.gradient[terms], whole.multipliers = part.gradient, part.multipliers
            whole.beta = self.beta.copy()
            whole.measure()
            if near[(whole.violation > 0) | (np.abs(whole.residual) < doubt)].all():
                return stop
        return "stalled"

    def _restricted(self, terms: Index, whole: Descent) -> Descent:
        """Pose the problem in these terms alone, with a gradient computed afresh."""
        program = self.program
        rows, row = np.unique(program.row[terms], return_inverse=True)
        points = self.points[rows]
        if whole.cache.nbytes + 8 * len(rows) ** 2 > self.room / 2:
            whole.cache = RowCache(program.kernel, self.points, whole.cache.dtype.type, self.room / 16)
        cache = RowCache(program.kernel, points, np.float64, self.room / 2 - whole.cache.nbytes)
        coef = np.bincount(program.row, self.beta, len(self.points))
        # The rows of free terms are wanted again by every round, so they go through the cache.
        kept = np.unique(row[whole.free[terms]])
        scores = cache.product(kept, coef[rows[kept]])
        coef[rows[kept]] = 0
        support = coef.nonzero()[0]
        scores += product(program.kernel, points, self.points[support], coef[support])
        self.progress.evaluations += 0 if cache.explicit else len(rows) * len(support)
        gradient = scores[row] - program.t[terms] + program.ridge[terms] * self.beta[terms]
        part = Descent(program, terms, row, cache, self.beta, gradient, self.room / 2)
        part.multipliers = whole.multipliers.copy()
        part.measure()
        if whole.worst <= HANDOVER * self._unit(whole):
            part.selector.spent = np.inf
        part.unit = self._unit(whole)
        return part

    def _finish(self, descent: Descent) -> Stop:
        descent.leap_below = 2 * HANDOVER * max(self._unit(descent), getattr(descent, "unit", 0))

        def settled() -> bool:
            missing = np.abs(descent.totals - descent.sums @ descent.beta).max(initial=0)
            balanced = missing <= NOISE * descent.eps * np.abs(self.beta).sum()
            return bool(descent.worst <= self._noise(descent) and balanced)

        stop = self._run(descent, settled)
        return (
            "stalled" if stop == "converged" and self._noise(descent) > 1e-3 * self._unit(descent) else stop
        )

    def _run(self, descent: Descent, content: Callable[[], bool]) -> Stop:
        rounds = descent.rounds()
        while not content():
            if self.progress.exhausted:
                return "budget"
            if next(rounds, False) is False:
                return "stalled"
            self.beta[descent.terms] = descent.beta
            self.progress.evaluations += descent.cache.evaluations
            descent.cache.evaluations = 0
            self.progress.steps += 1
            if self.progress.on_step:
                self._show(descent)
        return "converged"

    def _show(self, descent: Descent) -> None:
        program, whole = self.program, self.whole
        scores = whole.gradient + program.t - program.ridge * whole.beta
        if descent is not whole:
            scores += self._scores(whole.cache, self.beta - whole.beta)
            scores[descent.terms] = descent.gradient + (program.t - program.ridge * self.beta)[descent.terms]
        self.progress.show(self.beta, scores)

    def _scores(self, cache: RowCache, beta: Vector) -> Vector:
        coef = np.bincount(self.program.row, beta, len(self.points))
        support = coef.nonzero()[0]
        return cache.product(support, coef[support])[self.program.row]

    def _gradient(self, cache: RowCache) -> Vector:
        return self._scores(cache, self.beta) - self.program.t + self.program.ridge * self.beta

    def _unit(self, descent: Descent) -> float:
        return max(self.asked / 2, float(np.abs(descent.residual).mean()))

    def _noise(self, descent: Descent) -> float:
        involved = self.lengths[descent.terms[descent.pairs]].max(initial=0)
        sums = involved * np.linalg.norm(self.lengths * self.beta) + np.abs(
            descent.gradient[descent.pairs]
        ).max(initial=0)
        return float(NOISE * descent.eps * (sums + self.asked))
