"""Proof files, checked by the second implementation in proofs/check_proof.py."""

import copy
import json
import runpy
import subprocess
import sys
from fractions import Fraction
from pathlib import Path

import numpy as np
import pytest

from scratchsvm import InputError, Problem, solve
from scratchsvm.formats.json_values import dumps
from scratchsvm.formats.problem_file import read_problem_file
from scratchsvm.formats.proof import proof_document

CHECKER = Path(__file__).parents[1] / "proofs" / "check_proof.py"
HARD = Path(__file__).parent / "cases" / "hard"
check = runpy.run_path(str(CHECKER))["check"]

RNG = np.random.default_rng(0)
X = RNG.normal(size=(14, 2)).round(2)
LABELS = np.array(list("ab" * 7))


def proof_of(problem, *arguments, **options):
    return json.loads(dumps(proof_document(solve(problem, *arguments, **options))))


@pytest.mark.parametrize("path", sorted(HARD.glob("*.json")), ids=lambda path: path.stem)
def test_every_hard_case_has_a_proof(path):
    expected = json.loads(path.read_text())["expected"]
    proof = proof_of(read_problem_file(path).problem())
    check(proof)
    (part,) = proof["parts"]
    assert part["claim"] == expected["status"].replace("optimal", "bounds")
    if part["claim"] == "bounds":
        for end in ("lower", "upper"):
            assert Fraction(part[end]) / Fraction(expected["objective"]) == pytest.approx(1, abs=1e-9)


@pytest.mark.parametrize("kernel", ["linear", "poly", "rbf", "laplacian"])
@pytest.mark.parametrize("formulation", ["c-svc", "nu-svc", "epsilon-svr", "nu-svr", "one-class"])
@pytest.mark.parametrize("how", [{"solver": "auto"}, {"solver": "exact", "reading": "decimal"}], ids=str)
def test_every_formulation_has_a_proof(formulation, kernel, how):
    y = X[:, 0] ** 2 if "svr" in formulation else list("abc" * 5)[:14]
    weights = np.arange(14) % 4 * 0.3
    problem = Problem(X, y, formulation=formulation, kernel=kernel, C=2.1, nu=0.3, sample_weight=weights)
    lines = check(proof_of(problem, **how))
    assert len(lines) == len(problem.pairs)
    assert all("<= optimum <=" in line for line in lines)


@pytest.mark.parametrize(
    ("problem", "words"),
    [
        (Problem(X, LABELS, C=np.inf), "<= optimum <="),
        (Problem(X, LABELS, kernel="linear", intercept=False), "<= optimum <="),
        (Problem(X @ X.T + np.eye(14), LABELS, kernel="precomputed"), "<= optimum <="),
        (Problem([[0], [1], [0]], [0, 0, 1], C=np.inf), "no hard margin"),
        (Problem(X, np.arange(14) < 2, formulation="nu-svc"), "nu is too large"),
        (Problem(X, LABELS, kernel="sigmoid", gamma=1e-7), "indefinite"),
        (Problem(X, X[:, 0], formulation="epsilon-svr", kernel="sigmoid", gamma=1e-9, coef0=1), "indefinite"),
        (Problem([[0], [1], [0]], [0, 0, 1], C=np.inf, kernel="sigmoid"), "no hard margin"),
        (Problem(X, X[:, 0] ** 3, formulation="epsilon-svr", C=np.inf, squared=True), "<= optimum <="),
    ],
)
def test_other_claims(problem, words):
    assert words in check(proof_of(problem))[0]


def test_no_proof_rests_on_an_assumption():
    with pytest.raises(InputError, match="not proved semidefinite"):
        proof_of(Problem(X @ X.T, LABELS, kernel="precomputed"))


def scaled(value, factor=Fraction(1_000_001, 1_000_000)):
    return str(Fraction(value) * factor)


@pytest.mark.parametrize("kernel", ["linear", "rbf"])
def test_tampering_is_rejected(kernel):
    proof = proof_of(Problem(X, LABELS, kernel=kernel, C=5))
    (part,) = proof["parts"]
    row = next(i for i, a in enumerate(part["alpha"]) if 0 < Fraction(a) < 5)
    changes = {
        ("parts", 0, "lower"): scaled(part["lower"]),
        ("parts", 0, "upper"): scaled(part["upper"], Fraction(999_999, 1_000_000)),
        ("parts", 0, "alpha", row): scaled(part["alpha"][row]),
        ("parts", 0, "alpha"): part["alpha"][:-1],
        ("parts", 0, "intercepts", 0): str(Fraction(part["intercepts"][0]) + Fraction(1, 100)),
        ("parts", 0, "scale"): "1/2",
        ("parts", 0, "claim"): "infeasible",
        ("parts",): [],
        ("problem", "C"): 5.001,
        ("problem", "X", row, 0): X[row, 0] + 0.01,
        ("problem", "y", row): proof["problem"]["y"][row + 1],
        ("problem", "kernel"): {"name": "sigmoid", "gamma": 1.0},
        ("problem", "kernel", "sigma"): 10,
        ("problem", "class_weight"): {"a": 2},
        ("version",): 2,
    }
    for (*path, key), value in changes.items():
        target = tampered = copy.deepcopy(proof)
        for step in path:
            target = target[step]
        target[key] = value
        with pytest.raises(ValueError):
            check(tampered)


def test_checker_runs_without_any_package(tmp_path):
    proof = proof_of(Problem([[0], [2]], [0, 1], kernel="linear"), "exact")
    (tmp_path / "good.json").write_text(json.dumps(proof))
    (tmp_path / "bad.json").write_text(json.dumps(proof).replace('"upper": "1/2"', '"upper": "1/3"'))
    good, bad = (
        subprocess.run([sys.executable, "-I", "-S", CHECKER, tmp_path / name], capture_output=True, text=True)
        for name in ("good.json", "bad.json")
    )
    assert (good.returncode, good.stdout.split("\n")[:2]) == (
        0,
        ["VERIFIED", "0 against 1: 0.5 <= optimum <= 0.5"],
    )
    assert (bad.returncode, bad.stderr.strip()) == (1, "REJECTED: the upper bound is below the primal value")


def test_a_stored_proof_of_version_1_still_verifies():
    stored = json.loads((Path(__file__).parent / "stored" / "proof-v1.json").read_text())
    assert check(stored) == ["-1 against 1: 0.4 <= optimum <= 0.4"]
