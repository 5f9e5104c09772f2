"""The numerical extremes. Sound implementations fail some of these, so the result is a score.

Each stops short of where doubles can no longer hold a right alpha, so that a full score is possible.
"""

from collections.abc import Iterator

import numpy as np

from scratchsvm.testing.case import Case
from scratchsvm.testing.suites.premises import below, bound, features, free, mixed, notices, reached, setting
from scratchsvm.testing.suites.samples import Poser, apart, blobs, joined, rescaled


def _unreached(case: Case) -> bool:
    return not reached(case)


def cases() -> Iterator[Case]:
    linear, rbf, poly = map(Poser, ("linear", "rbf", "poly"))
    X, y = overlap = blobs(19, 21, features=3, seed=30)
    separable = apart(14, 16, seed=31)

    for power in (-8, 4, 6, 10):
        yield linear(
            f"overlap-c-1e{power}", "An extreme C, which is reached.", overlap, reached, C=10.0**power
        )
    yield linear("separable-c-1e10", "C is far above every multiplier.", separable, _unreached, C=1e10)
    dense = blobs(30, 30, features=1, seed=32)
    yield rbf("overlap-c-1e6", "A huge C on a nearly singular matrix.", dense, reached, C=1e6)
    yield linear("offset-10-c-1e4", "Two mild extremes at once.", (X + 10, y), reached, C=1e4)

    for power in (3, 6):
        yield linear(f"offset-1e{power}", "Products of features cancel.", (X + 10.0**power, y), mixed)
    single = notices(features(lambda X: X.astype(np.float32).astype(float)))
    yield rbf("offset-2e6", "Single precision cannot hold these features.", (X + 2e6, y), single)
    yield rbf("offset-1e8", "|x|^2 + |z|^2 - 2 <x, z> cancels.", (X + 1e8, y), mixed)

    yield linear("scale-1e-8", "Kernel values near 1e-16.", (X / 1e8, y), reached)
    for power in (3, 5):
        yield linear(f"scale-1e{power}", "Large features act as a huge C.", (X * 10.0**power, y), reached)
    huge = separable[0] * 1e8, separable[1]
    yield linear("separable-scale-1e8", "Multipliers below 1e-15.", huge, below(1e-15))
    yield linear("uneven-scales-1e6", "Features from 1e-3 to 1e3 in size.", (X * [1e-3, 1, 1e3], y), reached)
    point = "Squared distances overflow in single precision."
    yield rbf("scale-1e20", point, (X * 1e20, y), mixed, **rescaled(rbf.settings, 1e20))

    yield rbf("gamma-1e6", "The matrix is the identity.", overlap, lambda c: free(c).all(), gamma=1e6, C=10)
    yield rbf("gamma-1e-9", "The matrix is nearly all ones.", overlap, mixed, gamma=1e-9, C=1e9)
    yield poly("unscaled", "A cubic on features near 20.", (X + 20, y), reached, gamma=1, degree=3, coef0=0)
    yield poly("degree-10", "Kernel values span ten decades.", overlap, _unreached, gamma=1, degree=10)

    xor = np.array([[0.0, 0.0], [1.0, 1.0], [0.0, 1.0], [1.0, 0.0]]), np.array([1, 1, -1, -1])
    yield linear("xor", "The optimal w is 0.", xor, lambda c: c.answer.margin is None)
    grid = np.stack(np.meshgrid(np.arange(6.0), np.arange(6.0)), axis=-1).reshape(-1, 2)
    ties = grid, np.where(grid[:, 0] > 2, 1, -1)
    yield linear(
        "grid", "Twelve rows lie exactly on the margins.", ties, lambda c: c.answer.margin == 1, C=10
    )
    near = joined(overlap, (X + 1e-9, -y))
    yield rbf(
        "near-contradictions", "Each row has an opposite 1e-9 away.", near, lambda c: bound(c).all(), C=100
    )
    yield linear("imbalance-1-in-500", "One positive row.", blobs(1, 499, distance=3, seed=33), reached)

    ignored = notices(setting(sample_weight=None))
    point = "Every third row, from the first on, has no weight."
    yield linear("weights-zero-between", point, overlap, ignored, sample_weight=np.resize([0, 1, 1], 40))
    yield rbf(
        "weights-1e12", "Weights from 1e-6 to 1e6.", overlap, ignored, sample_weight=np.logspace(-6, 6, 40)
    )

    sliver = joined(separable, ([[0.5 + 5e-6, 0.0], [0.5 - 5e-6, 0.0]], [1, -1]))
    point = "The classes are 1e-5 apart."
    yield linear("hard-margin-1e-5", point, sliver, lambda c: c.answer.alpha.max() > 1e10, C=np.inf)
    point = "No hard margin exists, so the right reply is an error."
    yield linear(
        "hard-margin-impossible", point, overlap, lambda c: c.answer.status == "infeasible", C=np.inf
    )
