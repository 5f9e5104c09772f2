"""Stochastic subgradient descent: Pegasos, with a true intercept (proofs/subgradient.md, eq:pegasos).

At time t, look at one term i, and let a = C_i if it is inside its margin, and 0 if not:

    w <- (1 - 1/t) w + (n/t) a y_i phi_i          so t w / n is a plain sum, and nothing need be rescaled
    b <- b + rate (a y_i - the term's share of d)  and b is not shrunk

Features are measured from their mean mu. That changes only the meaning of b, but without it w and b would have
to creep together along a narrow valley whenever the data lie off the origin.
"""

from collections.abc import Iterator
from itertools import count

import numpy as np

from scratchsvm.arrays import Vector
from scratchsvm.errors import DeclinedError
from scratchsvm.gram import Gram
from scratchsvm.program import Program
from scratchsvm.solvers.steps import Step, feature_spread, shortfall_scale
from scratchsvm.solvers.weights import zero_weights

#: The first, wild steps are never forgotten, only outweighed, so Pegasos is asked for less than the full batch.
TOLERANCE = 5e-3


def default_passes(program: Program) -> int:
    """Enough for half a million single-term updates, within limits that suit very few and very many terms."""
    return max(min(500_000 // len(program), 5_000), 20)


def passes(program: Program, seed: int) -> Iterator[Step]:
    """Yield the start, and then the point after each shuffled pass over the terms."""
    if program.squared:
        raise DeclinedError(
            "Pegasos needs a loss of bounded slope: on the squared hinge its first steps grow without limit. "
            "Use the full-batch method."
        )
    n, y, rng = len(program), program.y, np.random.default_rng(seed)
    gram = program.gram()
    total, reported = zero_weights(program, gram), zero_weights(program, gram)
    spread = feature_spread(gram)
    reach = shortfall_scale(program, spread) / program.cost.sum()
    group_cost = np.bincount(program.group, program.cost)[program.group]
    share = program.per_term(program.d) * program.cost / group_cost
    lean = _products_with_mean(program, gram)
    columns = (y, program.m, program.cost, program.group, share, lean, lean - lean.mean())
    terms = list(zip(*(column.tolist() for column in columns), strict=True))

    # t w / n = total - imbalance mu, and `along_mean` is <total, mu>.
    t, imbalance, along_mean = 0, 0.0, 0.0
    b = program.best_intercepts(np.zeros(n)).tolist() or [0.0]
    hits, previous, alpha = np.zeros(n), np.zeros(n), program.feasible_start()
    for number in count():
        reported.add(y * (alpha - previous))
        scores = reported.scores()
        yield Step(program, number, gram.evaluations, alpha, scores)
        for i in rng.permutation(n).tolist():
            y_i, m_i, C_i, g, share_i, lean_i, centred_lean_i = terms[i]
            score = (total.score(i) - along_mean - imbalance * centred_lean_i) * n / max(t, 1)
            pull = y_i * C_i if y_i * (score + b[g]) < m_i else 0.0
            if pull:
                hits[i] += 1
                total.add_term(i, pull)
            t, imbalance, along_mean = t + 1, imbalance + pull - share_i, along_mean + pull * lean_i
            if program.groups:  # The first part keeps pace with w; the second can travel any distance.
                b[g] += (spread * n / t + reach * (n / t) ** 0.5) * (pull - share_i)
        previous, alpha = alpha, _balanced(program, program.cost * hits / (number + 1))


def _products_with_mean(program: Program, gram: Gram) -> Vector:
    """Return <mu, phi_i>. With no intercept the origin matters, and mu is 0."""
    mean = zero_weights(program, gram)
    mean.add(np.full(len(program), 1 / len(program) if program.groups else 0.0))
    return mean.scores()


def _balanced(program: Program, alpha: Vector) -> Vector:
    """Restore the equalities, which the passes meet only in the limit. Free terms give way first."""
    beta = program.y * alpha
    for members, d in zip(program.members, program.d, strict=True):
        for movable in (members[(alpha[members] > 0) & (alpha < program.cost)[members]], members):
            missing = d - beta[members].sum()
            room = (program.high if missing > 0 else program.low)[movable] - beta[movable]
            if room.any():
                beta[movable] += room * min(missing / room.sum(), 1)
    return np.abs(beta)
