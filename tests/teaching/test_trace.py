import json

import numpy as np
import pytest

from scratchsvm import InputError, Problem, check_trace
from scratchsvm.cli.main import run

TWO = Problem([[0], [2]], [-1, 1], kernel="linear")


def student(problem, bug=None, seed=0, passes=30):
    """Simplified SMO as courses write it, with eta negative. Each step says whether the bug has changed it."""
    K, y, C = problem.kernel(problem.X), 2.0 * problem.label - 1, problem.formulation.C
    rng, a, b, quiet, log = np.random.default_rng(seed), np.zeros(len(y)), 0.0, 0, []
    earlier = a.copy()

    def step(i, j, bug):
        f = K[[i, j]] @ ((earlier if bug == "stale" else a) * y) + b
        E_i, E_j = (np.sign(f) if bug == "sign" else f) - y[[i, j]]
        if y[i] != y[j] or bug == "ends":
            L, H = max(0, a[j] - a[i]), min(C, C + a[j] - a[i])
        else:
            L, H = max(0, a[i] + a[j] - C), min(C, a[i] + a[j])
        eta = (1 if bug == "eta" else 2) * K[i, j] - K[i, i] - K[j, j]
        if eta >= 0:
            return None
        peak = a[j] - y[j] * (E_i - E_j) / eta
        a_j = peak if bug == "clip" else min(max(peak, L), H)
        if abs(a_j - a[j]) < 1e-5:
            return None
        a_i = a[i] + {"follow": 0, "backwards": -1}.get(bug, 1) * y[i] * y[j] * (a[j] - a_j)
        b_i, b_j = (
            b - np.array([E_i, E_j]) - K[np.ix_([i, j], [i, j])] @ (y[[i, j]] * (a_i - a[i], a_j - a[j]))
        )
        new_b = b_i if 0 < a_i < C else b_j if 0 < a_j < C else (b_i + b_j) / 2
        # With neither multiplier free, more than one b is legal.
        flipped = bug == "b" and 1e-9 < a_i < C - 1e-9 and 1e-9 < a_j < C - 1e-9
        numbers = {"alpha_i": a_i, "alpha_j": a_j, "b": -new_b if flipped else new_b}
        return numbers | {"E_i": E_i, "E_j": E_j, "L": L, "H": H, "eta": eta}

    while quiet < passes and len(log) < 300:
        quiet += 1
        for i in range(len(y)):
            j = int(rng.choice(np.delete(np.arange(len(y)), i)))
            if taken := step(i, j, bug):
                right = step(i, j, None) or {"alpha_i": a[i], "alpha_j": a[j], "b": b}
                fixed = ("alpha_i", "alpha_j", "b") if bug == "b" else ("alpha_i", "alpha_j")
                changed = any(abs(taken[name] - right[name]) > 1e-9 for name in fixed)
                log.append(({"i": i, "j": j} | taken, changed))
                if changed:
                    return log
                earlier = a.copy()
                a[i], a[j], b, quiet = taken["alpha_i"], taken["alpha_j"], taken["b"], 0
    return log


def problem_of(seed):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(10, 2)).round(1)
    X[1] = X[0]
    kernel, C = ("rbf", "linear", "poly")[seed % 3], (0.3, 1, 7, 100)[seed % 4]
    return Problem(X, np.arange(10) % 2, kernel=kernel, C=C, coef0=1)


def only(log, *names):
    return [{name: step[name] for name in ("i", "j", "alpha_i", "alpha_j", *names)} for step, _ in log]


@pytest.mark.parametrize("seed", range(12))
@pytest.mark.parametrize("style", ["", ".6f", ".4g"])
def test_a_right_smo_is_never_convicted(seed, style):
    problem = problem_of(seed)
    log = student(problem, seed=seed, passes=3)
    for names in ((), ("E_i", "E_j"), ("E_i", "E_j", "L", "H", "eta", "b")):
        steps = [{name: format(value, style) for name, value in step.items()} for step in only(log, *names)]
        report = check_trace(problem, steps)
        assert report.passed and report.steps == len(log), report


@pytest.mark.parametrize(
    ("bug", "name", "words"),
    [
        ("clip", "alpha_j", "not clipped"),
        ("ends", "alpha_j", "other case"),
        ("eta", "alpha_j", "factor 2"),
        ("stale", "alpha_j", "before the last step"),
        ("sign", "alpha_j", "predicted label"),
        ("follow", "alpha_i", "did not follow"),
        ("backwards", "alpha_i", "wrong way"),
        ("b", "b", "opposite sign"),
    ],
)
def test_each_bug_is_found_at_its_first_step_and_named(bug, name, words):
    named = 0
    for seed in range(12):
        problem = problem_of(seed)
        log = student(problem, bug, seed, passes=3)
        if log and log[-1][1]:
            report = check_trace(problem, only(log, *["b"] * (bug == "b")))
            assert (report.verdict, report.mistake.step) == ("illegal", len(log))
            named += report.mistake.name == name and words in report.message
    assert named >= 5


@pytest.mark.parametrize("style", [".1f", ".2f", ".3f", ".1g"])
def test_a_coarse_log_of_a_right_smo_is_at_worst_undecided(style):
    for seed in range(12):
        problem = problem_of(seed).replace(C=(0.01, 0.3)[seed % 2])
        steps = only(student(problem, seed=seed, passes=3), "b")
        report = check_trace(problem, [{k: format(v, style) for k, v in step.items()} for step in steps])
        assert report.verdict != "illegal" and not report.skipped, report


def test_a_slight_error_convicts_nobody():
    steps = [{"i": 0, "j": 1, "alpha_i": 0.500007, "alpha_j": 0.500007}]
    report = check_trace(TWO, steps)
    assert report.verdict == "undecided" and "put the old alpha_j back" in report.message
    assert check_trace(TWO, steps, tolerance=1e-3).verdict == "legal"


def test_another_problem_and_unchecked_columns_are_pointed_out():
    steps = [{"i": 0, "j": 1, "alpha_i": 0.5, "alpha_j": 0.5, "bias": 7}]
    assert check_trace(TWO, steps).message.endswith('Not checked: "bias".')
    assert "kernel, gamma and C" in check_trace(TWO.replace(kernel="rbf"), steps).message


def test_bad_luck_is_not_a_bug():
    problem = problem_of(0).replace(X=np.random.default_rng(0).normal(size=(10, 2)), C=1)
    steps = only(student(problem))
    assert check_trace(problem, steps).verdict == "legal"
    short = check_trace(problem, steps[:3])
    assert (short.verdict, short.passed) == ("unfinished", True) and "rule for stopping" in short.message
    from_one = [step | {"i": step["i"] + 1, "j": step["j"] + 1} for step in steps]
    assert "counts rows from 1" in check_trace(problem, from_one).message


def test_a_pair_left_alone_is_pointed_out():
    idle = {"i": 0, "j": 1, "alpha_i": 0, "alpha_j": 0}
    report = check_trace(TWO, [idle])
    assert "first is step 1, where alpha_j should have become 0.5" in report.message
    assert "arithmetic is right" not in report.message
    assert "other case" in check_trace(TWO, [idle | {"L": 0, "H": 0}]).message


def test_the_right_step_is_given():
    mistake = check_trace(TWO, [{"i": 0, "j": 1, "alpha_i": 0.75, "alpha_j": 0.75}]).mistake
    right = {"E_i": 1, "E_j": -1, "L": 0, "H": 1, "eta": 4, "alpha_j": 0.5, "alpha_i": 0.5, "b": -1}
    assert (mistake.found, mistake.expected) == (0.75, right)


@pytest.mark.parametrize(
    ("step", "verdict"),
    [
        ((0, 1, 0, 0), "unfinished"),
        ((0, 1, "2/9", "2/9"), "legal"),
        ((0, 1, 0.222, 0.222), "legal"),
        ((0, 1, 0.223, 0.223), "illegal"),
        ((0, 1, 0.2, 0.2), "undecided"),
        ((0, 1, "nan", "nan"), "illegal"),
        ((0, 0, 0.222, 0.222), "illegal"),
        ((0, -1, 0.222, 0.222), "illegal"),
    ],
)
def test_digits_and_odd_steps(step, verdict):
    entry = dict(zip(("i", "j", "alpha_i", "alpha_j"), step, strict=True))
    assert check_trace(TWO.replace(X=[[0], [3]]), [entry]).verdict == verdict


@pytest.mark.parametrize(
    "text",
    [
        "i,j,alpha_i,alpha_j\n0,1,0.5,0.5\n",
        '\ufeff"step","i","j","alpha_j","alpha_i","b"\r\n1,0,1,.5,5e-1,-1\r\n\r\n',
        "# i,j,alpha_i,alpha_j\n0.0e+00,1.0e+00,5.0e-01,5.0e-01\n",
        "My SMO,,,,,\n\nI,J,Alpha I,Alpha J,B,Remarks\n0,1,0.5,0.5,\u22121,first\n",
        "sep=;\ni;j;alpha_i;alpha_j\n# pass 1\n0;1;1/2;1/2\n",
        "i;j;alpha_i;alpha_j\n0;1;0,5;0,5\n",
        "i  j  alpha_i  alpha_j\n 0  1  1/2  1/2 \n",
        ",i,j,alpha_i,alpha_j,b\n0,0.0,1.0,0.5,0.5,\n",
        '[{"i": 0, "j": 1, "alpha_i": 0.5, "alpha_j": 0.5}]',
    ],
)
def test_files_as_people_write_them(text, tmp_path):
    (tmp_path / "steps").write_text(text, encoding="utf-8", newline="")
    assert check_trace(TWO, tmp_path / "steps").verdict == "legal"


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("0,1,0.5,0.5\n1,0,0.5,0.5\n", 'header names .* but not "i"'),
        ("i,j,alpha_i,alpha_j\n", "no steps"),
        ("i,j,alpha_i,alpha_j,eta,ETA\n0,1,0,0,4,4\n", '"eta" twice'),
        ("i,j,alpha_i,alpha_j\n0,1,0,0\n0,1,0.5\n", "line 3: 3 cells"),
        ("i,j,alpha_i,alpha_j\n0,1,half,1/0\n", 'line 2: alpha_i is "half"'),
        ("i,j,alpha_i,alpha_j\n0.5,1,0,0\n", "row numbers"),
        ("[[0, 1, 0.5, 0.5]]", "step 1 must map names"),
        ('{"steps": 3}', "must be a list"),
    ],
)
def test_bad_files_name_the_place(text, words, tmp_path):
    (tmp_path / "steps").write_text(text)
    with pytest.raises(InputError, match=words):
        check_trace(TWO, tmp_path / "steps")


def test_the_command(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "two.csv").write_text("x,y\n0,-1\n2,1\n")
    for alpha, status, verdict in ((0.5, 0, "legal"), (0.75, 1, "illegal")):
        (tmp_path / "steps.csv").write_text(f"i,j,alpha_i,alpha_j\n0,1,{alpha},{alpha}\n")
        assert run(["trace", "two.csv", "steps.csv", "--kernel", "linear", "--json"]) == status
        assert json.loads(capsys.readouterr().out)["verdict"] == verdict
    assert run(["trace", "iris", "steps.csv"]) == 2
