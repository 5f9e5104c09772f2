"""Pose the problems of a model's parts, and tell problems apart."""

from collections.abc import Collection
from dataclasses import asdict, replace
from typing import Any

import numpy as np

from scratchsvm.arrays import Data, is_sparse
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


def against_the_rest(problem: Problem, positive: int, weight: Any, claim: Claim) -> Case:
    own = problem.replace(y=problem.label == positive, sample_weight=weight)
    return Case(own, claim, f"{problem.classes[positive]} against the rest")


def differences(one: Problem, other: Problem) -> list[str]:
    """List how two problems differ."""
    if one is other:
        return []
    if not (_same(one.X, other.X) and np.array_equal(one.label, other.label)):
        found = ["the rows or their features"]
    else:
        found = ["the targets"] * (one.task == other.task == "regression" and not _same(one.y, other.y))
    if one.n_samples == other.n_samples and not _same(one.weight, other.weight, SAME_NUMBER):
        found.append("the weights of the rows")
    first, second = (
        {"formulation": p.formulation.name, "kernel": getattr(p.kernel, "label", p.kernel.name)}
        | asdict(p.formulation)
        | p.kernel.parameters
        for p in (one, other)
    )
    for name in (name for name in first if name in second):
        a, b = first[name], second[name]
        if a != b and not (isinstance(a, float) and np.isclose(a, b, SAME_NUMBER, 0)):
            found.append(f"{name} ({a:g} and {b:g})" if isinstance(a, float) else f"{name} ({a} and {b})")
    return found


def _same(one: Data, other: Data, share: float = 0.0) -> bool:
    if one.shape != other.shape:
        return False
    if is_sparse(one) or is_sparse(other):
        return not (one != other).sum()
    return bool(np.allclose(one, other, share, 0) if share else np.array_equal(one, other))
