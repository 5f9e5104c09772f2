"""What must hold of any SVM, over solvers, kernels and formulations, measured without the package's verifier."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import Phase, assume, find, given, settings
from hypothesis import strategies as st
from sklearn import svm
from textbook import PRECISE, SOLVERS, kernel_matrix, overlap, run

from scratchsvm import certify, solve
from scratchsvm.solvers.pair_rules import RULES
from scratchsvm.solvers.steps import feature_spread, shortfall_scale
from scratchsvm.testing.strategies import MODERATE_COSTS, hard_margin_problems, problems

#: The relative error of the plain floating-point sums in these tests, with room to spare.
ROUNDING = 1e-13


def measured(problem, certificate):
    """Return the program, alpha, the shortfalls, |w|^2, and the rounding error of a shortfall."""
    program, alpha = problem.program(), certificate.kkt.alpha
    K, beta = kernel_matrix(problem)[np.ix_(program.row, program.row)], program.y * alpha
    b = program.per_term(certificate.intercepts)
    noise = ROUNDING * (abs(K) @ alpha + abs(b) + abs(program.m)).max()
    return program, alpha, program.m - program.y * (K @ beta + b), beta @ K @ beta, noise


def assert_feasible(program, alpha, accuracy):
    assert (alpha >= 0).all() and (alpha <= program.cap * (1 + ROUNDING)).all()
    for members, d in zip(program.members, program.d, strict=True):
        assert abs(program.y[members] @ alpha[members] - d) <= accuracy * max(alpha.sum(), program.cost.min())


@pytest.mark.parametrize("solver", ["auto", "exact"])
@given(problems() | hard_margin_problems())
def test_kkt_conditions_hold_row_by_row(solver, problem):
    result = solve(problem, solver)
    program, alpha, r, _, noise = measured(problem, result.certificate)
    assert result.status == "optimal"
    assert_feasible(program, alpha, ROUNDING)
    slack = 1e-6 * result.certificate.unit + noise
    assert (r[alpha < program.cap * (1 - ROUNDING)] <= slack).all()
    assert (r[alpha > ROUNDING * alpha.max()] >= -slack).all()


@pytest.mark.parametrize("solver", ["primal", "dual"])
@given(problems(costs=MODERATE_COSTS))
def test_qp_solvers_meet_complementary_slackness(solver, problem):
    """An interior point is never exactly at a bound, so the conditions are taken as products."""
    program, alpha, r, squared_norm, _ = measured(problem, solve(problem, solver).certificate)
    assert_feasible(program, alpha, 1e-8)
    slack = 1e-7 * (squared_norm + program.cost.sum())
    assert (alpha * -r <= slack).all() and ((program.cap - alpha) * r <= slack).all()


@pytest.mark.parametrize("rule", RULES)
@given(problems(costs=MODERATE_COSTS, kernels=["linear", "rbf", "laplacian"], variants=True))
def test_smo_stops_with_the_kkt_violation_it_promises(rule, problem):
    result = solve(problem, "smo", rule=rule)
    program, alpha, r, _, noise = measured(problem, result.certificate)
    assert result.fit.effort.stop == "converged"
    assert_feasible(program, alpha, 1e-11)
    tolerance = 1e-3 * shortfall_scale(program, feature_spread(program.gram()), typical=True) + noise
    slope, beta = program.y * (r - program.ridge * alpha), program.y * alpha
    rising, falling = (
        np.where(beta < program.high, slope, -np.inf),
        np.where(beta > program.low, slope, np.inf),
    )
    violations = [rising[g].max() - falling[g].min() for g in program.members]
    assert max(violations or [rising.max(), -falling.min()]) <= tolerance
    if not program.squared:  # proofs/smo-convergence.md, eq:smo-gap
        assert result.objective.width <= tolerance * program.cost.sum() / (2 if program.groups else 1) + 1e-12


@given(problems(), st.randoms())
def test_weak_duality_for_any_feasible_points(problem, random):
    program, rng = problem.program(), np.random.default_rng(random.getrandbits(32))
    K = kernel_matrix(problem)[np.ix_(program.row, program.row)]
    beta = program.y * program.feasible_start()
    for _ in range(20):  # A random walk that keeps the equalities.
        i, j = rng.choice(program.members[rng.integers(program.groups)], 2)
        move = rng.random() * min(program.high[i] - beta[i], beta[j] - program.low[j])
        beta[i] += move
        beta[j] -= move
    coef, b = rng.normal(size=len(program)) * rng.choice([0, 0.1, 1]), rng.normal(size=program.groups)
    hinge = np.maximum(program.m - program.y * (K @ coef + b[program.group]), 0)
    primal = coef @ K @ coef / 2 + program.cost @ hinge + program.d @ b
    dual = program.t @ beta - beta @ K @ beta / 2
    optimum = solve(problem).objective
    assert dual <= optimum.upper + ROUNDING * (abs(beta) @ abs(K) @ abs(beta) + abs(program.t) @ abs(beta))
    assert optimum.lower <= primal + ROUNDING * (abs(primal) + program.cost.sum())


@given(problems())
def test_every_solver_brackets_the_exact_optimum(problem):
    exact = run(problem, "exact")
    for name in SOLVERS:
        result = run(problem, name)
        assert overlap(result.objective, exact.objective), name
        assert overlap(result.certificate.optimal_intercepts, exact.certificate.optimal_intercepts), name
        if result.fit.effort.stop != "converged" and result.status != "optimal":
            assert "relative gap" in result.fit.notes[0], name


@pytest.mark.parametrize("name", PRECISE)
@given(problems(costs=MODERATE_COSTS))
def test_strong_duality(name, problem):
    certificate = run(problem, name).certificate
    program, alpha, r, squared_norm, _ = measured(problem, certificate)
    primal = squared_norm / 2 + program.cost @ np.maximum(r, 0) + program.d @ certificate.intercepts
    dual = program.m @ alpha - squared_norm / 2
    assert primal == pytest.approx(dual, rel=1e-7, abs=1e-7 * program.cost.sum())
    assert certificate.dual == pytest.approx(dual, rel=1e-7, abs=1e-7 * program.cost.sum())


@pytest.mark.parametrize("name", [*PRECISE, "smo"])
@given(hard_margin_problems(kernels=["linear"]))
def test_margin_is_the_measured_width_of_the_empty_band(name, problem):
    result = solve(problem, "smo", tolerance=1e-8) if name == "smo" else run(problem, name)
    heights = problem.X @ result.w / np.linalg.norm(result.w)  # Along the normal, in units of length.
    lowest, highest = heights[problem.y > 0].min(), heights[problem.y < 0].max()
    assert result.margin == pytest.approx(lowest - highest, rel=1e-6)
    assert -result.intercept / np.linalg.norm(result.w) == pytest.approx((lowest + highest) / 2, abs=1e-6)


@given(problems(formulations=["c-svc", "nu-svc"], costs=st.sampled_from([10.0, 1.0, 100.0])))
def test_free_support_vectors_lie_half_a_margin_from_the_boundary(problem):
    result = solve(problem)
    program, alpha, _, squared_norm, _ = measured(problem, result.certificate)
    free = (alpha > 0) & (alpha < program.cap * (1 - ROUNDING))
    assume(free.any() and squared_norm > 1e-4)
    K, coef = kernel_matrix(problem), result.fit.coef
    distances = problem.y * (K @ coef + result.intercept) / np.sqrt(coef @ K @ coef)
    assert distances[free] == pytest.approx(result.margin / 2, rel=1e-5)


PEERS = {
    "c-svc": (svm.SVC, ["C"]),
    "nu-svc": (svm.NuSVC, ["nu"]),
    "epsilon-svr": (svm.SVR, ["C", "epsilon"]),
    "nu-svr": (svm.NuSVR, ["C", "nu"]),
    "one-class": (svm.OneClassSVM, ["nu"]),
}


@pytest.mark.parametrize("formulation", PEERS)
@given(st.data())
def test_agreement_with_scikit_learn(formulation, data):
    problem = data.draw(problems(formulations=[formulation], costs=MODERATE_COSTS))
    program, K, best = problem.program(), kernel_matrix(problem), solve(problem)
    # scikit-learn fails where an intercept is unbounded, and for nu-SVC where it would divide by rho = 0.
    assume((abs(program.d) < (1 - 1e-9) * np.bincount(program.group, program.cost)).all())
    assume(formulation != "nu-svc" or best.certificate.length > 0.1)
    kind, names = PEERS[formulation]
    rows = np.repeat(
        np.arange(len(K)), problem.weight.astype(int)
    )  # Its nu forms scale weights their own way.
    peer = kind(
        kernel="precomputed", tol=1e-7, **{name: getattr(problem.formulation, name) for name in names}
    )
    peer.fit(K[np.ix_(rows, rows)], problem.y[rows])
    coef = np.bincount(rows[peer.support_], peer.dual_coef_[0], len(K))
    rho = problem.formulation.nu * len(rows) / abs(coef).sum() if formulation == "nu-svc" else 1.0
    coef, b = rho * coef, rho * peer.intercept_[0]
    alpha = np.maximum(program.y * coef[program.row], 0)
    dual = program.m @ alpha - coef @ K @ coef / 2
    # LIBSVM keeps the kernel in float32, which moves each score by this much.
    float32 = 2.0**-23 * (abs(K) @ abs(coef)).max()
    slack = (1e-7 + float32) * program.cost.sum()
    assert dual == pytest.approx(best.objective.mid, abs=slack)

    # Where nu times the weight is a whole number, the last bit of nu decides between an interval and its end.
    scores = (K @ best.certificate.coef)[program.row]
    less, more = (
        replace(program, nu=program.nu * f).optimal_intercepts(scores) for f in (1 - 1e-9, 1 + 1e-9)
    )
    free_play = (np.maximum(less.upper, more.upper) - np.minimum(less.lower, more.lower)).max()
    for name in SOLVERS:
        ours = run(problem, name).certificate
        assert ours.objective.lower - slack <= dual <= ours.objective.upper + slack, name
        # proofs/kkt.md, eq:distance-bound for the scores; an intercept moves no more than the scores do.
        apart = np.sqrt(2 * slack) + np.sqrt(2 * (abs(best.objective.mid - ours.dual) + slack))
        allowed = apart * np.sqrt(K.diagonal().max()) + slack
        assert abs(K @ (ours.coef - coef)).max() <= allowed, name
        assert abs(ours.intercepts.mean() - b) <= allowed + free_play + slack, name


@given(problems(formulations=["c-svc"], costs=MODERATE_COSTS), st.data())
def test_certificate_rejects_damaged_solutions(problem, data):
    best = solve(problem)
    alpha, b, K = best.alpha, best.intercept, kernel_matrix(problem)
    assume(best.certificate.length > 1e-3)
    assert certify(problem, alpha, b=b).objective.relative_width < 1e-6
    size = data.draw(st.sampled_from([1e-1, 1e-3]))
    # A row whose multiplier matters: moving it moves w.
    row = data.draw(
        st.sampled_from(np.flatnonzero((alpha > 1e-3 * alpha.max()) & (K.diagonal() > 0.01)).tolist())
    )
    only = np.arange(len(alpha)) == row
    damaged = {
        "intercept": (alpha, best.intercept_interval.upper + size),
        "shrunk": (alpha * (1 - size), b),
        "stretched": (alpha * (1 + size), b),
        "pruned": (np.where(only, 0, alpha), b),
        "negative": (np.where(only, -alpha, alpha), b),
        "beyond the box": (np.where(only, problem.program().cap * (1 + size), alpha), b),
        "zero": (0 * alpha, b),
    }
    for name, (bad_alpha, bad_b) in damaged.items():
        result = certify(problem, bad_alpha, b=bad_b)
        assert result.status == "approximate", name
        assert overlap(result.objective, best.objective), name


@pytest.mark.parametrize(
    "wanted",
    [
        lambda p: len(np.unique(p.X, axis=0)) < len(np.unique(np.c_[p.X, p.y], axis=0)),
        lambda p: len(p.y) >= 10 and min((p.y > 0).sum(), (p.y < 0).sum()) == 1,
        lambda p: p.formulation.C >= 1e8,
        lambda p: p.formulation.C <= 1e-8,
    ],
    ids=["contradictory duplicates", "imbalance", "huge C", "tiny C"],
)
def test_strategies_reach_the_awkward_cases(wanted):
    quick = settings(max_examples=200, phases=[Phase.generate])
    assert wanted(find(problems(formulations=["c-svc"]), wanted, settings=quick))
