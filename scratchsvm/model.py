"""The one decision function: f(x) = sum_i coef_i k(x_i, x) + b, positive for the larger label."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from fractions import Fraction
from functools import cached_property
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from scratchsvm import multiclass, validation
from scratchsvm.arrays import Data, Index, Matrix, Vector
from scratchsvm.errors import InputError
from scratchsvm.gram import TILE, sweep
from scratchsvm.kernels import Custom, Kernel, Precomputed


@dataclass(frozen=True)
class ExactExpansion:
    """One pair's decision function in rationals, kept where its terms cancel by more than doubles can hold."""

    positions: tuple[int, ...]  # Among the model's support vectors.
    coef: tuple[Fraction, ...]
    intercept: Fraction
    reading: Literal["double", "decimal"] = "double"


@dataclass(frozen=True, eq=False)
class Model:
    """A trained SVM, with one decision value for each pair of classes (see `multiclass` for the layout)."""

    task: str  # "classification", "regression" or "one-class".
    kernel: Kernel
    n_features: int
    classes: NDArray[Any]  # Empty unless the task is classification.
    support: Index  # The support vectors' rows in the training data, grouped by class.
    vectors: Data  # Those rows. A precomputed kernel needs none, and has zero columns here.
    counts: Index  # Support vectors per class; one entry for the other tasks.
    coef: Matrix
    intercepts: Vector  # Per pair.
    w: Matrix | None = None  # Per pair, for the linear kernel, where it is more accurate than `coef`.
    exact: Mapping[int, ExactExpansion] = field(default_factory=dict)  # By pair.

    def rows(self, X: Any) -> Data:
        """Validate rows to predict."""
        X = validation.features(X, any_object=isinstance(self.kernel, Custom))
        if X.ndim == 2 and X.shape[1] != self.n_features:
            raise InputError(f"X has {X.shape[1]} features, but the model was trained on {self.n_features}.")
        return X

    @np.errstate(over="ignore", invalid="ignore")
    def pairwise(self, X: Data) -> Matrix:
        """Return one column of decision values for each pair, at validated rows."""
        if self.w is not None:
            values = X @ self.w.T
        elif isinstance(self.kernel, Precomputed):
            values = self._combined([X[:, self.support[part]] @ coef for part, coef in self._parts])
        else:
            values = self._combined(self._sums(X))
        values = values + self.intercepts
        for pair, exact in self.exact.items():
            from scratchsvm.exact_gram import expansion
            from scratchsvm.rational import rational

            sums, _ = expansion(
                self.kernel, self.vectors[list(exact.positions)], exact.coef, X, exact.reading
            )
            values[:, pair] = sums + rational(exact.intercept)
        if not np.isfinite(values).all():
            row = int(np.argmin(np.isfinite(values).all(axis=1)))
            raise InputError(
                f"The kernel {self.kernel} overflows at row {row}. Scale it as the training rows were."
            )
        return np.asarray(values)

    def decision_function(self, X: Any) -> NDArray[np.float64]:
        """Return f at each row; for more than two classes, a column for each pair."""
        values = self.pairwise(self.rows(X))
        return values[:, 0] if values.shape[1] == 1 else values

    def predict(self, X: Any) -> NDArray[Any]:
        """Return labels (a tied vote goes to the first class), values, or +1 for inliers and -1 for outliers."""
        return self.decide(self.pairwise(self.rows(X)))

    def decide(self, values: Matrix) -> NDArray[Any]:
        if self.task == "classification":
            return np.asarray(self.classes[multiclass.votes(values, len(self.classes)).argmax(axis=1)])
        return values[:, 0] if self.task == "regression" else np.where(values[:, 0] >= 0, 1, -1)

    @cached_property
    def _placed(self) -> tuple[Any, Any]:
        place = self.kernel.placer(self.vectors)
        return place, place(self.vectors)

    @cached_property
    def _parts(self) -> list[tuple[slice, Matrix]]:
        """The support vectors, class by class, each part with its coefficients."""
        ends = [0, len(self.support)] if len(self.coef) == 1 else [0, *np.cumsum(self.counts)]
        return [(part, np.ascontiguousarray(self.coef[:, part].T)) for part in map(slice, ends, ends[1:])]

    def _sums(self, X: Data) -> list[Matrix]:
        place, vectors = self._placed
        points = place(X)
        if (
            0 < len(points) * len(vectors) <= TILE
        ):  # Calls cost more than arithmetic: one block serves all classes.
            K = self.kernel.block(points, vectors)
            return [K[:, part] @ coef for part, coef in self._parts]
        return [self._sum(points, vectors[part], coef) for part, coef in self._parts]

    def _sum(self, points: Any, vectors: Any, coef: Matrix) -> Matrix:
        return sweep(self.kernel, points, vectors, lambda K, part: K @ coef[part])

    @staticmethod
    def _combined(sums: list[Matrix]) -> Matrix:
        return sums[0] if len(sums) == 1 else multiclass.combine(sums)

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if not name.startswith("_")}

    def __repr__(self) -> str:
        return f"Model({self.task}, kernel {self.kernel}, {len(self.support)} support vectors)"
