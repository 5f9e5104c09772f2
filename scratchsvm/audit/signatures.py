"""Faults that show in the claim's own numbers: the formula behind a wrong b, and what is amiss with alpha."""

from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np

from scratchsvm.arrays import Vector, first_copy
from scratchsvm.audit import estimates
from scratchsvm.audit.claim import Claim, Diagnosis
from scratchsvm.audit.multipliers import repaired
from scratchsvm.audit.trial import NU_TOO_SMALL, Trial
from scratchsvm.rounding import Ball, Interval

#: A formula explains b if it gives it to this share of the margin, which chance seldom does.
FORMULA_MATCH = 1e-5
#: A threshold for "support vector" cuts off alphas no larger than this share of the largest.
PRUNED_SHARE = 0.2


def shifted_values(trial: Trial) -> Diagnosis:
    """Describe reported values that are right but for a constant."""
    view = next(view for view in trial.views if view.g.squared_norm is None)
    change = np.median(view.f - trial.optimum.g.values.mid[view.rows])
    off = change - np.clip(change, trial.optimum.low.mid, trial.optimum.high.mid)
    said = f"every value is {abs(off):.4g} too {'high' if off > 0 else 'low'}"
    return Diagnosis("intercept", f"The decision values are right but for the intercept: {said}.")


def constant_weight(trial: Trial, passes: Callable[[Claim], bool]) -> Diagnosis | None:
    """Test the intercept of a model that holds it as the weight of a last, constant feature."""
    w, constant = trial.claim.w, trial.case.constant
    if not constant or w is None or (best := trial.reference.w) is None:
        return None
    if not passes(Claim(w=np.append(w[:-1], best[-1]))):
        return None
    said = f"b = {w[-1] * constant:.6g} is wrong. The optimal b is {best[-1] * constant:.6g}."
    return Diagnosis("intercept", f"Your weights are right; the intercept is not. {said}")


def no_margin(trial: Trial) -> Diagnosis | None:
    """Where nu-SVC's optimal w is 0, a solver divides what it has left over by a rho that is left over too."""
    notes = trial.reference.notes if trial.divided and trial.solved else ()
    said = "The optimal w is 0, so this model is its solver's noise divided by rho."
    return next((Diagnosis("no_margin", said) for note in notes if NU_TOO_SMALL in note), None)


def intercept(trial: Trial, claim: Claim, passes: Callable[[Claim], bool]) -> Diagnosis:
    """Describe the intercept of a claim that passes without it."""
    if claim.alpha is None and claim.w is None:
        return shifted_values(trial)
    g = estimates.raw_values(trial.problem, claim)
    assert g is not None
    program, b = trial.scene.program, claim.b or 0.0
    g = g[program.origin]
    best = trial.reference.intercept_interval if trial.convexity.holds else None
    if best is None or not passes(
        replace(claim, b=float(best.mid))
    ):  # Far from the origin, b follows w closely.
        ends = program.optimal_intercepts(g[program.row])
        best = trial.problem.formulation.decode(ends)[0] if program.groups else Interval(0.0, 0.0)
    low, high = f"{best.lower:.6g}", f"{best.upper:.6g}"
    single = low == high or best.width <= FORMULA_MATCH * trial.scales.unit
    right = f"The optimal b is {best.mid:.6g}." if single else f"Any b in [{low}, {high}] is optimal."
    subject = "Your weights are" if claim.alpha is None else "Your multipliers are"
    formula = next(_formulas(trial, claim, g, b), "is wrong")
    return Diagnosis("intercept", f"{subject} right; the intercept is not. b = {b:.6g} {formula}. {right}")


def _formulas(trial: Trial, claim: Claim, g: Vector, b: float) -> Iterator[str]:
    """Yield the known wrong formulas that give this b."""
    program, allowed = trial.scene.program, FORMULA_MATCH * max(trial.scales.unit, abs(b))
    if b == 0:
        yield "looks as if it was never computed"
    if trial.problem.task != "classification":
        return
    y, residual = program.y, program.y - g
    formulas = {
        "is the mean of y - g over all rows, not over the free support vectors": residual.mean(),
        "is the mean of y - sign(g)": (y - np.sign(g)).mean(),
        "is the sum of y less the mean of g": y.sum() - g.mean(),
        "lies midway between the classes' extremes, which holds for a hard margin only": -(
            g[y > 0].min() + g[y < 0].max()
        )
        / 2,
    }
    alpha = None if claim.alpha is None else claim.alpha[program.origin]
    if alpha is not None and alpha.any():
        support = alpha > FORMULA_MATCH * alpha.max()
        name = "is the mean of y - g over all support vectors, though only the free ones are on the margin"
        formulas[name] = residual[support].mean()
    yield from (name for name, value in formulas.items() if abs(value - b) <= allowed)
    row = int(np.abs(residual - b).argmin())
    if abs(residual[row] - b) <= allowed:
        state = "which is not on the margin"
        if alpha is not None:
            state = "whose alpha is at C" if alpha[row] > alpha.max() / 1e3 else "whose alpha is 0"
        yield f"comes from row {trial.case.row(program.origin[row])}, {state}"


def in_multipliers(trial: Trial, passes: Callable[[Claim], bool]) -> Iterator[Diagnosis]:
    alpha = trial.claim.alpha
    if alpha is None or trial.own is None:
        return
    if alpha.any() and trial.convexity.holds:
        fit = trial.reference
        optimal = np.bincount(fit.rows, fit.alpha, len(alpha))
        lost = (alpha == 0) & (optimal != 0) & (np.abs(optimal) < np.abs(alpha[alpha != 0]).min())
        lost &= np.abs(optimal) <= PRUNED_SHARE * np.abs(alpha).max()
        restored = np.where(lost, optimal, alpha)
        if lost.any() and trial.scene.program.groups:  # Its own were a little different, as their sum shows.
            signs = estimates.coefficients(trial.problem, np.ones(len(alpha)))
            restored[lost] += signs[lost] * (signs @ (optimal - restored)) / lost.sum()
        if lost.any() and passes(Claim(alpha=restored)):
            said = (
                f"Small multipliers were set to 0: it is optimal once {lost.sum()} of them, up to "
                f"{np.abs(optimal[lost]).max():.3g}, are put back. Keep every alpha above 0."
            )
            yield Diagnosis("pruned", said)
            return
    if trial.backward is not None:  # Then alpha is feasible.
        yield from _unfinished(trial, passes)


def _unfinished(trial: Trial, passes: Callable[[Claim], bool]) -> Iterator[Diagnosis]:
    """Show a step that the solver should still have taken, having checked that it raises the dual."""
    assert trial.own is not None
    scene, program = trial.scene, trial.scene.program
    alpha = repaired(program, trial.own.terms)
    g = scene.expand(Ball(program.coef(alpha)), trial.own.view.g.times(trial.rho)).values.mid[program.row]
    slope = program.t - g - program.y * program.ridge * alpha  # Of the dual, along beta = y alpha.
    up, down = program.high - program.y * alpha, program.y * alpha - program.low
    rising, falling = np.where(up > 0, slope, -np.inf), np.where(down > 0, slope, np.inf)
    pairs = [[own[rising[own].argmax()], own[falling[own].argmin()]] for own in program.members]
    if pairs:
        i, j = terms = max(pairs, key=lambda pair: rising[pair[0]] - falling[pair[1]])
        violation, room, direction = rising[i] - falling[j], min(up[i], down[j]), np.array([1.0, -1.0])
    else:
        terms = [int(np.maximum(rising, -falling).argmax())]
        violation, direction = max(rising[terms[0]], -falling[terms[0]]), np.ones(1)
        room = (up if slope[terms[0]] > 0 else down)[terms[0]]
    if not violation > trial.tolerances.backward * trial.scales.unit * trial.rho:
        return
    curvature = direction @ program.gram().block(terms, terms) @ direction + program.ridge[terms].sum()
    step = min(room, violation / curvature) if curvature > 0 else room
    gain = step * (violation - step * curvature / 2)
    rows = " and ".join(str(trial.case.row(program.origin[program.row[term]])) for term in terms)
    evidence = (
        f"{'rows' if pairs else 'the alpha of row'} {rows} break{'' if pairs else 's'} the KKT conditions by "
        f"{violation / trial.rho:.3g}, and one more step there raises the dual by {gain:.3g}"
    )
    if duplicates := _skipped_duplicates(trial, passes):
        yield duplicates
        return
    if not alpha.any():
        said = "Every alpha is still 0. A fixed floor on the step does this where C is small or X is large."
        yield Diagnosis("stalled", said)
    said = (
        f"The multipliers are feasible but unfinished: {evidence}. "
        "An early stop or a stale cache leaves this, and so does solving another problem."
    )
    yield Diagnosis("early_stop", said)


def _skipped_duplicates(trial: Trial, passes: Callable[[Claim], bool]) -> Diagnosis | None:
    """Two copies of a point with opposite labels can rise together without moving w, until one is at its cap."""
    program, given = trial.scene.program, trial.claim.alpha
    if given is None or trial.problem.formulation.name != "c-svc" or not np.isfinite(program.cap).all():
        return None
    alpha, point, raised = given[program.origin], first_copy(program.X), []
    for copies in (np.flatnonzero(point == first) for first in np.flatnonzero(np.bincount(point) > 1)):
        sides = [copies[program.y[copies] == sign] for sign in (1, -1)]
        rooms = [np.maximum(program.cap[side] - alpha[side], 0) for side in sides]
        if (rise := min(room.sum() for room in rooms)) > 0:
            raised.append([trial.case.row(program.origin[side[0]]) for side in sides])
            for side, room in zip(sides, rooms, strict=True):
                alpha[side] += room * rise / room.sum()
    if not raised or not passes(Claim(alpha=np.bincount(program.origin, alpha, len(given)).astype(float))):
        return None
    said = (
        f"Rows {min(raised[0])} and {max(raised[0])} are one point with both labels. It is optimal once such "
        "pairs are raised to C. Their eta is 0: step to the end of the segment instead of skipping the pair."
    )
    return Diagnosis("duplicates", said)
