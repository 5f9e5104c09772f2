"""scikit-learn's own checks, and its tools that take an estimator."""

import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import config_context, svm
from sklearn.calibration import CalibratedClassifierCV
from sklearn.datasets import load_iris, make_classification
from sklearn.exceptions import NotFittedError
from sklearn.metrics import log_loss
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.model_selection import GridSearchCV, StratifiedKFold, cross_val_score, cross_validate
from sklearn.multiclass import OneVsRestClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils import estimator_checks

from scratchsvm import SVC, SVR, NuSVC, NuSVR, OneClassSVM

X, y = load_iris(return_X_y=True)
#: Their data make nu = 0.5 infeasible.
EQUIVALENCE = [f"check_sample_weight_equivalence_on_{kind}_data" for kind in ("dense", "sparse")]
INFEASIBLE = [*EQUIVALENCE, "check_class_weight_classifiers"]


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.SkipTestWarning")
@pytest.mark.parametrize("kind", [SVC, NuSVC, SVR, NuSVR, OneClassSVM])
def test_check_estimator(kind):
    results = estimator_checks.check_estimator(kind(), on_fail=None)
    failed = {result["check_name"]: result["exception"] for result in results if result["status"] == "failed"}
    assert set(failed) == set(INFEASIBLE if kind is NuSVC else []), failed
    assert all("the largest feasible nu is" in str(error) for error in failed.values())
    assert set(EQUIVALENCE) <= {result["check_name"] for result in results if result["status"] != "skipped"}
    estimator_checks.check_dataframe_column_names_consistency(kind.__name__, kind())


@pytest.mark.parametrize("check", EQUIVALENCE)
def test_nusvc_weights_equal_repeated_rows_at_a_feasible_nu(check):
    getattr(estimator_checks, check)("NuSVC", NuSVC(nu=0.3))


def test_a_grid_search_over_a_pipeline_scores_as_scikit_learns_does():
    grid = {"svc__C": [0.3, 10], "svc__kernel": ["linear", "rbf"]}
    ours, theirs = (
        GridSearchCV(make_pipeline(StandardScaler(), kind(tol=1e-9)), grid, cv=3).fit(X, y)
        for kind in (SVC, svm.SVC)
    )
    assert_array_equal(ours.cv_results_["mean_test_score"], theirs.cv_results_["mean_test_score"])
    assert ours.best_estimator_[-1].certificate_.status == "optimal"


def test_a_precomputed_kernel_cross_validates():
    scores = cross_val_score(SVC(kernel="precomputed"), rbf_kernel(X, gamma=0.5), y, cv=3)
    assert_array_equal(scores, cross_val_score(svm.SVC(gamma=0.5), X, y, cv=3))


def test_one_against_the_rest():
    ours, theirs = (OneVsRestClassifier(kind(tol=1e-9)).fit(X, y) for kind in (SVC, svm.SVC))
    assert_allclose(ours.decision_function(X), theirs.decision_function(X), atol=1e-4)


def test_sample_weights_can_be_routed():
    weight = 1 + np.arange(len(y)) % 3
    with config_context(enable_metadata_routing=True):
        model = (
            SVC(probability=True).set_fit_request(sample_weight=True).set_score_request(sample_weight=False)
        )
        split = [(np.arange(len(y)), np.arange(9))]
        found = cross_validate(model, X, y, cv=split, params={"sample_weight": weight}, return_estimator=True)
    assert_array_equal(found["estimator"][0].intercept_, SVC().fit(X, y, weight).intercept_)


@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize(("kind", "peer"), [(SVC, svm.SVC), (NuSVC, svm.NuSVC)])
def test_probabilities_are_those_of_calibrated_classifier_cv(kind, peer, classes):
    X, y = make_classification(160, 6, n_informative=4, n_classes=classes, random_state=0)
    X, Z, y, truth = X[:100], X[100:], y[:100], y[100:]
    folds = StratifiedKFold(5, shuffle=True, random_state=0)
    expected, wrapped = (
        CalibratedClassifierCV(model, cv=folds, ensemble=False).fit(X, y).predict_proba(Z)
        for model in (peer(gamma=0.1, tol=1e-9), kind(gamma=0.1))
    )
    model = pickle.loads(pickle.dumps(kind(gamma=0.1, probability=True, random_state=0).fit(X, y)))
    assert_allclose(wrapped, expected, atol=1e-4)
    assert_allclose(model.predict_proba(Z), expected, atol=1e-4)
    assert_allclose(np.exp(model.predict_log_proba(Z)), expected, atol=1e-4)
    assert log_loss(truth, wrapped) < np.log(classes)


@pytest.mark.parametrize("kernel", ["precomputed", rbf_kernel])
def test_probabilities_with_a_users_kernel_and_a_class_left_out(kernel):
    names, kept = np.array(["a", "b", "c"])[y], y > 0
    settings = {"probability": True, "random_state": 0, "decision_function_shape": "ovo"}
    expected = SVC(gamma="auto", **settings).fit(X[kept], names[kept]).predict_proba(X)
    rows = rbf_kernel(X) if kernel == "precomputed" else X
    model = SVC(kernel=kernel, **settings).fit(rows, names, sample_weight=kept)
    assert_allclose(model.predict_proba(rows), expected, atol=1e-5)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("rows", [[0, 50], [0, 50, 100], [0, *range(50, 60)], range(101), range(102)])
def test_probabilities_for_classes_of_one_or_two_rows(rows):
    model = SVC(kernel="linear", probability=True, random_state=0).fit(X[rows], y[rows])
    probabilities = model.predict_proba(X[[0, 50]])
    assert probabilities.shape == (2, len(set(y[rows])))
    assert_allclose(probabilities.sum(axis=1), 1)
    assert probabilities.argmax(axis=1).tolist() == [0, 1]


def test_probabilities_at_a_nu_that_suits_the_whole_but_not_every_fold():
    model = NuSVC(nu=14 / 57, probability=True, random_state=0).fit(X[:57], y[:57])
    assert_array_equal(model.predict_proba(X[:57]).argmax(axis=1), y[:57])


def test_probabilities_balance_each_fold_as_calibrated_classifier_cv_does():
    X, y = make_classification(103, 6, weights=[0.8], random_state=1)
    model = SVC(C=1e-3, gamma=0.1, class_weight="balanced", random_state=0)
    folds = StratifiedKFold(5, shuffle=True, random_state=0)
    expected = CalibratedClassifierCV(model, cv=folds, ensemble=False).fit(X, y).predict_proba(X)
    assert_allclose(model.set_params(probability=True).fit(X, y).predict_proba(X), expected, atol=1e-6)
    assert log_loss(y, expected) < 0.8 * log_loss(y, np.full(len(y), y.mean()))


def test_the_folds_behind_probabilities_do_not_repeat_a_warning():
    with pytest.warns(UserWarning, match="indefinite") as caught:
        SVC(kernel="sigmoid", probability=True, random_state=0).fit(X[:100], y[:100])
    assert len(caught) == 1


def test_probabilities_need_a_fit_that_asked_for_them():
    with pytest.raises(NotFittedError, match="probability=False"):
        SVC().fit(X, y).set_params(probability=True).predict_proba(X)
