"""A solver's steps, one by one. SMO's are retraced in fractions for as long as those stay short."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass
from fractions import Fraction
from typing import Any

import numpy as np

from scratchsvm.rational import fraction, rationals
from scratchsvm.rounding import roundings
from scratchsvm.solution import Solution
from scratchsvm.solvers import find_solver
from scratchsvm.solvers.pair_step import Move, Term, step_alone, step_pair
from scratchsvm.solvers.smo import PairStep
from scratchsvm.solvers.steps import Step
from scratchsvm.solvers.subgradient import DescentStep
from scratchsvm.teaching.case import FEW_TERMS, Case
from scratchsvm.teaching.document import Block, Formulas, Heading, Table
from scratchsvm.teaching.notation import LONG, cell, equals, factor, fits, given, number, vector
from scratchsvm.teaching.words import counted
from scratchsvm.verify.exact import verify


@dataclass(frozen=True)
class Walk:
    """`steps` has a dictionary for each. SMO's keys are those of a trace, and more."""

    steps: list[dict[str, Any]]
    blocks: list[Block]


def walk(case: Case, solver: str, options: dict[str, Any]) -> Walk:
    seen: list[Any] = []
    solution = find_solver(solver, options)(case.program, on_step=seen.append, **options)
    found = _smo(case, seen) if solver == "smo" else _descent(case, seen)
    return Walk(found.steps, [*found.blocks, _ending(solution)])


def _ending(solution: Solution) -> str:
    after = f"After {counted(solution.steps, 'step')}"
    return {
        "converged": f"{after} the solver's own test is met, and it stops.",
        "budget": f"{after} the solver has not finished. More can be listed.",
        "stalled": f"{after} the solver gives up, though it is not finished.",
        "unbounded": f"{after} a pair could move for ever: the dual is unbounded.",
    }[solution.stop]


def _record(case: Case, step: PairStep, errors: Sequence[Any], move: Move, gap: Any) -> dict[str, Any]:
    pair = {"i": None if step.i is None else case.index[step.i], "j": case.index[step.j]}
    return (
        {"step": step.number, **pair, "E_i": errors[0] if step.i is not None else None, "E_j": errors[-1]}
        | asdict(move)
        | {"gap": gap}
    )


def _start(case: Case) -> list[Any]:
    return [fraction(value) for value in case.exact.feasible(case.program.feasible_start())]


def _start_words(case: Case) -> str:
    if not any(case.d):
        return "`alpha = 0`"
    return f"the feasible `alpha {vector(_start(case))}`" if case.few else "a feasible `alpha`"


def _retraced(case: Case, steps: Sequence[PairStep]) -> Iterator[dict[str, Any]]:
    """Take the solver's pairs again, in fractions."""
    program, alpha = case.program, _start(case)
    b = [Fraction(0)] * max(program.groups, 1)
    for step in steps:
        i, j, g, scores = step.i, step.j, program.group[step.j], case.scores(alpha)
        pair = [j] if i is None else [i, j]
        terms = [Term(case.y[k], alpha[k], case.cap[k], scores[k] + b[g] - case.t[k]) for k in pair]
        if i is None:
            move = step_alone(terms[0], case.kernel(j, j))
        else:
            move = step_pair(
                terms[0], terms[1], case.kernel(i, i), case.kernel(i, j), case.kernel(j, j), b[g]
            )
            alpha[i] = move.alpha_i
        alpha[j], b[g] = move.alpha_j, move.b
        if not all(fits(value, LONG) for value in alpha):
            return
        answer = verify(case.exact, rationals(alpha))
        yield _record(case, step, [term.error for term in terms], move, answer.upper - answer.lower)


def _cleaned(step: Step, values: Any, size: float) -> list[float]:
    """Return values that were summed from parts of this size, without what rounding leaves of a zero."""
    return [float(value) if abs(value) > roundings(16 * step.number) * size else 0.0 for value in values]


def _gap(step: Step) -> float:
    return max(*_cleaned(step, [step.gap], abs(step.dual)), 0.0)


def _smo(case: Case, seen: list[PairStep]) -> Walk:
    steps = list(_retraced(case, seen)) if case.rational else []
    for step in seen[len(steps) :]:
        errors = _cleaned(step, step.errors, np.abs([step.scores, step.program.t]).max())
        steps.append(_record(case, step, errors, step.move, _gap(step)))
    paired = case.program.groups > 0
    words = (
        f"SMO starts from {_start_words(case)} and `b = 0`. A step takes two terms with errors "
        "`E = f(x) - y m`, and moves "
        "`alpha_j` to the peak of the dual, clipped to the ends `L` and `H` between which both multipliers stay in "
        "their boxes. `alpha_i` follows, to keep `sum_i y_i alpha_i` fixed."
        if paired
        else "With no intercept there is no equality to keep, so each step moves one multiplier to its best value."
    )
    blocks: list[Block] = [
        Heading("SMO, step by step"),
        words.replace("y m", "y") if case.textbook else words,
    ]
    if not steps:
        return Walk(steps, blocks)
    if paired and steps[0]["unclipped"] is not None:
        blocks += ["The first step in full:", _first_step(case, seen[0], steps[0])]
    before = (
        ["step", "i", "j", "E_i", "E_j", "eta", "L", "H"] if paired else ["step", "j", "E_j", "eta", "L", "H"]
    )
    after = ["step", "alpha_i", "alpha_j", "b", "gap"] if paired else ["step", "alpha_j", "gap"]
    outcome = "What comes out of it. The gap is the primal value, at its best intercept, less the dual value."
    outcome += " For that, `w` is first stretched until it meets every constraint." * case.program.hard
    return Walk(
        steps, [*blocks, "What goes into each step:", _table(steps, before), outcome, _table(steps, after)]
    )


def _table(steps: list[dict[str, Any]], keys: list[str]) -> Table:
    header = [key if key in ("step", "gap", "rate", "primal", "dual") else f"`{key}`" for key in keys]
    return Table(header, [[cell(step[key]) for key in keys] for step in steps])


def _first_step(case: Case, step: PairStep, values: dict[str, Any]) -> Formulas:
    assert step.i is not None
    i, j = step.i, step.j
    K_ii, K_jj, K_ij = (factor(given(case.kernel(*pair))) for pair in ((i, i), (j, j), (i, j)))
    E_i, E_j, eta = (factor(number(values[name])) for name in ("E_i", "E_j", "eta"))
    old = number(_start(case)[j])
    peak = f"{old} {'+' if case.y[j] > 0 else '-'} ({E_i} - {E_j}) / {eta}"
    return Formulas(
        [
            ("pair", f"i = {values['i']},  j = {values['j']},  y_j = {case.y[j]}"),
            (
                "curvature",
                f"eta = K_ii + K_jj - 2 K_ij = {K_ii} + {K_jj} - 2 * {K_ij} {equals(values['eta'])}",
            ),
            ("peak", f"alpha_j + y_j (E_i - E_j) / eta = {peak} {equals(values['unclipped'])}"),
            ("ends", f"L = {number(values['L'])},  H = {number(values['H'])}"),
            ("new", f"alpha_j {equals(values['alpha_j'])},  alpha_i {equals(values['alpha_i'])}"),
        ]
    )


def _descent(case: Case, seen: list[DescentStep]) -> Walk:
    program = case.program
    steps: list[dict[str, Any]] = []
    for step in seen:
        record = {
            "step": step.number,
            "pulling": [case.index[k] for k in np.flatnonzero(step.pulls)],
            "rate": step.rate,
        }
        if case.linear and case.x:
            coef = program.coef(step.alpha)
            w = _cleaned(step, coef @ program.X, (np.abs(coef) @ abs(program.X)).min())
            record |= {f"w_{k + 1}": value for k, value in enumerate(w)}
        record |= dict(zip(("b",) if program.groups == 1 else ("b_1", "b_2"), step.intercepts, strict=False))
        steps.append(record | {"primal": step.primal, "dual": step.dual, "gap": _gap(step)})
    words = (
        f"Descent starts from the `w` of {_start_words(case)}. "
        "Each step first takes the best `b` for the present `w`. Every term that falls short of its margin then "
        "pulls with `a_i = C_i`, those on it share the pull that balances `b`, and the others have `a_i = 0`. "
        "The difference of `w` and `sum_i a_i y_i phi(x_i)` is a subgradient, and `w` moves against it at the rate "
        "that raises the dual most. The primal value need not fall at every step."
    )
    blocks: list[Block] = [Heading("Subgradient descent, step by step"), words]
    if steps:
        table = _table(steps, [key for key in steps[0] if key != "pulling"])
        few = len(program) <= FEW_TERMS
        pulling = [
            " ".join(map(str, step["pulling"])) if few else str(len(step["pulling"])) for step in steps
        ]
        header, *rows = (
            [row[0], pulled, *row[1:]]
            for row, pulled in zip((table.header, *table.rows), ("pulling", *pulling), strict=True)
        )
        blocks.append(Table(header, rows))
    return Walk(steps, blocks)
