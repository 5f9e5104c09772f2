"""From cases to a report."""

import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace

import numpy as np

from scratchsvm.audit import evidence
from scratchsvm.audit.claim import Case, Tolerances
from scratchsvm.audit.report import Part, Report
from scratchsvm.audit.trial import NU_TOO_SMALL, Trial
from scratchsvm.audit.verdict import PASSING, Ruling, rule
from scratchsvm.fit import Fit
from scratchsvm.kernels import Linear
from scratchsvm.problem import Problem
from scratchsvm.result import Result
from scratchsvm.verify.certificate import assumptions_of

#: The pairs of a model fail for the same causes, so these are sought in the first few only.
SEARCHED_PARTS = 6


@dataclass(frozen=True)
class Submission:
    """A model as it is to be judged: the problem that it claims to solve, and one case for each of its programs."""

    problem: Problem
    cases: Iterable[Case]
    name: str = ""  # What kind of model it is.
    notes: tuple[str, ...] = ()
    tolerance: float | None = None  # Its solver's, where that is known.
    assumed: tuple[str, ...] = ()  # Parameters that nobody stated, for which defaults stand.
    advice: str = ""  # What usually helps when this kind of model is suboptimal for no other cause.
    constant: float | None = None  # The value of the feature whose weight serves as the intercept.
    against_the_rest: bool = False
    doubt: str = ""  # Why these may not be the data that it was trained on.

    @property
    def intercept(self) -> str:
        if self.constant:
            return "penalised" if self.constant == 1 else f"penalised as (b / {self.constant:g})^2 / 2"
        return "free" if getattr(self.problem.formulation, "intercept", True) else "none"

    @property
    def scheme(self) -> str:
        return "one against the rest" if self.against_the_rest else "one against one"

    def __str__(self) -> str:
        text = str(self.problem).replace(
            "no intercept", f"intercept {self.intercept}" if self.constant else "no intercept"
        )
        text += f", {len(self.problem.classes)} classes, {self.scheme}" * (len(self.problem.classes) > 2)
        return f"{self.name}: {text}" if self.name else text


@np.errstate(all="ignore")  # Junk overflows into infinite bounds, which are true.
def judge(
    submission: Submission, tolerances: Tolerances, *, diagnose: bool = True, reference: Result | None = None
) -> Report:
    parts, notes, unchecked, deadline = [], list(submission.notes), [], None
    searches = SEARCHED_PARTS * diagnose
    for case in submission.cases:
        trial = Trial(case, tolerances, _solver(case, reference))
        ruling = rule(trial)
        part = _part(trial, ruling)
        if searches and ruling.verdict not in (*PASSING, "undecided"):
            from scratchsvm.audit.diagnosis import SEARCH_SECONDS, Search

            deadline = deadline or time.process_time() + SEARCH_SECONDS
            search, searches = Search(trial, ruling, deadline), searches - 1
            part = replace(part, diagnoses=tuple(search.run()))
            notes += ["The search for causes ran out of time before all were tried."] * search.cut_short
        parts.append(part)
        unexplained = all(found.code == "early_stop" for found in part.diagnoses)
        if submission.advice and part.verdict == "suboptimal" and searches and unexplained:
            notes.append(submission.advice)
        notes += _notes(trial, ruling)
        unchecked += [] if ruling.verdict == "invalid" else _unchecked(trial)
    return Report(
        str(submission), tuple(parts), tolerances, *(tuple(dict.fromkeys(x)) for x in (notes, unchecked))
    )


def _solver(case: Case, reference: Result | None) -> Callable[[], Fit]:
    def solve() -> Fit:
        from scratchsvm import training

        return (reference or training.solve(case.problem)).fit

    return solve


def _part(trial: Trial, ruling: Ruling) -> Part:
    part = Part(trial.case.title, ruling.verdict, ruling.reason, ruling.faults, solved=trial.solved)
    if trial.backward is None and not trial.solved:
        return part
    if trial.solved and trial.reference.status == "infeasible":
        return part
    part = replace(
        part,
        backward_error=trial.backward,
        forward_error=trial.forward,
    )
    if trial.solved or not trial.case.title:  # For each of hundreds of pairs, this would double the work.
        part = replace(part, optimum=trial.objective, objective=trial.primal)
    if ruling.verdict != "suboptimal" or trial.forward is None:
        return part
    return replace(part, excess=evidence.excess(trial), worst_rows=evidence.worst_rows(trial))


def _notes(trial: Trial, ruling: Ruling) -> list[str]:
    notes = [f"This assumes that {x}." for x in assumptions_of(trial.problem.kernel, trial.convexity.verdict)]
    if trial.solved and trial.divided and trial.reference.status != "infeasible":
        notes += [note for note in trial.reference.notes if NU_TOO_SMALL in note]
    if trial.backward and trial.leeway > 1:
        notes.append(
            "The margin is narrow beside the usual stopping rule, so the backward tolerance is widened."
        )
    return notes


def _unchecked(trial: Trial) -> list[str]:
    problem, claim = trial.problem, trial.claim
    if not claim.has_model:
        return ["the model, of which nothing was given"]
    missing = list(trial.case.unchecked)
    if claim.alpha is None:
        missing.append("the multipliers (no alpha)")
    valued = claim.decision_values is not None or claim.probe_values is not None
    if claim.b is None and not valued and trial.scene.program.groups:
        missing.append("the intercept (no b)")
    if claim.alpha is None and claim.w is None and claim.probe_values is None:
        missing.append(
            "f away from the training rows" + (" (no w)" if isinstance(problem.kernel, Linear) else "")
        )
    if claim.alpha is None and claim.w is None and claim.decision_values is None:
        missing.append("f away from the probes")
    if not valued:
        missing.append("the code that predicts (no decision values)")
    return missing
