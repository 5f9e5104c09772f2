"""Pose the problems of a model's parts, and tell problems apart."""

from collections.abc import Collection, Iterator
from dataclasses import asdict, replace
from typing import Any

import numpy as np

from scratchsvm.arrays import Data, Index, Vector, is_sparse
from scratchsvm.audit.claim import Case, Claim
from scratchsvm.errors import InputError
from scratchsvm.kernels import Precomputed
from scratchsvm.problem import Problem

SETTINGS = (
    *("formulation", "C", "nu", "epsilon", "intercept", "squared", "sample_weight", "class_weight"),
    *("kernel", "gamma", "sigma", "degree", "coef0"),
)
#: Parameters that differ by less than this share are one number, written or computed in two ways.
SAME_NUMBER = 1e-6
#: A model predicts a row about as slowly as it trained on it, so it is asked for few.
PROBES = 32


def refuse_unknown(given: dict[str, Any], known: Collection[str], subject: str) -> None:
    if unknown := [name for name, value in given.items() if name not in known and value is not None]:
        taken = f"It takes {', '.join(known)}." if known else "It needs no more."
        raise InputError(f'"{unknown[0]}" does not go with {subject}. {taken}')


def pair_case(problem: Problem, pair: tuple[int, int], claim: Claim) -> Case:
    """Narrow a claim about one pair of classes, whose alpha has an entry for every row, to that pair's rows."""
    if len(problem.pairs) == 1:
        return Case(problem, claim)
    rows = np.flatnonzero((problem.label == pair[0]) | (problem.label == pair[1]))
    X = problem.kernel.subset(problem.X, rows)
    own = problem.replace(
        X=X, y=problem.label[rows], sample_weight=problem.weight[rows], kernel=problem.kernel
    )
    claim = replace(claim, alpha=None if claim.alpha is None else claim.alpha[rows])
    if claim.probe is not None and isinstance(problem.kernel, Precomputed):
        claim = replace(claim, probe=claim.probe[:, rows])
    return Case(own, claim, " against ".join(map(str, problem.classes[list(pair)])), rows)


def differences(one: Problem, other: Problem) -> list[str]:
    """List how two problems differ."""
    if one is other:
        return []
    if not (same(one.X, other.X)):
        found = ["the rows or their features"]
    elif one.task == other.task and not np.array_equal(one.label, other.label):
        found = ["the labels"]
    else:
        found = ["the targets"] * (one.task == other.task == "regression" and not same(one.y, other.y))
    # C and the weights count only as their product.
    C, other_C = (getattr(p.formulation, "C", 1.0) for p in (one, other))
    same_costs = C < np.inf and same(C * one.weight, other_C * other.weight, SAME_NUMBER)
    if one.n_samples == other.n_samples and not (same_costs or same(one.weight, other.weight, SAME_NUMBER)):
        found.append("the weights of the rows")
    first, second = (
        {"formulation": p.formulation.name, "kernel": getattr(p.kernel, "label", p.kernel.name)}
        | asdict(p.formulation)
        | p.kernel.parameters
        for p in (one, other)
    )
    for name in (name for name in first if name in second and not (name == "C" and same_costs)):
        a, b = first[name], second[name]
        if a != b and not (isinstance(a, float) and np.isclose(a, b, SAME_NUMBER, 0)):
            found.append(f"{name} ({a:g} and {b:g})" if isinstance(a, float) else f"{name} ({a} and {b})")
    return found


def same(one: Data, other: Data, share: float = 0.0) -> bool:
    if one.shape != other.shape:
        return False
    if is_sparse(one) or is_sparse(other):
        return not (one != other).sum()
    return bool(np.allclose(one, other, share, 0) if share else np.array_equal(one, other))


def with_constant(X: Data, value: float) -> Data:
    """Append the feature whose weight LIBLINEAR uses as an intercept."""
    column = np.full((X.shape[0], 1), value)
    if not is_sparse(X):
        return np.hstack([X, column])
    from scipy.sparse import hstack

    return hstack([X, column], format="csr")


def probe_rows(count: int) -> Index:
    """Choose the rows at which a model's own predictions are compared with its coefficients."""
    return np.linspace(0, count - 1, min(count, PROBES)).astype(np.intp)


def linear_cases(
    problem: Problem, claims: list[Claim], constant: float | None, rest_weight: Vector
) -> Iterator[Case]:
    """Pose a linear model's one program, or one for each class against the rest, whose rows weigh `rest_weight`.

    With a `constant`, the intercept is the weight of one more feature of that value.
    """
    if constant:
        own, claims = (
            problem.replace(X=with_constant(problem.X, constant)),
            [_absorbed(c, constant) for c in claims],
        )
    else:
        own = problem
    if len(claims) == 1:
        yield Case(own, claims[0], constant=constant)
        return
    for label, claim in zip(np.unique(problem.y), claims, strict=True):
        chosen = problem.y == label
        one = own.replace(y=chosen, sample_weight=np.where(chosen, problem.weight, rest_weight))
        yield Case(one, claim, f"{label} against the rest", constant=constant)


def _absorbed(claim: Claim, constant: float) -> Claim:
    assert claim.w is not None and claim.b is not None
    probe = None if claim.probe is None else with_constant(claim.probe, constant)
    return replace(claim, w=np.append(claim.w, claim.b / constant), b=None, probe=probe)
