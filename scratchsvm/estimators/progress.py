"""Progress for `verbose=True`: plain lines on standard error, which read as well in a log as on a terminal."""

import sys
import time

from scratchsvm.fit import Fit
from scratchsvm.problem import Problem
from scratchsvm.solvers.steps import Step

#: Seconds between the lines that report a solver's steps.
INTERVAL = 1.0


class Progress:
    """It holds no data and no stream, so that it can travel to the process that trains a pair."""

    def __init__(self, name: str, problem: Problem) -> None:
        self.name, self.pairs, self.done = name, len(problem.pairs), 0
        self.started, self.due = time.time(), 0.0
        self._say(str(problem))

    def on_step(self, step: Step) -> None:
        if time.time() >= self.due:
            self.due = time.time() + INTERVAL
            self._say(f"step {step.number}: primal {step.primal:.9g}, dual {step.dual:.9g}")

    def on_fit(self, fit: Fit) -> None:
        self.done += 1
        pair = f"pair {self.done} of {self.pairs} {fit.classes}: " if self.pairs > 1 else ""
        self._say(f"{pair}{fit.status} after {fit.effort.steps} steps, objective in {fit.objective}")

    def _say(self, text: str) -> None:
        print(f"[{self.name} {time.time() - self.started:.1f} s] {text}", file=sys.stderr, flush=True)
