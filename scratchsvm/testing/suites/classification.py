"""The standard cases for C-SVC. Each varies one thing, and is posed with the linear and the RBF kernel."""

from collections.abc import Iterator

import numpy as np

from scratchsvm.testing.case import Case
from scratchsvm.testing.suites.premises import (
    below,
    bound,
    every,
    excludes,
    features,
    free,
    misleading,
    mixed,
    notices,
    reached,
    residuals,
    setting,
    without_feature,
    without_row,
)
from scratchsvm.testing.suites.samples import Poser, apart, blobs, joined, rescaled, scattered

#: Small seeds, and those that people are fond of. Every other case has a seed of its own too.
SEEDS = (*range(10), 42, 2**31 - 1)
#: Past the sizes at which implementations tend to switch to a cache, to chunks or to a sample.
SIZES = (130, 300, 1100)


def basics(case: Poser) -> Iterator[Case]:
    pair = np.array([[1.0, 2.0], [2.0, 1.0]]), np.array([1, -1])
    yield case("two-points", "One row in each class.", pair, lambda c: free(c).all(), C=10)
    yield case("two-points-bound", "Two rows, both at the bound.", pair, lambda c: bound(c).all(), C=0.5)
    line = np.array([[0.0], [1.0], [3.0]]), np.array([-1, 1, 1])
    yield case("one-feature", "Three rows on a line, one at the origin.", line, lambda c: free(c)[0], C=4)
    yield case("separable", "No multiplier reaches C.", apart(9, 11), lambda c: not bound(c).any(), C=10)


def orders(case: Poser) -> Iterator[Case]:
    """One problem several times over, which also shows whatever a subject keeps from the fit before."""
    X, y = blobs(13, 17, seed=1)
    yield case("overlap", "Free, bound and idle rows together.", (X, y), mixed)
    for name, point, order, premise in [
        ("reversed", "The rows in reverse.", np.arange(len(y))[::-1], mixed),
        ("positives-first", "Sorted by class.", np.argsort(-y, kind="stable"), lambda c: c.problem.y[0] > 0),
        ("negatives-first", "Sorted by class.", np.argsort(y, kind="stable"), lambda c: c.problem.y[0] < 0),
    ]:
        yield case(name, point, (X[order], y[order]), premise, twin="overlap")
    yield case("labels-swapped", "The labels negated.", (X, -y), mixed, twin="overlap")
    yield case("same-rows-other-c", "Only C changes.", (X, -y), notices(setting(C=1)), C=0.13)
    yield case("same-labels-other-rows", "Only X changes.", (X[:, ::-1] * [1, 0.5], -y), mixed, C=2.7)


def rows(case: Poser) -> Iterator[Case]:
    for name, counts in {"few-positives": (4, 36), "few-negatives": (36, 4)}.items():
        sample = blobs(*counts, distance=2.5, seed=3)
        yield case(
            name, "One row in ten is of the small class.", sample, notices(setting(class_weight="balanced"))
        )
    lone = joined(blobs(0, 14, seed=2), ([[1.0, 1.0]], [1]), blobs(0, 60, seed=3))
    yield case("lone-positive", "A class of one row in 75.", lone, lambda c: bound(c)[14], C=3)

    outliers = np.array([[2.1, 0.3], [-1.2, 0.5]]), np.array([-1, 1])
    for name, sample, at in [
        ("bound-first", joined(outliers, apart(10, 10)), [0, 1]),
        ("bound-last", joined(apart(10, 10), outliers), [-2, -1]),
    ]:
        point = "In each class, the support vector at this end is at its bound and gives a wrong intercept."
        yield case(name, point, sample, misleading(at))

    for label, sign in {"positive": 1, "negative": -1}.items():
        ends = joined(([[0.5, 1.5]], [sign]), apart(6, 6, seed=4), ([[0.4, -1.0]], [-sign]))
        point = "The first row and the last both move the boundary."
        yield case(f"ends-matter-{label}-first", point, ends, notices(without_row(0), without_row(-1)), C=5)

    X, y = blobs(7, 8, seed=5)
    again = np.r_[0:15, np.tile(np.flatnonzero(y > 0), 2)]
    distinct = setting(X=X, y=y, sample_weight=None)
    yield case("repeated-rows", "Each copy of a row counts.", (X[again], y[again]), notices(distinct), C=0.4)
    both = joined((X, y), (X[:3], -y[:3]))
    yield case("contradictory-rows", "Three rows come with both labels.", both, notices(distinct), C=2)
    twins = np.array([[1.0, 2.0], [1.0, 2.0]]), np.array([1, -1])
    point = "One row with both labels: the only step there is has no curvature."
    yield case("contradictory-pair", point, twins, lambda c: bound(c).all())


def intercepts(case: Poser) -> Iterator[Case]:
    def no_free(c: Case) -> bool:
        from_bound = residuals(c)[bound(c)]
        return not free(c).any() and excludes(c, 0, from_bound.mean(), from_bound[0], residuals(c).mean())

    X = np.array([[1.6], [1.9], [2.3], [3.2], [3.8], [3.9], [4.3]])
    y = np.array([1, -1, -1, 1, 1, 1, 1])
    point = "No support vector is free, and neither 0 nor an average is an optimal intercept."
    for name, sign in {"no-free-vector": 1, "no-free-vector-swapped": -1}.items():
        yield case(name, point, (X, sign * y), no_free, C=0.1 if case.kernel == "poly" else 0.8)


def columns(case: Poser) -> Iterator[Case]:
    X, y = blobs(14, 11, seed=6)
    yield case("off-centre", "Features near 10, where b is large.", (X + 10, y), mixed)
    standardised = features(lambda X: (X - X.mean(axis=0)) / X.std(axis=0))
    yield case(
        "uneven-scales", "One feature spreads 15 times as far.", (X * [0.2, 3], y), notices(standardised)
    )
    padded = np.column_stack([np.zeros(len(X)), X, np.full(len(X), 2.0)])
    yield case("constant-features", "A column of zeros and a column of twos.", (padded, y), mixed)
    sparse = np.round(blobs(12, 12, features=6, seed=7)[0].clip(min=0.4) - 0.4), blobs(12, 12, seed=7)[1]
    yield case("mostly-zeros", "Small whole numbers, most of them zero.", sparse, reached)

    wide, labels = blobs(6, 6, features=270, distance=0, seed=8)
    wide = np.round(wide / 20, 4)
    wide[:, 0], wide[:, -1] = np.resize([1, 0, 0], 12) * labels, np.resize([0, 1, 0], 12) * labels
    point = "Far more features than rows; the first and the last both matter."
    yield case("wide", point, (wide, labels), notices(without_feature(0), without_feature(-1)), C=0.7)

    X, y = apart(8, 7, seed=9)
    for power in (3, 5):
        factor = 10.0**power
        if case.kernel == "linear":
            point, premise = "Large features, which make every multiplier tiny.", below(10 / factor**2)
        else:
            point, premise = "Large features, with a gamma to match.", notices(features(lambda X: X / 10))
        yield case(f"features-1e{power}", point, (factor * X, y), premise, **rescaled(case.settings, factor))


def digits(case: Poser) -> Iterator[Case]:
    """Rounded inputs show only where the kernel or C makes the last digits count."""
    X, y = blobs(11, 13, seed=10)
    X = X * np.pi / 3
    point = "Values with many digits, all of them small."
    if case.kernel == "linear":
        yield case("small-features", point, (X / 300, y), notices(features(lambda X: X.round(3))), C=1e4)
        return
    rounded = notices(features(lambda X: X.round(7)))
    yield case("small-features", point, (X / 1e7, y), rounded, **rescaled(case.settings, 1e-7))
    point = "The rows agree in their first four digits, so the six of a %g are too few."
    rounded = notices(features(lambda X: X.round(3)))
    yield case("many-digits", point, (100.1 + X / 250, y), rounded, C=3, **rescaled(case.settings, 1 / 250))


def costs(case: Poser) -> Iterator[Case]:
    X, y = blobs(12, 12, seed=11)
    for power in (-5, -3):
        yield case(f"c-1e{power}", "A tiny C, which is reached.", (X, y), reached, C=10.0**power)
    if case.kernel == "linear":
        point = "A tiny C, on features so large that it shapes the boundary."
        yield case("c-1e-5-shapes", point, (300 * X, y), every(mixed, notices(setting(C=1e-4))), C=1e-5)
    yield case("c-30", "A large C, which is reached.", (X, y), reached, C=30)
    if case.kernel == "linear":
        point = "A large C on overlapping classes, where SMO takes many steps for each row."
        yield case("c-200", point, blobs(9, 9, features=3, distance=1, seed=47), reached, C=200)
    for power in (2, 3, 4):
        # Two rows this close cannot be told apart at this price, but no float32 kernel value is strained.
        C = 10.0**power
        close = np.array([[0.5 + 0.3 / C**0.5, 0.0], [0.5 - 0.3 / C**0.5, 0.0]]), np.array([1, -1])
        sample = joined(apart(5, 4, seed=12), close)
        decisive = every(lambda c: bound(c)[-2:].all(), notices(setting(C=C / 2)))
        yield case(f"c-1e{power}", "A large C, which two close rows reach.", sample, decisive, C=C)


def weights(case: Poser) -> Iterator[Case]:
    X, y = blobs(11, 13, seed=13)
    count = len(y)
    ignored = notices(setting(sample_weight=None))
    for name, point, weight in [
        ("whole", "Weights from 1 to 4.", np.resize([1, 4, 2, 1, 3], count)),
        ("fractional", "Weights from 0.05 to 25.", np.resize([0.3, 25, 0.05, 1.4, 0.6], count)),
        ("by-class", "One class counts six times.", np.where(y > 0, 6, 1)),
        ("equal", "Equal weights multiply C, so they must not be normalised.", np.full(count, 20)),
        # Only the last rows: scikit-learn numbers its support vectors wrongly after a row of weight zero.
        ("zero", "The last eight rows have no weight.", np.arange(count) < count - 8),
    ]:
        yield case(f"weights-{name}", point, (X, y), ignored, C=0.5, sample_weight=weight.astype(float))


def hard_margins(case: Poser) -> Iterator[Case]:
    yield case("hard-margin", "C is infinite.", apart(8, 9, seed=14), lambda c: free(c).any(), C=np.inf)
    narrow = joined(apart(6, 5, seed=14), ([[0.55, 0.2], [0.45, 0.2]], [1, -1]))
    point = "C is infinite, and the multipliers pass 100."
    yield case("hard-margin-narrow", point, narrow, lambda c: c.answer.alpha.max() > 100, C=np.inf)


def seeds(case: Poser) -> Iterator[Case]:
    sample = joined(([[0.6, 1.5]], [-1]), blobs(7, 7, distance=2.5, seed=19), ([[0.1, -1.0]], [1]))
    sensitive = every(mixed, notices(without_row(0), without_row(-1), setting(C=1)))
    for seed in SEEDS:
        yield case(
            f"seed-{seed}", "The answer must not depend on the seed.", sample, sensitive, seed=seed, C=2
        )


def sizes(case: Poser) -> Iterator[Case]:
    for count in SIZES:
        if case.kernel == "linear":  # Few support vectors keep this quick for plain implementations.
            sample = joined(
                ([[0.3, 0.0]], [-1]), apart(count // 2, count // 2 - 2, seed=count), ([[0.9, 0.1]], [1])
            )
            point, C = "Many rows, of which the first and the last decide.", 4.0
        else:
            sample = scattered(count)
            point, C = "Many rows, so far apart that each is a support vector.", 1.2
        sensitive = notices(without_row(0), without_row(-1), setting(C=2 * C))
        yield case(f"rows-{count}", point, sample, sensitive, C=C)
    point = "Many rows, many of them support vectors."
    yield case(
        "many-support-vectors", point, blobs(100, 110, distance=1.2, seed=16), lambda c: bound(c).sum() > 100
    )
    grid = np.stack(np.meshgrid(np.linspace(-9, 9, 19), np.linspace(-4, 4, 17)), axis=-1).reshape(-1, 2)
    point = "Predictions at 323 points, most of them far outside the data."
    yield case("many-probes", point, blobs(9, 8, seed=17), mixed, probe=grid)
    yield case(
        "one-probe", "A prediction at a single point.", blobs(8, 9, seed=18), mixed, probe=[[0.3, -0.7]]
    )


TOPICS = (basics, orders, rows, intercepts, columns, digits, costs, weights, hard_margins, seeds, sizes)


def cases() -> Iterator[Case]:
    for topic in TOPICS:
        for kernel in ("linear", "rbf"):
            yield from topic(Poser(kernel))
