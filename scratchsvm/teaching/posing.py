"""The first half of a worked solution: the data, the primal, its Lagrangian and the dual."""

from collections.abc import Sequence
from itertools import combinations_with_replacement

from scratchsvm.teaching.case import FEW_FEATURES, FEW_TERMS, Case
from scratchsvm.teaching.document import Block, Formulas, Heading, Table, Verbatim
from scratchsvm.teaching.notation import combination, given, number
from scratchsvm.teaching.words import feature_names, name_of

#: The data are listed in full up to this many terms.
LISTED = 40

_KERNELS = {
    "linear": "x . z",
    "poly": "({gamma} * x . z + {coef0})^{degree}",
    "rbf": "exp(-{gamma} |x - z|^2)",
    "laplacian": "exp(-{gamma} |x - z|_1)",
    "sigmoid": "tanh({gamma} * x . z + {coef0})",
}
_TWO_TERMS = "Each row gives two terms: one with `y = 1` holds `f` up, and one with `y = -1` holds it down. "
_REDUCTIONS = {
    "epsilon-svr": _TWO_TERMS + "For a target `z` they ask for the margin `m = y z - epsilon`.",
    "nu-svr": _TWO_TERMS
    + "For a target `z` they ask for the margin `m = y z`. The first kind has the intercept "
    "`b_1 = b + epsilon` and the second `b_2 = b - epsilon`, which makes the tube's width a variable.",
    "nu-svc": "Positive rows have the intercept `b_1 = b - rho` and negative rows `b_2 = b + rho`, which makes the "
    "margin `rho` a variable. Each row then asks for `m = 0` and costs its weight.",
    "one-class": "Every row has `y = 1`, asks for `m = 0` and costs its weight. The offset is `rho = -b`.",
}


def data(case: Case, names: Sequence[str] | None) -> list[Block]:
    problem = case.problem
    blocks: list[Block] = [Heading("The data")]
    sides = [name_of(problem.classes.tolist()[k]) for k in case.pair] if len(problem.classes) else []
    if sides and sides != ["-1", "1"]:
        blocks.append(
            Table(["class", "`y`"], [[Verbatim(sides[0]), "`-1`"], [Verbatim(sides[1]), "`1`"]], left=1)
        )
    if problem.formulation.name in _REDUCTIONS:
        blocks.append(_REDUCTIONS[problem.formulation.name])
    columns: list[tuple[str, Sequence[object]]] = [("`i`", case.index)]
    columns += [("row", case.rows)] * (problem.task == "regression")
    if case.x:
        columns += zip(
            map(Verbatim, feature_names(problem, names, FEW_FEATURES)), zip(*case.x, strict=True), strict=True
        )
    columns += [("`y_i`", case.y)] + [("`m_i`", case.m)] * (not case.textbook)
    columns += [("`C_i`", case.cap)] * (_cost(case) == "C_i")
    rows = [[f"`{given(values[k])}`" for _, values in columns] for k in case.terms[:LISTED]]
    blocks.append(Table([name for name, _ in columns], rows))
    if len(case.terms) > LISTED:
        blocks.append(f"These are the first {LISTED} of {len(case.terms)} terms.")
    return blocks


def _cost(case: Case) -> str:
    return "C" if len(set(case.cap)) == 1 else "C_i"


def _phi(case: Case) -> str:
    return "x_i" if case.linear else "phi(x_i)"


def _asked(case: Case) -> str:
    return "1" if case.textbook else "m_i"


def _decision(case: Case) -> str:
    return f"w . {_phi(case)}" + ("", " + b", " + b_g")[case.program.groups]


def _objective(case: Case) -> str:
    slack = "" if case.program.hard else "sum_i C_i xi_i" if _cost(case) == "C_i" else "C sum_i xi_i"
    prices = zip(map(number, case.d), ("b",) if len(case.d) == 1 else ("b_1", "b_2"), strict=False)
    return combination([("1/2", "|w|^2"), ("1" if slack else "0", slack), *prices])


def primal(case: Case) -> list[Block]:
    hard, kernel = case.program.hard, case.program.kernel
    words = (
        "Every term must reach its margin."
        if hard
        else "A term may fall short of its margin by a slack `xi_i`"
    )
    if not hard:
        words += (
            f", at the price `C = {given(case.cap[0])}`." if _cost(case) == "C" else ", at its price `C_i`."
        )
    if not case.linear:
        words += " The map `phi` is known only through the kernel, `k(x, z) = phi(x) . phi(z)`."
    constraint = f"y_i ({_decision(case)}) >= {_asked(case)}" + " - xi_i,  xi_i >= 0" * (not hard)
    lines = [("minimise", _objective(case)), ("subject to", constraint)]
    if not kernel.supplied and not case.linear:
        formula = _KERNELS[kernel.name].format(**{name: given(v) for name, v in kernel.parameters.items()})
        lines.append(
            ("where", "k(x, z) = " + formula.replace("(1 * ", "(").replace(" + 0)", ")").replace("+ -", "- "))
        )
    blocks: list[Block] = [Heading("The primal"), words, Formulas(lines)]
    if case.linear and case.few and case.x:
        blocks += ["With the data put in:", Formulas([_constraint(case, k, case.x[k]) for k in case.terms])]
    return blocks


def _constraint(case: Case, k: int, x: list[float]) -> tuple[str, str]:
    y, b = case.y[k], case.intercept(k)
    left = [(given(y * value), f"w_{feature + 1}") for feature, value in enumerate(x)] + [(str(y), b)] * bool(
        b
    )
    right = [(given(case.m[k]), "")] + [("-1", f"xi_{case.index[k]}")] * (not case.program.hard)
    return f"i = {case.index[k]}:", f"{combination(left)} >= {combination(right)}"


def lagrangian(case: Case) -> list[Block]:
    hard, groups = case.program.hard, case.program.groups
    shortfall = f"{_asked(case)}{' - xi_i' * (not hard)} - y_i ({_decision(case)})"
    formula = f"L = {_objective(case)} + sum_i alpha_i ({shortfall}){' - sum_i mu_i xi_i' * (not hard)}"
    words = "Each margin gets a multiplier `alpha_i >= 0`" + ", and each slack `mu_i >= 0`" * (not hard)
    zeros = [("in w:", f"w = sum_i alpha_i y_i {_phi(case)}")]
    if groups == 1:
        zeros.append(("in b:", f"sum_i y_i alpha_i = {number(case.d[0])}"))
    elif groups == 2:
        sides = zip(("b1, over positive terms", "b2, over negative terms"), case.d, strict=True)
        zeros += [(f"in {side}:", f"sum_i y_i alpha_i = {number(d)}") for side, d in sides]
    if not hard:
        zeros.append(("in the slacks:", f"alpha_i + mu_i = {_cost(case)}"))
    return [
        Heading("The Lagrangian"),
        f"{words}.",
        Formulas([("", formula)]),
        "At its minimum, every derivative is zero.",
        Formulas(zeros),
    ]


def dual(case: Case) -> list[Block]:
    gains = "sum_i alpha_i" if case.textbook else "sum_i m_i alpha_i"
    product = "x_i . x_j" if case.linear else "k(x_i, x_j)"
    lines = [
        ("maximise", f"{gains} - 1/2 sum_i sum_j alpha_i alpha_j Q_ij"),
        ("where", f"Q_ij = y_i y_j {product}"),
        ("subject to", "alpha_i >= 0" if case.program.hard else f"0 <= alpha_i <= {_cost(case)}"),
    ]
    for members, d in zip(case.program.members, case.d, strict=True):
        signed = combination((str(case.y[k]), case.alpha(k)) for k in members.tolist())
        lines.append(("and", f"{signed if len(members) <= FEW_TERMS else 'sum_i y_i alpha_i'} = {number(d)}"))
    blocks: list[Block] = [
        Heading("The dual"),
        "Put these back into `L`, and only `alpha` is left.",
        Formulas(lines),
    ]
    if case.few:
        Q = {}
        for i, j in combinations_with_replacement(case.terms, 2):
            Q[i, j] = Q[j, i] = f"`{given(case.y[i] * case.y[j] * case.kernel(i, j))}`"
        header = ["`Q`", *(f"`{index}`" for index in case.index)]
        blocks.append(Table(header, [[header[i + 1], *(Q[i, j] for j in case.terms)] for i in case.terms]))
    return blocks
