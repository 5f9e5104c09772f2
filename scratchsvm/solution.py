"""What a solver hands back: a proposal, which only the certificate can call optimal."""

from dataclasses import dataclass
from typing import Literal

from scratchsvm.arrays import Vector

#: Why a solver stopped: its own test was met, its steps ran out, it made no progress, or it saw no optimum.
Stop = Literal["converged", "budget", "stalled", "unbounded"]


@dataclass(frozen=True, eq=False)
class Solution:
    """A dual point, a primal point, or both. Neither need be feasible.

    The primal point is `w` (linear kernel only), or else sum_r coef_r phi(x_r), or else the one alpha implies.
    """

    alpha: Vector | None = None  # Per term.
    intercepts: Vector | None = None  # Per group; None stands for the middle of the best ones.
    w: Vector | None = None  # Per feature.
    coef: Vector | None = None  # Per row of the program.
    steps: int = 0
    stop: Stop = "converged"
    evaluations: int = 0  # Kernel values computed.
