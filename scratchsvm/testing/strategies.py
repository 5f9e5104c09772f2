"""Hypothesis strategies for small SVM problems that reach duplicates, ties, imbalance and extreme costs.

    from hypothesis import given
    from scratchsvm.testing.strategies import problems

    @given(problems(formulations=["c-svc"], kernels=["linear", "rbf"]))
    def test_my_svm(problem): ...

Every problem is convex and has an optimum. A failing one shrinks towards few rows of small whole numbers.
"""

from collections.abc import Sequence

import numpy as np
from hypothesis import strategies as st

from scratchsvm.arrays import Matrix, Vector
from scratchsvm.formulations import FORMULATIONS
from scratchsvm.kernels import Kernel
from scratchsvm.problem import Problem
from scratchsvm.registry import make_kernel

#: The built-in kernels that are positive semidefinite on any data.
CONVEX_KERNELS = ("linear", "rbf", "poly", "laplacian")
#: Costs at which any careful solver should converge.
MODERATE_COSTS = st.sampled_from([1.0, 0.1, 10.0, 0.01])
#: From "every row is at its bound" to "the margin is all but hard".
EXTREME_COSTS = st.sampled_from([1.0, 1e-8, 1e8, 1e-4, 1e4, 100.0])


@st.composite
def points(draw: st.DrawFn, *, min_rows: int = 2, max_rows: int = 12, max_features: int = 3) -> Matrix:
    """Rows on a coarse grid, which makes ties, or on a fine one; some may be copies of others.

    Coordinates are multiples of 1/256, so that a test can shift them with no rounding.
    """
    rows, features = draw(st.integers(min_rows, max_rows)), draw(st.integers(1, max_features))
    X = _grid(draw, rows * features).reshape(rows, features)
    position = st.integers(0, rows - 1)
    for source, copy in draw(st.lists(st.tuples(position, position), max_size=rows // 3)):
        X[copy] = X[source]
    return X


@st.composite
def labels(draw: st.DrawFn, rows: int) -> Vector:
    """-1 and +1, both present: mixed at will, or one row against all the others."""
    sign = draw(st.sampled_from([1.0, -1.0]))
    others = st.just(-sign) if draw(st.integers(0, 3)) == 3 else st.sampled_from([-1.0, 1.0])
    rest = draw(st.lists(others, min_size=rows - 2, max_size=rows - 2))
    return np.array(draw(st.permutations([sign, -sign, *rest])))


@st.composite
def convex_kernels(draw: st.DrawFn, names: Sequence[str] = CONVEX_KERNELS) -> Kernel:
    """A kernel whose parameters are explicit numbers that suit `points`."""
    return make_kernel(
        draw(st.sampled_from(names)),
        gamma=draw(st.sampled_from([0.5, 0.125, 2.0])),
        degree=draw(st.sampled_from([2, 3])),
        coef0=draw(st.sampled_from([1.0, 0.0])),
    )


@st.composite
def problems(
    draw: st.DrawFn,
    *,
    formulations: Sequence[str] = tuple(FORMULATIONS),
    kernels: Sequence[str] = CONVEX_KERNELS,
    costs: st.SearchStrategy[float] = MODERATE_COSTS | EXTREME_COSTS,
    weights: bool = True,
    variants: bool = False,
    max_rows: int = 12,
) -> Problem:
    """A problem of any formulation, with two classes at most and a finite C drawn from `costs`.

    With `weights`, some have whole-number sample weights. With `variants`, some C-SVC and epsilon-SVR problems
    have no intercept or the squared hinge.
    """
    name, X = draw(st.sampled_from(formulations)), draw(points(max_rows=max_rows))
    rows, task = len(X), FORMULATIONS[name].task
    y = (
        draw(labels(rows))
        if task == "classification"
        else _grid(draw, rows)
        if task == "regression"
        else None
    )
    weight = np.ones(rows)
    if weights and draw(st.booleans()):
        weight *= draw(st.lists(st.integers(1, 3), min_size=rows, max_size=rows))
    nu = draw(st.sampled_from([0.5, 0.75, 0.3, 0.9, 0.1, 1.0]))
    if name == "nu-svc":  # A share of the largest feasible nu (proofs/nu.md, eq:nu-max).
        nu *= 2 * min(weight[y == 1].sum(), weight[y == -1].sum()) / weight.sum()
    plain = not variants or name not in ("c-svc", "epsilon-svr")
    return Problem(
        X,
        y,
        formulation=name,
        kernel=draw(convex_kernels(kernels)),
        C=draw(costs),
        nu=nu,
        epsilon=draw(st.sampled_from([0.25, 0.0, 1.0])),
        sample_weight=weight,
        intercept=plain or not draw(st.booleans()),
        squared=not plain and draw(st.booleans()),
    )


@st.composite
def hard_margin_problems(
    draw: st.DrawFn, *, kernels: Sequence[str] = ("linear", "rbf", "laplacian"), max_rows: int = 12
) -> Problem:
    """C-SVC with C infinite, on classes that a hyperplane separates, and so each of the default kernels too."""
    X = draw(points(max_rows=max_rows))
    y = draw(labels(len(X)))
    direction = np.array([1.0, *(draw(st.integers(-1, 1)) for _ in range(X.shape[1] - 1))])
    overlap = (X[y < 0] @ direction).max() - (X[y > 0] @ direction).min()
    X[y > 0, 0] += overlap + draw(st.sampled_from([1.0, 0.25, 4.0]))
    return Problem(X, y, kernel=draw(convex_kernels(kernels)), C=np.inf)


def _grid(draw: st.DrawFn, count: int) -> Vector:
    """Numbers from -2 to 2."""
    steps = draw(st.sampled_from([1, 256]))
    numbers = st.integers(-2 * steps, 2 * steps).map(lambda whole: whole / steps)
    return np.array(draw(st.lists(numbers, min_size=count, max_size=count)))
