import numpy as np
import pytest
from joblib import parallel_config
from sklearn import svm
from sklearn.model_selection import GridSearchCV, KFold, StratifiedKFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from scratchsvm import InputError, Problem
from scratchsvm.solvers import fast
from scratchsvm.tuning import Tuning, tune

random = np.random.default_rng(1)
X = random.normal(size=(60, 3)) * [1, 2, 5]
CLASSES = (X / [1, 2, 5] + random.normal(size=X.shape) / 2).argmax(axis=1)
TARGETS = np.sin(X[:, 0]) + X[:, 2] / 5
C, GAMMA = [0.5, 3, 20], [0.05, 0.4]


def standardised(rows):
    return StandardScaler().fit(X[rows]).transform(X)


@pytest.mark.parametrize(
    ("settings", "peer", "grid"),
    [
        ({}, svm.SVC(), {"C": C, "gamma": GAMMA}),
        ({"kernel": "linear"}, svm.SVC(kernel="linear"), {"C": C}),
        ({"class_weight": {0: 3}}, svm.SVC(class_weight={0: 3}), {"C": C, "gamma": GAMMA}),
        ({"formulation": "nu-svc"}, svm.NuSVC(), {"gamma": GAMMA}),
        ({"formulation": "epsilon-svr"}, svm.SVR(), {"C": C, "gamma": GAMMA}),
        ({"formulation": "nu-svr"}, svm.NuSVR(), {"C": C, "gamma": GAMMA}),
    ],
)
def test_scores_are_those_of_a_grid_search_over_a_pipeline(settings, peer, grid):
    regression = "svr" in settings.get("formulation", "")
    y = TARGETS if regression else CLASSES
    found = tune(Problem(X, y, **settings), **grid, folds=3, seed=4, prepare=standardised)
    pipeline = make_pipeline(StandardScaler(), peer.set_params(tol=1e-8))
    search = GridSearchCV(
        pipeline,
        {f"{pipeline.steps[1][0]}__{name}": values for name, values in grid.items()},
        cv=(KFold if regression else StratifiedKFold)(3, shuffle=True, random_state=4),
        scoring="neg_root_mean_squared_error" if regression else "accuracy",
        refit=False,
    ).fit(X, y)
    assert found.scores.ravel() == pytest.approx(abs(search.cv_results_["mean_test_score"]), abs=1e-3)
    assert list(found.best.values()) == list(search.best_params_.values())


def test_a_shift_a_precomputed_kernel_and_jobs_change_nothing():
    expected = tune(Problem(X, CLASSES, kernel="linear"), C, folds=3).fold_scores
    assert np.array_equal(tune(Problem(X + 1e8, CLASSES, kernel="linear"), C, folds=3).fold_scores, expected)
    assert np.array_equal(
        tune(Problem(X @ X.T, CLASSES, kernel="precomputed"), C, folds=3).fold_scores, expected
    )
    with parallel_config("threading"):
        assert np.array_equal(
            tune(Problem(X, CLASSES, kernel="linear"), C, folds=3, n_jobs=2).fold_scores, expected
        )


def test_kernel_values_are_reused_along_C(monkeypatch):
    solutions, solve = [], fast.solve
    monkeypatch.setattr(fast, "solve", lambda *a, **k: solutions.append(solve(*a, **k)) or solutions[-1])
    tune(Problem(X, CLASSES > 0), [0.01, 0.02], [0.1], folds=2)
    assert solutions[1].evaluations < solutions[0].evaluations / 2


def test_ties_go_to_the_smoothest_model():
    scores = np.array([[[0.5], [0.9]], [[0.9], [0.9]]])
    assert Tuning((1, 10), (0.1, 2), "accuracy", scores, 0).best == {"C": 1, "gamma": 2}
    assert Tuning((1, 10), (0.1, 2), "rmse", scores, 0).best == {"C": 1, "gamma": 0.1}


@pytest.mark.parametrize(
    ("settings", "options", "message"),
    [
        ({"formulation": "one-class"}, {}, "no labels"),
        ({"kernel": "linear"}, {"gamma": [1]}, "no gamma"),
        ({}, {"C": [1, -1]}, "C must be"),
        ({}, {"folds": 100}, "cannot make 100 folds"),
        ({}, {"C": range(1, 10_000)}, "the limit"),
    ],
)
def test_what_cannot_be_tuned_is_refused(settings, options, message):
    with pytest.raises(InputError, match=message):
        tune(Problem(X, CLASSES, **settings), **options)
