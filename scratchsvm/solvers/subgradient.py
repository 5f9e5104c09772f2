"""Subgradient descent on the hinge loss (proofs/subgradient.md).

    b <- the best intercept for w                          so it is neither penalised nor forgotten
    a_i <- C_i for each term inside its margin, else 0     w - w(a) is a subgradient
    w <- w - rate (w - w(a))

So w is always w(alpha) for an average alpha of the a's. That alpha is feasible for the dual, which gives the
method a step length and a test for stopping.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import count

import numpy as np

from scratchsvm.arrays import Vector
from scratchsvm.errors import DeclinedError
from scratchsvm.program import Program
from scratchsvm.solution import Solution, Stop
from scratchsvm.solvers import pegasos
from scratchsvm.solvers.steps import MAX_EVALUATIONS, OnStep, Step
from scratchsvm.solvers.tidying import tidied
from scratchsvm.solvers.weights import zero_weights

#: The gap falls like 1 / steps, so each further digit can cost ten times the work.
TOLERANCE, MAX_STEPS = 1e-3, 20_000


@dataclass(frozen=True, eq=False)
class DescentStep(Step):
    pulls: Vector  # The a of the subgradient that was followed.
    rate: float


def solve(
    program: Program,
    *,
    stochastic: bool = False,
    tolerance: float | None = None,
    seed: int = 0,
    max_steps: int | None = None,
    max_evaluations: int = MAX_EVALUATIONS,
    on_step: OnStep = None,
) -> Solution:
    """Descend until the duality gap is at most `tolerance` times the objective.

    A step sees all terms: at once, or with `stochastic` one by one in random order (pegasos.py).
    """
    if program.hard:
        raise DeclinedError(
            "Subgradient descent needs a finite C: a hard margin makes the hinge loss infinite, with no "
            "subgradient, until every point is outside the margin. Give a finite C, or use another solver."
        )
    if tolerance is None:
        tolerance = pegasos.TOLERANCE if stochastic else TOLERANCE
    if max_steps is None:
        max_steps = pegasos.default_passes(program) if stochastic else MAX_STEPS
    program, on_step = tidied(program, on_step)
    stop: Stop = "budget"
    for step in pegasos.passes(program, seed) if stochastic else _descend(program):
        if on_step and step.number:
            on_step(step)
        if step.gap <= tolerance * abs(step.dual):
            stop = "converged"
        elif _escapes(step):
            stop = "unbounded"
        if stop != "budget" or step.number >= max_steps or step.evaluations >= max_evaluations:
            break
    return Solution(step.alpha, steps=step.number, stop=stop, evaluations=step.evaluations)


def _escapes(step: Step) -> bool:
    """Whether the dual grows without limit along alpha, which takes no cap on it and an indefinite kernel."""
    program = step.program
    if not program.squared or program.kernel.psd:
        return False
    return step.squared_norm + float(program.ridge @ step.alpha**2) < 0


def _descend(program: Program) -> Iterator[Step]:
    y, a, gram = program.y, program.feasible_start(), program.gram()
    target = zero_weights(program, gram)  # w(a). Few a_i change in a step, so it is updated, not rebuilt.
    target.add(y * a)
    step = Step(program, 0, gram.evaluations, a, target.scores())
    for number in count(1):
        yield step
        previous, a = a, pulls(step)
        target.add(y * (a - previous))
        towards, change = a - step.alpha, target.scores() - step.scores
        # proofs/subgradient.md, eq:subgradient-rate. For the plain hinge, gap / |subgradient|^2.
        slope = max(float(towards @ (step.shortfall - program.ridge * step.alpha)), 0.0)
        curvature = float(towards @ (y * change + program.ridge * towards))
        rate = slope / curvature if curvature > slope else 1.0
        alpha, scores = step.alpha + rate * towards, step.scores + rate * change
        step = DescentStep(program, number, gram.evaluations, alpha, scores, a, rate)


def pulls(step: Step) -> Vector:
    """Return how hard each term pulls on w (proofs/subgradient.md, eq:subgradient)."""
    program = step.program
    if program.squared:
        return 2 * program.cost * np.maximum(step.shortfall, 0)
    # An intercept is one of these very floats, so comparing with them finds ties that a shortfall would blur.
    kinks = program.t - step.scores
    a = np.where(program.y * (kinks - program.per_term(step.intercepts)) > 0, program.cost, 0.0)
    for members, d, b in zip(program.members, program.d, step.intercepts, strict=True):
        # A term exactly on its margin may pull with any force in its box. Those of one group share the force
        # that balances the intercept; without it the method stalls at a corner of the loss.
        tied = members[kinks[members] == b]
        missing = d - program.y[members] @ a[members]
        helping = tied[program.y[tied] * missing > 0]
        if len(helping):
            a[helping] = program.cost[helping] * min(abs(missing) / program.cost[helping].sum(), 1)
    return a
