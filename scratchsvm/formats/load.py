"""The one way in for DATA: a table, LIBSVM data, a problem file, a NumPy archive or a bundled set."""

import os
import re
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from scratchsvm.arrays import Mask
from scratchsvm.errors import InputError
from scratchsvm.formats import labels
from scratchsvm.formats.bundled import BUNDLED, bundled_table
from scratchsvm.formats.columns import match_words
from scratchsvm.formats.dataset import Dataset, ReadOptions
from scratchsvm.formats.files import PathLike, decode, listing, parse_json, read_bytes
from scratchsvm.formats.libsvm_data import is_libsvm_data, read_libsvm_data
from scratchsvm.formats.numbered_data import Numbered, follow_numbered, from_arrays, from_npz, learn_numbered
from scratchsvm.formats.problem_file import parse_problem
from scratchsvm.formats.recipe import Column, Recipe
from scratchsvm.formats.table import Table, parse_table
from scratchsvm.formats.table_data import follow_table, learn_table
from scratchsvm.formulations import FORMULATIONS, Task

#: How files start that people pass by mistake, and what to tell them.
_NOT_DATA = {
    rb"\xd0\xcf\x11\xe0": "is an Excel workbook. Save the sheet as CSV.",
    rb"PAR1\x15": "is a Parquet file. Save it as CSV.",
    rb"\x80[\x02-\x05]": "is a pickle, which is never opened because it can run code. Save the data as CSV.",
    rb"\x93NUMPY": "is a single NumPy array. Save both with numpy.savez(file, X=X, y=y).",
    rb"\s*(svm_type|solver_type) ": "is a model, not data. To judge it: scratchsvm check MODEL --data DATA.",
    rb'\{\s*"format": "scratchsvm-model"': "is a saved model, not data. Use: scratchsvm predict MODEL DATA.",
    rb"(?i)\s*<(!doctype|html|\?xml)": "is a web page or XML, not a table. Download the raw file.",
    rb"(?i)(?:%.*+\s*+)*+@relation": "is an ARFF file. Save it as CSV.",
    rb"version https://git-lfs": "is a Git LFS pointer, not the data. Run git lfs pull.",
}
_CONTROL = re.compile("[\x01-\x08\x0e-\x19]")
#: JSON, even below comments, so that the message about them is the JSON parser's.
_JSON = re.compile(r"(?:\s++|(?://|#).*+)*+(?:\{|\[\s*[\[{\d\]])")
#: Binary files show themselves within this many characters.
_OPENING = 20_000


def load_data(source: PathLike, options: ReadOptions | None = None) -> Dataset:
    """Read training data. The kind of file is told from its content, never from its name."""
    options = options or ReadOptions()
    if _is_bundled(source):
        options = replace(options, task=options.task or BUNDLED[str(source)][0])
    data = _open(source, options)
    if isinstance(data, Table):
        return learn_table(data, options)
    return learn_numbered(
        data, replace(options, task=options.task or task_of(data.settings.get("formulation")))
    )


def load_like(
    source: PathLike,
    recipe: Recipe,
    options: ReadOptions | None = None,
    *,
    classes: NDArray[Any] | None = None,
    need_labels: bool = False,
) -> Dataset:
    """Read test or prediction data as the training data was read, filled in and scaled in the same way.

    Labels are spelled as in `classes`, the model's. With `options.classes`, rows of others are left out.
    """
    options = options or ReadOptions()
    only_known, options = bool(options.classes), replace(options, classes=())
    verbatim = classes is not None and labels.is_text(classes)
    data = _open(source, options, recipe)
    if isinstance(data, Numbered):
        dataset = follow_numbered(data, recipe, options)
        if need_labels and dataset.y is None:
            raise InputError(f"{source} has no labels to test against.")
    else:
        as_table = recipe if recipe.columns else _as_table(recipe)
        dataset = follow_table(data, as_table, options, verbatim=verbatim, need_labels=need_labels)
    if classes is not None and dataset.y is not None:
        y = (
            np.array(match_words([*map(str, dataset.y)], classes.tolist()), dtype=object)
            if verbatim
            else dataset.y
        )
        known = np.isin(y, classes) if labels.is_text(y) == verbatim else np.zeros(len(y), dtype=bool)
        dataset = replace(dataset, y=y)
        if isinstance(data, Table) and not (data.named and recipe.named) and options.label is None:
            _check_position(dataset.source, y, known, classes, some=only_known)
        if not known.any():
            fault = f"the labels are {listing(np.unique(y), 5)}, but the model's are {listing(classes, 5)}."
            if need_labels:
                raise InputError(f"{source}: {fault} Write them alike.")
            dataset = replace(dataset, y=None).noting(f"Not scored: {fault}")
        elif only_known and not known.all():
            dataset = dataset.take(np.flatnonzero(known))
            dataset = dataset.noting(f"Left out {np.sum(~known):,} rows of other classes (--classes).")
    return dataset.following(recipe)


def _check_position(source: str, y: NDArray[Any], known: Mask, classes: NDArray[Any], *, some: bool) -> None:
    """Columns matched by position are out of place if the label's holds neither classes nor a placeholder."""
    strange = np.unique(y[~known])
    if known.mean() <= (0 if some else 0.5) and not set(strange.tolist()) <= {0, "0"}:
        raise InputError(
            f"{source}: columns are matched by position, but where the label should be stand {listing(strange, 5)}"
            f", and the model's are {listing(classes, 5)}. Give it the training file's columns in their order, "
            "or give both files a header."
        )


def task_of(formulation: str | None) -> Task:
    """Return the task of a formulation, by name; None is the default, C-SVC."""
    kind = FORMULATIONS.get((formulation or "c-svc").lower().replace("_", "-"))
    if kind is None:
        raise InputError(f'There is no formulation "{formulation}". Choose from {", ".join(FORMULATIONS)}.')
    return kind.task


def _is_bundled(source: PathLike) -> bool:
    return str(source) in BUNDLED and not os.path.isfile(source)


def _as_table(recipe: Recipe) -> Recipe:
    """Return how a table must look to stand for numbered data: the features in order, then the label."""
    names = [str(recipe.first_index + j) for j in range(recipe.n_given)]
    columns = tuple(map(Column, recipe.feature_names))
    return replace(recipe, columns=columns, layout=(*names, "label"), label="label")


def _open(source: PathLike, options: ReadOptions, recipe: Recipe | None = None) -> Table | Numbered:
    name = str(source)
    if _is_bundled(source):
        return bundled_table(name)
    if not os.path.exists(source):
        raise InputError(f"{name}: no such file. The bundled data sets are {', '.join(BUNDLED)}.")
    content = read_bytes(source)
    if content.startswith(b"PK\x03\x04"):
        return from_npz(content, name)
    for start, fault in _NOT_DATA.items():
        if re.match(start, content[:_OPENING]):
            raise InputError(f"{name} {fault}")
    text = decode(content, name)
    del content
    if _CONTROL.search(text[:_OPENING]):
        raise InputError(f"{name} is not a text file. Save it as CSV, in UTF-8.")
    if "```" in text:  # Copied from a README or a chat.
        text = re.sub(r"(?m)^```\w* *$", "", text)
    if _JSON.match(text):
        file = parse_problem(parse_json(text, name), name)
        return from_arrays(name, file.X, file.y, "A problem file.", file.settings)
    if is_libsvm_data(text):
        return read_libsvm_data(text, name, regression=options.task == "regression")
    header = _header_like(text, recipe, name) if options.header is None and recipe else options.header
    return parse_table(text, name, header)


def _header_like(text: str, recipe: Recipe, source: str) -> bool | None:
    """Say whether a new table has a header, where the training file knows what a few rows cannot show."""
    if recipe.named:  # The names may be numbers, such as years, or pandas' 0, 1, 2.
        first = set(re.split(r'[\t;,|"]', text[: text.find("\n")]))
        if not first.issuperset(column.name for column in recipe.columns):
            return None
        if all(len(cell) == 1 and cell.isdigit() for cell in first) and "." not in text:
            raise InputError(f"{source}, line 1 could be column names or data. Pass --header or --no-header.")
        return True
    all_words = recipe.columns and all(column.categories is not None for column in recipe.columns)
    return False if all_words else None
