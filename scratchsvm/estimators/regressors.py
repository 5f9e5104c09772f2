"""SVR and NuSVR."""

from dataclasses import dataclass
from typing import Any

from sklearn.base import RegressorMixin

from scratchsvm.arrays import Vector
from scratchsvm.estimators.base import BaseSVM


@dataclass(kw_only=True, repr=False, eq=False)
class BaseSVR(RegressorMixin, BaseSVM):  # type: ignore[misc]
    C: float = 1.0

    def predict(self, X: Any) -> Vector:
        return self._pairwise(X)[:, 0]


@dataclass(kw_only=True, repr=False, eq=False)
class SVR(BaseSVR):
    """Support vector regression, with the parameters and attributes of `sklearn.svm.SVR`.

    Errors up to `epsilon` are free. `solver` names the solver; after a fit, `certificate_` holds the proved bounds.
    """

    formulation = "epsilon-svr"
    epsilon: float = 0.1


@dataclass(kw_only=True, repr=False, eq=False)
class NuSVR(BaseSVR):
    """nu-support vector regression, with the parameters and attributes of `sklearn.svm.NuSVR`.

    The tube is as narrow as leaves at most a share `nu` of the weight outside. `solver` and `certificate_` are as
    in `SVR`.
    """

    formulation = "nu-svr"
    nu: float = 0.5
