"""What the two QP solvers share: explicit features of a sensible size, and the call to cvxpy.

An interior-point method stops on residuals of a fixed size. So the program is first restated on centred
features (proofs/kernels.md, eq:centring) and in units that make its margins and multipliers about 1.
"""

import warnings
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from scratchsvm.arrays import Data, Index, Vector, is_sparse
from scratchsvm.errors import DeclinedError
from scratchsvm.kernels import Linear
from scratchsvm.limits import MAX_MAGNITUDE, MAX_QP_ENTRIES, MAX_QP_TERMS
from scratchsvm.program import Program
from scratchsvm.rounding import roundings
from scratchsvm.solution import Solution, Stop
from scratchsvm.solvers.steps import OnStep, Step, largest_pull, shortfall_scale
from scratchsvm.solvers.tidying import used_columns
from scratchsvm.solvers.weights import zero_weights

#: Near the best that doubles allow. The status comes from the certificate, so asking for too much is harmless.
TOLERANCE = 1e-12
#: An interior-point method that has not converged after this many steps will not.
MAX_STEPS = 200
#: Clarabel counts its steps in 32 bits.
MOST_STEPS = 2**32 - 1
#: Clarabel gives up when a residual bounces above `tol_feas`, so that is left loose: the residuals fall with the
#: gap anyway. Its default regularisation, 1e-8, blurs the small curvatures of a large C.
STEADY = {"tol_feas": 1e-8, "static_regularization_constant": 1e-10}

_STOPS: dict[str, Stop] = {
    "optimal": "converged",
    "optimal_inaccurate": "converged",
    "user_limit": "budget",
    **dict.fromkeys(
        ("infeasible", "infeasible_inaccurate", "unbounded", "unbounded_inaccurate"), "unbounded"
    ),
}


class Scaled:
    """`program` is an equivalent program with a linear kernel; `restore` translates its solution back."""

    def __init__(self, original: Program) -> None:
        self.original = original
        self.features = features = _features(original)
        self.d = float(sum(original.exact_d))
        F = features.centred
        spread = float((F * F).sum()) / F.shape[0]
        if 0 < (largest := abs(F).max()) < 1 / MAX_MAGNITUDE:
            raise DeclinedError(
                f"The features vary by only {largest:.1g}, too little for the QP solvers to square. Rescale them."
            )
        self.unit = shortfall_scale(original, spread)
        # A multiplier is held back by its cost or by the curvature, whichever comes first.
        cost = largest_pull(original) * (self.unit if original.squared else 1)
        self.size = min(cost, self.unit / (spread or 1.0)) if spread or original.hard else cost
        t = original.t - self.d * features.lean[original.row]
        self.level = float(t.mean()) if original.groups else 0.0
        self.program = replace(
            original,
            kernel=Linear(),
            data=F * np.sqrt(self.size / self.unit),
            origin=np.arange(F.shape[0]),
            z=(t - self.level) / self.unit,
            epsilon=0.0,
            C=original.C / self.size * (self.unit if original.squared else 1),
        )

    def restore(self, found: Solution, on_step: OnStep) -> Solution:
        original, features = self.original, self.features
        if found.alpha is None:
            return replace(found, alpha=original.feasible_start(), evaluations=features.evaluations)
        alpha, w = np.clip(found.alpha * self.size, 0, original.cap), None
        along_mean = original.coef(alpha) @ features.lean
        if found.w is not None and features.mean is not None:
            centred, w = found.w * np.sqrt(self.size * self.unit), np.zeros(original.data.shape[1])
            along_mean, w[features.columns] = centred @ features.mean, centred + self.d * features.mean
        b = found.intercepts
        if b is not None:
            b = b * self.unit + self.level - along_mean - self.d * features.mean_square
        if on_step:
            weights = zero_weights(original, original.gram())
            weights.add(original.y * alpha)
            on_step(Step(original, found.steps, features.evaluations, alpha, weights.scores()))
        return replace(found, alpha=alpha, intercepts=b, w=w, evaluations=features.evaluations)


@dataclass(frozen=True)
class _Features:
    centred: Data  # Row r is phi_r - mu, in some orthonormal basis. With no intercept, mu is 0.
    lean: Vector  # <mu, phi_r - mu>
    mean_square: float  # |mu|^2
    mean: Vector | None = None  # mu itself, for the linear kernel.
    columns: Index | None = None  # And the features that these coordinates are.
    evaluations: int = 0


def _features(program: Program) -> _Features:
    X = program.X
    linear = isinstance(program.kernel, Linear)
    if linear:
        X, columns = used_columns(X)
    _check_size(program, X, linear)
    if linear:
        if is_sparse(X) and X.shape[0] * X.shape[1] <= 2 * X.nnz:
            X = X.toarray()  # Full enough to be far from the origin, and to be centred at no cost.
        centre = program.groups and not is_sparse(X)
        mean = X.mean(axis=0) if centre else np.zeros(X.shape[1])
        F = X - mean if centre else X
        return _Features(F, F @ mean, float(mean @ mean), mean, columns)

    gram = program.gram()
    first = np.unique(program.row, return_index=True)[1]  # Regression has two terms a row; one is enough.
    K = gram.block(first, first)
    noise = roundings(len(K)) * np.abs(K).max()
    means = K.mean(axis=0) if program.groups else np.zeros(len(K))
    values, vectors = np.linalg.eigh(K - means - means[:, None] + means.mean())
    if not program.kernel.psd and values[0] < -8 * noise:  # The centring rounds too.
        raise DeclinedError(
            f"The kernel {program.kernel} is indefinite on these data (eigenvalue {values[0]:.3g}), so the "
            "problem is no convex QP. The smo solver finds a stationary point; or use another kernel."
        )
    kept = values >= min(noise, values[-1])
    F = vectors[:, kept] * np.sqrt(np.maximum(values[kept], 0))  # proofs/kernels.md, eq:gram-factor
    F = np.transpose(np.linalg.qr(F.T, mode="r"))  # A triangle, which Clarabel factors much faster.
    return _Features(F, means - means.mean(), float(means.mean()), evaluations=gram.evaluations)


def _check_size(program: Program, X: Data, linear: bool) -> None:
    n = len(program)
    side = min(n, X.shape[1]) if linear else n
    entries = n * X.size // X.shape[0] if linear else 0  # The size of a sparse matrix is what it stores.
    if side > MAX_QP_TERMS:
        need = f"a dense {side:,} x {side:,} matrix; their limit is {MAX_QP_TERMS:,} a side"
    elif entries > MAX_QP_ENTRIES:
        need = f"a matrix of {entries:,} entries; their limit is {MAX_QP_ENTRIES:,}"
    else:
        return
    raise DeclinedError(f"For these {n:,} terms the QP solvers would factor {need}. Use the auto solver.")


def run(problem: Any, program: Program, tolerance: float, max_steps: int) -> tuple[int, Stop]:
    """Solve a cvxpy problem with Clarabel, and return its steps and why it stopped."""
    import cvxpy as cp

    settings = {"tol_gap_abs": float(tolerance), "tol_gap_rel": float(tolerance), **STEADY}
    max_steps = int(min(max_steps, MOST_STEPS))
    if not program.hard:  # There is an optimum, but a large C can look to Clarabel as if there were none.
        settings |= dict.fromkeys(("tol_infeas_rel", "reduced_tol_infeas_rel"), 0.0)
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Solution may be inaccurate")  # The certificate says by how much.
        try:
            problem.solve(cp.CLARABEL, max_iter=max_steps, max_threads=1, accept_unknown=True, **settings)
        except cp.SolverError:
            return 0, "stalled"
    return problem.solver_stats.num_iters, _STOPS.get(problem.status, "stalled")
