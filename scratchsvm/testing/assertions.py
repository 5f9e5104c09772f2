"""The assertion for a test suite."""

from typing import Any

from scratchsvm.audit.check import check
from scratchsvm.audit.report import Report


def assert_optimal(subject: Any, X: Any = None, y: Any = None, **arguments: Any) -> Report:
    """Raise AssertionError, with the report, unless `check` passes this model. Undecided is not a pass."""
    __tracebackhide__ = True  # pytest then shows the caller's line.
    report = check(subject, X, y, **arguments)
    if not report.passed:
        raise AssertionError(repr(report))
    return report
