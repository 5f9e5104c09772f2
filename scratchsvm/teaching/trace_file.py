"""Reading the steps of someone's SMO: a CSV file or a JSON list, with one entry for each step."""

import math
import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from decimal import Decimal
from fractions import Fraction
from functools import lru_cache
from itertools import islice
from typing import Any

from scratchsvm.errors import InputError
from scratchsvm.formats.cells import fold
from scratchsvm.formats.files import PathLike, listing, parse_json, quote, read_text
from scratchsvm.formats.table import parse_table
from scratchsvm.limits import MAX_TRACE_STEPS

REQUIRED = ("i", "j", "alpha_i", "alpha_j")
OPTIONAL = ("E_i", "E_j", "L", "H", "eta", "b")

Trace = PathLike | Iterable[Mapping[str, Any]]


@dataclass(frozen=True)
class Written:
    value: float
    rounding: float  # Half a unit in the last digit that was written.


@dataclass(frozen=True)
class Logged:
    """One step, as it was written."""

    place: str  # Where it stands, for messages.
    i: int
    j: int
    numbers: Mapping[str, Written]
    unchecked: tuple[Any, ...]  # The names of whatever else it gives.


def read_trace(trace: Trace) -> list[Logged]:
    entries = _from_file(trace) if isinstance(trace, str | os.PathLike) else _numbered(trace, "")
    steps = [_step(place, entry) for place, entry in islice(entries, MAX_TRACE_STEPS + 1)]
    if not steps:
        raise InputError("The trace has no steps. Log one line for each step that changes a multiplier.")
    if len(steps) > MAX_TRACE_STEPS:
        raise InputError(
            f"The trace has more than {MAX_TRACE_STEPS:,} steps, the limit. Check its beginning."
        )
    return steps


def _numbered(entries: Any, source: str) -> Iterable[tuple[str, Any]]:
    if isinstance(entries, Mapping) or not isinstance(entries, Iterable):
        raise InputError(f"{source}a trace must be a list, with one entry for each step.")
    return ((f"{source}step {k}", entry) for k, entry in enumerate(entries, 1))


def _from_file(path: PathLike) -> Iterable[tuple[str, Any]]:
    text = read_text(path)
    if text.lstrip().startswith(("[", "{")):
        document = parse_json(text, path)
        yield from _numbered(document.get("trace") if isinstance(document, dict) else document, f"{path}, ")
        return
    if "\n" not in text.strip():  # A header, and no steps.
        return
    table = parse_table(text, str(path), header=True)
    _known_names(table.names, f"{path}: the header")
    columns = (column if "." in table.marks else column.replace(",", ".") for column in table.columns)
    for line, *cells in zip(table.lines, *(column.split("\n") for column in columns), strict=True):
        yield f"{path}, line {line}", dict(zip(table.names, cells, strict=True))


@lru_cache(maxsize=16)
def _spellings(names: tuple[Any, ...]) -> dict[str, list[Any]]:
    return {ours: [name for name in names if fold(str(name)) == fold(ours)] for ours in REQUIRED + OPTIONAL}


def _known_names(names: tuple[Any, ...], place: str) -> dict[str, Any]:
    """Return the trace's own spelling of each name that it has, such as "Alpha J" for alpha_j."""
    found = _spellings(names)
    if missing := [name for name in REQUIRED if not found[name]]:
        raise InputError(
            f"{place} names {listing(names, 5)} but not {listing(missing)}. A step needs {', '.join(REQUIRED)}, "
            f"and may give {', '.join(OPTIONAL)}."
        )
    if repeated := [name for name in found if len(found[name]) > 1]:
        raise InputError(f"{place} names {quote(repeated[0])} twice. Keep one.")
    return {name: theirs[0] for name, theirs in found.items() if theirs}


def _step(place: str, entry: Any) -> Logged:
    if not isinstance(entry, Mapping):
        raise InputError(f'{place} must map names to numbers, as in {{"i": 0, "j": 1, ...}}.')
    keys = _known_names(tuple(entry), place)
    numbers = {
        name: _written(place, name, entry[key])
        for name, key in keys.items()
        if name in REQUIRED or str(entry[key]).strip() not in ("", "None")
    }
    i, j = numbers.pop("i").value, numbers.pop("j").value
    if not (i.is_integer() and j.is_integer()):
        raise InputError(f"{place}: i and j must be row numbers, counted from 0; got {i:g} and {j:g}.")
    return Logged(
        place, int(i), int(j), numbers, tuple(key for key in entry if key and key not in keys.values())
    )


def _written(place: str, name: str, cell: Any) -> Written:
    text = str(cell).strip().replace("\N{MINUS SIGN}", "-")
    try:
        if "/" in text:
            return Written(float(Fraction(text)), 0.0)
        value, exponent = float(text), Decimal(text).as_tuple().exponent
        return Written(
            value, 0.5 * 10.0**exponent if isinstance(exponent, int) and math.isfinite(value) else 0.0
        )
    except (ValueError, ArithmeticError):
        raise InputError(f"{place}: {name} is {quote(cell)}, which is not a number.") from None
