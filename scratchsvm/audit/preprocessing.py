"""What a program may have done to X without saying so."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np

from scratchsvm.arrays import Matrix

Move = Callable[[Matrix], Matrix]

#: Guesses that need X dense, or the whole Gram matrix, are tried up to this many entries.
DENSE_ENTRIES = 10_000_000


def scalings(X: Matrix) -> Iterator[tuple[str, Move]]:
    def scaled(centre: Any, spread: Any) -> Move:
        return lambda rows: (rows - centre) / np.where(spread > 0, spread, 1)

    mean, low, span = X.mean(axis=0), X.min(axis=0), np.ptp(X, axis=0)
    yield "X centred on its mean", scaled(mean, 1)
    yield "X standardised", scaled(mean, X.std(axis=0))
    yield "X standardised with n - 1", scaled(mean, X.std(axis=0, ddof=min(len(X) - 1, 1)))
    yield "X scaled to [0, 1]", scaled(low, span)
    yield "X scaled to [-1, 1]", scaled(low + span / 2, span / 2)
    yield "each feature divided by its largest size", scaled(0, np.abs(X).max(axis=0))
    yield "each feature divided by its standard deviation", scaled(0, X.std(axis=0))
    yield "rows of unit length", lambda rows: scaled(0, np.linalg.norm(rows, axis=1)[:, None])(rows)


def roundings() -> Iterator[tuple[str, Move]]:
    yield "X cut to whole numbers", np.trunc
    for places in range(7):
        yield f"X rounded to {places} decimals", partial(_rounded, places)
    for kind in (np.float16, np.float32):
        yield f"X in {kind.__name__}", partial(stored_as, kind)
    for digits in range(2, 7):
        yield f"X rounded to {digits} digits", partial(_significant, digits)


def stored_as(kind: Any, X: Matrix) -> Matrix:
    return np.asarray(X.astype(kind), dtype=float)


def _rounded(places: int, X: Matrix) -> Matrix:
    return X.round(places)


def _significant(digits: int, X: Matrix) -> Matrix:
    step = 10.0 ** (np.floor(np.log10(np.abs(np.where(X == 0, 1, X)))) + 1 - digits)
    return np.asarray(np.round(X / step) * step)
