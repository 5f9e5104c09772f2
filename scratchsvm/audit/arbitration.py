"""Which of two models is right?"""

from dataclasses import dataclass
from textwrap import fill, indent
from typing import Any, Literal

from scratchsvm.audit.check import submit, try_submission
from scratchsvm.audit.claim import Tolerances
from scratchsvm.audit.judge import Submission
from scratchsvm.audit.posing import SETTINGS, differences, refuse_unknown
from scratchsvm.audit.report import WIDTH, Report, preformatted
from scratchsvm.errors import InputError
from scratchsvm.problem import Problem
from scratchsvm.result import Result

Outcome = Literal[
    "both_optimal", "first_wrong", "second_wrong", "both_wrong", "different_problems", "undecided"
]

_WORDS: dict[Outcome, str] = {
    "both_optimal": "Both solve the same problem. They can differ within the tolerance, and in what is not unique: "
    "alpha, the support vectors, and b where no support vector is free.",
    "first_wrong": "The second is right, and the first is not.",
    "second_wrong": "The first is right, and the second is not.",
    "both_wrong": "Neither is right.",
    "different_problems": "Each is right for its own problem.",
    "undecided": "At least one of them could not be judged.",
}


@dataclass(frozen=True, repr=False)
class Arbitration:
    first: Report
    second: Report
    differences: tuple[str, ...]  # Between the problems that the two claim to solve.

    @property
    def outcome(self) -> Outcome:
        """Each model is judged against its own problem, so one can be wrong even if the problems differ."""
        if "undecided" in (self.first.verdict, self.second.verdict):
            return "undecided"
        if self.first.passed and self.second.passed:
            return "different_problems" if self.differences else "both_optimal"
        return "second_wrong" if self.first.passed else "first_wrong" if self.second.passed else "both_wrong"

    @property
    def summary(self) -> str:
        differ = f" Their problems differ in {'; '.join(self.differences)}." if self.differences else ""
        return f"{self.outcome.replace('_', ' ').upper()}. {_WORDS[self.outcome]}{differ}"

    def to_dict(self) -> dict[str, Any]:
        reports = {"first": self.first.to_dict(), "second": self.second.to_dict()}
        return {"outcome": self.outcome, "differences": list(self.differences)} | reports

    def __repr__(self) -> str:
        first, second = (indent(repr(report), "  ") for report in (self.first, self.second))
        return f"{fill(self.summary, WIDTH)}\n\nFirst:\n{first}\n\nSecond:\n{second}"

    def _repr_html_(self) -> str:
        return preformatted(repr(self))


def which_is_right(
    first: Any,
    second: Any,
    X: Any = None,
    y: Any = None,
    *,
    tolerance: float | Tolerances | None = None,
    **given: Any,
) -> Arbitration:
    """Say whether two models differ because one is wrong, both are optimal, or they solve different problems.

    Each is anything that `check` takes; `given` goes to those that need it. For bare claims, pass two dicts and
    a problem: which_is_right({"w": w, "b": b}, {"alpha": alpha}, problem).
    """
    refuse_unknown(given, () if isinstance(X, Problem) else _taken(first, second), "these two models")
    one, other = (_submitted(subject, X, y, given) for subject in (first, second))
    return arbitrate(one, other, tolerance)


def _taken(*subjects: Any) -> tuple[str, ...]:
    return ("sample_weight",) if all(map(_is_fitted, subjects)) else SETTINGS


def _is_fitted(subject: Any) -> bool:
    return hasattr(subject, "predict") and not isinstance(subject, Result)


def arbitrate(one: Submission, other: Submission, tolerance: float | Tolerances | None) -> Arbitration:
    found = [d for d in differences(one.problem, other.problem) if not d.startswith("intercept")]
    for name in ("intercept", "scheme"):
        if (a := getattr(one, name)) != (b := getattr(other, name)):
            found.append(f"the {name} ({a} and {b})")
    return Arbitration(try_submission(one, tolerance), try_submission(other, tolerance), tuple(found))


def _submitted(subject: Any, X: Any, y: Any, given: dict[str, Any]) -> Submission:
    if isinstance(subject, dict) and "X" not in subject:
        if not isinstance(X, Problem):
            raise InputError(
                "A bare claim needs its problem: which_is_right(first, second, Problem(X, y, ...))."
            )
        return submit(X, None, None, subject)
    if isinstance(X, Problem):
        X, y, given = X.X, X.y, {"sample_weight": X.sample_weight}
    if _is_fitted(subject):  # It knows its own C.
        given = {"sample_weight": given.get("sample_weight")}
    return submit(subject, X, y, {} if isinstance(subject, Result) else given)
