"""Translate, solve, certify, escalate, decode."""

import math
import time
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from scratchsvm import validation
from scratchsvm.errors import DeclinedError, InputError
from scratchsvm.fit import Effort, Fit, make_fit
from scratchsvm.kernels import Linear
from scratchsvm.limits import MAX_DIGITS, MAX_EXACT_ENTRIES
from scratchsvm.problem import Problem
from scratchsvm.program import Program
from scratchsvm.result import Result
from scratchsvm.solution import Solution
from scratchsvm.solvers import find_solver
from scratchsvm.verify import bounds
from scratchsvm.verify.certificate import Certificate

#: `auto` spends at most this much processor time on exact arithmetic for one pair of classes, `exact` that much.
AUTO_SECONDS, EXACT_SECONDS = 10.0, 600.0
#: A float answer proved to this relative width is good for use; it is refined only in problems of few rows.
USABLE_WIDTH, FEW_ROWS = 1e-6, 1500
#: The exact numbers that `auto` will handle to refine a usable answer, and to rescue an unusable one.
REFINE_ENTRIES, RESCUE_ENTRIES = 1_200_000, 4_000_000


def solve(
    problem: Problem,
    solver: str = "auto",
    *,
    reading: str = "double",
    digits: int = 30,
    n_jobs: int | None = None,
    on_fit: Callable[[Fit], None] | None = None,
    **options: Any,
) -> Result:
    """Train, and certify the answer. The status comes from the certificate, never from the solver.

    `options` go to the solver. For `solver="exact"`, `reading="decimal"` takes numbers at face value (1.4 as 7/5),
    and `digits` is the precision where the kernel is irrational. Pairs of classes run as `n_jobs` joblib tasks, and
    `on_fit` is called as each is finished.
    """
    if not isinstance(problem, Problem):
        raise InputError(f"solve takes a Problem, as in solve(Problem(X, y)); got {type(problem).__name__}.")
    find_solver(solver, options)
    if reading not in ("double", "decimal"):
        raise InputError(f'reading must be "double" or "decimal"; got {reading!r}.')
    if reading == "decimal" and solver != "exact":
        raise InputError('Only the solver "exact" can read numbers at face value.')
    digits = int(validation.number("digits", digits, 1, MAX_DIGITS))
    task = partial(_fit_pair, solver=solver, reading=reading, digits=digits, options=options)
    fits: Any = (task(problem, pair) for pair in problem.pairs)
    if len(problem.pairs) > 1:
        from joblib import Parallel, delayed

        parallel = Parallel(n_jobs, return_as="generator" if on_fit else "list")
        fits = parallel(delayed(task)(problem, pair) for pair in problem.pairs)
    done = []
    for fit in fits:
        done.append(fit)
        if on_fit:
            on_fit(fit)
    return Result(problem, tuple(done))


def _fit_pair(
    problem: Problem, pair: tuple[int, int], solver: str, reading: Any, digits: int, options: dict[str, Any]
) -> Fit:
    run = find_solver(solver, options)
    started = time.perf_counter()
    program = problem.program(pair)
    if solver == "exact" and program.squared:
        raise DeclinedError(
            "The exact solver takes the plain hinge only. Use the solver auto for the squared hinge."
        )
    ray = bounds.contradiction(program) if program.hard else None
    if ray is not None or not program.dual_feasible:
        solution, certificate = Solution(), bounds.without_optimum(program, ray)
    else:
        solution = run(program, **options)
        if solver in ("auto", "exact"):  # Where the intercept is not unique, they take the middle.
            solution = replace(solution, intercepts=None)
        certificate = bounds.certify(program, solution)

    steps, stop = solution.steps, solution.stop
    if (
        solver == "exact"
        and not certificate.infeasible
        and (certificate.status != "nonconvex" or reading == "decimal")
    ):
        if (entries := _exact_entries(program, certificate)) > MAX_EXACT_ENTRIES:
            raise DeclinedError(
                f"The exact solver would hold {entries:,} exact numbers; the limit is {MAX_EXACT_ENTRIES:,}. "
                "The solver auto gives proved bounds at any size."
            )
        plan: dict[str, Any] | None = {"reading": reading, "digits": digits, "seconds": EXACT_SECONDS}
    elif solver == "auto" and not (stop == "budget" and options.get("max_steps") is not None):
        plan = {"seconds": AUTO_SECONDS} if _worth_escalating(problem, program, certificate) else None
    else:
        plan = None
    if plan:
        from scratchsvm.escalation import escalate

        certificate, more, stop = escalate(program, certificate, **plan)
        steps += more
    effort = Effort(solver, steps, stop, solution.evaluations, time.perf_counter() - started)
    return make_fit(problem, pair, program, certificate, effort)


def _exact_entries(program: Program, certificate: Certificate) -> int:
    """Count the coordinates and kernel values that exact arithmetic would hold."""
    X, rows = program.data, len(program.origin)
    features = min(X.shape[-1], getattr(X, "nnz", math.inf))
    support = 0 if isinstance(program.kernel, Linear) else np.count_nonzero(certificate.coef)
    return int(rows * (4 * features + support))  # A coordinate costs about four kernel values to convert.


def _worth_escalating(problem: Problem, program: Program, certificate: Certificate) -> bool:
    # A user's matrix that is semidefinite only to within rounding is, taken exactly, another problem.
    if (
        certificate.status != "approximate"
        or program.squared
        or certificate.convexity in ("assumed", "sampled")
    ):
        return False
    if program.kernel.supplied and certificate.convexity != "proved":
        return False
    if certificate.objective.relative_width > USABLE_WIDTH:
        return _exact_entries(program, certificate) <= RESCUE_ENTRIES
    return problem.n_samples <= FEW_ROWS and _exact_entries(program, certificate) <= REFINE_ENTRIES


def certify(problem: Problem, alpha: Any = None, *, w: Any = None, b: float | None = None) -> Result:
    """Bound the optimum from anyone's candidate, good or bad, with no solve.

    `alpha` has one entry a row, as `Result.alpha` gives it. Without it the lower bound is trivial. `w` is for the
    linear kernel, and is otherwise taken from `alpha`. Without `b`, the best intercept is used.
    """
    if len(problem.pairs) > 1:
        raise InputError("certify takes one pair of classes at a time; `check` judges a whole fitted model.")
    if alpha is None and w is None:
        raise InputError("certify needs alpha, w or both.")
    if w is not None and not isinstance(problem.kernel, Linear):
        raise InputError(f"w is for the linear kernel; for {problem.kernel}, give alpha.")
    started, program = time.perf_counter(), problem.program()
    w = None if w is None else validation.candidate("w", w, problem.n_features)
    rows = None if alpha is None else validation.candidate("alpha", alpha, problem.n_samples)[program.origin]
    solution = problem.formulation.solution(program, rows, w, b)
    certificate = bounds.certify(program, solution)
    effort = Effort("none", seconds=time.perf_counter() - started)
    return Result(problem, (make_fit(problem, (0, 1), program, certificate, effort),))
