"""Who can take part in a comparison, and how a bare solution becomes a certified result."""

import inspect
import time
from collections.abc import Sequence
from typing import Any

from scratchsvm.errors import InputError
from scratchsvm.fit import Effort, Fit, make_fit
from scratchsvm.formats.files import quote
from scratchsvm.problem import Problem
from scratchsvm.solution import Solution
from scratchsvm.solvers import REFERENCE, SOLVERS, find_solver
from scratchsvm.solvers.pair_rules import RULES
from scratchsvm.verify import bounds

PEER = "scikit-learn"
DEFAULT = ("auto", *REFERENCE, PEER)
#: The passes without a step after which the classic simplified SMO gives up.
CLASSIC_PASSES = 5
#: The largest seed that every solver takes.
LARGEST_SEED = 2**32 - 1

#: Name: (solver, options).
VARIANTS: dict[str, tuple[str, dict[str, Any]]] = {
    **{f"smo:{rule}": ("smo", {"rule": rule}) for rule in RULES},
    "smo:quiet-passes": ("smo", {"quiet_passes": CLASSIC_PASSES}),
    "pegasos": ("subgradient", {"stochastic": True}),
}
PAIR_RULES = tuple(name for name in VARIANTS if name.startswith("smo:"))


def checked(names: Sequence[str]) -> list[str]:
    """Return the names, each once."""
    known = [*SOLVERS, *VARIANTS, PEER]
    names = [PEER if name == "sklearn" else name for name in names]
    for name in names or [""]:
        if name not in known:
            raise InputError(f"There is no solver {quote(name)}. Choose from {', '.join(known)}.")
    return list(dict.fromkeys(names))


def settings(name: str, **wanted: Any) -> tuple[str, dict[str, Any]]:
    """Return the solver behind a name, and its options, with those of the wanted ones that it takes."""
    solver, options = VARIANTS.get(name, (name, {}))
    taken = inspect.signature(find_solver(solver, {})).parameters
    return solver, options | {
        key: value for key, value in wanted.items() if key in taken and value is not None
    }


def certified(
    problem: Problem, pair: tuple[int, int], solution: Solution, solver: str, spent: float = 0
) -> Fit:
    """Certify a solution as it stands. `spent` is the time that it took to find."""
    started, program = time.perf_counter(), problem.program(pair)
    certificate = bounds.certify(program, solution)
    seconds = spent + time.perf_counter() - started
    effort = Effort(solver, solution.steps, solution.stop, solution.evaluations, seconds)
    return make_fit(problem, pair, program, certificate, effort)
