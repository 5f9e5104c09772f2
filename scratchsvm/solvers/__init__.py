"""The table of solvers. Each is a plain function from a program to a solution, imported on first use."""

import inspect
from collections.abc import Callable
from importlib import import_module
from typing import Any

from scratchsvm.errors import InputError
from scratchsvm.solution import Solution

#: The four that are written to be read.
REFERENCE = ("primal", "dual", "subgradient", "smo")

#: Name: (module, function). `auto` and `exact` start with the fast solver, and `escalation` carries on from there.
SOLVERS = {
    "auto": ("fast", "solve"),
    "exact": ("fast", "solve"),
    "working-set": ("fast", "solve_working_set"),
    "interior-point": ("fast", "solve_interior"),
    **{name: (name, "solve") for name in REFERENCE},
}


def find_solver(name: str, options: dict[str, Any]) -> Callable[..., Solution]:
    """Return the function of this name, having checked that it takes these options."""
    if name not in SOLVERS:
        raise InputError(f'There is no solver "{name}". Choose from {", ".join(SOLVERS)}.')
    module, function = SOLVERS[name]
    solver: Callable[..., Solution] = getattr(import_module(f"{__name__}.{module}"), function)
    taken = list(inspect.signature(solver).parameters)[1:]
    if unknown := [option for option in options if option not in taken]:
        raise InputError(f'The solver "{name}" has no option "{unknown[0]}". It takes {", ".join(taken)}.')
    return solver
