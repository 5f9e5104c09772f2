"""The algebraic steps of proofs/, as polynomial identities in sympy: three terms, two features, every sign."""

from itertools import product

import pytest
import sympy as sp
from sympy import Matrix, Rational, symbols


def vector(name, size):
    return Matrix(symbols(f"{name}0:{size}", real=True))


def square(v):
    return v.dot(v)


def same(left, right):
    return sp.cancel(sp.expand(left - right)) == 0


N = 3
PHI = Matrix.hstack(*(vector(f"phi{i}_", 2) for i in range(N)))  # A column for each term.
K = PHI.T * PHI
w, alpha, m, C, xi = vector("w", 2), vector("alpha", N), vector("m", N), vector("C", N), vector("xi", N)
b, d, delta, theta = symbols("b d delta theta", real=True)
signs = pytest.mark.parametrize(
    "y", [Matrix(y) for y in product([1, -1], repeat=N)], ids=lambda y: str(list(y))
)


def weights(a, y):
    return PHI * y.multiply_elementwise(a)


def dual(a, y):
    return m.dot(a) - square(weights(a, y)) / 2


def shortfall(w, intercepts, y):
    return m - y.multiply_elementwise(PHI.T * w + Matrix(intercepts))


def test_distance_and_midpoint():
    x, other = vector("x", 2), vector("v", 2)
    f = w.dot(x) + b
    foot = x - f * w / square(w)
    assert same(w.dot(foot) + b, 0) and same(square(x - foot), f**2 / square(w))
    assert same(square((w + other) / 2), (square(w) + square(other)) / 2 - square(w - other) / 4)


def test_hulls():
    sigma, apart = symbols("sigma apart", positive=True)
    D = 2 * sigma - sigma**2 * apart**2 / 2
    (best,) = sp.solve(D.diff(sigma), sigma)
    assert same(best, 2 / apart**2) and same(D.subs(sigma, best), 2 / apart**2)
    p, q = Matrix([Rational(45, 10), Rational(15, 10)]), Matrix([Rational(14, 10), Rational(2, 10)])
    normal = 2 * (p - q) / square(p - q)
    assert [*normal, 1 - normal.dot(p), 2 / square(p - q)] == [Rational(k, 113) for k in (62, 26, -205, 20)]


@signs
@pytest.mark.parametrize("group", [(0, 0, 0), (0, 1, 1)])
def test_gap_identity(y, group):
    """With xi standing for max(0, r). Setting C = 0 leaves eq:soft-lagrangian and eq:completed-square."""
    bs, ds = vector("b", 2), vector("d", 2)
    r = shortfall(w, [bs[g] for g in group], y)
    primal = square(w) / 2 + C.dot(xi) + ds.dot(bs)
    residual = [ds[g] - sum(y[i] * alpha[i] for i in range(N) if group[i] == g) for g in range(2)]
    parts = square(w - weights(alpha, y)) / 2 + C.dot(xi) - alpha.dot(r) + bs.dot(Matrix(residual))
    assert same(primal - dual(alpha, y), parts)


@signs
def test_shortfall_is_the_slope_of_the_lagrangian(y):
    r, scores = shortfall(weights(alpha, y), [b] * N, y), PHI.T * weights(alpha, y)
    lagrangian = dual(alpha, y) + b * (d - y.dot(alpha))
    for i in range(N):
        assert same(lagrangian.diff(alpha[i]), r[i])
        assert same(r[i], y[i] * (y[i] * m[i] - scores[i] - b))


def test_kernel_identities():
    x, z = vector("x", 2), vector("z", 2)
    assert same(x.dot(z) ** 2, sum(x[a] * x[c] * z[a] * z[c] for a in range(2) for c in range(2)))
    gamma, apart = symbols("gamma apart", positive=True)
    assert same(-square(x - z), -square(x) - square(z) + 2 * x.dot(z))
    v = symbols("v", real=True)  # Measured from the smaller of the two points.
    integral = 2 * gamma * sp.integrate(sp.exp(gamma * v) * sp.exp(-gamma * (apart - v)), (v, -sp.oo, 0))
    assert sp.simplify(integral - sp.exp(-gamma * apart)) == 0
    assert round(float(sp.tanh(1) * sp.tanh(4) - sp.tanh(2) ** 2), 2) == -0.17
    assert Matrix(2, 2, lambda x, z: (x * z - 1) ** 2).det() == -1


def test_centring():
    mu, beta = vector("mu", 2), alpha
    moved, total = (PHI - mu * sp.ones(1, N)) * beta, sum(beta)
    assert same(square(PHI * beta) / 2, square(moved) / 2 + total * mu.dot(moved) + total**2 * square(mu) / 2)


@signs
def test_smo_step(y):
    i, j = 0, 1
    moved = alpha + delta * Matrix([-y[i] * y[j], 1, 0])
    errors, errors_after = (
        PHI.T * weights(a, y) + b * sp.ones(N, 1) - y.multiply_elementwise(m) for a in (alpha, moved)
    )
    eta, slope = K[i, i] + K[j, j] - 2 * K[i, j], y[j] * (errors[i] - errors[j])
    assert same(y.dot(moved), y.dot(alpha))
    assert same(dual(moved, y) - dual(alpha, y), slope * delta - eta * delta**2 / 2)
    for k in range(N):
        assert same(errors_after[k] - errors[k], sum(y[t] * (moved[t] - alpha[t]) * K[t, k] for t in (i, j)))
    assert same(y[j] * (errors_after[i] - errors_after[j]), slope - eta * delta)  # 0 at the peak: b_i = b_j.


def test_smo_peak():
    slope, eta = symbols("slope eta", positive=True)
    gain = slope * delta - eta * delta**2 / 2
    assert sp.solve(gain.diff(delta), delta) == [slope / eta]
    assert same(gain.subs(delta, slope / eta), slope**2 / (2 * eta))
    assert same(gain - slope * delta / 2, delta * (slope - eta * delta) / 2)
    assert round((1 - 1 / 99) ** 10, 2) == 0.90


@signs
def test_subgradient_gain(y):
    a, current = vector("a", N), weights(alpha, y)
    r = shortfall(current, [b] * N, y)
    balanced = y.dot(a - alpha)  # Zero for two feasible points.
    gain = theta * ((a - alpha).dot(r) + b * balanced) - theta**2 * square(current - weights(a, y)) / 2
    assert same(dual((1 - theta) * alpha + theta * a, y) - dual(alpha, y), gain)


def test_convergence_recursions():
    t = symbols("t", positive=True)
    rate = 2 / (t + 2)
    after = (1 - rate) * 2 / (t + 2) + rate**2 / 2  # In units of G^2.
    assert same(after, 2 * (t + 1) / (t + 2) ** 2)
    assert sp.factor(2 / (t + 3) - after).is_positive
    u = vector("u", 2)  # w stands for w_t - w*.
    telescope = (t - 1) * square(w) / 2 - t * square(w - u / t) / 2 + square(u) / (2 * t)
    assert same(u.dot(w) - square(w) / 2, telescope)


@pytest.mark.parametrize("y", [1, -1])
def test_reductions(y):
    s, z, rho, epsilon, share = symbols("s z rho epsilon share", real=True)
    assert same((y * z - epsilon) - y * (s + b), y * (z - s - b) - epsilon)  # epsilon-SVR
    assert same(0 - y * (s + (b - y * rho)), rho - y * (s + b))  # nu-SVC
    assert same(share / 2 * (b - rho) - share / 2 * (b + rho), -share * rho)
    assert same(y * z - y * (s + (b + y * epsilon)), y * (z - s - b) - epsilon)  # nu-SVR
    assert same(share / 2 * (b + epsilon) - share / 2 * (b - epsilon), share * epsilon)
    cost, r = symbols("cost r", positive=True)  # The squared hinge is the best of alpha r - alpha^2 / (4 C).
    gain = delta * r - delta**2 / (2 * cost) / 2
    assert sp.solve(gain.diff(delta), delta) == [2 * cost * r]
    assert same(gain.subs(delta, 2 * cost * r), cost * r**2)


@signs
def test_removal(y):
    other = vector("a", N)
    r, r_other = (shortfall(weights(a, y), [0] * N, y) for a in (alpha, other))
    assert same(square(weights(alpha, y) - weights(other, y)), (alpha - other).dot(r_other - r))
