"""What `check` returns, and how it prints."""

import textwrap
from dataclasses import asdict, dataclass
from html import escape
from typing import Any, get_args

from scratchsvm.arrays import jsonable
from scratchsvm.audit.claim import Diagnosis, Tolerances
from scratchsvm.audit.evidence import Excess, WorstRow
from scratchsvm.audit.verdict import PASSING, Verdict
from scratchsvm.rounding import Interval
from scratchsvm.summary import bracket

WIDTH = 100
#: The text lists this many pairs of classes that did not pass; `parts` and the JSON have them all.
LISTED_PARTS = 10


@dataclass(frozen=True)
class Part:
    """The judgement of one program: the only one, or one pair of classes."""

    title: str
    verdict: Verdict
    reason: str
    diagnoses: tuple[Diagnosis, ...] = ()
    backward_error: Interval | None = None
    forward_error: Interval | None = None
    optimum: Interval | None = None  # Holds the optimal objective.
    objective: float | None = None  # The claim's own, recomputed.
    excess: Excess | None = None
    worst_rows: tuple[WorstRow, ...] = ()
    solved: bool = False  # Whether the judgement needed a solve of our own.

    def to_dict(self) -> dict[str, Any]:
        document: dict[str, Any] = jsonable({"passed": self.verdict in PASSING} | asdict(self))
        return document

    def details(self) -> list[tuple[str, str]]:
        lines = []
        if self.optimum is not None:
            known = self.optimum.relative_width < 1e-8
            best = (
                f"the optimum is {self.optimum.mid:.7g}"
                if known
                else f"the optimum is in {bracket(self.optimum, 7)}"
            )
            lines.append(("Objective", best if self.objective is None else f"{self.objective:.7g}; {best}"))
        if self.excess is not None:
            shares = {name: share for name, share in asdict(self.excess).items() if share is not None}
            # Parts far below the largest are rounding.
            floor = 1e-9 * max(shares.values())
            lines.append(("Excess", ", ".join(f"{name} {x * (x > floor):.3g}" for name, x in shares.items())))
        for position, row in enumerate(self.worst_rows):
            alpha = "" if row.alpha is None else f", alpha = {row.alpha:.5g}"
            said = f"row {row.row}: f = {row.value:.5g} (optimal: {row.optimal:.5g}){alpha}"
            lines.append(("" if position else "Worst rows", said))
        return lines


@dataclass(frozen=True, repr=False)
class Report:
    """A verdict with its evidence. For a model of several classes, that of the worst part."""

    problem: str  # The problem that the claim was judged against, in words.
    parts: tuple[Part, ...]
    tolerances: Tolerances
    notes: tuple[str, ...] = ()
    unchecked: tuple[str, ...] = ()

    @property
    def worst(self) -> Part:
        def badness(part: Part) -> tuple[int, bool, float]:
            error = (part.backward_error if part.verdict in PASSING else None) or part.forward_error
            return get_args(Verdict).index(part.verdict), bool(part.diagnoses), error.upper if error else 0.0

        return max(self.parts, key=badness)

    @property
    def verdict(self) -> Verdict:
        return self.worst.verdict

    @property
    def passed(self) -> bool:
        return self.verdict in PASSING

    @property
    def failed(self) -> bool:
        """An undecided claim has neither passed nor failed."""
        return not self.passed and self.verdict != "undecided"

    def __bool__(self) -> bool:
        """So that `assert check(...)` cannot hold by accident."""
        return self.passed

    @property
    def diagnoses(self) -> tuple[Diagnosis, ...]:
        """The first of each code, from the worst part on."""
        found: dict[str, Diagnosis] = {}
        for part in (self.worst, *self.parts):
            for diagnosis in part.diagnoses:
                lead = f"{part.title}: " if part.title else ""
                found.setdefault(diagnosis.code, Diagnosis(diagnosis.code, lead + diagnosis.message))
        return tuple(found.values())

    @property
    def codes(self) -> tuple[str, ...]:
        return tuple(diagnosis.code for diagnosis in self.diagnoses)

    @property
    def summary(self) -> str:
        """The verdict and its reason, in one line."""
        where = f"The worst of {len(self.parts)} parts is {self.worst.title}. " if len(self.parts) > 1 else ""
        return f"{self.verdict.replace('_', ' ').upper()}. {where}{self.worst.reason}"

    def to_dict(self) -> dict[str, Any]:
        """Return plain JSON values: the worst part's keys, and with several parts all of them under `pairs`."""
        document = {"verdict": self.verdict} | self.worst.to_dict()
        del document["title"]
        document |= {
            "diagnoses": [asdict(diagnosis) for diagnosis in self.diagnoses],
            "problem": self.problem,
            "tolerances": asdict(self.tolerances),
            "notes": list(self.notes),
            "unchecked": list(self.unchecked),
        }
        return document | ({"pairs": [part.to_dict() for part in self.parts]} if len(self.parts) > 1 else {})

    def __repr__(self) -> str:
        lines = [textwrap.fill(self.summary, WIDTH)]
        lines += [labelled(f"[{diagnosis.code}]", diagnosis.message, 0) for diagnosis in self.diagnoses]
        rows = [("Problem", self.problem), *self.worst.details()]
        others = [part for part in self.parts if part.verdict not in PASSING and part is not self.worst]
        if others:
            listed = [f"{part.title} ({part.verdict})" for part in others[:LISTED_PARTS]]
            more = f" and {len(others) - LISTED_PARTS} more" if len(others) > LISTED_PARTS else ""
            rows.append(("Also", ", ".join(listed) + more))
        if self.tolerances != Tolerances():
            rows.append(("Tolerances", ", ".join(f"{k} {v:g}" for k, v in asdict(self.tolerances).items())))
        rows += [("Unchecked", "; ".join(self.unchecked))] if self.unchecked else []
        rows += [("Note", note) for note in self.notes]
        return "\n".join([*lines, "", *(labelled(label, text) for label, text in rows)])

    def _repr_html_(self) -> str:
        return preformatted(repr(self))


def labelled(label: str, text: str, column: int = 11) -> str:
    """Return an indented paragraph that hangs from its label."""
    lead = f"  {label:<{column}} "
    hang = " " * (len(lead) if column else 4)
    return textwrap.fill(text, WIDTH, initial_indent=lead, subsequent_indent=hang, break_on_hyphens=False)


def preformatted(text: str) -> str:
    return f'<pre style="white-space: pre-wrap">{escape(text)}</pre>'
