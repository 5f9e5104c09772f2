"""The standard cases for kernel parameters, for the other formulations, and at random."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from scratchsvm.kernels import RBF
from scratchsvm.problem import Problem
from scratchsvm.testing.case import Case
from scratchsvm.testing.suites import classification
from scratchsvm.testing.suites.premises import (
    CLEAR_SHIFT,
    features,
    mixed,
    notices,
    reached,
    setting,
    without_feature,
    without_row,
)
from scratchsvm.testing.suites.samples import Poser, apart, blobs, joined, rescaled, scattered, wave

#: Random problems for each kernel: this many for C-SVC, and one for each other formulation.
RANDOM_PROBLEMS = 8
#: The cases of the linear and the RBF kernel that are posed with the other kernels too.
_ROWS = ("few-positives", "bound-first", "ends-matter-positive-first", "repeated-rows", "contradictory-rows")
ESSENTIALS = {
    "poly": (*_ROWS, "no-free-vector", "c-1e-5", "c-1e3"),
    "laplacian": (*_ROWS, "c-1e-5"),
    "precomputed": (*_ROWS, "no-free-vector", "c-1e-5", "c-1e3"),
}


def kernels() -> Iterator[Case]:
    X, y = sample = blobs(12, 14, features=3, seed=20)
    rbf, poly = Poser("rbf"), Poser("poly")
    for gamma, scale in [(0.002, 10), (0.05, 1), (1.0, 1), (4.0, 1), (60.0, 0.1)]:
        misread = notices(setting(gamma=gamma / 2), setting(gamma="scale"))
        yield rbf(f"gamma-{gamma:g}", "gamma counts.", (scale * X, y), misread, gamma=gamma, C=3)
    for degree in (1, 2, 3, 4, 5):
        point = "degree, gamma and coef0 all count."
        misread = notices(setting(degree=degree + 1), setting(gamma=0.1))
        yield poly(f"degree-{degree}", point, sample, misread, degree=degree, gamma=0.15, coef0=1.2, C=0.3)
    for coef0, other in [(0, 1), (0.4, 0), (3, 1)]:
        misread = notices(setting(coef0=other), features(lambda X: X - X.mean(axis=0)))
        yield poly(f"coef0-{coef0:g}", "coef0 counts, and so does the origin.", sample, misread, coef0=coef0)
    for kernel in ("poly", "laplacian"):
        yield from classification.basics(Poser(kernel))
    yield Poser("laplacian")(
        "overlap", "The distance is the 1-norm.", sample, notices(setting(kernel=RBF(0.7)))
    )

    # With fewer rows than features and a small gamma, these kernels' matrices are proved positive definite.
    wide = blobs(4, 4, features=12, seed=21)
    for coef0 in (0, -0.4):
        problem = Problem(*wide, kernel="sigmoid", gamma=0.03, coef0=coef0, C=2.5)
        misread = notices(setting(gamma=0.015), setting(coef0=-0.4 - coef0))
        yield Case(
            f"coef0-{coef0:g}-sigmoid", problem, 0.5 * wide[0][:3], 0, "A convex sigmoid problem.", misread
        )
    yield poly(
        "coef0-negative", "coef0 keeps its sign.", wide, notices(setting(coef0=0.5)), coef0=-0.5, C=0.05
    )
    for name, C in {"overlap": 1.0, "small-c": 0.2}.items():
        problem = Problem(RBF(0.3)(X), y, kernel="precomputed", C=C)
        yield Case(f"{name}-precomputed", problem, point="X is the kernel's matrix.", premise=mixed)


def essentials() -> Iterator[Case]:
    """A kernel may have code of its own, or be the only one on offer, so each meets the commonest traps."""
    for kernel, names in ESSENTIALS.items():
        poser = Poser("rbf" if kernel == "precomputed" else kernel)
        for topic in (classification.rows, classification.intercepts, classification.costs):
            for case in topic(poser):
                if case.name.removesuffix(f"-{poser.kernel}") in names:
                    yield case if kernel == poser.kernel else _precomputed(case)
    poly, (X, y) = Poser("poly"), blobs(10, 9, seed=24)
    padded = np.column_stack([X, np.full(len(X), 3.0)])
    point = "A constant column changes this kernel."
    yield poly("constant-features", point, (padded, y), notices(without_feature(-1)), coef0=0, C=0.2)
    point, divided = "Large features, with a gamma to match.", notices(features(lambda X: X / 10))
    yield poly("features-1e3", point, (1e3 * X, y), divided, **rescaled(poly.settings, 1e3))


def _precomputed(case: Case) -> Case:
    """Return the same problem with the kernel's matrix in the place of X, and so with the same point."""
    problem = case.problem.replace(X=case.problem.kernel(case.problem.X), kernel="precomputed")

    def premise(posed: Case) -> bool:
        before, after = (each.answer.decision_function(each.problem.X) for each in (case, posed))
        return bool(case.premise and case.premise(case) and np.allclose(before, after, atol=CLEAR_SHIFT / 10))

    name = case.name.removesuffix(case.problem.kernel.name) + "precomputed"
    return Case(name, problem, point=case.point, premise=premise)


def formulations() -> Iterator[Case]:
    classes, targets = blobs(14, 16, distance=3, seed=22), wave(30)
    cloud = classes[0] / 2 + 1, np.ones(30)  # Away from the origin, or the linear one-class w would be 0.
    outliers = [[-2.0, 1.0], [3.0, -1.0]], [9.0, -2.0]
    plans: dict[str, tuple[Any, Any, dict[str, float], dict[str, float]]] = {
        "nu-svc": (classes, ([[0.0, -1.5], [1.5, 1.5]], [1, -1]), {"nu": 0.45}, {"nu": 0.65}),
        "epsilon-svr": (targets, outliers, {"C": 1.5, "epsilon": 0.25}, {"C": 0.1, "epsilon": 0.7}),
        "nu-svr": (targets, outliers, {"C": 1.5, "nu": 0.45}, {"C": 0.1, "nu": 0.8}),
        "one-class": (cloud, ([[-0.3, 0.7], [0.8, -0.4]], [1, 1]), {"nu": 0.25}, {"nu": 0.65}),
    }
    for name, ((X, y), (ends, labels), first, second) in plans.items():
        for case in map(Poser, ("linear", "rbf", "poly")):
            usual: dict[str, Any] = {"formulation": name, **first}
            other: dict[str, Any] = {"formulation": name, **second}
            yield case(name, "Free, bound and idle rows together.", (X, y), mixed, **usual)
            if case.kernel == "poly":
                continue
            yield case(
                f"{name}-reversed", "The rows in reverse.", (X[::-1], y[::-1]), mixed, twin=name, **usual
            )
            each = notices(*(setting(**{key: value}) for key, value in first.items()))
            yield case(f"{name}-parameters", "Each parameter counts.", (X, y), each, **other)
            few = joined((ends[:1], labels[:1]), (X[:7], y[:7]), (ends[1:], labels[1:]))
            both = notices(without_row(0), without_row(-1))
            yield case(f"{name}-ends-matter", "The first row and the last both matter.", few, both, **usual)
            weight, ignored = np.resize([0.2, 3, 1, 0.5, 2], len(X)), notices(setting(sample_weight=None))
            yield case(
                f"{name}-weights", "Weights from 0.2 to 3.", (X, y), ignored, sample_weight=weight, **usual
            )
            again = np.r_[0:16, 0:6]
            distinct = notices(setting(X=X[:16], y=y[:16], sample_weight=None))
            yield case(
                f"{name}-repeated-rows", "Each copy of a row counts.", (X[again], y[again]), distinct, **other
            )
            yield case(f"{name}-off-centre", "Features near 4.", (X + 3, y), reached, **usual)


def regression() -> Iterator[Case]:
    X, y = sample = wave(14, seed=23)
    for case in map(Poser, ("linear", "rbf")):
        tube: dict[str, Any] = {"formulation": "epsilon-svr", "epsilon": 0.2}
        yield case(
            "epsilon-svr-no-tube", "epsilon is 0.", sample, reached, formulation="epsilon-svr", epsilon=0
        )
        yield case("epsilon-svr-c-1e-4", "A tiny C, which is reached.", sample, reached, C=1e-4, **tube)
        point = "Targets near -500 that spread 30 times as far."
        yield case("epsilon-svr-large-targets", point, (X, 30 * y - 600), reached, C=30, **tube)


def ranges() -> Iterator[Case]:
    """The ends of each parameter's usual range, and many rows, where a cap or a floor would show."""
    case, (X, y) = Poser("rbf"), wave(20, seed=25)
    classes, many = apart(20, 20, seed=26), scattered(300)
    for name, sample in {"nu-svc": classes, "one-class": (classes[0], np.ones(40)), "nu-svr": (X, y)}.items():
        for nu, other in [(0.04, 0.3), (0.95, 0.6)]:
            point = "nu is near an end of its range."
            yield case(f"{name}-nu-{nu}", point, sample, notices(setting(nu=other)), formulation=name, nu=nu)
    for name in ("nu-svc", "one-class", "epsilon-svr", "nu-svr"):
        sample = many[0], np.ones(300) if name == "one-class" else many[1]
        point, both = "Many rows, most of them support vectors.", notices(without_row(0), without_row(-1))
        yield case(f"{name}-rows-300", point, sample, both, formulation=name, gamma=2)
    for name in ("epsilon-svr", "nu-svr"):
        for factor in (1e3, 0.03):
            settings: dict[str, Any] = {"formulation": name, "C": factor, "epsilon": 0.2 * factor}
            point = f"Targets, C and epsilon are all {factor:g} times the usual."
            yield case(f"{name}-units-{factor:g}", point, (X, factor * y), mixed, **settings)


def random_problems(seed: int) -> Iterator[Case]:
    """Problems with no extreme, so that a sound implementation passes them for every seed."""
    random = np.random.RandomState(seed)
    for case in map(Poser, ("linear", "rbf", "poly")):
        for number in range(RANDOM_PROBLEMS):
            positives, negatives = random.randint(2, 35, 2)
            width, distance = random.randint(1, 9), random.uniform(0.5, 4)
            X, y = blobs(positives, negatives, features=width, distance=distance, seed=random.randint(2**31))
            settings = _random_settings(case.kernel, width, random)
            if number % 4 == 3:
                settings["sample_weight"] = np.round(random.uniform(0.2, 2, len(y)), 2)
            yield case(f"random-{number}", "A random problem.", (X, y), _has_support, **settings)
        X, y = apart(*random.randint(9, 14, 2), seed=random.randint(2**31))
        nu = round(random.uniform(0.3, 0.7), 2)
        for name, sample in {
            "nu-svc": (X, y),
            "one-class": (X / 2 + 2, np.ones(len(y))),
            "epsilon-svr": wave(len(y), seed=random.randint(2**31)),
            "nu-svr": wave(len(y), seed=random.randint(2**31)),
        }.items():
            point = "A random problem."
            yield case(f"{name}-random", point, sample, reached, formulation=name, nu=nu)


def _has_support(case: Case) -> bool:
    return bool(case.answer.alpha.any())


def _random_settings(kernel: str, width: int, random: np.random.RandomState) -> dict[str, Any]:
    def between(low: float, high: float) -> float:
        return float(f"{np.exp(random.uniform(np.log(low), np.log(high))):.2g}")

    if kernel == "poly":
        gamma, degree = between(0.1 / width, 0.5 / width), random.randint(2, 4)
        return {"C": between(0.05, 3), "gamma": gamma, "degree": degree, "coef0": between(0.3, 2)}
    if kernel == "rbf":
        return {"C": between(0.05, 30), "gamma": between(0.2 / width, 3 / width)}
    return {"C": between(0.02, 5)}
