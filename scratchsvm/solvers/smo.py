"""Sequential minimal optimisation: climb the dual two multipliers at a time (proofs/smo.md).

    while some pair violates the KKT conditions by more than the tolerance:
        choose a pair (i, j)                                                  pair_rules.py
        alpha_j <- clip(alpha_j + y_j (E_i - E_j) / eta, L, H)                pair_step.py
        alpha_i <- whatever keeps y.alpha fixed

Why this ends, and how good the answer then is: proofs/smo-convergence.md, eq:smo-progress and eq:smo-gap.
"""

from dataclasses import dataclass, replace

import numpy as np

from scratchsvm.limits import MAX_MAGNITUDE
from scratchsvm.program import Program
from scratchsvm.solution import Solution, Stop
from scratchsvm.solvers.pair_rules import Rule, State, find_rule
from scratchsvm.solvers.pair_step import Move, Term, step_alone, step_pair
from scratchsvm.solvers.steps import MAX_EVALUATIONS, OnStep, Step, feature_spread, shortfall_scale
from scratchsvm.solvers.tidying import tidied

#: A pair that is looked at and left costs a small part of a step, so the budget allows this many to each.
TRIES_PER_STEP = 50


@dataclass(frozen=True, eq=False)
class PairStep(Step):
    i: int | None  # None where the program has no intercept, and j moves alone.
    j: int
    errors: tuple[float, ...]  # (E_i, E_j) before the step, or (E_j,).
    move: Move  # L, H, eta, the new multipliers and the new running b.

    def moved(self, program: Program, shift: float) -> Step:
        return Step.moved(replace(self, move=replace(self.move, b=self.move.b - shift)), program, shift)


def solve(
    program: Program,
    *,
    rule: str | Rule = "random",
    tolerance: float = 1e-3,
    quiet_passes: int | None = None,
    seed: int = 0,
    max_steps: int = 100_000,
    max_evaluations: int = MAX_EVALUATIONS,
    on_step: OnStep = None,
) -> Solution:
    """Step until the KKT violation is at most `tolerance`, in units of the margin.

    With `quiet_passes`, also stop after that many passes in a row without a step, as the classic simplified
    SMO does. That can be far from the optimum (proofs/smo-convergence.md, eq:quiet-passes).
    """
    choose = find_rule(rule, program)
    program, on_step = tidied(program, on_step)
    rng, gram, alpha = np.random.default_rng(seed), program.gram(), program.feasible_start()
    tolerance *= shortfall_scale(program, feature_spread(gram), typical=True)
    state = State(program, gram, tolerance, alpha, gram.product(program.y * alpha), np.zeros(program.groups))

    def finish(stop: Stop) -> Solution:
        return Solution(state.alpha, steps=state.steps, stop=stop, evaluations=gram.evaluations)

    quiet, tries, max_tries = 0, 0, TRIES_PER_STEP * max_steps + len(program)
    while state.violation(*state.worst_pair()) > tolerance:
        if quiet == quiet_passes or tries >= max_tries:
            return finish("stalled" if quiet == quiet_passes else "budget")
        quiet, tries = quiet + 1, tries + TRIES_PER_STEP // 2  # A pass has a price even if it is empty.
        for i, j in choose(state, rng):
            tries += 1
            if state.violation(i, j) <= tolerance:
                if tries >= max_tries:  # A rule's pass need not end by itself.
                    break
                continue
            if state.steps >= max_steps or gram.evaluations >= max_evaluations:
                return finish("budget")
            if not _step(state, i, j, on_step):
                return finish("unbounded")
            quiet = 0
    return finish("converged")


def _step(state: State, i: int | None, j: int, on_step: OnStep) -> bool:
    """Move the pair to its best point. Return False, having changed nothing, if that is at infinity."""
    program, pair = state.program, [j] if i is None else [i, j]
    columns = state.gram.columns(pair)
    K = (columns[pair] + np.diag(program.ridge[pair])).tolist()
    b = float(state.b[program.group[j]]) if program.groups else 0.0
    errors = b - state.kinks[pair]
    numbers = np.array([program.y[pair], state.alpha[pair], program.cap[pair], errors]).T.tolist()
    terms = [Term(*term) for term in numbers]
    if i is None:
        move = step_alone(terms[0], K[0][0])
    else:
        move = step_pair(terms[0], terms[1], K[0][0], K[0][1], K[1][1], b)
    if not move.alpha_j * min(np.abs(K).max().item(), 1) <= MAX_MAGNITUDE:  # Tiny features need a huge alpha.
        return False

    new = np.array([move.alpha_i, move.alpha_j][-len(pair) :])
    state.scores += columns @ (program.y[pair] * (new - state.alpha[pair]))  # proofs/smo.md, eq:smo-scores
    state.alpha[pair] = new
    if program.groups:
        state.b[program.group[j]] = move.b
    state.steps += 1
    state.refresh()
    if on_step:
        now = program, state.steps, state.gram.evaluations, state.alpha.copy(), state.scores.copy()
        on_step(PairStep(*now, i, j, tuple(errors.tolist()), move))
    return True
