"""Count failures on the hard problems:  python benchmarks/hard_cases.py

A failure is an exception, a wrong status, an objective off by more than 1e-6 of its size, or an intercept further
than 1e-6 of its size (or of 1) from the optimal ones. It is silent if the method reported success.
"""

import json
import warnings
from pathlib import Path

import cvxpy as cp
import numpy as np
from sklearn.metrics.pairwise import pairwise_kernels
from sklearn.svm import SVC

from scratchsvm import solve
from scratchsvm.formats.problem_file import read_problem_file

CASES = Path(__file__).parents[1] / "tests" / "cases" / "hard"
TOLERANCE = 1e-6


def gram(problem):
    return pairwise_kernels(problem.X, metric=problem.kernel.name, **problem.kernel.parameters)


def ours(problem):
    result = solve(problem)
    return result.status, result.objective.mid, result.intercept


def scikit_learn(tol):
    def method(problem):
        kept = problem.weight > 0
        settings = {"kernel": problem.kernel.name, "C": problem.formulation.C, **problem.kernel.parameters}
        model = SVC(tol=tol, max_iter=10**7, **settings).fit(
            problem.X[kept], problem.y[kept], problem.weight[kept]
        )
        beta, K = (
            model.dual_coef_[0],
            gram(problem)[np.ix_(kept, kept)][np.ix_(model.support_, model.support_)],
        )
        status = "stopped" if model.fit_status_ else "optimal"
        return status, np.abs(beta).sum() - beta @ K @ beta / 2, model.intercept_[0]

    return method


def plain_dual(back_end):
    def method(problem):
        y, C, alpha = problem.y, problem.formulation.C, cp.Variable(problem.n_samples, nonneg=True)
        constraints = [y @ alpha == 0] + ([alpha <= C * problem.weight] if C < np.inf else [])
        dual = cp.Problem(
            cp.Maximize(cp.sum(alpha) - cp.quad_form(alpha, np.outer(y, y) * gram(problem)) / 2), constraints
        )
        if not dual.is_dcp():
            return "nonconvex", None, None
        dual.solve(back_end)
        return dual.status.replace("unbounded", "infeasible"), dual.value, constraints[0].dual_value

    return method


def outcome(method, path):
    expected = json.loads(path.read_text())["expected"]
    try:
        status, objective, b = method(read_problem_file(path).problem())
    except Exception:
        return "failed"
    right = status == expected["status"]
    if right and status == "optimal":
        low, high = map(float, expected["intercept_interval"])
        right = abs(objective / float(expected["objective"]) - 1) <= TOLERANCE
        right &= max(low - b, b - high) <= TOLERANCE * max(1, abs(b))
    return "right" if right else "silent" if status == "optimal" else "failed"


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    methods = {
        "scikit-learn `SVC`, default tolerance": scikit_learn(1e-3),
        "scikit-learn `SVC`, `tol=1e-12`": scikit_learn(1e-12),
        "Plain cvxpy dual, OSQP": plain_dual("OSQP"),
        "Plain cvxpy dual, Clarabel": plain_dual("CLARABEL"),
        "scratchsvm, default settings": ours,
    }
    paths = sorted(CASES.glob("*.json"))
    print(f"| Method | Fails, of {len(paths)} | Of those, reported success |\n|---|---|---|")
    for name, method in methods.items():
        outcomes = [outcome(method, path) for path in paths]
        print(f"| {name} | {len(paths) - outcomes.count('right')} | {outcomes.count('silent')} |")
