"""Reading the steps of someone's SMO: a CSV file or a JSON list, with one entry for each step."""

import csv
import math
import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from decimal import Decimal
from fractions import Fraction
from itertools import islice
from typing import Any

from scratchsvm.errors import InputError
from scratchsvm.formats.files import PathLike, listing, parse_json, quote, read_text
from scratchsvm.limits import MAX_TRACE_STEPS

REQUIRED = ("i", "j", "alpha_i", "alpha_j")
OPTIONAL = ("E_i", "E_j", "L", "H", "eta", "b")
#: What `explain` lists besides, so that its steps are a trace too.
IGNORED = ("step", "unclipped", "gain", "gap")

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
    lines = [(k, line) for k, line in enumerate(text.split("\n"), 1) if line.strip(" \t,;")]
    # The header's names are known, so whatever stands between them is the separator.
    separator = next((mark for mark in ",;\t" if lines and mark in lines[0][1]), " ")
    header: list[str] = []
    for k, line in lines:
        try:
            cells = next(csv.reader([line.strip(" ")], delimiter=separator, skipinitialspace=True))
        except csv.Error as error:
            raise InputError(f"{path}, line {k}: {error}.") from error
        if not header:
            header = [name.strip() for name in cells]
            _check_names(f"{path}, line {k}", header)
        elif len(cells) != len(header):
            raise InputError(f"{path}, line {k}: {len(cells)} values stand under {len(header)} names.")
        else:
            yield (
                f"{path}, line {k}",
                {name: cell.replace(",", ".") for name, cell in zip(header, cells, strict=True)},
            )


def _check_names(place: str, names: list[Any]) -> None:
    advice = f"A step needs {', '.join(REQUIRED)}, and may give {', '.join(OPTIONAL)}."
    if missing := [name for name in REQUIRED if name not in names]:
        raise InputError(f"{place} names {listing(names, 5)} but not {listing(missing)}. {advice}")
    if unknown := [name for name in names if name not in (*REQUIRED, *OPTIONAL, *IGNORED, "")]:
        raise InputError(f"{place}: there is no column {quote(unknown[0])}. {advice}")
    if repeated := [name for name in (*REQUIRED, *OPTIONAL) if names.count(name) > 1]:
        raise InputError(f"{place} names {quote(repeated[0])} twice. Keep one.")


def _step(place: str, entry: Any) -> Logged:
    if not isinstance(entry, Mapping):
        raise InputError(f'{place} must map names to numbers, as in {{"i": 0, "j": 1, ...}}.')
    _check_names(place, list(entry))
    given = [
        *REQUIRED,
        *(name for name in OPTIONAL if entry.get(name) is not None and str(entry[name]).strip()),
    ]
    numbers = {name: _written(place, name, entry[name]) for name in given}
    i, j = numbers.pop("i").value, numbers.pop("j").value
    if not (i.is_integer() and j.is_integer()):
        raise InputError(f"{place}: i and j must be row numbers, counted from 0; got {i:g} and {j:g}.")
    return Logged(place, int(i), int(j), numbers)


def _written(place: str, name: str, cell: Any) -> Written:
    text = str(cell).strip()
    try:
        if "/" in text:
            return Written(float(Fraction(text)), 0.0)
        value, exponent = float(text), Decimal(text).as_tuple().exponent
        return Written(
            value, 0.5 * 10.0**exponent if isinstance(exponent, int) and math.isfinite(value) else 0.0
        )
    except (ValueError, ArithmeticError):
        raise InputError(f"{place}: {name} is {quote(cell)}, which is not a number.") from None
