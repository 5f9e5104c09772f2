"""Judging the steps of someone's SMO, one at a time (proofs/smo.md).

Any pair may be chosen, and any pair may be left alone. But a pair that moves must move to its best point.
The replay takes the same pairs itself, so the digits that a trace leaves out never add up.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from scratchsvm.arrays import Vector
from scratchsvm.problem import Problem
from scratchsvm.solvers.pair_step import Move, Term, step_pair
from scratchsvm.teaching.slips import Products, known_slips
from scratchsvm.teaching.trace_file import Logged, Written

#: Digits that were left out excuse an error of at most this share of a number's natural size.
COARSEST = 0.01
#: What doubles may lose in a sum of kernel values, relative to the sum of their sizes.
NOISE = 1e-13


@dataclass(frozen=True)
class Mistake:
    step: int  # Counted from 1.
    place: str
    name: str  # The first number that is wrong, in the order in which a step computes them.
    found: float
    expected: dict[str, float]  # The whole step, as it should have been.
    cause: str | None  # A known slip that gives exactly what was found.


class Replay:
    def __init__(self, problem: Problem, tolerance: float) -> None:
        self.program = program = problem.program()
        self.gram, self.tolerance = program.gram(), tolerance
        self.term = {row: k for k, row in enumerate(program.origin.tolist())}
        self.alpha: Vector = np.zeros(len(program))
        self.scores: Vector = np.zeros(len(program))
        self.earlier_scores = self.scores
        #: The running intercept, and how well it is known: the trace may have chosen it, in few digits.
        self.b = Written(0.0, 0.0)
        self.steps = self.skipped = 0
        self.noise = NOISE

    def run(self, steps: Sequence[Logged]) -> Mistake | None:
        return next((mistake for step in steps if (mistake := self._take(step))), None)

    def _agrees(self, found: Written, right: float, size: float, doubt: float = 0.0) -> bool:
        size = max(size, abs(right)) if math.isfinite(right) else size
        allowed = self.tolerance * size + min(found.rounding, COARSEST * size) + doubt
        return found.value == right or abs(found.value - right) <= allowed

    def _take(self, step: Logged) -> Mistake | None:
        def mistake(name: str, found: float, right: dict[str, float], cause: str | None) -> Mistake:
            return Mistake(self.steps + 1, step.place, name, found, right, cause)

        for name, row in (("i", step.i), ("j", step.j)):
            if row not in self.term:
                return mistake(name, row, {}, f"the problem has no row {row} of positive weight")
        if step.i == step.j:
            return mistake("j", step.j, {}, "a step needs two different rows")
        pair, logged = [self.term[step.i], self.term[step.j]], step.numbers
        columns, program = self.gram.columns(pair), self.program
        (K_ii, K_ij), (_, K_jj) = columns[pair].tolist()
        errors = self.scores[pair] + self.b.value - program.t[pair]
        i, j = map(
            Term._make, np.array([program.y[pair], self.alpha[pair], program.cap[pair], errors]).T.tolist()
        )
        K = (K_ii, K_ij, K_jj)
        move = self._nearest_legal(i, j, K, logged["alpha_j"].value)
        assert move.alpha_i is not None
        right = {"E_i": i.error, "E_j": j.error} | {
            name: getattr(move, name) for name in ("L", "H", "eta", "alpha_j", "alpha_i", "b")
        }
        size = max(self.alpha.max(), *(a for a in (move.alpha_i, move.alpha_j, 0) if math.isfinite(a)))
        moved = self._agrees(logged["alpha_i"], move.alpha_i, size) and self._agrees(
            logged["alpha_j"], move.alpha_j, size
        )
        stayed = self._agrees(logged["alpha_i"], i.alpha, size) and self._agrees(
            logged["alpha_j"], j.alpha, size
        )
        if stayed and not moved:
            self.steps, self.skipped = self.steps + 1, self.skipped + 1
            return None

        right["b"], b_chosen = self._intercept(i, j, K, move, logged.get("b"), size)
        sizes = {"eta": abs(K_ii) + abs(K_jj), "b": 1.0, "E_i": 1.0, "E_j": 1.0}
        for name, value in right.items():
            doubt = self.noise + (self.b.rounding if name.startswith("E") else 0) if name in sizes else 0
            found = logged.get(name)
            if found and name == "eta":  # Texts differ in its sign.
                found = replace(found, value=math.copysign(found.value, value))
            if found and not self._agrees(found, value, sizes.get(name, size), doubt):
                stale = (self.earlier_scores - self.scores)[pair].tolist()
                slips = known_slips(name, i, j, K, move, stale, self._candidates(i, j, K, move))
                cause = next(
                    (why for why, slip in slips if self._agrees(found, slip, sizes.get(name, size))), None
                )
                if cause is None and abs(found.value - value) <= found.rounding:
                    cause = "it is written with too few digits to tell"
                return mistake(name, logged[name].value, right, cause)

        new = np.array([move.alpha_i, move.alpha_j])
        if not np.isfinite(new).all():
            return mistake("alpha_j", math.inf, {}, "this pair can move for ever, so no hard margin exists")
        change = program.y[pair] * (new - self.alpha[pair])
        self.earlier_scores, self.scores = self.scores, self.scores + columns @ change
        self.noise += NOISE * float(np.abs(columns).max() * np.abs(change).sum())
        self.alpha[pair], self.steps = new, self.steps + 1
        self.b = Written(right["b"], b_chosen)
        return None

    def _nearest_legal(self, i: Term, j: Term, K: Products, wanted: float) -> Move:
        """Where the pair's parabola is flat, rounding decides the step, and any outcome of it is legal."""
        ends = [
            step_pair(i._replace(error=i.error + side * self.noise), j, *K, self.b.value)
            for side in (0, -1, 1)
        ]
        low, high = min(end.alpha_j for end in ends), max(end.alpha_j for end in ends)
        best = ends[0]
        if not (high - low > self.tolerance * max(self.alpha.max(), low) and low <= wanted <= high):
            return best
        return replace(best, alpha_j=wanted, alpha_i=i.alpha - i.y * j.y * (wanted - j.alpha))

    def _intercept(
        self, i: Term, j: Term, K: Products, move: Move, found: Written | None, size: float
    ) -> tuple[float, float]:
        """Return the legal b nearest to the trace's, and how far the one in use may be from it.

        A free multiplier fixes b. With none, anything between the two candidates of eq:smo-intercept is legal.
        """
        candidates = self._candidates(i, j, K, move)
        edge = self.tolerance * size
        for term, alpha, b in zip((i, j), (move.alpha_i, move.alpha_j), candidates, strict=True):
            if alpha is not None and edge < alpha < term.C - edge:
                return b, 0.0
        low, high = sorted(candidates)
        if found is None:
            return (low + high) / 2, (high - low) / 2
        nearest = min(max(found.value, low), high)
        if self._agrees(found, nearest, 1.0, self.noise):
            return nearest, min(found.rounding, high - low)
        return (low + high) / 2, 0.0

    def _candidates(self, i: Term, j: Term, K: Products, move: Move) -> tuple[float, float]:
        change = j.y * (move.alpha_j - j.alpha)
        return self.b.value - i.error - change * (K[1] - K[0]), self.b.value - j.error - change * (
            K[2] - K[1]
        )
