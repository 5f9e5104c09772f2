"""The dual quadratic program (proofs/notation.md, eq:dual).

    maximise    m.alpha - 1/2 |sum_i alpha_i y_i phi_i|^2
    subject to  0 <= alpha_i <= C_i,   sum_i y_i alpha_i = d

The intercept is the multiplier of the equality (proofs/intercept.md, eq:intercept-multiplier), so no threshold
has to decide which support vectors are free. The quadratic term is alpha' Q alpha, written through a factor of
the Gram matrix because rounding can make Q itself look indefinite.
"""

import numpy as np

from scratchsvm.program import Program
from scratchsvm.solution import Solution
from scratchsvm.solvers import qp
from scratchsvm.solvers.steps import OnStep


def solve(
    program: Program,
    *,
    tolerance: float = qp.TOLERANCE,
    max_steps: int = qp.MAX_STEPS,
    on_step: OnStep = None,
) -> Solution:
    """cvxpy shows no iterates, so `on_step` sees only the answer."""
    scaled = qp.Scaled(program)
    return scaled.restore(_solve_linear(scaled.program, tolerance, max_steps), on_step)


def _solve_linear(program: Program, tolerance: float, max_steps: int) -> Solution:
    import cvxpy as cp

    phi = program.X[program.row]
    alpha = cp.Variable(len(program))
    beta = cp.multiply(program.y, alpha)
    objective = program.m @ alpha - cp.sum_squares(phi.T @ beta) / 2
    box = [alpha >= 0]
    if program.squared:
        objective -= program.ridge @ cp.square(alpha) / 2  # proofs/reductions.md, eq:squared-hinge
    elif not program.hard:
        box.append(alpha / program.cost <= 1)  # A huge bound would swamp the other residuals.
    equalities = [cp.sum(beta[members]) == d for members, d in zip(program.members, program.d, strict=True)]

    steps, stop = qp.run(cp.Problem(cp.Maximize(objective), box + equalities), program, tolerance, max_steps)
    if alpha.value is None:
        return Solution(steps=steps, stop=stop)
    intercepts = np.array([float(equality.dual_value) for equality in equalities])
    return Solution(alpha.value, intercepts, steps=steps, stop=stop)
