"""scikit-learn's "ovr" layout: from a decision value for each pair of classes to a score for each class."""

import numpy as np

from scratchsvm import multiclass
from scratchsvm.arrays import Matrix


def class_scores(values: Matrix, classes: int) -> Matrix:
    """Return each class's votes plus its summed decision values, squashed too small to outweigh one vote.

    Two classes keep their single column.
    """
    if classes == 2:
        return values
    table = np.zeros((len(values), classes))
    start = 0
    for first in range(classes - 1):  # The pairs of one first class stand together.
        part = values[:, start : start + classes - 1 - first]
        table[:, first] -= part.sum(axis=1)
        table[:, first + 1 :] += part
        start += part.shape[1]
    return np.asarray(multiclass.votes(values, classes) + table / (3 * (np.abs(table) + 1)))
