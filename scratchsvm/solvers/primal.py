"""The primal quadratic program, with slack variables (proofs/soft-margin.md, eq:slack-primal).

    minimise    1/2 |w|^2 + sum_i C_i xi_i + d.b
    subject to  y_i (<w, phi_i> + b) >= m_i - xi_i,   xi_i >= 0

For a kernel, phi_i is row i of a factor of the Gram matrix. The multipliers of the margin constraints are the
dual's alpha, and they carry w back out of that basis.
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
    w = cp.Variable(phi.shape[1])
    objective, f = cp.sum_squares(w) / 2, phi @ w
    if program.groups:
        b = cp.Variable(program.groups)
        objective, f = objective + program.d @ b, f + b[program.group]

    if program.hard:
        xi = np.zeros(len(program))
    elif program.squared:
        xi = cp.Variable(len(program))  # A negative slack would only cost more, so it needs no bound.
        objective += program.cost @ cp.square(xi)
    else:
        xi = cp.Variable(len(program), nonneg=True)
        objective += program.cost @ xi
    margins = cp.multiply(program.y, f) >= program.m - xi
    constraints = [margins]
    if program.nu:
        # At the largest nu the best intercepts form a half-line, down which an interior point would drift.
        # No kink lies beyond `reach`, so this bound is never in the way.
        reach = np.abs(program.t).max() + (phi * phi).sum(axis=1).max() * np.abs(program.d).sum()
        constraints.append(cp.abs(b) / (reach + 1) <= 1)

    steps, stop = qp.run(cp.Problem(cp.Minimize(objective), constraints), program, tolerance, max_steps)
    if w.value is None:
        return Solution(steps=steps, stop=stop)
    return Solution(margins.dual_value, b.value if program.groups else None, w.value, steps=steps, stop=stop)
