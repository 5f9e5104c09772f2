"""What is asked of a reader, and what it returns."""

from dataclasses import dataclass, field, replace
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from scratchsvm.arrays import Data, Index, is_sparse
from scratchsvm.errors import InputError
from scratchsvm.formats.recipe import Recipe, Scaling
from scratchsvm.formulations import Task


@dataclass(frozen=True)
class ReadOptions:
    """Columns are given by name or by number from 1; features of LIBSVM data by their index."""

    #: None leaves it to the source: a problem file or a bundled set knows; other data is classified.
    task: Task | None = None
    #: The column to predict; by default the last. "none" means that there is no such column.
    label: str | None = None
    drop: tuple[str, ...] = ()
    #: Use only these, in this order.
    features: tuple[str, ...] = ()
    #: Use these although they look like identifiers.
    keep: tuple[str, ...] = ()
    #: Take these as categories, exactly as they are written.
    text: tuple[str, ...] = ()
    #: Keep only the rows with these labels.
    classes: tuple[str, ...] = ()
    missing: Literal["error", "drop", "mean"] = "error"
    #: The decimal mark, and whether there is a header; None finds out.
    decimal: Literal[".", ","] | None = None
    header: bool | None = None
    #: The rows are kernel values, so none of them is an identifier, and LIBSVM's index 0 numbers the rows.
    precomputed: bool = False


@dataclass(frozen=True, eq=False)
class Dataset:
    """Features and labels, how they were made, and an account of what was read and left out."""

    source: str
    #: Dense, or a CSR array for wide LIBSVM data. Until `prepared`, NaN marks what the mean will fill.
    X: Data = field(repr=False)
    y: NDArray[Any] | None = field(repr=False)
    recipe: Recipe = field(repr=False)
    #: Each row's line in the file, or its position from 1 where the source has no lines.
    lines: Index = field(repr=False)
    task: Task = "classification"
    notes: tuple[str, ...] = ()
    #: Keyword arguments of `Problem` that the source itself gives.
    settings: dict[str, Any] = field(default_factory=dict, repr=False)

    @property
    def feature_names(self) -> list[str]:
        return self.recipe.feature_names

    def __str__(self) -> str:
        rows, features = self.X.shape
        size = f"{rows:,} row{'s' * (rows != 1)}, {features:,} feature{'s' * (features != 1)}"
        return "\n  ".join([f"Read {self.source}: {size}.", *self.notes])

    def take(self, rows: Index) -> "Dataset":
        """Return the data set with only these rows."""
        settings = dict(self.settings)
        if "sample_weight" in settings:
            settings["sample_weight"] = settings["sample_weight"][rows]
        y = None if self.y is None else self.y[rows]
        return replace(self, X=self.X[rows], y=y, lines=self.lines[rows], settings=settings)

    def noting(self, *notes: str) -> "Dataset":
        return replace(self, notes=self.notes + notes)

    def split(self, test_size: float, seed: int = 0, stratify: bool = False) -> tuple["Dataset", "Dataset"]:
        """Return the training and test parts that scikit-learn's `train_test_split` gives.

        `test_size` is a share of the rows if below 1, and otherwise their number.
        """
        from sklearn.model_selection import train_test_split

        count = len(self.lines)
        if not (0 < test_size < 1 or (1 <= test_size < count and test_size == int(test_size))):
            raise InputError(
                f"--test-size must be a share between 0 and 1, or a number of rows below {count}."
            )
        if stratify and self.task != "classification":
            raise InputError("--stratify keeps the shares of classes, so it is for classification only.")
        try:
            train, test = train_test_split(
                np.arange(count),
                test_size=test_size if test_size < 1 else int(test_size),
                random_state=seed,
                stratify=self.y if stratify else None,
            )
        except ValueError as error:
            raise InputError(f"{self.source} cannot be split: {error}") from error
        return self.take(train), self.take(test)

    def prepared(self, scaling: Scaling = "none") -> "Dataset":
        """Return these training rows with missing values filled in and scaled, and the recipe that does so."""
        dataset = self.following(self.recipe.fitted(self.X, scaling))
        if scaling == "none":
            return dataset
        done = {"standard": "standard deviation 1", "range": "the range -1 to 1"}[scaling]
        centred = ", without centring, to keep it sparse" if is_sparse(self.X) else ", centred"
        return dataset.noting(f"Scaled each feature to {done} on the training rows{centred}.")

    def prepared_on(self, rows: Index, scaling: Scaling) -> Data:
        """Return all of X, filled in and scaled by these rows alone, as a fold of a cross-validation needs."""
        return self.recipe.fitted(self.X[rows], scaling).transform(self.X)

    def following(self, recipe: Recipe) -> "Dataset":
        """Return these rows filled in and scaled as the training rows were."""
        return replace(self, X=recipe.transform(self.X), recipe=recipe)
