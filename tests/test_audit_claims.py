"""The verdict on claims: recorded ones, and ones whose right answer is known in closed form."""

import json
from itertools import combinations
from pathlib import Path

import numpy as np
import pytest

from scratchsvm import InputError, Problem, Tolerances, check, solve
from scratchsvm.formats.problem_file import read_problem_file
from scratchsvm.testing import assert_optimal

CASES = Path(__file__).parent / "cases"
PARTS = ("alpha", "w", "b", "decision_values", "probe_values", "objective")
FORMULATIONS = ("c-svc", "nu-svc", "epsilon-svr", "nu-svr", "one-class")


def sample(formulation="c-svc", kernel="linear", n=30, seed=0, **settings):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n, 3)) + 2 * (formulation == "one-class")
    signal = X @ [1.0, -0.5, 0.2] + 0.4 * rng.normal(size=n)
    y = np.sign(signal) if formulation.endswith("svc") else signal
    return Problem(X, y, formulation=formulation, kernel=kernel, gamma=0.5, **settings)


def answer(result, probe):
    f = result.decision_function
    parts = [result.alpha, result.w, result.intercept, f(result.problem.X), f(probe), result.objective.mid]
    return dict(zip(PARTS, parts, strict=True))


#: x = -1 and x = 1: w = 1, b = 0, alpha = 1/2, and the objective is 1/2.
PAIR = Problem([[-1], [1]], [-1, 1], kernel="linear", C=10)


@pytest.mark.parametrize("path", sorted((CASES / "claims").glob("*.json")), ids=lambda path: path.stem)
def test_recorded_claims(path):
    expected, report = json.loads(path.read_text())["expected"], check(path)
    assert (report.passed, report.failed) == (expected["passed"], not expected["passed"])
    if "diagnosis" in expected:
        assert expected["diagnosis"] in report.codes
    assert report.failed or not report.diagnoses
    if bounds := report.worst.optimum:
        assert bounds.lower - 1e-9 <= expected["objective"] <= bounds.upper + 1e-9
    assert json.loads(json.dumps(report.to_dict(), allow_nan=False))["verdict"] == report.verdict


@pytest.mark.parametrize("formulation", FORMULATIONS)
def test_every_subset_of_a_right_answer_passes_and_any_wrong_part_fails(formulation):
    weight = np.r_[0, 2, np.ones(28)]
    result = solve(sample(formulation, sample_weight=weight))
    probe = np.random.default_rng(1).normal(size=(5, 3)) * 3
    right = answer(result, probe)
    wrong = {name: part + 0.6 * np.abs(part).max() + (name == "b") for name, part in right.items()}

    def judged(parts):
        return check(result.problem, probe=probe, reference=result, diagnose=False, **parts)

    for names in (names for size in (1, 2, 6) for names in combinations(PARTS, size) if names != ("b",)):
        parts = {name: right[name] for name in names}
        assert judged(parts).passed, names
        for name in names:
            assert judged(parts | {name: wrong[name]}).failed, (names, name)


@pytest.mark.parametrize("kernel", ["rbf", "poly"])
@pytest.mark.parametrize("formulation", FORMULATIONS)
def test_a_right_answer_with_alpha_needs_no_solve(formulation, kernel):
    report = check(solve(sample(formulation, kernel)))
    assert report.verdict == "optimal"
    assert not report.worst.solved


@pytest.mark.parametrize(
    ("shift", "verdict"), [(0, "optimal"), (0.014, "within_tolerance"), (0.016, "suboptimal")]
)
def test_the_forward_tolerance_is_where_it_is_said_to_be(shift, verdict):
    for parts in ({"w": [1], "b": shift}, {"alpha": [0.5, 0.5], "b": shift}):
        assert check(PAIR, **parts).verdict == verdict
    assert check(PAIR, decision_values=[shift - 1, shift + 1]).verdict == verdict


def test_tolerances_can_be_set_but_a_stated_one_cannot_excuse_everything():
    assert check(PAIR, w=[1], b=0.1, tolerance=1e-2).passed
    assert check(PAIR, w=[1], b=1e-3, tolerance=1e-6).failed
    assert check(PAIR, w=[1], b=1, tolerance=1e9).failed
    assert check(PAIR, w=[1], b=1, tolerance=Tolerances(forward=2)).passed
    with pytest.raises(InputError, match="tolerance"):
        check(PAIR, w=[1], tolerance=-1)


def test_any_optimal_alpha_and_intercept_pass():
    X = [[x, z] for x in (-1, 1) for z in (-1, 0, 1)]
    problem = Problem(X, [0, 0, 0, 1, 1, 1], kernel="linear", C=10)
    for alpha in ([0, 0, 0.5] * 2, [0.25, 0, 0.25, 0, 0.5, 0], [1 / 6] * 6):
        assert check(problem, alpha=alpha, b=0).verdict == "optimal"
    problem = Problem([[-1], [0], [2], [4]], [0, 0, 1, 1], kernel="linear", C=0.01)  # b in [-0.93, 0.72].
    for b, passes in {-0.96: False, -0.93: True, 0.3: True, 0.72: True, 0.75: False}.items():
        assert check(problem, w=[0.07], b=b).passed == check(problem, alpha=[0.01] * 4, b=b).passed == passes


def test_a_nu_that_is_whole_but_for_rounding_leaves_rho_free():
    # nu n = 1 + 6e-17. Alpha is (1, 0, ..., 0), and rho may be anything from 1 to 2.
    problem = Problem(np.arange(1.0, 11)[:, None], formulation="one-class", kernel="linear", nu=0.1)
    assert check(problem, alpha=np.eye(10)[0], b=-1.3).passed
    assert check(problem, w=[1], b=-1.3).passed
    assert check(problem, w=[1], b=-2.3).failed


@pytest.mark.parametrize("kernel", ["linear", "rbf"])
@pytest.mark.parametrize("seed", [0, 1])
def test_w_zero_fails_at_a_tiny_C(kernel, seed):
    result = solve(sample(kernel=kernel, C=1e-5, seed=seed))
    b, problem = result.intercept, result.problem
    assert check(problem, alpha=np.zeros(30), b=b).failed
    assert check(problem, decision_values=np.full(30, b)).codes == ("stalled",)
    assert check(problem, alpha=result.alpha, decision_values=np.full(30, b)).verdict == "inconsistent"
    if kernel == "linear":
        assert check(problem, w=np.zeros(3), b=b).failed
        assert check(problem, alpha=result.alpha, w=np.zeros(3), b=b).codes[0] == "weight_vector"


def test_rounding_in_reported_values_excuses_no_real_error():
    tiny = solve(Problem([[0], [1], [2], [5]], [1, 1, 1, -1], kernel="linear", C=1e-9))
    assert check(tiny.problem, decision_values=np.ones(4)).failed
    far = solve(sample("epsilon-svr").replace(y=sample("epsilon-svr").y + 1e6))
    assert check(far.problem, decision_values=far.decision_function(far.problem.X) + 0.1).failed


@pytest.mark.parametrize("kernel", ["linear", "rbf"])
@pytest.mark.parametrize("solver", ["primal", "dual", "smo", "subgradient"])
def test_the_results_of_our_own_solvers_pass(solver, kernel):
    assert check(solve(sample(kernel=kernel, n=16), solver), tolerance=1e-2).passed


def test_wrong_probes_are_named_beside_right_training_values():
    assert check(PAIR, decision_values=[-1, 1], probe=[[0.5]], probe_values=[0.6]).codes == ("probe_values",)


def test_w_zero_passes_where_it_is_the_optimum():
    problem = Problem([[0, 0], [1, 1], [0, 1], [1, 0]], [0, 0, 1, 1], kernel="linear")
    assert check(problem, w=[1e-9, 0], b=0.5).passed
    assert check(problem, alpha=[1] * 4, b=0).verdict == "optimal"


def test_alpha_is_judged_even_where_its_w_is_right():
    # Rows 2 and 3 are one point with both labels: they belong at C, and cancel in w at any height.
    problem = Problem([[-1], [1], [0], [0]], [-1, 1, -1, 1], kernel="linear", C=2)
    assert check(problem, alpha=[0.5, 0.5, 2, 2], b=0).verdict == "optimal"
    assert check(problem, alpha=[0.5, 0.5, 1, 1], b=0).verdict == "suboptimal"
    assert check(problem, alpha=[0.5, 0.5, 2.001, 2.001], b=0).codes[0] == "box"
    same = Problem([[1, 2], [1, 2]], [-1, 1], kernel="linear")
    assert check(same, alpha=[1, 1], b=0).passed
    assert check(same, alpha=[1e-5, 1e-5], b=0).failed


def test_a_huge_C_does_not_hide_a_negative_alpha():
    problem = Problem([[-1], [1], [1]], [-1, 1, 1], kernel="linear", C=1e10)
    assert check(problem, alpha=[0.5, 0.6, -0.1], b=0).verdict == "infeasible"


def test_a_row_of_zero_weight_takes_no_alpha_but_has_a_decision_value():
    problem = Problem([[-1], [1], [5]], [-1, 1, -1], kernel="linear", sample_weight=[1, 1, 0])
    assert check(problem, alpha=[0.5, 0.5, 0], b=0, decision_values=[-1, 1, 5]).passed
    assert check(problem, alpha=[0.5, 0.5, 0], b=0, decision_values=[-1, 1, 0]).verdict == "inconsistent"
    assert "weight is 0" in check(problem, alpha=[0.5, 0.5, 0.1], b=0).diagnoses[0].message


def test_an_interior_point_answer_passes_with_no_solve():
    result = solve(sample(kernel="rbf"))
    report = check(result.problem, alpha=np.clip(result.alpha, 1e-7, 1 - 1e-7), b=result.intercept)
    assert report.passed
    assert not report.worst.solved


def test_the_objective_may_be_the_primal_or_the_dual_of_either_sign():
    for objective, verdict in {
        0.5: "optimal",
        -0.5: "optimal",
        0.52: "inconsistent",
        0.4: "inconsistent",
    }.items():
        assert check(PAIR, alpha=[0.5, 0.5], b=0, objective=objective).verdict == verdict
    assert "not halved" in check(PAIR, w=[1], b=0, objective=1).diagnoses[0].message
    assert check(PAIR, objective=0.6).verdict == "suboptimal"
    assert check(PAIR, objective=0.4).verdict == "inconsistent"
    assert check(PAIR, objective=0.5).unchecked == ("the model, of which nothing was given",)


@pytest.mark.parametrize(
    ("parts", "code"),
    [
        ({"alpha": [0.5, np.nan]}, "non_finite"),
        ({"w": [1], "b": np.inf}, "non_finite"),
        ({"w": [1], "objective": np.nan}, "non_finite"),
        ({"decision_values": [-np.inf, 1]}, "non_finite"),
        ({"alpha": [0.5]}, "shape"),
        ({"w": [1, 0]}, "shape"),
        ({"w": [1], "b": [0, 0]}, "shape"),
        ({"alpha": [0.5, 0.5], "support": [1, 2]}, "shape"),
        ({"alpha": [0.5, 0.5], "support": [1, 1]}, "shape"),
    ],
)
def test_what_is_not_a_model_is_invalid(parts, code):
    report = check(PAIR, **parts)
    assert (report.verdict, report.codes) == ("invalid", (code,))


@pytest.mark.parametrize("formulation", FORMULATIONS)
@pytest.mark.filterwarnings("error")
def test_junk_never_passes_and_never_crashes(formulation):
    result, rng = solve(sample(formulation, n=12)), np.random.default_rng(0)
    for size in (0, 1e-300, 1, 1e150, 1e308):
        for name, count in {"alpha": 12, "w": 3, "decision_values": 12}.items():
            report = check(
                result.problem,
                reference=result,
                diagnose=name == "alpha" or size == 1e308,
                b=size,
                **{name: size * rng.uniform(-0.1, 1, count)},
            )
            assert not report.passed, (size, name)
            json.dumps(report.to_dict(), allow_nan=False)
            assert str(report)


def test_support_and_column_vectors_are_read():
    problem = Problem([[-1], [3], [1]], [-1, 1, 1], kernel="linear")
    assert check(problem, alpha=[[0.5], [0.5]], support=[2, 0], w=[[1]], b=np.zeros(1)).verdict == "optimal"


@pytest.mark.parametrize(
    ("parts", "message"),
    [
        ({}, "nothing to judge"),
        ({"b": 0}, "nothing to judge"),
        ({"alphas": [1, 1]}, '"alphas" does not go with'),
        ({"probe_values": [1]}, "give probe"),
        ({"probe_values": [1], "probe": [[1, 2]]}, "probe has 2 features"),
        ({"w": ["one"]}, "must hold numbers"),
        ({"w": [1], "reference": solve(PAIR.replace(C=0.1))}, "this very problem"),
    ],
)
def test_misuse_is_refused(parts, message):
    with pytest.raises(InputError, match=message):
        check(PAIR, **parts)


def test_no_claim_is_right_where_there_is_no_solution():
    crossed = Problem([[0], [1], [2]], [1, -1, 1], kernel="linear", C=np.inf)
    crowded = Problem([[0], [1], [2], [3]], [-1, 1, 1, 1], formulation="nu-svc", nu=0.9)
    for report in (check(crossed, alpha=[1, 2, 1], b=0), check(crowded, decision_values=[-1, 1, 1, 1])):
        assert (report.verdict, report.codes) == ("infeasible", ("no_solution",))


def test_an_indefinite_kernel_is_undecided_unless_the_claim_is_not_even_stationary():
    result = solve(read_problem_file(CASES / "hard" / "sigmoid_indefinite.json").problem())
    report = check(result)
    assert (report.verdict, report.passed, report.failed) == ("undecided", False, False)
    assert check(result.problem, alpha=result.alpha, b=result.intercept + 3).codes == ("intercept",)
    with pytest.raises(AssertionError, match="indefinite"):
        assert_optimal(result)


@pytest.mark.parametrize(
    "name", ["C_1e-8", "C_1e10", "offset_1e6", "offset_1e8_rbf", "poly3_unscaled", "scale_1e-8"]
)
def test_extreme_problems(name):
    result = solve(read_problem_file(CASES / "hard" / f"{name}.json").problem())
    options = {"reference": result, "diagnose": False}
    assert check(result.problem, alpha=result.alpha, b=result.intercept, **options).passed
    assert check(result.problem, alpha=result.alpha / 2, b=result.intercept, **options).failed


def test_one_wild_target_does_not_loosen_the_tolerance():
    problem = sample("epsilon-svr")
    result = solve(problem.replace(y=np.r_[1e6, problem.y[1:]]))
    assert check(result.problem, w=result.w, b=result.intercept + 0.2).codes == ("intercept",)


def test_the_excess_is_split_into_its_three_parts():
    # alpha = 1/4 gives w = 1/2 and a dual of 3/8. With the best b the primal is 1/8 + 10, and with b = 1, 1/8 + 15.
    report = check(PAIR, alpha=[0.25, 0.25], b=1)
    assert vars(report.worst.excess) == pytest.approx(
        {"multipliers": 0.125, "weights": 9.625, "intercept": 5}
    )
    assert report.worst.worst_rows[0].row == 0


def test_the_report_says_what_was_not_checked_and_is_safe_to_show():
    report = assert_optimal(PAIR, w=[1])
    assert {"the multipliers (no alpha)", "the intercept (no b)"} <= set(report.unchecked)
    assert "w, which only" in check(PAIR.replace(kernel="rbf"), alpha=[1, 1], w=[1]).unchecked[0]
    assert not check(PAIR, w=[2])
    classes = Problem([[0], [1], [2]], ["<b>", "c", "d"], kernel="linear")
    assert "<b>" not in check(solve(classes))._repr_html_()
    with pytest.raises(AssertionError, match=r"SUBOPTIMAL(?s:.*)The optimal b is"):
        assert_optimal(PAIR, w=[1], b=0.5)
