"""True kernel values: whole numbers where the kernel is rational, and balls where it is not (proofs/exact.md)."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from flint import arb, arb_mat, fmpq, fmpq_mat, fmpz_mat
from numpy.typing import NDArray

from scratchsvm.arrays import Data, Index, Matrix, dense, first_copy, is_sparse
from scratchsvm.kernels import RBF, Kernel, Laplacian, Linear, Polynomial, Sigmoid
from scratchsvm.rational import ZERO, Rationals, Reading, on_grid, precision, rational, rationals, read

#: Enough for the largest cost that a problem may have, 1e100, to cancel and leave a double's digits.
EXPANSION_BITS = 512
#: Rows evaluated at a time, which bounds the memory for their exact kernel values.
EXPANSION_ROWS = 500
#: Columns computed at a time. Each batch takes what it can from the earlier ones, by symmetry.
BATCH = 64


def has_rational_values(kernel: Kernel) -> bool:
    return not isinstance(kernel, RBF | Laplacian | Sigmoid)


class ExactGram:
    """Kernel values between the rows Z (by default X itself) and the rows X. Irrational ones need `bits`."""

    def __init__(self, kernel: Kernel, X: Data, reading: Reading, bits: int | None, Z: Data = None) -> None:
        self.kernel, self.reading, self.bits, self.symmetric = kernel, reading, bits, Z is None
        self.copy = first_copy(X)
        self.count = (X if Z is None else Z).shape[0]
        # A stored value times `unit` is the kernel's.
        self._columns: dict[int, NDArray[Any]] = {}
        self._type, self._unit = fmpq_mat if kernel.supplied else arb_mat, fmpq(1)
        if kernel.supplied:
            place = kernel.placer(X)
            self._points = place(X if Z is None else Z), place(X)
            return
        self.features = np.arange(X.shape[1])
        if is_sparse(X) and (Z is None or is_sparse(Z)):
            self.features = np.union1d(X.indices, X.indices if Z is None else Z.indices)
        table = np.concatenate([dense(M[:, self.features]) for M in ([X] if Z is None else [X, Z])])
        whole, self._denominator = _over_one_denominator(table, reading)
        self._X, self._Z = whole[: X.shape[0]], whole[-self.count :]
        self._Z_matrix = _matrix(fmpz_mat, self._Z)
        self._gamma = rational(read(getattr(kernel, "gamma", 1), reading)) / self._denominator**2
        self._coef0 = rational(read(getattr(kernel, "coef0", 0), reading))
        if has_rational_values(kernel):
            self._type = fmpz_mat
            self._unit = fmpq(1, self._gamma.q * self._coef0.q) ** getattr(kernel, "degree", 1)

    def block(self, rows: Sequence[int], among: Sequence[int]) -> NDArray[Any]:
        """Return k(x, z) for these rows of X and those of Z, as rationals or balls."""
        block = self._stored(rows)[:, among]
        return block * self._unit if self._type is fmpz_mat else block

    def weights(self, coef: Rationals) -> Rationals:
        """Return w = X' coef on `features`, for the linear kernel."""
        rows = np.flatnonzero(coef != 0)
        w = _matrix(fmpq_mat, coef[None, rows]) * _matrix(fmpz_mat, self._X[rows])
        return rationals((w / self._denominator).entries())

    def product(self, coef: Rationals) -> tuple[Rationals, Rationals]:
        """Enclose sum_r coef_r k(x_r, z) at every z, as (mid, radius)."""
        zeros = np.full(self.count, ZERO)
        if isinstance(self.kernel, Linear):
            w = self.weights(coef) / self._denominator
            return rationals((self._Z_matrix * _matrix(fmpq_mat, w[:, None])).entries()), zeros
        merged = np.full(len(coef), ZERO)  # Repeated rows may cancel, which balls would not notice.
        np.add.at(merged, self.copy[coef != 0], coef[coef != 0])
        rows = np.flatnonzero(merged != 0)
        if len(rows) == 0:
            return zeros, zeros
        K = _matrix(self._type, self._stored(rows.tolist()))
        if self._type is not arb_mat:
            return rationals((_matrix(fmpq_mat, merged[None, rows] * self._unit) * K).entries()), zeros
        assert self.bits
        return on_grid((_matrix(arb_mat, merged[None, rows]) * K).entries(), self.bits)

    def _stored(self, rows: Sequence[int]) -> NDArray[Any]:
        rows = self.copy[list(rows)].tolist()
        missing = sorted(set(rows) - self._columns.keys())
        for start in range(0, len(missing), BATCH):
            batch = missing[start : start + BATCH]
            block, unknown = np.empty((len(batch), self.count), dtype=object), np.ones(self.count, dtype=bool)
            for row, column in self._columns.items() if self.symmetric else ():
                block[:, row], unknown[row] = column[batch], False
            entries = self._entries(np.array(batch), np.flatnonzero(unknown))
            block[:, unknown] = np.fromiter(entries, dtype=object).reshape(len(batch), -1)
            self._columns |= dict(zip(batch, block, strict=True))
        return np.stack([self._columns[row] for row in rows])

    def _entries(self, rows: Index, among: Index) -> Any:
        kernel = self.kernel
        if kernel.supplied:
            block = kernel.block(self._points[0][among], self._points[1][rows])
            return (rational(read(value, self.reading)) for value in block.T.ravel().tolist())
        x, z, gamma, coef0 = self._X[rows], self._Z[among], self._gamma, self._coef0
        if isinstance(kernel, Laplacian):
            distances = arb_mat([np.abs(z - point).sum(axis=1).tolist() for point in x])
            return map(arb.exp, (distances * arb(-gamma * self._denominator)).entries())
        if isinstance(kernel, RBF):  # 2 <x, z> - |x|^2 - |z|^2, as one product.
            x = np.column_stack([2 * x, -(x * x).sum(axis=1), np.full(len(x), -1, dtype=object)])
            z = np.column_stack([z, np.ones(len(z), dtype=object), (z * z).sum(axis=1)])
            return map(arb.exp, (arb_mat(_products(x, z)) * arb(gamma)).entries())
        # gamma <x, z> + coef0, over the denominators of the two.
        x = np.column_stack(
            [x * int(gamma.p * coef0.q), np.full(len(x), int(coef0.p * gamma.q), dtype=object)]
        )
        bases = _products(x, np.column_stack([z, np.ones(len(z), dtype=object)]))
        if isinstance(kernel, Polynomial):
            return (value**kernel.degree for value in bases.entries())
        if isinstance(kernel, Sigmoid):
            return map(arb.tanh, (arb_mat(bases) / arb(gamma.q * coef0.q)).entries())
        return bases.entries()


def _matrix(kind: Any, table: NDArray[Any]) -> Any:
    return kind(*table.shape, table.ravel().tolist())


def _products(x: NDArray[Any], z: NDArray[Any]) -> Any:
    return _matrix(fmpz_mat, x) * _matrix(fmpz_mat, z.T)


def _over_one_denominator(table: Matrix, reading: Reading) -> tuple[NDArray[Any], int]:
    """Return whole numbers and their denominator, so that products and distances are whole numbers too."""
    distinct, position = np.unique(table, return_inverse=True)
    exact = distinct.tolist() if reading == "double" else [read(value, reading) for value in distinct]
    ratios = [value.as_integer_ratio() for value in exact]
    denominator = math.lcm(*{below for _, below in ratios})
    whole = np.array([above * (denominator // below) for above, below in ratios], dtype=object)
    return whole[position].reshape(table.shape), denominator


def expansion(
    kernel: Kernel, X: Data, coef: Any, Z: Data, reading: Reading = "double"
) -> tuple[Rationals, Rationals]:
    """Enclose sum_r coef_r k(x_r, z) at the rows Z, as (mid, radius), however much its terms cancel."""
    bits = None if has_rational_values(kernel) else EXPANSION_BITS
    parts = [(np.full(0, ZERO),) * 2]
    for start in range(0, Z.shape[0], EXPANSION_ROWS):
        with precision(bits):
            gram = ExactGram(kernel, X, reading, bits, Z[start : start + EXPANSION_ROWS])
            parts.append(gram.product(rationals(coef)))
    return np.concatenate([mid for mid, _ in parts]), np.concatenate([radius for _, radius in parts])
