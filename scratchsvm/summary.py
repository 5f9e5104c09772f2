"""A fit as JSON values and as text."""

import math
from collections.abc import Sequence
from decimal import MAX_EMAX, MIN_EMIN, ROUND_CEILING, ROUND_FLOOR, Context, Decimal
from fractions import Fraction
from typing import Any

import numpy as np

from scratchsvm.arrays import jsonable
from scratchsvm.fit import Fit
from scratchsvm.problem import Problem
from scratchsvm.rounding import Interval

#: Text lists at most this many pairs of classes, and this many coordinates of w.
SHOWN = 10
#: An exact number longer than this is left to the JSON.
SHORT_FRACTION = 10**12

READINGS = {
    "double": "each number read as the double that it parses to",
    "decimal": "each number read at face value (1.4 as 7/5)",
}


def digits_of(lower: Any, upper: Any, digits: int) -> tuple[str, str]:
    """Write two ends, floats or fractions, to so many digits, rounded outward."""

    def written(end: Any, rounding: str) -> str:
        if isinstance(end, float) and not math.isfinite(end):
            return str(end)
        context = Context(digits, rounding, MIN_EMIN, MAX_EMAX)
        value = context.divide(*map(Decimal, end.as_integer_ratio())).normalize(context)
        return format(value, "f" if -5 < value.adjusted() < digits else "e")

    return written(lower, ROUND_FLOOR), written(upper, ROUND_CEILING)


def known_digits(lower: Any, upper: Any) -> int:
    """Return how many digits it takes to show where two ends part, and at least a double's."""
    if not 0 < upper - lower < math.inf:
        return 17
    return max(17, int((abs(lower) // (upper - lower)).bit_length() * math.log10(2)) + 2)


def bracket(interval: Interval, digits: int = 12) -> str:
    return "[{}, {}]".format(*digits_of(interval.lower, interval.upper, digits))


def fit_to_dict(problem: Problem, fit: Fit) -> dict[str, Any]:
    certificate, kkt, effort = fit.certificate, fit.certificate.kkt, fit.effort
    entry: dict[str, Any] = {"status": fit.status, "notes": fit.notes}
    if fit.classes:
        entry["classes"] = fit.classes
    entry |= {"solver": effort.solver, "steps": effort.steps, "stop": effort.stop, "seconds": effort.seconds}
    bounded = fit.status in ("optimal", "approximate")
    entry["objective"] = {"lower": fit.objective.lower, "upper": fit.objective.upper} if bounded else None
    if certificate.witness is not None:
        entry["witness"] = _witness(problem, fit)
    if fit.status != "infeasible":
        interval = fit.intercept_interval
        entry |= {
            "gap": certificate.gap,
            "kkt_violation": kkt.worst,
            "intercept": fit.intercept,
            "intercept_interval": [interval.lower, interval.upper] if bounded else None,
            "alpha": np.bincount(fit.rows, fit.alpha, problem.n_samples),
            "support": {"free": _rows(fit, kkt.free), "bound": _rows(fit, kkt.bound)},
            "distance": certificate.radius / fit.scale,
            "assumptions": certificate.assumptions,
        }
        optional = {
            "w": fit.w,
            "margin": fit.margin,
            fit.formulation.extra or "": fit.extra,
            "exact": _exact(fit),
        }
        entry |= {name: value for name, value in optional.items() if value is not None}
    return dict(jsonable(entry))


def _rows(fit: Fit, terms: Any) -> Any:
    return fit.rows[terms.reshape(-1, len(fit.rows)).any(axis=0)]


def _witness(problem: Problem, fit: Fit) -> dict[str, Any]:
    """An indefinite kernel's vector; or the two convex combinations that meet, and where."""
    from scratchsvm.rational import text

    witness = fit.certificate.witness
    terms = np.flatnonzero(witness != 0)
    rows, values = fit.rows[terms % len(fit.rows)], [Fraction(value) for value in witness[terms]]
    if fit.status == "nonconvex" or not fit.classes or not len(fit.certificate.intercepts):
        return {"rows": rows, "vector": [text(value) for value in values]}
    shares = np.array([2 * value / sum(values) for value in values])
    found = {"rows": rows, "vector": [text(share) for share in shares]}
    if fit.certificate.w is not None:
        found["common_point"] = shares.astype(float) / 2 @ problem.X[rows]
    return found


def _exact(fit: Fit) -> dict[str, Any] | None:
    """The answer in fractions if they are the optimum itself, and otherwise its enclosures in decimals."""
    answer = fit.certificate.exact
    if answer is None:
        return None
    from scratchsvm.rational import text

    entry: dict[str, Any] = {"reading": answer.reading}
    if not answer.is_exact:
        known = known_digits(answer.lower, answer.upper)
        entry["objective"] = digits_of(answer.lower, answer.upper, known)
        if len(answer.intercepts) == 1:
            entry["intercept_interval"] = digits_of(answer.lowest[0][0], answer.highest[0][1], known // 2 + 2)
        return entry
    b, extra = fit.formulation.decode(answer.intercepts or [Fraction(0)])
    scale = extra if fit.formulation.extra == "rho" and extra > 0 else 1
    entry |= {"objective": text(answer.lower), "intercept": text(b / scale)}
    if len(answer.intercepts) == 1:
        entry["intercept_interval"] = [text(answer.lowest[0][0]), text(answer.highest[0][1])]
    if answer.w is not None:
        entry["w"] = [text(value / scale) for value in answer.w]
    return entry | ({} if extra is None else {str(fit.formulation.extra): text(extra)})


def describe(problem: Problem, status: str, fits: Sequence[Fit]) -> str:
    lines = [f"{status.upper()}: {problem}"]
    if len(fits) == 1:
        lines += [f"  {name:<16}{value}" for name, value in _facts(fits[0])]
        return "\n".join([*lines, *fits[0].notes])
    shown = sorted(fits, key=lambda fit: fit.status == "optimal")[:SHOWN]
    for fit in shown:
        lines.append(
            f"  {fit.classes[0]} vs {fit.classes[1]}: {fit.status}, objective in {bracket(fit.objective)}"
        )
        lines += [f"    {note}" for note in fit.notes]
    if len(fits) > SHOWN:
        optimal = sum(fit.status == "optimal" for fit in fits)
        lines.append(f"  and {len(fits) - SHOWN} more pairs; {optimal} of all {len(fits)} are optimal")
    return "\n".join(lines)


def _facts(fit: Fit) -> list[tuple[str, str]]:
    if fit.status == "infeasible":
        return []
    certificate, kkt = fit.certificate, fit.certificate.kkt
    facts = [("intercept", f"{fit.intercept:.9g}")]
    if fit.status != "nonconvex":
        facts = [
            ("objective", f"in {bracket(fit.objective)}"),
            ("intercept", f"{facts[0][1]}; every optimal one is in {bracket(fit.intercept_interval, 9)}"),
        ]
    if fit.w is not None:
        more = f", ... ({len(fit.w)} in all)" if len(fit.w) > SHOWN else ""
        facts.append(("w", "(" + ", ".join(f"{value:.7g}" for value in fit.w[:SHOWN]) + more + ")"))
    optional = {"margin": fit.margin, str(fit.formulation.extra): fit.extra}
    facts += [(name, f"{value:.7g}") for name, value in optional.items() if value is not None]
    facts += [
        ("support", f"{len(_rows(fit, kkt.free))} free and {len(_rows(fit, kkt.bound))} bound vectors"),
        ("KKT violation", f"{kkt.worst:.2g}"),
        ("solver", f"{fit.effort.solver}, {fit.effort.steps} steps, {fit.effort.seconds:.3g} s"),
    ]
    if (answer := certificate.exact) and fit.effort.solver == "exact" and (exact := _exact(fit)):
        facts.append(("exactly", f"with {READINGS[answer.reading]}"))
        short = not answer.is_exact or answer.lower.denominator < SHORT_FRACTION
        for name, value in list(exact.items())[1:] if short else []:
            ends = "()" if name == "w" else "[]"
            facts.append(
                (
                    f"  {name.replace('intercept_interval', 'optimal b')}",
                    value if isinstance(value, str) else ", ".join(value).join(ends),
                )
            )
        if not short:
            facts.append(("", "(the fractions are long: see the JSON)"))
    return facts
