"""Measure the verdict rule: false alarms on healthy fits, misses on damaged ones, and how often it is undecided.

    python benchmarks/verdicts.py [--fits 1200] [--seed 0]

Healthy fits are scikit-learn's, with its default tolerance, on standardised data. A damaged fit counts if it is
clearly beyond both tolerances, as measured without the audit: see `clearly_wrong`.
"""

import argparse
import warnings
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import count
from typing import Any

import numpy as np
from sklearn import svm
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning
from sklearn.preprocessing import scale

from scratchsvm import Problem, Tolerances, check, solve

ESTIMATORS = {
    "c-svc": svm.SVC,
    "nu-svc": svm.NuSVC,
    "epsilon-svr": svm.SVR,
    "nu-svr": svm.NuSVR,
    "one-class": svm.OneClassSVM,
}
#: The parts that a claim is cut down to; the fitted model itself is tried as well.
FORMS = (
    ("alpha", "b"),
    ("alpha", "w", "b", "decision_values"),
    ("w", "b"),
    ("decision_values",),
    ("decision_values", "probe", "probe_values"),
)
DAMAGES = ("intercept", "early stop", "cost", "gamma", "stretch", "noise", "dropped rows", "sign")
#: Clearly beyond a tolerance is this many times it.
CLEARLY = 2


@dataclass
class Sample:
    estimator: Any
    problem: Problem

    def fit(self, weight: Any = None, **changes: Any) -> Any:
        weight = self.problem.weight if weight is None else weight
        return clone(self.estimator).set_params(**changes).fit(self.problem.X, self.problem.y, weight)

    def parts(self, model: Any, weight: Any = None) -> dict[str, Any]:
        problem = self.problem
        kept = np.flatnonzero((problem.weight if weight is None else weight) > 0)
        alpha = np.bincount(kept[model.support_], model.dual_coef_[0], problem.n_samples)
        parts = {
            "alpha": np.abs(alpha) if problem.task == "classification" else alpha,
            "b": model.intercept_[0],
            "decision_values": getattr(model, "decision_function", model.predict)(problem.X),
        }
        parts["probe"] = 1.5 * problem.X[:10, ::-1]
        parts["probe_values"] = getattr(model, "decision_function", model.predict)(parts["probe"])
        return parts | ({"w": model.coef_[0]} if model.kernel == "linear" else {})


def draw(rng: np.random.Generator, formulation: str) -> Sample:
    n, d = int(rng.integers(20, 200)), int(rng.integers(2, 11))
    X = scale(rng.normal(size=(n, d)) @ (np.eye(d) + 0.3 * rng.normal(size=(d, d))))
    signal = scale(X @ rng.normal(size=d) + rng.uniform(0, 2) * np.sin(2 * X[:, 0]))
    signal += rng.uniform(0, 0.6) * rng.normal(size=n)
    kernel = str(rng.choice(["rbf", "rbf", "linear", "poly"]))
    settings: dict[str, Any] = {"kernel": kernel, "gamma": 1 / d, "coef0": float(rng.integers(2))}
    if formulation in ("c-svc", "epsilon-svr", "nu-svr"):
        # Past these, scikit-learn's float32 cache makes real errors, or its regression takes minutes.
        top = (4 if kernel == "rbf" else 2) - (formulation != "c-svc")
        settings["C"] = 10 ** rng.uniform(-3, top)
    if "nu" in formulation or formulation == "one-class":
        settings["nu"] = rng.uniform(0.3 if formulation == "nu-svc" else 0.05, 0.6)
    share = rng.uniform(0.4, 0.6) if formulation == "nu-svc" else rng.uniform(0.1, 0.9)
    y = np.sign(signal - np.quantile(signal, share) - 1e-12) if formulation.endswith("svc") else scale(signal)
    weight = rng.uniform(0.5, 2, n) if rng.random() < 0.25 else None
    problem = Problem(X, y, formulation=formulation, sample_weight=weight, **settings)
    return Sample(ESTIMATORS[formulation](**settings), problem)


def healthy(rng: np.random.Generator) -> Iterator[tuple[Sample, Any]]:
    for number in count():
        sample = draw(rng, list(ESTIMATORS)[number % len(ESTIMATORS)])
        try:
            model = sample.fit()
        except ValueError:  # nu is infeasible.
            continue
        # Where rho is below 0.02, NuSVC's default stop allows an error of 5% of the margin, or pure noise.
        if sample.problem.formulation.name != "nu-svc" or rho(sample.problem, model.dual_coef_) >= 0.02:
            yield sample, model


def rho(problem: Problem, alpha: Any) -> float:
    return float(problem.formulation.nu * problem.weight.sum() / np.abs(alpha).sum())


def damage(rng: np.random.Generator, sample: Sample, model: Any, kind: str) -> dict[str, Any]:
    parts, problem, size = sample.parts(model), sample.problem, 10 ** rng.uniform(-1.5, 0)
    if kind == "early stop":
        return sample.parts(sample.fit(max_iter=max(int(np.max(model.n_iter_) * rng.uniform(0.05, 0.6)), 1)))
    if kind == "cost":
        name = "C" if hasattr(problem.formulation, "C") else "nu"
        return sample.parts(sample.fit(**{name: getattr(model, name) / (1 + size)}))
    if kind == "gamma":
        return sample.parts(sample.fit(gamma=model.gamma * (1 + size)))
    if kind == "dropped rows":
        weight = problem.weight * (rng.random(problem.n_samples) > 0.05)
        return sample.parts(sample.fit(weight), weight)
    if kind == "intercept":
        shift = size * rng.choice([-1, 1]) * unit(problem, parts["decision_values"])
        return parts | {"b": parts["b"] + shift, "decision_values": parts["decision_values"] + shift}
    if kind == "sign":
        return {name: part if name in ("alpha", "probe") else -part for name, part in parts.items()}
    alpha = parts["alpha"] * (1 - size * (0.5 if kind == "stretch" else rng.random(problem.n_samples)))
    coef = signed(problem, alpha)
    parts |= {"alpha": alpha, "decision_values": values_of(problem, alpha, parts["b"])}
    return parts | ({"w": coef @ problem.X} if "w" in parts else {})


def signed(problem: Problem, alpha: Any) -> Any:
    return alpha * (problem.y if problem.task == "classification" else 1)


def values_of(problem: Problem, alpha: Any, b: float) -> Any:
    return problem.kernel(problem.X) @ signed(problem, alpha) + b


def unit(problem: Problem, values: Any) -> float:
    """At least the unit of docs/verdicts.md."""
    if problem.task == "one-class":
        return float(
            max(np.std(values), 2 * problem.weight.mean() * problem.kernel(problem.X).diagonal().mean())
        )
    return 1.0


def clearly_wrong(problem: Problem, parts: dict[str, Any]) -> bool:
    """Whether its values are far outside the bounds on every optimal model's, and alpha is no excuse."""
    f, alpha, usual = parts["decision_values"], parts["alpha"], Tolerances()
    bounds, size = solve(problem).decision_bounds(problem.X), unit(problem, f)
    if not np.maximum(bounds.lower - f, f - bounds.upper).max() > CLEARLY * usual.forward * size:
        return False
    # Free support vectors may be 5e-2 off where nu-SVC's margin is narrow.
    widened = np.clip(0.2 / rho(problem, alpha), 1, 10) if problem.formulation.name == "nu-svc" else 1
    return kkt_violation(problem, parts) > CLEARLY * usual.backward * widened * size


def kkt_violation(problem: Problem, parts: dict[str, Any]) -> float:
    """The textbook conditions of each formulation. Infinite where alpha does not even give the values."""
    f, alpha, form = parts["decision_values"], parts["alpha"], problem.formulation
    coef = signed(problem, alpha)
    cap = problem.weight * (1 / rho(problem, alpha) if form.name == "nu-svc" else getattr(form, "C", 1))
    total = {"one-class": coef.sum(), "nu-svr": np.abs(coef).sum()}.get(form.name)
    if np.abs(values_of(problem, alpha, parts["b"]) - f).max() > 1e-3 or (
        abs(coef.sum()) > 1e-3 * cap.max()
        if total is None
        else abs(total - form.nu * cap.sum()) > 1e-3 * cap.max()
    ):
        return np.inf
    used, full = alpha != 0, np.abs(alpha) >= cap * (1 - 1e-9)
    if problem.task == "regression":
        miss = np.where(used, np.sign(alpha) * (problem.y - f), np.abs(problem.y - f))
        tube = getattr(form, "epsilon", max((miss[~full].max(initial=0) + miss[used].min(initial=0)) / 2, 0))
        short = miss - tube
    else:
        short = -f if problem.task == "one-class" else 1 - problem.y * f
    return float(max(short[~full].max(initial=0), -short[used].min(initial=0)))


def cut_down(rng: np.random.Generator, parts: dict[str, Any]) -> dict[str, Any]:
    forms = [form for form in FORMS if form[0] in parts]
    return {name: parts[name] for name in forms[rng.integers(len(forms))] if name in parts}


def measure(fits: int, seed: int) -> tuple[Counter[tuple[str, str]], list[str]]:
    """Return the counts by formulation and outcome, and a line for each fit that was not judged as it should be."""
    rng, counts, surprises = np.random.default_rng(seed), Counter[tuple[str, str]](), []

    def record(kind: str, problem: Problem, report: Any, how: Any) -> None:
        name = problem.formulation.name
        counts[name, kind] += 1
        wrong = report.failed if kind == "healthy" else report.passed
        if wrong or report.verdict == "undecided":
            outcome = "undecided" if not wrong else "false alarms" if kind == "healthy" else "misses"
            counts[name, outcome] += 1
            surprises.append(f"{outcome}: {problem}, {how}: {report.summary}")

    done = Counter[str]()
    for sample, model in healthy(rng):
        problem, name = sample.problem, sample.problem.formulation.name
        if min(counts[other, kind] for other in ESTIMATORS for kind in ("healthy", "damaged")) >= fits / 5:
            break
        if counts[name, "healthy"] < fits / 5:
            if rng.random() < 0.3:
                report = check(model, problem.X, problem.y, sample_weight=problem.weight, diagnose=False)
                record("healthy", problem, report, "fitted")
            else:
                claim = cut_down(rng, sample.parts(model))
                record("healthy", problem, check(problem, diagnose=False, **claim), list(claim))
        if counts[name, "damaged"] < fits / 5:
            kind, done[name] = DAMAGES[done[name] % len(DAMAGES)], done[name] + 1
            try:
                parts = damage(rng, sample, model, kind)
            except ValueError:  # scikit-learn refuses its own answer as not finite.
                continue
            claim = cut_down(rng, parts)
            if list(claim) == ["alpha", "b"]:  # Then the damage counts only as far as these two show it.
                parts["decision_values"] = values_of(problem, parts["alpha"], parts["b"])
            if clearly_wrong(problem, parts):
                record("damaged", problem, check(problem, diagnose=False, **claim), (kind, *claim))
    return counts, surprises


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--fits", type=int, default=1200, help="how many healthy fits, and how many damaged")
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    warnings.simplefilter("ignore", ConvergenceWarning)
    counts, surprises = measure(arguments.fits, arguments.seed)
    columns = ("healthy", "false alarms", "damaged", "misses", "undecided")
    print(f"| Formulation | {' | '.join(columns)} |\n|{'---|' * (len(columns) + 1)}")
    for name in ESTIMATORS:
        print(f"| {name} | {' | '.join(str(counts[name, column]) for column in columns)} |")
    print(*surprises, sep="\n")


if __name__ == "__main__":
    main()
