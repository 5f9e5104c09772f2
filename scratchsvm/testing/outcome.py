"""Put one case to a subject, and have `check` judge the reply."""

import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal

from scratchsvm.audit.check import check
from scratchsvm.audit.claim import LOOSEST_STOP, USUAL_STOP, Diagnosis
from scratchsvm.audit.report import Report
from scratchsvm.errors import InputError
from scratchsvm.testing.case import Case
from scratchsvm.testing.protocol import Reply
from scratchsvm.testing.subject import Subject

Status = Literal["passed", "failed", "known", "undecided", "declined", "not_run"]

#: The timeout is for a case of up to this many rows; a larger case gets more in proportion.
TIMED_ROWS = 100
#: Once a subject is known to hang, it is waited for this many times as long as its slowest reply took,
IMPATIENCE = 10
#: but at least this many seconds.
LEAST_WAIT = 0.5
#: What can be checked, and the keys of a claim of which any one shows it.
CLAIM_PARTS = {
    "the intercept": {"b", "decision_values", "probe_values"},
    "the multipliers": {"alpha"},
    "predictions at unseen points": {"probe_values"},
}


@dataclass(frozen=True, eq=False)
class Outcome:
    case: Case
    status: Status
    #: The verdict of `check`, or the mishap that came instead of a claim.
    verdict: str = ""
    reason: str = ""
    claim: dict[str, Any] | None = None
    report: Report | None = None
    seconds: float = 0.0
    tolerance: float = USUAL_STOP
    searched: bool = False  # For the causes of a wrong answer.

    @property
    def judged(self) -> bool:
        """Whether there was a claim for `check` to judge, rather than a mishap."""
        return self.report is not None

    @property
    def diagnoses(self) -> tuple[Diagnosis, ...]:
        return () if self.report is None else self.report.diagnoses

    @property
    def parts(self) -> set[str]:
        """Those of `CLAIM_PARTS` that were judged."""
        return {part for part, keys in CLAIM_PARTS.items() if self.judged and keys & set(self.claim or ())}


def doubting_omissions(outcomes: Sequence[Outcome]) -> Iterator[Outcome]:
    """Take back the pass of a claim that lacks what its like hold: JavaScript drops an undefined b unasked."""

    def kind(outcome: Outcome) -> tuple[str, str]:
        return outcome.case.problem.formulation.name, outcome.case.problem.kernel.name

    held = {(kind(outcome), part): outcome.case.name for outcome in outcomes for part in outcome.parts}
    for outcome in outcomes:
        lacking = [
            part for part in CLAIM_PARTS if (kind(outcome), part) in held and part not in outcome.parts
        ]
        if lacking and outcome.judged and outcome.status == "passed":
            reason = f"The claim lacks {lacking[0]}, which that for {held[kind(outcome), lacking[0]]} holds."
            outcome = replace(outcome, status="undecided", verdict="undecided", reason=reason)
        yield outcome


class Examiner:
    """`tolerance` is the user's, or None to go by what the subject states."""

    def __init__(self, subject: Subject, tolerance: float | None, timeout: float) -> None:
        self.subject, self.tolerance, self.timeout = subject, tolerance, timeout
        self.patient = True
        self._slowest = self._waited = 0.0

    def clock(self) -> float:
        """Seconds of our own work and of waiting for the subject. A busy machine slows this less than a watch."""
        return time.thread_time() + self._waited

    def examine(self, case: Case) -> Outcome:
        size = max(1, case.problem.n_samples / TIMED_ROWS)
        impatient = min(self.timeout, max(LEAST_WAIT, IMPATIENCE * self._slowest))
        cold = self.subject.stopped
        reply = self.subject.ask(case, size * (self.timeout if self.patient else impatient))
        self._waited += reply.seconds * self.subject.restartable + self.subject.start_seconds * cold
        if reply.claim:
            self._slowest = max(self._slowest, reply.seconds / size)
        stated = (reply.claim or {}).get("tolerance", self.subject.offer.tolerance) or 0
        # Held to a tighter tolerance that it states, LIBSVM would fail for its float32 kernel.
        tolerance = self.tolerance or min(LOOSEST_STOP, max(USUAL_STOP, stated))
        return replace(
            _judge(case, reply, tolerance, diagnose=False), seconds=reply.seconds, tolerance=tolerance
        )

    def diagnosed(self, outcome: Outcome) -> Outcome:
        """Return a wrong answer's outcome with its causes, which take many times longer than the verdict."""
        if outcome.searched or not outcome.judged:
            return outcome
        judged = _judge(outcome.case, Reply(outcome.claim), outcome.tolerance, diagnose=True)
        return replace(outcome, report=judged.report, reason=judged.reason, searched=True)


def _judge(case: Case, reply: Reply, tolerance: float, *, diagnose: bool) -> Outcome:
    if reply.mishap == "unsupported":
        return Outcome(case, "declined", reply.mishap, reply.reason)
    if reply.mishap == "error" and case.answer.status == "infeasible":
        return Outcome(case, "passed", "refused", "The problem has no solution, and the subject gave none.")
    if reply.mishap or reply.claim is None:
        return Outcome(case, "failed", reply.mishap or "", reply.reason, reply.claim)
    claim = reply.claim | {"tolerance": tolerance}
    probe = {"probe": case.probe} if "probe_values" in claim else {}
    # A right alpha is its own proof, so no solve is made for it in advance.
    reference = vars(case).get("answer") if "alpha" in claim else case.answer
    try:
        report = check(case.problem, **claim, **probe, reference=reference, diagnose=diagnose)
    except InputError as error:
        return Outcome(case, "failed", "malformed", f"The claim cannot be judged: {error}", claim)
    status: Status = "passed" if report.passed else "failed" if report.failed else "undecided"
    return Outcome(case, status, report.verdict, report.worst.reason, claim, report)
