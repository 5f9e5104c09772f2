"""The four reference solvers: published figures, single steps, records, budgets and refusals."""

from fractions import Fraction
from itertools import pairwise, repeat

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.sparse import csr_array
from sklearn.datasets import load_svmlight_file
from textbook import overlap

from scratchsvm import RBF, DeclinedError, InputError, Problem, solve
from scratchsvm.limits import MAX_QP_ENTRIES, MAX_QP_TERMS
from scratchsvm.solvers import REFERENCE
from scratchsvm.solvers.pair_rules import RULES
from scratchsvm.solvers.pair_step import Term, step_alone, step_pair
from scratchsvm.solvers.qp import Scaled
from scratchsvm.solvers.tidying import tidied

#: Solver, options, and the relative width that it reaches with them.
METHODS = [
    ("primal", {}, 1e-6),
    ("dual", {}, 1e-6),
    ("smo", {}, 1e-3),
    ("subgradient", {}, 1e-2),
    ("subgradient", {"stochastic": True}, 1e-2),
]
methods = pytest.mark.parametrize(
    ("solver", "options", "width"), METHODS, ids=[*REFERENCE[:2], "smo", "batch", "pegasos"]
)


def blobs(n=30, apart=0.7, seed=0):
    y = np.resize([1.0, -1.0, 1.0], n)
    return np.random.default_rng(seed).normal(size=(n, 2)) + apart * y[:, None], y


@methods
def test_heart_scale(shared, solver, options, width):
    X, y = load_svmlight_file(shared / "small" / "heart_scale")
    result = solve(Problem(X, y, gamma=1 / 13), solver, **options)
    assert result.objective.lower - 5e-7 <= 100.877292 <= result.objective.upper + 5e-7
    assert result.objective.relative_width <= width
    assert result.fit.effort.stop == "converged"


@methods
@pytest.mark.parametrize("formulation", ["c-svc", "nu-svc", "epsilon-svr", "nu-svr", "one-class"])
def test_default_settings_converge_on_every_formulation(formulation, solver, options, width):
    X, y = blobs(12)
    problem = Problem(X, y + X[:, 0] * ("svr" in formulation), formulation=formulation, C=0.5, nu=0.6)
    result = solve(problem, solver, **options)
    assert result.fit.effort.stop == "converged"
    assert result.objective.relative_width <= width


@methods
def test_every_way_to_give_the_kernel(solver, options, width):
    X, y = blobs(12)
    sparse = csr_array(np.c_[X, np.zeros((12, 40))])
    for kernel, forms in {
        "rbf": [(RBF(0.5)(X), "precomputed"), (X, lambda A, B: RBF(0.5)(A, B)), (sparse, "rbf")],
        "linear": [(X @ X.T, "precomputed"), (sparse, "linear")],
    }.items():
        best = solve(Problem(X, y, kernel=kernel, gamma=0.5, C=0.2)).objective
        for data, given_as in forms:
            found = solve(Problem(data, y, kernel=given_as, gamma=0.5, C=0.2), solver, **options)
            assert found.certificate.dual == pytest.approx(best.mid, rel=width)
            assert found.certificate.primal == pytest.approx(best.mid, rel=width)


@methods
def test_the_intercept_is_not_penalised(solver, options, width):
    """The optimum is w = 1, b = -11, of value 1/2. With b^2 / 2 added it would be near 2."""
    result = solve(Problem([[10], [12]], [-1, 1], kernel="linear"), solver, **options)
    assert result.certificate.primal == pytest.approx(0.5, rel=width)


@pytest.mark.parametrize("solver", ["primal", "dual"])
@pytest.mark.parametrize(
    ("shift", "scale", "C"), [(1e6, 1, 1), (0, 1e-8, 1), (0, 1, 1e-8), (0, 1, 1e6), (0, 1e3, 1)]
)
def test_qp_solvers_are_centred_and_scaled(solver, shift, scale, C):
    for apart in (0.5, 4):
        X, y = blobs(apart=apart)
        result = solve(Problem(X * scale + shift, y, kernel="linear", C=C), solver)
        assert result.objective.relative_width <= 1e-6


@pytest.mark.parametrize("solver", ["primal", "dual", "smo"])
@pytest.mark.parametrize(("formulation", "nu"), [("one-class", 1e-9), ("one-class", 1), ("nu-svc", 2 / 3)])
def test_the_ends_of_nu(solver, formulation, nu):
    result = solve(Problem(*blobs(3), formulation=formulation, nu=nu), solver)
    assert result.objective.relative_width <= 1e-2
    assert abs(result.certificate.intercepts).max() < 100


def test_a_step_worked_by_hand():
    """x = 0 and 2 with labels -1 and +1, from alpha = 0: one step reaches w = 1, b = -1."""
    zero, one = Fraction(0), Fraction(1)
    move = step_pair(Term(-1, zero, one, one), Term(1, zero, one, -one), zero, zero, 4 * one, zero)
    half = Fraction(1, 2)
    assert (move.L, move.H, move.eta, move.alpha_i, move.alpha_j, move.b, move.gain) == (
        0,
        1,
        4,
        half,
        half,
        -1,
        half,
    )
    assert isinstance(move.b, Fraction)


small = st.integers(-6, 6).map(lambda whole: Fraction(whole, 2))
terms = st.builds(
    lambda y, share, C, error: Term(y, share * C, Fraction(C), error),
    st.sampled_from([1, -1]),
    st.sampled_from([Fraction(0), Fraction(1, 3), Fraction(1)]),
    st.integers(1, 3),
    small,
)


@given(terms, terms, small, small, small, small)
def test_a_step_is_the_best_point_of_its_segment(i, j, K_ii, K_ij, K_jj, b):
    """Exactly, and for any sign of the curvature."""

    def gain(alpha_i, alpha_j):
        u, v = i.y * (alpha_i - i.alpha), j.y * (alpha_j - j.alpha)
        return (b - i.error) * u + (b - j.error) * v - (K_ii * u * u + 2 * K_ij * u * v + K_jj * v * v) / 2

    move = step_pair(i, j, K_ii, K_ij, K_jj, b)
    line = [(i.alpha - i.y * j.y * (a - j.alpha), a) for a in (Fraction(k, 6) for k in range(-6, 25))]
    segment = [(alpha_i, alpha_j) for alpha_i, alpha_j in line if 0 <= alpha_i <= i.C and 0 <= alpha_j <= j.C]
    assert (move.L, move.H) == (segment[0][1], segment[-1][1])
    assert move.L <= move.alpha_j <= move.H
    assert i.y * move.alpha_i + j.y * move.alpha_j == i.y * i.alpha + j.y * j.alpha
    assert move.gain == gain(move.alpha_i, move.alpha_j) >= max(gain(*point) for point in segment)


def test_a_clipped_step_lands_exactly_on_the_bound():
    alpha, C = 0.2, 0.9
    assert alpha + (C - alpha) != C
    assert step_alone(Term(1, alpha, C, -100.0), 1.0).alpha_j == C
    assert step_pair(Term(-1, alpha, C, 100.0), Term(1, 0.0, 5.0, -100.0), 1.0, 0.0, 1.0, 0.0).alpha_i == C


@pytest.mark.parametrize("rule", RULES)
def test_zero_curvature_is_not_skipped(rule):
    result = solve(Problem([[1], [1]], [-1, 1], C=3), "smo", rule=rule)
    assert result.alpha.tolist() == [3, 3]


@pytest.mark.parametrize("rule", RULES)
def test_smo_records_tell_the_truth(rule):
    X, y = blobs()
    steps, K = [], RBF(0.5)(X)
    result = solve(Problem(X, y, gamma=0.5), "smo", rule=rule, on_step=steps.append)
    assert [step.number for step in steps] == list(range(1, result.fit.effort.steps + 1))
    assert steps[-1].gap == pytest.approx(result.certificate.primal - result.certificate.dual, abs=1e-9)
    for before, step in pairwise(steps):
        pair, move = [step.i, step.j], step.move
        assert set(np.flatnonzero(step.alpha != before.alpha)) <= set(pair)
        assert step.alpha[pair].tolist() == [move.alpha_i, move.alpha_j]
        assert move.eta == pytest.approx(2 - 2 * K[step.i, step.j])
        assert step.errors == pytest.approx((K @ (y * before.alpha) + before.move.b - y)[pair])
        assert 0 < move.gain == pytest.approx(step.dual - before.dual, abs=1e-12)
        assert step.evaluations >= before.evaluations + 2 * len(y)
        for k in pair:
            if 0 < step.alpha[k] < 1:  # The new b puts a free term on its margin.
                assert K[k] @ (y * step.alpha) + move.b == pytest.approx(y[k])


def test_better_rules_take_fewer_steps():
    problem = Problem(*blobs(80), C=10)
    steps = {rule: solve(problem, "smo", rule=rule).fit.effort.steps for rule in RULES}
    assert steps["second-order"] < steps["maximal-violating"] < min(steps["random"], steps["platt"])


def test_quiet_passes_stop_short_of_the_optimum():
    problem = Problem(*blobs(100, apart=3), kernel="linear", C=10)
    quiet = [solve(problem, "smo", quiet_passes=5, seed=seed) for seed in range(5)]
    assert max(result.certificate.kkt.worst for result in quiet) > 0.01
    assert "stalled" in [result.fit.effort.stop for result in quiet]
    assert all(solve(problem, "smo", seed=seed).certificate.kkt.worst <= 1e-3 for seed in range(5))


@pytest.mark.parametrize("options", [{"solver": "smo"}, {"solver": "subgradient", "stochastic": True}])
def test_the_seed_decides_the_run(options):
    first, again, other = (
        solve(Problem(*blobs()), seed=seed, max_steps=20, **options).alpha for seed in (1, 1, 2)
    )
    assert (first == again).all() and (first != other).any()


@pytest.mark.parametrize("formulation", ["c-svc", "nu-svc", "nu-svr"])
def test_subgradient_steps_are_feasible_and_meet_the_proved_rate(formulation):
    """proofs/subgradient-convergence.md, eq:descent-rate"""
    X, y = blobs(9)
    problem, steps = Problem(X, y + X[:, 0] * ("svr" in formulation), formulation=formulation), []
    solve(problem, "subgradient", tolerance=1e-6, max_steps=300, on_step=steps.append)
    program, optimum = problem.program(), solve(problem).objective.mid
    assert len(steps) > 5
    for before, step in pairwise(steps):
        assert [program.y[g] @ step.pulls[g] for g in program.members] == pytest.approx(program.d, abs=1e-12)
        assert step.alpha == pytest.approx((1 - step.rate) * before.alpha + step.rate * step.pulls)
        assert before.dual - 1e-12 <= step.dual <= optimum + 1e-12 <= step.primal + 2e-12
        assert optimum - step.dual <= 2 * program.cost.sum() ** 2 / (step.number + 2)


@methods
def test_a_solver_out_of_budget_says_so_with_its_gap(solver, options, width):
    steps = []
    result = solve(Problem(*blobs(), C=100), solver, max_steps=2, on_step=steps.append, **options)
    assert (result.status, result.fit.effort.stop, steps[-1].number) == ("approximate", "budget", 2)
    assert "ran out of budget after 2 steps, at a relative gap of" in result.fit.notes[0]
    assert overlap(result.objective, solve(Problem(*blobs(), C=100)).objective)


@pytest.mark.parametrize("solver", ["smo", "subgradient"])
def test_the_budget_in_kernel_values(solver):
    effort = solve(Problem(*blobs(), C=100), solver, max_evaluations=1000).fit.effort
    assert effort.stop == "budget" and 1000 <= effort.evaluations <= 1000 + 30 * 30


@pytest.mark.parametrize(
    "pairs", [(), repeat((0, 0)), [(0, 1), (2, 4)]], ids=["none", "endless", "two groups"]
)
def test_a_rule_that_finds_nothing_cannot_hang(pairs):
    result = solve(Problem(*blobs(), formulation="nu-svc"), "smo", rule=lambda *_: iter(pairs), max_steps=10)
    assert (result.fit.effort.stop, result.fit.effort.steps) == ("budget", 0)


@pytest.mark.parametrize(
    ("solver", "stop"), [("primal", "unbounded"), ("dual", "unbounded"), ("smo", "budget")]
)
def test_an_impossible_hard_margin_ends_without_an_upper_bound(solver, stop):
    result = solve(Problem([[0], [1], [3]], [1, -1, 1], kernel="linear", C=np.inf), solver, max_steps=100)
    assert result.fit.effort.stop == stop and result.objective.upper == np.inf


def test_an_indefinite_kernel():
    problem = Problem(*blobs(), kernel="sigmoid", gamma=2.0)
    for solver in ("primal", "dual"):
        with pytest.raises(DeclinedError, match="indefinite"):
            solve(problem, solver)
    for solver in ("smo", "subgradient"):
        assert solve(problem, solver).status == "nonconvex"
    assert solve(problem.replace(C=np.inf), "smo").fit.effort.stop == "unbounded"
    negative = Problem(-np.eye(2), [-1, 1], kernel="precomputed", squared=True)  # D(a, a) = 2 a + a^2 / 2
    for solver in ("smo", "subgradient"):
        assert solve(negative, solver).fit.effort.stop == "unbounded"


def test_subgradient_declines_what_it_cannot_descend():
    with pytest.raises(DeclinedError, match="finite C"):
        solve(Problem(*blobs(apart=5), C=np.inf), "subgradient")
    with pytest.raises(DeclinedError, match="bounded slope"):
        solve(Problem(*blobs(), squared=True), "subgradient", stochastic=True)


@pytest.mark.parametrize("solver", ["primal", "dual"])
def test_qp_solvers_refuse_a_large_matrix_by_its_size(solver):
    n = MAX_QP_TERMS + 1
    with pytest.raises(DeclinedError, match=f"{n:,} x {n:,}"):
        solve(Problem(*blobs(n)), solver)
    assert solve(Problem(*blobs(n), kernel="linear"), solver).objective.relative_width < 1e-6
    with pytest.raises(DeclinedError, match="entries"):
        solve(
            Problem(np.ones((2, MAX_QP_ENTRIES // 4 + 1)), [0, 1], kernel="linear", formulation="nu-svr"),
            solver,
        )


@methods
@pytest.mark.parametrize("form", [np.array, csr_array])
@pytest.mark.parametrize("formulation", ["c-svc", "nu-svr"])
def test_timestamps_have_the_optimum_of_the_same_rows_at_the_origin(
    formulation, form, solver, options, width
):
    X, y = blobs(12)
    X = np.round(X * 64) / 64  # So that the shift rounds nothing.
    near, far = (
        Problem(form(X + np.array([shift, 0])), y, formulation=formulation, kernel="linear", C=0.2)
        for shift in (0, 2.0**31)
    )
    result = solve(far, solver, **options)
    assert result.objective.relative_width <= width and overlap(result.objective, solve(near).objective)


def test_records_of_far_data_refer_to_the_rows_as_given():
    """One step reaches w = 1, with the boundary midway between the two points."""
    problem = Problem([[1e6], [1e6 + 2]], [-1, 1], kernel="linear")
    for solver in ("smo", "subgradient"):
        steps = []
        solve(problem, solver, on_step=steps.append)
        assert steps[-1].scores == pytest.approx([1e6, 1e6 + 2], abs=1e-6)
        assert steps[-1].intercepts == pytest.approx([-1e6 - 1], abs=1e-6)
        assert solver != "smo" or steps[-1].move.b == -1e6 - 1


@methods
def test_empty_columns_are_left_out(solver, options, width):
    X, y = blobs(12)
    wide = csr_array((X.ravel(), np.tile([7, 99_999], 12), np.arange(0, 25, 2)))
    found, narrow = (solve(Problem(data, y, kernel="linear", C=0.2), solver, **options) for data in (wide, X))
    assert found.w[[7, 99_999]] == pytest.approx(narrow.w, abs=width**0.5) and np.count_nonzero(found.w) == 2
    program = found.problem.program()
    assert Scaled(program).program.data.shape[1] == tidied(program, None)[0].data.shape[1] == 3


def test_one_wild_target_does_not_loosen_smo():
    X, _ = blobs()
    problem = Problem(X, np.r_[X[:-1, 0], 1e6], formulation="epsilon-svr")
    assert solve(problem, "smo").predict(X) == pytest.approx(solve(problem).predict(X), abs=0.01)


def test_tiny_features():
    """Two points at -+x have the margin 2 x."""
    problem = Problem([[-1e-60], [1e-60]], [-1, 1], kernel="linear", C=np.inf)
    for solver in ("primal", "dual", "smo"):
        assert solve(problem, solver).margin == pytest.approx(2e-60, rel=1e-9, abs=0)
    with pytest.raises(DeclinedError, match="Rescale"):
        solve(Problem([[-1e-160], [1e-160]], kernel="linear", formulation="one-class"), "dual")


@pytest.mark.parametrize(
    ("option", "value"),
    [
        *[("tolerance", value) for value in (np.nan, -1, "tight", None)],
        *[("max_steps", value) for value in (-1, None)],
        *[("seed", value) for value in (-1, 0.5)],
        ("quiet_passes", 0),
        ("on_step", 3),
        ("rule", ["platt"]),
    ],
)
def test_a_bad_option_is_named(option, value):
    with pytest.raises(InputError, match=option):
        solve(Problem(*blobs()), "smo", **{option: value})


@methods
@pytest.mark.parametrize("max_steps", [1e4, 10**12, np.inf])
def test_any_large_budget_is_taken(max_steps, solver, options, width):
    result = solve(Problem([[0], [1]], [-1, 1]), solver, max_steps=max_steps, **options)
    assert result.fit.effort.stop == "converged"


def test_an_unknown_rule_is_named():
    with pytest.raises(InputError, match="second-order"):
        solve(Problem(*blobs()), "smo", rule="best")
