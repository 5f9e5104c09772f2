"""Count steps and kernel values, and show each step to whoever asked."""

from dataclasses import dataclass

import numpy as np

from scratchsvm.arrays import Vector
from scratchsvm.solvers.fast.merging import Merged
from scratchsvm.solvers.steps import OnStep, Step


@dataclass
class Progress:
    merged: Merged
    max_steps: int
    tolerance: float  # The KKT violation that is small enough, relative to a typical residual.
    on_step: OnStep
    steps: int = 0
    evaluations: int = 0

    @property
    def exhausted(self) -> bool:
        return self.steps >= self.max_steps

    def show(self, beta: Vector, scores: Vector) -> None:
        """Report a point of the merged program, and its <w, phi_i>, in the terms of the original."""
        if self.on_step:
            alpha = self.merged.spread(np.abs(beta))
            self.on_step(
                Step(self.merged.original, self.steps, self.evaluations, alpha, scores[self.merged.term])
            )
