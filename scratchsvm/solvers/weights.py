"""The vector w = sum_i beta_i phi_i, stored in whichever way the kernel allows."""

import numpy as np

from scratchsvm.arrays import Vector, is_sparse
from scratchsvm.gram import Gram
from scratchsvm.kernels import Linear
from scratchsvm.program import Program


class KernelWeights:
    """Keeps the score <w, phi_i> of every term (proofs/representer.md, eq:representer)."""

    def __init__(self, program: Program, gram: Gram) -> None:
        self.gram = gram
        self._scores = np.zeros(len(program))

    def add(self, beta: Vector) -> None:
        self._scores = self._scores + self.gram.product(beta)

    def add_term(self, i: int, beta: float) -> None:
        self._scores = self._scores + beta * self.gram.columns([i])[:, 0]

    def score(self, i: int) -> float:
        return float(self._scores[i])

    def scores(self) -> Vector:
        return self._scores


class LinearWeights:
    """Keeps w itself. A product of a row with w costs what a kernel value does, and is counted as one."""

    def __init__(self, program: Program, gram: Gram) -> None:
        self.gram = gram
        self._program, self._X = program, program.X
        self._w = np.zeros(program.data.shape[1])

    def add(self, beta: Vector) -> None:
        self.gram.evaluations += self._X.shape[0]
        self._w += self._program.coef(self._program.y * beta) @ self._X

    def add_term(self, i: int, beta: float) -> None:
        columns, values = self._row(i)
        self._w[columns] += beta * values

    def score(self, i: int) -> float:
        columns, values = self._row(i)
        return float(self._w[columns] @ values)

    def scores(self) -> Vector:
        self.gram.evaluations += self._X.shape[0]
        return np.asarray(self._X @ self._w)[self._program.row]

    def _row(self, i: int) -> tuple[slice, Vector]:
        self.gram.evaluations += 1
        X, row = self._X, self._program.row[i]
        if is_sparse(X):
            stored = slice(X.indptr[row], X.indptr[row + 1])
            return X.indices[stored], X.data[stored]
        return slice(None), X[row]


def zero_weights(program: Program, gram: Gram) -> KernelWeights | LinearWeights:
    """Return w = 0. The work done on it is counted in `gram.evaluations`."""
    return (LinearWeights if isinstance(program.kernel, Linear) else KernelWeights)(program, gram)
