"""LIBSVM data, LIBSVM and LIBLINEAR models, and the other sources whose features have numbers."""

import io

import numpy as np
import pytest
from sklearn import datasets
from sklearn.metrics.pairwise import rbf_kernel

from scratchsvm.arrays import dense, is_sparse
from scratchsvm.errors import InputError
from scratchsvm.formats.bundled import BUNDLED
from scratchsvm.formats.liblinear_model import parse_liblinear_model, read_liblinear_model
from scratchsvm.formats.libsvm_model import Digits, parse_libsvm_model, read_libsvm_model
from scratchsvm.formats.load import load_data, load_like
from scratchsvm.formats.sparse_rows import from_index

LIBSVM = """svm_type c_svc
kernel_type polynomial
degree 2
gamma 0.5
coef0 1
nr_class 2
total_sv 2
rho -0.123456
label 7 3
nr_sv 1 1
SV
0.25 1:1.5 3:-1.2345678e-05
-0.25
"""
LIBLINEAR = (
    "solver_type L2R_L1LOSS_SVC_DUAL\nnr_class 2\nlabel 1 -1\nnr_feature 2\nbias 10\nw\n0.5\n-1.25\n3\n"
)


@pytest.mark.parametrize(
    "text",
    [
        "+1 1:0.5 3:2\n-1\n-1 2:1e0\n",
        "1 0:0.5 2:2\n-1\n-1 1:1",
        "# note, with commas\r\n1.0\tqid:4 3:2  1:.5 # row 1\r\n\r\n-1 qid:4\r\n-1 qid:5 2:1 \r\n",
    ],
)
def test_libsvm_data_in_any_dress(read, text):
    data = read(text)
    assert (data.X.tolist(), data.y.tolist()) == ([[0.5, 0, 2], [0, 0, 0], [0, 1, 0]], [1, -1, -1])


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("1 1:x", '"1:x" is not index:value'),
        ("1 1:nan", '"1:nan"'),
        ("1 1:0,5", '"1:0,5"'),
        ("1 -1:2", '"-1:2"'),
        ("1 1:1 2:", '"2:"'),
        ("1 2:1 1:1 2:3", "index 2 appears twice"),
        ("1 1:1e999", "too large"),
        ("1,2 1:1", "several labels"),
        ("1:1", "no label"),
        ("one 1:1", '"one" is not a number'),
    ],
)
def test_a_bad_row_is_named(read, row, message):
    with pytest.raises(InputError, match=f"line 3.*{message}"):
        read(f"1 1:1\n-1 1:2\n{row}\n")


def test_test_data_follows_the_training_index_base_and_width(read, write):
    from_zero, from_one = read("1 0:1 2:1\n-1 1:1\n").recipe, read("1 1:1 3:1\n-1 2:1\n").recipe
    assert load_like(write("1 1:5\n"), from_zero).X.tolist() == [[0, 5, 0]]
    assert load_like(write("1:5\n"), from_one).X.tolist() == [[5, 0, 0]]
    assert load_like(write("1 1:5 900000:2\n"), from_one).X.tolist() == [[5, 0, 0, 2]]
    with pytest.raises(InputError, match="line 2 uses index 0"):
        load_like(write("1 1:1\n1 0:5\n"), from_one)


def test_features_are_chosen_by_index(read, write):
    data = read("1 1:1 2:2 3:3 4:4\n-1 4:5\n", features=("2-4",), drop=("3",))
    assert (data.X.tolist(), data.feature_names) == ([[2, 4], [0, 5]], ["2", "4"])
    assert load_like(write("1 2:7 9:1\n"), data.recipe).X.tolist() == [[7, 0]]


def test_wide_data_stays_sparse_when_scaled(read):
    X = read("1 1:4 2000000:1\n-1 2:1\n").prepared("standard").X
    assert is_sparse(X)
    assert X.data.tolist() == [2, 2, 2]


def test_a_precomputed_kernel_loses_its_row_numbers(read):
    assert read("1 0:1 1:4 2:6\n-1 0:2 1:6 2:9\n", precomputed=True).X.tolist() == [[4, 6], [6, 9]]


def test_numpy_archives_are_read_but_never_unpickled(read):
    def archive(**arrays):
        np.savez(buffer := io.BytesIO(), **arrays)
        return buffer.getvalue()

    assert read(archive(X=[[1], [2]], y=[0, 1])).X.tolist() == [[1], [2]]
    with pytest.raises(InputError, match="plain arrays"):
        read(archive(X=np.array([[{}], [{}]]), y=[0, 1]))


def test_bundled_sets_lose_nothing():
    assert np.array_equal(load_data("diabetes").X, datasets.load_diabetes().data)
    assert np.array_equal(load_data("iris").X, datasets.load_iris().data)
    assert [name for name in BUNDLED if "Left out" in str(load_data(name))] == []
    with pytest.raises(InputError, match=r"no such file.*iris"):
        load_data("irsi")


@pytest.mark.parametrize(
    "name",
    [
        "wild/a9a.qid-zero-based.head500.svm",
        "wild/svmlight_comments.txt",
        "wild/wine.libsvmsharp.data.txt",
        "small/a1a.svm.gz",
    ],
)
def test_public_data_agrees_with_scikit_learn(shared, name):
    X, y = datasets.load_svmlight_file(str(shared / name))
    data = load_data(shared / name)
    assert np.array_equal(dense(data.X), X.toarray())
    assert np.array_equal(data.y, y)


def test_libsvm_model_is_read_as_written():
    model = parse_libsvm_model(LIBSVM, "m")
    assert model.kernel == {"name": "poly", "degree": 2, "gamma": 0.5, "coef0": 1}
    assert (model.labels, model.rho.tolist(), model.coefficients.tolist()) == (
        (7, 3),
        [-0.123456],
        [[0.25, -0.25]],
    )
    assert from_index(model.support_vectors, 1, 4).toarray().tolist() == [
        [1.5, 0, -1.2345678e-05, 0],
        [0] * 4,
    ]
    assert model.digits == Digits(kernel=1, rho=6, coefficients=2, support_vectors=8)


def test_liblinear_model_is_read_as_written():
    model = parse_liblinear_model(LIBLINEAR, "m")
    assert (model.loss, model.w.tolist(), model.bias, model.bias_weights.tolist()) == (
        "hinge",
        [[0.5, -1.25]],
        10,
        [3],
    )


@pytest.mark.parametrize(
    ("parse", "text", "message"),
    [
        (parse_libsvm_model, LIBSVM.removesuffix("-0.25\n"), "announces 2 support vectors and holds 1"),
        (parse_libsvm_model, LIBSVM.replace("gamma 0.5\n", ""), 'no line "gamma"'),
        (parse_libsvm_model, LIBSVM.replace("nr_sv 1 1", "nr_sv 1 2"), "adds up to 3"),
        (parse_libsvm_model, LIBSVM.replace("-0.123456", "-nan"), "not a finite number"),
        (parse_liblinear_model, LIBLINEAR.removesuffix("3\n"), "announces 3 rows"),
        (parse_liblinear_model, LIBLINEAR.replace("L2R_L1LOSS", "OTHER"), "is not one of"),
    ],
)
def test_damaged_models_are_refused(parse, text, message):
    with pytest.raises(InputError, match=message):
        parse(text, "m")


def test_public_models(shared):
    data, model = (
        load_data(shared / "small/heart_scale"),
        read_libsvm_model(shared / "wild/heart_scale.libsvm330.model"),
    )
    K = rbf_kernel(data.X, from_index(model.support_vectors, 1), gamma=model.kernel["gamma"])
    assert np.sum(np.where(K @ model.coefficients[0] > model.rho, *model.labels) == data.y) == 234
    assert read_libsvm_model(shared / "wild/wine.libsvmsharp.model").digits.rho == 6
    assert (
        read_liblinear_model(shared / "wild/heart_scale.liblinear2011-mcsvm_cs.model").loss
        == "Crammer-Singer"
    )
    for path in (shared / "wild").glob("*.model"):
        with pytest.raises(InputError, match="is a model, not data"):
            load_data(path)
