"""The KKT conditions, term by term (proofs/kkt.md, eq:kkt and eq:gap-identity)."""

from dataclasses import dataclass

import numpy as np

from scratchsvm.arrays import Mask, Vector
from scratchsvm.program import Program

#: An alpha within this share of the largest from a bound counts as at it, if its shortfall agrees.
NEAR_BOUND = 1e-3


@dataclass(frozen=True, eq=False)
class Conditions:
    """Measured in floats, to show where a solution errs. Bounds and statuses never rest on these."""

    alpha: Vector
    shortfall: Vector  # r_i: how far the term falls short of its margin; negative beyond it.
    box: Vector  # How far alpha_i lies outside [0, C_i].
    equality: Vector  # Per group: sum(y alpha) - d.
    stationarity: float  # |w - w(alpha)|
    slackness: Vector  # C_i max(0, r_i) - alpha_i r_i: the term's share of the gap.
    violation: Vector  # The distance from complementary slackness, in units of the margin.
    free: Mask  # Support vectors on the margin.
    bound: Mask  # Support vectors at their cap.

    @property
    def support(self) -> Mask:
        return self.free | self.bound

    @property
    def worst(self) -> float:
        return float(self.violation.max())


def margin_unit(program: Program, intercepts: Vector) -> float:
    """Return the natural size of a decision value: 1 for C-SVC, the targets' spread, or else rho."""
    if program.z.any():
        return float(np.ptp(program.t) / 2 or np.abs(program.t).max())
    return float(np.ptp(intercepts) / 2 if program.groups == 2 else np.abs(intercepts).max(initial=0))


def losses(program: Program, shortfall: Vector) -> Vector:
    """Return what each term pays. A hard margin pays nothing here: its shortfalls are violations."""
    if program.hard:
        return np.zeros(len(program))
    return np.asarray(program.cost * np.maximum(shortfall, 0) ** (2 if program.squared else 1))


def measure(
    program: Program, alpha: Vector, r: Vector, intercepts: Vector, stationarity: float
) -> Conditions:
    unit = margin_unit(program, intercepts) or 1.0
    scale = np.abs(alpha).max() or min(program.cap.min(), 1.0)
    # A term is put right by moving its margin or its alpha, whichever has less far to go. So an
    # interior-point answer, whose alpha is never exactly at a bound, needs no threshold.
    slope = (r - program.ridge * alpha) / unit
    to_zero, to_cap = alpha / scale, (program.cap - alpha) / scale
    violation = np.where(alpha == 0, slope, np.where(to_cap == 0, -slope, 0)).clip(min=0)
    violation = np.maximum(violation, np.abs(np.clip(slope, -to_zero, to_cap)))
    none = to_zero <= np.clip(-slope, 0, NEAR_BOUND)
    bound = ~none & (to_cap <= np.clip(slope, 0, NEAR_BOUND))
    return Conditions(
        alpha=alpha,
        shortfall=r,
        box=np.abs(alpha - np.clip(alpha, 0, program.cap)),
        equality=np.array([program.y[terms] @ alpha[terms] for terms in program.members]) - program.d,
        stationarity=stationarity,
        slackness=losses(program, r) - alpha * r + program.ridge * alpha**2 / 2,
        violation=violation,
        free=~none & ~bound,
        bound=bound,
    )
