"""Find support vectors among the training rows by their values, of which a file keeps only some digits."""

import numpy as np

from scratchsvm.arrays import Data, Index, Vector, dense, first_copy

#: Files keep at least six digits.
WRITTEN_PRECISION = 1e-5
#: Rows are compared along this many random directions, which costs one product however wide they are.
DIRECTIONS = 6
#: A vector is compared with at most this many rows on either side of it, past those that are taken.
NEIGHBOURS = 200


def match_rows(vectors: Data, X: Data, vector_class: Index, row_class: Index) -> Index:
    """Return, for each vector, the nearest unused row of its class that equals it as written, or -1."""
    sizes = dense(abs(X).max(axis=0)).ravel()
    directions = np.random.default_rng(0).uniform(-1, 1, (X.shape[1], DIRECTIONS))
    directions /= np.where(sizes > 0, sizes, 1)[:, None]
    theirs, ours = np.asarray(vectors @ directions), np.asarray(X @ directions)
    allowed = WRITTEN_PRECISION * np.asarray(abs(vectors) @ np.abs(directions))
    rows = np.full(len(theirs), -1)
    for label in np.unique(vector_class):
        order = np.flatnonzero(row_class == label)
        order = order[np.argsort(ours[order, 0], kind="stable")]
        keys, taken = ours[order, 0], np.zeros(len(order), dtype=bool)
        for vector in np.flatnonzero(vector_class == label):
            key, reach = theirs[vector, 0], allowed[vector, 0]
            start, end = np.searchsorted(keys, key - reach), np.searchsorted(keys, key + reach, "right")
            free = start + np.flatnonzero(~taken[start:end])
            middle = np.searchsorted(keys[free], key)
            free = free[max(middle - NEIGHBOURS, 0) : middle + NEIGHBOURS]
            apart = np.abs(ours[order[free]] - theirs[vector])
            if (close := (apart <= allowed[vector]).all(axis=1)).any():
                best = free[close][apart[close].sum(axis=1).argmin()]
                rows[vector], taken[best] = order[best], True
    return rows


def by_target(coef: Vector, X: Data, targets: Vector) -> Vector:
    """A file cannot tell copies of a point apart, so give the larger coefficient to the larger target."""
    point, arranged = first_copy(X), np.empty(len(coef))
    arranged[np.lexsort((targets, point))] = coef[np.lexsort((coef, point))]
    return arranged
