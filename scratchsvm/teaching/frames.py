"""The models behind the page's sliders: SMO's path, and a sweep over the parameters."""

import math
from dataclasses import dataclass
from itertools import product
from typing import Any

import numpy as np

from scratchsvm.problem import Problem
from scratchsvm.result import Result
from scratchsvm.solution import Solution
from scratchsvm.solvers import find_solver, smo
from scratchsvm.summary import bracket
from scratchsvm.teaching.entrants import certified
from scratchsvm.teaching.scene import class_names, row_margins, support_masks
from scratchsvm.teaching.words import counted

#: The sliders and curves solve about a hundred problems, so larger ones are sampled down to this many rows.
SAMPLE_ROWS = 300
#: SMO is followed this far. Its first steps are all shown, and later ones ever more thinly.
SMO_STEPS, FIRST_STEPS, LATER_STEPS = 3000, 20, 20
#: The fast solver's rounds for one frame of the sweep; it needs a handful.
SWEEP_STEPS = 100
#: What a slider multiplies its parameter by. The problem's own value is in the middle.
FACTORS = {
    "C": (0.001, 0.01, 0.1, 1, 10, 100, 1000),
    "gamma": (0.03, 0.1, 0.3, 1, 3, 10, 30),
    "epsilon": (0, 0.25, 0.5, 1, 2, 4, 8),
    "nu": (0.05, 0.2, 0.5, 1, 1.3, 1.6, 1.9),
}


@dataclass(frozen=True)
class Frame:
    result: Result
    words: str
    pair: tuple[int, ...] = ()  # The rows that SMO has just moved.


@dataclass(frozen=True)
class Slider:
    name: str
    values: list[str]
    start: int


@dataclass(frozen=True)
class Film:
    """A frame for each position of the sliders; the last slider runs fastest."""

    sliders: list[Slider]
    frames: list[Frame]

    @property
    def start(self) -> int:
        shape = [len(slider.values) for slider in self.sliders]
        return int(np.ravel_multi_index([slider.start for slider in self.sliders], shape))


def small_part(result: Result, seed: int) -> tuple[Problem, str]:
    """Return the pair of classes with the largest objective, sampled if it is large, and words that say so."""
    problem = result.problem
    fit = max(result.fits, key=lambda fit: np.nan_to_num(fit.certificate.primal))
    rows, words = fit.rows, []
    if len(result.fits) > 1:
        first, second = (class_names(problem)[k] for k in problem.pairs[result.fits.index(fit)])
        words.append(f"What follows is for the hardest pair of classes, {first} and {second}.")
    if len(rows) > SAMPLE_ROWS:
        rng, labels = np.random.default_rng(seed), problem.label[rows]
        classes = [rows[labels == label] for label in np.unique(labels)]
        words.append(
            f"It is a smaller problem, on a sample of the {len(rows):,} rows, and has its own optimum."
        )
        rows = np.concatenate(
            [rng.permutation(own)[: math.ceil(SAMPLE_ROWS * len(own) / len(rows))] for own in classes]
        )
    # Rows of weight zero take no part, and the others keep their numbers.
    weight = np.where(np.isin(np.arange(problem.n_samples), rows), problem.weight, 0)
    return problem.replace(sample_weight=weight), " ".join(words)


def _result(problem: Problem, solution: Solution, solver: str) -> Result:
    return Result(problem, (certified(problem, (0, 1), solution, solver),))


def _bounds(result: Result) -> str:
    if result.status in ("infeasible", "nonconvex"):
        return f"The problem is {result.status}."
    return f"The optimum is proved to lie in {bracket(result.objective, 6)}."


def smo_film(problem: Problem, seed: int) -> Film | None:
    program = problem.program()
    steps: list[Any] = []
    if not program.dual_feasible:
        return None
    stop = smo.solve(program, seed=seed, max_steps=SMO_STEPS, on_step=steps.append).stop
    if not steps:
        return None
    total = f"{'more than ' * (stop == 'budget')}{len(steps)}"
    later = np.geomspace(min(FIRST_STEPS, len(steps)), len(steps), LATER_STEPS).round().astype(int).tolist()
    shown = [steps[k - 1] for k in sorted({*range(1, later[0]), *later})]
    frames = []
    for step in shown:
        result, move = _result(problem, Solution(step.alpha), "smo"), step.move
        rows = tuple(int(program.origin[program.row[k]]) for k in (step.i, step.j) if k is not None)
        words = (
            f"Step {step.number} of {total} moves row{'s' * (len(rows) > 1)} {' and '.join(map(str, rows))}: "
            f"L = {move.L:.3g}, H = {move.H:.3g}, eta = {move.eta:.3g}, and the last one's alpha becomes "
            f"{move.alpha_j:.3g}. {_bounds(result)}"
        )
        frames.append(Frame(result, words, rows))
    return Film(
        [Slider("step", [str(step.number) for step in shown], min(len(shown), FIRST_STEPS) // 2)], frames
    )


def sweep_film(problem: Problem) -> Film | None:
    own: dict[str, Any] = {"gamma": problem.kernel.parameters.get("gamma")}
    own |= {name: getattr(problem.formulation, name, None) for name in ("C", "nu", "epsilon")}
    names = [name for name in ("C", "nu", "gamma", "epsilon") if own[name]]
    names = [name for name in names if name != "nu" or not (own["C"] and own["gamma"])][:2]
    ranges = {name: _values(name, own[name]) for name in names}
    frames, run = [], find_solver("auto", {})
    for values in product(*ranges.values()):
        changed = problem.replace(**dict(zip(names, values, strict=True)))
        program = changed.program()
        result = _result(
            changed, run(program, max_steps=SWEEP_STEPS) if program.dual_feasible else Solution(), "auto"
        )
        frames.append(Frame(result, _outcome(result)))
    sliders = [
        Slider(name, [f"{v:.3g}" for v in values], values.index(own[name])) for name, values in ranges.items()
    ]
    return Film(sliders, frames) if sliders else None


def _values(name: str, own: float) -> list[float]:
    if own == math.inf:
        return [*FACTORS[name][1:], own]
    return [own * factor for factor in FACTORS[name] if name != "nu" or own * factor <= 1]


def _outcome(result: Result) -> str:
    if result.status == "infeasible":
        return result.fit.notes[0]
    free, bound = (int(mask.sum()) for mask in support_masks(result))
    words = [f"{free} free and {bound} bound support vectors"]
    if result.problem.task == "classification":
        words.append(counted(int((row_margins(result, result.fit.rows) < 0).sum()), "training error"))
    if result.margin is not None:
        words.append(f"margin {result.margin:.3g}")
    return f"{', '.join(words)}. {_bounds(result)}"
