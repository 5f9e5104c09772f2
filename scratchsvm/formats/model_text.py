"""What LIBSVM's and LIBLINEAR's model files share: `key value...` lines, a marker, then rows of numbers."""

import re
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from scratchsvm.errors import InputError
from scratchsvm.formats.files import quote
from scratchsvm.formats.sparse_rows import NUMBER
from scratchsvm.limits import MAX_CLASSES

_NUMBER = re.compile(NUMBER)


def model_library(text: str) -> str | None:
    """Return "LIBSVM" or "LIBLINEAR" if the text starts as one of their model files, else None."""
    match = re.match(r"\s*(svm_type|solver_type)[ \t]", text)
    return {"svm_type": "LIBSVM", "solver_type": "LIBLINEAR"}[match[1]] if match else None


def most_digits(words: Iterable[str]) -> int:
    """Return the most significant digits in any of these numbers: the writer kept at least as many."""
    mantissas = (word.lower().partition("e")[0].replace(".", "").lstrip("+-0") for word in words)
    return max(map(len, mantissas), default=0)


def parse_numbers(words: Sequence[str], count: int, place: str) -> NDArray[np.float64]:
    """Return exactly `count` finite numbers."""
    if len(words) != count:
        raise InputError(f"{place}: expected {count} numbers and found {len(words)}. The file is damaged.")
    for word in words:
        if not _NUMBER.fullmatch(word) or np.isinf(float(word)):
            raise InputError(f"{place}: {quote(word)} is not a finite number. Train the model again.")
    return np.array(words, dtype=float)


@dataclass(frozen=True)
class ModelText:
    """A model file, split into its header's fields and its numbered body lines."""

    source: str
    fields: dict[str, list[str]]
    body: list[tuple[int, str]]

    @classmethod
    def split(cls, text: str, source: str, keys: Collection[str], marker: str) -> "ModelText":
        """Split at the line `marker`, allowing only `keys` above it."""
        lines = [(number, line) for number, line in enumerate(text.split("\n"), 1) if line.strip()]
        fields: dict[str, list[str]] = {}
        for position, (number, line) in enumerate(lines):
            key, *words = line.split()
            if key == marker and not words:
                return cls(source, fields, lines[position + 1 :])
            if key not in keys or key in fields:
                raise InputError(f"{source}, line {number}: {quote(key)} is an unknown or repeated field.")
            fields[key] = words
        raise InputError(f'{source} has no line "{marker}". The file is cut short.')

    def words(self, key: str) -> list[str]:
        """Return a field that must be present."""
        if key not in self.fields:
            raise InputError(f'{self.source} has no line "{key}". The file is damaged.')
        return self.fields[key]

    def choice(self, key: str, choices: Collection[str]) -> str:
        """Return a field that holds one of `choices`."""
        word = " ".join(self.words(key))
        if word not in choices:
            raise InputError(f"{self.source}: {key} {quote(word)} is not one of {', '.join(choices)}.")
        return word

    def numbers(self, key: str, count: int = 1) -> NDArray[np.float64]:
        """Return a field of `count` numbers."""
        return parse_numbers(self.words(key), count, f'{self.source}, line "{key}"')

    def integers(self, key: str, count: int = 1, low: int = 0, high: int = 2**31) -> tuple[int, ...]:
        """Return a field of `count` whole numbers from `low` to `high`."""
        values = self.numbers(key, count)
        if np.any((values != np.round(values)) | (values < low) | (values > high)):
            raise InputError(f'{self.source}, line "{key}": expected whole numbers from {low} to {high:,}.')
        return tuple(map(int, values))

    def n_classes(self) -> int:
        """Return `nr_class`, which is 2 for regression and one-class models."""
        return self.integers("nr_class", low=1, high=MAX_CLASSES)[0]

    def labels(self) -> tuple[int, ...]:
        """Return the class labels in the file's order."""
        labels = self.integers("label", self.n_classes(), low=-(2**31))
        if len(set(labels)) < len(labels):
            raise InputError(f'{self.source}, line "label": a label appears twice. The file is damaged.')
        return labels

    def check_length(self, count: int, what: str) -> None:
        """Refuse a body that does not have `count` lines."""
        if len(self.body) != count:
            raise InputError(
                f"{self.source} announces {count} {what} and holds {len(self.body)}. "
                "The file is cut short or damaged."
            )
