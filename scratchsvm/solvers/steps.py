"""What the reference solvers show to `on_step`, and the scales by which they set their thresholds."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from scratchsvm.arrays import Vector
from scratchsvm.gram import Gram
from scratchsvm.program import Program

#: The default budget in kernel values: on many rows it binds before the steps do.
MAX_EVALUATIONS = 4_000_000_000
#: A median deviation below this share of the mean one may be mere rounding among equal targets.
LEAST_TYPICAL = 1e-6


@dataclass(frozen=True, eq=False)
class Step:
    """A feasible alpha on the way to the answer, with w = w(alpha).

    The objective values are plain floats, computed when first asked for. Only a certificate proves them.
    """

    program: Program = field(repr=False)
    number: int  # Steps taken so far.
    evaluations: int  # Kernel values computed so far.
    alpha: Vector
    scores: Vector = field(repr=False)  # <w, phi_i> for each term.

    @cached_property
    def intercepts(self) -> Vector:
        """The best ones for this w."""
        return self.program.best_intercepts(self.scores)

    @cached_property
    def shortfall(self) -> Vector:
        return self.program.shortfall(self.scores, self.intercepts)

    @cached_property
    def squared_norm(self) -> float:
        return float((self.program.y * self.alpha) @ self.scores)

    @cached_property
    def primal(self) -> float:
        """proofs/notation.md, eq:primal. For a hard margin, w is first stretched until it is feasible."""
        program, slack = self.program, np.maximum(self.shortfall, 0)
        if program.hard:
            worst = float(slack.max())
            feasible = worst == 0 or (worst < 1 and (program.m == 1).all())
            return self.squared_norm / 2 / (1 - worst) ** 2 if feasible else np.inf
        loss = program.cost @ (slack**2 if program.squared else slack)
        return float(self.squared_norm / 2 + loss + program.d @ self.intercepts)

    @cached_property
    def dual(self) -> float:
        """proofs/notation.md, eq:dual"""
        linear = self.program.m - self.program.ridge * self.alpha / 2
        return float(linear @ self.alpha - self.squared_norm / 2)

    @property
    def gap(self) -> float:
        return self.primal - self.dual

    def moved(self, program: Program, shift: float) -> "Step":
        """Return this record for a program whose scores are all larger by `shift`."""
        return replace(self, program=program, scores=self.scores + shift)


OnStep = Callable[[Step], None] | None


def feature_spread(gram: Gram) -> float:
    """Return half the mean squared distance from the first feature vector: a variance, from one column."""
    return float(np.abs(gram.diagonal + gram.diagonal[0] - 2 * gram.columns([0])[:, 0]).mean() / 2)


def largest_pull(program: Program) -> float:
    """Return how large a typical alpha can get: its cost, unless a tiny nu allows its whole group less."""
    return float(min(program.cost.mean(), abs(program.d[0]) if program.nu else np.inf))


def shortfall_scale(program: Program, spread: float, *, typical: bool = False) -> float:
    """Return the natural size of a shortfall: 1 for C-SVC, and the targets' mean deviation for regression.

    `typical` takes the median deviation if that is less, so that one wild target cannot loosen a tolerance.
    Where no margin is asked for, it is how far the pull of one term moves a score.
    """
    if (program.m == 1).all():
        return 1.0
    deviations = np.abs(program.t - (np.median(program.t) if program.groups else 0))
    asked = deviations.mean()
    if typical:
        asked = np.clip(np.median(deviations), LEAST_TYPICAL * asked, asked)
    return float(asked or (0.0 if program.hard else spread * largest_pull(program)) or 1.0)
