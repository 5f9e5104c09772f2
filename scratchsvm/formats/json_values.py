"""Numbers and arrays in our JSON files, where "inf", "-inf" and "nan" stand for what JSON cannot write."""

import difflib
import json
from collections.abc import Collection, Mapping
from itertools import chain
from typing import Any

import numpy as np
from numpy.typing import NDArray

from scratchsvm.arrays import jsonable
from scratchsvm.errors import InputError
from scratchsvm.formats.files import quote

_NON_FINITE = ("inf", "-inf", "nan")
_SHAPES = ("a number", "a list of numbers", "a list of rows of numbers")


def dumps(value: Any) -> str:
    """Return strict JSON on one line. Every double reads back to the same bits."""
    return json.dumps(jsonable(value), allow_nan=False)


def dumps_document(document: Mapping[str, Any]) -> str:
    """Return a JSON object with one key to a line, for files that people open."""
    return "{\n" + ",\n".join(f"  {dumps(key)}: {dumps(item)}" for key, item in document.items()) + "\n}\n"


def as_object(value: Any, name: str, keys: Collection[str], required: Collection[str] = ()) -> dict[str, Any]:
    """Return a JSON object without its null entries, refusing unknown and missing keys."""
    if not isinstance(value, dict):
        raise InputError(f"{name} must be a JSON object with keys among {', '.join(keys)}.")
    for key in value:
        if key not in keys:
            by_lower = {known.lower(): known for known in keys}
            close = difflib.get_close_matches(key.lower()[:100], by_lower, n=1)
            advice = f'Did you mean "{by_lower[close[0]]}"?' if close else f"Its keys are {', '.join(keys)}."
            raise InputError(f"{name} has the unknown key {quote(key)}. {advice}")
    for key in required:
        if value.get(key) is None:
            raise InputError(f'{name} lacks the key "{key}".')
    return {key: item for key, item in value.items() if item is not None}


def as_array(value: Any, name: str, *dimensions: int) -> NDArray[np.float64]:
    """Return a number, list or list of rows as floats; `dimensions` lists which of 0, 1 and 2 may come."""
    depth = isinstance(value, list) + (isinstance(value, list) and bool(value) and isinstance(value[0], list))
    if depth not in dimensions:
        raise InputError(f"{name} must be {' or '.join(_SHAPES[allowed] for allowed in dimensions)}.")
    rows = value if depth == 2 else [value] if depth else [[value]]
    for i, row in enumerate(rows):
        if not isinstance(row, list) or len(row) != len(rows[0]):
            raise InputError(f"{name}[{i}] must be a list of {len(rows[0])} numbers, as {name}[0] is.")
    if not set(map(type, chain.from_iterable(rows))) <= {int, float}:
        for i, row in enumerate(rows):
            for j, item in enumerate(row):
                if type(item) not in (int, float) and item not in _NON_FINITE:
                    found = "a list or object" if isinstance(item, list | dict) else json.dumps(item)[:60]
                    raise InputError(
                        f"{name}{('', f'[{j}]', f'[{i}][{j}]')[depth]} is {found}. "
                        'Write a number without quotes, or "inf", "-inf" or "nan".'
                    )
    try:
        return np.array(value, dtype=float)
    except OverflowError as error:
        raise InputError(f"{name} holds a number too large for a double.") from error


def as_number(value: Any, name: str) -> float:
    return float(as_array(value, name, 0))


def as_indices(value: Any, name: str, count: int) -> NDArray[np.intp]:
    """Return a list of whole numbers from 0 to count - 1."""
    numbers = as_array(value, name, 1)
    wrong = np.flatnonzero(~((numbers == np.round(numbers)) & (numbers >= 0) & (numbers < count)))
    if wrong.size:
        found = numbers[wrong[0]]
        raise InputError(f"{name}[{wrong[0]}] is {found:g}; it must be a whole number from 0 to {count - 1}.")
    return numbers.astype(np.intp)


def as_labels(value: Any, name: str) -> NDArray[Any]:
    """Return a list that is all text, all whole numbers, all true or false, or all numbers."""
    if isinstance(value, list) and set(map(type, value)) in ({str}, {int}, {bool}):
        return np.array(value)
    return as_array(value, name, 1)
