"""From a table to features and labels: learning the recipe from training data, and following it."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from scratchsvm.arrays import Matrix, Vector
from scratchsvm.errors import InputError
from scratchsvm.formats import cells, columns, labels
from scratchsvm.formats.dataset import Dataset, ReadOptions
from scratchsvm.formats.files import listing, quote
from scratchsvm.formats.identifiers import named_as_id, why_numbers_identify, why_words_identify
from scratchsvm.formats.recipe import Column, Recipe
from scratchsvm.formats.table import Table, line_numbers
from scratchsvm.limits import MAX_CATEGORIES, MAX_TABLE_CELLS

_LABEL_NAME = re.compile(r"(?i)class|label|target|outcome|diagnosis|survived|species")

#: A column's position, how it is used, and its numbers or its category numbers; NaN is a missing value.
Used = tuple[int, Column, Vector]


def learn_table(table: Table, options: ReadOptions) -> Dataset:
    """Read training data, deciding what each column is."""
    notes = list(table.notes)
    task = options.task or "classification"
    drop = columns.resolve(table, "--drop", options.drop)
    text = columns.resolve(table, "--text", options.text)
    label = _label_column(table, options, drop, notes)
    y = None
    if label is not None:
        table, y = _labelled_rows(table, label, options, label in text, notes)
    used, decimal = _features(table, options, label, drop, text, notes)
    recipe = Recipe(
        n_features=sum(len(column.features) for _, column, _ in used),
        columns=tuple(column for _, column, _ in used),
        layout=table.names,
        named=table.named,
        label=None if label is None else table.names[label],
        decimal=decimal,
    )
    dataset = _assemble(table, used, y, recipe, options, notes)
    if label is not None and dataset.y is not None and task == "classification":
        line = labels.describe_classes(dataset.y, table.source, table.title(label), verbatim=label in text)
        return dataset.noting(line)
    if label is None:
        return dataset
    return dataset.noting(f"{'Target' if task == 'regression' else 'Label, not used'}: {table.title(label)}.")


def _label_column(table: Table, options: ReadOptions, drop: list[int], notes: list[str]) -> int | None:
    one_class = options.task == "one-class"
    if options.label is not None:
        if one_class and options.label == "none" and "none" not in table.names:
            return None
        label, *others = columns.resolve(table, "--label", [options.label])
        if others or label in drop:
            raise InputError("--label must name one column, and not one that is dropped.")
        return label
    remaining = [j for j in range(len(table.names)) if j not in drop]
    if not remaining:
        raise InputError(f"--drop leaves no column of {table.source}.")
    label = remaining[-1]
    if one_class:
        numbers = columns.read_numbers(table, label, options.decimal)
        measured = not numbers.words.any() and labels.looks_continuous(labels.plain_labels(numbers.values))
        return None if measured or label in columns.resolve(table, "--features", options.features) else label
    distinct = set(table.cells(label))
    why = "an identifier" if named_as_id(table, label) and len(distinct) == len(table.lines) else None
    if all(map(cells.is_missing, distinct)):
        why = "empty"
    elif len(table.lines) > 1 and len(distinct) == 1:
        why = f"{quote(distinct.pop())} in every row"
    if why:
        raise InputError(
            f"{table.source}: the label is taken from the last column, but {table.title(label)} is "
            f"{why}. Name the label with --label COLUMN."
        )
    likely = [j for j in remaining if _LABEL_NAME.fullmatch(table.names[j])]
    if likely and not _LABEL_NAME.fullmatch(table.names[label]):
        notes.append(f"If {table.title(likely[0])} is the label, pass --label {table.argument(likely[0])}.")
    return label


def _labelled_rows(
    table: Table, j: int, options: ReadOptions, verbatim: bool, notes: list[str]
) -> tuple[Table, NDArray[Any]]:
    """Return the rows that have a label of the wanted classes, and those labels."""
    regression = options.task == "regression"
    y, missing = labels.read_labels(
        table, j, notes, regression=regression, verbatim=verbatim, decimal=options.decimal
    )
    if missing.any() and (options.missing == "error" or missing.all()):
        row = int(missing.argmax())
        raise InputError(
            f"{table.place(row, j)}: the label is missing ({quote(table.cells(j)[row].strip())}). Fill it in, "
            "or pass --missing drop to leave such rows out."
        )
    if missing.any():
        notes.append(f"Left out {line_numbers(table.lines[missing].tolist())}: no label.")
    rows = np.flatnonzero(~missing)
    if options.classes:
        rows = rows[labels.choose_classes(y[rows], options.classes, notes)]
    return table.take(rows), y[rows]


def _features(
    table: Table, options: ReadOptions, label: int | None, drop: list[int], text: list[int], notes: list[str]
) -> tuple[list[Used], str]:
    """Return the columns that become features, and their decimal mark."""
    chosen = columns.resolve(table, "--features", options.features)
    if label in chosen:
        raise InputError(f"--features: {table.title(label)} is the label. Name another with --label.")
    trusted = {*chosen, *text, *columns.resolve(table, "--keep", options.keep)}
    if drop:
        notes.append(f"Left out {', '.join(map(table.title, drop))} (--drop).")
    if chosen and (others := [n for j, n in enumerate(table.names) if j not in {*chosen, *drop, label}]):
        notes.append(f"Left out {listing(others)} (--features).")
    used: list[Used] = []
    marks = set()
    for j in chosen or range(len(table.names)):
        if j == label or j in drop:
            continue
        numbers = None if j in text else columns.read_numbers(table, j, options.decimal)
        if numbers is not None and numbers.missing.all():
            notes.append(f"Left out {table.title(j)}: it is empty.")
            continue
        if numbers is not None and not columns.is_numeric(table, j, numbers):
            numbers = None
        if j not in trusted and not (options.precomputed and j > 0):
            why = why_numbers_identify(table, j, numbers.values) if numbers else why_words_identify(table, j)
            if why:
                notes.append(f"Left out {table.title(j)}: {why} (--keep {table.argument(j)} uses it).")
                continue
        if numbers is None:
            used.append(_categories(table, j, j in text, notes))
            continue
        remedy = f" Or pass --drop {table.argument(j)}, or --text {table.argument(j)} if it holds categories."
        columns.check_numbers(table, j, numbers, remedy)
        used.append((j, Column(table.names[j], unit=numbers.unit), numbers.values))
        marks.add(numbers.mark)
    if not used:
        raise InputError(" ".join([f"{table.source} has no features beside the label.", *notes]))
    notes += ["Numbers have a decimal comma."] * ("," in marks) + _describe(
        [column for _, column, _ in used], table.named
    )
    return used, "," if "," in marks else "."


def _describe(used: list[Column], named: bool) -> list[str]:
    def names(chosen: list[Column]) -> str:
        return listing(column.name if named else int(column.name) for column in chosen)

    lines = []
    if numeric := [column for column in used if column.categories is None]:
        lines.append(f"Numeric columns: {names(numeric)}.")
    if with_unit := [column for column in used if column.unit]:
        lines.append(f"Read {names(with_unit)} without {listing(dict.fromkeys(c.unit for c in with_unit))}.")
    if encoded := [column for column in used if column.categories is not None]:
        count = sum(len(column.features) for column in encoded)
        lines.append(f"Text columns, one-hot encoded as {count:,} features: {names(encoded)}.")
    return lines


def _categories(table: Table, j: int, verbatim: bool, notes: list[str]) -> Used:
    words = columns.read_words(table, j, verbatim, notes)
    categories = sorted(set(words))
    if len(categories) > MAX_CATEGORIES:
        raise InputError(
            f"{table.source}, {table.title(j)} has {len(categories):,} different texts, and each would become "
            f"a feature; the limit is {MAX_CATEGORIES:,}. Pass --drop {table.argument(j)}."
        )
    if gaps := [word for word in categories if cells.is_missing(word, among_numbers=False)]:
        notes.append(f"In {table.title(j)}, {listing(gaps)} counts as a value of its own.")
    return j, Column(table.names[j], tuple(categories)), _codes(words, categories)


def _codes(words: list[str], categories: Sequence[str]) -> Vector:
    code = {word: k for k, word in enumerate(categories)}
    return np.array([code.get(word, np.nan) for word in words], dtype=float)


def _assemble(
    table: Table,
    used: list[Used],
    y: NDArray[Any] | None,
    recipe: Recipe,
    options: ReadOptions,
    notes: list[str],
) -> Dataset:
    """Deal with missing values, and put the columns side by side."""
    count = len(table.lines)
    if count * recipe.n_features > MAX_TABLE_CELLS:
        raise InputError(
            f"{table.source}: {count:,} rows of {recipe.n_features:,} features pass the limit of "
            f"{MAX_TABLE_CELLS:,} values. Use --drop on text columns with many values, or a sample of the rows."
        )
    X, start = np.empty((count, recipe.n_features)), 0
    for _, column, values in used:
        end = start + len(column.features)
        X[:, start:end], start = _encode(column, values[:, None]), end
    gaps = np.isnan(X).any(axis=1)
    if gaps.any() and (options.missing == "error" or (options.missing == "drop" and gaps.all())):
        row = int(gaps.argmax())
        j, column, _ = next(entry for entry in used if np.isnan(entry[2][row]))
        cell = quote(table.cells(j)[row].strip())
        fault = f"the number is missing ({cell})"
        if column.categories is not None:
            fault = f"{cell} was not in the training data, which had {listing(column.categories)}"
        raise InputError(
            f"{table.place(row, j)}: {fault}; {gaps.sum():,} of {count:,} rows have such a gap. Fill it in, or "
            "pass --missing drop to leave these rows out, or --missing mean to use the training mean."
        )
    dataset = Dataset(table.source, X, y, recipe, table.lines, options.task or "classification", tuple(notes))
    if not gaps.any():
        return dataset
    where = line_numbers(table.lines[gaps].tolist())
    if options.missing == "mean":
        return dataset.noting(f"Filled missing values with the training mean on {where}.")
    return dataset.take(np.flatnonzero(~gaps)).noting(f"Left out {where}: missing values.")


def _encode(column: Column, values: Matrix) -> Matrix:
    if column.categories is None:
        return values
    return np.where(np.isnan(values), np.nan, values == np.arange(len(column.categories)))


def follow_table(
    table: Table, recipe: Recipe, options: ReadOptions, *, verbatim: bool, need_labels: bool
) -> Dataset:
    """Read new data as the training data was read; `verbatim` says that the labels are words."""
    table, notes = replace(table, usual_mark=recipe.decimal), list(table.notes)
    positions, label = _match_columns(table, recipe, options, notes)
    y = None
    if label is None and need_labels:
        raise InputError(f"{table.source} lacks the label column {quote(recipe.label)} to test against.")
    if label is not None and need_labels:
        table, y = _labelled_rows(table, label, options, verbatim, notes)
    elif label is not None:
        try:
            y = _labelled_rows(table, label, replace(options, missing="error"), verbatim, notes)[1]
        except InputError:
            notes.append(f"Left out {table.title(label)}: not every row has a usable label.")
    used: list[Used] = []
    for j, column in zip(positions, recipe.columns, strict=True):
        if column.categories is not None:
            words = columns.match_words(columns.read_words(table, j, True, notes), column.categories)
            used.append((j, column, _codes(words, column.categories)))
            continue
        numbers = columns.read_numbers(table, j, options.decimal)
        columns.check_numbers(table, j, numbers)
        if numbers.unit != column.unit and not numbers.missing.all():
            found, trained = (quote(unit) if unit else "no unit" for unit in (numbers.unit, column.unit))
            raise InputError(
                f"{table.source}, {table.title(j)} has {found} where the training data had {trained}. "
                "Write the numbers as they were written there."
            )
        used.append((j, column, numbers.values))
    return _assemble(table, used, y, recipe, options, notes)


def _match_columns(
    table: Table, recipe: Recipe, options: ReadOptions, notes: list[str]
) -> tuple[list[int], int | None]:
    """Return where the recipe's columns stand in this table, and where the label does, if it has one."""
    wanted = [column.name for column in recipe.columns]
    names = table.names
    given = None if options.label is None else columns.resolve(table, "--label", [options.label])[0]
    if not (table.named and recipe.named):
        unlabelled = tuple(name for name in recipe.layout if name != recipe.label)
        needed = {*wanted, recipe.label}
        used = tuple(name for name in recipe.layout if name in needed)
        fitting = {layout for layout in (recipe.layout, unlabelled, used) if len(layout) == len(names)}
        fitting = fitting or (
            {tuple(n for n in used if n != recipe.label)} if len(names) == len(wanted) else set()
        )
        if given is not None:  # The other columns are then the training file's, or the ones that were used.
            others = {tuple(n for n in layout if n != recipe.label) for layout in (recipe.layout, used)}
            fitting = {(*rest[:given], "\n", *rest[given:]) for rest in others if len(rest) + 1 == len(names)}
        if len(fitting) != 1:
            raise InputError(
                f"{table.source} has {len(names)} columns, and names cannot be matched because it or the "
                f"training file has no header. Give it the training file's {len(recipe.layout)} columns in "
                "their order, or give both files a header."
            )
        names = fitting.pop()
        notes.append("Columns were matched by position.")
    find = columns.column_finder(names)
    found = list(map(find, wanted))
    claims = Counter(found)
    absent = [n for n, j in zip(wanted, found, strict=True) if j is None or (claims[j] > 1 and n != names[j])]
    if absent:
        raise InputError(
            f"{table.source} lacks the column {listing(absent)}, which the model needs. "
            f"It has {listing(names, 30)}."
        )
    positions = [j for j in found if j is not None]
    if given is not None and given in positions:
        raise InputError(f"--label: {table.title(given)} is one of the model's features.")
    label = find(recipe.label) if given is None and recipe.label is not None else given
    if label in positions:  # It only resembles the label's name.
        label = None
    if spare := [table.names[j] for j in sorted(set(range(len(names))) - {*positions, label})]:
        notes.append(f"Left out {listing(spare)}: not used by the model.")
    return positions, label
