"""Mehrotra's interior-point method for the linear kernel (proofs/fast-solvers.md, eq:normal-equations).

A step solves one system with a row for each feature, and some twenty steps are enough whatever C is. After the
first few, most terms are evidently headed for a bound: they are parked there, and watched (eq:parking).
"""

import numpy as np
from scipy.linalg import lapack

from scratchsvm.arrays import Index, Mask, Matrix, Vector, dense
from scratchsvm.program import Program
from scratchsvm.solvers.fast.design import Design
from scratchsvm.solvers.fast.progress import Progress

#: At this relative gap the terms at their bounds stand out, and the working-set method can finish.
GAP = 1e-10
#: More steps than this, or one shorter than that, mean that there is no optimum or that rounding has taken over.
MAX_STEPS, SHORTEST = 200, 1e-8
#: A step goes this share of the way to the nearest bound.
BOLDNESS = 0.995
#: Added to the normal matrix, relative to its diagonal, so that dependent features cannot make it singular.
JITTER = 1e-14
#: A term is parked when it clears its margin by this many widths of the central path, and recalled at that many.
PARK, RECALL = 4.0, 1.0
#: A row this many times longer than most can turn w by itself, so it starts small and is never parked.
OUTLYING = 30
#: Terms are parked only where this many move, and only if that leaves at most this share of them.
CROWD, WORTH_PARKING = 1000, 0.7


class Path:
    """An iterate. Row 0 of `room` and `price` is for alpha >= 0, and row 1, if there is a cap, for alpha <= C."""

    def __init__(self, program: Program, Z: Design) -> None:
        self.program, self.whole = program, Z
        self.unit = float(np.abs(program.t - program.t.mean() * (program.groups > 0)).max()) or 1.0
        size = Z.transposed.shape[0]
        self.penalised = np.arange(size) < size - program.groups
        lengths = Z.lengths()
        #: How many times longer than most a term's row is: so much more does a small move of its alpha count.
        self.leverage = np.fmax(lengths / (np.median(lengths) or np.inf), 1)
        if program.hard or program.squared:
            spread = Z.normal(np.ones(len(program))).diagonal()[self.penalised].sum() / len(program)
            self.room = np.minimum(program.cost, self.unit / (spread or 1.0))[None, :]
        else:
            alpha = program.cap / 2 / np.maximum(self.leverage / OUTLYING, 1)
            self.room = np.stack([alpha, program.cap - alpha])
        self.price = self.unit * self.room.mean(axis=0) / self.room  # The bounds' multipliers.
        self.v = np.zeros(size)  # (w, intercepts)
        self.infeasibility = 1.0  # The share that is left of the start's.
        # The arrays above and these describe the moving terms alone.
        self.terms, self.Z, self.shortfall = np.arange(len(program)), Z, program.m.copy()
        # For a parked term: its alpha, and -1 or +1 for the sign that its shortfall must keep. Zero for the others.
        self.parked, self.side = np.zeros((2, len(program)))
        self.parked_pull = np.zeros(size)

    @property
    def alpha(self) -> Vector:
        alpha = self.parked.copy()
        alpha[self.terms] = self.room[0]
        return np.minimum(alpha, self.program.cap)

    @property
    def close(self) -> bool:
        if self.infeasibility > GAP:
            return False
        w, alpha = self.v[self.penalised], self.alpha
        objective = max(abs(self.program.m @ alpha), w @ w, GAP * self.unit * alpha.sum())
        return bool(np.vdot(self.room, self.price) <= GAP * objective)

    def step(self) -> bool:
        """Predict, correct and move; return False if no move can be trusted."""
        program, T, room, price = self.program, self.Z.transposed, self.room, self.price
        stiffness = price / room
        D = 1 / (stiffness[0] + (stiffness[1] if len(room) == 2 else program.ridge))
        M = self.Z.normal(D)
        M.flat[:: len(M) + 1] = M.diagonal() * (1 + JITTER) + self.penalised
        L, failed = lapack.dpotrf(M, lower=1)
        known = np.append(self.v[self.penalised], program.d) - self.parked_pull
        pull = self.shortfall - program.ridge * room[0] if program.squared else self.shortfall

        def newton(wish: Vector, aim: Matrix) -> tuple[Vector, Vector, Matrix, Matrix, float]:
            dv = lapack.dpotrs(L, T @ (D * wish + room[0]) - known, lower=1)[0]
            gain, d_room = T.T @ dv, np.empty_like(room)
            np.multiply(D, wish - gain, out=d_room[0])
            np.negative(d_room[0], out=d_room[1:])
            d_price = aim - stiffness * d_room
            return dv, gain, d_room, d_price, 1 / max(1.0, -(d_room / room).min(), -(d_price / price).min())

        _, _, d_room, d_price, length = newton(pull, -price)
        gap, second_order = np.vdot(room, price), d_room * d_price
        reached = (1 - length) * gap + length**2 * second_order.sum()
        target = ((reached / gap) ** 3 * gap / room.size - second_order) / room
        dv, gain, d_room, d_price, length = newton(pull + target[0] - target[1:].sum(axis=0), target - price)
        if failed or not np.isfinite(dv).all() or not length > SHORTEST:
            return False
        length *= BOLDNESS
        room += length * d_room
        price += length * d_price
        self.v += length * dv
        self.shortfall -= length * gain
        self.infeasibility *= 1 - length
        return True

    def review(self) -> None:
        """Park the terms that are far from their margins, and recall the parked ones that no longer are."""
        program = self.program
        if len(self.room) == 1 or len(program) < CROWD:
            return
        mean = np.vdot(self.room, self.price) / self.room.size
        width = np.sqrt(mean * self.unit / program.cap)
        shortfall = program.m - self.whole.transposed.T @ self.v if self.side.any() else self.shortfall
        recalled = ((self.side * shortfall < RECALL * width) & (self.side != 0)).nonzero()[0]
        far = np.abs(self.shortfall) > PARK * width[self.terms]
        # Off the central path a term can be far from its margin while its alpha has yet to follow.
        room = np.where(self.shortfall > 0, self.room[1], self.room[0]) / program.cap[self.terms]
        far &= PARK**2 * room * self.unit < np.abs(self.shortfall)
        far &= self.leverage[self.terms] < OUTLYING
        if len(far) < CROWD or not 2 * len(self.v) <= np.count_nonzero(~far) <= WORTH_PARKING * len(far):
            far[:] = False
        if far.any() or len(recalled):
            self._regroup(far, recalled, shortfall, width[recalled], mean)

    def _regroup(self, far: Mask, recalled: Index, shortfall: Vector, width: Vector, mean: float) -> None:
        cap, leaving = self.program.cap, self.terms[far]
        near = np.minimum(mean / width, cap[recalled] / 2)  # Back on the central path, as if one width away.
        room = np.where(self.side[recalled] < 0, [near, cap[recalled] - near], [cap[recalled] - near, near])
        self.side[leaving], self.side[recalled] = np.sign(shortfall[leaving]), 0
        self.parked = cap * (self.side > 0)
        self.parked_pull = self.whole.transposed @ self.parked
        self.room = np.hstack([self.room.compress(~far, 1), room])
        self.price = np.hstack([self.price.compress(~far, 1), mean / room])
        self.terms = np.append(self.terms[~far], recalled)
        del self.Z  # So that two copies are never held at once.
        self.Z, self.shortfall = self.whole.only(self.terms), shortfall[self.terms]
        self.infeasibility = max(self.infeasibility, 1e-8)

    def rounded(self) -> Vector:
        """Return alpha, put at its bounds wherever it is evidently headed for them."""
        alpha, cap = self.alpha, self.program.cap[self.terms]
        bound = self.room * self.leverage[self.terms] * self.unit < self.price * np.minimum(cap, alpha.max())
        alpha[self.terms] = np.where(bound[0], 0.0, np.where(bound[-1], cap, alpha[self.terms]))
        return alpha


def approach(program: Program, Z: Design, progress: Progress) -> Path:
    """Follow the central path until it is close to the optimum, or can be followed no further."""
    path = Path(program, Z)
    last = min(progress.steps + MAX_STEPS, progress.max_steps)
    while progress.steps < last and not path.close and path.step():
        path.review()
        progress.steps += 1
        if progress.on_step:
            w = path.penalised * (Z.transposed @ path.alpha)
            progress.show(path.alpha, program.y * (Z.transposed.T @ w))
    return path


def matched(program: Program, Z: Design, alpha: Vector, w: Vector) -> Vector:
    """Move the free multipliers so that w(alpha) comes nearest to w, without squaring the columns' sizes."""
    free = ((alpha > 0) & (alpha < program.cap)).nonzero()[0][: 2 * len(w) + 2]
    if len(free) == 0:
        return alpha
    normals = dense(Z.only(free).transposed)
    weights = np.append(
        np.ones(len(w)), np.full(program.groups, np.abs(normals).max())
    )  # The sums matter most.
    missing = np.append(w, program.d) - Z.transposed @ alpha
    alpha = alpha.copy()
    alpha[free] += np.linalg.lstsq(weights[:, None] * normals, weights * missing)[0]
    return alpha.clip(0, program.cap)
