"""Coordinates for a kernel whose matrix has low rank to within rounding (proofs/fast-solvers.md, eq:low-rank).

Polynomials have, and so has the RBF kernel on few features. Far more terms than the rank can then lie all but on
their margins. Rounds sort them out slowly, and the interior-point method does not mind.
"""

from typing import Any

import numpy as np
from scipy.linalg import lapack, solve_triangular

from scratchsvm.arrays import Matrix
from scratchsvm.kernels import Kernel

#: What is left of the diagonal must fall to this share of it: a few hundred roundings.
REMAINDER = 1e-13
#: Past this rank the interior-point method is no quicker. The rank is first tried on a sample of that many rows.
MOST_COLUMNS, SAMPLE = 500, 450
#: Pivots are sought among this many rows at a time, down to that share of the largest remainder, for stability.
CANDIDATES, SMALLEST_PIVOT = 64, 1e-3


def coordinates(kernel: Kernel, points: Any, room: float) -> Matrix | None:
    """Return L with L L' = K to within rounding, if few columns do it and they fit in `room` bytes."""
    random = np.random.default_rng(0)
    sample = points[random.permutation(len(points))[:SAMPLE]]
    K = kernel.block(sample, sample)
    if lapack.dpstrf(K, REMAINDER * K.max())[2] > 2 * len(K) / 3:
        return None
    left = np.array(kernel.diagonal(points))
    enough, rank = REMAINDER * left.max(), 0
    L = np.empty((min(MOST_COLUMNS, int(room / left.nbytes)), len(left)))
    while left.max() > enough:
        keys = random.standard_exponential(len(left)) / np.maximum(left, enough)
        rows = np.union1d(keys.argsort()[:CANDIDATES], left.argmax())
        block = kernel.block(points[rows], points) - L[:rank, rows].T @ L[:rank]
        corner, order, found, _ = lapack.dpstrf(
            block[:, rows], max(enough / 2, SMALLEST_PIVOT * left.max()), 1
        )
        if found == 0:
            break
        if rank + found > len(L):
            return None
        new = solve_triangular(
            corner[:found, :found], block[order[:found] - 1], lower=True, check_finite=False
        )
        L[rank : rank + found] = new
        left -= np.einsum("ij,ij->j", new, new)
        rank += found
    return L[:rank].T
