"""The solvers' way to kernel values: diagonal, block and product."""

from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np

from scratchsvm.arrays import Data, Index, Matrix, Vector
from scratchsvm.kernels import Kernel
from scratchsvm.threads import thread_map

#: A tile of about this many kernel values stays in the processor's cache between its passes.
TILE = 256 * 256
#: The columns of one tile.
TILE_WIDTH = 256
#: Fewer kernel values than this do not repay starting threads.
THREAD_WORK = 1_000_000


def sweep(kernel: Kernel, A: Any, B: Any, reduce: Callable[[Matrix, slice], Matrix]) -> Matrix:
    """Return the sum over tiles of reduce(K(A, B[part]), part), which has one row for each point of A.

    Memory stays linear in the number of points. At most `tile_count(B)` results are added in a row.
    """
    width = TILE_WIDTH if len(A) >= TILE_WIDTH else TILE // max(len(A), 1)
    parts = [slice(start, start + width) for start in range(0, max(len(B), 1), width)]
    columns = [B[part] for part in parts]
    height = TILE // max(len(columns[0]), 1)

    def strip(start: int) -> Matrix:
        rows = A[start : start + height]
        if len(rows) == 0 or len(B) == 0:
            return reduce(np.zeros((len(rows), len(B))), slice(None))
        total = reduce(kernel.block(rows, columns[0]), parts[0])
        for part, points in zip(parts[1:], columns[1:], strict=True):
            total += reduce(kernel.block(rows, points), part)
        return total

    starts = range(0, max(len(A), 1), height)
    threaded = len(A) * len(B) > THREAD_WORK and not kernel.supplied  # A user's function may not be safe.
    return np.concatenate(thread_map(strip, starts, threaded=threaded))


def fill(kernel: Kernel, A: Any, B: Any, out: Matrix, rows: Index) -> None:
    """Write K(A, B) into out[rows], tile by tile."""
    if len(A) * len(B) <= 2 * TILE:
        out[rows] = kernel.block(A, B)
        return
    height = min(len(A), TILE_WIDTH)
    width = 2 * TILE // height

    def tile(corner: tuple[int, int]) -> None:
        down, across = slice(corner[0], corner[0] + height), slice(corner[1], corner[1] + width)
        out[rows[down], across] = kernel.block(A[down], B[across])

    corners = [(i, j) for i in range(0, len(A), height) for j in range(0, len(B), width)]
    thread_map(tile, corners, threaded=not kernel.supplied)


def tile_count(B: Any) -> int:
    return len(B) // TILE_WIDTH + 1


class Gram:
    """The matrix K_ij = k(x_row[i], x_row[j]) over a program's terms, computed on demand."""

    def __init__(self, kernel: Kernel, X: Data, row: Index) -> None:
        self.kernel = kernel
        self.points = kernel.placer(X)(X)
        self.row = row
        #: How many kernel values have been computed: the machine-independent cost of a solver.
        self.evaluations = 0

    @cached_property
    def diagonal(self) -> Vector:
        self.evaluations += len(self.points)
        return self.kernel.diagonal(self.points)[self.row]

    def block(self, left: Any, right: Any) -> Matrix:
        """Return K[left][:, right]; each is an index array, a list or a slice."""
        block = self.kernel.block(self.points[self.row[left]], self.points[self.row[right]])
        self.evaluations += block.size
        return block

    def matrix(self) -> Matrix:
        K = self.block(slice(None), slice(None))
        return (K + K.T) / 2

    def columns(self, terms: Any) -> Matrix:
        """Return K[:, terms]."""
        block = self.kernel.block(self.points, self.points[self.row[terms]])
        self.evaluations += block.size
        return block[self.row]

    def product(self, beta: Vector) -> Vector:
        """Return K beta, touching only the columns where beta is not zero."""
        coef = np.bincount(self.row, beta, len(self.points))
        support = np.flatnonzero(coef)
        used = coef[support]
        self.evaluations += len(self.points) * len(support)
        return sweep(self.kernel, self.points, self.points[support], lambda K, part: K @ used[part])[self.row]
