"""The fast solvers (proofs/fast-solvers.md). `methods` has the entry points, and says how the parts fit."""

from scratchsvm.solvers.fast.memory import Memory
from scratchsvm.solvers.fast.methods import CACHE_SIZE, solve, solve_interior, solve_working_set

__all__ = ["CACHE_SIZE", "Memory", "solve", "solve_interior", "solve_working_set"]
