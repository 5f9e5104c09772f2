"""Support vector machines from scratch, with proved bounds.

Each name is imported on first use, so that importing the package costs nothing.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from scratchsvm.audit.arbitration import which_is_right
    from scratchsvm.audit.check import check
    from scratchsvm.audit.claim import Tolerances
    from scratchsvm.audit.report import Report
    from scratchsvm.errors import DeclinedError, InputError
    from scratchsvm.estimators.classifiers import SVC, NuSVC
    from scratchsvm.estimators.outliers import OneClassSVM
    from scratchsvm.estimators.regressors import SVR, NuSVR
    from scratchsvm.kernels import RBF, Kernel, Laplacian, Linear, Polynomial, Precomputed, Sigmoid
    from scratchsvm.problem import Problem
    from scratchsvm.registry import register_kernel
    from scratchsvm.result import Result
    from scratchsvm.teaching.comparison import compare
    from scratchsvm.teaching.explanation import explain
    from scratchsvm.teaching.trace import check_trace
    from scratchsvm.training import certify, solve
    from scratchsvm.verify.certificate import Certificate

__version__ = "0.1.0"

_HOMES = {
    "audit.arbitration": ["which_is_right"],
    "audit.check": ["check"],
    "audit.claim": ["Tolerances"],
    "audit.report": ["Report"],
    "errors": ["DeclinedError", "InputError"],
    "estimators.classifiers": ["SVC", "NuSVC"],
    "estimators.outliers": ["OneClassSVM"],
    "estimators.regressors": ["SVR", "NuSVR"],
    "kernels": [
        "RBF",
        "Kernel",
        "Laplacian",
        "Linear",
        "Polynomial",
        "Precomputed",
        "Sigmoid",
    ],
    "problem": ["Problem"],
    "registry": ["register_kernel"],
    "result": ["Result"],
    "teaching.comparison": ["compare"],
    "teaching.explanation": ["explain"],
    "teaching.trace": ["check_trace"],
    "training": ["certify", "solve"],
    "verify.certificate": ["Certificate"],
}

__all__ = [
    "RBF",
    "SVC",
    "SVR",
    "Certificate",
    "DeclinedError",
    "InputError",
    "Kernel",
    "Laplacian",
    "Linear",
    "NuSVC",
    "NuSVR",
    "OneClassSVM",
    "Polynomial",
    "Precomputed",
    "Problem",
    "Report",
    "Result",
    "Sigmoid",
    "Tolerances",
    "certify",
    "check",
    "check_trace",
    "compare",
    "explain",
    "register_kernel",
    "solve",
    "which_is_right",
]


def __getattr__(name: str) -> Any:
    for module, names in _HOMES.items():
        if name in names:
            return getattr(import_module(f"{__name__}.{module}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
