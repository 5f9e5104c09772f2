"""How a file's columns became features, recorded so that any other file can be treated the same way."""

from dataclasses import asdict, dataclass, field, replace
from typing import Any, Literal

import numpy as np

from scratchsvm.arrays import Data, Vector, dense, is_sparse, jsonable
from scratchsvm.errors import InputError
from scratchsvm.formats.json_values import as_array, as_object

Scaling = Literal["none", "standard", "range"]


@dataclass(frozen=True)
class Column:
    """A column of a table that is used."""

    name: str
    #: The values of a text column, each of which is a feature; None for numbers.
    categories: tuple[str, ...] | None = None
    #: What stood beside every number, such as "cm" or "$".
    unit: str = ""

    @property
    def features(self) -> list[str]:
        return [self.name] if self.categories is None else [f"{self.name}={c}" for c in self.categories]


@dataclass(frozen=True, eq=False)
class Recipe:
    """Columns by name, one-hot encoding, means for missing values, and scaling."""

    n_features: int
    #: For tables: the columns used, every column of the training file, and whether it had a header.
    columns: tuple[Column, ...] = ()
    layout: tuple[str, ...] = ()
    named: bool = False
    label: str | None = None
    decimal: str = "."
    #: For LIBSVM data and arrays: the number of the first feature, how many the file had, and, where only
    #: some are used, their positions.
    first_index: int = 1
    n_given: int = 0
    selected: tuple[int, ...] | None = None
    #: Fitted on the training rows. A feature x becomes (x - offset) / scale.
    means: Vector | None = field(default=None, repr=False)
    offset: Vector | None = field(default=None, repr=False)
    scale: Vector | None = field(default=None, repr=False)

    @property
    def feature_names(self) -> list[str]:
        if self.columns:
            return [name for column in self.columns for name in column.features]
        return [str(self.first_index + j) for j in self.selected or range(self.n_features)]

    def fitted(self, X: Data, scaling: Scaling = "none") -> "Recipe":
        """Return the recipe with means and scales taken from these rows, which must be the training rows."""
        recipe = replace(self, means=None, offset=None, scale=None)
        if self.columns:
            present = ~np.isnan(X)
            recipe = replace(recipe, means=X.sum(axis=0, where=present) / np.maximum(present.sum(axis=0), 1))
        if scaling == "none":
            return recipe
        X = recipe.transform(X)
        low, high = dense(X.min(axis=0)).ravel(), dense(X.max(axis=0)).ravel()
        if is_sparse(X):  # Subtracting anything would fill in every zero.
            variance = X.power(2).mean(axis=0) - X.mean(axis=0) ** 2
            offset, scale = None, np.sqrt(abs(variance)) if scaling == "standard" else np.maximum(-low, high)
        elif scaling == "standard":
            offset, scale = X.mean(axis=0), X.std(axis=0)
        else:
            offset, scale = (high + low) / 2, (high - low) / 2
        # A constant feature's computed spread is rounding noise, which must not be blown up.
        return replace(recipe, offset=offset, scale=np.where((low < high) & (scale > 0), scale, 1.0))

    def transform(self, X: Data) -> Data:
        """Fill in missing values and scale. Features past those of the training file stay as they are."""
        if self.means is not None and not is_sparse(X) and np.isnan(X).any():
            X = np.where(np.isnan(X), self.means, X)
        if self.scale is None:
            return X
        extra = (0, X.shape[1] - self.n_features)
        scale = np.pad(self.scale, extra, constant_values=1)
        if self.offset is not None:
            return (dense(X) - np.pad(self.offset, extra)) / scale
        if not is_sparse(X):
            return X / scale
        X = X.copy()
        X.data /= scale[X.indices]
        return X

    def to_json(self) -> dict[str, Any]:
        document: dict[str, Any] = jsonable(asdict(self))
        return document

    @staticmethod
    def from_json(document: Any) -> "Recipe":
        """The inverse of `to_json`. A damaged document raises ValueError or TypeError."""
        given = as_object(document, "preprocessing", Recipe.__dataclass_fields__, ["n_features"])
        for key in {"means", "offset", "scale"} & set(given):
            given[key] = as_array(given[key], f"preprocessing.{key}", 1)
            if len(given[key]) != given["n_features"] or not np.isfinite(given[key]).all():
                raise InputError(f"preprocessing.{key} must hold a finite number for each feature.")
        given["columns"] = [Column(**_with_tuples(entry)) for entry in given.get("columns", [])]
        return Recipe(**_with_tuples(given))


def _with_tuples(entry: dict[str, Any]) -> dict[str, Any]:
    return {key: tuple(item) if isinstance(item, list) else item for key, item in entry.items()}
