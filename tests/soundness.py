"""Hold float certificates against exact answers. For a long run:  python tests/soundness.py 100000 [SEED]"""

import sys
from collections import Counter
from fractions import Fraction

import numpy as np
from scipy.sparse import csr_array

from scratchsvm import InputError, Problem, solve
from scratchsvm.exact_gram import expansion
from scratchsvm.rational import fraction
from scratchsvm.solution import Solution
from scratchsvm.verify.bounds import certify
from scratchsvm.verify.decision import optimal_values

FORMULATIONS = ["c-svc", "c-svc", "nu-svc", "epsilon-svr", "nu-svr", "one-class"]


def extreme(rng, largest):
    """1 half of the time, and otherwise a power of ten from 10^-largest to 10^largest."""
    return 1.0 if rng.random() < 0.5 else 10.0 ** rng.uniform(-largest, largest)


def random_problem(rng):
    n, d = rng.integers(2, 16), rng.integers(1, 5)
    X = rng.integers(-2, 3, (n, d)).astype(float) if rng.random() < 0.3 else rng.normal(size=(n, d))
    X = X[rng.integers(n, size=n)] if rng.random() < 0.2 else X
    y = np.r_[-1, 1, rng.choice([-1, 1], n - 2)]
    scale = extreme(rng, 9)
    X = (X + (rng.random() < 0.4) * 3 * y[:, None] + (rng.random() < 0.25) * 10.0 ** rng.integers(9)) * scale
    formulation = rng.choice(FORMULATIONS)
    if "svr" in formulation:
        y = (rng.normal(size=n) + (rng.random() < 0.2) * 1e7) * extreme(rng, 4)
    kernel = rng.choice(["linear", "linear", "poly", "rbf", "rbf", "laplacian"])
    return Problem(
        csr_array(X) if rng.random() < 0.1 else X,
        y,
        formulation=formulation,
        kernel=kernel,
        gamma=extreme(rng, 6) / scale ** (1 if kernel == "laplacian" else 2),
        degree=rng.integers(1, 4),
        coef0=rng.choice([0, 0.7]),
        C=np.inf if formulation == "c-svc" and rng.random() < 0.2 else extreme(rng, 10),
        nu=rng.choice([0.5, 1, rng.uniform(0.01, 1)]),
        epsilon=rng.choice([0, 0.1]),
        sample_weight=np.r_[1, 1, rng.choice([0, 0.1, 1, 3], n - 2)] if rng.random() < 0.4 else None,
        intercept=formulation not in ("c-svc", "epsilon-svr") or rng.random() < 0.85,
    )


def candidates(rng, program, best):
    """Yield solutions from the rounded optimum to junk."""
    alpha, count = best.kkt.alpha, len(program)
    size = alpha.max() or 1.0
    inside = (alpha > 0) & (alpha < program.cap)
    yield Solution(alpha)
    yield Solution(alpha, best.intercepts, best.w)
    for noise in 10.0 ** rng.uniform(-17, -6, 6):
        yield Solution(alpha * (1 + inside * noise * rng.normal(size=count)))
    for noise in 10.0 ** rng.uniform(-16, 1, 6):
        w = None if best.w is None else best.w * (1 + noise * rng.normal(size=len(best.w)))
        yield Solution(alpha + size * noise * rng.normal(size=count), w=w if rng.random() < 0.5 else None)
    yield Solution(alpha, coef=best.coef * (1 + extreme(rng, 12) * rng.normal(size=len(best.coef))))
    yield Solution(np.zeros(count), np.zeros(program.groups))
    yield Solution(np.where(rng.random(count) < 0.5, program.cap, 0))
    yield Solution(rng.normal(size=count) * 10.0 ** rng.uniform(-320, 308))
    yield Solution(np.where(rng.random(count) < 0.3, rng.choice([np.nan, np.inf, -np.inf]), alpha))
    yield Solution(alpha, np.full(program.groups, np.nan), None if best.w is None else best.w + np.inf)


def meets(interval, lower, upper):
    return float(interval.lower) <= upper and lower <= float(interval.upper)


def misses(program, found, truth, probe, true_values):
    """Yield the name of each enclosure that excludes the exact answer."""
    if not meets(found.objective, truth.lower, truth.upper):
        yield "objective"
    for g in range(program.groups):
        if not (meets(found.lowest[g], *truth.lowest[g]) and meets(found.highest[g], *truth.highest[g])):
            yield "intercepts"
    if (
        found.radius < np.inf
        and distance_squared(program, found, truth) > (Fraction(found.radius) + truth.radius) ** 2
    ):
        yield "w"
    low, high = truth.squared_norm
    if (found.norm.upper < np.inf and (Fraction(found.norm.upper) + truth.radius) ** 2 < low) or (
        max(Fraction(found.norm.lower) - truth.radius, 0) ** 2 > high
    ):
        yield "norm"
    for enclosure, b in zip(optimal_values(program, found, probe), truth.intercepts or [0], strict=True):
        for i, value in enumerate(true_values):
            slack = 0 if truth.is_exact else (abs(value) + abs(b) + 1) / 10**25
            if not meets(enclosure[i], value + b - slack, value + b + slack):
                yield "decision value"


def distance_squared(program, found, truth):
    if found.w is not None:
        return sum((Fraction(own) - true) ** 2 for own, true in zip(found.w, truth.w, strict=True))
    apart = [Fraction(own) - true for own, true in zip(found.coef, truth.coef, strict=True)]
    values, errors = expansion(program.kernel, program.X, apart, program.X)
    return sum(a * fraction(v) - abs(a) * fraction(e) for a, v, e in zip(apart, values, errors, strict=True))


def trial(seed):
    """Certify twenty candidates for one problem, and count the statuses and the misses."""
    rng, counts = np.random.default_rng(seed), Counter()
    try:
        problem = random_problem(rng)
    except InputError:  # Overflow, refused by name.
        return counts
    best, program = solve(problem, "exact").certificate, problem.program()
    assert best.status in ("optimal", "infeasible"), f"seed {seed}: the exact solver failed on {problem}"
    if best.status == "infeasible":
        if program.hard:
            counts["missed infeasibility"] += (
                certify(program, Solution(rng.random(len(program)))).objective.upper < np.inf
            )
        return counts
    probe = problem.X[:2] * 1.25
    true_values = [
        fraction(value) for value in expansion(program.kernel, program.X, best.exact.coef, probe)[0]
    ]
    certificates = [certify(program, candidate) for candidate in candidates(rng, program, best)]
    for found in [*certificates, best]:
        counts[found.status] += found is not best
        counts.update(f"missed {name}" for name in misses(program, found, best.exact, probe, true_values))
    return +counts


def missed(counts):
    return {name: count for name, count in counts.items() if name.startswith("missed") and count}


if __name__ == "__main__":
    total, seed = Counter(), int(sys.argv[2]) if len(sys.argv) > 2 else 0
    while total["optimal"] + total["approximate"] < int(sys.argv[1]):
        total += (counts := trial(seed))
        if missed(counts):
            print(f"seed {seed}: {missed(counts)}")
        seed += 1
    print(f"{dict(total)}; {sum(missed(total).values())} misses")
    sys.exit(bool(missed(total)))
