"""How the gap closes as a solver works, over several seeds."""

import math
import time
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from scratchsvm.arrays import Matrix, Vector
from scratchsvm.errors import DeclinedError, InputError
from scratchsvm.problem import Problem
from scratchsvm.program import Program
from scratchsvm.solvers import find_solver
from scratchsvm.solvers.steps import Step
from scratchsvm.teaching import entrants

ITERATIVE = ("smo:random", "smo:platt", "smo:maximal-violating", "smo:second-order", "subgradient", "pegasos")
#: The gap is looked at whenever the steps have grown by this factor, which is even on a logarithmic axis.
SPACING = 1.15
#: Gaps below this are rounding, and a logarithmic axis needs a floor.
FLOOR = 1e-12
#: A step of Pegasos is a pass over all terms, which costs about as much as one SMO step for each ten of them.
TERMS_PER_STEP = 10


@dataclass(frozen=True, eq=False)
class Curve:
    """Each run has rows of (kernel evaluations, seconds, relative gap). The gaps are floats, not proved."""

    name: str
    runs: tuple[Matrix, ...]

    def band(self, against: str) -> tuple[Vector, Vector, Vector, Vector]:
        """Return x, and the least, median and greatest gap there. A finished run keeps its last gap."""
        column = ("evaluations", "seconds").index(against)
        x = np.unique(np.concatenate([run[:, column] for run in self.runs]))
        x = x[x >= max(run[0, column] for run in self.runs)]
        gaps = np.exp([np.interp(x, run[:, column], np.log(run[:, 2])) for run in self.runs])
        return x, gaps.min(axis=0), np.median(gaps, axis=0), gaps.max(axis=0)


def convergence(
    problem: Problem,
    solvers: Sequence[str] = ITERATIVE,
    *,
    seeds: Sequence[int] = range(5),
    max_steps: int = 1000,
) -> list[Curve]:
    """Follow each solver once for each seed. One that declines, or never has a finite gap, is left out."""
    if len(problem.pairs) > 1:
        raise InputError("Convergence is followed on one pair of classes. Choose two.")
    program, curves = problem.program(), []
    for name in solvers if program.dual_feasible else ():
        steps = max(max_steps * TERMS_PER_STEP // len(program), 1) if name == "pegasos" else max_steps
        try:
            runs = tuple(_follow(program, name, seed, min(steps, max_steps)) for seed in seeds)
        except DeclinedError:
            continue
        if runs and all(map(len, runs)):
            curves.append(Curve(name, runs))
    return curves


def _follow(program: Program, name: str, seed: int, max_steps: int) -> Matrix:
    solver, options = entrants.settings(name, seed=seed, max_steps=max_steps)
    run = find_solver(solver, options)
    seen: list[tuple[Step, float]] = []

    def watch(step: Step) -> None:
        # The latest step is always kept, so that the curve ends where the solver does.
        if len(seen) > 1 and seen[-1][0].number < SPACING * seen[-2][0].number:
            seen.pop()
        seen.append((step, time.perf_counter() - started))

    started = time.perf_counter()
    run(program, on_step=watch, **options)
    rows, primal, dual = [], math.inf, -math.inf
    for step, seconds in seen:
        primal, dual = min(primal, step.primal), max(dual, step.dual)
        if primal < math.inf and step.evaluations:
            gap = (primal - dual) / (max(abs(primal), abs(dual)) or 1.0)
            rows.append((step.evaluations, seconds, max(gap, FLOOR)))
    return np.array(rows)
