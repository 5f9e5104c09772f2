"""Check a proof file with the standard library alone:  python check_proof.py PROOF.json

This is deliberately a second implementation, which imports nothing of scratchsvm. It rests on weak duality
(kkt.md, eq:gap-identity): a feasible alpha bounds the optimum from below, and any (w, b) bounds it from above.
All arithmetic is in fractions, but for exp, which `decimal` rounds correctly and whose error is carried along.
"""

import json
import sys
from decimal import Context, Decimal
from fractions import Fraction
from itertools import combinations

KEYS = {"X", "y", "formulation", "C", "nu", "epsilon", "intercept", "squared", "kernel", "sample_weight"}
PARAMETERS = {"linear": [], "precomputed": [], "rbf": ["gamma"], "laplacian": ["gamma"]}
PARAMETERS |= {"sigmoid": ["gamma", "coef0"], "poly": ["gamma", "coef0", "degree"]}
ROUNDED_OUTWARD = (("lower", "ROUND_FLOOR"), ("upper", "ROUND_CEILING"))


def require(condition, reason):
    if not condition:
        raise ValueError(reason)


def dot(u, v):
    return sum(a * b for a, b in zip(u, v, strict=True) if a and b)


def make_kernel(spec, X, number, digits):
    """Return k(i, j), a bound on its error, and whether it is positive semidefinite by construction."""
    name, context = spec["name"], Context(prec=digits)
    gamma, coef0, degree = number(spec.get("gamma", 1)), number(spec.get("coef0", 0)), spec.get("degree", 3)
    require(
        set(spec) == {"name", *PARAMETERS[name]}, "the kernel must state its own parameters, and no others"
    )
    require(gamma >= 0 and isinstance(degree, int) and degree >= 0, "bad kernel parameters")

    def exp(t):  # For t <= 0. Rounding t, exp and the result each costs less than 10^(1 - digits).
        value = context.exp(context.divide(Decimal(t.numerator), Decimal(t.denominator)))
        return Fraction(int(value.scaleb(digits, context)), 10**digits)

    def tanh(t):
        e = exp(-2 * abs(t))
        return (1 - e) / (1 + e) * (1 if t > 0 else -1)

    formula = {
        "linear": dot,
        "poly": lambda x, z: (gamma * dot(x, z) + coef0) ** degree,
        "rbf": lambda x, z: exp(-gamma * sum((a - b) ** 2 for a, b in zip(x, z, strict=True))),
        "laplacian": lambda x, z: exp(-gamma * sum(abs(a - b) for a, b in zip(x, z, strict=True))),
        "sigmoid": lambda x, z: tanh(gamma * dot(x, z) + coef0),
    }
    if name == "precomputed":
        require([list(column) for column in zip(*X, strict=True)] == X, "the kernel matrix is not symmetric")
        return lambda i, j: X[i][j], 0, False
    error = (
        0 if name in ("linear", "poly") or (name != "sigmoid" and not gamma) else Fraction(100, 10**digits)
    )
    return lambda i, j: formula[name](X[i], X[j]), error, coef0 >= 0 and not (name == "sigmoid" and gamma)


def pose(problem, classes, number):
    """Return the terms (row, y, m, cost, group), each group's d, and whether the margin is hard (reductions.md)."""
    form, hard = problem.get("formulation", "c-svc"), problem.get("C") == "inf"
    require(form in ("c-svc", "nu-svc", "epsilon-svr", "nu-svr", "one-class"), "unknown formulation")
    require(not hard or form in ("c-svc", "epsilon-svr"), "this formulation has no hard margin")
    require(set(problem) <= KEYS, "the problem has an unknown key")
    require(
        problem.get("intercept", True) is True or form in ("c-svc", "epsilon-svr"), "it needs an intercept"
    )
    require(hard or not problem.get("squared"), "the squared hinge is not covered")
    C = 1 if hard or form in ("nu-svc", "one-class") else number(problem["C"])
    epsilon = number(problem["epsilon"]) if form == "epsilon-svr" else 0
    weights = [number(w) for w in problem.get("sample_weight", [1] * len(problem["X"]))]
    require(C > 0 and min(weights) >= 0 and len(weights) == len(problem["X"]), "bad costs")
    rows = [i for i, w in enumerate(weights) if w and (not classes or problem["y"][i] in classes)]
    if form.endswith("svr"):
        terms = [(i, y, y * number(problem["y"][i]) - epsilon) for y in (1, -1) for i in rows]
    else:
        terms = [
            (i, -1 if classes and problem["y"][i] == classes[0] else 1, int(form == "c-svc")) for i in rows
        ]
    terms = [(i, y, m, C * weights[i], int(form.startswith("nu") and y < 0)) for i, y, m in terms]
    if form in ("c-svc", "epsilon-svr"):
        return terms, [0] * problem.get("intercept", True), hard
    total = C * number(problem["nu"]) * sum(weights[i] for i in rows)
    room = 2 * min(sum(cost for _, y, _, cost, _ in terms if y == sign) for sign in (1, -1))
    if room < total <= room * (1 + Fraction(1, 2**51)):  # The doubles next to the largest nu stand for it.
        total = room
    return terms, [total] if form == "one-class" else [total / 2, -total / 2], hard


def semidefinite(k, error, rows):
    """Eliminate in K - n error I, which is semidefinite only if the true matrix is."""
    K = [[k(i, j) - len(rows) * error * (i == j) for j in rows] for i in rows]
    while K:
        (pivot, *first), *rest = K
        if pivot < 0 or (pivot == 0 and any(first)):
            return False
        K = [
            [a - (row[0] * b / pivot if pivot else 0) for a, b in zip(row[1:], first, strict=True)]
            for row in rest
        ]
    return True


def check_part(part, terms, d, hard, X, kernel):
    """Check the claim about one program, and return it in words."""
    (k, error, psd), (rows, y, m, cost, group) = kernel, zip(*terms, strict=True)
    if part["claim"] == "nu-too-large":
        room = [sum(c for c, own in zip(cost, group, strict=True) if own == g) for g in range(len(d))]
        require(any(abs(total) > most for total, most in zip(d, room, strict=True)), "nu is feasible")
        return "nu is too large: no alpha is feasible"
    alpha = [Fraction(a) for a in part["vector" if part["claim"] == "nonconvex" else "alpha"]]
    beta = alpha if part["claim"] == "nonconvex" else [a * sign for a, sign in zip(alpha, y, strict=True)]
    first, coef = {}, {}  # Repeated rows are one point, so their coefficients may cancel with no error.
    for i, value in zip(rows, beta, strict=True):
        point = first.setdefault(tuple(X[i]), i)
        coef[point] = coef.get(point, 0) + value
    values = {i: sum(c * k(j, i) for j, c in coef.items() if c) for i in coef}
    g, slack = [values[first[tuple(X[i])]] for i in rows], error * sum(map(abs, coef.values()))
    squared_norm = dot(beta, g) + slack * sum(map(abs, beta))  # At least |w|^2, for w = sum beta_i phi_i.
    sums = [sum(b for b, own in zip(beta, group, strict=True) if own == index) for index in range(len(d))]
    if part["claim"] == "nonconvex":
        require(squared_norm < 0, "the vector does not show the kernel indefinite")
        return "the kernel is indefinite"

    psd = psd or (part["claim"] == "infeasible" and not any(coef.values()))  # Then no function can part them.
    require(psd or semidefinite(k, error, list(coef)), "the kernel is not shown to be positive semidefinite")
    require(
        all(a >= 0 and (hard or a <= c) for a, c in zip(alpha, cost, strict=True)), "alpha leaves its box"
    )
    require(sums == d, "alpha breaks an equality constraint")
    if part["claim"] == "infeasible":
        require(hard and squared_norm <= 0 < dot(alpha, m), "alpha is not a ray along which the dual grows")
        return "no hard margin exists"

    require(part["claim"] == "bounds" and len(part["intercepts"]) == len(d), "unknown claim")
    require(
        Fraction(part["lower"]) <= dot(alpha, m) - squared_norm / 2, "the lower bound is above the dual value"
    )
    b, t = (
        [Fraction(value) for value in part["intercepts"]],
        Fraction(part["scale"]),
    )  # The primal point is t (w, b).
    f = [value + (b[own] if b else 0) for value, own in zip(g, group, strict=True)]
    short = [
        max(0, margin - sign * t * value + abs(t) * slack)
        for margin, sign, value in zip(m, y, f, strict=True)
    ]
    require(not (hard and any(short)), "a point lies inside the hard margin")
    primal = t * t * squared_norm / 2 + dot(cost, short) + t * dot(d, b)
    require(Fraction(part["upper"]) >= primal, "the upper bound is below the primal value")
    ends = (Context(30, way).divide(*Fraction(part[end]).as_integer_ratio()) for end, way in ROUNDED_OUTWARD)
    return "{} <= optimum <= {}".format(*ends)


def check(proof):
    """Return what the proof shows, a line for each pair of classes, or raise ValueError."""
    require((proof["format"], proof["version"]) == ("scratchsvm-proof", 1), "not a proof of version 1")
    number = {"double": lambda v: Fraction(float(v)), "decimal": lambda v: Fraction(repr(v))}[
        proof["reading"]
    ]
    problem, pairs = proof["problem"], [()]
    X = [[number(value) for value in row] for row in problem["X"]]
    if problem.get("formulation", "c-svc").endswith("svc"):
        weighted = zip(problem["y"], problem.get("sample_weight", [1] * len(X)), strict=True)
        pairs = list(combinations(sorted({label for label, weight in weighted if weight}), 2))
    require(pairs and len(pairs) == len(proof["parts"]), "there must be one part for each pair of classes")
    lines = []
    for classes, part in zip(pairs, proof["parts"], strict=True):
        kernel = make_kernel(problem["kernel"], X, number, part.get("digits", 50))
        shown = check_part(part, *pose(problem, classes, number), X, kernel)
        lines.append(f"{classes[0]!r} against {classes[1]!r}: {shown}" if classes else shown)
    return lines


if __name__ == "__main__":
    sys.set_int_max_str_digits(0)
    if len(sys.argv) != 2:
        sys.exit("usage: python check_proof.py PROOF.json")
    try:
        with open(sys.argv[1], "rb") as file:
            print("VERIFIED", *check(json.load(file)), sep="\n")
    except (
        ValueError,
        LookupError,
        TypeError,
        AttributeError,
        ArithmeticError,
        OSError,
        RecursionError,
    ) as error:
        sys.exit(f"REJECTED: {'missing or unknown entry ' * isinstance(error, LookupError)}{error}")
