"""OneClassSVM."""

from dataclasses import dataclass
from typing import Any, Self

from numpy.typing import NDArray
from sklearn.base import OutlierMixin

from scratchsvm.arrays import Vector
from scratchsvm.estimators.base import BaseSVM
from scratchsvm.result import Result


@dataclass(kw_only=True, repr=False, eq=False)
class OneClassSVM(OutlierMixin, BaseSVM):  # type: ignore[misc]
    """Novelty detection, with the parameters and attributes of `sklearn.svm.OneClassSVM`.

    At most a share `nu` of the training weight is flagged: `offset_` allows for rounding, so that points on the
    boundary are inliers. `solver` names the solver; after a fit, `certificate_` holds the proved bounds.
    """

    formulation = "one-class"
    nu: float = 0.5

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Train and certify; `y` is ignored."""
        return super().fit(X, y, sample_weight)

    def decision_function(self, X: Any) -> Vector:
        """Return f, which is negative for outliers."""
        return self._pairwise(X)[:, 0]

    def score_samples(self, X: Any) -> Vector:
        """Return f without its offset."""
        return self.decision_function(X) + self.offset_

    def predict(self, X: Any) -> NDArray[Any]:
        """Return +1 for inliers and -1 for outliers."""
        values = self._pairwise(X)
        return self.model_.decide(values)

    def _targets(self, y: Any) -> None:
        return None

    def _keep(self, result: Result, X: Any) -> None:
        super()._keep(result, X)
        self.offset_ = -self.intercept_
