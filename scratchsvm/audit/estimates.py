"""Guess the parameters that a wrong claim was trained with. A guess counts only once a repair confirms it."""

from typing import Any

import numpy as np

from scratchsvm.arrays import Vector
from scratchsvm.audit.claim import Claim
from scratchsvm.audit.trial import Trial
from scratchsvm.gram import Gram
from scratchsvm.kernels import Kernel
from scratchsvm.problem import Problem

#: A guess looks at no more rows than this.
FEW_ROWS = 200
#: Terms within this share of the margin from it are taken to be on it.
ON_MARGIN = 5e-3
#: gamma is sought within this many powers of ten of the right one, on a grid that is refined this often.
DECADES, REFINEMENTS = 3.0, 6


def coefficients(problem: Problem, alpha: Vector) -> Vector:
    return np.where(problem.label == 1, alpha, -alpha) if problem.task == "classification" else alpha


def raw_values(problem: Problem, claim: Claim) -> Vector | None:
    """Return <w, phi(x)> at every row, in plain floats, if the claim says what w is."""
    if claim.w is not None:
        return np.asarray(problem.X @ claim.w)
    if claim.alpha is None:
        return None
    gram = Gram(problem.kernel, problem.X, np.arange(problem.n_samples))
    return gram.product(coefficients(problem, claim.alpha))


def decision_values(problem: Problem, claim: Claim) -> Vector | None:
    g = raw_values(problem, claim)
    if g is None:
        return claim.decision_values
    return g + (claim.b or 0.0) if claim.b is not None or claim.alpha is None else None


def cost(trial: Trial, claim: Claim) -> float:
    problem, program = trial.problem, trial.scene.program
    if claim.alpha is not None and not program.squared:
        sizes, weight = np.abs(claim.alpha[program.origin]), program.weight[: trial.scene.n]
        return float((sizes / weight).max())
    values = decision_values(problem, claim)
    if values is None or program.groups == 2:
        return np.nan
    # f = C sum(terms that fall short) + any combination of the terms on the margin + b: a linear fit.
    f, gram = values[program.origin][program.row], program.gram()
    r = program.m - program.y * f
    near = 0 if program.squared else ON_MARGIN * trial.scales.unit
    pull = program.y * program.weight * (r > near) * (2 * r if program.squared else 1)
    free = np.flatnonzero(np.abs(r) < near)
    if len(free) > FEW_ROWS:
        return np.nan
    table = np.column_stack([gram.product(pull), gram.columns(free), np.ones(len(f))])
    if program.groups:  # The coefficients sum to zero.
        table, f = np.vstack([table, [pull.sum(), *np.ones(len(free)), 0]]), np.append(f, 0)
    return float(np.linalg.lstsq(table, f)[0][0]) if np.isfinite(table).all() else np.nan


def _free(problem: Problem, alpha: Vector) -> Any:
    """The rows whose alpha is clear of zero and of the largest, which may be the cap."""
    share = np.abs(alpha) / np.where(problem.weight > 0, problem.weight, np.inf)
    return np.flatnonzero((share > 1e-6 * share.max()) & (share < (1 - 1e-6) * share.max()))[:FEW_ROWS]


def epsilon(problem: Problem, claim: Claim) -> float:
    """Free support vectors lie on the tube."""
    f = decision_values(problem, claim)
    free = [] if claim.alpha is None else _free(problem, claim.alpha)
    return 0.0 if f is None or len(free) == 0 else float(np.median(np.abs(problem.y - f)[free]))


def nu(problem: Problem, alpha: Vector) -> float:
    """alpha sums to nu times its caps."""
    cap = getattr(problem.formulation, "C", 1.0)
    if problem.task == "classification":  # Dividing by rho moved the cap too.
        cap = (alpha / np.where(problem.weight > 0, problem.weight, np.inf)).max()
    return float(np.abs(alpha).sum() / (cap * problem.weight.sum()))


def with_gamma(kernel: Kernel, gamma: float) -> Kernel:
    return type(kernel)(**kernel.parameters | {"gamma": gamma})


def gamma(trial: Trial) -> float:
    """Return the gamma at which alpha best gives the reported values, or else puts its free rows on the margin."""
    problem, claim = trial.problem, trial.claim
    assert claim.alpha is not None
    coef, start = coefficients(problem, claim.alpha), problem.kernel.parameters["gamma"]
    if claim.decision_values is not None:
        rows, wanted = problem.X[:FEW_ROWS], claim.decision_values[:FEW_ROWS]
    else:
        free = _free(problem, claim.alpha)
        rows, wanted = problem.X[free], np.sign(coef[free]) * (problem.task == "classification")
        if problem.task == "regression":
            wanted = problem.y[free] - np.sign(coef[free]) * getattr(problem.formulation, "epsilon", 0.0)
    if len(wanted) < 3 or not coef.any():
        return float(start)
    vectors, coef = problem.X[coef != 0], coef[coef != 0]

    def misfit(power: float) -> float:
        g = with_gamma(problem.kernel, start * 10**power)(rows, vectors) @ coef
        return float(np.nan_to_num(np.std(g - wanted), nan=np.inf))

    powers = np.linspace(-DECADES, DECADES, 49)
    for _ in range(REFINEMENTS):
        best, step = min(powers, key=misfit), powers[1] - powers[0]
        powers = np.linspace(best - step, best + step, 13)
    return float(start * 10**best)
