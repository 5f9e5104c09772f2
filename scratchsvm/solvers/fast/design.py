"""The matrix Z of a linear program, whose row i is y_i (x_i, the indicator of i's group), dense or sparse."""

from typing import Any

import numpy as np

from scratchsvm.arrays import Data, Matrix, Vector, dense, is_sparse
from scratchsvm.program import Program
from scratchsvm.solvers.fast.state import indicators
from scratchsvm.threads import thread_map

#: Dense rows are scaled this many entries at a time, so that the copy stays in the processor's cache.
CHUNK = 65536
#: Threads share a normal matrix in this many parts, if it takes more than that many multiplications.
PARTS, THREAD_WORK = 4, 2e7
#: One product of two stored entries costs as much as this many dense ones, and that many bytes to keep.
SPARSE_COST, PAIR_BYTES = 30, 32


class Design:
    """Z (w, b) gives the margins y_i f(x_i)."""

    def __init__(self, program: Program, X: Data, room: float) -> None:
        self.pairs: Any = None
        self.transposed: Any
        signed = indicators(program) * program.y
        size = X.shape[1] + program.groups
        if is_sparse(X):
            stored = np.diff(X.indptr)[program.row] + float(program.groups)
            products = stored @ (stored + 1) / 2
            if SPARSE_COST * products < len(program) * size**2 / 2 or 8 * len(program) * size > room:
                from scipy import sparse

                Z = sparse.hstack([X[program.row].multiply(program.y[:, None]), signed.T], format="csr")
                self.transposed = sparse.csr_array(Z).T
                self.pairs = _pairs(Z) if PAIR_BYTES * products < room else None
                return
        # Long rows of the transpose suit NumPy better than short ones of Z. Centring keeps offsets from cancelling.
        centre = np.asarray(X.mean(axis=0)).ravel() * program.shift_invariant
        self.transposed = np.empty((size, len(program)))
        self.transposed[X.shape[1] :] = signed
        for part in self._chunks():
            rows = dense(X[program.row[part]]) - centre
            self.transposed[: X.shape[1], part] = rows.T * program.y[part]

    def _chunks(self) -> list[slice]:
        size, count = self.transposed.shape
        step = max(CHUNK // size, 1024)
        return [slice(start, start + step) for start in range(0, count, step)]

    def normal(self, weights: Vector) -> Matrix:
        """Return Z' diag(weights) Z, of which only the lower triangle need be filled."""
        T, size = self.transposed, self.transposed.shape[0]
        if self.pairs is not None:
            return np.asarray(self.pairs @ weights).reshape(size, size)
        if is_sparse(T):
            return dense(T.multiply(weights) @ T.T)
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


def _pairs(Z: Data) -> Data:
    """Return the sparse matrix whose column i is the lower triangle of z_i z_i', flattened."""
    from scipy.sparse import csc_array

    Z.sort_indices()
    size, row_start = Z.shape[1], np.repeat(Z.indptr[:-1], np.diff(Z.indptr))
    partners = np.arange(1, Z.nnz + 1) - row_start  # Each entry meets itself and those before it in its row.
    ends = np.append(0, partners.cumsum())
    other = np.arange(ends[-1]) - np.repeat(ends[:-1] - row_start, partners)
    values, places = np.repeat(Z.data, partners), np.repeat(Z.indices * size, partners)
    values *= Z.data[other]
    places += Z.indices[other]
    return csc_array((values, places, ends[Z.indptr].astype(places.dtype)), shape=(size**2, Z.shape[0]))
