"""Figures from LIBSVM's FAQ and guide, Platt's chapter and two tutorials (docs/published-figures.md)."""

import numpy as np
import pandas as pd
import pytest
from sklearn import svm
from sklearn.datasets import load_iris, load_svmlight_files
from sklearn.metrics import confusion_matrix
from sklearn.model_selection import train_test_split
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler, StandardScaler

from scratchsvm import SVC, Polynomial, Problem, solve

pytestmark = pytest.mark.filterwarnings("error")


def read(shared, *names):
    parts = load_svmlight_files([shared / "small" / name for name in names])
    return [part.toarray() if part.ndim == 2 else part for part in parts]


def scaled(X, y, Z, truth):
    """As svm-scale does: the training part's range goes to [-1, 1]."""
    scaler = MinMaxScaler((-1, 1)).fit(X)
    return scaler.transform(X), y, scaler.transform(Z), truth


def right(model, X, y):
    return int((model.predict(X) == y).sum())


def free_and_bound(model):
    return int(model.certificate_.kkt.free.sum()), int(model.certificate_.kkt.bound.sum())


def test_heart_scale_from_the_libsvm_faq(shared):
    X, y = read(shared, "heart_scale")
    model = SVC(gamma=1 / 13).fit(X, y)
    assert (len(model.support_), free_and_bound(model), right(model, X, y)) == (132, (25, 107), 234)

    # The FAQ's run stopped early: its objective and its rho are proved not to be the optimum's.
    certificate = model.certificate_
    assert 100.877286 + 5e-7 < certificate.objective.lower
    assert [round(end, 6) for end in (certificate.objective.lower, certificate.objective.upper)] == [
        100.877292
    ] * 2
    assert certificate.optimal_intercepts.lower[0] > -0.424632 + 5e-7
    assert round(model.intercept_[0], 6) == -0.424508


def test_svmguide1_unscaled(shared):
    X, y, Z, truth = read(shared, "svmguide1", "svmguide1.t")
    assert right(SVC(gamma=1 / 4).fit(X, y), Z, truth) / len(truth) == 0.66925


def test_svmguide1_scaled_loses_one_test_point_at_the_optimum(shared):
    X, y, Z, truth = scaled(*read(shared, "svmguide1", "svmguide1.t"))
    ours, stopped_early = SVC(gamma=1 / 4).fit(X, y), svm.SVC(gamma=1 / 4).fit(X, y)
    assert right(stopped_early, Z, truth) / len(truth) == 0.9615
    assert right(ours, Z, truth) / len(truth) == 0.96125

    moved = Z[ours.predict(Z) != stopped_early.predict(Z)]
    result = solve(Problem(X, y, gamma=1 / 4))
    assert result.proved_predictions(moved).tolist() == [True]
    assert result.predict(moved) == ours.predict(moved)


def test_svmguide1_scaled_and_tuned(shared):
    X, y, Z, truth = scaled(*read(shared, "svmguide1", "svmguide1.t"))
    assert right(SVC(C=2, gamma=2).fit(X, y), Z, truth) / len(truth) == 0.96875


def test_svmguide3(shared):
    X, y, Z, truth = scaled(*read(shared, "svmguide3", "svmguide3.t"))
    assert (right(SVC(C=128, gamma=0.125).fit(X, y), Z, truth), len(truth)) == (36, 41)


def test_platts_first_adult_set(shared):
    X, y = read(shared, "a1a.svm.gz")
    model = SVC(gamma=0.05).fit(X, y)
    assert round(model.certificate_.objective.upper, 3) == 567.787

    # Copies of a row may share their total alpha in any way, so the counts are reached, not unique.
    _, copy_of = np.unique(np.column_stack([X, y]), axis=0, return_inverse=True)
    total = np.bincount(copy_of, model.certificate_.kkt.alpha)
    assert (np.count_nonzero(total % 1), np.floor(total).sum()) == (106, 585)


def test_social_network_ads(shared):
    table = pd.read_csv(shared / "small" / "Social_Network_Ads.csv")
    X, Z, y, truth = train_test_split(
        table[["Age", "EstimatedSalary"]], table["Purchased"], test_size=0.25, random_state=0
    )
    model = make_pipeline(StandardScaler(), SVC()).fit(X, y)
    assert confusion_matrix(truth, model.predict(Z)).tolist() == [[64, 4], [3, 29]]
    assert model.score(Z, truth) == 0.93


def test_the_squared_product_by_its_kernel_and_by_its_map():
    x, z = [1, 2], [3, 4]
    assert Polynomial(gamma=1, degree=2)(x, z).item() == np.kron(x, x) @ np.kron(z, z) == 121


@pytest.mark.parametrize("seed", range(5))
def test_setosa_and_versicolor_are_told_apart_on_held_out_flowers(seed):
    X, y = (part[:100] for part in load_iris(return_X_y=True))
    X, Z, y, truth = train_test_split(X, y, test_size=0.4, random_state=seed)
    assert SVC(kernel="linear").fit(X, y).score(Z, truth) == 1
