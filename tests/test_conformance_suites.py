"""The cases test what they say, sound implementations pass them, and they can be used without Python."""

import json
import shutil
import sys
from pathlib import Path

import jsonschema
import numpy as np
import pytest
from sklearn import svm

from scratchsvm import InputError, Problem, solve
from scratchsvm.cli.main import run
from scratchsvm.formats.problem_file import SCHEMA_PATH
from scratchsvm.formulations import FORMULATIONS
from scratchsvm.testing import Case, audit, cases
from scratchsvm.testing.protocol import KERNELS

ADAPTERS = Path(__file__).parents[1] / "examples" / "adapters"
EVERYTHING = {"kernels": KERNELS, "formulations": list(FORMULATIONS), "hard_margin": True}
STANDARD, HARD = cases("standard"), cases("hard")


def test_every_case_has_a_certified_answer_that_shows_its_point():
    assert [case.name for case in STANDARD + HARD if not (case.point and case.premise(case))] == []
    unsolved = {case.name: case.answer.status for case in STANDARD + HARD if case.answer.status != "optimal"}
    assert unsolved == {"hard-margin-impossible-linear": "infeasible"}


def test_names_are_distinct_and_only_the_random_cases_depend_on_the_seed():
    names = [case.name for case in cases("all")]
    assert len(set(names)) == len(names)
    assert {case.twin for case in STANDARD} - {None} <= set(names)
    for first, second in zip(cases("all"), cases("all", 1), strict=True):
        assert first.name == second.name
        assert (first.to_json() != second.to_json()) == ("random" in first.name)


def test_standard_spans_every_kernel_formulation_and_the_range_of_c():
    assert {case.problem.kernel.name for case in STANDARD} == set(KERNELS)
    assert {case.problem.formulation.name for case in STANDARD} == set(FORMULATIONS)
    costs = {vars(case.problem.formulation).get("C", 1) for case in STANDARD} - {np.inf}
    assert (min(costs), max(costs)) == (pytest.approx(1e-5), 1e4)


@pytest.mark.parametrize(
    ("tool", "command", "least"),
    [
        (sys.executable, [sys.executable, ADAPTERS / "sklearn_adapter.py"], 220),
        ("svm-train", [sys.executable, ADAPTERS / "libsvm_adapter.py"], 145),
        ("node", ["node", ADAPTERS / "node_adapter.js"], 125),
    ],
    ids=["scikit-learn", "libsvm", "node"],
)
def test_the_example_adapters_pass(tool, command, least):
    if not shutil.which(tool):
        pytest.skip(f"needs {tool}")
    card = audit(command, timeout=60)
    card.assert_passed()
    assert card.counts["passed"] >= least


@pytest.mark.parametrize("kind", [svm.SVC, svm.NuSVC, svm.SVR, svm.NuSVR, svm.OneClassSVM])
def test_scikit_learns_estimators_pass_the_random_cases_of_another_seed(kind):
    card = audit(kind(), only="*random*", seed=1, timeout=60)
    card.assert_passed()
    assert card.counts["passed"] >= 3


def test_the_hard_suite_tells_scikit_learn_from_our_solver():
    assert audit(lambda problem: solve(problem), HARD, isolate=False, **EVERYTHING).counts["passed"] == len(
        HARD
    )
    card = audit(svm.SVC(max_iter=100_000), "hard", only=["offset-1e6-linear", "grid-linear"], shrink=0)
    assert [failure.case.name for failure in card.failures] == ["offset-1e6-linear"]
    assert card.to_dict()["score"] == 0.5


@pytest.mark.parametrize("solver", ["auto", "exact", "smo", "dual", "primal", "subgradient"])
def test_our_solvers_pass(solver):
    """A sample here; docs/conformance.md has the command for the whole suite."""
    small = [case for case in STANDARD if case.problem.n_samples <= 40]
    sample = small[:: {"auto": 4, "subgradient": 31}.get(solver, 13)]
    tolerance = 2e-2 if solver == "subgradient" else None
    card = audit(
        lambda problem: solve(problem, solver), sample, isolate=False, tolerance=tolerance, **EVERYTHING
    )
    card.assert_passed()


def test_a_case_of_ones_own_takes_any_two_labels():
    case = Case("mine", Problem([[0], [1], [3]], ["no", "yes", "yes"], kernel="linear", C=4))
    assert case.problem.y.tolist() == [-1, 1, 1]
    assert audit(svm.SVC(), [case], isolate=False)
    with pytest.raises(InputError, match="two classes at most"):
        Case("three", Problem([[0], [1], [3]], [0, 1, 2]))


@pytest.fixture(scope="module")
def exported(tmp_path_factory):
    folder = tmp_path_factory.mktemp("export") / "new" / "cases"
    assert run(["cases", str(folder)]) == 0
    return folder


def test_exported_answers_can_be_verified_with_no_code_of_ours(exported):
    index = json.loads((exported / "index.json").read_text())
    assert [entry["name"] for entry in index] == [case.name for case in STANDARD + HARD]
    validator, verified = jsonschema.Draft202012Validator(json.loads(SCHEMA_PATH.read_text())), 0
    for entry in index[: len(STANDARD)]:
        case = json.loads((exported / entry["file"]).read_text())
        if entry["rows"] < 10:
            validator.validate(case)
        right, X, y = case["expected"], np.array(case["X"]), np.array(case["y"])
        assert np.all(
            np.array(right["probe_bounds"]["lower"], float) <= np.array(right["probe_values"]) + 1e-8
        )
        assert np.all(
            np.array(right["probe_bounds"]["upper"], float) >= np.array(right["probe_values"]) - 1e-8
        )
        if (entry["formulation"], entry["kernel"], entry["hard_margin"]) == ("c-svc", "linear", False):
            alpha, w, cost = (
                np.array(right["alpha"]),
                np.array(right["w"]),
                case["C"] * np.array(case.get("sample_weight", 1)),
            )
            primal = w @ w / 2 + np.sum(cost * np.maximum(0, 1 - y * (X @ w + right["b"])))
            dual = alpha.sum() - np.sum((alpha * y @ X) ** 2) / 2
            assert [primal, dual] == pytest.approx([right["objective"]["lower"]] * 2, rel=1e-4)
            verified += 1
    assert verified > 60


def test_export_replaces_nothing_else_unless_forced(tmp_path, capsys):
    command = ["cases", str(tmp_path), "--suite", "hard"]
    (tmp_path / "README.txt").write_text("mine")
    assert run(command) == 2
    assert "--force" in capsys.readouterr().err
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]
    assert run([*command, "--force"]) == run(command) == 0
    assert run(["cases", str(tmp_path / "README.txt"), "--suite", "hard"]) == 2
