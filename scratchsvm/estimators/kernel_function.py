"""A kernel given as a function, called as scikit-learn calls it."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from sklearn.utils import _safe_indexing

from scratchsvm import validation
from scratchsvm.arrays import Index, Matrix, is_sparse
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
        return Custom(self.function, "function").matrix(X, self.rows, (_count(X), _count(self.rows)))

    def subset(self, index: Index) -> "KernelFunction":
        rows = self.rows.tocsr() if is_sparse(self.rows) else self.rows  # Not every sparse format has rows.
        return KernelFunction(self.function, _safe_indexing(rows, index))


def _count(X: Any) -> int:
    try:
        return int(X.shape[0] if hasattr(X, "shape") else len(X))
    except (TypeError, IndexError):
        raise InputError(f"X must be a sequence of samples; got {X!r}.") from None
