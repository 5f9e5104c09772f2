"""Judging the steps of someone's SMO, one at a time (proofs/smo.md).

Any pair may be chosen, and any pair may be left alone. But a pair that moves must move to its best point.
The replay takes the same pairs itself, so the digits that a trace leaves out never add up.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from scratchsvm.arrays import Vector
from scratchsvm.problem import Problem
from scratchsvm.solvers.pair_step import Move, Term
from scratchsvm.teaching.slips import Pair, known_slips
from scratchsvm.teaching.trace_file import Logged, Written

#: Digits that were left out excuse an error of at most this share of a number's natural size.
COARSEST = 0.01
#: What doubles may lose in a sum of kernel values, relative to the sum of their sizes.
NOISE = 1e-13
#: A trace with a multiplier written this finely has rounded none of them.
ALL_DIGITS = 1e-14
#: No log is rounded to less than one decimal, so a bare 0 or 1 is no coarser than this.
ONE_DECIMAL = 0.05
#: Single precision can cost this share of a number's natural size,
SLIGHT = 1e-3
#: and moves below 1e-5, which simplified SMO skips, leave about this much behind if they are not undone.
SKIPPED = 5e-5


@dataclass(frozen=True)
class Mistake:
    step: int  # Counted from 1.
    place: str
    name: str  # The first number that is wrong, in the order in which a step computes them.
    found: float
    expected: dict[str, float]  # The whole step, as it should have been.
    causes: tuple[str, ...]  # The known slips that give exactly what was found.
    #: Why this may be no mistake: the number has too few "digits", or is off by a "slight" amount.
    doubt: str | None = None


class Replay:
    """Takes the steps up to the first that is wrong, which is then `mistake`."""

    def __init__(self, problem: Problem, steps: Sequence[Logged], tolerance: float) -> None:
        self.program = program = problem.program()
        self.gram, self.tolerance, self.noise = program.gram(), tolerance, NOISE
        self.term = {row: k for k, row in enumerate(program.origin.tolist())}
        self.alpha: Vector = np.zeros(len(program))
        self.scores: Vector = np.zeros(len(program))
        self.earlier_scores = self.scores
        #: The running intercept, and how well it is known: the trace may have chosen it, in few digits.
        self.b = Written(0.0, 0.0)
        self.steps = 0
        #: The steps that left alone a pair which could have gained, each with the move that it missed.
        self.skips: list[tuple[int, Move]] = []
        alphas = [step.numbers["alpha_j"] for step in steps]
        #: How finely the trace writes multipliers: in decimals, and as a share of their size.
        self.finest = min(ONE_DECIMAL, *(alpha.rounding for alpha in alphas))
        self.share = min((alpha.rounding / alpha.value for alpha in alphas if alpha.value > 0), default=0.0)
        self.unrounded = any(0 < alpha.rounding < ALL_DIGITS * alpha.value for alpha in alphas)
        self.mistake = next((mistake for step in steps if (mistake := self._take(step))), None)

    def _take(self, step: Logged) -> Mistake | None:
        wrong = partial(Mistake, self.steps + 1, step.place)
        for name, row in (("i", step.i), ("j", step.j)):
            if row not in self.term:
                return wrong(name, row, {}, (f"the problem has no row {row} of positive weight",))
        if step.i == step.j:
            return wrong("j", step.j, {}, ("a step needs two different rows",))
        logged = dict(step.numbers)
        if self.unrounded:
            logged |= {name: Written(logged[name].value, 0.0) for name in ("alpha_i", "alpha_j")}
        terms, program = [self.term[step.i], self.term[step.j]], self.program
        columns = self.gram.columns(terms)
        errors = self.scores[terms] + self.b.value - program.t[terms]
        i, j = np.array([program.y[terms], self.alpha[terms], program.cap[terms], errors]).T.tolist()
        K_ii, K_ij, _, K_jj = columns[terms].ravel().tolist()
        pair = Pair(Term(*i), Term(*j), K_ii, K_ij, K_jj, self.b.value)
        move = self._nearest_legal(pair, logged["alpha_j"].value)
        new = np.array([move.alpha_i, move.alpha_j])
        size = float(np.r_[self.alpha, new[np.isfinite(new)]].max())

        written = logged["alpha_i"], logged["alpha_j"]
        moved, stayed = (all(map(self._agrees, written, to, (size, size))) for to in (new, self.alpha[terms]))
        if stayed and not moved and _apart(written, new) <= max(map(self._hidden, written)):
            stayed = False  # The digits cannot show whether it moved.
        if stayed:  # A pair that is left alone need not change b.
            b = logged.pop("b", Written(self.b.value, math.inf))
            del logged["alpha_i"], logged["alpha_j"]
        else:
            b = self._intercept(pair, move, logged, size)
        stale = (self.earlier_scores - self.scores)[terms].tolist()
        if found := self._compare(pair, replace(move, b=b.value), logged, size, stale):
            return wrong(*found)
        if stayed and not moved:
            self.skips.append((self.steps + 1, move))
        if stayed and (
            not moved or (self.unrounded and _apart(written, self.alpha[terms]) < _apart(written, new))
        ):
            new = self.alpha[terms]
        if not np.isfinite(new).all():
            return wrong("alpha_j", math.inf, {}, ("this pair can move for ever, so no hard margin exists",))
        change = program.y[terms] * (new - self.alpha[terms])
        self.earlier_scores, self.scores = self.scores, self.scores + columns @ change
        self.noise += NOISE * float(np.abs(columns).max() * np.abs(change).sum())
        self.alpha[terms], self.b, self.steps = new, b if math.isfinite(b.value) else self.b, self.steps + 1
        return None

    def _hidden(self, found: Written) -> float:
        """Return what rounding may hide. A number that is shorter than the trace's others is a round one."""
        return min(found.rounding, max(self.finest, 10 * self.share * abs(found.value)))

    def _agrees(self, found: Written, right: float, size: float, doubt: float = 0.0) -> bool:
        size = max(size, abs(right)) if math.isfinite(right) else size
        allowed = self.tolerance * size + min(found.rounding, COARSEST * size) + doubt
        return bool(found.value == right or abs(found.value - right) <= allowed)

    def _compare(
        self, pair: Pair, move: Move, logged: dict[str, Written], size: float, stale: list[float]
    ) -> tuple[str, float, dict[str, float], tuple[str, ...], str | None] | None:
        """Return the particulars of a mistake, if any logged number is not that of this move."""
        right = {"E_i": pair.i.error, "E_j": pair.j.error}
        right |= {name: getattr(move, name) for name in ("L", "H", "eta", "alpha_j", "alpha_i", "b")}
        # Each number's natural size, and what is unknown about it.
        error = (1.0, self.noise + self.b.rounding)
        scales = {
            "E_i": error,
            "E_j": error,
            "b": (1.0, self.noise),
            "eta": (abs(pair.K_ii) + abs(pair.K_jj), 0.0),
        }
        for name in (name for name in right if name in logged):
            found, value, scale = logged[name], right[name], scales.get(name, (size, 0.0))
            if name == "eta":  # Texts differ in its sign.
                found = replace(found, value=math.copysign(found.value, value))
            if not self._agrees(found, value, *scale):
                slips = known_slips(name, pair, move, stale)
                causes = tuple(why for why, slip in slips if self._agrees(found, slip, *scale))
                off, doubt = abs(found.value - value), None
                if off <= (self._hidden(found) if causes else found.rounding):
                    doubt = "digits"
                elif not causes and off <= min(max(SLIGHT * scale[0], SKIPPED), COARSEST * scale[0]):
                    doubt = "slight"
                return name, logged[name].value, right, causes, doubt
        return None

    def _nearest_legal(self, pair: Pair, wanted: float) -> Move:
        """Where the pair's parabola is flat, rounding decides the step, and any outcome of it is legal."""
        i, j, best = pair.i, pair.j, pair.step()
        shaken = (pair._replace(i=i._replace(error=i.error + noise)) for noise in (-self.noise, self.noise))
        low, high = sorted(other.step().alpha_j for other in shaken)
        if not (high - low > self.tolerance * max(self.alpha.max(), low) and low <= wanted <= high):
            return best
        return replace(best, alpha_j=wanted, alpha_i=i.alpha - i.y * j.y * (wanted - j.alpha))

    def _intercept(self, pair: Pair, move: Move, logged: dict[str, Written], size: float) -> Written:
        """Return the legal b nearest to the trace's, and how far the one in use may be from it.

        A free multiplier fixes b. With none, anything between the two candidates of eq:smo-intercept is legal.
        """
        edge, found = self.tolerance * size, logged.get("b")
        sides = list(zip(("alpha_i", "alpha_j"), (pair.i.C, pair.j.C), pair.candidates(move), strict=True))
        free = [b for name, C, b in sides if edge < getattr(move, name) < C - edge]
        # Rounding can leave a multiplier a hair inside its bound, and a program then rightly takes it for free.
        seems_free = [b for name, C, b in sides if 0 < logged[name].value < C or not self.unrounded]
        low, high = sorted(pair.candidates(move))
        usual = free[0] if free else (low + high) / 2
        if found is None:
            return Written(
                usual, max((abs(b - usual) for b in (seems_free if free else (low, high))), default=0)
            )
        for b in [*free, *seems_free] if free else [min(max(found.value, low), high)]:
            if self._agrees(found, b, 1.0, self.noise):
                return Written(b, min(found.rounding, high - low))
        return Written(usual, 0.0)


def _apart(written: Sequence[Written], values: Vector) -> float:
    return float(np.abs([number.value for number in written] - values).max())
