"""Other problems that a wrong claim may have solved, and other conventions that it may follow."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from scratchsvm.arrays import Data, Matrix, dense, first_copy
from scratchsvm.audit import estimates
from scratchsvm.audit.claim import Claim, Diagnosis
from scratchsvm.audit.posing import with_constant
from scratchsvm.audit.preprocessing import DENSE_ENTRIES, Move, roundings, scalings, stored_as
from scratchsvm.audit.trial import Trial
from scratchsvm.kernels import RBF, Custom, Kernel, Laplacian, Linear, Precomputed
from scratchsvm.points import Frame
from scratchsvm.problem import Problem

VALUES = ("decision_values", "probe_values")
#: A change of X by less than this share of each feature's range seldom moves a model past the tolerance.
LEAST_MOVE = 2e-4


@dataclass(frozen=True, eq=False)
class Hypothesis:
    """If `claim` is right for the problem with these `changes`, then "It is optimal <setting>." is true."""

    code: str
    setting: str
    claim: Claim
    changes: dict[str, Any]
    #: For a change of data or kernel: what becomes of the probes.
    move: Move | None = None
    also: str | None = None  # A second code, where it takes two changes.
    last_resort: bool = False  # It is so general that it would also hold wherever a simpler one does.

    def diagnoses(self) -> dict[str, Diagnosis]:
        found = {self.code: f"It is optimal {self.setting}."}
        found |= {self.also: "Its intercept is penalised too."} if self.also else {}
        return {code: Diagnosis(code, message) for code, message in found.items()}


def hypotheses(trial: Trial, bare: Claim) -> Iterator[Hypothesis]:
    """Yield them, the likelier first within each code. `bare` is the claim's model and nothing else."""
    yield from conventions(trial)
    yield from _costs(trial, bare)
    yield from _weights(trial.problem, bare)
    yield from _losses(trial.problem, bare)
    yield from _parameters(trial.problem, bare)
    yield from other_kernels(trial, bare)
    yield from other_data(trial.problem, bare)
    yield from _single_precision(trial.problem, bare)
    yield from _class_weights(trial.problem, bare)


def conventions(trial: Trial) -> Iterator[Hypothesis]:
    claim, regression = replace(trial.claim, objective=None), trial.problem.task == "regression"
    flipped = claim.times(-1, ("w", "b", *VALUES, *["alpha"] * regression))
    if claim.b is not None:
        yield Hypothesis(
            "sign", "with -b for b: LIBSVM's rho and Platt's threshold are -b", claim.times(-1, ("b",)), {}
        )
    yield Hypothesis(
        "sign", "with the sign of f flipped: f must be positive for the larger label", flipped, {}
    )
    yield Hypothesis("sign", "with the sign of its decision values flipped", claim.times(-1, VALUES), {})
    if claim.alpha is not None and claim.alpha[0] == 0:
        moved = replace(claim, alpha=np.roll(claim.alpha, -1))
        yield Hypothesis(
            "support", "with each alpha moved up one row: support counts from 0, not 1", moved, {}
        )
    if claim.w is not None:
        yield Hypothesis("sign", "with -w for w", claim.times(-1, ("w",)), {})
    if claim.alpha is not None and regression:
        yield Hypothesis("sign", "with the sign of alpha flipped", claim.times(-1, ("alpha",)), {})
    elif claim.alpha is not None and (claim.alpha < 0).any():
        for own, more in ((claim, ""), (flipped, " and the sign of f flipped")):
            setting = f"with |alpha| for alpha{more}: alpha is unsigned, and dual_coef_ is y alpha"
            yield Hypothesis("sign", setting, replace(own, alpha=np.abs(claim.alpha)), {})

    if trial.problem.task == "one-class" and claim.alpha is not None:
        factor, why = trial.scene.program.d[0] / claim.alpha.sum(), ": here alpha sums to nu n"
    elif trial.convexity.holds:
        factor, why = trial.stretch, ": here f is divided by rho" if trial.divided else ""
    else:
        return
    if 0 < factor < np.inf and abs(factor - 1) > 2 * trial.tolerances.forward:
        scaled = claim.times(factor, ("alpha", "w", "b", *VALUES))
        yield Hypothesis("normalisation", f"once it is multiplied by {factor:.5g}{why}", scaled, {})


def _costs(trial: Trial, bare: Claim) -> Iterator[Hypothesis]:
    problem = trial.problem
    C, n = getattr(problem.formulation, "C", None), float(problem.weight.sum())
    if C is None:
        return
    named = {"C / n": C / n, "C n": C * n, "C / 2": C / 2, "2 C": 2 * C, "1 / C": 1 / C}
    named |= {"1 / (n C)": 1 / (n * C), "1 / (2 n C)": 1 / (2 * n * C), "the default": 1.0}
    estimate = estimates.cost(trial, bare)
    if bare.alpha is not None and (np.abs(bare.alpha) > C * problem.weight).any():
        yield Hypothesis(
            "cost", f"for any C from {estimate:.6g} up: no alpha is clipped", bare, {"C": np.inf}
        )
    for name, other in named.items():
        # With alpha there is nothing to guess: its largest entry shows C.
        if 0 < other < np.inf and other != C and (bare.alpha is None or np.isclose(other, estimate, 1e-3, 0)):
            yield Hypothesis(
                "cost", f"for C = {other:.6g}, which is {name}, not for C = {C:g}", bare, {"C": other}
            )
    if 0 < estimate < np.inf and not np.isclose(estimate, C, 1e-5, 0):
        for other in _round_first(estimate):
            yield Hypothesis("cost", f"for C = {other:.6g}, not for C = {C:g}", bare, {"C": other})


def _weights(problem: Problem, bare: Claim) -> Iterator[Hypothesis]:
    def weighted(code: str, setting: str, weight: Any) -> Iterator[Hypothesis]:
        if not np.array_equal(weight, problem.weight):
            yield Hypothesis(code, setting, bare, {"sample_weight": weight})

    weight, rows = problem.weight, np.arange(problem.n_samples)
    yield from weighted("weights", "with the weights ignored", np.ones(len(rows)))
    yield from weighted("weights", "with the class weights ignored", problem.sample_weight)
    yield from weighted("weights", "with every positive weight taken as 1", 1.0 * (weight > 0))
    yield from weighted("weights", "with rows of zero weight given weight 1", np.where(weight > 0, weight, 1))
    yield from weighted("weights", "with the weights scaled to a mean of 1", weight / weight.mean())
    yield from weighted("weights", "with the weights squared", weight**2)
    yield from weighted("weights", "with the square roots of the weights", np.sqrt(weight))
    if problem.task == "classification":
        mass = np.bincount(problem.label.clip(0), weight)
        balanced = weight * mass.mean() / mass[problem.label]
        yield from weighted("weights", "with the classes weighted to balance", balanced)
    yield from weighted("ignored_row", "without the last row", weight * (rows < rows[-1]))
    yield from weighted("ignored_row", "without the first row", weight * (rows > 0))
    target = problem.label if problem.task == "classification" else problem.y
    copies = first_copy(np.column_stack([first_copy(problem.X), target]).astype(float))
    if bare.alpha is not None:  # Whichever copy was kept carries the alpha.
        bare = replace(bare, alpha=np.bincount(copies, bare.alpha, len(rows)).astype(float))
    yield from weighted("ignored_row", "with repeated rows counted once", weight * (copies == rows))


def _class_weights(problem: Problem, bare: Claim) -> Iterator[Hypothesis]:
    """Each class's largest alpha shows its cap."""
    C = getattr(problem.formulation, "C", np.inf)
    if bare.alpha is None or problem.task != "classification" or C == np.inf:
        return
    shares = bare.alpha / np.where(problem.sample_weight > 0, C * problem.sample_weight, np.inf)
    factors = np.array([shares[problem.label == side].max() for side in (0, 1)])
    if factors.min() > 0:
        setting = f"with the weight {factors[0]:.4g} for the smaller label and {factors[1]:.4g} for the other"
        changes = {"sample_weight": problem.sample_weight * factors[problem.label]}
        yield Hypothesis("weights", setting, bare, changes, last_resort=True)


def _losses(problem: Problem, bare: Claim) -> Iterator[Hypothesis]:
    squared = getattr(problem.formulation, "squared", None)
    if squared is None:
        return
    loss = "plain" if squared else "squared"
    yield Hypothesis("loss", f"for the {loss} hinge", bare, {"squared": not squared})
    if not getattr(problem.formulation, "intercept", True):
        yield Hypothesis(
            "intercept", "with a free intercept, which this problem lacks", bare, {"intercept": True}
        )
        return
    yield Hypothesis("no_intercept", "for the problem with no intercept", bare, {"intercept": False})
    changes: dict[str, Any] = {"intercept": False}
    if isinstance(problem.kernel, Precomputed):
        changes["X"] = problem.X + 1
    elif isinstance(problem.kernel, Linear):
        changes["X"] = with_constant(problem.X, 1.0)
    else:
        changes["kernel"] = Custom(lambda X, Z: problem.kernel(X, Z) + 1, "k + 1", problem.kernel.psd)
    valued = Claim(alpha=bare.alpha, decision_values=estimates.decision_values(problem, bare))
    setting = "with b^2 / 2 added to the objective, as when b is the weight of a constant feature"
    if valued.has_model:
        yield Hypothesis("penalised_intercept", setting, valued, changes)
        setting = f"for the {loss} hinge with b^2 / 2 added to the objective, which is LinearSVC's default"
        if not squared:
            yield Hypothesis("loss", setting, valued, changes | {"squared": True}, also="penalised_intercept")


def _parameters(problem: Problem, bare: Claim) -> Iterator[Hypothesis]:
    if (epsilon := getattr(problem.formulation, "epsilon", None)) is not None:
        for other in dict.fromkeys([0.0, epsilon / 2, 2 * epsilon, 0.1, estimates.epsilon(problem, bare)]):
            if other != epsilon:
                yield Hypothesis(
                    "epsilon", f"for epsilon = {other:.5g}, not {epsilon:g}", bare, {"epsilon": other}
                )
    if (nu := getattr(problem.formulation, "nu", None)) is not None:
        for other in (
            [nu / 2, 2 * nu, 1 - nu, 0.5] if bare.alpha is None else [estimates.nu(problem, bare.alpha)]
        ):
            if not np.isclose(other, nu):
                yield Hypothesis("nu", f"for nu = {other:.5g}, not {nu:g}", bare, {"nu": other})


def other_kernels(trial: Trial, bare: Claim) -> Iterator[Hypothesis]:
    kernel = trial.problem.kernel
    if kernel.supplied or isinstance(kernel, Linear):
        return
    for name, other in _kernel_slips(trial, kernel):
        if other != kernel:
            setting = f"for the kernel {other}{name}, not for {kernel}"
            yield Hypothesis("kernel", setting, bare, {"kernel": other}, lambda rows: rows)


def _kernel_slips(trial: Trial, kernel: Any) -> Iterator[tuple[str, Kernel]]:
    gamma, width = kernel.gamma, trial.problem.n_features
    if gamma > 0:
        slips = {
            "2 gamma": 2 * gamma,
            "gamma / 2": gamma / 2,
            "1 / gamma": 1 / gamma,
            "gamma^2": gamma * gamma,
        }
        if isinstance(kernel, RBF):
            slips = {"gamma taken for sigma": 0.5 / gamma / gamma, "1 / (2 gamma)": 0.5 / gamma} | slips
        scale = Problem(trial.problem.X, formulation="one-class").kernel.parameters["gamma"]
        slips |= {"gamma ignored": 1.0, "1 / features": 1 / width, 'gamma = "scale"': scale}
        for name, other in slips.items():
            if other < np.inf:
                yield f", which is {name}", estimates.with_gamma(kernel, other)
    if isinstance(kernel, RBF | Laplacian):
        yield (
            ", with the distance not squared",
            Custom(partial(_unsquared, gamma), "exp(-gamma |x - z|)", True),
        )
        yield "", Laplacian(gamma) if isinstance(kernel, RBF) else RBF(gamma)
    else:
        for coef0 in (0.0, 1.0, -kernel.coef0):
            yield "", replace(kernel, coef0=coef0)
        yield "", replace(kernel, coef0=gamma * kernel.coef0)
        yield "", replace(kernel, gamma=1.0, coef0=1.0)
        for degree in {kernel.degree - 1, kernel.degree + 1, 2, 3} if hasattr(kernel, "degree") else ():
            if 0 < degree <= 100:
                yield "", replace(kernel, degree=degree)
        yield "", RBF(gamma)
    yield "", Linear()
    if gamma > 0 and trial.claim.alpha is not None:
        for other in _round_first(estimates.gamma(trial)):
            yield "", estimates.with_gamma(kernel, other)


def _round_first(estimate: float) -> Iterator[float]:
    """An estimate's last digits are noise, and people choose round numbers."""
    return iter(dict.fromkeys([float(f"{estimate:.3g}"), estimate]))


def _unsquared(gamma: float, X: Data, Z: Data) -> Matrix:
    place = Frame.fit(Z, centred=True).place
    return np.exp(-gamma * np.sqrt(np.abs(place(X).products(place(Z), -2, norms=1))))


def other_data(problem: Problem, bare: Claim) -> Iterator[Hypothesis]:
    if problem.kernel.supplied or problem.n_samples * problem.n_features > DENSE_ENTRIES:
        return
    X = dense(problem.X)
    claims = [bare]
    if bare.alpha is None and bare.w is not None:  # w may be in either X's units or the scaled ones.
        claims.append(
            Claim(decision_values=estimates.decision_values(problem, bare), anchored=bare.b is not None)
        )
    moves = [("scaling", *scaling) for scaling in scalings(X)] + [("rounding", *way) for way in roundings()]
    for code, words, move in moves:
        moved = move(X)
        # Once all rows are one point, any alpha at its cap is optimal, which would prove nothing.
        if np.ptp(moved, axis=0).max() > 0 and (np.abs(moved - X) > LEAST_MOVE * np.ptp(X, axis=0)).any():
            for claim in claims if code == "scaling" else claims[:1]:
                if claim.probe is not None:
                    claim = replace(claim, probe=move(dense(claim.probe)))
                yield Hypothesis(code, f"for {words}, not for X as given", claim, {"X": moved}, move)


def _single_precision(problem: Problem, bare: Claim) -> Iterator[Hypothesis]:
    if bare.alpha is None or problem.n_samples**2 > DENSE_ENTRIES or isinstance(problem.kernel, Custom):
        return
    K = problem.X if isinstance(problem.kernel, Precomputed) else problem.kernel(problem.X)
    setting = (
        "for the kernel matrix rounded to float32, as LIBSVM and scikit-learn cache it. "
        "Centre and scale the features, or lower C"
    )
    yield Hypothesis("float32", setting, bare, {"X": stored_as(np.float32, K), "kernel": Precomputed()})
