"""What a conformance run found, as text, JSON and JUnit XML."""

import textwrap
from collections import Counter
from dataclasses import asdict, dataclass
from html import escape
from typing import Any, Literal
from xml.etree import ElementTree

from scratchsvm.arrays import jsonable
from scratchsvm.testing import reproduction
from scratchsvm.testing.grouping import Finding
from scratchsvm.testing.outcome import CLAIM_PARTS, Outcome, Status
from scratchsvm.testing.protocol import Offer, printable

#: The text shows this many findings in full, and this many names of cases in a list.
SHOWN_FINDINGS, SHOWN_NAMES = 3, 5
_WORDS: dict[Status, str] = {
    "passed": "passed",
    "failed": "failed",
    "known": "known to fail",
    "undecided": "undecided",
    "declined": "declined",
    "not_run": "not run",
}


@dataclass(frozen=True, eq=False, repr=False)
class Scorecard:
    """True if the subject passed, so that `assert audit(subject)` is a test."""

    subject: Any
    offer: Offer
    overrides: dict[str, Any]  # The keys of the greeting that the caller gave.
    suite: str
    seed: int
    outcomes: tuple[Outcome, ...]
    findings: tuple[Finding, ...]
    fixed: tuple[str, ...]  # Cases that are listed as known failures, but passed.
    not_offered: int
    seconds: float

    @property
    def tolerance(self) -> float:
        """The loosest stopping tolerance that any claim was allowed."""
        return max(outcome.tolerance for outcome in self.outcomes if outcome.status != "not_run")

    @property
    def counts(self) -> dict[Status, int]:
        counted = Counter(outcome.status for outcome in self.outcomes)
        return {status: counted[status] for status in _WORDS}

    @property
    def verdict(self) -> Literal["passed", "failed", "undecided"]:
        if self.counts["failed"] or self._declines_most:
            return "failed"
        return "undecided" if self.counts["undecided"] else "passed"

    @property
    def passed(self) -> bool:
        return self.verdict == "passed"

    @property
    def failures(self) -> tuple[Outcome, ...]:
        return tuple(outcome for outcome in self.outcomes if outcome.status == "failed")

    def __bool__(self) -> bool:
        return self.passed

    def assert_passed(self) -> None:
        __tracebackhide__ = True
        if not self.passed:
            raise AssertionError(f"\n{self}")

    @property
    def _declines_most(self) -> bool:
        return 2 * self.counts["declined"] > len(self.outcomes)

    @property
    def headline(self) -> str:
        counts = self.counts
        others = "".join(
            f", {counts[status]} {word}" for status, word in list(_WORDS.items())[1:] if counts[status]
        )
        return (
            f"{self.verdict.upper()}. {self.offer.name}: {counts['passed']} of {len(self.outcomes)} cases passed"
            f"{others} (suite {self.suite}, seed {self.seed}, tolerance {self.tolerance:g})."
        )

    @property
    def notes(self) -> list[str]:
        notes = []
        if self._declines_most:
            notes.append(
                "A subject that declines most of what it offers does not pass. Offer less in the greeting."
            )
        for status in ("declined", "undecided", "not_run"):
            if some := [outcome for outcome in self.outcomes if outcome.status == status]:
                names = _names([outcome.case.name for outcome in some])
                notes.append(f"{_WORDS[status].capitalize()}: {names}. The first: {some[0].reason}")
        if self.fixed:
            notes.append(f"Listed as known failures, but passed: {_names(self.fixed)}.")
        if (self.offer.tolerance or 0) > self.tolerance:
            notes.append(f"The subject asked for the looser tolerance {self.offer.tolerance:g}.")
        judged = [outcome for outcome in self.outcomes if outcome.judged]
        kernels, missing = {outcome.case.problem.kernel.name for outcome in judged}, []
        for part in CLAIM_PARTS:
            if without := kernels - {o.case.problem.kernel.name for o in judged if part in o.parts}:
                missing.append(part + f" ({', '.join(sorted(without))})" * (without != kernels))
        if missing:
            notes.append(f"Not checked, since no claim held them: {', '.join(missing)}.")
        if self.not_offered:
            notes.append(f"{self.not_offered} more cases need what the subject does not offer.")
        return notes

    def test(self, finding: Finding) -> str:
        """Return a pytest module that fails for as long as the finding's example does."""
        return reproduction.pytest_module(finding, self.subject, self.overrides)

    def __repr__(self) -> str:
        parts = [self.headline, self._table(), "\n".join(self.notes)]
        for number, finding in enumerate(self.findings, 1):
            names = [failure.case.name for failure in finding.failures]
            count = f"{finding.confirmed} case{'s' * (finding.confirmed > 1)}"
            count += f", and {len(names) - finding.confirmed} more that fail alike" * (
                len(names) > finding.confirmed
            )
            parts.append(f"{number}. {finding.cause}, in {count}:\n   {_names(names)}")
            if number <= SHOWN_FINDINGS:
                parts.append(textwrap.indent(reproduction.describe(finding, self.test(finding)), "   "))
        return "\n\n".join(part for part in parts if part)

    def _repr_html_(self) -> str:
        return f'<pre style="white-space: pre-wrap">{escape(repr(self))}</pre>'

    def _table(self) -> str:
        """Passes out of cases, for each formulation and kernel."""
        cells: dict[tuple[str, str], list[bool]] = {}
        for outcome in self.outcomes:
            problem = outcome.case.problem
            cells.setdefault((problem.formulation.name, problem.kernel.name), []).append(
                outcome.status == "passed"
            )
        formulations, kernels = (list(dict.fromkeys(names)) for names in zip(*cells, strict=True))
        rows = [["", *kernels]]
        for name in formulations:
            scores = (cells.get((name, kernel)) for kernel in kernels)
            rows.append([name, *(f"{sum(score)}/{len(score)}" if score else "-" for score in scores)])
        return "\n".join(f"  {row[0]:12}" + "".join(f"{cell:>13}" for cell in row[1:]) for row in rows)

    def to_dict(self) -> dict[str, Any]:
        """Return plain JSON values."""
        document = {
            "verdict": self.verdict,
            "passed": self.passed,
            "subject": asdict(self.offer),
            "suite": self.suite,
            "seed": self.seed,
            "tolerance": self.tolerance,
            "score": self.counts["passed"] / len(self.outcomes),
            "counts": self.counts | {"not_offered": self.not_offered},
            "seconds": self.seconds,
            "notes": self.notes,
            "cases": [{"name": outcome.case.name, **_entry(outcome)} for outcome in self.outcomes],
            "findings": [
                {
                    "cause": finding.cause,
                    "cases": [failure.case.name for failure in finding.failures],
                    "confirmed": finding.confirmed,
                    "remarks": finding.remarks,
                    **_entry(finding.example),
                    "seed": finding.example.case.seed,
                    "after": [case.name for case in finding.after],
                    "example": reproduction.claim_file(finding),
                    "test": self.test(finding),
                }
                for finding in self.findings
            ],
        }
        return dict(jsonable(document))

    def to_junit(self) -> str:
        """Return JUnit XML that holds a failure or an error exactly if the subject did not pass."""
        root = ElementTree.Element("testsuites")
        suite = ElementTree.SubElement(root, "testsuite", name=self.offer.name, time=f"{self.seconds:.3f}")
        examples = {failure.case: finding for finding in self.findings for failure in finding.failures[:1]}

        def add(name: str, seconds: float, tag: str | None, kind: str, message: str, text: str = "") -> None:
            case = ElementTree.SubElement(
                suite, "testcase", classname=f"scratchsvm.{self.suite}", name=printable(name)
            )
            case.set("time", f"{seconds:.3f}")
            if tag:
                ElementTree.SubElement(case, tag, type=kind, message=printable(message)).text = (
                    text or message
                )

        for outcome in self.outcomes:
            tag = {"passed": None, "failed": "failure", "undecided": "error"}.get(outcome.status, "skipped")
            finding = examples.get(outcome.case)
            text = reproduction.describe(finding, self.test(finding)) if finding else ""
            message = "Known failure. " * (outcome.status == "known") + outcome.reason
            message += "".join(f" {found.message}" for found in outcome.diagnoses[:1])
            add(outcome.case.name, outcome.seconds, tag, outcome.verdict, message, text)
        if self._declines_most:
            add("answers-most-cases", 0, "failure", "unsupported", self.notes[0])
        suite.set("tests", str(len(suite)))
        for total, tag in {"failures": "failure", "errors": "error", "skipped": "skipped"}.items():
            suite.set(total, str(len(suite.findall(f"*/{tag}"))))
        ElementTree.indent(root)
        return ElementTree.tostring(root, encoding="unicode", xml_declaration=True) + "\n"


def _names(names: Any) -> str:
    return ", ".join(names[:SHOWN_NAMES]) + f" and {len(names) - SHOWN_NAMES} more" * (
        len(names) > SHOWN_NAMES
    )


def _entry(outcome: Outcome) -> dict[str, Any]:
    return {
        "status": outcome.status,
        "verdict": outcome.verdict,
        "reason": outcome.reason,
        "diagnoses": [asdict(diagnosis) for diagnosis in outcome.diagnoses],
        "seconds": outcome.seconds,
    }
