"""Data whose features have numbers instead of names: LIBSVM files, problem files and NumPy archives."""

import io
import re
import zipfile
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from scratchsvm import validation
from scratchsvm.arrays import Data, Index, dense, is_sparse
from scratchsvm.errors import InputError
from scratchsvm.formats import labels
from scratchsvm.formats.dataset import Dataset, ReadOptions
from scratchsvm.formats.files import listing, quote
from scratchsvm.formats.recipe import Recipe

#: Sparse data is made dense if that takes at most this many values, or this many for each one stored.
_SMALL = 1_000_000
_DENSE_ENOUGH = 3


@dataclass(frozen=True, eq=False)
class Numbered:
    """A file's rows before any option is applied."""

    source: str
    #: Sparse for LIBSVM data only, and then column j holds index j as written.
    X: Data
    y: NDArray[Any] | None
    lines: Index
    notes: tuple[str, ...]
    settings: dict[str, Any] = field(default_factory=dict)


def from_arrays(source: str, X: Any, y: Any, kind: str, settings: dict[str, Any]) -> Numbered:
    try:
        X = validation.features(X)
        if y is not None and y.shape not in ((len(X),), (len(X), 1)):
            raise InputError(f"y must hold one value for each of the {len(X)} rows of X; it has {y.size}.")
        if y is not None and not labels.is_text(y):
            validation.numbers("y", y, len(X))
        validation.weights(settings.get("sample_weight"), len(X))
    except InputError as error:
        raise InputError(f"{source}: {error}") from error
    return Numbered(source, X, None if y is None else y.ravel(), np.arange(len(X)) + 1, (kind,), settings)


def from_npz(content: bytes, source: str) -> Numbered:
    try:
        with np.load(io.BytesIO(content), allow_pickle=False) as archive:
            X, y = archive["X"], archive.get("y")
    except (KeyError, ValueError, OSError, EOFError, MemoryError, zipfile.BadZipFile) as error:
        raise InputError(
            f"{source}: a NumPy archive must hold plain arrays called X and y ({error})."
        ) from error
    return from_arrays(source, X, y, "A NumPy archive.", {})


def learn_numbered(data: Numbered, options: ReadOptions) -> Dataset:
    """Read training data, finding the index base of a LIBSVM file."""
    for option in ("label", "keep"):
        if getattr(options, option) not in (None, (), "none"):
            raise InputError(f"--{option} names a column of a table, and {data.source} is not a table.")
    notes, X, first = list(data.notes), data.X, 1
    if is_sparse(X):
        first = 0 if np.any(X.indices == 0) and not options.precomputed else 1
        notes.insert(0, f"LIBSVM data, with indices from {first}.")
        X = _align(data, first, 0, options.precomputed)
        if options.precomputed and not np.array_equal(
            dense(data.X[:, [0]]).ravel(), np.arange(X.shape[0]) + 1
        ):
            raise InputError(f"{data.source}: a precomputed kernel's rows must start 0:1, 0:2, ... in order.")
    if X.shape[1] == 0:
        raise InputError(f"{data.source} has no features.")
    recipe = Recipe(X.shape[1], first_index=first, n_given=X.shape[1])
    if options.features or options.drop:
        kept = (
            _positions("--features", options.features, recipe) if options.features else np.arange(X.shape[1])
        )
        kept = kept[~np.isin(kept, _positions("--drop", options.drop, recipe))]
        if not kept.size:
            raise InputError(f"--drop leaves no feature of {data.source}.")
        notes.append(f"Left out {X.shape[1] - len(kept):,} features (--features, --drop).")
        X, recipe = X[:, kept], replace(recipe, n_features=len(kept), selected=tuple(kept.tolist()))
    task = options.task or "classification"
    dataset = Dataset(data.source, _densify(X), data.y, recipe, data.lines, task, tuple(notes), data.settings)
    if data.y is None:
        if task != "one-class" or options.classes:
            raise InputError(f"{data.source} has no labels. Add them, or pass --formulation one-class.")
        return dataset
    if options.classes:
        rows = labels.choose_classes(data.y, options.classes, notes)
        dataset = replace(dataset.take(np.flatnonzero(rows)), notes=tuple(notes))
    if task != "classification" or dataset.y is None:
        return dataset
    y = labels.plain_labels(dataset.y)
    return replace(dataset, y=y).noting(
        labels.describe_classes(y, data.source, "y", verbatim=bool(options.text or data.settings))
    )


def follow_numbered(data: Numbered, recipe: Recipe, options: ReadOptions) -> Dataset:
    """Read new data with the training file's index base and choice of features."""
    if any(column.categories is not None for column in recipe.columns):
        raise InputError(
            f"The model was trained on a table with text columns, so {data.source} must be one too."
        )
    width, notes = recipe.n_given or recipe.n_features, data.notes
    X = _align(data, recipe.first_index, width, options.precomputed) if is_sparse(data.X) else data.X
    if is_sparse(X) and recipe.first_index == 0 and X.shape[1] == width + 1 and 0 not in X.indices:
        raise InputError(
            f"{data.source} seems to have indices 1 to {width}, but the training data's are 0 to {width - 1}. "
            "Write both files with the same index base; if they have it, add 0:0 to a row."
        )
    # LIBSVM data may use a feature that happened to be zero in every training row. Distances include it.
    if X.shape[1] > width and is_sparse(X) and not recipe.columns and not options.precomputed:
        extra = np.unique(X.indices[X.indices >= width])
        X = X[:, np.r_[:width, extra]]
        if recipe.selected is None:
            notes += (f"Features that were 0 in every training row: {listing(extra + recipe.first_index)}.",)
    elif X.shape[1] != width:
        raise InputError(f"{data.source} has {X.shape[1]:,} features, but the training data had {width:,}.")
    if recipe.selected is not None:
        X = X[:, list(recipe.selected)]
    return Dataset(
        data.source, _densify(X), data.y, recipe, data.lines, options.task or "classification", notes
    )


def _align(data: Numbered, first_index: int, width: int, precomputed: bool) -> Data:
    from scratchsvm.formats.sparse_rows import from_index

    if first_index and not precomputed and (rows := data.X[:, [0]].tocoo().row).size:
        raise InputError(
            f"{data.source}, line {data.lines[rows[0]]} uses index 0, but the training data's indices start "
            "at 1. Write both files with the same index base."
        )
    return from_index(data.X, first_index, width)


def _densify(X: Data) -> Data:
    if is_sparse(X) and X.shape[0] * X.shape[1] > max(_SMALL, _DENSE_ENOUGH * X.nnz):
        return validation.features(X)
    return validation.features(dense(X))


def _positions(option: str, given: Sequence[str], recipe: Recipe) -> Index:
    """Return the features that an option names by index, singly or as ranges such as 3-7."""
    first, last = recipe.first_index, recipe.first_index + recipe.n_given - 1
    found: list[int] = []
    for wanted in (part for entry in given for part in entry.split(",")):
        match = re.fullmatch(r" *([0-9]{1,9})(?:-([0-9]{1,9}))? *", wanted)
        if not match or not first <= int(match[1]) <= int(match[2] or match[1]) <= last:
            raise InputError(
                f"{option}: {quote(wanted)} is not a feature. They are numbered {first} to {last}."
            )
        found += range(int(match[1]) - first, int(match[2] or match[1]) - first + 1)
    return np.array(list(dict.fromkeys(found)), dtype=np.intp)
