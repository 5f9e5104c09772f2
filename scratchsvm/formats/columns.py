"""Read one column of a table as numbers or as categories, or say which cell prevents it."""

import re
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from scratchsvm.arrays import Mask, Vector
from scratchsvm.errors import InputError
from scratchsvm.formats import cells
from scratchsvm.formats.files import listing, quote
from scratchsvm.formats.table import Table
from scratchsvm.limits import MAX_MAGNITUDE

#: Up to this many spellings such as "<5", "2nd" and "3+" are categories. More are numbers badly written.
_FEW_VALUES = 12


def column_finder(names: Sequence[str]) -> Callable[[str], int | None]:
    """Return a look-up of positions: the exact name, or else the only one that differs in case or spacing."""
    exact = {name: j for j, name in enumerate(names)}
    alike: dict[str, int | None] = {}
    for j, key in enumerate(map(_name_key, names)):
        alike[key] = None if key in alike else j
    return lambda name: exact[name] if name in exact else alike.get(_name_key(name))


def _name_key(name: str) -> str:
    return re.sub(r"[\s_()\[\]]|(?<=\w)[-.](?=[^\W\d])", "", cells.fold(name))


def resolve(table: Table, option: str, given: Sequence[str]) -> list[int]:
    """Return the columns that an option names, by name or by number, singly or separated by commas."""
    found, find = [], column_finder(table.names if given else ())
    for entry in given:
        for wanted in [entry] if find(entry) is not None else entry.split(","):
            position = find(wanted.strip())
            if position is None and re.fullmatch(r" *-?[0-9]{1,9} *", wanted):
                number = int(wanted)
                if 1 <= abs(number) <= len(table.names):
                    position = number - 1 if number > 0 else len(table.names) + number
            if position is None:
                known = listing(table.names, 30) if table.named else f"numbered 1 to {len(table.names)}"
                raise InputError(f"{option}: {table.source} has no column {quote(wanted)}. They are {known}.")
            found.append(position)
    return list(dict.fromkeys(found))


@dataclass(frozen=True, eq=False)
class Numbers:
    """A column read as numbers. Values are NaN where a cell is missing or is a word."""

    values: Vector
    missing: Mask
    unit: str
    mark: str

    @property
    def words(self) -> Mask:
        """The cells that hold something other than a finite number."""
        return ~np.isfinite(self.values) & ~self.missing


def read_numbers(table: Table, j: int, decimal: str | None) -> Numbers:
    """Read a column as numbers, without a unit if one stands beside them all."""
    text = table.columns[j]
    mark = decimal or _decimal_mark(table, j)
    values = cells.to_numbers(text, mark)
    missing = np.zeros(len(values), dtype=bool)
    unit = ""
    if unread := np.flatnonzero(np.isnan(values)).tolist():
        column = table.cells(j)
        if gaps := set(filter(cells.is_missing, {column[row] for row in unread})):
            missing[unread] = [column[row] in gaps for row in unread]
        if len(unread) == len(values) and (unit := cells.unit_of(column[missing.argmin()])):
            bare = cells.to_numbers(text.replace(unit, ""), mark)
            values, unit = (bare, unit) if np.array_equal(np.isnan(bare), missing) else (values, "")
    return Numbers(values, missing, unit, mark)


def _decimal_mark(table: Table, j: int) -> str:
    text = table.columns[j]
    if mark := cells.evident_mark(text):
        return mark
    doubt = cells.AMBIGUOUS.search(text) if "," in text or "." in text else None
    if not doubt:
        return "."
    if len(table.marks) == 1:
        return next(iter(table.marks))
    european = table.separator == ";" or table.usual_mark == "," or "," in text
    if not (table.marks or european or (cells.PADDED.search(text) and cells.WHOLE.search(text))):
        return "."
    row = text.count("\n", 0, doubt.start())
    raise InputError(
        f"{table.place(row, j)}: in {quote(table.cells(j)[row].strip())} the mark may set off decimals or "
        "thousands, and no other number settles it. Pass --decimal point or --decimal comma."
    )


def is_numeric(table: Table, j: int, numbers: Numbers) -> bool:
    """Tell a column of numbers, even one spoiled by some words, from a column of words."""
    words = np.flatnonzero(numbers.words)
    good = numbers.values[np.isfinite(numbers.values)]
    if len(good) >= len(words):
        return True
    column = table.cells(j)
    spellings = set(map(str.strip, {column[row] for row in words.tolist()}))
    if len(np.unique(good)) > len(spellings) + 1:
        return True
    decorated = sum(bool(cells.DECORATED.fullmatch(word)) for word in spellings)
    return 2 * decorated > len(spellings) > _FEW_VALUES


def check_numbers(table: Table, j: int, numbers: Numbers, remedy: str = "") -> None:
    """Refuse a column in which some cell is neither a usable number nor missing."""
    if numbers.words.any():
        row = int(numbers.words.argmax())
        cell = table.cells(j)[row].strip()
        fault = "is not finite" if np.isinf(numbers.values[row]) else "is not a number"
        if cells.is_number(cell) and np.isnan(numbers.values[row]):
            fault = f"does not fit the decimal {'point' if numbers.mark == '.' else 'comma'}"
        if row == 0 and not table.named:
            remedy += " If this line holds the column names, pass --header."
        raise InputError(f"{table.place(row, j)}: {quote(cell)} {fault}. Correct it.{remedy}")
    if (huge := np.abs(numbers.values) > MAX_MAGNITUDE).any():
        raise InputError(
            f"{table.place(int(huge.argmax()), j)}: above the limit of {MAX_MAGNITUDE:g}. Rescale it."
        )


def read_words(table: Table, j: int, verbatim: bool, notes: list[str]) -> list[str]:
    """Read a column as words, taking spellings that differ only in case or spacing as one."""
    column = table.cells(j)
    tidied = {cell: cells.tidy(cell) for cell in dict.fromkeys(column)}
    words = [tidied[cell] for cell in column]
    if verbatim:
        return words
    usual: dict[str, str] = {}
    merged = {}
    for word, _ in Counter(words).most_common():
        key = cells.fold(word)
        if usual.setdefault(key, word) == word:
            continue
        # Case often is the meaning in short codes: a and A, Aa and aa.
        if len(key) <= 2 and key != "no":
            raise InputError(
                f"{table.place(words.index(word), j)}: {quote(word)} and {quote(usual[key])} (line "
                f"{table.lines[words.index(usual[key])]}) differ only in case or spacing. Spell them alike, "
                f"or pass --text {table.argument(j)} if they are different values."
            )
        merged[word] = usual[key]
    if merged:
        notes.append(f"In {table.title(j)}, took {listing(merged, 4)} as {listing(merged.values(), 4)}.")
    return [merged.get(word, word) for word in words]


def match_words(words: list[str], known: Sequence[str]) -> list[str]:
    """Respell words as the training data spelled them, where only case or spacing differs."""
    keys = Counter(map(cells.fold, known))
    usual = {key: word for word in known if keys[key := cells.fold(word)] == 1}
    respelled = {word: usual.get(cells.fold(word), word) for word in set(words) - set(known)}
    return [respelled.get(word, word) for word in words]
