"""Which terms a round works on (proofs/fast-solvers.md, "Choosing the working set")."""

from collections.abc import Callable

import numpy as np

from scratchsvm.arrays import Index, Mask, Vector

#: A round lets this many terms leave their bounds; more would cost more a term in the factorisations.
ENTERING = 200
#: Up to this many free terms all take part in every round.
ALWAYS_WHOLE = 250
#: The share of a partial round that is drawn from one neighbourhood.
LOCAL_SHARE = 0.7
#: A whole round's cost grows about as this power of its size: between gathering and factoring.
COST_POWER = 2.5
SKI = 0.5


class Selector:
    """Alternates cheap partial rounds with whole ones, which hold every free term and converge at once."""

    def __init__(self, largest: int, nearness: Callable[[int, Index], Vector]) -> None:
        self.largest, self.nearness = largest, nearness
        self.random = np.random.default_rng(0)
        self.spent = 0.0  # Partial rounds since the last whole one.

    def choose(self, violation: Vector, free: Mask) -> tuple[Index, bool]:
        """Return the terms, and whether all the free ones are among them."""
        inside, outside = free.nonzero()[0], ((violation > 0) > free).nonzero()[0]
        size = ALWAYS_WHOLE + ENTERING
        # Buy a whole round once the partial ones have cost a like amount: neither can then waste much.
        due = self.spent > SKI * (len(inside) / size) ** COST_POWER and len(inside) < self.largest
        if due or len(inside) <= ALWAYS_WHOLE:
            entering = min(max(ENTERING, len(inside) // 2), max(self.largest - len(inside), 1))
            self.spent = 0.0 if len(outside) > len(inside) // 8 else np.inf
            return np.concatenate([inside, self._draw(outside, violation, entering)]), True
        self.spent += len(outside) < len(inside)
        pool = np.concatenate([inside, self._draw(outside, violation, max(ENTERING, len(inside)))])
        if len(pool) <= size:
            return pool, True
        # Neighbours in feature space can trade multipliers at little cost, so they must move together.
        local = int(LOCAL_SHARE * size)
        order = np.argpartition(-self.nearness(self._draw(pool, violation, 1)[0], pool), local)
        return np.append(pool[order[:local]], self._draw(pool[order[local:]], violation, size - local)), False

    def _draw(self, terms: Index, violation: Vector, count: int) -> Index:
        """Draw at random, favouring large violations: the very largest lie together and repeat each other."""
        if len(terms) <= count:
            return terms
        keys = self.random.standard_exponential(len(terms)) ** 2 / violation[terms]
        return terms[keys.argpartition(count)[:count]]
