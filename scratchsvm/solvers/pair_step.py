"""One SMO step, as a pure function of a few numbers (proofs/smo.md).

Given `Fraction`s it is exact, so worked solutions and the trace checker take the very step that SMO takes.
"""

from dataclasses import dataclass
from typing import Any, NamedTuple, TypeAlias

#: A float or a `Fraction`. An infinite cost is the float `inf` among either.
Number: TypeAlias = Any


class Term(NamedTuple):
    y: Number  # +1 or -1.
    alpha: Number
    C: Number  # The upper bound on alpha.
    error: Number  # E = <w, phi> + b - y m, which for a classifier is f(x) - y.


@dataclass(frozen=True, slots=True)
class Move:
    """Every number that a textbook computes in one step. `alpha_j` is infinite if the dual is unbounded."""

    L: Number
    H: Number
    eta: Number  # K_ii + K_jj - 2 K_ij
    unclipped: Number | None  # The peak of the parabola, if eta > 0.
    alpha_i: Number | None  # None where j moves alone.
    alpha_j: Number
    b: Number
    gain: Number  # By how much the dual rises.


def step_pair(i: Term, j: Term, K_ii: Number, K_ij: Number, K_jj: Number, b: Number) -> Move:
    """Maximise the dual over alpha_i and alpha_j, keeping y_i alpha_i + y_j alpha_j fixed."""
    sign = i.y * j.y
    # The moves of alpha_j at which alpha_i reaches 0 and C_i (proofs/smo.md, eq:smo-line and eq:smo-ends).
    empties_i, fills_i = sign * i.alpha, sign * (i.alpha - i.C)
    low = max(-j.alpha, min(empties_i, fills_i))
    high = min(j.C - j.alpha, max(empties_i, fills_i))
    eta = K_ii + K_jj - 2 * K_ij
    move, unclipped, gain = _best_move(j, j.y * (i.error - j.error), eta, low, high)
    alpha_i = i.C if move == fills_i else i.alpha - sign * move
    alpha_j = _moved(j, move)

    # The intercepts that would put i and j on their margins (proofs/smo.md, eq:smo-intercept).
    b_i = b - i.error - j.y * move * (K_ij - K_ii)
    b_j = b - j.error - j.y * move * (K_jj - K_ij)
    b = b_i if 0 < alpha_i < i.C else b_j if 0 < alpha_j < j.C else (b_i + b_j) / 2
    return Move(j.alpha + low, j.alpha + high, eta, unclipped, alpha_i, alpha_j, b, gain)


def step_alone(j: Term, K_jj: Number) -> Move:
    """Maximise the dual over alpha_j, for a program with no intercept and so no equality to keep."""
    move, unclipped, gain = _best_move(j, -j.y * j.error, K_jj, -j.alpha, j.C - j.alpha)
    return Move(0, j.C, K_jj, unclipped, None, _moved(j, move), 0, gain)


def _best_move(j: Term, slope: Number, eta: Number, low: Number, high: Number) -> tuple[Number, ...]:
    """Return (move, unclipped alpha_j, gain) for the parabola of proofs/smo.md, eq:smo-gain."""

    def gain(move: Number) -> Number:
        return move * (slope - eta * move / 2 if eta else slope)  # An infinite move times 0 is undefined.

    if eta > 0:
        move = min(max(slope / eta, low), high)  # proofs/smo.md, eq:smo-step
        return move, j.alpha + slope / eta, gain(move)
    # Duplicate rows or an indefinite kernel: no peak inside the segment, so stay or go to an end.
    move = max(0, low, high, key=gain)
    return move, None, gain(move)


def _moved(term: Term, move: Number) -> Number:
    # In floats alpha + (C - alpha) can miss C, and the term would then count as free.
    return term.C if move == term.C - term.alpha else term.alpha + move
