"""Every solver, and scikit-learn, on one problem. Each answer is certified by the same verifier."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from scratchsvm import validation
from scratchsvm.arrays import jsonable
from scratchsvm.errors import DeclinedError, InputError
from scratchsvm.fit import Fit
from scratchsvm.problem import Problem
from scratchsvm.result import Result
from scratchsvm.rounding import Ball, Interval, up
from scratchsvm.teaching import entrants, peer, tables
from scratchsvm.teaching.document import Document
from scratchsvm.teaching.entry import Entry
from scratchsvm.training import solve
from scratchsvm.verify.bounds import feature_space
from scratchsvm.verify.space import norm_bound

#: Where there is no optimum, a solver may run for ever. This many steps show what it does instead.
STEPS_WITHOUT_OPTIMUM = 2000
#: At a large C no budget is enough for these two, and a short one shows that as well. Most well-scaled
#: problems need under 25 steps of SMO for each term, and a few thousand of descent.
SMO_STEPS, SMO_STEPS_PER_TERM, DESCENT_STEPS = 10_000, 50, 5_000


@dataclass(frozen=True, eq=False, repr=False)
class Comparison:
    """`comparison["smo"]` is one solver's entry. `reference`, from `auto`, is what distances are measured from."""

    reference: Result
    entries: tuple[Entry, ...]
    seed: int = 0

    def __getitem__(self, name: str) -> Entry:
        return {entry.name: entry for entry in self.entries}[name]

    @property
    def status(self) -> str:
        """What is proved of the problem itself."""
        return self.reference.status

    def document(self, pairs: bool = False) -> Document:
        """Return the tables. With several classes they cover all pairs together, or with `pairs` each by itself."""
        return tables.report(self.reference, self.entries, pairs)

    def html(self, *, names: Sequence[str] | None = None, target: str | None = None, title: str = "") -> str:
        """Return one self-contained web page: the tables, the pictures and the sliders."""
        from scratchsvm.teaching.page import render

        return render(self.reference, self.document(), names, target, title, self.seed)

    def to_dict(self) -> dict[str, Any]:
        problem = self.reference.problem
        head = {"status": self.status, "problem": str(problem)}
        sizes = {"n_samples": problem.n_samples, "n_features": problem.n_features}
        return dict(jsonable(head | sizes | {"solvers": [entry.to_dict() for entry in self.entries]}))

    def __repr__(self) -> str:
        return self.document().text()

    def _repr_html_(self) -> str:
        return self.document().html()


def compare(
    problem: Problem,
    solvers: Sequence[str] | None = None,
    *,
    rules: bool = False,
    seed: int = 0,
    max_steps: int | None = None,
    on_start: Callable[[str], None] | None = None,
) -> Comparison:
    """Solve one problem with each of `solvers`: by default `auto`, the four reference solvers and scikit-learn.

    With `rules`, the default is instead SMO under each of its pair rules. `max_steps` bounds each solver on each
    pair of classes. `on_start` is told the name of each as it begins.
    """
    if not isinstance(problem, Problem):
        raise InputError(
            f"compare takes a Problem, as in compare(Problem(X, y)); got {type(problem).__name__}."
        )
    given = [solvers] if isinstance(solvers, str) else [] if solvers is None else list(solvers)
    names = entrants.checked([*given, *entrants.PAIR_RULES] if rules else given or entrants.DEFAULT)
    seed = int(validation.number("seed", seed, 0, entrants.LARGEST_SEED))
    if max_steps is not None:
        max_steps = int(validation.number("max_steps", max_steps, 1, peer.MOST_STEPS))

    def run(name: str, steps: int | None) -> Result:
        if on_start:
            on_start(name)
        # A first call pays for imports, which are no part of a solver's time.
        _run(Problem([[0.0], [1.0]], [0, 1]), name, seed, steps)
        return _run(problem, name, seed, steps)

    reference, entries = run("auto", None), []
    for name in names:
        steps = max_steps or _budget(name, reference)
        try:
            result = reference if name == "auto" and max_steps is None else run(name, steps)
        except DeclinedError as reason:
            entries.append(Entry(name, reason=str(reason)))
            continue
        distances = map(_distance, [problem] * len(result.fits), problem.pairs, result.fits, reference.fits)
        entries.append(Entry(name, result.fits, tuple(distances), result))
    return Comparison(reference, tuple(entries), seed)


def _budget(name: str, reference: Result) -> int | None:
    """Return a solver's steps for each pair of classes, or None to leave it its own budget."""
    if reference.status in ("infeasible", "nonconvex"):
        return STEPS_WITHOUT_OPTIMUM
    if name.startswith("smo"):
        return max(
            SMO_STEPS, SMO_STEPS_PER_TERM * max(len(fit.certificate.kkt.free) for fit in reference.fits)
        )
    return DESCENT_STEPS if name == "subgradient" else None


def _run(problem: Problem, name: str, seed: int, max_steps: int | None) -> Result:
    if name == entrants.PEER:
        return peer.solve(problem, max_steps)
    solver, options = entrants.settings(name, seed=seed, max_steps=max_steps)
    return solve(problem, solver, **options)


def _distance(problem: Problem, pair: tuple[int, int], fit: Fit, reference: Fit) -> float:
    """Bound |w - w*| / |w*| from above: by the fit's own certificate, or by way of the reference's w."""
    own, best = fit.certificate, reference.certificate
    if reference.status not in ("optimal", "approximate") or not best.norm.lower > 0:
        return math.inf
    with np.errstate(all="ignore"):
        if own.w is not None and best.w is not None:
            apart = norm_bound(Ball(own.w) - Ball(best.w))
        elif own.lift or best.lift:  # Then rounded coefficients stand for no vector.
            apart = math.inf
        else:
            difference = feature_space(problem.program(pair)).weights(Ball(own.coef) - Ball(best.coef))
            squared: Interval = difference.squared_norm.interval
            apart = up(np.sqrt(np.maximum(squared.upper, 0)))
        return float(up(np.fmin(own.radius, up(apart + best.radius)) / best.norm.lower))
