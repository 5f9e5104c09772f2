"""From failures to findings: each cause with one small example, and what else could be learnt of it."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from scratchsvm.testing.case import Case
from scratchsvm.testing.grouping import UNEXPLAINED, Finding, causes, group
from scratchsvm.testing.outcome import Examiner, Outcome
from scratchsvm.testing.shrink import shrink

#: The shares of the time for findings that may go on diagnosing, and that the first shrinking is sure of.
DIAGNOSIS_SHARE, LEAST_SHRINKING_SHARE = 0.3, 0.5
#: What a subject writes after a reply is read during the next case, and fails that one in one of these ways.
LATE_OUTPUT = ("stray_output", "flood", "malformed")


def find(
    examiner: Examiner, outcomes: Sequence[Outcome], seconds: float, tell: Callable[[str], None]
) -> list[Finding]:
    """Explain the failures in about so many seconds; with none, only group them."""
    started = examiner.clock()
    failures = [outcome for outcome in outcomes if outcome.status == "failed"]
    if not failures:
        return []
    tell(f"diagnosing {len(failures)} failures")
    findings = group(examiner, failures, started + DIAGNOSIS_SHARE * seconds)
    findings = [_compared_with_twins(finding, outcomes) for finding in findings]
    if not seconds:
        return findings

    examiner.patient = False
    # A case that is merely slow can hang one time and not the next, which says nothing of state.
    repeatable = examiner.subject.restartable and findings[0].cause != "hang"
    if repeatable and (sequence := _needs_history(examiner, findings[0], outcomes)):
        # Their diagnoses would be coincidences, and a shrunk case would fail only after this very run.
        wrong = [f for f in findings if f is findings[0] or (f.example.judged and sequence.example.judged)]
        others = [o for finding in wrong for o in finding.failures if o is not sequence.example]
        return [
            replace(sequence, failures=(sequence.example, *others)),
            *(f for f in findings if f not in wrong),
        ]
    for index, finding in enumerate(findings):
        tell(f"shrinking {finding.example.case.name}")
        left = started + seconds - examiner.clock()
        # The commonest cause is served best, and each later one gets half of what is left.
        share = left / min(2, len(findings) - index)
        allowed = share if index else max(share, LEAST_SHRINKING_SHARE * seconds)
        findings[index] = _shrunk(examiner, finding, examiner.clock() + allowed)
    return findings


def _compared_with_twins(finding: Finding, outcomes: Sequence[Outcome]) -> Finding:
    passed = {outcome.case.name for outcome in outcomes if outcome.status == "passed"}
    for failure in finding.failures:
        if failure.case.twin in passed:
            remark = (
                f"{failure.case.twin} passes and {failure.case.name} fails, though they differ only in the "
                "order of the rows or in which class is positive."
            )
            return replace(finding, remarks=(remark,))
    return finding


def _needs_history(examiner: Examiner, finding: Finding, outcomes: Sequence[Outcome]) -> Finding | None:
    """Return what explains a failure that a newly started subject does not repeat, or None if it does."""
    order = [outcome.case for outcome in outcomes]
    example = min(finding.failures, key=lambda failure: order.index(failure.case))

    def fails_after(earlier: Sequence[Case]) -> bool:
        examiner.subject.stop()
        return [examiner.examine(case) for case in (*earlier, example.case)][-1].status == "failed"

    if fails_after(()):
        return None
    earlier = [outcome.case for outcome in outcomes[: order.index(example.case)] if outcome.verdict != "hang"]
    problem = example.case.problem
    # State mostly comes from the first fit, the first with this kernel, or the last of this size.
    likely = earlier[:1] + [case for case in earlier if case.problem.kernel.name == problem.kernel.name][:1]
    likely += [case for case in earlier if case.problem.n_samples == problem.n_samples][-1:]
    for suspects in (earlier[-1:], [case for case in earlier if case in likely], earlier) if earlier else ():
        if fails_after(suspects):
            if fails_after(()):  # Then it was luck that it passed alone.
                break
            few = len(suspects) <= len(likely)
            after = (
                ", ".join(case.name for case in suspects) if few else f"the {len(suspects)} cases before it"
            )
            if example.verdict in LATE_OUTPUT:
                remark = f"This comes only after {after}. Look for output that follows a reply."
                return Finding(example.verdict, (), 1, example, tuple(suspects), (remark,))
            remark = f"Asked first, this case passes. It fails after {after}: a fit leaves state behind."
            return Finding("state", (), 1, example, tuple(suspects), (remark,))
    remark = "Asked again, the subject passed this case: it depends on chance or timing that the seed does not fix."
    return Finding("unrepeatable", (), 1, example, remarks=(remark,))


def _shrunk(examiner: Examiner, finding: Finding, deadline: float) -> Finding:
    original = finding.example

    def fails(case: Case) -> Outcome | None:
        if not examiner.subject.offer.covers(case.problem) or _degenerate(case) > _degenerate(original.case):
            return None
        outcome = examiner.examine(case)
        alike = outcome.judged if original.judged else outcome.verdict == original.verdict
        return outcome if outcome.status == "failed" and alike else None

    def with_the_cause(outcome: Outcome | None) -> Outcome | None:
        found = outcome and examiner.diagnosed(outcome)
        return found if found and finding.cause in (UNEXPLAINED, *causes(found)) else None

    # Verdicts are cheap. Only if the cause gets lost on the way is it confirmed at every step.
    most = (examiner.clock() + 2 * deadline) / 3 if original.judged else deadline
    example = with_the_cause(shrink(original, fails, lambda: examiner.clock() > most)) or shrink(
        original, lambda case: with_the_cause(fails(case)), lambda: examiner.clock() > deadline
    )
    remarks = finding.remarks
    if (
        example.judged
        and example.case.seed
        and examiner.examine(replace(example.case, seed=0)).status == "passed"
    ):
        remarks += (f"The example fails with seed {example.case.seed}, but passes with seed 0.",)
    return replace(finding, example=example, remarks=remarks)


def _degenerate(case: Case) -> bool:
    """Whether sound implementations may fail here too, or the example would hinge on a constant model."""
    return case.answer.status != "optimal" or case.answer.fit.certificate.norm.lower == 0
