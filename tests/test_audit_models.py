"""Fitted models and model files from other libraries, the command line, and two models against each other."""

import json
import runpy
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from scipy.sparse import csr_matrix
from sklearn import svm
from sklearn.datasets import dump_svmlight_file, load_breast_cancer, load_svmlight_file
from sklearn.linear_model import LogisticRegression, SGDClassifier
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler, normalize, scale

import scratchsvm
from scratchsvm import InputError, Problem, check, solve, which_is_right
from scratchsvm.cli.main import run
from scratchsvm.testing import assert_optimal

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")

CASES = Path(__file__).parent / "cases"
RNG = np.random.default_rng(0)
THREE = RNG.permutation(np.arange(60) % 3)
X = scale(RNG.normal(size=(60, 3)) + 2 * np.eye(3)[THREE])
TWO, TARGET = (THREE > 0).astype(int), scale(X @ [1, -1, 0.5] + 0.3 * RNG.normal(size=60))
NAMES = np.array(["b", "c", "a"])[THREE]
WEIGHT = RNG.uniform(0.5, 2, 60) * (np.arange(60) % 9 > 0)
LABELS = {"SVC": NAMES, "NuSVC": THREE, "SVR": TARGET, "NuSVR": TARGET, "OneClassSVM": None}


@pytest.mark.parametrize("library", [svm, scratchsvm])
@pytest.mark.parametrize("kind", LABELS)
def test_kernel_models_pass_with_no_solve_and_fail_when_shifted(library, kind):
    for kernel, data, weight in [
        ("rbf", X, WEIGHT),
        ("linear", csr_matrix(X + 1), None),
        ("precomputed", X @ X.T + 1, None),
    ]:
        model = getattr(library, kind)(kernel=kernel).fit(data, LABELS[kind], weight)
        report = check(model, data, LABELS[kind], sample_weight=weight)
        assert report.passed, report
        assert not any(part.solved for part in report.parts)
        model.intercept_ = model.intercept_ + 3
        assert check(model, data, LABELS[kind], sample_weight=weight, diagnose=False).failed


@pytest.mark.parametrize("C", [1e-3, 1, 1e2, 1e4])
def test_no_false_alarm_on_any_part_of_a_default_fit(C):
    for kernel in ("rbf", "linear", "poly")[: 1 if C > 100 else 3]:
        model = svm.SVC(C=C, kernel=kernel, gamma=0.3).fit(X, TWO)
        problem = Problem(X, TWO, kernel=kernel, C=C, gamma=0.3)
        assert check(model, X, TWO).passed
        assert check(problem, decision_values=model.decision_function(X)).passed


def test_class_weights_a_callable_kernel_and_shuffled_rows():
    for model in (
        svm.SVC(class_weight="balanced"),
        svm.SVC(class_weight={1: 3}),
        svm.SVC(kernel=lambda A, B: A @ B.T),
    ):
        assert check(model.fit(X, TWO), X, TWO).passed
    assert check(svm.SVC().fit(X, THREE), X[::-1], THREE[::-1]).passed
    assert check(svm.SVC().fit(X, TWO, WEIGHT + 0.1), X, TWO).failed


def test_a_look_alike_needs_only_the_attributes():
    fitted = svm.SVC(C=2, gamma=0.4).fit(X, TWO)
    names = "kernel C gamma classes_ support_ dual_coef_ intercept_ predict decision_function"
    attributes = {name: getattr(fitted, name) for name in names.split()}
    assert check(SimpleNamespace(**attributes), X, TWO).passed
    assert check(SimpleNamespace(**attributes | {"C": 4}), X, TWO).codes == ("cost",)


def test_the_failing_pair_and_the_users_rows_are_named():
    model = svm.SVC(C=0.5).fit(X, NAMES)
    model.dual_coef_[0, -1] = -9  # The last vector is of class c, and row 0 holds its coefficient against a.
    report = check(model, X, NAMES)
    assert [part.title for part in report.parts if part.verdict == "infeasible"] == ["a against c"]
    assert f"alpha[{model.support_[-1]}] = 9" in report.diagnoses[0].message


@pytest.mark.parametrize("y", [TWO, NAMES], ids=["two", "three"])
@pytest.mark.parametrize(
    "settings",
    [{}, {"loss": "hinge", "intercept_scaling": 5}, {"fit_intercept": False}, {"class_weight": "balanced"}],
    ids=str,
)
def test_linear_svc(settings, y):
    model = svm.LinearSVC(tol=1e-6, max_iter=10**6, random_state=0, **settings).fit(X, y, WEIGHT)
    assert check(model, X, y, sample_weight=WEIGHT).passed
    model.coef_[-1] *= 1.05
    assert check(model, X, y, sample_weight=WEIGHT, diagnose=False).verdict == "suboptimal"


def test_default_linear_svc_passes_though_its_far_rows_are_off():
    data, y = load_breast_cancer(return_X_y=True)
    report = check(make_pipeline(StandardScaler(), svm.LinearSVC()).fit(data, y), data, y)
    assert report.passed
    assert "intercept penalised, squared hinge" in report.problem


@pytest.mark.parametrize("loss", ["epsilon_insensitive", "squared_epsilon_insensitive"])
def test_linear_svr(loss):
    model = svm.LinearSVR(loss=loss, epsilon=0.2, tol=1e-6, max_iter=10**6, random_state=0)
    assert check(model.fit(X, TARGET + 1), X, TARGET + 1).passed
    assert check(model.set_params(epsilon=0.4), X, TARGET + 1).codes == ("epsilon",)


def test_sgd_with_three_weighted_classes():
    model = SGDClassifier(alpha=0.1, tol=None, max_iter=30000, class_weight={0: 2}, random_state=0)
    assert check(model.fit(X, THREE, sample_weight=WEIGHT), X, THREE, sample_weight=WEIGHT).passed


def test_a_search_over_a_pipeline_on_a_data_frame():
    frame = pd.DataFrame(10 * X + 5, columns=list("abc"))
    search = GridSearchCV(make_pipeline(StandardScaler(), svm.SVC()), {"svc__C": [0.5, 2]}, cv=2).fit(
        frame, NAMES
    )
    assert f"C = {search.best_params_['svc__C']}" in assert_optimal(search, frame, NAMES).problem
    assert check(svm.SVC().fit(frame, NAMES), frame, pd.Series(NAMES)).passed


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (svm.LinearSVC(penalty="l1"), "penalty='l1'"),
        (svm.LinearSVC(multi_class="crammer_singer"), "crammer_singer"),
        (SGDClassifier(loss="log_loss"), "log_loss"),
        (LogisticRegression(), "LogisticRegression is not"),
    ],
)
def test_other_problems_are_refused_by_name(model, message):
    with pytest.raises(InputError, match=message):
        check(model.fit(X, THREE), X, THREE)


def test_misuse_is_refused():
    model = svm.SVC().fit(X, TWO)
    for arguments, message in [
        ((svm.SVC(), X, TWO), "not fitted"),
        ((model,), "training data"),
        ((model, X), "X and y"),
        ((model, X[:50], TWO[:50]), "fitted on 60 rows"),
        ((model, X, TWO + 1), "which y lacks"),
        ((model, X, THREE), "separates 2 classes"),
    ]:
        with pytest.raises(InputError, match=message):
            check(*arguments)
    assert not check(model, 2 * X, TWO).passed


@pytest.mark.parametrize(
    ("name", "verdict", "words"),
    [
        ("alpha_not_unique", "passed", ""),
        ("intercept_not_unique", "passed", ""),
        ("oneclass_margin_points", "passed", ""),
        ("ovo_vote_tie", "passed", ""),
        ("gamma_scale_ignores_weights", "passed", "ignores sample weights"),
        ("linearsvc_regularised_intercept", "passed", "intercept penalised"),
        ("nusvc_class_weight_ignored", "passed", "ignores class_weight"),
        ("zero_weight_support_index", "passed", "support_ skips"),
        ("linear_offset_float32", "suboptimal", "[float32]"),
        ("nusvc_below_nu_min", "suboptimal", "nu is too small"),
        ("two_point_poly_hang", "suboptimal", ""),
        ("zero_weight_precomputed", "inconsistent", "[decision_values]"),
        ("zero_weight_whole_class", "inconsistent", "[predict]"),
        ("sigmoid_order_dependent", "undecided", "indefinite"),
    ],
)
def test_reported_faults(name, verdict, words):
    case = json.loads((CASES / "reported" / f"{name}.json").read_text())
    data, settings = np.array(case["X"]), case["params"]
    weight, kind = settings.pop("sample_weight", None), getattr(svm, settings.pop("estimator"))
    settings.pop("query", None)
    if "class_weight" in settings:
        settings["class_weight"] = {int(label): value for label, value in settings["class_weight"].items()}
    if "precomputed" in name:
        data, settings["kernel"] = data @ data.T, "precomputed"
    report = check(kind(**settings).fit(data, case["y"], weight), data, case["y"], sample_weight=weight)
    assert ("passed" if report.passed else report.verdict) == verdict
    assert words in " ".join(str(report).split())


def test_sgd_is_caught_on_sparse_rows_only():
    case = json.loads((CASES / "reported" / "sgd_sparse_intercept.json").read_text())
    model = SGDClassifier(alpha=0.05, tol=None, max_iter=20000, random_state=0)
    for data, passes in ((np.array(case["X"]), True), (csr_matrix(case["X"]), False)):
        assert check(model.fit(data, case["y"]), data, case["y"]).passed == passes


def test_intelex():
    peer = pytest.importorskip("sklearnex.svm")
    for model in (peer.SVC(), peer.NuSVC(nu=0.3, class_weight={0: 2, 1: 1})):
        for y in (TWO, THREE):
            assert check(model.fit(X, y, WEIGHT), X, y, sample_weight=WEIGHT).passed
    case = json.loads((CASES / "reported" / "intelex_fit_status.json").read_text())
    stopped = peer.SVC(gamma=0.5, C=1000, max_iter=1).fit(case["X"], case["y"])
    assert check(stopped, case["X"], case["y"]).codes == ("early_stop",)


def trained(library, folder, data, y, options):
    """Train with the makers' own package, and return the model's file."""
    path = str(folder / "model")
    if library == "libsvm":
        tool = pytest.importorskip("libsvm.svmutil")
        tool.svm_save_model(path, tool.svm_train(y, data, f"-q {options}"))
    else:
        tool = pytest.importorskip("liblinear.liblinearutil")
        tool.save_model(path, tool.train(y, data, f"-q -e 1e-5 {options}"))
    return path


@pytest.mark.parametrize(
    ("library", "options", "y", "given"),
    [
        ("libsvm", "-c 3", TWO, {"C": 3}),
        ("libsvm", "-c 3 -t 0", 1 - TWO, {"C": 3}),
        ("libsvm", "-c 3 -t 1 -r 1 -w2 4", THREE, {"C": 3, "class_weight": {2: 4}}),
        ("libsvm", "-s 1 -n 0.4", 7 - THREE, {"nu": 0.4}),
        ("libsvm", "-s 2 -n 0.2", TWO, {"nu": 0.2}),
        ("libsvm", "-s 3 -c 2 -p 0.2", TARGET, {"C": 2, "epsilon": 0.2}),
        ("libsvm", "-s 4 -c 2 -n 0.3", TARGET, {"C": 2, "nu": 0.3}),
        ("liblinear", "-s 1 -c 0.3", TWO, {"C": 0.3}),
        ("liblinear", "-s 2 -c 0.3 -B 2", 1 - TWO, {"C": 0.3}),
        ("liblinear", "-s 3 -c 0.3 -B 1 -w2 4", THREE, {"C": 0.3, "class_weight": {2: 4}}),
        ("liblinear", "-s 11 -c 0.01 -p 0.2 -B 1", TARGET, {"C": 0.01, "epsilon": 0.2}),
        ("liblinear", "-s 13 -c 0.05 -p 0.2", TARGET, {"C": 0.05, "epsilon": 0.2}),
        ("liblinear", "-s 21 -n 0.2", TWO, {"nu": 0.2}),
    ],
)
def test_model_files(library, options, y, given, tmp_path):
    data = X + 2 * ("-s 21" in options)
    data[40:] = data[:20]  # Copies, which a file cannot tell apart, with other labels and targets.
    path = trained(library, tmp_path, data, y, options)
    assert check(path, data, y, **given).passed
    name = next(iter(given))
    assert check(path, csr_matrix(data), y, diagnose=False, **given | {name: given[name] / 3}).failed


def test_a_parameter_that_was_only_assumed_convicts_nobody(tmp_path):
    with pytest.raises(InputError, match=r"does not store C.*optimal for C = 3"):
        check(trained("libsvm", tmp_path, X, TWO, "-c 3"), X, TWO)
    assert "is assumed" in check(trained("libsvm", tmp_path, X, TWO, ""), X, TWO).notes[0]


def test_a_file_whose_digits_erase_the_model(tmp_path):
    data = np.array([[100000.001], [100000.004]])
    path = trained("libsvm", tmp_path, data, np.array([-1, 1]), "-g 100000 -c 100")
    assert check(path, data, [-1, 1], C=100).verdict == "inconsistent"


def test_a_precomputed_model_file(tmp_path):
    K = X @ X.T
    path = trained(
        "libsvm", tmp_path, [dict(enumerate([i + 1, *row])) for i, row in enumerate(K)], list(THREE), "-t 4"
    )
    assert check(path, K, THREE, C=1).passed


def test_model_files_from_the_wild(shared, capsys):
    def status(name):
        return run(
            ["check", str(shared / "wild" / name), "--data", str(shared / "small" / "heart_scale"), "-C", "1"]
        )

    assert status("heart_scale.libsvm330.model") == status("heart_scale.liblinear2014.model") == 0
    assert status("heart_scale.liblinear2011-mcsvm_cs.model") == 2
    assert "Crammer-Singer" in capsys.readouterr().err
    wine, y = load_svmlight_file(shared / "wild" / "wine.libsvmsharp.data.txt")
    with pytest.raises(InputError, match="trained on rows of unit length"):
        check(shared / "wild" / "wine.libsvmsharp.model", wine, y, C=1)
    assert check(shared / "wild" / "wine.libsvmsharp.model", normalize(wine), y, C=1).passed


def test_the_command_on_claims(capsys, tmp_path):
    right, wrong = (
        str(CASES / "claims" / f"{name}.json")
        for name in ("correct_float32_linear", "intercept_from_bound_vector")
    )
    assert run(["check", wrong, "--json"]) == 1
    document = json.loads(capsys.readouterr().out)
    assert (document["verdict"], document["passed"], document["diagnoses"][0]["code"]) == (
        "suboptimal",
        False,
        "intercept",
    )
    assert run(["check", right]) == run(["check", wrong, "--forward", "0.05"]) == 0
    assert run(["check", wrong, "--tolerance", "0.01"]) == 0
    assert run(["check", right, "--against", wrong]) == 1
    assert "SECOND WRONG" in capsys.readouterr().out
    problem = json.loads((CASES / "hard" / "sigmoid_indefinite.json").read_text())
    (tmp_path / "claim.json").write_text(json.dumps(problem | {"claim": {"objective": 1}}))
    assert run(["check", str(tmp_path / "claim.json")]) == 3
    assert run(["check", str(CASES / "hard" / "two_points.json")]) == run(["check", right, "-C", "2"]) == 2


def test_the_command_on_a_model_file(tmp_path):
    path, data = trained("libsvm", tmp_path, X, THREE, "-c 2 -w1 3 -g 0.5"), str(tmp_path / "data")
    dump_svmlight_file(X, THREE, data, zero_based=False)
    assert run(["check", path, "--data", data, "-C", "2", "--class-weight", "1=3", "--gamma", "0.5"]) == 0
    assert run(["check", path, "--data", data, "-C", "2"]) == 1
    assert run(["check", path]) == run(["check", path, "--data", data, "-C", "2", "--kernel", "poly"]) == 2


def test_which_is_right():
    right, stopped = svm.SVC(kernel="linear").fit(X, TWO), svm.SVC(kernel="linear", max_iter=3).fit(X, TWO)
    problem = Problem(X, TWO, kernel="linear")
    assert which_is_right(right, solve(problem), X, TWO).outcome == "both_optimal"
    assert which_is_right(right, stopped, X, TWO).outcome == "second_wrong"
    assert which_is_right(stopped, stopped, X, TWO).outcome == "both_wrong"
    assert which_is_right({"w": [0, 0, 0]}, right, problem).outcome == "first_wrong"
    ruling = which_is_right(right, svm.LinearSVC(C=2).fit(X, TWO), X, TWO)
    assert ruling.outcome == ruling.to_dict()["outcome"] == "different_problems"
    assert ruling.differences == (
        "C (1 and 2)",
        "squared (False and True)",
        "the intercept (free and penalised)",
    )


def test_a_short_run_of_the_benchmark():
    benchmark = runpy.run_path(str(CASES.parents[1] / "benchmarks" / "verdicts.py"))
    counts, surprises = benchmark["measure"](fits=40, seed=0)
    assert surprises == []
    assert sum(counts.values()) == 80
