"""A program in exact numbers: rationals throughout, and balls where the kernel is irrational (proofs/exact.md)."""

import math
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from fractions import Fraction
from typing import Any, Literal, TypeAlias

import flint
import numpy as np
from flint import arb, arb_mat, fmpq, fmpq_mat, fmpz_mat
from numpy.typing import NDArray

from scratchsvm.arrays import Data, Index, dense, first_copy, is_sparse
from scratchsvm.kernels import RBF, Kernel, Laplacian, Linear, Polynomial, Sigmoid
from scratchsvm.program import Program

#: An array of flint's rationals. They refuse to mix with floats, so none can slip in.
Rationals: TypeAlias = NDArray[Any]
#: "double": a number is the double that it parses to. "decimal": its face value, so that 1.4 is 7/5.
Reading = Literal["double", "decimal"]

ZERO = fmpq(0)
#: Enough for the largest cost that a problem may have, 1e100, to cancel and leave a double's digits.
EXPANSION_BITS = 512
#: Rows evaluated at a time, which bounds the memory for their exact kernel values.
EXPANSION_ROWS = 500
_precision_lock = threading.RLock()


@contextmanager
def precision(bits: int | None) -> Iterator[None]:
    """Set the working precision of balls, which is global to the process."""
    with _precision_lock, flint.ctx.workprec(bits or flint.ctx.prec):
        yield


def read(value: float, reading: Reading = "double") -> Fraction:
    return Fraction(repr(float(value))) if reading == "decimal" else Fraction(value)


def rational(value: Any) -> Any:
    return value if isinstance(value, fmpq) else fmpq(*value.as_integer_ratio())


def rationals(values: Any) -> Rationals:
    return np.array([rational(value) for value in values], dtype=object)


def fraction(value: Any) -> Any:
    """Return a rational as the standard library's; an infinity stays a float."""
    return Fraction(int(value.p), int(value.q)) if isinstance(value, fmpq) else value


def text(value: Any) -> str:
    """Write a rational as p/q, however many digits it has."""
    return str(value if isinstance(value, float) else rational(value))


def has_rational_values(kernel: Kernel) -> bool:
    return not isinstance(kernel, RBF | Laplacian | Sigmoid)


def on_grid(balls: Sequence[Any], bits: int) -> tuple[Rationals, Rationals]:
    """Enclose balls as rational (mid, radius), on a grid as fine as the largest of them deserves."""
    mantissa, exponent = max((ball.abs_upper() for ball in balls), default=arb(0)).man_exp()
    # The floor keeps a value such as exp(-1e9) from becoming a fraction with a billion digits.
    step = fmpq(2) ** max(int(exponent) + mantissa.bit_length() - bits - 8, -16 * bits)
    scaled = [ball / arb(step) for ball in balls]
    lower = rationals(fmpq(ball.lower().floor().unique_fmpz()) for ball in scaled)
    upper = rationals(fmpq(ball.upper().ceil().unique_fmpz()) for ball in scaled)
    return (lower + upper) * (step / 2), (upper - lower) * (step / 2)


class ExactGram:
    """True kernel values between the rows Z (by default X itself) and the rows X; balls of `bits` bits if given."""

    def __init__(self, kernel: Kernel, X: Data, reading: Reading, bits: int | None, Z: Data = None) -> None:
        self.kernel, self.reading, self.bits = kernel, reading, bits
        self.matrix_type = arb_mat if bits else fmpq_mat
        self.copy = first_copy(X)
        self.count = (X if Z is None else Z).shape[0]
        self._columns: dict[int, list[Any]] = {}
        if kernel.supplied:
            place = kernel.placer(X)
            self._points = place(X if Z is None else Z), place(X)
            return
        self.features = np.arange(X.shape[1])
        if is_sparse(X) and (Z is None or is_sparse(Z)):
            self.features = np.union1d(X.indices, X.indices if Z is None else Z.indices)
        tables = [dense(M[:, self.features]) for M in ([X] if Z is None else [X, Z])]
        # Over one common denominator, products and distances are whole numbers.
        distinct, position = np.unique(np.concatenate(tables), return_inverse=True)
        values = [read(value, reading) for value in distinct.tolist()]
        self.denominator = math.lcm(*{value.denominator for value in values})
        whole = np.array([v.numerator * (self.denominator // v.denominator) for v in values], dtype=object)
        stacked = whole[position].reshape(sum(map(len, tables)), len(self.features))
        self._X, self._Z = stacked[: X.shape[0]], stacked[-self.count :]
        self._Z_matrix = _whole(self._Z)

    def columns(self, rows: Sequence[int]) -> list[list[Any]]:
        """Return, for each of these rows of X, its kernel values against all of Z."""
        rows = self.copy[list(rows)].tolist()
        if missing := sorted(set(rows) - self._columns.keys()):
            entries = self._entries(np.array(missing))
            self._columns |= {
                row: entries[k * self.count : (k + 1) * self.count] for k, row in enumerate(missing)
            }
        return [self._columns[row] for row in rows]

    def _entries(self, rows: Index) -> list[Any]:
        kernel, number = self.kernel, arb if self.bits else fmpq
        if kernel.supplied:
            block = kernel.block(self._points[0], self._points[1][rows])
            return [number(rational(read(value, self.reading))) for value in block.T.ravel().tolist()]
        gamma, coef0 = (
            rational(read(getattr(kernel, *name), self.reading)) for name in (("gamma", 1), ("coef0", 0))
        )
        x, z = self._X[rows], self._Z
        if isinstance(kernel, Laplacian):
            distances = fmpz_mat([np.abs(z - point).sum(axis=1).tolist() for point in x])
            return list(map(arb.exp, (arb_mat(distances) * arb(-gamma / self.denominator)).entries()))
        products = _whole(x) * self._Z_matrix.transpose()
        if isinstance(kernel, RBF):
            own, other = ((M * M).sum(axis=1) for M in (x, z))
            norms = fmpz_mat([[value, 1] for value in own]) * fmpz_mat([[1] * len(z), other.tolist()])
            return list(
                map(arb.exp, (arb_mat(2 * products - norms) * arb(gamma / self.denominator**2)).entries())
            )
        entries: list[Any] = (self.matrix_type(products) * number(gamma / self.denominator**2)).entries()
        offset = number(coef0)
        if isinstance(kernel, Polynomial):
            return [math.prod([value + offset] * kernel.degree, start=number(1)) for value in entries]
        return [(value + offset).tanh() for value in entries] if isinstance(kernel, Sigmoid) else entries

    def weights(self, coef: Rationals) -> Rationals:
        """Return w = X' coef on `features`, for the linear kernel."""
        rows = np.flatnonzero(coef != 0)
        w = fmpq_mat(1, len(rows), coef[rows].tolist()) * _whole(self._X[rows]) / self.denominator
        return rationals(w.entries())

    def product(self, coef: Rationals) -> tuple[Rationals, Rationals]:
        """Enclose sum_r coef_r k(x_r, z) at every z, as (mid, radius)."""
        exact = np.full(self.count, ZERO)
        if isinstance(self.kernel, Linear):
            w = self.weights(coef) / self.denominator
            return rationals((self._Z_matrix * fmpq_mat(len(w), 1, w.tolist())).entries()), exact
        merged = np.full(len(coef), ZERO)  # Repeated rows may cancel, which balls would not notice.
        np.add.at(merged, self.copy[coef != 0], coef[coef != 0])
        rows = np.flatnonzero(merged != 0)
        if len(rows) == 0:
            return exact, exact
        values = self.matrix_type([merged[rows].tolist()]) * self.matrix_type(self.columns(rows.tolist()))
        return on_grid(values.entries(), self.bits) if self.bits else (rationals(values.entries()), exact)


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


def _whole(table: NDArray[Any]) -> Any:
    return fmpz_mat(*table.shape, table.ravel().tolist())


class ExactProgram:
    """The numbers of a `Program`, in one reading. Under a hard margin `cap` is None."""

    def __init__(self, program: Program, reading: Reading = "double", bits: int | None = None) -> None:
        self.program, self.reading, self.bits = program, reading, bits
        self.gram = ExactGram(program.kernel, program.X, reading, bits)
        self.y = np.array([int(sign) for sign in program.y], dtype=object)
        epsilon = rational(read(program.epsilon, reading))
        self.t = rationals(read(z, reading) for z in program.z.tolist()) - self.y * epsilon
        self.weight = np.array([read(weight, reading) for weight in program.weight.tolist()], dtype=object)
        self.masses = tuple(sum(self.weight[program.y == sign], Fraction(0)) for sign in (1, -1))
        self.shares = program.totals(read(program.nu, reading), (self.masses[0], self.masses[1]))
        C = Fraction(1) if program.hard else read(program.C, reading)
        self.cap = None if program.hard else rationals(C * self.weight)
        self.d = [rational(C * share) for share in self.shares]

    def coef(self, alpha: Rationals) -> Rationals:
        coef = np.full(len(self.program.origin), ZERO)
        np.add.at(coef, self.program.row, self.y * alpha)
        return coef

    def values(self, alpha: Rationals) -> tuple[Rationals, Rationals]:
        """Enclose <w(alpha), phi_i> for each term, as (mid, radius)."""
        mid, radius = self.gram.product(self.coef(alpha))
        return mid[self.program.row], radius[self.program.row]

    def feasible(self, proposed: Any) -> Rationals:
        """Return a feasible alpha near finite floats or rationals, moving free terms first."""
        alpha: Rationals = np.maximum(rationals(proposed), ZERO)
        if self.cap is not None:
            capped = np.array(
                [isinstance(a, float) and a >= cap for a, cap in zip(proposed, self.program.cap, strict=True)]
            )
            alpha = np.where(capped, self.cap, np.minimum(alpha, self.cap))
        for members, d in zip(self.program.members, self.d, strict=True):
            excess = d - sum(self.y[members] * alpha[members], ZERO)
            own = alpha[members]
            room = own if self.cap is None else np.minimum(own, self.cap[members] - own)
            for i in members[np.argsort(-room.astype(float), kind="stable")]:
                if excess == 0:
                    break
                moved = max(alpha[i] + self.y[i] * excess, ZERO)
                moved = moved if self.cap is None else min(moved, self.cap[i])
                excess, alpha[i] = excess - self.y[i] * (moved - alpha[i]), moved
        return alpha
