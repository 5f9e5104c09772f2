"""Rows of the kernel matrix, computed in batches and kept while there is room."""

from typing import Any

import numpy as np
from scipy.linalg import blas

from scratchsvm.arrays import Index, Matrix, Vector
from scratchsvm.gram import TILE, fill, sweep
from scratchsvm.kernels import Kernel, Linear
from scratchsvm.points import Points

#: With at most this many coordinates, computing a value afresh is quicker than finding it in a long row.
CHEAP_COORDINATES = 100


class RowCache:
    """The matrix k(points, points) in one precision. The row that was used longest ago makes way."""

    def __init__(self, kernel: Kernel, points: Any, dtype: type, room: float) -> None:
        self.kernel, self.dtype, self.evaluations = kernel, np.dtype(dtype), 0
        self.points = points.astype(dtype) if isinstance(points, Points) else points
        count = len(points)
        self.cheap = isinstance(points, Points) and points.cheaper_than(CHEAP_COORDINATES)
        #: A narrow linear kernel is applied through w, and needs no rows.
        self.explicit = self.cheap and isinstance(kernel, Linear)
        capacity = 0 if self.explicit else int(np.clip(room / (count * self.dtype.itemsize), 1, count))
        self.table: Matrix = np.empty((capacity, count), dtype)  # Memory is taken only as rows are written.
        self.slot = np.full(count, -1)
        self.owner = np.full(capacity, -1)
        self.used = np.arange(-capacity, 0)
        self.clock = 0

    @property
    def nbytes(self) -> int:
        return int(np.count_nonzero(self.owner >= 0) * self.table[:1].nbytes)

    def product(self, rows: Index, coef: Vector) -> Vector:
        """Return sum_r coef_r K[rows_r]."""
        if self.explicit:
            return product(self.kernel, self.points, self.points[rows], coef)
        total = np.zeros(len(self.slot), self.dtype)
        axpy = blas.daxpy if self.dtype == float else blas.saxpy
        order = np.argsort(self.slot[rows] < 0, kind="stable")  # Use what is here before it makes way.
        for start in range(0, len(rows), len(self.table)):
            batch = order[start : start + len(self.table)]
            slots = self._load(rows[batch])
            if len(batch) * len(total) <= 4 * TILE:
                total += coef[batch].astype(self.dtype) @ self.table[slots]
                continue
            for slot, factor in zip(slots.tolist(), coef[batch].tolist(), strict=True):
                axpy(self.table[slot], total, len(total), factor)  # No copy of the rows is made.
        return total.astype(float, copy=False)

    def block(self, rows: Index, columns: Index) -> Matrix:
        """Return K[rows][:, columns], and keep nothing new."""
        block = np.empty((len(rows), len(columns)), self.dtype)
        slots = self.slot[rows]
        held = slots >= 0 if not self.cheap or len(self.slot) < 4 * len(columns) else slots < -1
        found, missing = held.nonzero()[0], (~held).nonzero()[0]
        step = max(TILE // len(columns), 1)
        for start in range(0, len(found), step):
            part = found[start : start + step]
            if len(self.slot) < 12 * len(columns):
                block[part] = self.table[slots[part]].take(columns, 1)
            else:
                block[part] = self.table.take(slots[part, None] * len(self.slot) + columns)
        if len(missing):
            fill(self.kernel, self.points[rows[missing]], self.points[columns], block, missing)
            self.evaluations += len(missing) * len(columns)
        return block

    def _load(self, rows: Index) -> Index:
        slots = self.slot[rows]
        self.clock += 1
        self.used[slots[slots >= 0]] = self.clock
        new = np.unique(rows[slots < 0])
        if len(new) == 0:
            return slots
        vacated = np.sort(self.used.argpartition(len(new) - 1)[: len(new)])
        leaving = self.owner[vacated]
        self.slot[leaving[leaving >= 0]] = self.owner[vacated] = -1
        fill(self.kernel, self.points[new], self.points, self.table, vacated)
        self.slot[new], self.owner[vacated], self.used[vacated] = vacated, new, self.clock
        self.evaluations += len(new) * len(self.slot)
        return self.slot[rows]


def product(kernel: Kernel, at: Any, vectors: Any, coef: Vector) -> Vector:
    """Return k(at, vectors) @ coef, keeping no kernel values."""
    if isinstance(kernel, Linear):
        values = at.coordinates @ (coef.astype(at.table.dtype) @ vectors.coordinates)
        return np.asarray(
            values if at.rest is None else values + at.rest @ (coef @ vectors.rest), dtype=float
        )
    return sweep(kernel, at, vectors, lambda K, part: K @ coef[part])
