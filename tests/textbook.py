"""SVMs as textbooks state them, sharing no code with the package: the yardstick of the property tests."""

import cvxpy as cp
import numpy as np
from sklearn.metrics.pairwise import pairwise_kernels

from scratchsvm import solve

#: Name: (solver, options). The first-order methods get short budgets; their bounds must hold wherever they stop.
SOLVERS = {
    "auto": ("auto", {}),
    "exact": ("exact", {}),
    "primal": ("primal", {}),
    "dual": ("dual", {}),
    "smo": ("smo", {"max_steps": 500}),
    "subgradient": ("subgradient", {"max_steps": 100}),
    "pegasos": ("subgradient", {"stochastic": True, "max_steps": 30}),
}
PRECISE = ["auto", "exact", "primal", "dual"]


def run(problem, name):
    solver, options = SOLVERS[name]
    return solve(problem, solver, **options)


def kernel_matrix(problem, X=None):
    kernel = problem.kernel
    return pairwise_kernels(problem.X if X is None else X, problem.X, metric=kernel.name, **kernel.parameters)


def overlap(first, second, slack=0.0):
    """Whether two enclosures of one quantity have a point in common."""
    return bool(np.all((first.lower <= second.upper + slack) & (second.lower <= first.upper + slack)))


def textbook_optimum(problem):
    """Return the optimal value and the scores <w, phi(x_i)>, from the formulation's own primal."""
    values, vectors = np.linalg.eigh(kernel_matrix(problem))
    phi = vectors * np.sqrt(np.maximum(values, 0))
    form, y, u = problem.formulation, problem.y, problem.weight
    w = cp.Variable(len(phi))
    b = cp.Variable() if getattr(form, "intercept", True) else 0
    f, total, constraints = phi @ w + b, u.sum(), []

    def penalty(slack):
        return u @ (cp.square(cp.pos(slack)) if getattr(form, "squared", False) else cp.pos(slack))

    if form.name == "c-svc" and np.isinf(form.C):
        loss, constraints = 0, [cp.multiply(y, f) >= 1]
    elif form.name == "c-svc":
        loss = form.C * penalty(1 - cp.multiply(y, f))
    elif form.name == "epsilon-svr":
        loss = form.C * penalty(cp.abs(y - f) - form.epsilon)
    elif form.name == "one-class":
        rho = cp.Variable()
        loss = penalty(rho - phi @ w) - form.nu * total * rho
    elif form.name == "nu-svc":
        rho = cp.Variable(nonneg=True)
        loss = penalty(rho - cp.multiply(y, f)) - form.nu * total * rho
    else:
        epsilon = cp.Variable(nonneg=True)
        loss = form.C * (penalty(cp.abs(y - f) - epsilon) + form.nu * total * epsilon)
    value = cp.Problem(cp.Minimize(cp.sum_squares(w) / 2 + loss), constraints).solve(cp.CLARABEL)
    return value, phi @ w.value


def textbook_value(problem, result):
    """Return the formulation's own objective at the decoded model, as a user would compute it."""
    fit, form, y, u = result.fit, problem.formulation, problem.y, problem.weight
    f = result.decision_function(problem.X)
    half_norm = fit.coef @ kernel_matrix(problem) @ fit.coef / 2
    power = 2 if getattr(form, "squared", False) else 1
    if form.name == "c-svc":
        return half_norm + form.C * u @ np.maximum(1 - y * f, 0) ** power
    if form.name == "epsilon-svr":
        return half_norm + form.C * u @ np.maximum(abs(y - f) - form.epsilon, 0) ** power
    if form.name == "one-class":
        return half_norm + u @ np.maximum(-f, 0) + form.nu * u.sum() * fit.intercept
    if form.name == "nu-svc":  # The reported model is divided by rho.
        rho, scale = fit.extra, fit.scale
        return scale**2 * half_norm + u @ np.maximum(rho - y * scale * f, 0) - form.nu * u.sum() * rho
    return half_norm + form.C * (u @ np.maximum(abs(y - f) - fit.extra, 0) + form.nu * u.sum() * fit.extra)
