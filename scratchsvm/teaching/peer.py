"""scikit-learn as a peer: it fits the same problem, and our verifier certifies what it found."""

import time
import warnings
from dataclasses import asdict, replace
from typing import Any

import numpy as np

from scratchsvm.arrays import is_sparse
from scratchsvm.audit.fitted import KERNEL_MODELS, from_fitted
from scratchsvm.errors import DeclinedError
from scratchsvm.kernels import RBF, Linear, Polynomial, Sigmoid
from scratchsvm.limits import MAX_PEER_MATRIX_ROWS
from scratchsvm.problem import Problem
from scratchsvm.result import Result
from scratchsvm.solvers.steps import MAX_EVALUATIONS
from scratchsvm.teaching.entrants import PEER, certified

#: By default scikit-learn has no limit on its steps, and on some problems of two points it never ends.
DEFAULT_STEPS = 1_000_000
#: It counts its steps in a C int.
MOST_STEPS = 2**31 - 1


def solve(problem: Problem, max_steps: int | None = None) -> Result:
    """Fit at scikit-learn's default tolerance, within the budget of kernel values that our own solvers have."""
    from sklearn import svm

    settings = asdict(problem.formulation)
    if not settings.pop("intercept", True) or settings.pop("squared", False):
        raise DeclinedError("Its kernel SVMs always have an intercept and the plain hinge.")
    if problem.task == "one-class" and settings["nu"] == 1:
        raise DeclinedError("At nu = 1 it has no finite intercept.")
    # Rows of weight zero are kept from it, since it numbers its support vectors wrongly beside them.
    rows = np.flatnonzero(problem.weight > 0)
    X, kernel = _kernel(problem, rows)
    budget = max_steps or min(DEFAULT_STEPS, MAX_EVALUATIONS // (2 * len(rows)))
    kind = next(kind for kind, name in KERNEL_MODELS.items() if name == problem.formulation.name)
    model = getattr(svm, kind)(max_iter=budget, **settings, **kernel)
    y = problem.label[rows] if problem.task == "classification" else problem.y[rows]
    started = time.perf_counter()
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # The table says that it did not converge, and by how much.
            model.fit(X, y, sample_weight=problem.weight[rows])
    except ValueError as error:
        raise DeclinedError(f"{str(error).splitlines()[0].rstrip('.')}.") from error
    spent = (time.perf_counter() - started) / len(problem.pairs)

    with np.errstate(all="ignore"):
        cases = list(from_fitted(model, X, y, problem.weight[rows]).cases)
    fits = []
    for pair, case, steps in zip(problem.pairs, cases, np.atleast_1d(model.n_iter_).tolist(), strict=True):
        solution = problem.formulation.solution(problem.program(pair), case.claim.alpha, None, case.claim.b)
        solution = replace(solution, steps=steps, stop="budget" if steps >= budget else "converged")
        fits.append(certified(problem, pair, solution, PEER, spent))
    return Result(problem, tuple(fits))


def _kernel(problem: Problem, rows: Any) -> tuple[Any, dict[str, Any]]:
    """Return what to fit on, and the arguments that name the kernel. One that it lacks is given as a matrix."""
    kernel, X = problem.kernel, problem.kernel.subset(problem.X, rows)
    if isinstance(kernel, Linear | Polynomial | RBF | Sigmoid):
        if is_sparse(X):
            X.indices, X.indptr = X.indices.astype(np.int32), X.indptr.astype(np.int32)
        return X, {"kernel": kernel.name, **kernel.parameters}
    if len(rows) > MAX_PEER_MATRIX_ROWS:
        raise DeclinedError(
            f"It needs the whole matrix of the kernel {kernel}, for {len(rows):,} rows; the limit is "
            f"{MAX_PEER_MATRIX_ROWS:,}."
        )
    points = kernel.placer(X)(X)
    return kernel.block(points, points), {"kernel": "precomputed"}
