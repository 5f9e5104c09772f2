"""Changing the import is the whole migration: parameters, attributes, layouts, signs and input types."""

import gc
import pickle
import weakref

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn import config_context, svm
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.metrics.pairwise import laplacian_kernel, rbf_kernel

import scratchsvm
from scratchsvm import RBF, SVC, SVR, InputError, OneClassSVM, Precomputed

pytestmark = pytest.mark.filterwarnings("error")

NAMES = ["SVC", "NuSVC", "SVR", "NuSVR", "OneClassSVM"]
TASKS = [("SVC", 2), ("SVC", 4), ("NuSVC", 2), ("NuSVC", 3), ("SVR", 0), ("NuSVR", 0), ("OneClassSVM", 0)]
#: LIBSVM keeps kernel values in float32, so this is about as close as it comes.
PEER = {"atol": 2e-4, "rtol": 2e-4}


def data(classes, rows=60):
    """Rows in general position, so that alpha is unique; labels are out of order, as text. No classes: targets."""
    rng = np.random.default_rng(classes)
    X = rng.normal(size=(rows, 4)) + 1
    if not classes:
        return X, np.sin(X[:, 0]) + X[:, 1] + rng.normal(scale=0.3, size=rows)
    label = rng.permutation(rows) % classes
    return X + 1.5 * np.eye(4)[label], np.array(list("dbac"))[label]


def outputs(model, X):
    return model.decision_function(X) if hasattr(model, "decision_function") else model.predict(X)


@pytest.mark.parametrize("name", NAMES)
def test_every_parameter_of_scikit_learn_is_accepted(name):
    theirs, ours = getattr(svm, name)().get_params(), getattr(scratchsvm, name)().get_params()
    assert set(ours) - set(theirs) == ({"solver", "n_jobs"} if "SVC" in name else {"solver"})
    assert {key for key in theirs if ours[key] != theirs[key]} <= {"cache_size", "probability"}
    model = getattr(scratchsvm, name)(**theirs).fit(*data(2 if "SVC" in name else 0))
    assert model.certificate_.status == "optimal"
    assert not hasattr(model, "predict_proba")


@pytest.mark.parametrize("container", [np.asarray, sparse.csr_matrix])
@pytest.mark.parametrize("kernel", ["linear", "rbf", "poly"])
@pytest.mark.parametrize(("name", "classes"), TASKS)
def test_attributes_have_scikit_learns_values_layouts_and_signs(name, classes, kernel, container):
    X, y = data(classes)
    X = container(X)
    settings = {"kernel": kernel, "coef0": 1, "degree": 2, "tol": 1e-9} | (
        {"nu": 0.61} if "Nu" in name else {}
    )
    ours, theirs = (getattr(module, name)(**settings).fit(X, y) for module in (scratchsvm, svm))

    fitted = [key for key in [*vars(theirs), "n_support_", "coef_"] if key[0] != "_" and key[-1] == "_"]
    for key in fitted:
        assert hasattr(ours, key) == hasattr(theirs, key), key
        mine, peer = getattr(ours, key, None), getattr(theirs, key, None)
        assert type(mine) is type(peer), key
        mine, peer = (np.asarray(M.toarray() if sparse.issparse(M) else M) for M in (mine, peer))
        assert (mine.shape, mine.dtype) == (peer.shape, peer.dtype), key
        if mine.dtype.kind == "f":
            assert_allclose(mine, peer, err_msg=key, atol=1e-3, rtol=1e-3)
        elif key != "n_iter_":
            assert_array_equal(mine, peer, key)

    Z = container(data(classes, rows=30)[0] + 0.1)
    assert_allclose(outputs(ours, Z), outputs(theirs, Z), **PEER)
    assert ours.predict(Z).dtype == theirs.predict(Z).dtype
    if "SVR" not in name:
        assert_array_equal(ours.predict(Z), theirs.predict(Z))
    if name == "OneClassSVM":
        assert_allclose(ours.score_samples(Z), theirs.score_samples(Z), **PEER)
    if classes:
        for model in (ours, theirs):
            model.set_params(decision_function_shape="ovo")
        assert_allclose(ours.decision_function(Z), theirs.decision_function(Z), **PEER)


@pytest.mark.parametrize("class_weight", ["balanced", {"a": 3, "b": 0.2}])
def test_class_weights_agree_with_scikit_learn(class_weight):
    X, y = (part[:47] for part in data(3))
    ours, theirs = (kind(class_weight=class_weight, tol=1e-9).fit(X, y) for kind in (SVC, svm.SVC))
    assert_allclose(ours.class_weight_, theirs.class_weight_, rtol=1e-15)
    assert_allclose(ours.decision_function(X), theirs.decision_function(X), **PEER)


@pytest.mark.parametrize(("name", "classes"), TASKS)
def test_every_way_to_give_a_kernel_gives_one_model(name, classes):
    (X, y), Z = data(classes), data(classes, rows=7)[0]
    kind = getattr(scratchsvm, name)
    expected = outputs(kind(gamma=0.3).fit(X, y), Z)
    for kernel in (RBF(0.3), lambda A, B: rbf_kernel(A, B, gamma=0.3)):
        assert_allclose(outputs(clone(kind(kernel=kernel)).fit(X, y), Z), expected, atol=1e-7)
    model = kind(kernel="precomputed").fit(rbf_kernel(X, gamma=0.3), y)
    assert_allclose(outputs(model, rbf_kernel(Z, X, gamma=0.3)), expected, atol=1e-7)
    assert model.support_vectors_.shape == (0, 0)


def test_the_laplacian_kernel_is_scikit_learns():
    X, y = data(2)
    theirs = svm.SVC(kernel=laplacian_kernel, tol=1e-9).fit(X, y)
    ours = SVC(kernel="laplacian", gamma="auto").fit(X, y)
    assert_allclose(ours.decision_function(X), theirs.decision_function(X), **PEER)


@pytest.mark.parametrize("kernel", ["precomputed", Precomputed()])
def test_cross_validation_is_told_to_cut_a_precomputed_kernel_both_ways(kernel):
    assert SVC(kernel=kernel).__sklearn_tags__().input_tags.pairwise
    assert not SVC().__sklearn_tags__().input_tags.pairwise


def test_a_kernel_function_sees_rows_as_they_were_given_once_a_call():
    calls = []

    def common_letters(A, B):
        calls.append((type(A), type(B), len(A), len(B)))
        words = [rows["word"] if isinstance(rows, pd.DataFrame) else rows for rows in (A, B)]
        return [[len(set(a) & set(b)) for b in words[1]] for a in words[0]]

    words, y = ["aa", "ab", "abc", "x", "xy", "xyz"], [0, 0, 0, 1, 1, 1]
    for wrap in (list, lambda rows: pd.DataFrame({"word": rows}, index=range(9, 9 + len(rows)))):
        calls.clear()
        model = SVC(kernel=common_letters, C=10).fit(wrap(words), y)
        assert model.predict(wrap(["ca", "zx"])).tolist() == [0, 1]
        kind = type(wrap(words))
        assert calls == [(kind, kind, 6, 6), (kind, kind, 2, len(model.support_))]


@pytest.mark.parametrize(
    ("kernel", "message"),
    [
        (lambda A, B: A, r"returned shape \(60, 4\)"),
        (lambda A, B: np.triu(A @ B.T), "not symmetric"),
        (lambda A, B: np.full((len(A), len(B)), np.nan), "not finite"),
    ],
)
def test_a_faulty_kernel_function_is_named(kernel, message):
    with pytest.raises(InputError, match=message):
        SVC(kernel=kernel).fit(*data(2))


@pytest.mark.parametrize(
    "convert",
    [
        np.ndarray.tolist,
        np.asfortranarray,
        np.float32,
        np.int8,
        sparse.coo_array,
        sparse.lil_matrix,
        pd.DataFrame,
    ],
)
def test_the_type_of_the_input_does_not_matter(convert):
    X, y = data(3)
    X = np.round(4 * X)
    plain, other = SVC().fit(X, y), SVC().fit(convert(X), pd.Series(y, dtype="category"))
    for model, rows in [(other, convert(X)), (other, X), (plain, convert(X))]:
        assert_allclose(model.decision_function(rows), plain.decision_function(X), atol=1e-8)


def test_sparse_attributes_follow_scikit_learns_configuration():
    X, y = data(2)
    with config_context(sparse_interface="sparray"):
        model = SVC(kernel="linear").fit(sparse.csr_matrix(X), y)
        assert {type(M) for M in (model.coef_, model.dual_coef_, model.support_vectors_)} == {
            sparse.csr_array
        }


def test_columns_are_checked_by_name():
    X, y = data(2)
    frame = pd.DataFrame(X, columns=list("wxyz"))
    model = SVC().fit(frame, y)
    assert model.feature_names_in_.tolist() == list("wxyz")
    assert_array_equal(model.predict(frame), SVC().fit(X, y).predict(X))
    with pytest.raises(InputError, match="same order"):
        model.predict(frame[list("xwyz")])
    with pytest.warns(UserWarning, match="does not have valid feature names"):
        model.predict(X)


@pytest.mark.parametrize("kernel", ["linear", "rbf", "precomputed", rbf_kernel])
@pytest.mark.parametrize(("name", "classes"), [("SVC", 2), ("NuSVC", 3), ("SVR", 0), ("OneClassSVM", 0)])
def test_a_fitted_estimator_pickles_and_lets_go_of_the_training_data(name, classes, kernel):
    X, y = data(classes)
    X = X @ X.T if kernel == "precomputed" else X
    Z, alive = X.copy(), weakref.ref(X)
    model = getattr(scratchsvm, name)(kernel=kernel).fit(X, y)
    before = outputs(model, Z)
    X[:] = 0
    del X
    if alive() is not None:
        gc.collect()
    assert alive() is None

    saved = pickle.dumps(model)
    unused = np.delete(Z, model.support_, axis=0)
    assert len(unused)
    assert not any(row.tobytes() in saved for row in unused)
    restored = pickle.loads(saved)
    assert_array_equal(outputs(restored, Z), before)
    assert restored.certificate_.status == model.certificate_.status


def test_the_certificate_bounds_the_objective_of_the_attributes():
    X, y = data(2)
    model = SVC(kernel="linear", C=3).fit(X, y)
    margins = np.where(y == model.classes_[1], 1, -1) * (X @ model.coef_[0] + model.intercept_)
    objective = (model.coef_**2).sum() / 2 + 3 * np.maximum(0, 1 - margins).sum()
    bounds = model.certificate_.objective
    assert_allclose([bounds.lower, bounds.upper], objective, rtol=1e-9)
    assert [certificate.status for certificate in SVC().fit(*data(4)).certificate_] == ["optimal"] * 6


@pytest.mark.parametrize("solver", ["primal", "dual", "smo", "subgradient", "exact"])
def test_any_solver_can_be_named(solver):
    X, y = data(2, rows=20)
    model = SVC(solver=solver, tol=1e-2 if solver == "subgradient" else 1e-6, random_state=0).fit(X, y)
    expected = svm.SVC(tol=1e-9).fit(X, y).decision_function(X)
    assert_allclose(model.decision_function(X), expected, atol=0.2 if solver == "subgradient" else 1e-4)


def test_tol_and_random_state_steer_smo_but_not_auto():
    X, y = data(2)

    def fitted(**settings):
        return SVC(**settings).fit(X, y).decision_function(X).tolist()

    assert fitted(tol=0.1, random_state=1) == fitted(tol=1e-12, random_state=2, shrinking=False)
    assert fitted(solver="smo", random_state=1) == fitted(solver="smo", random_state=1)
    assert fitted(solver="smo", random_state=1) != fitted(solver="smo", random_state=2)
    assert SVC(solver="smo", tol=0.1).fit(X, y).n_iter_ < SVC(solver="smo", tol=1e-6).fit(X, y).n_iter_


@pytest.mark.parametrize(
    ("parameter", "value"),
    [
        *[("C", 0), ("C", "1"), ("gamma", "wide"), ("gamma", -1), ("kernel", "rfb"), ("kernel", None)],
        *[
            ("tol", 0),
            ("max_iter", -2),
            ("max_iter", 2.5),
            ("cache_size", 0),
            ("cache_size", np.inf),
            ("solver", "lbfgs"),
        ],
        *[("class_weight", "even"), ("decision_function_shape", "ova"), ("n_jobs", 0), ("n_jobs", "2")],
        *[("probability", "False"), ("break_ties", "no")],
    ],
)
def test_a_bad_parameter_is_named(parameter, value):
    with pytest.raises(InputError, match=parameter):
        SVC(**{parameter: value}).fit(*data(2))


def test_bad_data_are_refused_with_their_place():
    X, y = data(2)
    model, holed = SVC().fit(X, y), X.copy()
    holed[3, 1] = np.nan
    for call, message in [
        (lambda: SVC().fit(holed, y), r"X\[3, 1\] is NaN"),
        (lambda: model.predict(holed), r"X\[3, 1\] is NaN"),
        (lambda: model.predict(X[0]), "Reshape your data"),
        (lambda: model.predict(X[:, :3]), "has 3 features"),
        (lambda: SVC().fit(X, y[1:]), "each of the 60 rows"),
        (lambda: SVC().fit(X, X[:, 0]), "continuous"),
        (lambda: SVC().fit(X, y, sample_weight=-np.ones(60)), r"sample_weight\[0\] is negative"),
        (lambda: SVC(kernel="precomputed").fit(X, y), "square"),
    ]:
        with pytest.raises(InputError, match=message):
            call()


def test_a_failed_fit_leaves_no_stale_model():
    X, y = data(0)
    model = SVR().fit(X, y)
    with pytest.raises(InputError):
        model.fit(X[:, :2], y[1:])
    with pytest.raises(NotFittedError):
        model.predict(X)


@pytest.mark.parametrize(("name", "classes"), [("SVC", 2), ("SVR", 0), ("OneClassSVM", 0)])
def test_a_fit_clears_its_own_attributes_and_not_a_subclasss(name, classes):
    X, y = data(classes)
    model = getattr(scratchsvm, name)().fit(pd.DataFrame(X, columns=list("wxyz")), y)
    model.scaler_ = "set by a subclass before it calls fit"
    with pytest.raises(InputError):
        model.fit([], y)
    assert [key for key in vars(model) if key.endswith("_")] == ["scaler_"]


@pytest.mark.parametrize(
    "container", [sparse.coo_matrix, sparse.coo_array, sparse.bsr_array, sparse.csc_array]
)
def test_a_kernel_function_takes_any_sparse_format(container):
    X, y = data(3)
    model = SVC(kernel=lambda A, B: A @ B.T).fit(container(X), y)
    expected = SVC(kernel="linear").fit(X, y).decision_function(X)
    assert_allclose(model.decision_function(container(X)), expected, atol=1e-7)


def test_coef_is_read_only_and_linear_only():
    X, _ = data(0)
    assert not hasattr(OneClassSVM().fit(X), "coef_")
    assert not hasattr(OneClassSVM(kernel="linear"), "coef_")
    with pytest.raises(ValueError, match="read-only"):
        OneClassSVM(kernel="linear").fit(X).coef_[0, 0] = 1


def test_verbose_reports_on_standard_error(capsys):
    X, y = data(3)
    SVC().fit(X, y)
    assert capsys.readouterr() == ("", "")
    SVC(verbose=True).fit(X, y)
    out, err = capsys.readouterr()
    assert out == ""
    assert "60 rows x 4 features" in err
    assert "primal" in err
    assert "pair 3 of 3 ('b', 'd'): optimal" in err
