"""Interchangeable rules by which SMO chooses its pairs (proofs/smo.md, "Choosing the pair").

A rule yields the pairs of one pass. SMO steps between the yields, so the rule always sees the latest state.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field

import numpy as np

from scratchsvm.arrays import Index, Mask, Vector
from scratchsvm.errors import InputError
from scratchsvm.gram import Gram
from scratchsvm.program import Program


@dataclass
class State:
    """Where SMO stands."""

    program: Program
    gram: Gram
    tolerance: float  # A pair is worth a step if it violates by more than this.
    alpha: Vector
    scores: Vector
    b: Vector  # The running intercept of each group.
    steps: int = 0
    kinks: Vector = field(init=False)  # The intercept that would put each term on its margin.
    rising: Vector = field(init=False)  # The kink where y alpha can grow, and -inf elsewhere.
    falling: Vector = field(init=False)  # The kink where y alpha can shrink, and +inf elsewhere.

    def __post_init__(self) -> None:
        self.refresh()

    def refresh(self) -> None:
        program = self.program
        beta = program.y * self.alpha
        self.kinks = program.t - self.scores - program.ridge * beta
        self.rising = np.where(beta < program.high, self.kinks, -np.inf)
        self.falling = np.where(beta > program.low, self.kinks, np.inf)

    @property
    def free(self) -> Mask:
        return np.isfinite(self.rising) & np.isfinite(self.falling)

    def violation(self, i: int | None, j: int) -> float:
        """Return the dual's slope along this pair, in its better direction. No partner is one at kink 0."""
        if i is None:
            return float(max(self.rising[j], -self.falling[j]))
        if self.program.group[i] != self.program.group[j]:  # A step would break both equalities.
            return -np.inf
        return float(max(self.rising[i] - self.falling[j], self.rising[j] - self.falling[i]))

    def worst_pair(self) -> "Pair":
        """Return the pair that attains proofs/kkt.md, eq:violation, its rising term first."""
        if not self.program.groups:
            return None, int(np.maximum(self.rising, -self.falling).argmax())
        pairs = [(g[self.rising[g].argmax()], g[self.falling[g].argmin()]) for g in self.program.members]
        i, j = max(pairs, key=lambda pair: self.violation(*pair))
        return int(i), int(j)

    def suspects(self) -> Index:
        """Return the terms that break proofs/kkt.md, eq:kkt for the running intercept."""
        b = self.program.per_term(self.b)
        return np.flatnonzero(np.maximum(self.rising - b, b - self.falling) > self.tolerance / 2)

    def partners(self, i: int) -> Index:
        """Return the terms with which i is worth a step."""
        group = self.program.members[self.program.group[i]]
        violations = np.maximum(self.rising[i] - self.falling[group], self.rising[group] - self.falling[i])
        return np.asarray(group[violations > self.tolerance])


Pair = tuple[int | None, int]
Rule = Callable[[State, np.random.Generator], Iterator[Pair]]


def random_partner(state: State, rng: np.random.Generator) -> Iterator[Pair]:
    """Simplified SMO: pair each suspect with any other term of its group."""
    suspects = state.suspects()
    for g, group in enumerate(state.program.members):
        firsts = suspects[state.program.group[suspects] == g]
        if len(group) > 1:
            places = np.searchsorted(group, firsts) + rng.integers(1, len(group), len(firsts))
            yield from zip(firsts.tolist(), group[places % len(group)].tolist(), strict=True)


def platt(state: State, rng: np.random.Generator) -> Iterator[Pair]:
    """Platt's heuristics: one sweep over all suspects, then sweeps over the free ones until they settle."""
    suspects, before = state.suspects(), -1
    while state.steps > before:
        before = state.steps
        for i in suspects.tolist():
            partners = state.partners(i)
            free = partners[state.free[partners]]
            if len(free):  # The largest |E_i - E_j| promises the longest step.
                yield i, int(free[np.abs(state.kinks[free] - state.kinks[i]).argmax()])
            elif len(partners):
                yield i, int(rng.choice(partners))
        suspects = state.suspects()
        suspects = suspects[state.free[suspects]]


def maximal_violating_pair(state: State, rng: np.random.Generator) -> Iterator[Pair]:
    """The steepest slope."""
    yield state.worst_pair()


def second_order(state: State, rng: np.random.Generator) -> Iterator[Pair]:
    """The worst rising term, and the partner that gains most unclipped (proofs/smo.md, eq:smo-peak)."""
    i, _ = state.worst_pair()
    assert i is not None
    partners = state.partners(i)
    diagonal = state.gram.diagonal + state.program.ridge
    eta = diagonal[i] + diagonal[partners] - 2 * state.gram.block([i], partners)[0]
    with np.errstate(divide="ignore"):  # With no curvature there is no peak: the gain counts as infinite.
        promise = np.abs(state.kinks[i] - state.kinks[partners]) / np.sqrt(np.abs(eta) * (eta > 0))
    yield i, int(partners[promise.argmax()])


def no_partner(state: State, rng: np.random.Generator) -> Iterator[Pair]:
    """With no intercept there is no equality to keep, and each suspect moves alone."""
    yield from ((None, j) for j in state.suspects().tolist())


RULES: dict[str, Rule] = {
    "random": random_partner,
    "platt": platt,
    "maximal-violating": maximal_violating_pair,
    "second-order": second_order,
}


def find_rule(rule: str | Rule, program: Program) -> Rule:
    if not callable(rule) and not (isinstance(rule, str) and rule in RULES):
        raise InputError(f'There is no pair rule "{rule}". Choose from {", ".join(RULES)}.')
    if not program.groups:
        return no_partner
    return rule if callable(rule) else RULES[rule]
