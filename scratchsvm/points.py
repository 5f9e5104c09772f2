"""Data rows laid out so that a block of kernel values costs one matrix product."""

from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np

from scratchsvm.arrays import Data, Index, Matrix, Vector, is_sparse

#: A column of sparse data that is fuller than this is quicker to multiply as a dense one.
DENSE_COLUMN = 0.05
#: With at most this many columns, sparse products cost more to set up than they save.
FEW_COLUMNS = 64
#: Sparse columns are made dense this many at a time where coordinates must be subtracted.
COLUMNS_AT_ONCE = 512


@dataclass(frozen=True)
class Points:
    """Row i of `table` is (x_i, |x_i|^2, 1). Sparse data keep their emptier columns apart, in `rest`."""

    table: Matrix
    rest: Data | None = None
    direct: bool = False  # Distances must come from subtracting coordinates: products would cancel.
    #: The forms in which these rows last stood in a product: a tile's rows stand in many.
    _factors: dict[Any, Any] = field(default_factory=dict, repr=False, compare=False)

    def __len__(self) -> int:
        return len(self.table)

    def __getitem__(self, rows: Any) -> "Points":
        return Points(self.table[rows], None if self.rest is None else self.rest[rows], self.direct)

    def astype(self, dtype: type) -> "Points":
        """Return the rows in another precision, which blocks then follow. Error bounds are for float64."""
        rest = None if self.rest is None else self.rest.astype(dtype, copy=False)
        return Points(self.table.astype(dtype, copy=False), rest, self.direct)

    def cheaper_than(self, coordinates: int) -> bool:
        """Whether a product of two rows costs no more than one of this many dense coordinates."""
        return self.rest is None and self.table.shape[1] - 2 <= coordinates

    @property
    def coordinates(self) -> Matrix:
        return self.table[:, :-2]

    @property
    def squared_norms(self) -> Vector:
        return self.table[:, -2]

    @property
    def length(self) -> int:
        """The most coordinates that a row can have other than zero, which is what rounding grows with."""
        return int(self.table.shape[1] - 2 + (0 if self.rest is None else self._fullest_rest()))

    def _fullest_rest(self) -> int:
        assert self.rest is not None
        return int(np.diff(self.rest.indptr).max(initial=0))

    def products(self, other: "Points", scale: float = 1, norms: float = 0, offset: float = 0) -> Matrix:
        """Return scale <x, z> + norms (|x|^2 + |z|^2) + offset, for x here and z in `other`."""
        key = (scale, norms, offset)
        if key in other._factors or (len(self) >= len(other) and key not in self._factors):
            block = self.table @ other._weighted(*key).T
        else:
            block = self._weighted(*key) @ other.table.T
        if self.rest is not None and other.rest is not None:
            if "transposed" not in other._factors:
                other._factors["transposed"] = other.rest.T.tocsr()
            sparse = self.rest @ other._factors["transposed"]
            sparse.data *= scale
            block += sparse.toarray()
        return block

    def _weighted(self, scale: float, norms: float, offset: float) -> Matrix:
        table: Matrix | None = self._factors.get((scale, norms, offset))
        if table is None:
            table = scale * self.table
            table[:, -2] = norms
            table[:, -1] = norms * self.squared_norms + offset
            self._factors[scale, norms, offset] = table
        return table

    def distances(self, other: "Points", metric: Literal["sqeuclidean", "cityblock"]) -> Matrix:
        """Return distances computed from the differences of coordinates."""
        from scipy.spatial.distance import cdist

        block: Matrix = cdist(self.coordinates, other.coordinates, metric)
        if self.rest is not None and other.rest is not None:
            used = np.union1d(self.rest.indices, other.rest.indices)
            for start in range(0, len(used), COLUMNS_AT_ONCE):
                part = used[start : start + COLUMNS_AT_ONCE]
                block += cdist(self.rest[:, part].toarray(), other.rest[:, part].toarray(), metric)
        return block


@dataclass(frozen=True)
class Rows:
    """Positions in data that only a precomputed or a user's kernel can read."""

    data: Data
    index: Index

    def __len__(self) -> int:
        return len(self.index)

    def __getitem__(self, rows: Any) -> "Rows":
        return Rows(self.data, self.index[rows])


@dataclass(frozen=True)
class Frame:
    """The layout chosen for some training rows; any other rows must be placed in the same frame."""

    columns: Index | None  # The dense ones, or None for all.
    centre: Vector  # Subtracted from the dense columns.
    direct: bool = False

    @staticmethod
    def fit(X: Data, *, centred: bool, direct: bool = False) -> "Frame":
        count, width = X.shape
        columns = None
        if is_sparse(X) and width > FEW_COLUMNS:
            full = np.flatnonzero(np.bincount(X.indices, minlength=width) > DENSE_COLUMN * count)
            columns = None if len(full) == width else full
        centre = np.asarray(X.sum(axis=0)).ravel() / max(count, 1) if centred else np.zeros(width)
        return Frame(columns, centre if columns is None else centre[columns], direct)

    def place(self, X: Data) -> Points:
        rest = None
        if self.columns is not None:
            X, rest = _split(X, self.columns)
        table = np.empty((X.shape[0], len(self.centre) + 2))
        table[:, -1] = 1
        x = table[:, :-2]
        if is_sparse(X):
            X = X.tocsr()
            X.sum_duplicates()
            x[:] = -self.centre
            x[np.repeat(np.arange(len(x)), np.diff(X.indptr)), X.indices] = X.data - self.centre[X.indices]
        else:
            np.subtract(X, self.centre, out=x)
        table[:, -2] = np.einsum("ij,ij->i", x, x)
        if rest is not None:
            table[:, -2] += np.bincount(
                np.repeat(np.arange(len(x)), np.diff(rest.indptr)), rest.data**2, len(x)
            )
        return Points(table, rest, self.direct)


def _split(X: Data, columns: Index) -> tuple[Data, Data]:
    """Return X[:, columns], and X with those columns emptied."""
    from scipy.sparse import csr_array

    X = X.tocsr() if is_sparse(X) else csr_array(X)
    X.sum_duplicates()
    position = np.full(columns.max(initial=0) + 2, -1, dtype=X.indices.dtype)
    position[columns] = np.arange(len(columns))
    moved = position.take(X.indices, mode="clip")
    taken, left = (moved >= 0).nonzero()[0], (moved < 0).nonzero()[0]
    ends = taken.searchsorted(X.indptr).astype(X.indptr.dtype)
    return (
        csr_array((X.data[taken], moved[taken], ends), shape=(X.shape[0], len(columns))),
        csr_array((X.data[left].astype(float, copy=False), X.indices[left], X.indptr - ends), shape=X.shape),
    )
