"""The measurements of one case. Each is made on first use, so a right claim that has alpha needs no solve."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from scratchsvm.arrays import Vector
from scratchsvm.audit import multipliers
from scratchsvm.audit.claim import USUAL_STOP, Case, Tolerances
from scratchsvm.audit.distance import (
    ZERO,
    Scales,
    Target,
    distance,
    error_in_w,
    largest,
    measure_scales,
    optimum,
    witness,
)
from scratchsvm.audit.objective import own_bounds, primal_value
from scratchsvm.audit.scene import Scene, View
from scratchsvm.fit import Fit
from scratchsvm.rounding import Interval, up
from scratchsvm.verify.conditions import losses
from scratchsvm.verify.convexity import Convexity, judge_convexity
from scratchsvm.verify.objective import primal_bound

#: Solvers stop at an absolute violation, however narrow the margin. That is allowed for, up to this factor.
MOST_LEEWAY = 10.0
#: LinearSVC leaves the weights of rare features several tolerances off, with an objective right to six digits.
SQUARED_W_LEEWAY = 10.0
#: Margins moved by e move w by up to about sqrt(e sum(alpha)). Healthy fits at C = 1e4 stay below this share of it.
DRIFT = 0.1
#: How our own fit says that nu-SVC has no margin.
NU_TOO_SMALL = "nu is too small"


@dataclass(frozen=True)
class OwnAlpha:
    terms: Vector  # In the program's units.
    rho: float
    view: View


class Trial:
    def __init__(
        self, case: Case, tolerances: Tolerances, solve: Callable[[], Fit], convexity: Convexity | None = None
    ) -> None:
        self.case, self.problem, self.claim = case, case.problem, case.claim
        self.tolerances, self._solve, program = tolerances, solve, case.problem.program()
        self.convexity = convexity or judge_convexity(program)
        self.scene = Scene(case.problem, program, case.claim, self.convexity.lift)
        self.divided = case.problem.formulation.extra == "rho"
        #: The two errors, once measured, and the model that the claim was found to be near.
        self.backward: Interval | None = None
        self.forward: Interval | None = None
        self.nearest: Target | None = None
        self.solved = self.by_objective = False
        self._in_objective = np.inf

    @cached_property
    def reference(self) -> Fit:
        """Our own certified answer."""
        self.solved = True
        return self._solve()

    @cached_property
    def views(self) -> list[View]:
        return self.scene.views(self.claim, self.tolerances.forward)

    @cached_property
    def scales(self) -> Scales:
        return measure_scales(self.scene, self.views)

    @cached_property
    def own(self) -> OwnAlpha | None:
        if self.claim.alpha is None:
            return None
        view = next(view for view in self.views if view.name == "alpha")
        return OwnAlpha(*multipliers.as_terms(self.scene, self.claim.alpha), view)

    @cached_property
    def own_bounds(self) -> tuple[Interval, Interval] | None:
        """Enclosures of the optimum and of alpha's dual value, from the claim alone."""
        if self.own is None:
            return None
        return own_bounds(self.scene, self.own.terms, self.own.view.g.times(self.own.rho))

    @cached_property
    def rho(self) -> float:
        """What nu-SVC's program is divided by: the claim's own value, or else the one that brings it nearest."""
        if self.own:
            return self.own.rho
        if not self.divided:
            return 1.0
        return self.reference.scale * (self.stretch if self.views else 1.0)

    @cached_property
    def stretch(self) -> float:
        """The positive factor that brings the claim's values nearest to the optimum's, constants apart."""
        return self._factor(optimum(self.scene, self.reference.certificate, self.reference.scale))

    def _factor(self, target: Target) -> float:
        view = self.views[0]
        own, theirs = (
            values - values.mean() for values in (view.g.values.mid, target.g.values.mid[view.rows])
        )
        fitted = own @ theirs / (own @ own)
        return float(fitted) if 0 < fitted < np.inf else 1.0

    @cached_property
    def leeway(self) -> float:
        needed = USUAL_STOP / Tolerances().backward / (self.scales.unit * self.rho)
        return needed if 1 < needed <= MOST_LEEWAY else 1.0

    @cached_property
    def primal(self) -> float | None:
        return primal_value(self.scene, self.views[0], self.rho) if self.views else None

    @cached_property
    def optimum(self) -> Target:
        rho, allowed = self.rho, self.reference.extra_interval
        if self.divided and allowed and allowed.lower > 0:
            rho = float(np.clip(rho, allowed.lower, allowed.upper))
        return optimum(self.scene, self.reference.certificate, rho)

    @property
    def objective(self) -> Interval | None:
        """Holds the optimal value."""
        if not self.convexity.holds:
            return None
        if self.solved:
            return self.reference.objective
        return self.own_bounds[0] if self.backward and self.own_bounds else None

    @property
    def error(self) -> float:
        """The least of the errors measured so far, each as a share of its tolerance."""
        backward, forward = (np.inf if e is None else e.upper for e in (self.backward, self.forward))
        return float(
            min(
                backward / self.tolerances.backward,
                min(forward, self._in_objective) / self.tolerances.forward,
            )
        )

    def drift(self, moved: float) -> float:
        """Estimate how far a kernel model's w strays when its margins move by this share, which grows with C."""
        if self.optimum.g.w is not None:
            return 0.0
        mass = self.reference.certificate.kkt.alpha.sum() / self.rho
        return DRIFT * float(np.sqrt(moved * self.scales.unit * mass))

    def passes_by_own_alpha(self) -> bool:
        if self.own is None:
            return False
        return self._witnessed(
            multipliers.own_candidates(self.scene, self.views[0], self.own.terms, self.rho, self._band)
        )

    def passes_by_found_alpha(self) -> bool:
        def candidates() -> Iterator[Vector | None]:
            yield multipliers.repaired(self.scene.program, self.reference.certificate.kkt.alpha)
            yield (alpha := multipliers.recovered(self.scene, self.views[0], self.rho, self._band))
            if self.divided and alpha is not None:  # The moves rested on a rho that is now known better.
                yield multipliers.recovered(self.scene, self.views[0], self._rho_for(alpha), self._band)
            yield multipliers.recovered(self.scene, self.views[0], self.rho, self._band, widest=True)

        return self._witnessed(candidates())

    def measure_forward(self) -> Interval:
        self.nearest = self.optimum
        errors = (distance(self.scene, view, self.optimum, self.scales) for view in self.views)
        self.forward = largest(*errors, self._dual_error())
        if self.scene.program.squared and self.forward.upper > self.tolerances.forward:
            error = self._in_objective = self._squared_error()
            if error <= self.tolerances.forward:
                self.forward, self.by_objective = Interval(0.0, error), True
        return self.forward

    @property
    def _band(self) -> float:
        return self.tolerances.backward * self.scales.unit * self.leeway

    def _backward_error(self, target: Target) -> Interval:
        """Values that were reported beside the model need only agree with it to the forward tolerance."""
        ratio = max(self.tolerances.forward / self.tolerances.backward, 1)
        errors = [distance(self.scene, view, target, self.scales, self.leeway) for view in self.views]
        reported = (view.g.squared_norm is None for view in self.views[1:])
        return largest(errors[0], *(e / ratio if r else e for e, r in zip(errors[1:], reported, strict=True)))

    def _rho_for(self, alpha: Vector) -> float:
        """Moving the margins moves rho, so multipliers of our own finding get the rho that suits the claim."""
        if self.own or not self.divided:
            return self.rho
        return self.rho * self._factor(witness(self.scene, alpha, self.rho))

    def _witnessed(self, candidates: Iterable[Vector | None]) -> bool:
        """Keep the least backward error that these multipliers show, and stop at the first that passes."""
        for alpha in candidates:
            if alpha is None:
                continue
            target = witness(self.scene, alpha, self._rho_for(alpha), self.own.view.g if self.own else None)
            error, least = self._backward_error(target), self.backward or Interval(np.inf, np.inf)
            # Multipliers of our own finding that rounding leaves unclear are no evidence either way.
            if self.own or not error.lower <= self.tolerances.backward < error.upper:
                self.backward = Interval(min(least.lower, error.lower), min(least.upper, error.upper))
            if error.upper <= self.tolerances.backward:
                self.nearest = target
                return True
        return False

    def _squared_error(self) -> float:
        """Bound the error of a squared-hinge model in the norm of its objective, which is a sum of squares.

        No row has to touch a margin here, and solvers leave open what the objective hardly sees.
        """
        view, program, least = self.views[0], self.scene.program, self.reference.objective.lower
        in_w = error_in_w(self.scene, view.g, self.optimum, self.scales)
        # With a small C the objective is nearly constant, and its scale is what the optimum gains over w = 0.
        zero = np.zeros(len(program))
        size = min(
            least, losses(program, program.shortfall(zero, program.best_intercepts(zero))).sum() - least
        )
        if in_w is None or self.own or not size > 0:
            return np.inf
        weights = self.scene.weights(view.g)
        if view.constant is None:
            value = primal_bound(program, weights, program.best_intercepts(weights.values.mid[program.row]))
        else:
            value = primal_bound(
                program, replace(weights, values=weights.values + view.constant), np.zeros(1)
            )
        return float(max(up(np.sqrt(abs(value - least) / size)), in_w.upper / SQUARED_W_LEEWAY))

    def _dual_error(self) -> Interval:
        """Enclose the dual shortfall as a mean move of the margins: alpha can be wrong though its w is right."""
        if self.own_bounds is None:
            return ZERO
        mass = max(self.reference.certificate.kkt.alpha.sum(), self.rho * self.scales.least_alpha)
        return (self.reference.objective - self.own_bounds[1]) / (mass * self.rho * self.scales.unit)
