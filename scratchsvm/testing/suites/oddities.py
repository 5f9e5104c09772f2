"""The standard cases for data that an implementation may be tempted to tidy up or to treat specially."""

from collections.abc import Iterator

import numpy as np

from scratchsvm.testing.case import Case
from scratchsvm.testing.suites.premises import (
    bound,
    every,
    features,
    mixed,
    notices,
    setting,
    without_feature,
    without_row,
)
from scratchsvm.testing.suites.samples import Poser, apart, blobs, joined


def odd_rows(case: Poser) -> Iterator[Case]:
    X, y = blobs(6, 7, seed=40)
    twice = np.repeat(X, 2, axis=0), np.repeat(y, 2)
    once = notices(setting(X=X, y=y, sample_weight=None))
    yield case("repeated-neighbours", "Each row comes twice running, and counts twice.", twice, once, C=0.15)
    lone = joined(blobs(9, 0, seed=41), ([[-0.4, 0.2]], [-1]), blobs(6, 0, seed=42))
    balanced = notices(setting(class_weight="balanced"))
    yield case("lone-negative", "A class of one row in 16.", lone, balanced, C=2)
    far = joined(apart(25, 24, seed=43), ([[0.0, 14.0]], [1]))
    point = "One row lies six standard deviations out, and counts."
    yield case("outlier", point, far, notices(without_row(-1)))


def odd_columns(case: Poser) -> Iterator[Case]:
    X, y = blobs(10, 12, seed=44)
    point = "A column comes twice, and counts twice."
    yield case("repeated-feature", point, (X[:, [0, 1, 0]], y), notices(without_feature(-1)), C=0.3)
    point = "Every value is negative."
    yield case("all-negative", point, (X - 4, y), every(mixed, lambda c: c.problem.X.max() < 0))
    spread, labels = blobs(11, 10, features=7, seed=45)
    signs = notices(features(lambda X: 2 * X - 1))
    yield case(
        "zeros-and-ones", "Every value is 0 or 1.", ((spread > 0.4).astype(float), labels), signs, C=0.6
    )
    if case.kernel == "linear":
        pair = np.array([[150.0], [152.0], [155.0]]), np.array([-1, 1, 1])
        point = "Whole numbers near 150, so that b is large."
        yield case("large-intercept", point, pair, lambda c: c.answer.intercept < -100)


def odd_weights(case: Poser) -> Iterator[Case]:
    X, y = blobs(9, 10, seed=46)
    pattern = np.resize([1, 3, 0.5], len(y))
    clipped = notices(
        lambda problem: problem.replace(sample_weight=problem.weight.clip(0.01, 100)),
        setting(sample_weight=None),
    )
    for name, factor in {"large": 1e3, "small": 1e-3}.items():
        point = f"Weights near {factor:g}, with a C to match."
        yield case(f"weights-{name}", point, (X, y), clipped, C=1 / factor, sample_weight=factor * pattern)
    point = "The rows of the case before, whose weights must be forgotten."
    yield case("weights-gone", point, (X, y), notices(setting(sample_weight=pattern)))
    heavy = np.r_[np.ones(9), 200, 200]
    close = joined(apart(5, 4, seed=12), ([[0.515, 0.0], [0.485, 0.0]], [1, -1]))
    point = "Two close rows reach 200 times C."
    yield case("weights-heavy", point, close, lambda c: bound(c)[-2:].all(), sample_weight=heavy)


def cases() -> Iterator[Case]:
    for topic in (odd_rows, odd_columns, odd_weights):
        for kernel in ("linear", "rbf"):
            yield from topic(Poser(kernel))
