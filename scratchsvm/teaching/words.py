"""Users' names and labels, made safe to show."""

from collections.abc import Sequence

from scratchsvm.errors import InputError
from scratchsvm.formats.files import printable
from scratchsvm.formats.recipe import Recipe
from scratchsvm.problem import Problem

#: A name longer than this would push a picture or a table off the page.
LONGEST_NAME = 40


def name_of(value: object) -> str:
    """Return a column name or a label, cut in the middle if it is long: names often differ only at an end."""
    text = printable(int(value) if isinstance(value, float) and value.is_integer() else value)
    half = LONGEST_NAME // 2
    return text if len(text) <= LONGEST_NAME else f"{text[:half]}...{text[3 - half :]}"


def feature_names(problem: Problem, names: Sequence[str] | None, count: int) -> list[str]:
    """Return the names of the first `count` features."""
    if names is None:
        return [f"feature {k + 1}" for k in range(min(count, problem.n_features))]
    if len(names) != problem.n_features:
        raise InputError(
            f"There are {len(names)} names for {problem.n_features} features. Give one for each."
        )
    return [name_of(name) for name in list(names)[:count]]


def shown_names(recipe: Recipe) -> list[str] | None:
    """Return the names of a table's features, marked if their values are no longer the table's."""
    suffix = "" if recipe.scale is None else " (scaled)"
    return [name + suffix for name in recipe.feature_names] if recipe.named else None


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"
