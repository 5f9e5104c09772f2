"""Enclosures of <w, phi(x)> and |w|^2 for the true kernel (proofs/bounds.md, eq:product-error)."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from scratchsvm.arrays import Data, Matrix, Vector
from scratchsvm.gram import sweep, tile_count
from scratchsvm.kernels import RBF, Kernel, Laplacian, Linear
from scratchsvm.points import Frame, Points
from scratchsvm.rounding import TINY, Ball, roundings, up

#: Sums are taken in blocks of this many terms, so that rounding grows with 32 + n / 32 instead of n.
BLOCK = 32
#: The linear kernel's rows are read this many at a time, which bounds the memory for their absolute values.
CHUNK = 8192


@dataclass(frozen=True)
class Weights:
    """What is proved of one vector w of the feature space."""

    values: Ball  # <w, phi(x)> at each row.
    squared_norm: Ball
    w: Ball | None = None  # Its coordinates, for the linear kernel.


def _blocked(left: Matrix, right: Matrix) -> Matrix:
    """Return left @ right, in at most BLOCK + inner length / BLOCK + 2 roundings an entry."""
    blocks = len(right) // BLOCK
    whole = blocks * BLOCK
    stacked = left[:, :whole].reshape(len(left), blocks, BLOCK).transpose(1, 0, 2)
    parts = stacked @ right[:whole].reshape(blocks, BLOCK, right.shape[1])
    return np.asarray(parts.sum(axis=0) + left[:, whole:] @ right[whole:])


def norm_bound(vector: Ball) -> float:
    """Bound the Euclidean length from above."""
    size = vector.size
    return float(up(np.sqrt(up(size @ size, len(size)))))


class KernelSpace:
    """The feature space, reached through kernel values at the rows X.

    `lift` is a constant that makes the Gram matrix semidefinite, and that no w whose coefficients sum to zero sees.
    """

    def __init__(self, kernel: Kernel, X: Data, lift: float = 0.0) -> None:
        self.kernel, self.lift = kernel, lift
        self.place = kernel.placer(X)
        self.points = self.place(X)

    @cached_property
    def lengths(self) -> Vector:
        return self.lengths_at(self.points)

    def lengths_at(self, points: Any) -> Vector:
        """Bound each |phi(x)| from above."""
        diagonal = np.abs(self.kernel.diagonal(points))
        p, q = self.kernel.error(points)
        return np.asarray(up(np.sqrt(up(diagonal * (1 + 2 * p) + q * q + self.lift))))

    def weights(self, coef: Ball) -> Weights:
        """Enclose w = sum_r coef_r phi(x_r), for every coef in the ball."""
        values = self.values_at(self.points, coef)
        return Weights(values, (coef * values).sum())

    def values_at(self, points: Any, coef: Ball) -> Ball:
        support = np.flatnonzero((coef.mid != 0) | (coef.radius != 0))
        return self._expansion(points, self.points[support], coef[support])

    def mutual_values(self, vectors: Any, coef: Ball) -> Ball:
        """Enclose the values of an expansion at its own vectors, where symmetry saves half the work."""
        return self._expansion(vectors, vectors, coef)

    def _expansion(self, points: Any, vectors: Any, coef: Ball) -> Ball:
        (p, q), (own_p, own_q) = self.kernel.error(points, vectors), self.kernel.error(vectors, points)
        summing = roundings(BLOCK + len(vectors) // BLOCK + 3 * tile_count(vectors))
        spread = np.column_stack([(summing + own_p) * coef.size + coef.radius, coef.size])
        positive = isinstance(self.kernel, RBF | Laplacian)

        def reduce(K: Matrix, part: slice) -> Matrix:
            return np.hstack(
                [_blocked(K, coef.mid[part, None]), (K if positive else np.abs(K)) @ spread[part]]
            )

        mid, error, magnitude = sweep(self.kernel, points, vectors, reduce).T
        return Ball(mid, up(error + p * magnitude + q * (own_q @ coef.size), len(vectors) + 12))


class LinearSpace(KernelSpace):
    """The linear kernel, with no matrix. Values are measured from `centre`, so that offsets cannot cancel."""

    def __init__(self, X: Data, *, centred: bool) -> None:
        self.kernel, self.lift = Linear(), 0.0
        frame = Frame.fit(X, centred=centred)
        self.place = frame.place
        self.points = frame.place(X)
        self.columns = slice(None) if frame.columns is None else frame.columns
        self.centre = np.zeros(X.shape[1])
        self.centre[self.columns] = frame.centre

    def weights(self, coef: Ball) -> Weights:
        support = np.flatnonzero((coef.mid != 0) | (coef.radius != 0))
        chunks = math.ceil(len(support) / CHUNK)
        summing = roundings(BLOCK + min(len(support), CHUNK) // BLOCK + chunks + 4)
        mid, error = np.zeros((2, len(self.centre)))
        for start in range(0, len(support), CHUNK):
            rows = support[start : start + CHUNK]
            part, own = self.points[rows], coef[rows]
            mid[self.columns] += _blocked(own.mid[None, :], part.coordinates)[0]
            error[self.columns] += (summing * own.size + own.radius) @ np.abs(part.coordinates)
            if part.rest is not None:
                mid += own.mid @ part.rest
                error += (roundings(len(rows) + chunks + 2) * own.size + own.radius) @ abs(part.rest)
        return self.explicit(Ball(mid, up(error, len(support) + 12)))

    def explicit(self, w: Ball) -> Weights:
        return Weights(self.products(self.points, w), (w * w).sum(), w)

    def products(self, points: Points, w: Ball) -> Ball:
        """Enclose <w, x - centre>."""
        spread = roundings(points.length + 4) * w.size + w.radius + TINY
        x = points.coordinates
        mid = x @ w.mid[self.columns]
        starts = range(0, max(len(x), 1), CHUNK)
        error = np.concatenate([np.abs(x[start : start + CHUNK]) @ spread[self.columns] for start in starts])
        if points.rest is not None:
            mid += points.rest @ w.mid
            error += abs(points.rest) @ spread
        return Ball(mid, up(error, points.length + 12))
