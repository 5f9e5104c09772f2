"""Find the cause of a failure. A cause is named only once repairing the claim in that way makes it pass."""

import time
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import cache
from itertools import chain

import numpy as np

from scratchsvm.arrays import dense
from scratchsvm.audit import hypotheses, signatures
from scratchsvm.audit.claim import Case, Claim, Diagnosis
from scratchsvm.audit.consistency import disagreements
from scratchsvm.audit.hypotheses import Hypothesis
from scratchsvm.audit.trial import Trial
from scratchsvm.audit.verdict import PASSING, Ruling, rule, screen
from scratchsvm.errors import InputError
from scratchsvm.fit import Effort, Fit, make_fit
from scratchsvm.problem import Problem
from scratchsvm.solvers import find_solver
from scratchsvm.verify import bounds
from scratchsvm.verify.convexity import Convexity

#: The search for causes ends after this much processor time for one check, and the report says so.
SEARCH_SECONDS = 20.0
#: A hypothesis about a claim without alpha costs a solve, which may take this many of the fast solver's rounds.
SEARCH_STEPS = 300
#: These are named even where b is wrong as well. The others would then hold too often by chance.
DESPITE_INTERCEPT = ("kernel", "scaling", "cost", "weights", "loss", "epsilon", "nu")


class Search:
    """The search for the causes of one failure."""

    def __init__(self, trial: Trial, ruling: Ruling, deadline: float) -> None:
        self.trial, self.deadline = trial, deadline
        self.found = {fault.code: fault for fault in ruling.faults}
        self.cut_short = False
        claim = trial.claim
        # The claim's model and nothing else, from the part that says most.
        self.bare = replace(claim, objective=None)
        if claim.alpha is not None or claim.w is not None:
            self.bare = Claim(claim.alpha, claim.w if claim.alpha is None else None, claim.b)

    def run(self) -> list[Diagnosis]:
        if self.trial.claim.has_model and not self.found.keys() & {"shape", "non_finite", "no_solution"}:
            self._search()
        return list(self.found.values())

    def _search(self) -> None:
        trial, bare, faults = self.trial, self.bare, set(self.found)
        own = bare if "weight_vector" in faults else replace(bare, w=trial.claim.w)
        if faults & {"decision_values", "probe_values"}:
            self._explain_values()
        if self._passes(own):
            self._confirm(hypotheses.conventions(trial))
            self._vouch()
        elif own.decision_values is not None and self._passes(replace(own, probe=None, probe_values=None)):
            said = "The decision values at the training rows are right, but those at the probes are not."
            self.found["probe_values"] = Diagnosis("probe_values", said)
        elif self._passes(own.without_intercept()):
            self.found["intercept"] = signatures.intercept(trial, own, self._passes)
            # Where a whole interval of intercepts is optimal, another convention would hit it by chance.
            if not trial.reference.intercept_interval.width > trial.tolerances.forward * trial.scales.unit:
                centred = (h for h in hypotheses.other_data(trial.problem, bare) if "centred" in h.setting)
                self._confirm(chain(hypotheses.conventions(trial), centred))
        elif trial.claim.alpha is None and not np.ptp(trial.views[0].f) > 0:
            # A constant is optimal for any C that is small enough, which would explain nothing.
            self.found["stalled"] = Diagnosis("stalled", "The model is a constant: w never left 0.")
        elif not self._confirm(hypotheses.hypotheses(trial, bare), intercept_apart=True):
            for diagnosis in signatures.in_multipliers(trial, self._passes):
                self.found.setdefault(diagnosis.code, diagnosis)

    def _vouch(self) -> None:
        """Say that the faults found are the only ones."""
        for code, fault in list(self.found.items())[:1]:
            part = (
                "alpha" if self.bare.alpha is not None else "w" if self.bare.w is not None else "the values"
            )
            self.found[code] = Diagnosis(
                code, f"{fault.message} Judged by {part}, the model itself is right."
            )

    def _passes(self, claim: Claim) -> bool:
        trial = self.trial
        again = Trial(Case(trial.problem, claim), trial.tolerances, lambda: trial.reference, trial.convexity)
        if not trial.convexity.holds:
            return screen(again) is None and again.passes_by_own_alpha()
        return rule(again).verdict in PASSING

    def _posed(self, candidates: Iterable[Hypothesis]) -> Iterator[tuple[Hypothesis, Problem]]:
        for hypothesis in candidates:
            if time.process_time() > self.deadline:
                self.cut_short = True
                return
            if not self.found.keys() & {hypothesis.code, hypothesis.also}:
                try:
                    changes = hypothesis.changes
                    yield hypothesis, self.trial.problem.replace(**changes) if changes else self.trial.problem
                except InputError:  # Such as a class that has lost its only row.
                    continue

    def _confirm(self, candidates: Iterable[Hypothesis], *, intercept_apart: bool = False) -> bool:
        """Record the first hypothesis of each code that holds; failing all, one that holds but for b."""
        confirmed, partly = False, None
        for hypothesis, problem in self._posed(candidates):
            holds = self._passes if problem is self.trial.problem else self._judge_for(problem)
            # Whatever holds with b holds without it, so one test disposes of most hypotheses.
            loose = intercept_apart and hypothesis.code in DESPITE_INTERCEPT
            if loose and not holds(hypothesis.claim.without_intercept()):
                continue
            if holds(hypothesis.claim):
                self.found[hypothesis.code] = Diagnosis(
                    hypothesis.code, f"It is optimal {hypothesis.setting}."
                )
                if hypothesis.also:
                    self.found[hypothesis.also] = Diagnosis(
                        hypothesis.also, "Its intercept is penalised too."
                    )
                confirmed = True
            elif loose:
                partly = partly or hypothesis
        if partly and not confirmed:
            self.found[partly.code] = Diagnosis(partly.code, f"But for b, it is optimal {partly.setting}.")
        return confirmed or partly is not None

    def _judge_for(self, problem: Problem) -> Callable[[Claim], bool]:
        solve = cache(lambda: _quick_fit(problem))

        def holds(claim: Claim) -> bool:
            # What is asked is whether a solver would have stopped here, for which convexity does not matter.
            trial = Trial(Case(problem, claim), self.trial.tolerances, solve, Convexity("proved"))
            if not trial.scene.program.dual_feasible:
                return False
            if claim.alpha is not None:
                return screen(trial) is None and trial.passes_by_own_alpha()
            return bool(trial.measure_forward().upper <= trial.tolerances.forward)

        return holds

    def _explain_values(self) -> None:
        """Look for the kernel or the scaling with which the claim's parts agree, optimal or not."""
        trial = self.trial
        claim = replace(trial.claim, w=self.bare.w).without_intercept()

        def agree(problem: Problem, claim: Claim) -> bool:
            return not disagreements(
                Trial(Case(problem, claim), trial.tolerances, _never, Convexity("proved"))
            )

        if agree(trial.problem, claim):
            return
        candidates = chain(
            hypotheses.other_kernels(trial, self.bare), hypotheses.other_data(trial.problem, self.bare)
        )
        for hypothesis, problem in self._posed(candidates):
            assert hypothesis.move is not None
            probe = None if claim.probe is None else hypothesis.move(dense(claim.probe))
            if agree(problem, replace(claim, probe=probe)):
                said = f"The decision values are those {hypothesis.setting}."
                if self._judge_for(problem)(self.bare.without_intercept()):
                    said += " The model was trained that way too."
                self.found[hypothesis.code] = Diagnosis(hypothesis.code, said)
                return


def _quick_fit(problem: Problem) -> Fit:
    """Solve in floats alone. Loose bounds only leave a hypothesis unconfirmed."""
    program = problem.program()
    certificate = bounds.certify(program, find_solver("auto", {})(program, max_steps=SEARCH_STEPS))
    return make_fit(problem, (0, 1), program, certificate, Effort("auto"))


def _never() -> Fit:
    raise AssertionError("Comparing a claim's parts needs no solve.")
