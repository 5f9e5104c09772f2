"""Saving, exporting, and writing files safely."""

import csv
import json
import os
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest
from scipy.sparse import csr_array
from sklearn.datasets import dump_svmlight_file

from scratchsvm import InputError, Problem, solve
from scratchsvm.formats.files import check_outputs, write_atomically
from scratchsvm.formats.libsvm_export import export_libsvm
from scratchsvm.formats.predictions import predictions_csv
from scratchsvm.formats.saved_model import load_model, save_model, widened

TESTS = Path(__file__).parents[1]
STORED = TESTS / "stored" / "model-v1.json"
random = np.random.default_rng(0)
X, Z = random.normal(size=(30, 3)), random.normal(size=(40, 3))
SIGNS, THREE = np.where(X[:, 0] > X[:, 1] ** 2 - 0.5, 1, -1), np.array([7, 2, 5])[X.argmax(axis=1)]

PROBLEMS = {
    "rbf": Problem(X, SIGNS),
    "three classes": Problem(X, THREE, kernel="poly", degree=2, coef0=1),
    "linear": Problem(X, THREE, kernel="linear"),
    "sparse": Problem(csr_array(X * (X > 0)), SIGNS),
    "nu-svc": Problem(X, THREE, formulation="nu-svc", nu=0.3),
    "epsilon-svr": Problem(X, X[:, 0] ** 2, formulation="epsilon-svr"),
    "nu-svr": Problem(X, X[:, 0] ** 2, formulation="nu-svr"),
    "one-class": Problem(X, formulation="one-class"),
    "no support vectors": Problem(X, X[:, 0], formulation="epsilon-svr", epsilon=50),
}
NOT_FOR_LIBSVM = {
    "words": Problem(X, np.array(["1", "nan", "é"])[X.argmax(axis=1)], kernel="laplacian"),
    "precomputed": Problem(X @ X.T, SIGNS, kernel="precomputed"),
}
needs_libsvm = pytest.mark.skipif(not shutil.which("svm-predict"), reason="needs LIBSVM's svm-predict")


@pytest.mark.parametrize("name", PROBLEMS | NOT_FOR_LIBSVM)
def test_a_loaded_model_predicts_the_same_bits(tmp_path, name):
    result, rows = solve((PROBLEMS | NOT_FOR_LIBSVM)[name]), Z @ X.T if name == "precomputed" else Z
    save_model(tmp_path / "m.json", result)
    saved = load_model(tmp_path / "m.json")
    assert saved.model.decision_function(rows).tobytes() == result.decision_function(rows).tobytes()
    assert saved.model.predict(rows).tolist() == result.predict(rows).tolist()
    assert saved.certificate["pairs"][0]["objective"]["upper"] == result.fits[0].objective.upper


def test_exact_coefficients_are_saved_and_not_exported(tmp_path):
    problem = Problem([[1e5], [1e5 + 1], [1e5 + 2]], [1, -1, 1], kernel="poly", gamma=1, coef0=1, C=np.inf)
    result = solve(problem, "exact")
    assert result.model.exact
    save_model(tmp_path / "m.json", result)
    assert load_model(tmp_path / "m.json").model.decision_function(problem.X) == pytest.approx([1, -1, 1])
    with pytest.raises(InputError, match="would predict wrongly"):
        export_libsvm(tmp_path / "m.model", result)


def test_the_stored_version_1_model_still_loads(write):
    # Trained on (size, colour) = (0, blue) and (4, red), standardised to -(1, -1, 1) and +(1, -1, 1).
    # The hard margin is then f = ((size - 2) / 2 - blue + red) / 3, with blue and red at -1 or 1.
    saved = load_model(STORED)
    rows = saved.read(write("colour,size\nred,10\nblue,2\n"))
    assert saved.model.decision_function(rows.X) == pytest.approx([2, -2 / 3])
    assert saved.model.predict(rows.X).tolist() == ["yes", "no"]


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda text: text[:200], "not valid JSON"),
        (lambda text: text.replace("3333", "3433", 1), "damaged or was edited"),
        (lambda text: text.replace('"version": 1', '"version": 2'), "version 2.*Upgrade"),
        (lambda text: '{"X": [[1]]}', "not a saved model"),
        (lambda text: "a,b\n1,2\n", "not a saved model"),
    ],
)
def test_a_damaged_or_newer_file_is_refused(write, damage, message):
    with pytest.raises(InputError, match=message):
        load_model(write(damage(STORED.read_text())))


def test_spacing_and_key_order_are_no_damage(write):
    reformatted = json.dumps(json.loads(STORED.read_text()), indent=8, sort_keys=True).replace("\n", "\r\n")
    assert load_model(write(reformatted)).model.classes.tolist() == ["no", "yes"]


def test_a_feature_unseen_in_training_counts_in_distances():
    padded = solve(Problem(np.c_[X, np.zeros(len(X))], SIGNS, gamma=0.3))
    rows = np.c_[Z, np.ones(len(Z))]
    values = widened(solve(Problem(X, SIGNS, gamma=0.3)).model, rows).decision_function(rows)
    assert values == pytest.approx(padded.decision_function(rows), abs=1e-6)


def svm_predict(data, model):
    subprocess.run(["svm-predict", "-q", data, model, f"{model}.out"], check=True)
    return np.loadtxt(f"{model}.out")


@needs_libsvm
@pytest.mark.parametrize("name", PROBLEMS)
def test_svm_predict_agrees_with_an_exported_model(tmp_path, name):
    result = solve(PROBLEMS[name])
    export_libsvm(tmp_path / "m", result)
    dump_svmlight_file(Z, np.zeros(len(Z)), str(tmp_path / "z"), zero_based=False)
    assert svm_predict(tmp_path / "z", tmp_path / "m") == pytest.approx(result.predict(Z), rel=1e-5)


@needs_libsvm
def test_svm_scale_applies_an_exported_scaling(tmp_path, read):
    dump_svmlight_file(100 + X * [1, 10, 100], SIGNS, str(tmp_path / "x"), zero_based=False)
    data = read((tmp_path / "x").read_text()).prepared("standard")
    result = solve(Problem(data.X, np.where(data.y > 0, "up", "down")))
    assert '0 is "down", 1 is "up"' in "".join(export_libsvm(tmp_path / "m", result, data.recipe))
    (tmp_path / "z").write_bytes(
        subprocess.check_output(["svm-scale", "-r", tmp_path / "m.range", tmp_path / "x"])
    )
    assert np.array_equal(svm_predict(tmp_path / "z", tmp_path / "m"), result.predict(data.X) == "up")


def test_predictions_cannot_become_formulas():
    labels = np.array(["=1+1", "@SUM(A1)", " -cmd", "a;=1", "+", "-1", "a-b"])
    rows = list(csv.reader(predictions_csv(np.arange(7), labels, None, labels).splitlines()))
    assert [row[1] for row in rows[1:]] == ["'=1+1", "'@SUM(A1)", "' -cmd", "a;'=1", "+", "-1", "a-b"]


def test_a_failed_write_leaves_the_old_file_and_nothing_else(write, monkeypatch):
    def disk_full(_):
        raise OSError(28, "No space left on device")

    path = write("old")
    monkeypatch.setattr(os, "fsync", disk_full)
    with pytest.raises(InputError, match="No space"):
        write_atomically(path, "new")
    assert [file.read_text() for file in path.parent.iterdir()] == ["old"]


def test_an_input_is_protected_under_any_name(write, tmp_path):
    path = write("data")
    (tmp_path / "soft").symlink_to(path)
    (tmp_path / "hard").hardlink_to(path)
    for name in ("data.csv", "soft", "hard"):
        with pytest.raises(InputError, match="is an input"):
            check_outputs([tmp_path / name], [path])
    with pytest.raises(InputError, match="two outputs"):
        check_outputs([tmp_path / "a", tmp_path / "a"])
