"""Claims and models that invite a false alarm, a false pass or a false cause."""

from types import SimpleNamespace

import numpy as np
import pytest
from scipy.sparse import csr_matrix
from sklearn import svm
from sklearn.compose import make_column_transformer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import TargetEncoder, scale
from test_audit_claims import PAIR, sample
from test_audit_models import TARGET, THREE, TWO, WEIGHT, X

from scratchsvm import InputError, Problem, check, solve, which_is_right

LINEAR = sample(n=60)
RIGHT = solve(LINEAR)
F = RIGHT.decision_function(LINEAR.X)


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("squared", [False, True])
def test_a_near_miss_is_not_blamed_on_a_nearby_problem(squared, seed):
    problem = LINEAR.replace(squared=squared)
    right, direction = solve(problem), np.random.default_rng(seed).normal(size=3)
    claims = ({"w": right.w + size * direction, "b": right.intercept} for size in np.geomspace(1e-3, 1, 60))
    first = next(claim for claim in claims if check(problem, diagnose=False, reference=right, **claim).failed)
    assert set(check(problem, reference=right, **first).codes) <= {"intercept"}


def test_a_flat_kernel_explains_nothing():
    problem = sample(kernel="rbf", n=60, C=0.3)
    fewer = min(np.count_nonzero(problem.label == side) for side in (0, 1))
    rank = np.where(problem.label == 1, np.cumsum(problem.label == 1), np.cumsum(problem.label == 0))
    assert check(problem, alpha=0.3 * (rank <= fewer), b=0).codes == ("early_stop",)


@pytest.mark.parametrize("parts", [{}, {"w": [1], "b": 0}, {"decision_values": [-1, 1]}])
def test_the_objective_as_libsvm_prints_it(parts):
    assert check(PAIR, objective=-0.5, **parts).passed
    assert check(PAIR, objective=-0.7, **parts).codes == ("objective",)


def test_an_objective_that_is_too_high_for_values_that_pass():
    problem = sample(n=20, C=1e-4)
    values = svm.SVC(kernel="linear", C=1e-4).fit(problem.X, problem.y).decision_function(problem.X)
    best = solve(problem).objective.mid
    assert check(problem, decision_values=values, objective=best).passed
    assert check(problem, decision_values=values, objective=1.3 * best).codes == ("objective",)


@pytest.mark.parametrize("seed", range(6))
def test_probes_of_a_healthy_fit_at_a_small_C_are_not_convicted(seed):
    problem = sample(kernel="rbf", n=15, seed=seed, C=1e-4)
    values = svm.SVC(gamma=0.5, C=1e-4).fit(problem.X, problem.y).decision_function(X)
    assert not check(problem, probe=X, probe_values=values).failed
    assert check(problem, probe=X, probe_values=np.full(60, values.mean()), diagnose=False).failed


@pytest.mark.parametrize(
    ("seed", "width", "apart", "gamma"), [(147192, 2, 0, 0.05), (571378, 1, 0, 0.1), (818418, 1, 2, 1.0)]
)
def test_values_of_a_healthy_fit_at_a_huge_C_are_not_convicted(seed, width, apart, gamma):
    rng = np.random.default_rng(seed)
    y = np.r_[1, -1, np.where(rng.random(100) < 0.45, 1, -1)[2:]]
    rows = scale(rng.normal(size=(100, width)) + apart * y[:, None] * rng.normal(size=width))
    model, problem = svm.SVC(C=1e4, gamma=gamma).fit(rows, y), Problem(rows, y, C=1e4, gamma=gamma)
    values, b = model.decision_function(rows), model.intercept_[0]
    assert check(problem, decision_values=values, b=b).passed
    assert not check(problem, probe=rows, probe_values=values).failed


def test_pruning_is_found_in_an_answer_that_was_only_near_the_optimum():
    model = svm.SVC(C=10, gamma=0.5).fit(X, TWO)
    alpha = np.bincount(model.support_, np.abs(model.dual_coef_[0]), 60)
    report = check(Problem(X, TWO, C=10, gamma=0.5), alpha=alpha * (alpha > 0.12 * alpha.max()))
    assert report.codes == ("equality", "pruned")


def test_a_wrong_b_beside_right_values():
    assert check(LINEAR, decision_values=F, b=RIGHT.intercept + 0.01).passed
    report = check(LINEAR, decision_values=F, b=RIGHT.intercept + 0.03)
    assert report.codes == ("intercept",)
    assert "b is given as" in report.diagnoses[0].message
    assert check(PAIR.replace(X=PAIR.X + 1), decision_values=[-1, 1], b=1).codes == ("intercept", "sign")


def test_values_that_hold_another_b():
    assert "0.3 too high" in check(LINEAR, w=RIGHT.w, decision_values=F + 0.3).diagnoses[0].message
    report = check(LINEAR, w=RIGHT.w, b=RIGHT.intercept, decision_values=F + 0.3)
    assert "another b" in report.diagnoses[0].message


def test_an_intercept_that_the_problem_lacks_is_not_blamed():
    far = np.linspace(9, 10, 20)[:, None]
    problem = Problem(far, far[:, 0] / 2, formulation="epsilon-svr", kernel="linear", intercept=False)
    report = check(problem, w=solve(problem).w * 0.99)
    assert report.failed
    assert "intercept" not in report.codes


def test_a_wrong_penalised_intercept_is_named():
    model = svm.LinearSVC(intercept_scaling=3, tol=1e-8).fit(X, TWO)
    right = model.intercept_[0]
    model.intercept_ = model.intercept_ + 0.4
    (found,) = check(model, X, TWO).diagnoses
    assert f"The optimal b is {right:.6g}"[:21] in found.message


def test_one_wild_target_among_zeros_does_not_loosen_the_tolerance():
    problem = Problem(X, np.r_[1e4, TARGET[1:25], np.zeros(35)], formulation="epsilon-svr")
    right = solve(problem)
    assert check(problem, alpha=right.alpha, b=right.intercept).passed
    assert check(problem, alpha=right.alpha, b=right.intercept + 0.2, diagnose=False).failed


def test_support_counted_from_one():
    problem = sample(kernel="rbf")
    problem = problem.replace(
        X=np.vstack([problem.X, [0, 0, 0]]), y=[*problem.y, 1], sample_weight=[1] * 30 + [0]
    )
    right = solve(problem)
    assert (
        "support" in check(problem, alpha=right.alpha[:30], support=np.arange(1, 31), b=right.intercept).codes
    )


def test_weights_that_were_not_stated():
    weighted = solve(LINEAR.replace(class_weight={1: 3}))
    report = check(LINEAR, alpha=weighted.alpha, b=weighted.intercept)
    assert report.codes == ("box", "weights")
    assert "1 for the smaller label and 3" in report.diagnoses[1].message
    assert "sample_weight" in check(svm.SVC().fit(X, TWO, (WEIGHT + 0.1) / 3), X, TWO).notes[0]


def test_a_nu_too_small_is_the_cause():
    labels = np.arange(60) % 2
    assert check(svm.NuSVC(kernel="linear", nu=0.2).fit(X, labels), X, labels).codes == ("no_margin",)


def test_other_data_are_bad_input_not_a_wrong_model():
    with pytest.raises(InputError, match="not rows of X"):
        check(svm.SVC().fit(X, TWO), np.sin(X), TWO)
    encoder = make_column_transformer((TargetEncoder(), [0]), remainder="passthrough")
    with pytest.raises(InputError, match="cannot repeat"):
        check(make_pipeline(encoder, svm.LinearSVC()).fit(X.round(), TWO), X.round(), TWO)
    with pytest.raises(InputError, match="missing labels"):
        check(svm.SVC().fit(X, TWO), X, [None] * 60)


@pytest.mark.parametrize(
    ("kind", "name", "change", "verdict"),
    [
        (svm.SVC, "support_", lambda rows: rows + 50, "invalid"),
        (svm.SVC, "dual_coef_", lambda table: table[:, 1:], "invalid"),
        (svm.SVC, "intercept_", lambda b: np.r_[b, b], "invalid"),
        (svm.LinearSVC, "coef_", lambda w: w[:, 1:], "invalid"),
        (svm.SVC, "intercept_", lambda b: b[0], "within_tolerance"),
        (svm.SVC, "dual_coef_", np.ravel, "within_tolerance"),
        (svm.SVC, "classes_", list, "inconsistent"),  # Its own predict then raises.
    ],
)
def test_attributes_of_another_shape(kind, name, change, verdict):
    model = kind().fit(X, TWO)
    setattr(model, name, change(getattr(model, name)))
    assert check(model, X, TWO).verdict == verdict


def test_a_class_that_shares_only_the_name_is_refused():
    with pytest.raises(InputError, match="has no kernel"):
        check(type("SVC", (SimpleNamespace,), {})(intercept_=0), X, TWO)


def test_the_scores_for_each_class_are_checked_too():
    class Flipped(svm.SVC):
        def decision_function(self, X):
            return super().decision_function(X) * (-1 if self.decision_function_shape == "ovr" else 1)

    assert check(Flipped().fit(X, THREE), X, THREE).codes == ("predict",)


@pytest.mark.parametrize(("flag", "words"), [("-R", "(-R)"), ("", "intercept penalised")])
def test_a_liblinear_file_with_either_intercept(flag, words, tmp_path):
    liblinearutil = pytest.importorskip("liblinear.liblinearutil")
    model = liblinearutil.train(THREE * 1.0, csr_matrix(X + 2), f"-q -s 2 -B 1 -w1 2 -e 1e-8 {flag}")
    liblinearutil.save_model(str(tmp_path / "model"), model)
    report = check(tmp_path / "model", X + 2, THREE, C=1, class_weight={1: 2})
    assert report.passed
    assert words in " ".join(str(report).split())
    assert check(tmp_path / "model", X + 2, THREE, C=0.1, class_weight={1: 2}, diagnose=False).failed


@pytest.mark.parametrize(
    ("parts", "message"),
    [
        ({"w": [1 + 1j]}, "real numbers"),
        ({"alpha": [0.5, 0.5], "support": [True, True]}, "real numbers"),
        ({"probe": np.zeros((0, 1)), "probe_values": []}, "no rows"),
        ({"w": [1], "reference": 3}, "this very problem"),
    ],
)
def test_misuse_is_refused(parts, message):
    with pytest.raises(InputError, match=message):
        check(PAIR, **parts)


def test_two_ways_to_state_one_problem():
    one, other = svm.SVC(C=2).fit(X, TWO), svm.SVC(class_weight={0: 2, 1: 2}).fit(X, TWO)
    assert which_is_right(one, other, X, TWO).outcome == "both_optimal"
    with pytest.raises(InputError, match="tolerence"):
        which_is_right(one, other, X, TWO, tolerence=0.1)
    with pytest.raises(InputError, match='"C" does not go'):
        which_is_right({"w": [1]}, {"w": [1]}, PAIR, C=4)


def test_two_values_do_not_name_a_kernel_by_chance():
    """They come from gamma = 1.02, and their difference happens to be that of the unsquared distance."""
    problem = Problem([[0], [0.5]], [1, -1], gamma=1)
    report = check(problem, alpha=[1, 1], b=0, probe=[[1], [0]], probe_values=[-0.414322, 0.225084])
    assert not report.passed and "not squared" not in str(report)
