"""Tools for testing an SVM implementation. Each name is imported on first use."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from scratchsvm.testing.assertions import assert_optimal
    from scratchsvm.testing.case import Case
    from scratchsvm.testing.conformance import audit
    from scratchsvm.testing.python_subject import serve
    from scratchsvm.testing.scorecard import Scorecard
    from scratchsvm.testing.suites import cases

_HOMES = {
    "assertions": ["assert_optimal"],
    "case": ["Case"],
    "conformance": ["audit"],
    "python_subject": ["serve"],
    "scorecard": ["Scorecard"],
    "suites": ["cases"],
}
#: `strategies` needs hypothesis, an optional extra, so a star import leaves these out.
_MODULES = ("gallery", "strategies")

__all__ = ["Case", "Scorecard", "assert_optimal", "audit", "cases", "serve"]


def __getattr__(name: str) -> Any:
    if name in _MODULES:
        return import_module(f"{__name__}.{name}")
    for module, names in _HOMES.items():
        if name in names:
            return getattr(import_module(f"{__name__}.{module}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return [*__all__, *_MODULES]
