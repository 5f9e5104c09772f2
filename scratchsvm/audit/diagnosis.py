"""Find the cause of a failure. A cause is named only once repairing the claim in that way makes it pass."""

import time
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import cache, cached_property
from itertools import chain

import numpy as np

from scratchsvm.arrays import dense
from scratchsvm.audit import hypotheses, signatures
from scratchsvm.audit.claim import Case, Claim, Diagnosis, Tolerances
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
#: With b left free, fewer distinct decision values than this can match a wrong kernel by chance.
FEWEST_VALUES = 4
#: A near miss crosses the tolerance under any small change, so a cause must divide the error by this much.
EXPLAINS = 4.0
#: A cause that leaves this many times the error of another, and this share of the tolerance, held by chance.
OUTDONE, NOISE = 10.0, 0.1
#: Where another kernel makes f this flat, in backward tolerances, any alpha at its caps is optimal for it.
FLAT = 20.0


class Search:
    """The search for the causes of one failure."""

    def __init__(self, trial: Trial, ruling: Ruling, deadline: float) -> None:
        self.trial, self.deadline = trial, deadline
        self.found = {fault.code: fault for fault in ruling.faults}
        self.cut_short = False
        claim = trial.claim
        # The claim's model and nothing else, from the part that says most.
        self.bare = replace(claim, b=None, objective=None)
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
            if not self._passes(replace(trial.claim, objective=None)):
                # With no b to contradict, the reported values alone hold the intercept.
                if (
                    trial.claim.b is None
                    and not faults - {"objective"}
                    and self._passes(trial.claim.without_intercept())
                ):
                    self.found["intercept"] = signatures.shifted_values(trial)
                self._confirm(hypotheses.conventions(trial))
            if faults:
                self._vouch()
        elif own.decision_values is not None and self._passes(replace(own, probe=None, probe_values=None)):
            said = "The decision values at the training rows are right, but those at the probes are not."
            self.found["probe_values"] = Diagnosis("probe_values", said)
        elif self._has_intercept(own) and self._passes(own.without_intercept()):
            self.found["intercept"] = signatures.intercept(trial, own, self._passes)
            # Where a whole interval of intercepts is optimal, another convention would hit it by chance.
            if not trial.reference.intercept_interval.width > trial.tolerances.forward * trial.scales.unit:
                centred = (h for h in hypotheses.other_data(trial.problem, bare) if "centred" in h.setting)
                self._confirm(chain(hypotheses.conventions(trial), centred))
        elif trial.claim.alpha is None and not np.ptp(trial.views[0].f) > 0:
            # A constant is optimal for any C that is small enough, which would explain nothing.
            self.found["stalled"] = Diagnosis("stalled", "The model is a constant: w never left 0.")
        elif (
            found := signatures.constant_weight(trial, self._passes) or signatures.no_margin(trial)
        ) is not None:
            self.found[found.code] = found
        elif not self._confirm(hypotheses.hypotheses(trial, bare), intercept_apart=True):
            for diagnosis in signatures.in_multipliers(trial, self._passes):
                self.found.setdefault(diagnosis.code, diagnosis)

    def _has_intercept(self, claim: Claim) -> bool:
        return bool(self.trial.scene.program.groups or claim.b) or (claim.alpha is None and claim.w is None)

    def _vouch(self) -> None:
        """Say that the faults found are the only ones."""
        for code, fault in list(self.found.items())[:1]:
            part = (
                "alpha" if self.bare.alpha is not None else "w" if self.bare.w is not None else "the values"
            )
            self.found[code] = Diagnosis(
                code, f"{fault.message} Judged by {part}, the model itself is right."
            )

    def _retried(self, claim: Claim) -> tuple[Trial, bool]:
        trial = self.trial
        again = Trial(Case(trial.problem, claim), trial.tolerances, lambda: trial.reference, trial.convexity)
        if not trial.convexity.holds:
            return again, screen(again) is None and again.passes_by_own_alpha()
        return again, rule(again).verdict in PASSING

    def _passes(self, claim: Claim) -> bool:
        return self._retried(claim)[1]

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
        held: dict[Hypothesis, float] = {}
        known, partly = dict(self.found), None
        # A claim that failed by a contradiction alone has no error to divide.
        wanted = min(self.trial.error / EXPLAINS, 1) if self.trial.error > 1 else 1
        for hypothesis, problem in self._posed(candidates):
            if hypothesis.last_resort and held:
                continue
            error = self._error_for(problem)
            # Whatever holds with b holds without it, so one test disposes of most hypotheses.
            loose = intercept_apart and hypothesis.code in DESPITE_INTERCEPT
            if loose and (rest := error(hypothesis.claim.without_intercept())) > 1:
                continue
            if (left := error(hypothesis.claim)) <= wanted:
                held[hypothesis] = left
                self.found |= hypothesis.diagnoses()
            elif loose and not partly and rest <= self._error_without_intercept / EXPLAINS:
                partly = hypothesis
        self.found = known
        for hypothesis, left in held.items():
            if left <= max(OUTDONE * min(held.values()), NOISE):
                self.found |= hypothesis.diagnoses()
        if partly and not held:
            self.found[partly.code] = Diagnosis(partly.code, f"But for b, it is optimal {partly.setting}.")
        return bool(held) or partly is not None

    @cached_property
    def _error_without_intercept(self) -> float:
        return self._retried(self.bare.without_intercept())[0].error

    def _error_for(self, problem: Problem) -> Callable[[Claim], float]:
        """Return the measure of a claim's error in this problem, in tolerances: at most 1 if it passes."""
        solve, stated = cache(lambda: _quick_fit(problem)), self.trial.problem

        def error(claim: Claim) -> float:
            if problem is stated:
                trial, passed = self._retried(claim)
                return min(trial.error, 1) if passed else np.inf
            # What is asked is whether a solver would have stopped here, for which convexity does not matter.
            trial = Trial(Case(problem, claim), self.trial.tolerances, solve, Convexity("proved"))
            if not trial.scene.program.dual_feasible:
                return np.inf
            if claim.alpha is None:
                trial.measure_forward()
            elif screen(trial) is None and (problem.kernel == stated.kernel or not _flat(trial)):
                trial.passes_by_own_alpha()
            return trial.error

        return error

    def _explain_values(self) -> None:
        """Look for the kernel or the scaling with which the claim's parts agree, optimal or not."""
        trial = self.trial
        whole = replace(trial.claim, w=self.bare.w)
        claim = whole.without_intercept()

        def agree(problem: Problem, claim: Claim) -> bool:
            return not disagreements(
                Trial(Case(problem, claim), trial.tolerances, _never, Convexity("proved"))
            )

        if agree(trial.problem, claim):
            return
        values = [part for part in (claim.decision_values, claim.probe_values) if part is not None]
        if sum(len(np.unique(part)) for part in values) < FEWEST_VALUES:
            if whole.b is None:
                return
            claim = whole
        candidates = chain(
            hypotheses.other_kernels(trial, self.bare), hypotheses.other_data(trial.problem, self.bare)
        )
        for hypothesis, problem in self._posed(candidates):
            assert hypothesis.move is not None
            probe = None if claim.probe is None else hypothesis.move(dense(claim.probe))
            if agree(problem, replace(claim, probe=probe)):
                said = f"The decision values are those {hypothesis.setting}."
                if self._error_for(problem)(self.bare.without_intercept()) <= 1:
                    said += " The model was trained that way too."
                self.found[hypothesis.code] = Diagnosis(hypothesis.code, said)
                return


def _flat(trial: Trial) -> bool:
    return bool(np.ptp(trial.views[0].f) < FLAT * Tolerances().backward * trial.scales.unit)


def _quick_fit(problem: Problem) -> Fit:
    """Solve in floats alone. Loose bounds only leave a hypothesis unconfirmed."""
    program = problem.program()
    certificate = bounds.certify(program, find_solver("auto", {})(program, max_steps=SEARCH_STEPS))
    return make_fit(problem, (0, 1), program, certificate, Effort("auto"))


def _never() -> Fit:
    raise AssertionError("Comparing a claim's parts needs no solve.")
