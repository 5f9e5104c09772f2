import numpy as np
import pytest
from scipy.sparse import csr_array
from sklearn.metrics.pairwise import pairwise_kernels

from scratchsvm import RBF, InputError, Polynomial, Problem, kernels, register_kernel, registry, solve

RNG = np.random.default_rng(0)
X = RNG.integers(-8, 9, (30, 3)) / 4
Y = (X[:, 0] * X[:, 1] > 0).astype(int)


@pytest.fixture(autouse=True)
def own_registry(monkeypatch):
    monkeypatch.setattr(registry, "_REGISTERED", {})


@pytest.mark.parametrize("layout", [np.asarray, csr_array])
@pytest.mark.parametrize("name", ["linear", "poly", "rbf", "sigmoid", "laplacian"])
def test_values_agree_with_scikit_learn(name, layout):
    A, B = (M * (np.arange(60) < 3) + M * (M > 2.2) for M in RNG.normal(size=(2, 50, 60)))
    kernel = registry.make_kernel(name, gamma=0.3, degree=4, coef0=-0.5)
    expected = pairwise_kernels(A, B, metric=name, **kernel.parameters)
    np.testing.assert_allclose(kernel(layout(A), layout(B)), expected, rtol=1e-12, atol=1e-13)


def test_the_kernel_trick():
    assert Polynomial(gamma=1, degree=2)([1, 2], [3, 4]) == 121


def test_sigma():
    assert RBF(sigma=2) == RBF(gamma=1 / 8) == Problem(X, Y, sigma=2).kernel
    with pytest.raises(InputError, match="not both"):
        Problem(X, Y, sigma=2, gamma=1)


@pytest.mark.parametrize("solver", ["auto", "dual", "primal", "smo", "subgradient"])
def test_a_shift_of_1e8_leaves_an_rbf_model_alone(solver):
    near, far = (solve(Problem(X + shift, Y, gamma=0.5), solver) for shift in (0, 1e8))
    tolerance = {"smo": 1e-2, "subgradient": 1e-2}.get(solver, 1e-6)
    np.testing.assert_allclose(far.decision_function(X + 1e8), near.decision_function(X), atol=tolerance)


def test_clusters_far_apart_do_not_cancel():
    far = np.r_[X, X + 1e8]
    np.testing.assert_allclose(RBF(0.5)(far)[30:, 30:], RBF(0.5)(X), rtol=1e-14)


def test_a_users_kernel_gives_the_built_in_model_and_names_its_assumption():
    register_kernel("mine", lambda A, B, gamma: np.exp(-gamma * ((A[:, None] - B) ** 2).sum(axis=2)))
    expected = solve(Problem(X, Y, gamma=0.5)).decision_function(X)
    for problem in (Problem(X, Y, kernel="mine", gamma=0.5), Problem(RBF(0.5)(X), Y, kernel="precomputed")):
        result = solve(problem)
        assert result.status == "optimal"
        assert "taken as exact" in result.certificate.assumptions[0]
        np.testing.assert_allclose(result.decision_function(problem.X), expected, atol=1e-8)


def test_a_singular_matrix_is_assumed_semidefinite_and_says_so():
    rows = RNG.normal(size=(30, 3))
    certificate = solve(Problem(rows, Y, kernel=lambda A, B: A @ B.T)).certificate
    assert "to within rounding" in certificate.assumptions[1]
    assert certificate.objective.mid == pytest.approx(solve(Problem(rows, Y, kernel="linear")).objective.mid)


def test_a_kernel_on_text():
    def shared_letters(A, B):
        return [[len(set(a) & set(b)) for b in B] for a in A]

    result = solve(Problem(["aa", "ab", "cc", "cd"], [0, 0, 1, 1], kernel=shared_letters))
    assert result.predict(["abab", "dc"]).tolist() == [0, 1]


@pytest.mark.parametrize("solver", ["auto", "exact", "smo"])
@pytest.mark.parametrize(
    "kernel",
    [kernels.Sigmoid(1, 1), Polynomial(1, 2, -1), kernels.Custom(lambda A, B: -A @ B.T, declared_psd=True)],
    ids=str,
)
def test_an_indefinite_kernel_is_never_optimal(kernel, solver):
    result = solve(Problem(X, Y, kernel=kernel), solver)
    witness = result.certificate.witness.astype(float)
    assert result.status == "nonconvex"
    assert witness.sum() == 0 and witness @ kernel(X) @ witness < 0
    assert result.objective.lower == -np.inf


def test_a_kernel_that_is_semidefinite_only_on_sums_of_zero():
    shifted = solve(Problem(X, Y, kernel=Polynomial(1, 1, -3)))
    assert shifted.status == "optimal"
    assert shifted.objective.mid == pytest.approx(
        solve(Problem(X, Y, kernel="linear")).objective.mid, rel=1e-9
    )


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (lambda x, z: float(np.sum(x * z)), "returned shape"),
        (lambda A, B: A @ B.T + A[:, :1], "not symmetric"),
        (lambda A, B: np.full((len(A), len(B)), np.nan), "not finite"),
    ],
)
def test_a_function_that_is_no_kernel(function, message):
    with pytest.raises(InputError, match=message):
        solve(Problem(X, Y, kernel=function))


def test_one_huge_entry_does_not_excuse_an_indefinite_matrix():
    K = [[1, 2, 0], [2, 1, 0], [0, 0, 1e14]]
    assert solve(Problem(K, [0, 1, 1], kernel="precomputed")).status == "nonconvex"


def test_a_users_kernel_is_never_called_without_rows():
    result = solve(Problem([[0], [1]], [0, 0.05], formulation="epsilon-svr", kernel=pairwise_kernels))
    assert result.predict([[5]]) == pytest.approx(0.025)
