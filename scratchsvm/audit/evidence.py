"""Where a wrong claim errs, in plain floats. Verdicts never rest on these."""

from dataclasses import dataclass, replace

import numpy as np

from scratchsvm.audit.multipliers import shortfall
from scratchsvm.audit.objective import primal_value
from scratchsvm.audit.trial import Trial
from scratchsvm.verify.conditions import measure

#: A report names this many rows.
WORST_ROWS = 3


@dataclass(frozen=True)
class Excess:
    """The duality gap in three parts. None where the claim lacks that part."""

    multipliers: float | None  # The optimum less the dual value of alpha.
    weights: float  # The primal value with the best b, less the optimum.
    intercept: float | None  # What the claimed b adds to that.


@dataclass(frozen=True)
class WorstRow:
    row: int
    value: float  # The claim's decision value.
    optimal: float  # The nearest optimal model's.
    alpha: float | None


def excess(trial: Trial) -> Excess | None:
    view, best = trial.views[0], trial.reference.objective.mid
    with_best_b = primal_value(trial.scene, replace(view, constant=None), trial.rho)
    if with_best_b is None or trial.primal is None or trial.scene.program.hard:
        return None
    return Excess(
        multipliers=None if trial.own_bounds is None else max(float(best - trial.own_bounds[1].mid), 0.0),
        weights=max(float(with_best_b - best), 0.0),
        intercept=None if view.constant is None else max(trial.primal - with_best_b, 0.0),
    )


def worst_rows(trial: Trial) -> tuple[WorstRow, ...]:
    """Rank rows by their share of the gap, or without alpha by their distance from the optimum."""
    scene, program, view, target = trial.scene, trial.scene.program, trial.views[0], trial.optimum
    if view.name == "probe_values":
        return ()
    f, g = view.f[: scene.n], target.g.values.mid[: scene.n]
    change = np.median(f - g)
    optimal = g + np.clip(change, target.low.lower, target.high.upper)
    if view.constant is None:
        f = f + np.median(optimal - f)
    badness = np.abs(f - optimal)
    if trial.own and not program.hard:
        r = shortfall(scene, view, trial.rho)
        shares = measure(program, trial.own.terms, r, np.zeros(program.groups), 0.0).slackness
        badness = np.bincount(program.row, shares)
    rows = [row for row in np.argsort(-badness, kind="stable")[:WORST_ROWS] if badness[row] > 0]
    alpha = None if trial.claim.alpha is None else trial.claim.alpha[program.origin]
    return tuple(
        WorstRow(
            trial.case.row(program.origin[row]),
            float(f[row]),
            float(optimal[row]),
            None if alpha is None else float(alpha[row]),
        )
        for row in rows
    )
