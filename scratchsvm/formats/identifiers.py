"""Recognise columns that name or count the rows. As features they leak the order of the file."""

import re

import numpy as np

from scratchsvm.arrays import Vector
from scratchsvm.errors import InputError
from scratchsvm.formats.files import quote
from scratchsvm.formats.table import Table

_ID_NAME = re.compile(r"(.* )?(id|uuid|guid)|id .*|index|idx|row ?(id|names?|number|no)|unnamed 0( \d)?")
#: These names mean an identifier only above values that hardly repeat: not so "number of rooms" or "acid".
_MAYBE_ID_NAME = re.compile(
    r".*id|(.* )?(no|nr|num|number|code|key|row)|"
    r"s[lr]?no|serial|obs|observation|sample|subject|patient|case|record|"
)
_SUMMARY = re.compile(r"(?i)\s*(average|avg|mean|median|overall|subtotal)\W*")
_DATE = re.compile(r"\d{1,4}[-/]\w{1,3}[-/]\d{1,4}\b.*|\d{1,2} \w+ \d{4}")

#: Identifiers repeat a little where a subject was measured twice.
_NEARLY_ALL = 0.9
#: Fewer rows may be a worked example whose first feature really is 1, 2, 3, 4.
_ENOUGH_ROWS = 10
#: A text column with more values than this, most of them used once, says nothing about a new row.
_MANY_VALUES = 20
#: Serial numbers are long; a first column of short whole numbers is usually a measurement.
_LONG_NUMBER = 100_000


def _words(name: str) -> str:
    """Return "user id" for User ID, user_id and UserId."""
    return " ".join(re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name))).lower()


def named_as_id(table: Table, j: int) -> bool:
    name = table.names[j]
    return table.named and (bool(_ID_NAME.fullmatch(_words(name))) or (j == 0 and name in ("", "#")))


def why_numbers_identify(table: Table, j: int, values: Vector) -> str | None:
    """Return why a numeric column is an identifier, or None if it is not."""
    values = values[np.isfinite(values)]
    if np.any(values != np.round(values)):
        return None
    if named_as_id(table, j):
        return "an identifier"
    maybe = table.named and _MAYBE_ID_NAME.fullmatch(_words(table.names[j]))
    if len(values) < _ENOUGH_ROWS or not (j == 0 or maybe or np.all(np.diff(values) == 1)):
        return None
    distinct = np.unique(values)
    if len(distinct) < _NEARLY_ALL * len(values):
        return None
    # A column that counts the rows and is the only one beside the label must be what the user means.
    if len(table.names) > 2 and distinct[0] in (0, 1) and distinct[-1] - distinct[0] + 1 == len(values):
        return "it numbers the rows"
    if maybe:
        return "an identifier"
    alike = len(distinct) == len(values) and len(f"{distinct[0]:.0f}") == len(f"{distinct[-1]:.0f}")
    if j == 0 and np.median(values) >= _LONG_NUMBER and (alike or not table.named):
        raise InputError(
            f"{table.source}, {table.title(j)} may be an identifier: {len(distinct):,} different long whole "
            f"numbers in {len(values):,} rows. Pass --drop {table.argument(j)}, or --keep {table.argument(j)} "
            "if it is a measurement."
        )
    return None


def why_words_identify(table: Table, j: int) -> str | None:
    """Return why a text column is an identifier, or None if it is not."""
    column = table.cells(j)
    distinct, count = set(column), len(column)
    if len(distinct) == count >= _ENOUGH_ROWS and _SUMMARY.fullmatch(column[-1]):
        raise InputError(
            f"{table.place(count - 1, j)}: {quote(column[-1])} looks like a summary of the rows above. "
            f"Delete that line, or pass --drop {table.argument(j)} if it is data."
        )
    if named_as_id(table, j):
        return "an identifier"
    if len(distinct) == count > 2 or len(distinct) > max(_MANY_VALUES, count / 2):
        return f"{len(distinct):,} different texts in {count:,} rows"
    if len(distinct) > _MANY_VALUES and 2 * sum(bool(_DATE.fullmatch(word)) for word in distinct) > len(
        distinct
    ):
        return "dates"
    return None
