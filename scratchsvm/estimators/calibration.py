"""`probability=True`: CalibratedClassifierCV's sigmoids, fitted to decision values of held-out rows."""

from typing import Any, Self

import numpy as np
from sklearn import config_context
from sklearn.base import BaseEstimator, ClassifierMixin, clone
from sklearn.calibration import CalibratedClassifierCV
from sklearn.model_selection import StratifiedKFold, cross_val_predict

from scratchsvm.arrays import Matrix
from scratchsvm.errors import InputError
from scratchsvm.problem import Problem

#: As in LIBSVM and CalibratedClassifierCV; fewer where a class has fewer rows.
FOLDS = 5


class GivenScores(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """A classifier whose input is its decision values, which spares the calibration a second copy of the model."""

    def fit(self, X: Matrix, y: Any, sample_weight: Any = None) -> Self:
        self.classes_ = np.unique(y)
        return self

    def decision_function(self, X: Matrix) -> Matrix:
        return X[:, 0] if X.shape[1] == 1 else X

    def predict(self, X: Matrix) -> Any:
        return self.classes_[(X[:, 0] >= 0).astype(int) if X.shape[1] == 1 else X.argmax(axis=1)]


def calibrate(classifier: Any, problem: Problem) -> Any:
    """Return what turns this classifier's scores, a column for each class or one for two, into probabilities."""
    rows = np.flatnonzero(problem.weight)
    X, y = problem.kernel.subset(problem.X, rows), problem.label[rows]
    sizes = np.bincount(y)
    if sizes.min() < 2:
        raise InputError(
            f"probability=True needs two rows of each class, to hold one out; class "
            f"{problem.classes[sizes.argmin()]} has one. Add rows to it, or use probability=False."
        )
    folds = StratifiedKFold(min(FOLDS, sizes.min()), shuffle=True, random_state=classifier.random_state)
    # Each fold poses the same problem on fewer rows: gamma and the class weights stay as they came out.
    twin = clone(classifier).set_params(
        kernel=problem.kernel, class_weight=None, probability=False, decision_function_shape="ovr"
    )
    with config_context(enable_metadata_routing=False):
        try:
            weights = {"sample_weight": problem.weight[rows]}
            scores = cross_val_predict(twin, X, y, cv=folds, method="decision_function", params=weights)
        except InputError as error:
            raise InputError(f"In one of the folds that probability=True trains on: {error}") from None
        calibrated = CalibratedClassifierCV(GivenScores(), cv=folds, ensemble=False)
        return calibrated.fit(scores.reshape(len(y), -1), y, sample_weight=problem.sample_weight[rows])
