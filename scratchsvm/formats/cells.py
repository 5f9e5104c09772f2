"""What a cell of a table says: a number in some local spelling, a word, or nothing.

A column is one string with a cell on each line. That takes no more memory than the file, and lets one
regular expression or one `replace` deal with a million cells.
"""

import math
import re
import unicodedata

import numpy as np

from scratchsvm.arrays import Vector

_MISSING = {"", "?", "na", "n/a", "#n/a", "<na>", "nan", "null"}
#: These mean "missing" among numbers, but are ordinary values among words.
_MISSING_NUMBER = _MISSING | {"-", "--", ".", "none"}

_SWAP_MARKS = str.maketrans(",.", ".,")
# An underscore is spoiled on purpose: Python alone would read 2020_01 as a number.
_PLAIN_SIGNS = str.maketrans("\u2212\u2013\uff0d\uff0e\u00a0\u202f\u2009\u2019_", "---.   '!")
_PLAIN_PUNCTUATION = str.maketrans("\u2018\u2019\u2013\u2014", "''--")

_GROUPED = re.compile(r"[-+]?[1-9]\d{0,2}([, '])\d{3}(?:\1\d{3})*(?:\.\d*)?")
#: 1.234 may be a little over one, or over a thousand.
_TWO_READINGS = r"[1-9]\d{0,2}[.,]\d{3}(?![\d.,]|[eE][-+\d])"
_LEAD = r"(?m)^[^\w\n.,]*+"
AMBIGUOUS = re.compile(_LEAD + _TWO_READINGS)
#: Whoever pads decimals with zeros pads whole numbers too, so 1.200 beside 950 may well be over a thousand.
PADDED, WHOLE = re.compile(r"(?m)\.\d\d0 *$"), re.compile(r"(?m)^ *-?[1-9]\d{1,2} *$")
_POINT = re.compile(rf"{_LEAD}(?!{_TWO_READINGS})(?:[\d, ']*+\.\d++|\d{{1,3}}(?:,\d{{3}}){{2,}})(?![.,\d])")
#: A number with something short around it: $5, 5.1 cm, (5), 5-.
DECORATED = re.compile(r"([^\w.,]{0,3}?)[-+]?([^\w\s.,+-]?) ?\d[\d.,' ]{0,30}?((?![.,' ])\D{1,8})?")


def tidy(cell: str) -> str:
    """Return a word without the differences that nobody can see."""
    return " ".join(unicodedata.normalize("NFC", cell).split())


def fold(cell: str) -> str:
    """Return a key that is the same for spellings that differ in case, spacing or a closing period."""
    key = tidy(unicodedata.normalize("NFKC", cell)).translate(_PLAIN_PUNCTUATION).casefold()
    return re.sub(r"(?<=\D)[ _]|[ _](?=\D)|(?<=\w)\.$", "", key)


def is_missing(cell: str, *, among_numbers: bool = True) -> bool:
    return cell.strip().casefold() in (_MISSING_NUMBER if among_numbers else _MISSING)


def _number(cell: str) -> float:
    try:
        return float(cell)
    except ValueError:
        grouped = _GROUPED.fullmatch(cell.strip())
        return float(cell.replace(grouped[1], "")) if grouped else math.nan


def _with_point(column: str, mark: str) -> str:
    if not column.isascii() or "_" in column:
        column = column.translate(_PLAIN_SIGNS)
    return column.translate(_SWAP_MARKS) if mark == "," else column


def to_numbers(column: str, mark: str = ".") -> Vector:
    """Return each cell's value under this decimal mark, and NaN where it is not a number."""
    cells = _with_point(column, mark).split("\n")
    try:
        return np.array(cells, dtype=float)
    except ValueError:
        values = {cell: _number(cell) for cell in set(cells)}
        return np.array([values[cell] for cell in cells])


def is_number(cell: str) -> bool:
    """Tell whether a cell is a number under either decimal mark."""
    return any(not math.isnan(_number(_with_point(cell, mark))) for mark in ".,")


def evident_mark(column: str) -> str | None:
    """Return the decimal mark that the cells themselves prove, if any do; the commoner, if they disagree."""
    if "," not in column:
        if "." not in column:
            return None
        if _POINT.search(_with_point(column, ".")):
            return "."
    elif "." not in column and _POINT.search(_with_point(column, ",")):
        return ","
    points, commas = (len(_POINT.findall(_with_point(column, mark))) for mark in ".,")
    return "," if commas > points else "." if points else None


def unit_of(cell: str) -> str:
    """Return the currency sign or unit beside a number, or "" if there is none."""
    match = DECORATED.fullmatch(cell.strip())
    unit = "".join(part or "" for part in match.groups()).strip() if match else ""
    return unit if unit and (unit[0].isalpha() or unit[0] in "%°$€£¥₹℃") else ""
