"""Restate a program with the linear kernel so that its dual is the same, but cheaper and safer to compute."""

from dataclasses import replace

import numpy as np

from scratchsvm.arrays import Data, Index, dense, is_sparse
from scratchsvm.kernels import Linear
from scratchsvm.program import Program
from scratchsvm.solvers.steps import OnStep, Step

#: Data this many times their own range from the origin leave only half the digits of <x, z> for differences.
FAR = 1e4


def used_columns(X: Data) -> tuple[Data, Index]:
    """Return X without its empty columns, of which sparse data can have millions, and those that are left."""
    if not is_sparse(X):
        return X, np.arange(X.shape[1])
    columns = np.union1d(X.indices, [0])  # One stays even if all are empty.
    return X[:, columns], columns


def tidied(program: Program, on_step: OnStep) -> tuple[Program, OnStep]:
    """Drop empty columns, and move far data to the origin. `on_step` still sees the original program.

    Moving changes only the scores and the intercepts (proofs/kernels.md, eq:centring). Without it, the curvature
    K_ii + K_jj - 2 K_ij of rows such as timestamps is all rounding.
    """
    if not isinstance(program.kernel, Linear):
        return program, on_step
    X, _ = used_columns(program.X)
    low, high = dense(X.min(axis=0)).ravel(), dense(X.max(axis=0)).ravel()
    centre = low * (np.abs(low) > FAR * (high - low).max()) * program.shift_invariant
    if is_sparse(X):
        X.data = X.data - centre[X.indices]  # A far column has no zeros, so all of it is stored.
    elif centre.any():
        X = X - centre
    lean = X @ centre

    def report(step: Step) -> None:
        if on_step:
            on_step(step.moved(program, float(program.coef(step.alpha) @ lean)))

    return replace(program, data=X, origin=np.arange(X.shape[0])), report if on_step else None
