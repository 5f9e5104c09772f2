"""Numbers as a worked solution writes them. A `Fraction` is exact; a float stands for something rounded."""

import math
from collections.abc import Iterable, Sequence
from decimal import Decimal
from fractions import Fraction
from typing import Any

from scratchsvm.rational import read

#: A fraction whose two parts are below this fits a table's cell, and below that a line of its own.
SHORT, LONG = 10**7, 10**30
#: People type fewer digits than this, and a computed double nearly always has more.
TYPED_DIGITS = 13
#: Beyond this a fraction may not survive being turned into a double.
WIDEST = 1e300


def fits(value: Any, size: int = SHORT) -> bool:
    """Say whether a value is a fraction that is small enough to be written as one."""
    return isinstance(value, Fraction | int) and max(abs(value.numerator), value.denominator) < size


def number(value: Any, size: int = SHORT) -> str:
    """Write a fraction if it is one and fits, and otherwise six digits."""
    if fits(value, size):
        return str(value)
    if isinstance(value, Fraction) and value and not 1 / WIDEST < abs(value) < WIDEST:
        return f"{(Decimal(value.numerator) / value.denominator).normalize():.6g}"
    return f"{float(value) + 0.0:.6g}"


def in_full(value: Any) -> bool:
    """Say whether `given` writes a value with no rounding."""
    return fits(value) or _decimal(value) is not None


def _decimal(value: Any) -> str | None:
    if not abs(value) < WIDEST:
        return None
    exact = value if isinstance(value, Fraction) else read(value, "decimal")
    if exact.denominator == 1 and fits(exact, LONG):
        return str(exact)
    short = f"{float(value):.{TYPED_DIGITS}g}"
    return short if Fraction(short) == exact else None


def given(value: Any) -> str:
    """Write data, and sums of their products, as the decimals that they are, unless those are too long."""
    return _decimal(value) or number(value)


def cell(value: Any) -> str:
    return f"`{number(value)}`"


def factor(text: str) -> str:
    """Bracket a number that could not otherwise follow a sign."""
    return f"({text})" if text.startswith("-") or "/" in text else text


def equals(value: Any) -> str:
    """Write "= 3/4", or "~ 0.75" for a value that is rounded."""
    return f"{'=' if fits(value, LONG) else '~'} {number(value, LONG)}"


def vector(values: Sequence[Any]) -> str:
    exact = all(fits(value, LONG) for value in values)
    return f"{'=' if exact else '~'} ({', '.join(number(value, LONG if exact else 0) for value in values)})"


def root(square: Any) -> str:
    """Write a square root as `equals` does, exactly where that is possible."""
    top, bottom = square.as_integer_ratio()
    rounded = f"~ {number(Fraction((Decimal(top) / bottom).sqrt()), 0)}"
    if not fits(square, LONG):
        return rounded
    whole = Fraction(math.isqrt(square.numerator), math.isqrt(square.denominator))
    return equals(whole) if whole**2 == square else f"= sqrt({square}) {rounded}"


def combination(terms: Iterable[tuple[str, str]]) -> str:
    """Write a sum of (coefficient, symbol) as on a blackboard: no zero terms, no factor 1, no "+ -"."""
    text = ""
    for coefficient, symbol in terms:
        size = coefficient.removeprefix("-")
        if size != "0":
            text += " - " if size != coefficient else " + "
            text += symbol if size == "1" and symbol else f"{size} {symbol}".strip()
    return "0" if not text else text[3:] if text.startswith(" + ") else "-" + text[3:]


def equals_sum(terms: Sequence[tuple[Any, str]]) -> str:
    """Write a sum of (value, symbol) as `equals` writes a value."""
    exact = all(fits(value, LONG) for value, _ in terms)
    written = ((number(value, LONG if exact else SHORT), symbol) for value, symbol in terms)
    return f"{'=' if exact else '~'} {combination(written)}"
