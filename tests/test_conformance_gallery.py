"""The tester is tested: every planted fault is caught, named and shrunk."""

import json

import numpy as np
import pytest
from sklearn.svm import SVC, SVR, NuSVC, NuSVR, OneClassSVM

from scratchsvm import check
from scratchsvm.testing import audit, cases
from scratchsvm.testing.gallery import FAULTS
from scratchsvm.testing.reproduction import claim_file
from scratchsvm.testing.textbook import Textbook

#: These are not shrunk to four rows, or not to whole numbers.
AWKWARD = {"LosesRowsPast256", "KeepsKernelCache", "PrunesSmallMultipliers", "RoundsInputs", "CostCapped"}
#: To save time each run ends after a few failures, which should not be those where several causes fit.
SUITE = sorted(cases(), key=lambda case: case.problem.n_samples < 8)


def test_the_solver_without_a_fault_passes():
    audit(Textbook(), isolate=False, hard_margin=True).assert_passed()
    assert len(FAULTS) >= 20


@pytest.mark.parametrize("name", FAULTS)
def test_fault_is_caught_named_and_shrunk(name):
    fault = FAULTS[name]
    shrink = 0.01 if name in AWKWARD - {"RoundsInputs"} else 600
    card = audit(
        fault(), SUITE, max_failures=3, shrink=shrink, timeout=60, isolate=name == "KeepsKernelCache"
    )
    assert card.verdict == "failed"
    finding = card.findings[0]
    assert finding.cause == fault.cause
    X = finding.example.case.problem.X
    if name not in AWKWARD:
        assert len(X) <= 4
        assert (X == X.round()).all()
        assert check(json.loads(json.dumps(claim_file(finding))), diagnose=False).failed


@pytest.mark.parametrize("name", ["InterceptFromAllRows", "KeepsKernelCache"])
def test_the_offered_test_fails_until_the_fault_is_mended(name):
    card = audit(FAULTS[name](), only="*-rbf", max_failures=1, shrink=1, isolate=True)
    source, test = card.test(card.findings[0]), f"test_{card.findings[0].cause}"
    space = {}
    exec(source, space)
    with pytest.raises(AssertionError, match="FAILED"):
        space[test]()
    space[name] = Textbook
    space[test]()


def test_failures_of_two_causes_are_kept_apart():
    class TwoFaults(Textbook):
        kernel, costs = FAULTS["Coef0Ignored"].kernel, FAULTS["WeightsIgnored"].costs

    card = audit(
        TwoFaults(), only=["weights-*-linear", "degree-[234]-poly", "overlap-*"], isolate=False, shrink=600
    )
    groups = {
        finding.cause: {o.case.problem.kernel.name for o in finding.failures} for finding in card.findings
    }
    assert groups == {"weights": {"linear"}, "kernel": {"poly"}}


def test_remarks_name_the_order_of_rows_and_the_seed():
    unlucky = audit(FAULTS["UnluckySeeds"](), only="seed-?-linear", isolate=False, shrink=600)
    assert [failure.case.seed for failure in unlucky.failures] == [3, 8]
    assert "passes with seed 0" in str(unlucky)
    sorted_rows = audit(_wrong_when_sorted, only=["overlap-linear", "positives-first-linear"], shrink=0)
    assert "overlap-linear passes and positives-first-linear fails" in " ".join(str(sorted_rows).split())


def _wrong_when_sorted(X, y, C):
    return SVC(kernel="linear", C=C / 2 if (np.diff(y) <= 0).all() else C).fit(X, y)


def _rows(keep):
    return lambda X, y, settings: (X, np.isin(np.arange(len(y)), keep(len(y))), settings)


def _setting(name, change):
    return lambda X, y, given: (X, None, given | ({name: change(given[name])} if name in given else {}))


SUBTLE = {
    "first row lost above 500 rows": _rows(lambda n: range(n > 500, n)),
    "inputs rounded to 6 decimals": lambda X, y, settings: (X.round(6), None, settings),
    "inputs to 6 digits": lambda X, y, settings: (np.char.mod("%g", X).astype(float), None, settings),
    "only 256 features": lambda X, y, settings: (X * (np.arange(X.shape[1]) < 256), None, settings),
    "1,000 steps at most": lambda X, y, settings: (X, None, settings | {"max_iter": 1000}),
    "C capped at 5,000": _setting("C", lambda C: min(C, 5000)),
    "C floored at 2e-5": _setting("C", lambda C: max(C, 2e-5)),
    "equal neighbours merged": lambda X, y, settings: (
        X,
        np.r_[True, np.diff(X, axis=0).any(axis=1)] | (len(y) < 9),
        settings,
    ),
    "outliers dropped": lambda X, y, settings: (
        X,
        (abs(X - X.mean(0)) <= 5 * X.std(0)).all(axis=1),
        settings,
    ),
    "0 read as -1": lambda X, y, settings: (2 * X - 1 if np.isin(X, (0, 1)).all() else X, None, settings),
    "10 steps a row at most": lambda X, y, settings: (X, None, settings | {"max_iter": 10 * len(y)}),
    "gamma 2% off": _setting("gamma", lambda gamma: 1.02 * gamma),
    "coef0 without its sign": _setting("coef0", abs),
}


@pytest.mark.filterwarnings("ignore:Solver terminated early")
@pytest.mark.parametrize("name", SUBTLE)
def test_subtle_faults_in_scikit_learn_are_caught_from_alpha_and_b_alone(name):
    def fit(X, y, **settings):
        X, kept, settings = SUBTLE[name](X, y, settings)
        rows = np.arange(len(y)) if kept is None else np.flatnonzero(kept)
        model = SVC(**settings).fit(X[rows], y[rows])
        return {"support": rows[model.support_], "alpha": abs(model.dual_coef_[0]), "b": model.intercept_[0]}

    only = ["rows-1100-*", "*-digits-*", "small-*", "wide-*", "c-1e*", "gamma-*", "coef0-*"]
    only += ["repeated-n*", "outlier-*", "zeros-*", "c-200-*"]
    card = audit(fit, only=only, isolate=False, max_failures=1, shrink=0)
    assert [failure.judged for failure in card.failures] == [True]


def test_weights_kept_from_the_last_fit_are_caught():
    class Keeps(SVC):
        def fit(self, X, y, sample_weight=None):
            if sample_weight is not None or len(getattr(self, "kept", ())) != len(y):
                self.kept = np.ones(len(y)) if sample_weight is None else sample_weight
            return super().fit(X, y, self.kept)

    card = audit(Keeps(), only="weights-*-linear", isolate=False, shrink=0)
    assert [failure.case.name for failure in card.failures] == ["weights-gone-linear"]


@pytest.mark.parametrize(
    ("kind", "name", "low", "high"),
    [(NuSVC, "nu", 0.2, 1), (OneClassSVM, "nu", 0, 0.9), (SVR, "epsilon", 0, 1), (NuSVR, "C", 0, 100)],
)
def test_a_clipped_parameter_is_caught_in_the_other_formulations(kind, name, low, high):
    class Clips(kind):
        def set_params(self, **given):
            return super().set_params(**given | {name: np.clip(given[name], low, high)})

    card = audit(Clips(), only=["*-nu-*", "*-units-*"], isolate=False, shrink=0)
    assert card.counts["passed"]
    assert [failure.judged for failure in card.failures] == [True]
