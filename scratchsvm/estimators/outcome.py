"""What becomes of a fit that did not reach an optimum: an error if there is no model, and otherwise a warning."""

import math

import numpy as np

from scratchsvm.budget import USABLE_WIDTH
from scratchsvm.errors import InputError
from scratchsvm.fit import Fit, largest_nu
from scratchsvm.problem import Problem
from scratchsvm.result import Result


def infeasible_pair(problem: Problem) -> tuple[int, int] | None:
    """Return a pair that nu is too large for. The lightest class against the heaviest allows the least."""
    if problem.formulation.extra != "rho":
        return None
    taking_part = problem.label >= 0
    order = np.argsort(np.bincount(problem.label[taking_part], problem.weight[taking_part]))
    first, second = sorted(order[[0, -1]].tolist())
    return None if problem.program((first, second)).dual_feasible else (first, second)


def refuse_infeasible_nu(problem: Problem) -> None:
    """Refuse before any pair is trained."""
    if pair := infeasible_pair(problem):
        program, (first, second) = problem.program(pair), problem.classes[list(pair)]
        raise InputError(
            f"The specified nu is infeasible: for the classes {first} and {second} the largest feasible nu is "
            f"{largest_nu(program)!r}, twice the smaller one's share of their weight; got {float(program.nu)!r}. "
            'Lower nu, or use class_weight="balanced".'
        )


def refuse_infeasible(result: Result) -> None:
    for fit in result.fits:
        if fit.status == "infeasible":
            raise InputError(fit.notes[0] + _place(result, [fit]))


def complaint(result: Result, tol: float, max_iter: int, stops_at_tol: bool) -> str | None:
    """Say what is wrong with the worst pair, if anything is."""
    if _is_the_right_constant(result):
        return None
    found = [(fit, said) for fit in result.fits if (said := _complaint(fit, tol, max_iter, stops_at_tol))]
    if not found:
        return None
    found.sort(key=lambda entry: (-entry[0].objective.relative_width, -entry[0].certificate.gap))
    return found[0][1] + _place(result, [fit for fit, _ in found])


def _is_the_right_constant(result: Result) -> bool:
    """Where a constant fits every target the optimum is 0, and no width is small relative to that."""
    problem = result.problem
    if problem.task != "regression":
        return False
    certificate, targets = result.fit.certificate, problem.y[result.fit.rows]
    shortfall = certificate.kkt.shortfall
    uneven = np.ptp(targets - shortfall[: len(targets)])  # The spread of the model's values.
    return bool(
        np.ptp(targets) <= 2 * getattr(problem.formulation, "epsilon", 0.0)
        and certificate.convexity not in ("indefinite", "undecided")
        and max(uneven, shortfall.max()) <= USABLE_WIDTH * (certificate.unit if targets.any() else 1.0)
    )


def _complaint(fit: Fit, tol: float, max_iter: int, stops_at_tol: bool) -> str | None:
    certificate, effort = fit.certificate, fit.effort
    reached = f"The relative gap is {certificate.gap:.2g}"
    if math.isfinite(fit.objective.width):
        reached += f", and the optimal objective is proved to lie in {fit.objective}"
    elif certificate.convexity not in ("indefinite", "undecided"):
        reached = "No w that meets every constraint was found, so the gap is infinite"
    remedy = "scale the features, for instance with StandardScaler"
    if fit.status != "optimal" and effort.stop == "budget" and 0 <= max_iter <= effort.steps:
        return f"Solver terminated early (max_iter={max_iter}). {reached}. Raise max_iter, or {remedy}."
    if fit.status == "nonconvex" or certificate.convexity == "undecided":
        rounded = ["If they were computed in float32, use float64."] if certificate.assumptions else []
        return " ".join([*fit.notes, *rounded])
    if certificate.norm.lower == 0 and not fit.objective.upper < 0:
        if fit.formulation.extra == "rho":
            return " ".join(fit.notes)  # No margin is proved, and the model is divided by it.
        if fit.formulation.task == "one-class":
            return (
                "No plane was found that parts these rows from the origin, so the model cannot tell outliers. That "
                "is usual for the linear and poly kernels on centred features: use the rbf kernel."
            )
    # No `tol` is held against a fit that is proved as closely as doubles allow on large data.
    if fit.status == "optimal" or fit.objective.relative_width <= max(tol, USABLE_WIDTH):
        return None
    if stops_at_tol and effort.stop == "converged" and certificate.kkt.worst <= tol:
        return None
    easier = "Lower C" if hasattr(fit.formulation, "C") else "Raise nu"
    return (
        f"The solver {effort.solver} stopped after {effort.steps} steps, not proved to be within tol={tol:g} of "
        f"the optimum. {reached}. {easier}, or {remedy}."
    )


def _place(result: Result, fits: list[Fit]) -> str:
    if len(result.fits) == 1:
        return ""
    others = f", the worst of {len(fits)} such pairs" if len(fits) > 1 else ""
    return f" (Classes {fits[0].classes[0]} and {fits[0].classes[1]}{others}.)"
