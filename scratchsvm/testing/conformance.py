"""Run an implementation through a suite."""

import time
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from fnmatch import fnmatchcase
from typing import Any

from scratchsvm import validation
from scratchsvm.audit.claim import LOOSEST_STOP, TIGHTEST_STOP
from scratchsvm.errors import InputError
from scratchsvm.formats.files import quote
from scratchsvm.testing import suites
from scratchsvm.testing.case import Case
from scratchsvm.testing.findings import find
from scratchsvm.testing.outcome import Examiner, Outcome, doubting_omissions
from scratchsvm.testing.scorecard import Scorecard
from scratchsvm.testing.subject import Subject

#: After this many hangs the verdict is settled, and the subject is no longer given the whole timeout.
PATIENT_HANGS = 2
#: A subject that has had to be restarted for each of its first so many cases will never answer.
HOPELESS = 6
#: The run ends once further hangs and restarts have cost this much.
LOST_SECONDS = 60.0


def audit(
    subject: Any,
    suite: str | Iterable[Case] = "standard",
    *,
    seed: int = 0,
    only: str | Iterable[str] = (),
    known: str | Iterable[str] = (),
    tolerance: float | None = None,
    timeout: float = 10.0,
    shrink: float = 5.0,
    max_failures: int | None = None,
    isolate: bool | None = None,
    progress: Callable[[str], None] | None = None,
    **offer: Any,
) -> Scorecard:
    """Find out whether an SVM implementation is right and, if not, on what small input and why.

    `subject` is a fit function, an estimator, or a command as a list of words (docs/conformance.md).
    `only` selects cases and `known` excuses failures, by names in which * stands for anything. `timeout` is the
    seconds for a case, and `shrink` those for explaining all failures. `isolate=False` runs a Python subject in
    this process, for a debugger. `offer` overrides keys of the greeting, such as `kernels=["linear"]`.
    """
    started, tell = time.monotonic(), progress or (lambda state: None)
    chosen = suites.cases(suite, seed) if isinstance(suite, str) else tuple(suite)
    if not all(isinstance(case, Case) for case in chosen):
        raise InputError("suite must be the name of a suite, or a list of Case.")
    every = chosen + suites.cases("all", seed) if known else chosen
    excused = _matching(known, every, "known")
    if only:
        wanted = _matching(only, chosen, "only")
        chosen = tuple(case for case in chosen if case.name in wanted)
    timeout = validation.number("timeout", timeout, 0, 1e9, open_low=True)
    shrink = validation.number("shrink", shrink, 0, 1e9)
    if tolerance is not None:
        tolerance = validation.number("tolerance", tolerance, TIGHTEST_STOP, LOOSEST_STOP)
    if max_failures is not None:
        validation.number("max_failures", max_failures, 1, 1e9)

    running = Subject(subject, offer, timeout, isolate)
    try:
        examiner = Examiner(running, tolerance, timeout)
        offered = [case for case in chosen if running.offer.covers(case.problem)]
        if not offered:
            raise InputError(
                f"{running.offer.name} offers what none of the {len(chosen)} chosen cases needs."
            )
        outcomes = _run(examiner, offered, excused, max_failures, tell)
        findings = find(examiner, outcomes, shrink, tell)
        running.stop(gently=True)
    finally:
        running.stop()
    diagnosed = {failure.case: failure for finding in findings for failure in finding.failures}
    return Scorecard(
        subject=subject,
        offer=running.offer,
        overrides=offer,
        suite=suite if isinstance(suite, str) else "custom",
        seed=seed,
        outcomes=tuple(diagnosed.get(outcome.case, outcome) for outcome in outcomes),
        findings=tuple(findings),
        fixed=tuple(o.case.name for o in outcomes if o.status == "passed" and o.case.name in excused),
        not_offered=len(chosen) - len(offered),
        seconds=time.monotonic() - started,
    )


def _matching(patterns: str | Iterable[str], cases: Sequence[Case], option: str) -> set[str]:
    names: set[str] = set()
    for pattern in [patterns] if isinstance(patterns, str) else patterns:
        if not (found := {case.name for case in cases if fnmatchcase(case.name, str(pattern))}):
            raise InputError(
                f"{option}: no case is called {quote(pattern)}. `scratchsvm cases` lists the names."
            )
        names |= found
    return names


def _run(
    examiner: Examiner,
    cases: list[Case],
    excused: set[str],
    max_failures: int | None,
    tell: Callable[[str], None],
) -> list[Outcome]:
    outcomes: list[Outcome] = []
    failures = hangs = restarts = 0
    lost, why = 0.0, ""
    for case in cases:
        if why:
            outcomes.append(Outcome(case, "not_run", reason=why))
            continue
        tell(f"{len(outcomes)} of {len(cases)} cases, {failures} failed; now {case.name}")
        # A score must not depend on how many cases hung before.
        examiner.patient = hangs < PATIENT_HANGS or case.extreme
        outcome = _excusing(examiner.examine(case), excused)
        outcomes.append(outcome)
        failures += outcome.status == "failed"
        if outcome.status == "failed" and examiner.subject.stopped:
            hangs, restarts = hangs + (outcome.verdict == "hang"), restarts + 1
            lost += 0 if case.extreme else outcome.seconds + examiner.subject.start_seconds
        if failures == max_failures:
            why = "The limit on failures was reached."
        elif restarts == len(outcomes) >= HOPELESS:
            why = "The subject gave no reply to any case."
        elif lost > LOST_SECONDS + PATIENT_HANGS * examiner.timeout:
            why = f"Hangs and restarts had taken {lost:.0f} s. Mend those first, or list them as known."
    return [_excusing(outcome, excused) for outcome in doubting_omissions(outcomes)]


def _excusing(outcome: Outcome, excused: set[str]) -> Outcome:
    known = outcome.status in ("failed", "undecided") and outcome.case.name in excused
    return replace(outcome, status="known") if known else outcome
