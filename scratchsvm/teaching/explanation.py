"""A worked solution of a small problem, in exact fractions where the kernel allows."""

import math
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from fractions import Fraction
from typing import Any

from scratchsvm import validation
from scratchsvm.arrays import jsonable
from scratchsvm.errors import InputError
from scratchsvm.fit import Fit
from scratchsvm.formats.files import quote
from scratchsvm.limits import MAX_EXPLAINED_CLASSES, MAX_EXPLAINED_ROWS, MAX_EXPLAINED_STEPS
from scratchsvm.problem import Problem
from scratchsvm.rational import text
from scratchsvm.result import Result
from scratchsvm.solvers.pair_rules import RULES
from scratchsvm.teaching import entrants, posing
from scratchsvm.teaching.case import Case
from scratchsvm.teaching.document import Block, Document, Formulas, Heading, Verbatim
from scratchsvm.teaching.feature_map import feature_map
from scratchsvm.teaching.notation import LONG, combination, in_full, number
from scratchsvm.teaching.optimum import Optimum
from scratchsvm.teaching.walk import walk
from scratchsvm.teaching.words import name_of
from scratchsvm.training import solve

STEPPED = ("smo", "subgradient")


@dataclass(frozen=True, repr=False)
class Explanation(Document):
    """Read it with `text()`, `markdown()` or `latex()`. `steps` has a list for each pair of classes."""

    result: Result
    steps: tuple[list[dict[str, Any]], ...]

    def to_dict(self) -> dict[str, Any]:
        """Return what `solve` does, with the solver's steps under "trace". Fractions are written as strings."""
        document = self.result.to_dict()
        for entry, fit, steps in zip(
            document.get("pairs", [document]), self.result.fits, self.steps, strict=True
        ):
            entry["trace"] = jsonable(
                [{key: _written(value) for key, value in step.items()} for step in steps]
            )
            if (answer := fit.certificate.exact) and answer.is_exact:
                entry["exact"]["alpha"] = [text(alpha) for alpha in answer.alpha]
        return document

    def __repr__(self) -> str:
        return self.text()

    def _repr_markdown_(self) -> str:
        return self.markdown()


def _written(value: Any) -> Any:
    return text(value) if isinstance(value, Fraction) else value


def explain(
    problem: Problem,
    solver: str = "exact",
    *,
    steps: int = 20,
    rule: str = "random",
    seed: int = 0,
    names: Sequence[str] | None = None,
) -> Explanation:
    """Work a problem through from the primal to the KKT conditions, reading numbers at face value (1.4 as 7/5).

    With `solver="smo"` or "subgradient", also list that solver's first `steps`. `rule` chooses SMO's pairs.
    """
    _check(problem, solver, rule)
    budget = int(validation.number("steps", steps, 1, MAX_EXPLAINED_STEPS))
    seed = int(validation.number("seed", seed, 0, entrants.LARGEST_SEED))
    result = solve(problem, "exact", reading="decimal")
    blocks: list[Block] = [Verbatim(problem)]
    traces: list[list[dict[str, Any]]] = []
    for pair, fit in zip(problem.pairs, result.fits, strict=True):
        case = Case(problem, pair)
        if not traces:
            blocks.append(_reading(case))
        if len(result.fits) > 1:
            blocks.append(Heading(Verbatim(" against ".join(map(name_of, fit.classes)))))
        blocks += [*posing.data(case, names), *posing.primal(case), *feature_map(case)]
        blocks += [*posing.lagrangian(case), *posing.dual(case)]
        found = None
        if solver in STEPPED and case.program.dual_feasible:
            found = walk(case, *entrants.settings(solver, max_steps=budget, rule=rule, seed=seed))
        traces.append(found.steps if found else [])
        blocks += [*(found.blocks if found else ()), *_answer(case, fit)]
    return Explanation(blocks, result, tuple(traces))


def _check(problem: Problem, solver: str, rule: str) -> None:
    if not isinstance(problem, Problem):
        raise InputError(
            f"explain takes a Problem, as in explain(Problem(X, y)); got {type(problem).__name__}."
        )
    if solver not in ("exact", "auto", *STEPPED):
        raise InputError(f"The steps of smo or subgradient can be listed, but not those of {quote(solver)}.")
    if rule not in RULES:
        raise InputError(f"There is no pair rule {quote(rule)}. Choose from {', '.join(RULES)}.")
    if problem.n_samples > MAX_EXPLAINED_ROWS or len(problem.classes) > MAX_EXPLAINED_CLASSES:
        size = f"{problem.n_samples:,} rows" + f" in {len(problem.classes)} classes" * bool(
            len(problem.classes)
        )
        raise InputError(
            f"A worked solution is for at most {MAX_EXPLAINED_ROWS} rows and {MAX_EXPLAINED_CLASSES} classes; this "
            f"problem has {size}. Take a few of them, or use solve."
        )
    if problem.program().squared:
        raise InputError("A worked solution takes the plain hinge only. For the squared hinge, use solve.")


def _reading(case: Case) -> str:
    words = "Rows count from 0, and numbers are read at face value. "
    if case.rational:
        settings = asdict(case.problem.formulation) | dict(case.program.kernel.parameters)
        for name, value in settings.items():
            if isinstance(value, float) and math.isfinite(value) and not in_full(value):
                words += f"So {name} is {value!r} exactly; a shorter decimal gives shorter fractions. "
        return words + "Fractions are exact; where they grow too long, six digits stand for them."
    return words + (
        "This kernel's values are irrational, so the answer is found to 30 digits and shown to six. "
        "The linear and polynomial kernels give exact fractions."
    )


def _answer(case: Case, fit: Fit) -> list[Block]:
    answer = fit.certificate.exact
    if fit.status == "optimal" and answer is not None:
        # The working shows an interval of intercepts itself, but not these.
        notes = [note for note in fit.notes if not note.startswith("The optimal intercepts")]
        return [*Optimum(case, fit, answer).blocks(), *map(Verbatim, notes)]
    heading = "No optimum was proved" if fit.status == "approximate" else "There is no optimum"
    return [Heading(heading), *map(Verbatim, fit.notes), *_overlap(case, fit)]


def _overlap(case: Case, fit: Fit) -> list[Block]:
    """Write out the witness of a hard margin that does not exist."""
    if fit.status != "infeasible" or fit.certificate.witness is None or not case.textbook:
        return []
    shares = [Fraction(value) for value in fit.certificate.witness]
    point, half = "x_{}" if case.linear else "phi(x_{})", sum(shares) / 2
    negative, positive = (
        combination(
            (number(shares[k] / half, LONG), point.format(case.rows[k])) for k in case.terms if case.y[k] == y
        )
        for y in (-1, 1)
    )
    return [
        Formulas([("", f"{negative} = {positive}")]),
        "Add up these rows' constraints with the same weights: the left sides cancel, and leave `0 >= 2`.",
    ]
