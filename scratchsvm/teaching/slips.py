"""The usual slips in writing SMO, each with the number that it would give."""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from scratchsvm.solvers.pair_step import Move, Term, step_pair

_OTHER_ENDS = "L and H come from the formula for the other case; it depends on whether y_i = y_j"
_STALE = "the errors are those from before the last step; update them after every step"
_SIGNS = "the errors use the predicted label sign(f(x)) in place of f(x)"


class Pair(NamedTuple):
    """All that one step reads."""

    i: Term
    j: Term
    K_ii: float
    K_ij: float
    K_jj: float
    b: float

    def step(self) -> Move:
        return step_pair(*self)

    def candidates(self, move: Move) -> tuple[float, float]:
        """Return the intercepts that put i and j on their margins (proofs/smo.md, eq:smo-intercept)."""
        change = self.j.y * (move.alpha_j - self.j.alpha)
        b_i = self.b - self.i.error - change * (self.K_ij - self.K_ii)
        return b_i, self.b - self.j.error - change * (self.K_jj - self.K_ij)


def known_slips(name: str, pair: Pair, move: Move, stale: Sequence[float]) -> Iterator[tuple[str, float]]:
    """Yield (cause, value) for the number of this name. `stale` is what undoes the last step in the two errors."""
    i, j, K_ii, K_ij, K_jj, _ = pair
    other, candidates = pair._replace(i=i._replace(y=-i.y)).step(), pair.candidates(move)
    errors = {
        _STALE: (i.error + stale[0], j.error + stale[1]),
        _SIGNS: (_sign(i.error + i.y) - i.y, _sign(j.error + j.y) - j.y),
    }
    etas = {
        "eta lacks the factor 2 of K_ii + K_jj - 2 K_ij": K_ii + K_jj - K_ij,
        "eta adds 2 K_ij, which must be subtracted": K_ii + K_jj + 2 * K_ij,
    }

    def clipped(slope: float, eta: float = move.eta, ends: Move = move) -> float:
        return float(min(max(j.alpha + j.y * slope / eta, ends.L), ends.H)) if eta else math.nan

    slope = i.error - j.error
    if name in ("E_i", "E_j"):
        yield from ((cause, values[name == "E_j"]) for cause, values in errors.items())
        yield "the error is y - f(x), and must be f(x) - y", -(i.error if name == "E_i" else j.error)
    elif name in ("L", "H"):
        yield _OTHER_ENDS, getattr(other, name)
    elif name == "eta":
        yield from etas.items()
    elif name == "alpha_j":
        peak = math.nan if move.unclipped is None else move.unclipped
        yield "alpha_j was not clipped to [L, H]", peak
        if not 0 <= peak <= j.C:
            yield "alpha_j was clipped to [0, C], and must be clipped to [L, H]", min(max(peak, 0), j.C)
        yield _OTHER_ENDS, clipped(slope, ends=other)
        yield "the step goes the wrong way; check the signs of eta and of E_i - E_j", clipped(-slope)
        yield from ((cause, clipped(slope, eta)) for cause, eta in etas.items())
        yield from ((cause, clipped(E_i - E_j)) for cause, (E_i, E_j) in errors.items())
    elif name == "alpha_i":
        yield "alpha_i did not follow alpha_j, so sum(y alpha) is no longer 0", i.alpha
        yield (
            "alpha_i moved the wrong way; it changes by y_i y_j (old alpha_j - new alpha_j)",
            2 * i.alpha - move.alpha_i,
        )
        if move.unclipped is not None:
            yield (
                "alpha_i followed alpha_j before that was clipped",
                i.alpha - i.y * j.y * (move.unclipped - j.alpha),
            )
    elif name == "b":
        yield (
            "b has the opposite sign; Platt writes f(x) = w.x - b, and the trace must give the b of w.x + b",
            -move.b,
        )
        yield "b is the mean of the two candidates, though one multiplier is free", sum(candidates) / 2
        yield from (("b comes from a multiplier that is at a bound", b) for b in candidates)


def _sign(value: float) -> float:
    return (value > 0) - (value < 0)
