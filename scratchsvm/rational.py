"""Rationals and balls, from python-flint, and the two ways to read a number."""

import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from fractions import Fraction
from typing import Any, Literal, TypeAlias

import flint
import numpy as np
from flint import arb, fmpq
from numpy.typing import NDArray

#: An array of flint's rationals. They refuse to mix with floats, so none can slip in.
Rationals: TypeAlias = NDArray[Any]
#: "double": a number is the double that it parses to. "decimal": its face value, so that 1.4 is 7/5.
Reading = Literal["double", "decimal"]

ZERO = fmpq(0)
_precision_lock = threading.RLock()


@contextmanager
def precision(bits: int | None) -> Iterator[None]:
    """Set the working precision of balls, which is global to the process."""
    with _precision_lock, flint.ctx.workprec(bits or flint.ctx.prec):
        yield


def read(value: float | Fraction, reading: Reading = "double") -> Fraction:
    at_face_value = reading == "decimal" and not isinstance(value, Fraction)
    return Fraction(repr(float(value)) if at_face_value else value)


def rational(value: Any) -> Any:
    return value if isinstance(value, fmpq) else fmpq(*value.as_integer_ratio())


def rationals(values: Any) -> Rationals:
    return np.array([rational(value) for value in values], dtype=object)


def fraction(value: Any) -> Any:
    """Return a rational as the standard library's; an infinity stays a float."""
    return Fraction(int(value.p), int(value.q)) if isinstance(value, fmpq) else value


def text(value: Any) -> str:
    """Write a rational as p/q, however many digits it has."""
    return str(value if isinstance(value, float) else rational(value))


def on_grid(balls: Sequence[Any], bits: int) -> tuple[Rationals, Rationals]:
    """Enclose balls as rational (mid, radius), on a grid as fine as the largest of them deserves."""
    mantissa, exponent = max((ball.abs_upper() for ball in balls), default=arb(0)).man_exp()
    # The floor keeps a value such as exp(-1e9) from becoming a fraction with a billion digits.
    step = fmpq(2) ** max(int(exponent) + mantissa.bit_length() - bits - 8, -16 * bits)
    scaled = [ball / arb(step) for ball in balls]
    lower = rationals(fmpq(ball.lower().floor().unique_fmpz()) for ball in scaled)
    upper = rationals(fmpq(ball.upper().ceil().unique_fmpz()) for ball in scaled)
    return (lower + upper) * (step / 2), (upper - lower) * (step / 2)
