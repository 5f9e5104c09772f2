"""A kernel given as a function, called as scikit-learn calls it."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from scratchsvm import validation
from scratchsvm.arrays import Matrix
from scratchsvm.errors import InputError
from scratchsvm.kernels import Custom


@dataclass(frozen=True, eq=False)
class KernelFunction:
    """The function sees rows as the user gave them, be they a DataFrame or a list of strings.

    It is called once for a fit and once for a prediction, since such functions are often slow.
    """

    function: Callable[..., Any]
    rows: Any

    def gram(self) -> Matrix:
        return validation.symmetric(self.against(self.rows), "The matrix of the kernel function")

    def against(self, X: Any) -> Matrix:
        """Return k(x, z) for each x in X and each z in `rows`."""
        shape = _count(X), _count(self.rows)
        if 0 in shape:
            return np.zeros(shape)
        return Custom(self.function, "function").matrix(X, self.rows, shape)


def _count(X: Any) -> int:
    try:
        return int(X.shape[0] if hasattr(X, "shape") else len(X))
    except (TypeError, IndexError):
        raise InputError(f"X must be a sequence of samples; got {X!r}.") from None
