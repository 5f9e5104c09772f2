import json
from fractions import Fraction
from pathlib import Path

import numpy as np
import pytest
from scipy.sparse import csr_array

from scratchsvm import InputError, Problem, compare
from scratchsvm.cli.main import run
from scratchsvm.teaching.convergence import convergence

REPORTED = Path(__file__).parents[1] / "cases" / "reported"
PETALS = np.array([[1.4, 0.2], [1.4, 0.2], [1.3, 0.2], [4.7, 1.4], [4.5, 1.5], [4.9, 1.5]])
SIX = Problem(PETALS, [0, 0, 0, 1, 1, 1], kernel="linear", C=10)
EVERYONE = ["auto", "primal", "dual", "subgradient", "smo", "scikit-learn"]
RNG = np.random.default_rng(0)
X = RNG.normal(size=(24, 2))
SCORES = X[:, 0] + RNG.normal(0, 0.4, 24)


def test_every_row_brackets_the_known_optimum_and_its_own_distance():
    found, best = compare(SIX), np.array([62, 26]) / 113
    assert [entry.name for entry in found.entries] == EVERYONE
    for entry in found.entries:
        figures = entry.figures()
        # The optimum at the doubles that the data parse to is within 1e-15 of this fraction.
        assert entry.objective.lower - 1e-15 <= Fraction(20, 113) <= entry.objective.upper + 1e-15
        true = np.linalg.norm(entry.result.w - best) / np.linalg.norm(best)
        assert true <= figures["relative_distance"] + 1e-14 <= true + 1e-5
        assert figures["margin"] == pytest.approx(np.sqrt(11.3), rel=1e-2)


def test_a_poor_answer_is_shown_as_poor():
    problem = Problem(X, SCORES > 0, gamma=0.5)
    found = compare(problem, ["smo", "sklearn"], max_steps=2)
    K = np.exp(-0.5 * ((X[:, None] - X) ** 2).sum(axis=2))
    best = found.reference.fit.coef
    for entry in found.entries:
        apart = entry.result.fit.coef - best
        assert entry.figures()["relative_distance"] == pytest.approx(
            np.sqrt(apart @ K @ apart / (best @ K @ best)), rel=1e-4
        )
        assert (entry.status, entry.figures()["stop"]) == ("approximate", "budget")
    assert "smo and scikit-learn ran out of steps" in repr(found)


@pytest.mark.parametrize(
    "problem",
    [
        Problem(X, SCORES > 0, formulation="nu-svc", nu=0.6),
        Problem(X, SCORES, formulation="epsilon-svr"),
        Problem(X, SCORES, formulation="nu-svr"),
        Problem(X, formulation="one-class"),
        Problem(
            X, np.digitize(SCORES, [-0.5, 0.3]), sample_weight=np.arange(24) % 3, class_weight="balanced"
        ),
        Problem(X, SCORES > 0, kernel="laplacian"),
        Problem(X @ X.T, SCORES > 0, kernel="precomputed", sample_weight=np.arange(24) % 3),
        Problem(csr_array(X), SCORES > 0, kernel="linear"),
    ],
    ids=repr,
)
def test_the_peer_solves_the_same_problem(problem):
    found = compare(problem, ["auto", "scikit-learn"])
    ours, peer = found.entries
    assert peer.objective.lower <= ours.objective.upper and ours.objective.lower <= peer.objective.upper
    assert peer.figures()["proved_gap"] < 1e-2 and peer.figures()["kkt_violation"] < 1e-2
    np.testing.assert_allclose(*(e.result.decision_function(problem.X) for e in found.entries), atol=1e-2)


def test_the_peer_cannot_hang():
    case = json.loads((REPORTED / "two_point_poly_hang.json").read_text())
    found = compare(Problem(case["X"], case["y"], kernel="poly", degree=2, gamma=0.5), ["scikit-learn"])
    assert found["scikit-learn"].figures()["steps"] <= 1_000_000
    assert found.reference.alpha == pytest.approx(8 / 5004200931, rel=1e-6)


def test_those_that_decline_say_why():
    hard = compare(SIX.replace(C=np.inf), ["subgradient"])
    assert hard["subgradient"].status == "declined" and "needs a finite C" in repr(hard)
    assert "intercept" in compare(SIX.replace(intercept=False), ["sklearn"])["scikit-learn"].reason


def test_pairs_add_up():
    entry = compare(Problem([[0], [2], [6]], list("abc"), kernel="linear", C=np.inf), ["auto"])["auto"]
    # Two points at distance d have the objective 2 / d^2.
    assert Fraction(2, 4) + Fraction(2, 36) + Fraction(2, 16) in entry.objective
    assert [pair["margin"] for pair in entry.to_dict()["pairs"]] == pytest.approx([2, 6, 4])
    assert (entry.figures()["margin"], entry.figures()["support_vectors"]) == (pytest.approx(2), 3)


def test_better_rules_take_fewer_steps():
    found = compare(Problem(X, SCORES > 0, C=10), rules=True)
    steps = {entry.name: entry.figures()["steps"] for entry in found.entries}
    assert steps["smo:second-order"] < steps["smo:random"] > steps["smo:maximal-violating"]
    assert len(set(steps.values())) >= 4


def test_curves_fall_and_their_bands_hold_the_seeds():
    random, steady = convergence(Problem(X, SCORES > 0), ["smo:random", "smo:second-order"], seeds=range(3))
    x, low, middle, high = random.band("evaluations")
    assert (np.diff(x) > 0).all() and (np.diff(middle) <= 1e-15).all() and middle[-1] < 1e-2 < middle[0]
    assert (low <= middle).all() and (middle <= high).all() and (low < high).any()
    np.testing.assert_array_equal(*steady.band("evaluations")[1::2])


@pytest.mark.parametrize("kernel", ["rbf", "linear", "poly", "laplacian", "sigmoid"])
def test_iris_fits_the_terminal(kernel, capsys):
    status = run(["compare", "iris", "--kernel", kernel, *["--max-steps", "100"] * (kernel != "rbf")])
    table = capsys.readouterr().out.split("\n\n", 1)[1]
    assert max(map(len, table.split("\n"))) <= 80
    assert all(f"\n{name} " in table for name in EVERYONE)
    assert (status, "indefinite" in table) == ((3, True) if kernel == "sigmoid" else (0, False))


def test_heart_scale_as_json(shared, capsys):
    assert run(["compare", str(shared / "small" / "heart_scale"), "--gamma", "1/13", "--json"]) == 0
    rows = json.loads(capsys.readouterr().out)["solvers"]
    assert [(row["name"], row["peer"]) for row in rows] == [
        (name, name == "scikit-learn") for name in EVERYONE
    ]
    for row in rows:
        assert row["objective"]["lower"] < 100.8772925 and row["objective"]["upper"] > 100.8772915
    assert (rows[0]["support_vectors"], rows[0]["bound_support_vectors"]) == (132, 107)


def test_a_json_key_means_what_it_means_in_solve(capsys):
    found = []
    for command in ("solve", "compare"):
        run([command, "moons", "-C", "10", "--solver", "smo", "--max-steps", "90", "--json"])
        found.append(json.loads(capsys.readouterr().out))
    alone, row = found[0], found[1]["solvers"][0]
    common = alone.keys() & row.keys() - {"seconds"}
    assert "gap" in common and {key: row[key] for key in common} == {key: alone[key] for key in common}
    assert row["proved_gap"] == pytest.approx(1 - row["objective"]["lower"] / row["objective"]["upper"])


def test_a_hopeless_run_is_kept_short():
    found = compare(Problem(X, SCORES > 0, kernel="linear", C=1e9), ["smo", "subgradient"])
    assert [entry.figures()["steps"] for entry in found.entries] == [10_000, 5_000]
    assert "smo and subgradient ran out of steps" in repr(found)


def test_bad_requests_are_refused(tmp_path, capsys):
    with pytest.raises(InputError, match='no solver "smoo"'):
        compare(SIX, ["smoo"])
    data = tmp_path / "data.csv"
    data.write_text("x,y\n0,a\n1,b\n")
    assert run(["compare", str(data), "--html", str(data)]) == 2
    assert data.read_text() == "x,y\n0,a\n1,b\n" and "would be lost" in capsys.readouterr().err
