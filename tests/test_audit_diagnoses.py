"""Plant one fault at a time, by solving the wrong problem, and look for its name."""

import numpy as np
import pytest
from test_audit_claims import sample

from scratchsvm import Problem, check, solve


def claim_of(problem, names):
    result = solve(problem)
    parts = {"alpha": result.alpha, "w": result.w, "b": result.intercept}
    parts["decision_values"] = result.decision_function(problem.X)
    return {name: parts[name] for name in names}


def standardised(X):
    return (X - X.mean(axis=0)) / X.std(axis=0)


WEIGHT = np.random.default_rng(2).uniform(0.2, 3, 30)
LINEAR, RBF = sample(), sample(kernel="rbf")
WIDE = LINEAR.replace(X=LINEAR.X * [1, 5, 0.3] + 2)
SKEWED = LINEAR.replace(y=np.r_[-LINEAR.y[0], LINEAR.y[1:-1], -LINEAR.y[-1]])
POLY, SVR, NOVELTY = (
    sample(kernel="poly", coef0=1),
    sample("epsilon-svr", epsilon=0.3),
    sample("one-class", "rbf"),
)
#: The code, some words of its message, the problem that was asked, and what was changed in solving it.
PLANTED = [
    ("cost", "C / n", LINEAR, {"C": 1 / 30}),
    ("cost", "C = 0.137", RBF, {"C": 0.137}),
    ("cost", "C = 0.1", SVR, {"C": 0.1}),
    ("weights", "ignored", RBF.replace(sample_weight=WEIGHT), {"sample_weight": None}),
    ("kernel", "sigma", RBF, {"gamma": 2.0}),
    ("kernel", "coef0 = 0", POLY, {"coef0": 0}),
    ("kernel", "degree = 2", POLY, {"degree": 2}),
    ("scaling", "standardised", WIDE, {"X": standardised(WIDE.X)}),
    ("rounding", "1 decimals", RBF, {"X": RBF.X.round(1)}),
    ("loss", "squared hinge", LINEAR, {"squared": True}),
    ("no_intercept", "no intercept", WIDE, {"intercept": False}),
    ("ignored_row", "last row", SKEWED, {"sample_weight": np.r_[np.ones(29), 0]}),
    ("epsilon", "epsilon = 0.6", SVR, {"epsilon": 0.6}),
    ("nu", "nu = 0.25", NOVELTY, {"nu": 0.25}),
]


@pytest.mark.parametrize("names", [("alpha", "b"), ("decision_values",)], ids=["alpha", "values"])
@pytest.mark.parametrize(("code", "words", "problem", "changes"), PLANTED, ids=[row[1] for row in PLANTED])
def test_the_planted_fault_is_named(code, words, problem, changes, names):
    report = check(problem, **claim_of(problem.replace(**changes), names))
    assert report.failed
    assert words in {found.code: found.message for found in report.diagnoses}[code]
    assert set(report.codes) <= {code, "box", "equality"}


@pytest.mark.parametrize("names", [("alpha", "b"), ("alpha", "b", "decision_values")])
def test_any_gamma_is_found(names):
    report = check(RBF, **claim_of(RBF.replace(gamma=0.83), names))
    assert "gamma = 0.83" in report.diagnoses[-1].message


def test_a_penalised_intercept():
    solved = solve(WIDE.replace(X=np.c_[WIDE.X, np.ones(30)], intercept=False))
    assert check(WIDE, w=solved.w[:3], b=solved.w[3]).codes == ("penalised_intercept",)
    assert check(WIDE, alpha=solved.alpha, b=solved.w[3]).codes == ("equality", "penalised_intercept")


def test_signs():
    right = claim_of(WIDE, ("alpha", "w", "b"))
    assert check(WIDE, w=-right["w"], b=-right["b"]).codes == ("sign",)
    assert check(WIDE, w=right["w"], b=-right["b"]).codes == ("intercept", "sign")
    assert check(WIDE, alpha=right["alpha"] * WIDE.y, b=right["b"]).codes == ("box", "equality", "sign")


def test_other_normalisations():
    right = claim_of(NOVELTY, ("alpha", "b"))
    assert check(NOVELTY, alpha=right["alpha"] / 15, b=right["b"] / 15).codes == ("equality", "normalisation")
    problem = sample("nu-svc")
    right = claim_of(problem, ("w", "b"))
    assert check(problem, w=3 * right["w"], b=3 * right["b"]).codes == ("normalisation",)


def test_the_formula_behind_a_wrong_intercept():
    # Every alpha is at C = 0.01 but the last, so w = 0.07 and y - g is (-0.93, -1, 0.86, 0.72, -1.8).
    problem = Problem([[-1], [0], [2], [4], [40]], [-1, -1, 1, 1, 1], kernel="linear", C=0.01)
    for b, words in {0.86: "row 2, whose alpha is at C", -1.8: "row 4, whose alpha is 0"}.items():
        report = check(problem, alpha=[0.01] * 4 + [0], b=b)
        assert report.codes == ("intercept",)
        assert words in report.diagnoses[0].message
        assert "Any b in [-0.93, 0.72] is optimal" in report.diagnoses[0].message


def test_a_right_model_is_not_blamed_for_its_values():
    right = claim_of(RBF, ("alpha", "b"))
    values = claim_of(RBF, ("decision_values",))["decision_values"]
    (found,) = check(RBF, **right, decision_values=values + 1).diagnoses
    assert found.code == "decision_values"
    assert "the model itself is right" in found.message


def test_pruned_multipliers():
    right = claim_of(RBF.replace(C=10), ("alpha", "b"))
    right["alpha"][right["alpha"] < 0.1 * right["alpha"].max()] = 0
    assert check(RBF.replace(C=10), **right).codes == ("equality", "pruned")


def test_skipped_duplicates_and_no_progress():
    problem = Problem([[-1], [1], [0], [0]], [-1, 1, -1, 1], kernel="linear", C=2)
    assert check(problem, alpha=[0.5, 0.5, 0, 0], b=0).codes == ("duplicates",)
    assert check(RBF, alpha=np.zeros(30), b=0).codes == ("stalled", "early_stop")


def test_an_early_stop():
    stopped = solve(RBF, "smo", max_steps=8)
    assert check(RBF, alpha=stopped.alpha, b=stopped.intercept).codes == ("early_stop",)


@pytest.mark.parametrize("seed", range(3))
def test_no_cause_is_asserted_for_a_random_error(seed):
    right = claim_of(LINEAR, ("w", "b"))
    report = check(LINEAR, w=right["w"] + 0.3 * np.random.default_rng(seed).normal(size=3), b=right["b"])
    assert (report.verdict, report.codes) == ("suboptimal", ())
