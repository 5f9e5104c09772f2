"""What someone says the answer is, and how closely it must be right."""

from dataclasses import dataclass, fields, replace
from typing import Any

import numpy as np

from scratchsvm import validation
from scratchsvm.arrays import Data, Index, Vector, dense
from scratchsvm.errors import InputError
from scratchsvm.kernels import Custom, Linear
from scratchsvm.problem import Problem

#: Where LIBSVM and scikit-learn stop by default: the KKT violation, in the units of their own program.
USUAL_STOP = 1e-3
#: A solver's word on its own tolerance is taken up to here; beyond, nearly any model would pass.
LOOSEST_STOP = 2e-2
#: And down to here, which is about as closely as bounds in doubles can place a model.
TIGHTEST_STOP = 1e-7


@dataclass(frozen=True)
class Tolerances:
    """`backward` and `forward` are shares of the margin and of |w|; `feasibility` is a share of C.

    Healthy fits of public implementations were at most 1e-3 backward or 7e-3 forward, and wrong ones at least
    3.6e-2 forward.
    """

    backward: float = 5e-3
    forward: float = 1.5e-2
    feasibility: float = 1e-5

    def __post_init__(self) -> None:
        for field in fields(self):
            validation.number(f"The {field.name} tolerance", getattr(self, field.name), 0, 100, open_low=True)

    @staticmethod
    def of(tolerance: "float | Tolerances | None") -> "Tolerances":
        """Return the tolerances that suit a solver which stops at this KKT violation."""
        if isinstance(tolerance, Tolerances):
            return tolerance
        usual = Tolerances()
        if tolerance is None:
            return usual
        stop = validation.number("tolerance", tolerance, 0, np.inf)
        factor = min(max(stop, TIGHTEST_STOP), LOOSEST_STOP) / USUAL_STOP
        return replace(usual, backward=factor * usual.backward, forward=factor * usual.forward)


@dataclass(frozen=True)
class Diagnosis:
    code: str
    message: str


@dataclass(frozen=True, eq=False)
class Claim:
    """The model f(x) = sum_i alpha_i y_i k(x_i, x) + b, in any of its parts; see `Result.alpha` for alpha."""

    alpha: Vector | None = None
    w: Vector | None = None
    b: float | None = None
    decision_values: Vector | None = None
    probe: Data | None = None
    probe_values: Vector | None = None
    objective: float | None = None
    #: How far b may have been moved by a file that drops digits.
    b_rounding: float = 0.0
    #: False once the intercept is set aside: the values then count only up to a constant.
    anchored: bool = True

    @property
    def has_model(self) -> bool:
        return any(part is not None for part in (self.alpha, self.w, self.decision_values, self.probe_values))

    def without_intercept(self) -> "Claim":
        return replace(self, b=None, objective=None, anchored=False)

    def times(self, factor: float, names: tuple[str, ...]) -> "Claim":
        """Return the claim with those of the named parts that it has multiplied by a factor."""
        given = {name: getattr(self, name) for name in names}
        return replace(self, **{name: factor * part for name, part in given.items() if part is not None})


@dataclass(frozen=True, eq=False)
class Case:
    """One claim about one program. A model of several classes makes several cases."""

    problem: Problem
    claim: Claim
    title: str = ""  # Which classes, if there are several cases.
    rows: Index | None = None  # The user's number for each row of the problem, where the two differ.
    probe_rows: Index | None = None  # The user's rows that the probes are, if we chose them.
    faults: tuple[Diagnosis, ...] = ()  # What reading the claim has already shown to be wrong.
    unchecked: tuple[str, ...] = ()  # What was given and could not be used.
    constant: float | None = None  # The value of the last feature, if its weight serves as the intercept.

    def row(self, position: int) -> int:
        return int(position if self.rows is None else self.rows[position])


def read_claim(problem: Problem, parts: dict[str, Any]) -> Case:
    """Convert the parts that a user gave. Wrong sizes are the claim's faults, to be judged, not refused."""
    parts = {name: part for name, part in parts.items() if part is not None}
    if len(problem.pairs) > 1:
        raise InputError(
            f"A claim is about two classes, and y has {len(problem.classes)}. Check each pair of classes on its "
            "own rows, or pass the fitted model."
        )
    if "support" in parts and "alpha" not in parts:
        raise InputError("support says which rows alpha is for, but there is no alpha.")
    probe = read_probe(problem, parts.pop("probe")) if "probe" in parts else None
    if probe is None and "probe_values" in parts:
        raise InputError("probe_values need the points at which they were taken: give probe too.")
    # Some programs always fill in w, and then predict without it.
    idle_w = not isinstance(problem.kernel, Linear) and parts.pop("w", None) is not None
    if not parts.keys() - {"b"}:
        raise InputError(
            "The claim holds nothing to judge. Give alpha, decision_values, probe_values, objective or, "
            "for the linear kernel, w."
        )

    arrays = {name: _numbers(name, part) for name, part in parts.items()}
    support = arrays.pop("support", None)
    sizes = {
        "alpha": problem.n_samples if support is None else support.size,
        "w": problem.n_features,
        "decision_values": problem.n_samples,
        "probe_values": 0 if probe is None else probe.shape[0],
    }
    faults = [
        Diagnosis("shape", f"{name} has shape {array.shape}, but must hold {sizes.get(name, 1)} numbers.")
        for name, array in arrays.items()
        if array.size != sizes.get(name, 1) or array.squeeze().ndim > 1
    ]
    faults += [] if support is None else support_faults(support.ravel(), problem.n_samples)
    if faults:
        return Case(problem, Claim(), faults=tuple(faults))
    values: dict[str, Any] = {
        name: array.ravel() if name in sizes else array.item() for name, array in arrays.items()
    }
    if support is not None:
        values["alpha"] = (
            np.bincount(support.ravel().astype(np.intp), values["alpha"], problem.n_samples) + 0.0
        )
    unchecked = ("w, which only the linear kernel has",) * idle_w
    return Case(problem, Claim(**values, probe=probe), unchecked=unchecked)


def _numbers(name: str, part: Any) -> Vector:
    try:
        array = np.asarray(dense(part))
        if array.dtype.kind not in "cb":
            return array.astype(float)
    except (TypeError, ValueError, OverflowError) as error:
        raise InputError(f"{name} must hold numbers: {error}") from None
    raise InputError(f"{name} must hold real numbers, not {array.dtype} values.")


def read_probe(problem: Problem, probe: Any) -> Data:
    rows = validation.features(probe, any_object=isinstance(problem.kernel, Custom))
    if rows.shape[0] == 0:
        raise InputError("probe has no rows. Give some, or leave it out.")
    if rows.shape[1:] != problem.X.shape[1:]:
        raise InputError(f"probe has {rows.shape[-1]} features, but X has {problem.n_features}.")
    return rows


def support_faults(support: Vector, count: int) -> list[Diagnosis]:
    if not np.isin(support, np.arange(count)).all():
        return [Diagnosis("shape", f"support must hold row numbers from 0 to {count - 1}.")]
    repeated = np.flatnonzero(np.bincount(support.astype(np.intp)) > 1)
    return [Diagnosis("shape", f"support lists row {row} more than once.") for row in repeated[:1]]


def non_finite(claim: Claim) -> list[Diagnosis]:
    found = []
    for name in ("alpha", "w", "b", "decision_values", "probe_values", "objective"):
        part = getattr(claim, name)
        if part is not None and not np.isfinite(part).all():
            first = int(np.argmin(np.isfinite(part)))
            place = f"{name}[{first}]" if np.ndim(part) else name
            found.append(Diagnosis("non_finite", f"{place} is {np.ravel(part)[first]}."))
    return found
