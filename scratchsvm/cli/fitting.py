"""The steps that `solve` and `tune` share: train with progress, score, write files, and report."""

import inspect
import math
import time
from collections.abc import Callable
from dataclasses import dataclass
from itertools import count
from typing import Any

from scratchsvm.cli.inputs import Inputs
from scratchsvm.cli.output import Status, progress
from scratchsvm.cli.scores import describe_scores, score
from scratchsvm.errors import InputError
from scratchsvm.formats import libsvm_export
from scratchsvm.formats.files import check_outputs, write_atomically
from scratchsvm.formats.json_values import dumps_document
from scratchsvm.formats.saved_model import save_model, widened
from scratchsvm.problem import Problem
from scratchsvm.result import Result
from scratchsvm.solvers import find_solver
from scratchsvm.training import solve

#: Smaller problems are solved before anyone wonders, and are not slowed by watching their steps.
_ROWS_WORTH_WATCHING = 2_000


@dataclass(frozen=True)
class Outputs:
    """The files asked for. All that can be checked is checked before the training, which may be long."""

    save: str | None = None
    export: str | None = None
    proof: str | None = None
    plot: str | None = None

    def check_paths(self, inputs: list[str | None], *, scaled: bool) -> None:
        ranges = libsvm_export.range_path(self.export) if self.export and scaled else None
        check_outputs([self.save, self.export, ranges, self.proof, self.plot], inputs)

    def check_problem(self, problem: Problem) -> None:
        if self.export:
            libsvm_export.kernel_type(problem.kernel)
        if self.plot:
            from scratchsvm.teaching.plots import check_plot

            check_plot(self.plot)

    def write(self, result: Result, inputs: Inputs) -> list[str]:
        """Write the files, and return a line on each."""
        lines, recipe = [], inputs.train.recipe
        if result.status == "infeasible" and (self.save or self.export or self.plot):
            lines.append("There is no model to save, export or draw.")
        if self.save and result.status != "infeasible":
            save_model(self.save, result, recipe)
            lines.append(f"Saved the model to {self.save}.")
        if self.proof:
            from scratchsvm.formats.proof import proof_document

            write_atomically(self.proof, dumps_document(proof_document(result)))
            lines.append(f"Wrote the proof to {self.proof}.")
        if self.export and result.status != "infeasible":
            lines += libsvm_export.export_libsvm(self.export, result, recipe)
        if self.plot and result.status != "infeasible":
            from scratchsvm.teaching.plots import save_plot
            from scratchsvm.teaching.words import shown_names

            names = shown_names(recipe)
            save_plot(result, self.plot, names=names, target=recipe.label if recipe.named else None)
            lines.append(f"Drew the model in {self.plot}.")
        return lines


def choose_solver(
    name: str | None, seed: int, max_steps: int | None, digits: int | None, face_value: bool
) -> tuple[str, dict[str, Any]]:
    """Return the solver's name and the options for `solve`."""
    exact: dict[str, Any] = {} if digits is None else {"digits": digits}
    exact |= {"reading": "decimal"} if face_value else {}
    name = name or ("exact" if exact else "auto")
    if exact and name != "exact":
        raise InputError(f"--digits and --face-value belong to --solver exact, not to {name}.")
    options = {} if max_steps is None else {"max_steps": max_steps}
    if _takes(name, "seed"):
        options["seed"] = seed
    return name, options | exact


def _takes(solver: str, option: str) -> bool:
    return option in inspect.signature(find_solver(solver, {})).parameters


def fit(problem: Problem, solver: str, jobs: int, **options: Any) -> Result:
    """Solve, showing the pairs that are done or the gap that is left."""
    pairs, done = len(problem.pairs), count(1)
    with progress("Training") as show:
        if pairs > 1:
            options["on_fit"] = lambda _: show(f"{next(done):,} of {pairs:,} pairs of classes")
        elif problem.n_samples > _ROWS_WORTH_WATCHING and _takes(solver, "on_step"):
            options["on_step"] = _once_a_second(
                lambda step: show(f"step {step.number:,}, gap {step.gap:.2g}")
            )
        return solve(problem, solver, n_jobs=jobs or -1, **options)


def _once_a_second(function: Callable[[Any], None]) -> Callable[[Any], None]:
    last = time.monotonic()

    def throttled(argument: Any) -> None:
        nonlocal last
        if time.monotonic() > last + 1:
            last = time.monotonic()
            function(argument)

    return throttled


def report(result: Result, inputs: Inputs, outputs: Outputs) -> tuple[dict[str, Any], str]:
    """Write the files and score the model. Return the JSON keys that the result lacks, and the whole text."""
    written = outputs.write(result, inputs)
    document: dict[str, Any] = {"data": inputs.account, "written": written}
    if inputs.train.recipe.named:
        document["features"] = inputs.train.feature_names
    lines = ["", repr(result)]
    if result.status != "infeasible":
        part, rows = ("training", inputs.train) if inputs.test is None else ("test", inputs.test)
        scores = score(result.model, rows.y, widened(result.model, rows.X).predict(rows.X))
        document |= {"scored_on": part, **scores}
        lines += ["", describe_scores(scores, part)]
    return document, "\n".join(lines + written)


def exit_status(result: Result) -> Status:
    """An approximate answer is fine as long as the optimum is bracketed."""
    bracketed = result.status in ("optimal", "approximate") and all(
        math.isfinite(fit.objective.upper - fit.objective.lower) for fit in result.fits
    )
    return Status.FINE if bracketed else Status.UNDECIDED
