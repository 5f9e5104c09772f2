"""The matrix Z of a linear program, whose row i is y_i (x_i, the indicator of i's group), dense or sparse."""

from copy import copy
from typing import Any

import numpy as np

from scratchsvm.arrays import Data, Index, Matrix, Vector, dense, is_sparse
from scratchsvm.program import Program
from scratchsvm.solvers.fast.state import indicators
from scratchsvm.threads import thread_map

#: Dense rows are scaled this many entries at a time, so that the copy stays in the processor's cache.
CHUNK = 65536
#: The centre is the median of this many rows: one outlier would drag a mean far from all the others.
SAMPLE = 31
#: Threads share a normal matrix in this many parts, if it takes more than that many multiplications.
PARTS, THREAD_WORK = 4, 2e7
#: One product of two stored entries costs as much as this many dense ones.
SPARSE_COST = 60


class Design:
    """Z (w, b) gives the margins y_i f(x_i)."""

    def __init__(self, program: Program, X: Data, room: float) -> None:
        self.transposed: Any
        signed = indicators(program) * program.y
        size = X.shape[1] + program.groups
        if is_sparse(X):
            stored = np.diff(X.indptr)[program.row] + float(program.groups)
            products = stored @ stored
            if SPARSE_COST * products < len(program) * size**2 or 8 * len(program) * size > room:
                from scipy import sparse

                Z = sparse.hstack([X[program.row].multiply(program.y[:, None]), signed.T], format="csr")
                self.transposed = sparse.csr_array(Z).T
                return
        # Long rows of the transpose suit NumPy better than short ones of Z. Centring keeps offsets from cancelling.
        centre = np.median(dense(X[:: X.shape[0] // SAMPLE + 1]), axis=0) * program.shift_invariant
        self.transposed = np.empty((size, len(program)))
        self.transposed[X.shape[1] :] = signed
        for part in self._chunks():
            rows = dense(X[program.row[part]]) - centre
            self.transposed[: X.shape[1], part] = rows.T * program.y[part]

    def only(self, terms: Index) -> "Design":
        part = copy(self)
        part.transposed = (
            self.transposed[:, terms] if is_sparse(self.transposed) else self.transposed.take(terms, 1)
        )
        return part

    def lengths(self) -> Vector:
        T = self.transposed
        return np.asarray(np.sqrt(T.power(2).sum(axis=0) if is_sparse(T) else np.einsum("ij,ij->j", T, T)))

    def _chunks(self) -> list[slice]:
        size, count = self.transposed.shape
        step = max(CHUNK // size, 1024)
        return [slice(start, start + step) for start in range(0, count, step)]

    def normal(self, weights: Vector) -> Matrix:
        """Return Z' diag(weights) Z."""
        T, size = self.transposed, self.transposed.shape[0]
        if is_sparse(T):
            scaled = T.copy()
            scaled.data *= np.repeat(weights, np.diff(T.indptr))
            return dense(scaled.tocsr() @ T.T)
        roots, chunks = np.sqrt(weights), self._chunks()

        def total(parts: list[slice]) -> Matrix:
            M = np.zeros((size, size))
            for part in parts:
                scaled = T[:, part] * roots[part]
                M += scaled @ scaled.T
            return M

        if T.size * size < THREAD_WORK:
            return total(chunks)
        return np.asarray(sum(thread_map(total, [chunks[first::PARTS] for first in range(PARTS)])))
