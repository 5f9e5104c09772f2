"""How much exact arithmetic a problem gets."""

import math

import numpy as np

from scratchsvm.errors import DeclinedError
from scratchsvm.kernels import Linear
from scratchsvm.limits import MAX_EXACT_ENTRIES
from scratchsvm.program import Program
from scratchsvm.verify.certificate import Certificate

#: `auto` spends at most this much processor time on exact arithmetic for one pair of classes, `exact` that much.
AUTO_SECONDS, EXACT_SECONDS = 10.0, 600.0
#: A float answer proved to this relative width is good for use; it is refined only in problems of few rows.
USABLE_WIDTH, FEW_ROWS = 1e-6, 1500
#: The exact numbers that `auto` will handle to refine a usable answer, and to rescue an unusable one.
REFINE_ENTRIES, RESCUE_ENTRIES = 300_000, 4_000_000


def _entries(program: Program, certificate: Certificate) -> int:
    """Count the exact numbers to be held, a coordinate as four kernel values, which is what it costs."""
    features = min(program.data.shape[-1], getattr(program.data, "nnz", math.inf))
    support = 0 if isinstance(program.kernel, Linear) else np.count_nonzero(certificate.coef)
    return int(len(program.origin) * (4 * features + support))


def require_exact_size(program: Program, certificate: Certificate) -> None:
    if (entries := _entries(program, certificate)) > MAX_EXACT_ENTRIES:
        raise DeclinedError(
            f"Exact arithmetic would hold {entries:,} numbers here; the limit is {MAX_EXACT_ENTRIES:,}. "
            "The solver auto gives proved bounds at any size."
        )


def worth_escalating(program: Program, certificate: Certificate) -> bool:
    # A user's matrix that is semidefinite only to within rounding is, taken exactly, another problem.
    assumed = certificate.convexity in ("assumed", "sampled")
    if certificate.status != "approximate" or program.squared or assumed:
        return False
    if certificate.objective.relative_width > USABLE_WIDTH:
        return _entries(program, certificate) <= RESCUE_ENTRIES
    return program.data.shape[0] <= FEW_ROWS and _entries(program, certificate) <= REFINE_ENTRIES
