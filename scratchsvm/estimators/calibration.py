"""`probability=True`: CalibratedClassifierCV's sigmoids, fitted to decision values of held-out rows."""

from collections.abc import Callable
from typing import Any, Self

import numpy as np
from sklearn import config_context
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.calibration import CalibratedClassifierCV
from sklearn.model_selection import StratifiedKFold

from scratchsvm.arrays import Index, Matrix
from scratchsvm.estimators.outcome import infeasible_pair
from scratchsvm.estimators.scores import class_scores
from scratchsvm.fit import largest_nu
from scratchsvm.problem import Problem
from scratchsvm.result import Result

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


def calibrate(
    problem: Problem, train: Callable[[Problem], Result], class_weight: Any, random_state: Any
) -> Any:
    """Return what turns `class_scores` into probabilities."""
    rows = np.flatnonzero(problem.weight)
    y = problem.label[rows]
    values = np.empty((len(rows), len(problem.pairs)))
    alone = np.bincount(y)[y] == 1
    if alone.any():  # Holding out the only row of a class would leave nothing to learn that class from.
        values[alone] = train(problem).model.pairwise(problem.X[rows[alone]])
    for held in _folds(y, np.flatnonzero(~alone), random_state):
        fold = _without(problem, rows[held], class_weight)
        values[held] = train(fold).model.pairwise(problem.X[rows[held]])
    everything = [(np.arange(len(rows)),) * 2]  # The scores are held out already.
    with config_context(enable_metadata_routing=False):
        calibrated = CalibratedClassifierCV(GivenScores(), cv=everything, ensemble=False)
        scores = class_scores(values, len(problem.classes))
        return calibrated.fit(scores, y, sample_weight=problem.sample_weight[rows])


def _folds(y: Index, among: Index, random_state: Any) -> list[Index]:
    if len(among) == 0:
        return []
    smallest = np.unique(y[among], return_counts=True)[1].min()
    folds = StratifiedKFold(min(FOLDS, smallest), shuffle=True, random_state=random_state)
    return [among[held] for _, held in folds.split(among, y[among])]


def _without(problem: Problem, rows: Index, class_weight: Any) -> Problem:
    """Pose the same problem on fewer rows: gamma stays as it came out, and "balanced" balances them anew."""
    weight = problem.sample_weight.copy()
    weight[rows] = 0
    fold = problem.replace(sample_weight=weight, class_weight=class_weight)
    # A fold's classes are a little less even than the whole's, and may not allow its nu.
    infeasible = infeasible_pair(fold)
    return fold.replace(nu=largest_nu(fold.program(infeasible))) if infeasible else fold
