"""The column to predict: reading it, keeping some of its classes, and noticing when it is the wrong one."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from scratchsvm.arrays import Mask
from scratchsvm.errors import InputError
from scratchsvm.formats import cells
from scratchsvm.formats.columns import check_numbers, is_numeric, match_words, read_numbers, read_words
from scratchsvm.formats.files import listing, quote
from scratchsvm.formats.table import Table
from scratchsvm.limits import MAX_CLASSES

#: Whole numbers with more values than this, and under three rows to a value, are amounts and not classes.
_MANY_CLASSES = 20
#: Classes may be called 0.5 and 1.5, but more fractions than this are measurements.
_MANY_FRACTIONS = 10
#: Below this many rows, a class with one row is no surprise.
_ENOUGH_ROWS = 20
#: Doubles hold every whole number up to here.
_LARGEST_WHOLE = 2**53
_LONG_LABEL = 40


def read_labels(
    table: Table, j: int, notes: list[str], *, regression: bool, verbatim: bool, decimal: str | None
) -> tuple[NDArray[Any], Mask]:
    """Return a column's labels, and the rows that have none."""
    if regression or not verbatim:
        numbers = read_numbers(table, j, decimal)
        rounded = np.any(np.isfinite(numbers.values) & (np.abs(numbers.values) >= _LARGEST_WHOLE))
        if regression or (is_numeric(table, j, numbers) and not rounded):
            remedy = f" If the labels are words, pass --text {table.argument(j)}."
            check_numbers(
                table, j, numbers, " Regression needs numbers: see --label." if regression else remedy
            )
            values = np.nan_to_num(numbers.values)
            return values if regression else plain_labels(values), numbers.missing
    words = read_words(table, j, verbatim, notes)
    distinct = set(words)
    gaps = (
        {word for word in distinct if cells.is_missing(word, among_numbers=False)} if not verbatim else {""}
    )
    # Fixed-width strings sort several times faster, but each takes the room of the longest.
    y = np.array(words, dtype=str if max(map(len, distinct)) <= _LONG_LABEL else object)
    return y, np.isin(y, list(gaps))


def plain_labels(y: NDArray[Any]) -> NDArray[Any]:
    """Return whole numbers as integers, so that the class 1.0 is called 1."""
    whole = y.dtype.kind == "f" and np.all((y == np.round(y)) & (np.abs(y) <= _LARGEST_WHOLE))
    return y.astype(np.int64) if whole else y


def is_text(y: NDArray[Any]) -> bool:
    return y.dtype.kind in "OU"


def find_class(y: NDArray[Any], name: str, option: str) -> Any:
    """Return the label that a user means by `name`."""
    known, name = np.unique(y).tolist(), cells.tidy(name)
    label = match_words([name], known)[0] if is_text(y) else cells.to_numbers(name)[0]
    if label not in known:
        raise InputError(f"{option}: no row has the label {quote(name)}. The labels are {listing(known)}.")
    return known[known.index(label)]


def choose_classes(y: NDArray[Any], wanted: Sequence[str], notes: list[str]) -> Mask:
    """Return the rows whose label is one of `wanted`, given singly or separated by commas."""
    known = set(y.tolist())
    names = [name for entry in wanted for name in ([entry] if entry in known else entry.split(","))]
    rows = np.isin(y, [find_class(y, name, "--classes") for name in names])
    if not rows.all():
        notes.append(f"Left out {np.sum(~rows):,} rows of other classes (--classes).")
    return rows


def looks_continuous(y: NDArray[Any]) -> bool:
    """Tell whether labels have too many values to be classes."""
    values = np.unique(y)
    if y.dtype.kind == "f" and len(values) > min(_MANY_FRACTIONS, max(2, len(y) // 2)):
        return True
    return len(values) > max(_MANY_CLASSES, len(y) // 3)


def describe_classes(y: NDArray[Any], source: str, what: str, *, verbatim: bool = False) -> str:
    """Return a line on the classes, or refuse labels that cannot be classes."""
    classes, counts = np.unique(y, return_counts=True)
    if len(classes) > MAX_CLASSES or (not verbatim and looks_continuous(y)):
        regress = "" if is_text(y) else " To predict an amount, pass --formulation epsilon-svr."
        insist = (
            f"The limit is {MAX_CLASSES}"
            if len(classes) > MAX_CLASSES
            else "--text COLUMN insists on classes"
        )
        raise InputError(
            f"{source}: the label, {what}, has {len(classes):,} different values in {len(y):,} rows: too many "
            f"for classes{'' if is_text(y) else ', it looks continuous'}.{regress} If the label is another "
            f"column, pass --label COLUMN. {insist}."
        )
    shown = [f"{quote(c) if is_text(y) else c} ({n:,})" for c, n in zip(classes[:12], counts, strict=False)]
    line = f"Label: {what}, with {len(classes)} class{'es' * (len(classes) > 1)}: {', '.join(shown)}"
    line += ", ..." if len(classes) > len(shown) else "."
    if is_text(y) and len(y) >= _ENOUGH_ROWS and counts.min() == 1:
        line += f" Only one row has {listing(classes[counts == 1], 4)}: check the spelling."
    return line
