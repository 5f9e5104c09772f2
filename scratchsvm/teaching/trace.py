"""The trace checker: is it the student's bug, or simplified SMO's own weakness?"""

from dataclasses import asdict, dataclass, replace
from typing import Any

import numpy as np

from scratchsvm import validation
from scratchsvm.arrays import jsonable
from scratchsvm.errors import InputError
from scratchsvm.formats.files import listing
from scratchsvm.problem import Problem
from scratchsvm.result import Result
from scratchsvm.solvers.pair_rules import State
from scratchsvm.summary import bracket
from scratchsvm.teaching.document import Document, Verbatim
from scratchsvm.teaching.replay import Mistake, Replay
from scratchsvm.teaching.trace_file import Trace, read_trace
from scratchsvm.teaching.words import counted
from scratchsvm.training import certify

#: The classic stopping test allows each term a violation of 1e-3, and so a pair twice that.
FINISHED = 2e-3
#: Simplified SMO skips tiny moves on purpose. They gain less than this share of the multipliers' sum.
NEGLIGIBLE = 1e-5


@dataclass(frozen=True, repr=False)
class TraceReport:
    """`verdict` is "legal", "unfinished" (legal, but short of the optimum), "illegal" or "undecided"."""

    verdict: str
    message: str
    steps: int  # The legal ones.
    skipped: int  # Of those, how many left alone a pair that could have gained.
    result: Result  # Where the legal steps lead, certified.
    mistake: Mistake | None = None

    @property
    def passed(self) -> bool:
        return self.mistake is None

    def to_dict(self) -> dict[str, Any]:
        head = {name: getattr(self, name) for name in ("verdict", "passed", "message", "steps", "skipped")}
        mistake = self.mistake and asdict(self.mistake)
        return dict(jsonable(head | {"mistake": mistake, "reached": self.result.to_dict()}))

    def __repr__(self) -> str:
        return Document([Verbatim(f"{self.verdict.upper()}. {self.message}")]).text()


def check_trace(problem: Problem, trace: Trace, *, tolerance: float = 1e-6) -> TraceReport:
    """Find the first illegal step of an SMO that starts from alpha = 0 and b = 0, and say what it should have been.

    `trace` is a file, or a dictionary for each step (docs/traces.md). `tolerance` is the relative error allowed
    in the arithmetic, beyond the rounding of the digits that were written.
    """
    program = problem.program()
    if problem.formulation.name != "c-svc" or len(problem.pairs) > 1 or program.squared or not program.groups:
        raise InputError(
            "A trace is checked for a c-svc of two classes, with an intercept and the plain hinge; this is "
            f"{problem}{f', in {len(problem.classes)} classes' * (len(problem.pairs) > 1)}."
        )
    tolerance = validation.number("tolerance", tolerance, 0, 0.1, open_low=True)
    steps = read_trace(trace)
    replay = Replay(problem, steps, tolerance)
    mistake = replay.mistake
    if mistake and all(step.i and step.j for step in steps):
        shifted = Replay(problem, [replace(step, i=step.i - 1, j=step.j - 1) for step in steps], tolerance)
        if shifted.steps - len(shifted.skips) > max(replay.steps - len(replay.skips), min(len(steps) - 1, 2)):
            mistake = replace(mistake, causes=("the trace counts rows from 1, and must count them from 0",))
    result = certify(problem, np.bincount(program.origin, replay.alpha, problem.n_samples))
    verdict, message = _describe(mistake) if mistake else _ending(replay, result)
    if steps[0].unchecked:
        message += f" Not checked: {listing(steps[0].unchecked)}."
    return TraceReport(verdict, message, replay.steps, len(replay.skips), result, mistake)


def _describe(mistake: Mistake) -> tuple[str, str]:
    right = mistake.expected
    step = f"Step {mistake.step}" + f" ({mistake.place})" * (mistake.place != f"step {mistake.step}")
    found = f"{mistake.name} is {mistake.found:.9g}" + (
        f", and should be {right[mistake.name]:.9g}" if right else ""
    )
    if mistake.doubt == "digits":
        return "undecided", f"{step} is written with too few digits to judge: {found}. Log six or more."
    if mistake.doubt == "slight":
        return "undecided", (
            f"{step} is slightly off: {found}. If you skip a tiny move, put the old alpha_j back before going on. "
            "If you compute in single precision or by hand, raise the tolerance to 1e-3."
        )
    words = [f"{step} is the first that is wrong: {found}."]
    if mistake.causes:
        words.append(f"{'Most likely' if right else 'But'} {'. Or else '.join(mistake.causes)}.")
    elif mistake.step == 1:
        words.append("Check that the kernel, gamma and C given here are your program's.")
    elif right:
        words.append(
            "Check that C is your program's, and that no multiplier changes between logged steps, as it does if a "
            "skipped move is not undone."
        )
    if right:
        shown = {
            name: round(value, 14) if name in ("E_i", "E_j", "b") else value for name, value in right.items()
        }
        words.append(
            f"The right step has {', '.join(f'{name} = {value + 0:.9g}' for name, value in shown.items())}."
        )
    return "illegal", " ".join(words)


def _ending(replay: Replay, result: Result) -> tuple[str, str]:
    program = replay.program
    words = [f"No step is wrong, in {counted(replay.steps, 'step')}."]
    missed = [(step, move) for step, move in replay.skips if move.gain > NEGLIGIBLE * replay.alpha.sum()]
    # Rounding can leave a multiplier a hair from its bound, where it would count as free.
    edge = replay.tolerance * replay.alpha.max()
    alpha = np.where(
        replay.alpha < edge, 0, np.where(replay.alpha > program.cap - edge, program.cap, replay.alpha)
    )
    state = State(program, replay.gram, FINISHED, alpha, replay.scores, np.zeros(1))
    i, j = state.worst_pair()
    violation = state.violation(i, j)
    if violation > FINISHED:
        words.append(
            f"But the trace stops short of the optimum: rows {program.origin[i]} and {program.origin[j]} still "
            f"violate the KKT conditions by {violation:.2g}."
        )
        if missed:
            words.append(
                f"Look at the tests that skip a pair, for {counted(len(missed), 'step')} left a useful one alone. "
                f"The first is step {missed[0][0]}, where alpha_j should have become {missed[0][1].alpha_j:.9g}."
            )
        else:
            words.append(
                "The arithmetic is right, so the cause is the choice of pairs or the rule for stopping: random "
                "partners can miss the few useful pairs for many passes. Stop on the largest violation instead."
            )
    else:
        words.append(f"The KKT conditions hold to {max(violation, 0):.2g}.")
    if result.status == "nonconvex":
        words += result.fit.notes
    else:
        words.append(
            f"Its last alpha proves that the optimal objective lies in {bracket(result.objective, 7)}."
        )
    return "unfinished" if violation > FINISHED else "legal", " ".join(words)
