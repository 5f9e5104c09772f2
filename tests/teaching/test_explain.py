import json
import re
import shutil
import subprocess
from fractions import Fraction as F

import numpy as np
import pytest
from markdown_it import MarkdownIt

from scratchsvm import InputError, Polynomial, Problem, check_trace, explain
from scratchsvm.cli.main import run
from scratchsvm.teaching.feature_map import monomials

PETALS = [[1.4, 0.2], [1.4, 0.2], [1.3, 0.2], [4.7, 1.4], [4.5, 1.5], [4.9, 1.5]]
SIX = Problem(PETALS, [-1, -1, -1, 1, 1, 1], kernel="linear", C=np.inf)
LINE = [[0], [1], [3], [4]]
AWKWARD = ["$x$ *y* | <b>`z`</b>", r"\input{no}% #_^~& é 中" + "\x1b[31m"]


def lines(explanation):
    return [" ".join(line.split()) for line in explanation.text().split("\n")]


def test_the_six_iris_points(tmp_path, capsys):
    path = tmp_path / "six.json"
    path.write_text(json.dumps({"X": PETALS, "y": SIX.y.tolist(), "C": "inf", "kernel": {"name": "linear"}}))
    assert run(["explain", str(path)]) == 0
    text = capsys.readouterr().out
    for fact in (
        "w = (62/113, 26/113)",
        "b = -205/113",
        "2 / |w| = sqrt(113/10)",
        "P = 20/113",
        "D = 20/113",
    ):
        assert fact in text
    assert re.search(r"\n5 +- +beyond its margin +0 +689/565 +0\n", text)  # (4.9 * 62 + 1.5 * 26 - 205) / 113
    assert max(map(len, text.split("\n")[1:])) <= 80
    assert run(["explain", str(path), "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["exact"]["w"] == ["62/113", "26/113"]
    assert run(["explain", str(path), "--format", "latex"]) == 0
    assert capsys.readouterr().out.startswith(r"\documentclass")


@pytest.mark.parametrize(
    ("problem", "facts"),
    [
        # Both points are bound, so w = 1/4, and b may go until either reaches its margin.
        (Problem([[0], [1]], [0, 1], kernel="linear", C=0.25), ["w = (1/4)", "-1 <= b <= 3/4", "b = -1/8"]),
        # The flattest line within 1/2 of (0, 0) and (4, 4).
        (
            Problem([[0], [4]], [0, 4], formulation="epsilon-svr", kernel="linear", epsilon=0.5),
            ["f(u) = 3/4 u_1 + 1/2"],
        ),
        # Each class has alpha = 1 in all, on its nearest point: w = 3 - 1, and rho = |w|^2 / 2.
        (Problem(LINE, [0, 0, 1, 1], formulation="nu-svc", kernel="linear", nu=0.25), ["f(u) = u_1 - 2"]),
        (Problem([[1], [2], [3]], formulation="one-class", kernel="linear", nu=0.5), ["f(u) = 2 u_1 - 4"]),
        (Problem([[-1], [2]], [0, 1], kernel="linear", intercept=False, C=5), ["f(u) = u_1", "2 / |w| = 2"]),
        # alpha = 1 / (1 - k), where k = 1/e.
        (Problem([[0], [1]], [0, 1], gamma=1, C=9), ["alpha_0 ~ 1.58198", "b ~ 0", "agree to 30 digits"]),
        (Problem([[0], [1], [2]], [0, 1, 0], kernel="linear", C=np.inf), ["1/2 x_0 + 1/2 x_2 = x_1"]),
        (Problem([[0.1], [0.3]], [0, 1], kernel="linear", C=np.inf, intercept=False), ["3/2 x_0 = 1/2 x_1"]),
        # Long numbers are not rounded into one another: w = 2/3, and the boundary is at 1700000003.5.
        (
            Problem([[1700000001], [1700000002], [1700000005]], [0, 0, 1], kernel="linear"),
            ["-1700000002 w_1 - b", "= -1 - (3400000004/3)", "f(u) = 2/3 u_1 - 3400000007/3"],
        ),
        (Problem([[0], [1e-200]], [0, 1], kernel="linear"), ["|w|^2 ~ 1e-400", "2 / |w| ~ 2e+200"]),
        (Problem([[0], [1]], [0, 1], kernel="linear", C=1 / 3), ["C is 0.3333333333333333 exactly"]),
        (Problem(LINE, [0, 0, 1, 1], formulation="nu-svc", nu=0.6), ["alpha = (1, 1/5, 1, 1/5)"]),
        (
            Problem([[0, 0], [1, 2], [3, 4]], [0, 0, 1], kernel="poly", degree=2, gamma=1),
            ["k(x_1, x_2) = 121"],
        ),
        (Problem(LINE, [0, 1, 0, 1], kernel="sigmoid", gamma=1), ["proved indefinite"]),
        (Problem([[0], [2], [6]], list("abc"), kernel="linear"), ["a against c", "f(u) = 1/2 u_1 - 2"]),
        (
            Problem([[9], *LINE], [0, 0, 0, 1, 1], kernel="linear", sample_weight=[0, 1, 1, 1, 1]),
            ["alpha_3 = 1/2"],
        ),
    ],
    ids=lambda value: repr(value) if isinstance(value, Problem) else "",
)
def test_problems_solved_by_hand(problem, facts):
    text = " ".join(lines(explain(problem, "smo")))
    assert [fact for fact in facts if fact not in text] == []


def test_multipliers_that_are_not_unique_are_not_passed_off_as_the_only_ones():
    # Two of the six rows are equal; the square's four corners can share the weight in many ways.
    square = Problem([[0, 0], [0, 1], [2, 0], [2, 1]], [0, 0, 1, 1], kernel="linear")
    problems = SIX, square, Problem(PETALS[1:], SIX.y[1:], kernel="linear"), square.replace(kernel="rbf", C=9)
    assert ["Other multipliers" in explain(p).text() for p in problems] == [True, True, False, False]


def test_rounding_is_not_shown_as_a_gap():
    problem = Problem([[0, 0], [1, 1], [2, 0], [0.5, 1.5], [3, 3]], [0, 0, 1, 1, 1], kernel="linear", C=0.1)
    last = explain(problem, "subgradient").steps[0][-1]
    assert (last["primal"], last["gap"]) == (pytest.approx(31 / 80), 0)


def test_smo_steps_are_exact_and_legal():
    found = explain(SIX, "smo", rule="maximal-violating", steps=50)
    X = np.array([[F(str(value)) for value in row] for row in PETALS])
    y, alpha, dual = SIX.y.astype(int).astype(object), np.array([F(0)] * 6), 0
    for step in found.steps[0]:
        i, j = step["i"], step["j"]
        assert step["eta"] == ((X[i] - X[j]) ** 2).sum()
        alpha[[i, j]] = step["alpha_i"], step["alpha_j"]
        w, dual = (alpha * y) @ X, dual + step["gain"]
        assert alpha @ y == 0 and alpha.sum() - w @ w / 2 == dual
    assert (dual, step["gap"], step["b"]) == (F(20, 113), 0, F(-205, 113))
    assert check_trace(SIX, found.to_dict()["trace"]).verdict == "legal"


def test_long_fractions_give_way_to_floats():
    rng = np.random.default_rng(1)
    problem = Problem(
        rng.normal(size=(12, 2)).round(3), np.arange(12) % 2, kernel="poly", gamma=1, coef0=1, C=100
    )
    found = explain(problem, "smo", steps=30)
    assert [type(found.steps[0][k]["eta"]) for k in (0, -1)] == [F, float]
    assert check_trace(problem, found.to_dict()["trace"]).passed


def test_subgradient_steps_report_their_own_objective():
    steps = explain(SIX.replace(C=1), "subgradient", steps=3).steps[0]
    assert len(steps) >= 2
    for step in steps:
        w = np.array([step["w_1"], step["w_2"]])
        hinge = np.maximum(1 - SIX.y * (SIX.X @ w + step["b"]), 0).sum()
        assert step["primal"] == pytest.approx(w @ w / 2 + hinge)
        assert step["dual"] <= 20 / 113 + 1e-12


def test_the_kernel_trick():
    shown = lines(explain(Problem([[1, 2], [3, 4]], [0, 1], kernel="poly", degree=2, gamma=1)))
    assert {
        "u_1 u_2 2 2 12 48",
        "by the map phi(x_0) . phi(x_1) = 121",
        "by the kernel k(x_0, x_1) = 121",
    } <= {*shown}
    x, z = [1, -2, 0.5], [3, 1, 4]
    for degree in range(5):
        terms = monomials(Polynomial(0.5, degree, 2), 3)
        assert sum(p.weight * p.at(x) * p.at(z) for p in terms) == F(7, 2) ** degree


def awkward():
    return explain(SIX.replace(y=np.repeat(AWKWARD, 3), C=1), "smo", names=AWKWARD)


def test_names_stay_text():
    found = awkward()
    assert AWKWARD[0] in found.text() and "\x1b" not in found.text() and r"\x1b[31m" in found.text()
    html = MarkdownIt().enable("table").render(found.markdown())
    assert html.count("<code>$x$ *y* | &lt;b&gt;`z`&lt;/b&gt;</code>") == 2 and "<b>" not in html
    assert r"\textbackslash{}input\{no\}\% \#\_" in found.latex() and r"\input" not in found.latex()
    assert r"w = \left(\tfrac{62}{113}, \tfrac{26}{113}\right)" in found.markdown()


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex")
def test_latex_compiles(tmp_path):
    (tmp_path / "a.tex").write_text(awkward().latex(), encoding="utf-8")
    done = subprocess.run(
        ["pdflatex", "-halt-on-error", "-interaction=nonstopmode", "a.tex"], cwd=tmp_path, capture_output=True
    )
    assert done.returncode == 0, done.stdout[-500:]


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda: explain(Problem(np.arange(501)[:, None], np.arange(501) % 2)), "at most 500 rows"),
        (lambda: explain(SIX, "dual"), "smo or subgradient"),
        (lambda: explain(SIX, "smo", rule="best"), "no pair rule"),
        (lambda: explain(SIX, "smo", steps=10**6), "steps must be"),
        (lambda: explain(SIX, "subgradient"), "finite C"),
        (lambda: explain(SIX, names=["one"]), "1 names for 2 features"),
    ],
)
def test_refusals(call, words):
    with pytest.raises(InputError, match=words):
        call()
