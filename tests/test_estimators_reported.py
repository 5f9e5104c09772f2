"""The faults in tests/cases/reported that concern fitting: each reported input, and others of its kind."""

import json
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn import svm
from sklearn.base import clone
from sklearn.datasets import make_classification
from sklearn.exceptions import ConvergenceWarning

import scratchsvm
from scratchsvm import SVC, SVR, InputError, NuSVC, NuSVR, OneClassSVM

pytestmark = pytest.mark.filterwarnings("error")


def case(name):
    """Return X, y, the parameters and the right values."""
    found = json.loads((Path(__file__).parent / "cases" / "reported" / f"{name}.json").read_text())
    found["params"].pop("estimator", None)
    return np.array(found["X"]), found["y"], found["params"], found["expected"]


def noisy(rows, classes=2):
    return make_classification(
        rows, 5, n_informative=4, n_redundant=0, n_classes=classes, flip_y=0.1, random_state=0
    )


def outputs(model, X):
    return model.decision_function(X) if hasattr(model, "decision_function") else model.predict(X)


def test_gamma_scale_counts_the_weights():
    X, y, params, expected = case("gamma_scale_ignores_weights")
    model = SVC().fit(X, y, params["sample_weight"])
    assert model.model_.kernel.gamma == pytest.approx(expected["gamma"], rel=1e-14)
    assert_allclose(model.decision_function(X), expected["decision"], atol=1e-9)


@pytest.mark.parametrize("container", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize(
    "model",
    [
        SVC(class_weight="balanced"),
        NuSVC(class_weight="balanced"),
        NuSVC(nu=0.3),
        SVR(),
        NuSVR(),
        OneClassSVM(),
    ],
    ids=repr,
)
def test_a_whole_number_weight_is_repeated_rows(model, container):
    X, y = noisy(45, classes=3)
    weight = np.random.default_rng(0).integers(0, 4, len(y))
    repeated = outputs(model.fit(container(X.repeat(weight, axis=0)), y.repeat(weight)), X)
    assert_allclose(outputs(model.fit(container(X), y, weight), X), repeated, atol=1e-8)
    assert weight[model.support_].all()
    assert_array_equal(sparse.csr_array(model.support_vectors_).toarray(), X[model.support_])


@pytest.mark.parametrize("seed", range(6))
def test_balanced_weights_and_a_small_C_give_the_middle_intercept(seed):
    X, y = noisy(40)
    weight = np.random.default_rng(seed).integers(1, 4, len(y))
    for arguments in [(X, y, weight), (X.repeat(weight, axis=0), y.repeat(weight))]:
        model = SVC(C=0.01, class_weight="balanced").fit(*arguments)
        # Every row is inside the margin, so b is free until the outermost of either class reaches it.
        f = model.decision_function(X)
        assert f[y == 1].max() == pytest.approx(-f[y == 0].min(), abs=1e-9)
        assert model.certificate_.intercepts == model.intercept_


@pytest.mark.parametrize(
    "model", [SVC(C=0.01), NuSVC(nu=0.8), SVR(C=0.01), NuSVR(C=0.01), OneClassSVM()], ids=repr
)
@pytest.mark.parametrize("seed", range(4))
def test_weights_in_tenths_give_the_model_of_whole_ones(model, seed):
    X, _ = noisy(12)
    y = np.arange(12) % 2 if "SVC" in repr(model) else X[:, 0]
    rng = np.random.default_rng(seed)
    weight = np.column_stack(
        [rng.permutation([1, 1, 1, 3, 3, 6]), rng.permutation([1, 2, 2, 2, 4, 4])]
    ).ravel()
    model = clone(model).set_params(kernel="linear")
    whole = outputs(model.fit(X + 3, y, weight), X)
    if hasattr(model, "C"):
        model.C *= 10
    tenths = outputs(model.fit(X + 3, y, weight / 10), X)
    assert_allclose(tenths * (10 if isinstance(model, OneClassSVM) else 1), whole, atol=1e-6)


def test_one_heavy_row_does_not_make_the_others_pass_for_rounding():
    X, y = noisy(40)
    weight = np.r_[1e15, np.full(39, 0.1)]
    auto, exact = (SVC(solver=solver).fit(X, y, weight) for solver in ("auto", "exact"))
    assert_allclose(auto.intercept_, exact.intercept_, atol=1e-6)


def test_nusvc_honours_class_weights():
    X, y, params, expected = case("nusvc_class_weight_ignored")
    for class_weight, right in [({0: 1, 1: 3}, expected["weighted"]), (None, expected["unweighted"])]:
        model = NuSVC(**params | {"class_weight": class_weight}).fit(X, y)
        assert_allclose([*model.coef_[0], *model.intercept_], [*right["w"], right["b"]], atol=1e-8)


def test_zero_weights_do_not_shift_the_support():
    X, y, params, expected = case("zero_weight_support_index")
    weight = params.pop("sample_weight")
    assert SVC(**params).fit(X, y, weight).support_.tolist() == expected["support"]


def test_zero_weights_do_not_shift_the_columns_of_a_users_kernel():
    X, y, params, expected = case("zero_weight_precomputed")
    for kernel, rows in [("precomputed", X @ X.T), (lambda A, B: A @ B.T, X)]:
        model = SVC(kernel=kernel, C=params["C"]).fit(rows, y, params["sample_weight"])
        assert_allclose(model.decision_function(rows), expected["decision"], atol=1e-9)


@pytest.mark.parametrize("container", [np.asarray, sparse.csr_array])
def test_a_class_without_weight_does_not_shift_the_labels(container):
    X, y, params, expected = case("zero_weight_whole_class")
    right = expected["class2_vs_class1"]
    for model in (
        SVC(kernel="linear").fit(container(X), y, params["sample_weight"]),
        SVC(kernel="linear", class_weight={0: 0}).fit(container(X), y),
    ):
        assert model.predict(X).tolist() == expected["predict"]
        assert model.classes_.tolist() == [1, 2]
        assert_allclose(model.decision_function(X), X @ right["w"] + right["b"], atol=1e-9)


@pytest.mark.parametrize(
    ("name", "dtype"),
    [
        ("linear_offset_float32", float),
        ("intelex_vs_sklearn_offset", np.float32),
        ("sgd_sparse_intercept", float),
    ],
)
@pytest.mark.parametrize("container", [np.asarray, sparse.csr_array])
def test_linear_fits_reach_the_reported_optimum(name, dtype, container):
    X, y, _, expected = case(name)
    model = SVC(kernel="linear").fit(container(X.astype(dtype)), y)
    assert_allclose(sparse.csr_array(model.coef_).toarray()[0], expected["w"], atol=1e-8)
    assert model.certificate_.objective.upper == pytest.approx(expected["objective"], rel=1e-9)


@pytest.mark.parametrize("kernel", ["linear", "rbf"])
@pytest.mark.parametrize("kind", [SVC, NuSVC, SVR, NuSVR])
def test_an_offset_moves_only_the_intercept(kind, kernel):
    X, y = noisy(80)
    X = np.round(X * 1024) / 1024  # So that adding the offset is exact.
    near, far = (outputs(kind(kernel=kernel, gamma=0.2).fit(rows, y + 0.0), rows) for rows in (X, X + 1e7))
    assert_allclose(far, near, atol=1e-6)


def test_the_intercept_is_not_penalised():
    X, y, _, expected = case("linearsvc_regularised_intercept")
    assert_allclose(SVC(kernel="linear").fit(X, y).intercept_, expected["textbook"]["b"], atol=1e-9)


def test_an_unscaled_polynomial_neither_stalls_nor_misleads():
    X, y, params, expected = case("two_point_poly_hang")
    model = SVC(**params).fit(X, y)
    assert_allclose(model.dual_coef_, [[-expected["alpha"], expected["alpha"]]], rtol=1e-12)
    assert_allclose(model.decision_function(X), expected["decision"], atol=1e-9)


def test_close_points_far_from_the_origin_are_told_apart():
    X, y, _, expected = case("libsvm_model_file_8_digits")
    assert_allclose(SVC(gamma=1e5, C=100).fit(X, y).decision_function(X), expected["decision"], atol=1e-9)


def test_large_features_are_not_taken_for_an_indefinite_kernel():
    X, y, _, _ = case("cvxpy_rejects_psd_gram")
    linear, precomputed = SVC(kernel="linear").fit(X, y), SVC(kernel="precomputed").fit(X @ X.T, y)
    assert linear.certificate_.status == "optimal"
    assert_allclose(precomputed.decision_function(X @ X.T), linear.decision_function(X), atol=1e-4)


def test_what_is_unique_is_right_where_alpha_or_the_intercept_is_not():
    X, y, params, _ = case("alpha_not_unique")
    model = SVC(**params).fit(X, y)
    assert_allclose(model.dual_coef_ @ model.support_vectors_, [[1, 0]], atol=1e-9)
    X, y, params, expected = case("intercept_not_unique")
    assert_allclose(SVC(**params).fit(X, y).intercept_, np.mean(expected["b_interval"]), atol=1e-9)


def test_a_tied_vote_goes_to_the_first_class_unless_ties_are_broken():
    X, y, params, expected = case("ovo_vote_tie")
    query = params.pop("query")
    model = SVC(**params).fit(X, y)
    assert model.predict(query).tolist() == [0]
    assert model.set_params(break_ties=True).predict(query).tolist() == [2]
    model.set_params(decision_function_shape="ovo")
    assert_allclose(model.decision_function(query)[0, ::2], expected["ovo"][::2], atol=1e-8)
    with pytest.raises(InputError, match="break_ties must be False"):
        model.predict(query)


def test_points_on_the_one_class_boundary_are_inliers():
    X, _, params, expected = case("oneclass_margin_points")
    model = OneClassSVM(**params).fit(X)
    assert (model.predict(X) == -1).sum() == expected["strictly_outside"]
    assert (np.abs(model.decision_function(X)) < 1e-8).sum() == expected["on_boundary"]
    assert (model.score_samples(X) >= model.offset_).all()


@pytest.mark.parametrize("kernel", ["rbf", "poly", "linear"])
@pytest.mark.parametrize(
    ("nu", "solver"),
    [(1e-9, "auto"), (0.03, "auto"), (0.3, "auto"), (1, "auto"), (0.3, "dual"), (0.3, "smo")],
)
def test_one_class_flags_at_most_a_share_nu(nu, kernel, solver):
    X = np.abs(noisy(60)[0]) + 1
    model = OneClassSVM(nu=nu, kernel=kernel, solver=solver).fit(X)
    assert (model.predict(X) == -1).sum() <= nu * len(X) <= len(model.support_)
    assert_array_equal([model.predict([row])[0] for row in X], model.predict(X))


@pytest.mark.parametrize(("settings", "offset"), [({"gamma": 1e-10}, 0), ({"kernel": "linear"}, 1.7e9)])
def test_the_allowance_does_not_swallow_outliers_where_scores_barely_differ(settings, offset):
    X = noisy(200)[0] + offset
    model = OneClassSVM(nu=0.1, **settings).fit(X)
    at_cap = model.support_[model.dual_coef_[0] == 1]
    assert len(at_cap) > 10
    assert_array_equal(np.flatnonzero(model.predict(X) == -1), at_cap)


@pytest.mark.parametrize("nu", [1e-4, 1e-12])
def test_a_tiny_nu_gives_the_hard_margin(nu):
    X, y = noisy(40)
    expected = svm.SVC(C=1e6, gamma=1, tol=1e-9).fit(X, y).decision_function(X)
    assert_allclose(NuSVC(nu=nu, gamma=1).fit(X, y).decision_function(X), expected, atol=1e-5)


def test_the_largest_feasible_nu_works():
    X, y, params, expected = case("nusvc_nu_at_limit")
    model = NuSVC(**params).fit(X, y)
    assert_allclose(model.certificate_.kkt.alpha, expected["alpha"], atol=1e-9)
    assert model.predict(X).tolist() == y


def test_an_infeasible_nu_is_refused_with_the_largest_that_suits_every_pair():
    y = np.repeat([0, 1, 2], [12, 3, 20])
    X = np.random.default_rng(0).normal(size=(len(y), 2)) + y[:, None]
    with pytest.raises(InputError, match=f"classes 1 and 2 the largest feasible nu is {6 / 23!r},"):
        NuSVC().fit(X, y)
    assert NuSVC(nu=6 / 23).fit(X, y).certificate_.status == "optimal"


def test_a_nu_that_is_too_small_warns_and_gives_w_zero_rather_than_noise():
    X, y, params, _ = case("nusvc_below_nu_min")
    with pytest.warns(ConvergenceWarning, match="nu is too small"):
        model = NuSVC(**params).fit(X, y)
    assert not model.coef_.any()
    assert model.fit_status_ == 1


def test_a_hard_margin_that_does_not_exist_is_refused():
    X = [[0], [1], [2], [9]]
    with pytest.raises(InputError, match=r"No hard margin exists.*Classes 0 and 1"):
        SVC(kernel="linear", C=np.inf).fit(X, [0, 1, 0, 2])


def test_an_indefinite_kernel_warns():
    X, y, params, _ = case("sigmoid_order_dependent")
    with pytest.warns(ConvergenceWarning, match="indefinite"):
        assert SVC(**params).fit(X, y).certificate_.status == "nonconvex"
    rounded = np.float32(X @ X.T)
    with pytest.warns(ConvergenceWarning, match="indefinite.*use float64"):
        SVC(kernel="precomputed").fit(rounded, y)


@pytest.mark.parametrize("solver", ["auto", "smo", "subgradient", "dual"])
def test_running_out_of_iterations_warns_with_the_gap(solver):
    X, y, params, expected = case("intelex_fit_status")
    if solver == "auto":  # One of its steps solves a problem of 30 rows.
        X, y = noisy(1200)
    with pytest.warns(ConvergenceWarning, match=r"Solver terminated early \(max_iter=1\)") as caught:
        model = SVC(solver=solver, **params).fit(X, y)
    assert f"gap is {model.certificate_.gap:.2g}" in str(caught[0].message)
    assert (model.fit_status_, model.n_iter_.tolist()) == (1, [1])
    if solver != "auto":
        assert model.certificate_.objective.lower < expected["objective"] < model.certificate_.objective.upper


def test_a_solver_that_stops_far_from_the_optimum_warns(monkeypatch):
    def idle(program):
        return scratchsvm.solution.Solution(program.feasible_start(), stop="converged")

    monkeypatch.setattr("scratchsvm.solvers.smo.solve", idle)
    with pytest.warns(ConvergenceWarning, match="not proved to be within tol.*worst of 3 such pairs"):
        SVC(solver="smo").fit(*noisy(30, classes=3))


def test_tight_bounds_short_of_optimal_do_not_warn():
    X, y = noisy(2000)
    model = SVC(C=1e4, gamma=0.02, tol=1e-12).fit(X, y)
    assert model.certificate_.status == "approximate"
    assert model.fit_status_ == 0


@pytest.mark.parametrize("container", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("kernel", ["linear", "rbf", "poly", lambda A, B: A @ B.T])
def test_no_support_vectors_is_a_valid_model(kernel, container):
    X = container(np.eye(4))
    model = SVR(kernel=kernel, epsilon=0.5).fit(X, [1.0, 1.25, 1.5, 1.5])
    assert model.n_support_.tolist() == [0]
    assert model.dual_coef_.shape == (1, 0)
    assert_allclose(model.predict(X), 1.25)


@pytest.mark.parametrize(
    ("model", "spread"), [(SVR(epsilon=0.5), 0.25), (SVR(epsilon=0), 0), (NuSVR(), 0)], ids=repr
)
@pytest.mark.parametrize("level", [0, 3])
@pytest.mark.parametrize("kernel", ["precomputed", "linear", "rbf"])
def test_an_optimum_of_zero_does_not_warn_where_floats_must_prove_it(
    model, spread, level, kernel, monkeypatch
):
    monkeypatch.setattr("scratchsvm.budget.RESCUE_ENTRIES", 0)  # As on large data.
    X, y = noisy(60)
    X = X @ X.T if kernel == "precomputed" else X
    model.set_params(kernel=kernel).fit(X, level + spread * (2 * y - 1))
    assert_allclose(model.predict(X), level, atol=1e-9)
    assert model.fit_status_ == 0


@pytest.mark.parametrize("kernel", ["linear", "precomputed"])
def test_one_class_warns_where_the_origin_lies_among_the_rows(kernel):
    X = noisy(40)[0]
    X = np.vstack([X, -X])
    with pytest.warns(ConvergenceWarning, match="cannot tell outliers"):
        OneClassSVM(kernel=kernel).fit(X @ X.T if kernel == "precomputed" else X)


def test_a_hard_margin_that_is_neither_found_nor_refuted_says_so():
    X, y = noisy(60)
    with pytest.warns(ConvergenceWarning, match="No w that meets every constraint was found"):
        SVC(kernel="precomputed", C=np.inf).fit(X @ X.T, y)
