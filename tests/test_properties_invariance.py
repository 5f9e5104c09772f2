"""Changes to a problem that must not change its answer, each where it holds, and examples where it does not."""

import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from textbook import PRECISE, SOLVERS, kernel_matrix, overlap, run

from scratchsvm import Problem, solve
from scratchsvm.testing.strategies import MODERATE_COSTS, hard_margin_problems, problems

solvers = st.sampled_from(list(SOLVERS))


def assert_same_model(problem, changed, name, *, moved=lambda X: X, sign=1, rounded=False):
    """Hold `name` and `auto` on the changed problem against `auto` on the first. `moved` maps its points."""
    before, K = solve(problem), kernel_matrix(problem)
    probe = np.vstack([problem.X, problem.X[:2] + 0.5])
    # Where the change itself rounds the data, the problems are equal only to about this.
    slack = 1e-10 * (abs(before.objective.mid) + problem.program().cost.sum() * (1 + K.max())) * rounded
    for solver in {name, "auto"}:
        after = run(changed, solver)
        assert overlap(before.objective, after.objective, slack), solver
        if problem.formulation.name == "nu-svc" and before.certificate.length < 1e-3:
            continue  # With w = 0 there is no classifier.
        first, second = before.decision_bounds(probe), after.decision_bounds(moved(probe))
        assert overlap(first, second if sign > 0 else -second, np.sqrt(slack)), solver
    after = solve(changed)
    assert before.status == after.status == "optimal"
    if before.certificate.optimal_intercepts.width.max(initial=0) < 1e-6 * before.certificate.unit:
        f = before.decision_function(probe)
        assert sign * after.decision_function(moved(probe)) == pytest.approx(f, abs=1e-5 * (1 + abs(f).max()))


def with_rows(problem, rows, **changes):
    return problem.replace(
        **{"X": problem.X[rows], "y": problem.y[rows], "sample_weight": problem.weight[rows]} | changes
    )


@given(problems(), solvers, st.data())
def test_row_order(problem, name, data):
    order = data.draw(st.permutations(range(problem.n_samples)))
    assert_same_model(problem, with_rows(problem, order), name)


@given(problems(formulations=["c-svc", "nu-svc", "epsilon-svr", "nu-svr"]), solvers)
def test_swapping_labels_or_negating_targets_negates_the_model(problem, name):
    assert_same_model(problem, problem.replace(y=-problem.y), name, sign=-1)


@given(problems(kernels=["linear", "rbf", "poly"], costs=MODERATE_COSTS), solvers, st.integers(0, 99))
def test_rotation(problem, name, seed):
    rotation, _ = np.linalg.qr(np.random.default_rng(seed).normal(size=(problem.n_features,) * 2))
    assume(solve(problem).certificate.length > 1e-3)  # Rounding turns w = 0 into noise of that size.
    rotated = problem.replace(X=problem.X @ rotation)
    assert_same_model(problem, rotated, name, moved=lambda X: X @ rotation, rounded=True)


@given(problems(kernels=["linear", "rbf", "laplacian"]), solvers, st.sampled_from([3.0, -1e4, 1e8]))
def test_shift(problem, name, shift):
    if problem.kernel.name == "linear":
        assume(problem.task != "one-class")
        shift = np.clip(shift, -1e4, 1e4)  # Further out, <w, x> + b cancels in the evaluation itself.
    assert_same_model(problem, problem.replace(X=problem.X + shift), name, moved=lambda X: X + shift)


@given(problems(), solvers)
def test_weight_is_repetition(problem, name):
    rows = np.repeat(np.arange(problem.n_samples), problem.weight.astype(int))
    assert_same_model(problem, with_rows(problem, rows, sample_weight=None), name)


@given(problems(formulations=["c-svc", "epsilon-svr"]) | hard_margin_problems(), st.sampled_from(PRECISE))
def test_removing_rows_that_are_no_support_vectors(problem, name):
    before = solve(problem, "exact")
    support = np.flatnonzero(before.alpha)
    assume(0 < len(support) < problem.n_samples)
    after = run(with_rows(problem, support), name)
    assert overlap(before.objective, after.objective)
    # The intercepts may gain room (proofs/leave-one-out.md), but the model stays optimal.
    assert overlap(before.decision_bounds(problem.X), after.decision_bounds(problem.X))


X = np.array([[0.0, 0.0], [1.0, 0.25], [0.5, 2.0], [2.0, 1.0], [3.0, 2.0], [5.0, 5.0]])
Y = np.array([-1, 1, -1, -1, 1, 1])
TURN = np.array([[0.6, 0.8], [-0.8, 0.6]])


@pytest.mark.parametrize(
    ("arguments", "changed"),
    [
        ({"kernel": "poly", "gamma": 1.0}, X + 3),
        ({"kernel": "linear", "formulation": "one-class"}, X + 3),
        ({"kernel": "linear", "intercept": False}, X + 3),
        ({"kernel": "laplacian", "gamma": 1.0}, X @ TURN),
        ({"kernel": "rbf", "gamma": "scale"}, X @ TURN),
        ({"kernel": "linear", "formulation": "nu-svc", "nu": 0.5}, X[:-1]),
    ],
)
def test_where_invariance_does_not_hold(arguments, changed):
    before, after = solve(Problem(X, Y, **arguments)), solve(Problem(changed, Y[: len(changed)], **arguments))
    assert len(changed) == len(X) or before.alpha[-1] == 0
    assert not overlap(before.objective, after.objective, 1e-3)
