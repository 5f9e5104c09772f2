"""How far a claim is from a model that is known to be right, as a share of the margin and of |w|."""

from dataclasses import dataclass
from functools import reduce

import numpy as np

from scratchsvm.arrays import Vector
from scratchsvm.audit.scene import Function, Scene, View
from scratchsvm.rounding import Ball, Interval, up
from scratchsvm.verify.certificate import Certificate
from scratchsvm.verify.objective import intercept_bounds

ZERO = Interval(0.0, 0.0)
#: The median absolute deviation of normal data, as a share of their standard deviation.
NORMAL_DEVIATION = 0.6745
#: Targets that differ by this share of the largest are one number, computed in two ways.
ROUNDED_TARGET = 1e-15
#: Rounding in reported values is forgiven only while it leaves the model visible: to these shares of the values'
#: spread and of the margin.
SLACK_OF_SPREAD, SLACK_OF_UNIT = 0.25, 0.01


@dataclass(frozen=True)
class Target:
    """A function g, and the constants that complete it: from `low` to `high`, each end enclosed."""

    g: Function
    low: Interval
    high: Interval
    strain: Interval = ZERO  # How far the margins must move for any constant to do.
    doubt: float = 0.0  # The true w is within this of g's.


@dataclass(frozen=True)
class Scales:
    """What errors are measured against, in the units of the model."""

    unit: float  # For decision values.
    least_w: float  # A shorter w counts as this long, so that w = 0 can be approached.
    radius: float

    @property
    def least_alpha(self) -> float:
        return self.least_w / self.radius


def largest(*intervals: Interval) -> Interval:
    return reduce(lambda a, b: Interval(max(a.lower, b.lower), max(a.upper, b.upper)), intervals)


def measure_scales(scene: Scene, views: list[View]) -> Scales:
    program, radius = scene.program, scene.radius
    # One multiplier at its cap moves w by about cap * radius, which a tiny C makes the scale of everything.
    cap = np.inf if program.groups == 2 and scene.problem.task != "regression" else float(program.cost.mean())
    unit = 1.0
    if scene.problem.task == "regression":
        unit = _spread(program.z[: scene.n]) or program.epsilon or float(np.abs(program.z).max()) or 1.0
    elif scene.problem.task == "one-class":
        # There is no margin of fixed width, and rho says more about the origin than about the data.
        cap = min(cap, float(program.d[0]))
        unit = max(float(np.std(views[0].g.values.mid[: scene.n])) if views else 0, cap * radius**2)
    return Scales(unit, min(unit / radius, cap * radius), radius)


def _spread(targets: Vector) -> float:
    """Return a standard deviation that a wild target cannot inflate, even where most targets are equal."""
    deviations = np.sort(np.abs(targets - np.sort(targets)[len(targets) // 2]))
    # The last bits of equal targets are no spread.
    deviations = deviations[deviations > ROUNDED_TARGET * np.abs(targets).max()]
    typical = deviations[(len(deviations) - 1) // 2] / NORMAL_DEVIATION if len(deviations) else 0.0
    return float(min(max(typical, deviations.max(initial=0) * 1e-9), targets.std()))


def _target(scene: Scene, g: Function, lowest: Interval, highest: Interval, doubt: float = 0.0) -> Target:
    """Turn each group's range of intercepts into a range of b, as `Formulation.decode` does for one value."""
    strains = [(lowest[group] - highest[group]) / 2 for group in range(len(lowest.lower))]
    if scene.problem.formulation.extra == "rho":  # In the model's units rho is 1.
        one = Interval(1.0, 1.0)
        low, high = largest(lowest[0] + one, lowest[1] - one), -largest(-highest[0] - one, one - highest[1])
    elif scene.program.groups == 2:
        low, high = (lowest[0] + lowest[1]) / 2, (highest[0] + highest[1]) / 2
    elif scene.program.groups == 1:
        low, high = lowest[0], highest[0]
    else:
        low, high = largest(ZERO, *_each(lowest)), -largest(ZERO, *_each(-highest))
    return Target(g, low, high, largest(ZERO, *strains), doubt)


def _each(ends: Interval) -> list[Interval]:
    return [ends[group] for group in range(len(ends.lower))]


def optimum(scene: Scene, certificate: Certificate, rho: float) -> Target:
    """Enclose every optimal model, divided by rho."""
    found = (
        scene.expand(Ball(certificate.coef)) if certificate.w is None else scene.explicit(Ball(certificate.w))
    )
    g, doubt = found.times(1 / rho), up(certificate.radius / rho)
    lowest, highest = intercept_bounds(scene.program, g.values.widened(doubt * scene.lengths)[: scene.n])
    return _target(scene, g, lowest, highest, doubt)


def witness(scene: Scene, alpha: Vector, rho: float, near: Function | None = None) -> Target:
    """Return the model of a feasible alpha, with the intercepts that its KKT conditions allow.

    A term whose alpha is below its cap must not fall short of its margin, and one whose alpha is above zero must
    not clear it (proofs/kkt.md, eq:kkt). Where that leaves low > high, margins moved by half the overlap mend it.
    """
    program = scene.program
    g = scene.expand(Ball.rounded(program.coef(alpha) / rho), near)
    aims = Ball.rounded(program.t) - Ball.rounded(program.y * program.ridge * alpha)
    kinks = (aims - g.values[program.row]).interval
    rises, falls = alpha < program.cap, alpha > 0
    floor, ceiling = np.where(program.y > 0, rises, falls), np.where(program.y > 0, falls, rises)
    groups = [program.group == group for group in range(max(program.groups, 1))]
    ends = (kinks.lower, kinks.upper)
    lowest = Interval(*(np.array([end[floor & own].max(initial=-np.inf) for own in groups]) for end in ends))
    highest = Interval(
        *(np.array([end[ceiling & own].min(initial=np.inf) for own in groups]) for end in ends)
    )
    return _target(scene, g, lowest, highest)


def as_target(view: View) -> Target:
    """Take one part of a claim as the truth, to see whether the others agree with it."""
    if view.constant is None:
        return Target(view.g, Interval(-np.inf, -np.inf), Interval(np.inf, np.inf))
    return Target(view.g, view.constant.interval, view.constant.interval)


def distance(scene: Scene, view: View, target: Target, scales: Scales, leeway: float = 1.0) -> Interval:
    """Enclose the larger of the error in the values, for the best constant allowed, and the relative error in w."""
    theirs, trained = target.g.values[view.rows], target.g.values.mid[: scene.n]
    size = max(np.ptp(trained) / 2, scales.least_w * scales.radius)
    slack = np.minimum(view.slack, min(SLACK_OF_SPREAD * size, SLACK_OF_UNIT * scales.unit))
    slack = slack + view.relative_slack * np.abs(theirs.mid - trained.mean())
    change = (view.g.values - theirs.widened(target.doubt * scene.lengths[view.rows])).interval
    top = Interval((change.lower - slack).max(), (change.upper - slack).max())
    bottom = Interval((change.lower + slack).min(), (change.upper + slack).min())
    spread, above, below = (top - bottom) / 2, top - target.high, target.low - bottom
    if view.constant is None:
        off = (above + below) / 2
    else:
        off = largest(above + view.constant.interval, below - view.constant.interval)
        off -= Interval(view.constant_slack, view.constant_slack)
    in_values = largest(spread, off, target.strain) / (scales.unit * leeway)

    # With a small C every w gives nearly the same values, so w is also compared with its own size.
    in_w = error_in_w(scene, view.g, target, scales)
    if in_w is None:  # The spread of the values stands for |w|.
        in_w = spread / (size * leeway)
    error = largest(ZERO, in_values, in_w)
    return Interval(float(error.lower), float(error.upper))


def error_in_w(scene: Scene, g: Function, target: Target, scales: Scales) -> Interval | None:
    apart = scene.apart(g, target.g)
    if apart is None:
        return None
    return (Interval(*apart) + Interval(-target.doubt, target.doubt)) / size_of_w(target, scales)


def size_of_w(target: Target, scales: Scales) -> float:
    assert target.g.squared_norm is not None
    return max(float(np.sqrt(abs(target.g.squared_norm.mid))), scales.least_w)
