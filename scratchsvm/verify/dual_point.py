"""From any numbers at all to an exactly feasible alpha (proofs/bounds.md, eq:repair)."""

from dataclasses import dataclass
from fractions import Fraction

import numpy as np

from scratchsvm.arrays import Index, Mask, Vector
from scratchsvm.program import Program
from scratchsvm.rounding import Ball, U, exact_sum, up

#: Where alpha has no cap, larger entries are cut to this, so that their sums stay finite.
LARGEST_ALPHA = 1e200


@dataclass(frozen=True)
class DualPoint:
    """A ball that holds an exactly feasible alpha, and the terms at which that alpha is exactly at a bound."""

    alpha: Ball
    at_zero: Mask
    at_cap: Mask


def feasible_point(program: Program, proposed: Vector) -> DualPoint:
    """Repair a proposal. The program must be dual feasible."""
    alpha = np.clip(np.where(np.isnan(proposed), 0, proposed), 0, np.minimum(program.cap, LARGEST_ALPHA))
    for members, d in zip(program.members, program.d, strict=True):
        _rebalance(program, alpha, members, d)
    at_zero, at_cap = alpha == 0, alpha == program.cap
    # At its cap, alpha stands for C times the weight, which a double may miss.
    radius = np.where(at_cap, up(U * alpha), 0.0)
    for members, d in zip(program.members, program.exact_d, strict=True):
        y, capped = program.y[members], at_cap[members]
        residual = d - exact_sum((y * alpha[members])[~capped])
        if capped.any():
            residual -= Fraction(program.C) * exact_sum((y * program.weight[members])[capped])
        if residual:
            size = up(float(abs(residual)))
            carriers = _carriers(program, alpha, members, 1 if residual > 0 else -1, size)
            radius[carriers] = up(radius[carriers] + size)
            at_zero[carriers] = at_cap[carriers] = False
    return DualPoint(Ball(alpha, radius), at_zero, at_cap)


def _rebalance(program: Program, alpha: Vector, members: Index, d: float) -> None:
    """Bring one group's sum to d, up to rounding, moving the free terms alone if they have the room."""
    own, y, cap = alpha[members], program.y[members], program.cap[members]
    excess = d - y @ own
    if abs(excess) <= 8 * U * own.sum():
        return
    direction = np.sign(excess) * y
    room = np.where(direction < 0, own, np.where(np.isfinite(cap), cap - own, 0))
    for pool in ((own > 0) & (own < cap), own > 0, cap > 0):
        if room[pool].sum() >= abs(excess):
            break
    if total := room[pool].sum():
        alpha[members] = np.clip(own + direction * room * pool * min(1, abs(excess) / total), 0, cap)


def _carriers(program: Program, alpha: Vector, members: Index, sign: int, size: float) -> Index:
    """Choose terms that can surely absorb a last residual: one if any has the room, or else all together."""
    own = alpha[members]
    headroom = program.cap[members] * (1 - 4 * U) - own
    for room in (np.minimum(own, headroom), np.where(sign * program.y[members] > 0, headroom, own)):
        if room.max() > 2 * size:
            return members[[room.argmax()]]
    return members
