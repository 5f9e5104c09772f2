"""The entry points: merge repeated rows, choose a method, run it, and share the answer out again.

    working_set   float32, then float64 near the margins      interior   the linear kernel's approach
      descent       damped Newton rounds                      merging    repeated rows
        selection     which terms take part                   start      feasible points
        pivoting      one round's problem, by `faces`         progress   steps, for `on_step`
        cache         rows of the kernel matrix

SciPy's LAPACK is imported on the first solve.
"""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from scratchsvm.arrays import Vector
from scratchsvm.errors import DeclinedError
from scratchsvm.kernels import Linear
from scratchsvm.limits import MAX_INTERIOR_FEATURES
from scratchsvm.points import Frame
from scratchsvm.program import Program
from scratchsvm.solution import Solution
from scratchsvm.solvers.fast.merging import Merged
from scratchsvm.solvers.fast.progress import Progress
from scratchsvm.solvers.fast.start import balanced, sample
from scratchsvm.solvers.steps import OnStep
from scratchsvm.threads import single_threaded_blas

if TYPE_CHECKING:
    from scratchsvm.solvers.fast.cache import RowCache

#: Megabytes for kernel values and their factors. It is a ceiling: memory is taken as it is needed.
CACHE_SIZE = 1024.0
#: The interior-point method costs features^2 a row, so beyond this many the working-set method is quicker.
NARROW = 1000
#: With no `max_steps`, a run that neither converges nor stalls ends after this many rounds, plus one a term.
PATIENCE = 1000
#: A nu form starts with nu n terms at their caps. From this many on, it pays to choose them by a sample's solution.
RANK_FROM, RANK_TOLERANCE = 500, 0.1


@dataclass
class Memory:
    """Pass one of these to successive solves: while rows and kernel stay the same, kernel values are kept."""

    program: Program | None = None
    cache: "RowCache | None" = None

    def recall(self, program: Program) -> "RowCache | None":
        last = self.program
        if last and last.data is program.data and last.kernel == program.kernel:
            same = (
                np.array_equal(last.origin, program.origin)
                and last.shift_invariant == program.shift_invariant
            )
            return self.cache if same else None
        return None


def solve(
    program: Program,
    *,
    max_steps: int | None = None,
    tolerance: float = 0.0,
    start: Vector | None = None,
    cache_size: float = CACHE_SIZE,
    memory: Memory | None = None,
    on_step: OnStep = None,
) -> Solution:
    """Solve by whichever method suits, until the KKT violation is at most `tolerance` margins or down to rounding.

    `start` is any alpha, feasible or not; the interior-point method has no use for one.
    """
    narrow = isinstance(program.kernel, Linear) and program.data.shape[1] <= min(NARROW, len(program.origin))
    return _run(program, narrow, max_steps, tolerance, start, cache_size, memory, on_step)


def solve_working_set(
    program: Program,
    *,
    max_steps: int | None = None,
    tolerance: float = 0.0,
    start: Vector | None = None,
    cache_size: float = CACHE_SIZE,
    memory: Memory | None = None,
    on_step: OnStep = None,
) -> Solution:
    """Solve for any kernel, a few hundred terms a step."""
    return _run(program, False, max_steps, tolerance, start, cache_size, memory, on_step)


def solve_interior(
    program: Program, *, max_steps: int | None = None, cache_size: float = CACHE_SIZE, on_step: OnStep = None
) -> Solution:
    """Solve for the linear kernel from inside the box, then cross over to exact zeros and exact bounds."""
    if not isinstance(program.kernel, Linear):
        raise DeclinedError(
            f"The interior-point solver is for the linear kernel, not {program.kernel}. Use auto."
        )
    if (width := program.data.shape[1]) > MAX_INTERIOR_FEATURES:
        raise DeclinedError(
            f"The interior-point solver takes {MAX_INTERIOR_FEATURES:,} features; here are {width:,}. Use auto."
        )
    return _run(program, True, max_steps, 0.0, None, cache_size, None, on_step)


@np.errstate(all="ignore")  # Hard input may overflow on the way; the certificate judges what comes of it.
def _run(
    original: Program,
    interior: bool,
    max_steps: int | None,
    tolerance: float,
    start: Vector | None,
    cache_size: float,
    memory: Memory | None,
    on_step: OnStep,
) -> Solution:
    from scratchsvm.solvers.fast.design import Design
    from scratchsvm.solvers.fast.interior import approach
    from scratchsvm.solvers.fast.working_set import WorkingSet

    with single_threaded_blas():
        merged = Merged(original)
        program, X = merged.program, merged.program.X
        progress = Progress(
            merged, PATIENCE + len(program) if max_steps is None else max_steps, tolerance, on_step
        )
        room = cache_size * 2**20
        alpha = np.zeros(len(program)) if start is None else merged.gather(start)
        if interior:
            path = approach(program, Design(program, X, room), progress)
            if (
                progress.exhausted
            ):  # Far from the end, the path's own w is much better than the one alpha implies.
                return Solution(
                    merged.spread(path.alpha), w=path.v[path.penalised], steps=progress.steps, stop="budget"
                )
            alpha = path.rounded()
            del path
        linear = isinstance(program.kernel, Linear)
        points = (
            Frame.fit(X, centred=program.shift_invariant).place if linear else program.kernel.placer(X)
        )(X)
        del X
        method = WorkingSet(program, points, room, progress)
        cache = (memory and memory.recall(program)) or method.new_cache(rough=not interior)
        if memory:
            memory.program, memory.cache, cache.shared = program, cache, True
        ranked = start is None and not interior and abs(program.nu) * len(program.origin) > RANK_FROM
        stop = method.solve(
            cache, balanced(program, alpha, _foretell(program, cache, cache_size) if ranked else None)
        )
    alpha = merged.spread(np.abs(method.beta))
    return Solution(alpha, steps=progress.steps, stop=stop, evaluations=progress.evaluations)


def _foretell(program: Program, cache: "RowCache", cache_size: float) -> Vector:
    """Estimate the gradient at the optimum from a sample of the rows."""
    part = sample(program)
    alpha = solve_working_set(part, tolerance=RANK_TOLERANCE, cache_size=cache_size).alpha
    assert alpha is not None
    coef = part.coef(alpha)
    support = coef.nonzero()[0]
    scores = cache.product(program.origin.searchsorted(part.origin[support]), coef[support])
    return scores[program.row] - program.t
