"""The rule (docs/verdicts.md).

A claim must be finite, feasible and consistent with itself. It then passes if it is proved close to a model that is
exactly optimal for slightly moved margins (backward), or close to the optimum itself (forward). It fails if it is
proved far from the optimum and no such model was found. Otherwise it is undecided.
"""

from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from scratchsvm.audit import consistency
from scratchsvm.audit.claim import Diagnosis, non_finite
from scratchsvm.audit.distance import ZERO, distance, largest
from scratchsvm.audit.multipliers import infeasibilities
from scratchsvm.audit.trial import Trial
from scratchsvm.rounding import Interval
from scratchsvm.summary import digits_of
from scratchsvm.verify.certificate import MODEL_TOLERANCE

Verdict = Literal[
    "optimal", "within_tolerance", "undecided", "suboptimal", "inconsistent", "infeasible", "invalid"
]
PASSING = ("optimal", "within_tolerance")

#: Where only one of the two errors can be measured, healthy fits reach several times its tolerance.
ONE_ERROR_ALONE = 10.0


@dataclass(frozen=True)
class Ruling:
    verdict: Verdict
    reason: str
    faults: tuple[Diagnosis, ...] = ()


def rule(trial: Trial) -> Ruling:
    if refusal := screen(trial):
        return refusal
    ruling = _weigh(trial) if trial.views else _weigh_objective(trial)
    if ruling.verdict in PASSING and (fault := consistency.stray_intercept(trial)):
        return Ruling("inconsistent", "Its parts describe different models.", (fault,))
    if trial.views and not ruling.faults and (fault := consistency.wrong_objective(trial)):
        if ruling.verdict == "suboptimal":
            return Ruling(ruling.verdict, ruling.reason, (fault,))
        return Ruling("inconsistent", "The reported objective is not this model's.", (fault,))
    return ruling


def screen(trial: Trial) -> Ruling | None:
    """Return the ruling on a claim that is not even a candidate."""
    case = trial.case
    if faults := [fault for fault in case.faults if fault.code == "shape"] + non_finite(case.claim):
        return Ruling("invalid", "This is not a model.", tuple(faults))
    if not trial.scene.program.dual_feasible:
        return _no_solution(trial)
    if trial.own and (
        faults := infeasibilities(case, trial.scene, trial.scales, trial.tolerances.feasibility)
    ):
        return Ruling("infeasible", "The multipliers break the constraints.", tuple(faults))
    if faults := [*case.faults, *consistency.disagreements(trial)]:
        return Ruling("inconsistent", "Its parts describe different models.", tuple(faults))
    return None


def _weigh(trial: Trial) -> Ruling:
    tolerances, stationary = trial.tolerances, trial.passes_by_own_alpha()
    if not trial.convexity.holds:
        return _without_convexity(trial)
    if stationary:
        return _passed(trial, backward=True)
    if trial.reference.status == "infeasible":
        return _no_solution(trial)
    forward = trial.measure_forward()
    if forward.upper <= tolerances.forward:
        return _passed(trial, backward=False)
    blind = trial.views[0].name == "probe_values"
    if not trial.own and not blind and trial.passes_by_found_alpha():
        return _passed(trial, backward=True)

    degenerate = trial.divided and not trial.reference.certificate.norm.lower > 0
    if degenerate and not np.ptp(trial.views[0].f) > tolerances.forward:
        return Ruling("undecided", "The optimal w may be 0, and then nu-SVC has no margin to divide by.")
    beyond = _probes_convict(trial, forward) if blind else forward.lower > tolerances.forward
    if beyond and (trial.backward or forward).lower > tolerances.backward:
        said = (
            f"It is at least {_ends(forward)[0]} from the optimum; the tolerance is {tolerances.forward:g}."
        )
        return Ruling("suboptimal", said)
    if blind and forward.lower > tolerances.forward:
        return Ruling(
            "undecided", "Probe values alone cannot show whether an error of this size is harmless."
        )
    return Ruling(
        "undecided", "The proved bounds are too wide to put its error on either side of the tolerance."
    )


def _probes_convict(trial: Trial, forward: Interval) -> bool:
    """A healthy stopping rule leaves all of w open at a tiny C, and much of it at a huge one, but never w = 0."""
    view, scales = trial.views[0], trial.scales
    in_margins = distance(
        trial.scene, view, trial.optimum, replace(scales, least_w=scales.unit / scales.radius)
    )
    harmless = max(
        trial.tolerances.backward, trial.drift(trial.tolerances.backward) * scales.radius / scales.unit
    )
    visible = in_margins.lower > harmless or not np.ptp(view.f) > 0
    return bool(visible and forward.lower > ONE_ERROR_ALONE * trial.tolerances.forward)


def _passed(trial: Trial, *, backward: bool) -> Ruling:
    error = trial.backward if backward else trial.forward
    assert error is not None
    exact = error.upper <= MODEL_TOLERANCE and (not backward or _gap_is_closed(trial))
    if backward:
        moved = _ends(error / (1 / trial.leeway))[1]
        said = f"It is the optimum for margins moved by at most {moved} of their size."
    else:
        units = "in the norm of its objective" if trial.by_objective else "in units of the margin and of |w|"
        said = f"It is within {_ends(error)[1]} of the optimum, {units}."
    return Ruling("optimal" if exact else "within_tolerance", said)


def _gap_is_closed(trial: Trial) -> bool:
    """A tiny backward error says little of w where C is extreme, but the gap bounds |w - w*|^2 / 2."""
    bounds, primal, square = trial.objective, trial.primal, trial.views[0].g.squared_norm
    if bounds is None or primal is None or square is None:
        return False
    size = trial.rho**2 * max(square.mid, trial.scales.least_w**2)
    return bool(abs(primal - bounds.lower) <= MODEL_TOLERANCE * size)


def _ends(error: Interval) -> tuple[str, str]:
    return digits_of(float(error.lower), float(error.upper), 2)


def _without_convexity(trial: Trial) -> Ruling:
    state = "is indefinite" if trial.convexity.verdict == "indefinite" else "is not proved semidefinite"
    lead = f"The kernel {trial.problem.kernel} {state} on these data, so no optimum can be proved"
    error, tolerance = trial.backward, trial.tolerances.backward
    if error and error.lower > ONE_ERROR_ALONE * tolerance:
        return Ruling(
            "suboptimal", f"{lead}. But this is not even a local one: it breaks the KKT conditions."
        )
    met = error and error.upper <= tolerance
    return Ruling(
        "undecided", lead + (". The claim meets the KKT conditions, as others may." if met else ".")
    )


def _no_solution(trial: Trial) -> Ruling:
    fault = Diagnosis("no_solution", trial.reference.notes[0])
    return Ruling("infeasible", "The problem has no solution, so no model is right.", (fault,))


def _weigh_objective(trial: Trial) -> Ruling:
    """Judge a claim that holds the objective and no model."""
    if not trial.convexity.holds:
        return _without_convexity(trial)
    if trial.reference.status == "infeasible":
        return _no_solution(trial)
    reported, bounds = trial.claim.objective, trial.reference.objective
    assert reported is not None
    over = Interval(reported, reported) - bounds
    # LIBSVM minimises, and prints the optimum with the other sign.
    apart = over if reported * bounds.mid >= 0 else Interval(-reported, -reported) - bounds
    error = largest(apart, -apart, ZERO) / max(abs(bounds.mid), consistency.least_objective(trial))
    if error.upper <= trial.tolerances.backward:
        return Ruling(
            "within_tolerance", f"The objective is within a share {error.upper:.2g} of the optimum."
        )
    if error.lower <= trial.tolerances.backward:
        return Ruling("undecided", "The optimum is not bounded closely enough to judge the objective.")
    side = "above" if over.lower > 0 else "below"
    fault = Diagnosis("objective", f"The objective {reported:.7g} is {side} the optimum, {bounds.mid:.7g}.")
    if side == "above":
        return Ruling("suboptimal", "The objective is too high.", (fault,))
    return Ruling("inconsistent", "No model has so low an objective.", (fault,))
