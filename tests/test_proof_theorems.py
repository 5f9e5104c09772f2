"""The inequalities and examples of proofs/, tried on exact solutions."""

from fractions import Fraction

import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from textbook import kernel_matrix

from scratchsvm import Problem, solve
from scratchsvm.testing.strategies import MODERATE_COSTS, hard_margin_problems, problems


@given(problems(costs=MODERATE_COSTS), st.data())
def test_the_best_intercepts_are_a_weighted_quantile(problem, data):
    program = problem.program()
    scores = np.array(
        data.draw(st.lists(st.integers(-3, 3), min_size=len(program), max_size=len(program))), float
    )
    best = program.optimal_intercepts(scores)
    for g, members in enumerate(program.members):
        kinks = (program.t - scores)[members]

        def loss(b, members=members, kinks=kinks, share=program.shares[g]):
            hinges = np.maximum(program.y[members] * (kinks - b), 0)
            return Fraction(program.weight[members] @ hinges) + share * Fraction(b)

        least = min(map(loss, kinks))
        for b in [*kinks, *(kinks + 0.5), *(kinks - 0.5)]:
            assert (loss(b) == least) == (b in best[g])


@pytest.mark.parametrize(
    ("x", "w", "intercepts"),
    [([0, 1, 2], 0.1, [0.8, 0.9]), ([-1, 1, 2], 0.2, [0.6, 0.8]), ([-1, 1], 0.2, [-0.8, 0.8])],
)
def test_the_examples_of_an_interval_of_intercepts(x, w, intercepts):
    result = solve(Problem(np.c_[x], [-1, 1, 1][: len(x)], kernel="linear", C=0.1), "exact")
    assert result.alpha == pytest.approx([0.1, 0.1, 0][: len(x)])
    found = [result.w[0], result.intercept_interval.lower, result.intercept_interval.upper]
    assert found == pytest.approx([w, *intercepts])


@given(hard_margin_problems())
def test_a_large_enough_cost_is_a_hard_margin(problem):
    hard = solve(problem, "exact")
    soft = solve(problem.replace(C=hard.alpha.max()))
    assert soft.objective.mid == pytest.approx(hard.objective.mid)
    assert hard.alpha.sum() == pytest.approx(4 / hard.margin**2)


@given(problems(kernels=["linear"], costs=MODERATE_COSTS))
def test_the_primal_optimum_lies_in_the_span_of_the_rows(problem):
    wide = np.tile(problem.X, 5) * np.arange(1, 5 * problem.n_features + 1) / 4
    w = solve(problem.replace(X=wide), "primal").certificate.w
    assert wide.T @ np.linalg.lstsq(wide.T, w)[0] == pytest.approx(w, abs=1e-6)


@given(problems(formulations=["nu-svc", "nu-svr", "one-class"]))
def test_what_nu_bounds(problem):
    result = solve(problem, "exact")
    kkt, program, share = result.certificate.kkt, problem.program(), problem.weight / problem.weight.sum()
    assume(problem.task != "regression" or result.fit.extra > 1e-9)
    errors, support = (np.unique(program.row[mask]) for mask in (kkt.shortfall > 1e-9, kkt.alpha > 0))
    assert share[errors].sum() - 1e-12 <= problem.formulation.nu <= share[support].sum() + 1e-12


def test_the_largest_nu():
    X, y = np.c_[[0, 1, 2, 3]], [-1, 1, 1, 1]
    statuses = [solve(Problem(X, y, formulation="nu-svc", nu=nu)).status for nu in (0.5, 0.5001)]
    assert statuses == ["optimal", "infeasible"]


def mistakes(problem):
    """Say for each row whether the model trained without it gets it wrong."""
    wrong = []
    for i in range(problem.n_samples):
        without = solve(problem.replace(sample_weight=problem.weight * (np.arange(problem.n_samples) != i)))
        wrong.append(problem.y[i] * without.decision_function(problem.X[[i]])[0] <= 0)
    return np.array(wrong)


@pytest.mark.parametrize("C", [3, np.inf])
@pytest.mark.parametrize("seed", range(3))
def test_leave_one_out_bounds(C, seed):
    y = np.resize([1, -1], 16)
    X = np.random.default_rng(seed).normal(size=(16, 2)) + 0.6 * y[:, None]
    problem = Problem(X, y, gamma=0.3, C=C)
    result, wrong = solve(problem, "exact"), mistakes(problem)
    assert result.certificate.kkt.free.any() and wrong.any() and not result.alpha.all()
    assert result.alpha[wrong].all()

    problem = problem.replace(intercept=False)
    result, wrong, diagonal = solve(problem, "exact"), mistakes(problem), kernel_matrix(problem).diagonal()
    assert (result.alpha * diagonal >= y * result.decision_function(X))[wrong].all()
    assert np.isfinite(C) or wrong.sum() <= diagonal.max() * (2 / result.margin) ** 2
