"""Mehrotra's interior-point method for the linear kernel (proofs/fast-solvers.md, eq:normal-equations).

A step solves one system with a row for each feature, and some twenty steps are enough whatever C is.
"""

import numpy as np
from scipy.linalg import lapack

from scratchsvm.arrays import Matrix, Vector
from scratchsvm.points import Points
from scratchsvm.program import Program
from scratchsvm.solvers.fast.progress import Progress
from scratchsvm.solvers.fast.state import indicators

#: At this relative gap the terms at their bounds stand out, and the working-set method can finish.
GAP = 1e-10
#: More steps than this mean that there is no optimum, or that rounding has taken over.
MAX_STEPS = 200
#: A step goes this share of the way to the nearest bound.
BOLDNESS = 0.995
#: Rows are scaled this many entries at a time, so that the copy stays in the processor's cache.
CHUNK = 65536


class Design:
    """The matrix Z whose row i is (x_i, the indicator of i's group), so that Z (w, b) gives decision values."""

    def __init__(self, program: Program, points: Points) -> None:
        self.x, self.rest, self.row = points.coordinates, points.rest, program.row
        self.sums = indicators(program)
        if self.rest is not None:
            self.rest = self.rest[:, np.unique(self.rest.indices)]
        self.width = self.x.shape[1] + (0 if self.rest is None else self.rest.shape[1])

    def _by_row(self, terms: Vector) -> Vector:
        return terms if len(terms) == len(self.x) else np.bincount(self.row, terms)

    def times(self, v: Vector) -> Vector:
        values = self.x @ v[: self.x.shape[1]]
        if self.rest is not None:
            values += self.rest @ v[self.x.shape[1] : self.width]
        return (values if len(self.row) == len(values) else values[self.row]) + v[self.width :] @ self.sums

    def transposed(self, terms: Vector) -> Vector:
        rows = self._by_row(terms)
        return np.concatenate(
            [rows @ self.x, [] if self.rest is None else rows @ self.rest, self.sums @ terms]
        )

    def normal(self, weights: Vector) -> Matrix:
        """Return Z' diag(weights) Z; only its lower triangle is complete."""
        size, dense = self.width + len(self.sums), self.x.shape[1]
        M, rows = np.zeros((size, size)), self._by_row(weights)
        roots, step = np.sqrt(rows)[:, None], max(CHUNK // (dense + 1), 1024)
        for start in range(0, len(rows), step):
            part = self.x[start : start + step] * roots[start : start + step]
            M[:dense, :dense] += part.T @ part
        if self.rest is not None:
            scaled = self.rest.T.multiply(rows).tocsr()
            M[dense : self.width, :dense] = scaled @ self.x
            M[dense : self.width, dense : self.width] = (scaled @ self.rest).toarray()
        for g, members in enumerate(self.sums):
            M[self.width + g] = self.transposed(weights * members)
        return M


def approach(program: Program, points: Points, progress: Progress) -> Vector:
    """Return an alpha near the optimum, put at its bounds wherever it is evidently headed for them."""
    Z, y, m, cap, ridge = Design(program, points), program.y, program.m, program.cap, program.ridge
    unit = float(np.abs(m - (y * program.t.mean() if program.groups else 0)).max()) or 1.0
    capped = bool(np.isfinite(cap).all())
    # Row 0 is for alpha >= 0, row 1 for alpha <= C: the room left to each bound, and its multiplier.
    if capped:
        room = np.stack([cap / 2, cap / 2])
    else:
        room = np.minimum(program.cost, unit / (points.squared_norms.mean() or 1.0))[None, :]
    price, sign = np.full(room.shape, unit), np.array([[1.0], [-1.0]])[: len(room)]
    penalised = np.arange(Z.width + program.groups) < Z.width
    v, constants = np.zeros(len(penalised)), np.append(np.zeros(Z.width), program.d)
    shortfall, infeasibility = m.copy(), 1.0

    for _ in range(MAX_STEPS):
        alpha = room[0]
        gap = np.vdot(room, price)
        objective = max(abs(m @ alpha), v[penalised] @ v[penalised])
        if progress.exhausted or (gap <= GAP * objective and infeasibility < GAP) or not gap > 1e-250:
            break
        stiffness = price / room
        D = 1 / (stiffness.sum(axis=0) + ridge)
        M = Z.normal(D)
        M[np.diag_indices(len(M))] = M.diagonal() * (1 + 1e-14) + penalised
        L, failed = lapack.dpotrf(M, lower=1)
        if failed:
            break
        target, signed, pull = np.zeros(room.shape), y * D, shortfall - ridge * alpha
        beta, known = y * alpha, penalised * v + constants
        for corrector in (False, True):
            wish = pull + sign[:, 0] @ target if corrector else pull
            dv = lapack.dpotrs(L, Z.transposed(signed * wish + beta) - known, lower=1)[0]
            gain = y * Z.times(dv)
            d_room = sign * (D * (wish - gain))
            d_price = target - price - stiffness * d_room
            length = 1 / max(1.0, -(d_room / room).min(), -(d_price / price).min())
            if not corrector:
                reached = np.vdot(room + length * d_room, price + length * d_price)
                target = ((reached / gap) ** 3 * gap / room.size - d_room * d_price) / room
        if not np.isfinite(dv).all() or length < 1e-8:
            break
        length *= BOLDNESS
        room, price, v = room + length * d_room, price + length * d_price, v + length * dv
        shortfall -= length * gain
        infeasibility *= 1 - length
        progress.steps += 1
        if progress.on_step:
            beta = y * np.minimum(room[0], cap)
            progress.show(beta, Z.times(penalised * Z.transposed(beta)))

    bound = room * unit < price * np.minimum(cap, room[0].max())
    return np.where(bound[0], 0.0, np.where(bound[-1], cap, room[0]))
