"""One program's numbers at face value, as a worked solution needs them."""

from collections.abc import Sequence
from fractions import Fraction
from typing import Any

import numpy as np

from scratchsvm.arrays import dense
from scratchsvm.exact_gram import has_rational_values
from scratchsvm.exact_program import ExactProgram
from scratchsvm.kernels import Linear, Precomputed
from scratchsvm.problem import Problem
from scratchsvm.rational import fraction, precision, rationals

#: Irrational kernel values are held to this many bits, far more than the exact solver's 30 digits need.
BITS = 256
#: Formulas are written out in full for so many terms and features, and in general form beyond.
FEW_TERMS, FEW_FEATURES = 12, 6


class Case:
    """Lists run over the program's terms. Computed values are fractions, or floats if the kernel is irrational."""

    def __init__(self, problem: Problem, pair: tuple[int, int]) -> None:
        self.problem, self.pair = problem, pair
        self.program = program = problem.program(pair)
        self.rational = has_rational_values(program.kernel)
        self.bits = None if self.rational else BITS
        with precision(self.bits):
            self.exact = ExactProgram(program, "decimal", self.bits)
        self.terms = range(len(program))
        self.rows: list[int] = program.origin[program.row].tolist()
        #: What each term is called: its row's number, but in a regression, whose rows have two terms each.
        self.index = list(self.terms) if problem.task == "regression" else self.rows
        self.y: list[int] = self.exact.y.tolist()
        self.t: list[Fraction] = [fraction(t) for t in self.exact.t]
        self.m = [y * t for y, t in zip(self.y, self.t, strict=True)]
        self.cap = program.cap.tolist() if self.exact.cap is None else [fraction(c) for c in self.exact.cap]
        self.d: list[Fraction] = [fraction(d) for d in self.exact.d]
        self.linear = isinstance(program.kernel, Linear)
        self.few = len(program) <= FEW_TERMS
        #: Each term's coordinates, if there are any and they are few enough to write.
        self.x: list[list[float]] | None = None
        if not isinstance(program.kernel, Precomputed) and 0 < problem.n_features <= FEW_FEATURES:
            self.x = dense(problem.X[self.rows]).tolist() if problem.X.dtype != object else None

    def kernel(self, i: int, j: int) -> Any:
        with precision(self.bits):
            value = self.exact.gram.block([int(self.program.row[j])], [int(self.program.row[i])])[0, 0]
        return fraction(value) if self.rational else float(value)

    def scores(self, alpha: Sequence[Fraction]) -> list[Fraction]:
        """Return <w(alpha), phi_i> for each term; to `BITS` bits if the kernel is irrational."""
        with precision(self.bits):
            return [fraction(score) for score in self.exact.values(rationals(alpha))[0]]

    def intercept(self, k: int) -> str:
        """Return the symbol of a term's intercept."""
        return ("", "b", f"b_{self.program.group[k] + 1}")[self.program.groups]

    def alpha(self, k: int) -> str:
        return f"alpha_{self.index[k]}"

    @property
    def textbook(self) -> bool:
        """Whether every term asks for a margin of 1."""
        return self.problem.task == "classification" and bool(np.all(self.program.m == 1))
