"""One solved program, read in its formulation's own terms: b, w, the margin, and what is degenerate."""

import math
from dataclasses import dataclass
from fractions import Fraction
from itertools import product
from typing import Any

import numpy as np

from scratchsvm.arrays import Index, Vector
from scratchsvm.formulations import Formulation
from scratchsvm.problem import Problem
from scratchsvm.program import Program
from scratchsvm.rounding import Interval
from scratchsvm.verify.certificate import Certificate, Status

#: Bounds this far apart, relative to their size, deserve a note even from a solver that is content.
WIDE = 0.1


@dataclass(frozen=True)
class Effort:
    solver: str
    steps: int = 0
    stop: str = "converged"
    evaluations: int = 0  # Kernel values that the solver computed.
    seconds: float = 0.0  # The certificate included.


@dataclass(frozen=True, eq=False)
class Fit:
    """The answer for one pair of classes, or the only one: f(x) = sum_r coef_r k(x_r, x) + intercept."""

    classes: tuple[Any, ...]  # (negative, positive), or empty.
    rows: Index  # The problem's rows that took part. Per-row arrays here and in the certificate follow them.
    formulation: Formulation
    certificate: Certificate
    effort: Effort
    notes: tuple[str, ...]

    @property
    def status(self) -> Status:
        return self.certificate.status

    @property
    def objective(self) -> Interval:
        return self.certificate.objective

    @property
    def extra(self) -> float | None:
        """rho for nu-SVC, epsilon for nu-SVR."""
        return (
            None if self.formulation.extra is None else float(self._decoded(self.certificate.intercepts)[1])
        )

    @property
    def extra_interval(self) -> Interval | None:
        """Holds every optimal value of `extra`."""
        interval: Interval | None = self._decoded(self.certificate.optimal_intercepts)[1]
        return interval

    @property
    def scale(self) -> float:
        """What the program's w and b are divided by: rho for nu-SVC, if it is positive."""
        return self.extra if self.formulation.extra == "rho" and self.extra and self.extra > 0 else 1.0

    @property
    def coef(self) -> Vector:
        return self.certificate.coef / self.scale

    @property
    def alpha(self) -> Vector:
        """Per row. For regression, where a row has no sign, the difference of its two multipliers."""
        alpha = self.certificate.kkt.alpha
        return (
            alpha[: len(self.rows)] - alpha[len(self.rows) :]
            if len(alpha) > len(self.rows)
            else alpha / self.scale
        )

    @property
    def intercept(self) -> float:
        intercepts = self.certificate.intercepts
        return float(self._decoded(intercepts)[0]) / self.scale if len(intercepts) else 0.0

    @property
    def intercept_interval(self) -> Interval:
        """Holds every optimal intercept. When the status is optimal, each end is within 1e-6 of the true one."""
        optimal = self.certificate.optimal_intercepts
        if len(self.certificate.intercepts) == 0:
            return Interval(0.0, 0.0)
        b = self.scaled(self._decoded(optimal)[0])
        if self.formulation.extra == "rho" and self._decoded(optimal)[1].lower > 0:
            b = _ratio_range(optimal)
        return Interval(float(b.lower), float(b.upper))

    @property
    def w(self) -> Vector | None:
        return None if self.certificate.w is None else self.certificate.w / self.scale

    @property
    def w_interval(self) -> Interval | None:
        """Holds each coordinate of the optimal w."""
        w, radius = self.certificate.w, self.certificate.radius
        return None if w is None else self.scaled(Interval(w, w) + Interval(-radius, radius))

    @property
    def margin(self) -> float | None:
        """2 / |w|, the width of the band between the classes (proofs/margin.md, eq:margin)."""
        length = self.certificate.length
        if (
            self.formulation.task != "classification"
            or self.status in ("infeasible", "nonconvex")
            or not length > 0
        ):
            return None
        return 2 * self.scale / length

    def scaled(self, interval: Interval) -> Interval:
        """Carry an enclosure from the program's units to the model's."""
        rho = self.extra_interval
        return interval / rho if rho is not None and self.formulation.extra == "rho" else interval

    def _decoded(self, intercepts: Any) -> tuple[Any, Any]:
        return self.formulation.decode(intercepts) if len(self.certificate.intercepts) else (0.0, None)


def _ratio_range(intercepts: Interval) -> Interval:
    """Enclose nu-SVC's b / rho = (b+ + b-) / (b- - b+), whose extremes over a box are at its corners."""
    ratios = [
        -1
        if plus == -math.inf
        else 1
        if minus == math.inf
        else (Fraction(plus) + Fraction(minus)) / (Fraction(minus) - Fraction(plus))
        for plus, minus in product(*zip(intercepts.lower, intercepts.upper, strict=True))
    ]
    return Interval.outward(float(min(ratios)), float(max(ratios)))


def _unique(certificate: Certificate) -> bool:
    """False once the optimal intercepts are proved to be more than one point."""
    return not (certificate.lowest.upper < certificate.highest.lower).any()


def make_fit(
    problem: Problem, pair: tuple[int, int], program: Program, certificate: Certificate, effort: Effort
) -> Fit:
    classes = tuple(problem.classes[list(pair)].tolist()) if len(problem.classes) else ()
    notes = _no_optimum(program, certificate) or _remarks(problem.formulation, certificate, effort)
    notes += [f"This assumes that {assumption}." for assumption in certificate.assumptions]
    return Fit(classes, program.origin, problem.formulation, certificate, effort, tuple(notes))


def largest_nu(program: Program) -> float:
    """Return the largest nu for which a nu-SVC program is feasible."""
    return float(2 * min(program.masses) / sum(program.masses))


def _no_optimum(program: Program, certificate: Certificate) -> list[str]:
    if certificate.status == "nonconvex":
        return [
            f"The kernel {program.kernel} is proved indefinite on these data, so there is no feature space and no "
            "optimum to bound. The model is at best a local solution, and may change with the order of the rows."
        ]
    if not certificate.infeasible:
        return []
    if not program.hard:
        return [
            f"nu = {float(program.nu)!r} is infeasible here: the largest feasible nu is {largest_nu(program)!r}."
        ]
    rows = ", ".join(map(str, np.unique(program.origin[program.row[certificate.witness != 0]])))
    cause = (
        "the hulls of their two classes share a point"
        if program.groups
        else "no plane through the origin parts them"
    )
    if len(program) > len(program.origin):
        cause = "no function fits them within epsilon"
    return [f"No hard margin exists. Rows {rows} prove it: {cause}. Use a finite C."]


def _remarks(formulation: Formulation, certificate: Certificate, effort: Effort) -> list[str]:
    notes = []
    if effort.stop != "converged" and certificate.status != "optimal":
        ended = {"budget": "ran out of budget", "stalled": "stalled", "unbounded": "found the dual unbounded"}
        notes.append(
            f"The solver {ended[effort.stop]} after {effort.steps} steps, "
            f"at a relative gap of {certificate.gap:.2g}."
        )
    elif WIDE < certificate.objective.relative_width < math.inf and effort.solver != "none":
        notes.append(
            "The solver met its own test, yet the bounds are far apart: this model may be far from optimal."
        )
    if certificate.convexity == "undecided":
        notes.append(
            "The kernel could be proved neither semidefinite nor indefinite here, so nothing is bounded."
        )
    elif certificate.objective.upper == math.inf:
        notes.append("No w that meets every constraint was found, and none was proved impossible.")
    if certificate.norm.upper == 0:
        notes.append("The optimal w is 0: the model is a constant.")
    if formulation.extra == "rho" and certificate.norm.upper == 0:
        notes.append("nu is too small: the reduced hulls of the classes overlap. Raise nu.")
    elif formulation.extra == "rho" and certificate.norm.lower == 0:
        notes.append(
            "The optimal w is not proved to differ from 0. If it does not, nu is too small and this model is noise."
        )
    if not _unique(certificate):
        bounded = np.isfinite(certificate.optimal_intercepts.width).all()
        shape = (
            "an interval; the model takes its middle" if bounded else "a half-line; the model takes its end"
        )
        subject = "intercepts" if formulation.extra is None else f"values of b and {formulation.extra}"
        notes.append(
            f"The optimal {subject} form {shape if effort.solver in ('auto', 'exact') else shape.split(';')[0]}."
        )
    return notes
