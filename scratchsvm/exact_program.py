"""A program in exact numbers (proofs/exact.md)."""

from fractions import Fraction
from typing import Any

import numpy as np

from scratchsvm.exact_gram import ExactGram
from scratchsvm.program import Program
from scratchsvm.rational import ZERO, Rationals, Reading, rational, rationals, read


class ExactProgram:
    """The numbers of a `Program`, in one reading. Under a hard margin `cap` is None."""

    def __init__(self, program: Program, reading: Reading = "double", bits: int | None = None) -> None:
        self.program, self.reading, self.bits = program, reading, bits
        self.gram = ExactGram(program.kernel, program.X, reading, bits)
        self.y = np.array([int(sign) for sign in program.y], dtype=object)
        epsilon = rational(read(program.epsilon, reading))
        self.t = rationals(read(z, reading) for z in program.z.tolist()) - self.y * epsilon
        self.weight = np.array([read(weight, reading) for weight in program.weight.tolist()], dtype=object)
        self.masses = tuple(sum(self.weight[program.y == sign], Fraction(0)) for sign in (1, -1))
        self.shares = program.totals(read(program.nu, reading), (self.masses[0], self.masses[1]))
        C = Fraction(1) if program.hard else read(program.C, reading)
        self.cap = None if program.hard else rationals(C * self.weight)
        self.d = [rational(C * share) for share in self.shares]

    def coef(self, alpha: Rationals) -> Rationals:
        coef = np.full(len(self.program.origin), ZERO)
        np.add.at(coef, self.program.row, self.y * alpha)
        return coef

    def values(self, alpha: Rationals) -> tuple[Rationals, Rationals]:
        """Enclose <w(alpha), phi_i> for each term, as (mid, radius)."""
        mid, radius = self.gram.product(self.coef(alpha))
        return mid[self.program.row], radius[self.program.row]

    def feasible(self, proposed: Any) -> Rationals:
        """Return a feasible alpha near finite floats or rationals, moving free terms first."""
        alpha: Rationals = np.maximum(rationals(proposed), ZERO)
        if self.cap is not None:
            capped = np.array(
                [isinstance(a, float) and a >= cap for a, cap in zip(proposed, self.program.cap, strict=True)]
            )
            alpha = np.where(capped, self.cap, np.minimum(alpha, self.cap))
        for members, d in zip(self.program.members, self.d, strict=True):
            excess = d - sum(self.y[members] * alpha[members], ZERO)
            own = alpha[members]
            room = own if self.cap is None else np.minimum(own, self.cap[members] - own)
            for i in members[np.argsort(-room.astype(float), kind="stable")]:
                if excess == 0:
                    break
                moved = max(alpha[i] + self.y[i] * excess, ZERO)
                moved = moved if self.cap is None else min(moved, self.cap[i])
                excess, alpha[i] = excess - self.y[i] * (moved - alpha[i]), moved
        return alpha
