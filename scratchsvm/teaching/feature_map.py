"""The polynomial kernel's explicit feature map, beside the kernel's value (proofs/kernels.md, eq:square-map)."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction
from itertools import combinations_with_replacement

from scratchsvm.kernels import Polynomial
from scratchsvm.rational import read
from scratchsvm.teaching.case import Case
from scratchsvm.teaching.document import Block, Formulas, Heading, Table
from scratchsvm.teaching.notation import given, in_full

#: A map with more coordinates than this is counted, not listed.
LISTED = 36


@dataclass(frozen=True)
class Monomial:
    """One coordinate of the map: sqrt(weight) times a product of features."""

    weight: Fraction
    features: tuple[int, ...]

    def at(self, x: Sequence[float]) -> Fraction:
        return math.prod((read(x[k], "decimal") for k in self.features), start=Fraction(1))

    def __str__(self) -> str:
        return " ".join(f"u_{k + 1}" + f"^{n}" * (n > 1) for k, n in Counter(self.features).items()) or "1"


def monomials(kernel: Polynomial, features: int) -> list[Monomial]:
    """Expand (gamma x.z + coef0)^degree by the multinomial theorem."""
    gamma, coef0, found = read(kernel.gamma, "decimal"), read(kernel.coef0, "decimal"), []
    for degree in range(kernel.degree, -1 if coef0 else kernel.degree - 1, -1):
        for chosen in combinations_with_replacement(range(features), degree):
            repeats = math.prod(map(math.factorial, Counter(chosen).values()))
            ways = math.perm(kernel.degree, degree) // repeats
            found.append(Monomial(ways * gamma**degree * coef0 ** (kernel.degree - degree), chosen))
    return found


def feature_map(case: Case) -> list[Block]:
    kernel, features = case.program.kernel, case.problem.n_features
    if not isinstance(kernel, Polynomial):
        return []
    size = math.comb(features + kernel.degree - (kernel.coef0 == 0), kernel.degree)
    words = f"Multiplied out, the kernel is a sum over {size:,} monomials `p`, each with a weight `c`. "
    if kernel.psd:
        words += "So `phi(u)` has one coordinate for each, `sqrt(c) p(u)`. The kernel never builds them."
    else:
        words += "Some weights are negative, so no real `phi` gives this kernel at all points."
    blocks: list[Block] = [Heading("The feature map"), words]
    if size > LISTED or not case.x:
        return blocks
    # Rows with the fewest zeros, which would blank the products.
    points = dict(zip(case.rows, case.x, strict=True))
    chosen = sorted(sorted(points, key=lambda row: points[row].count(0))[:2])
    i, j = chosen[0], chosen[-1]
    x, z = points[i], points[j]
    terms = [(p, (p.weight, p.at(x), p.at(z))) for p in monomials(kernel, features)]
    rows = [[f"`{p}`", *(f"`{given(v)}`" for v in (*values, math.prod(values)))] for p, values in terms]
    total = sum(math.prod(values) for _, values in terms)
    value, sign = case.kernel(case.rows.index(i), case.rows.index(j)), "=" if in_full(total) else "~"
    lines = [
        ("by the map", f"phi(x_{i}) . phi(x_{j}) {sign} {given(total)}"),
        ("by the kernel", f"k(x_{i}, x_{j}) {sign} {given(value)}"),
    ]
    return [
        *blocks,
        Table(["`p`", "`c`", f"`p(x_{i})`", f"`p(x_{j})`", "product"], rows, left=1),
        Formulas(lines),
    ]
