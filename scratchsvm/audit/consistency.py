"""Whether the parts of a claim describe one model."""

from dataclasses import replace

import numpy as np

from scratchsvm.audit.claim import Diagnosis
from scratchsvm.audit.distance import as_target, distance, size_of_w
from scratchsvm.audit.objective import misreported, primal_value
from scratchsvm.audit.scene import View
from scratchsvm.audit.trial import Trial
from scratchsvm.verify.space import norm_bound

#: w may be this many times further off than its values at the training rows show.
HIDDEN_ERROR = 30.0


def disagreements(trial: Trial) -> list[Diagnosis]:
    """Compare each part with the first, if that one says what f is everywhere."""
    if not trial.views or trial.views[0].g.squared_norm is None:
        return []
    first, *others = trial.views
    apart = [(view, distance(trial.scene, view, as_target(first), trial.scales)) for view in others]
    return [_described(trial, first, view) for view, error in apart if error.lower > trial.tolerances.forward]


def _described(trial: Trial, first: View, view: View) -> Diagnosis:
    if view.g.w is not None and first.g.w is not None:
        k = int(np.abs(view.g.w.mid - first.g.w.mid).argmax())
        said = f"w[{k}] is {first.g.w.mid[k]:.7g}, but sum(alpha y x) gives {view.g.w.mid[k]:.7g}."
        return Diagnosis("weight_vector", said)
    implied, source = first.f[view.rows], f"{first.name} and b"
    if first.constant is None or view.constant is None:
        implied, source = implied + np.median(view.f - implied), f"{first.name} and the likeliest b"
    worst = int((np.abs(view.f - implied) - view.relative_slack * np.abs(implied)).argmax())
    kind, number = trial.scene.place_of(int(view.rows[worst]))
    if kind == "probe" and trial.case.probe_rows is not None:
        place = f"row {trial.case.probe_rows[number]}"
    else:
        place = f"{kind} {trial.case.row(number) if kind == 'row' else number}"
    said = f"The decision value at {place} is {view.f[worst]:.7g}, but {source} give {implied[worst]:.7g}."
    if np.ptp(view.f - implied) <= trial.tolerances.backward * trial.scales.unit and len(implied) > 1:
        said += " All are off by that much: they hold another b, or none."
    return Diagnosis(view.name if trial.case.probe_rows is None else "decision_values", said)


def stray_intercept(trial: Trial) -> Diagnosis | None:
    """Check a b that came without alpha or w, against the model that the rest of the claim was found to be near."""
    b, scene = trial.claim.b, trial.scene
    if b is None or trial.claim.alpha is not None or trial.claim.w is not None:
        return None
    target = trial.nearest or trial.optimum
    if trial.views:
        view = trial.views[0]
        implied = np.median(view.f - target.g.values.mid[view.rows]) - scene.at_centre(target.g).mid
    else:
        implied = np.clip(
            b, trial.reference.intercept_interval.lower, trial.reference.intercept_interval.upper
        )
    # The values leave w a little open, and b with it, by as much as the rows are far from the origin.
    reach = scene.space.lengths.max() + norm_bound(scene.centre)
    tolerance = trial.tolerances.forward
    open_w = tolerance * min(HIDDEN_ERROR * trial.error, 1) * size_of_w(target, trial.scales)
    open_w += trial.drift(trial.tolerances.backward * trial.error) if trial.views else 0
    if abs(b - implied) <= tolerance * trial.scales.unit + open_w * reach:
        return None
    return Diagnosis(
        "intercept", f"b is given as {b:.7g}, but the rest is true of a model with b = {implied:.7g}."
    )


def least_objective(trial: Trial) -> float:
    """An optimum of zero is approached on the scale of the shortest w that counts."""
    return trial.tolerances.forward * (trial.scales.least_w * trial.rho) ** 2


def wrong_objective(trial: Trial) -> Diagnosis | None:
    """The reported value may be the primal, or the dual or the optimum with either sign (LIBSVM minimises)."""
    reported, tolerance = trial.claim.objective, trial.tolerances.backward
    if reported is None:
        return None
    allowed = tolerance * max(abs(reported), least_objective(trial))

    def matches(*values: float | None) -> bool:
        return any(value is not None and abs(value - reported) <= allowed for value in values)

    duals = [trial.own_bounds[1].mid, -trial.own_bounds[1].mid] if trial.own_bounds else []
    if matches(trial.primal, *duals) or not trial.convexity.holds:
        return None
    bounds, primal, view = trial.reference.objective, trial.primal, trial.views[0]
    if view.name == "decision_values":  # They fix the loss but not |w|, for which the optimum's stands in.
        g = replace(view.g, squared_norm=trial.optimum.g.squared_norm)
        primal = primal_value(trial.scene, replace(view, g=g), trial.rho)
    if matches(primal, *(s * float(np.clip(s * reported, bounds.lower, bounds.upper)) for s in (1, -1))):
        return None
    if trial.primal is None and reported > bounds.upper and trial.forward and trial.forward.upper > tolerance:
        # The model is off, so its own objective is higher: by an unknown amount, unless its values pass.
        if primal is None or trial.error > 1:
            return None
        square = trial.rho**2 * size_of_w(trial.optimum, trial.scales) ** 2
        if reported <= primal + allowed + square * ((1 + trial.forward.upper) ** 2 - 1) / 2:
            return None
    own = (
        f"the optimum is {bounds.mid:.7g}" if trial.primal is None else f"this model's is {trial.primal:.7g}"
    )
    below = f" No model's is below {bounds.lower:.7g}." if reported < bounds.lower else ""
    slip = misreported(trial.scene, view, reported, tolerance)
    return Diagnosis("objective", f"The objective is given as {reported:.7g}, but {own}.{below}{slip}")
