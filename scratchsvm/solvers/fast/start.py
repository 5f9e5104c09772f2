"""Feasible points to start from."""

import numpy as np

from scratchsvm.arrays import Vector
from scratchsvm.program import Program


def balanced(program: Program, alpha: Vector) -> Vector:
    """Return a feasible beta near y alpha. Few terms are moved, and free ones first."""
    beta = program.y * np.clip(np.nan_to_num(alpha, posinf=0.0), 0, program.cap)
    for members, d in zip(program.members, program.d, strict=True):
        missing = d - beta[members].sum()
        if missing == 0:
            continue
        # In random order, since sorted data would otherwise put the whole sum in one corner of the space.
        members = np.random.default_rng(0).permutation(members)
        own, low, high = beta[members], program.low[members], program.high[members]
        order = np.argsort((own == low) | (own == high), kind="stable")
        members, own, end = members[order], own[order], (high if missing > 0 else low)[order]
        room = np.minimum(np.abs(end - own), abs(missing))
        taken = np.clip(abs(missing) - (room.cumsum() - room), 0, room)
        beta[members] = np.where(taken == np.abs(end - own), end, own + np.sign(missing) * taken)
    return beta
