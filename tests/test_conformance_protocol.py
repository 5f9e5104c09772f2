"""Subjects that misbehave, the ways to describe a subject, and the command line."""

import json
import os
import signal
import subprocess
import sys
import time
from xml.etree import ElementTree

import numpy as np
import psutil
import pytest
from sklearn.svm import SVC

from scratchsvm import InputError, Problem
from scratchsvm.cli.main import run
from scratchsvm.testing import Case, audit, cases

#: Right for two rows and a large C, whatever else it is made to do at the seed 1.
SCRIPT = """
import json, os, signal, subprocess, sys, time
def note(pid):
    with open(sys.argv[1], "a") as file:
        print(pid, file=file)
note(os.getpid())
{start}
print(json.dumps({greeting}), flush=True)
for line in sys.stdin:
    request = json.loads(line)
    (p, q), y = request["problem"]["X"][:2], request["problem"]["y"]
    w = [2 * y[0] * (a - b) / sum((a - b) ** 2 for a, b in zip(p, q)) for a, b in zip(p, q)] if p != q else p
    reply = dict(id=request["id"], claim=dict(w=w, b=y[0] - sum(a * b for a, b in zip(w, p))))
    if request["seed"] == 1:
        {mishap}
    print(json.dumps(reply), flush=True)
"""
GREETING = {"protocol": 1, "name": "pair", "kernels": ["linear"]}
PAIR = Problem([[0], [2]], [-1, 1], kernel="linear", C=10)
THREE = [Case(name, PAIR, seed=seed) for seed, name in enumerate(["before", "during", "after"])]
ONLY = ["--only", "two-points-linear", "--only", "two-points-bound-linear"]


def alive(pid):
    try:
        return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def eventually(condition):
    for _ in range(3000):
        if condition():
            return True
        time.sleep(0.02)
    return False


@pytest.fixture
def subject(tmp_path):
    """Makes commands, and afterwards checks that no process of theirs is left."""
    pids = tmp_path / "pids"
    pids.touch()

    def make(mishap="pass", greeting=GREETING, start=""):
        (tmp_path / "subject.py").write_text(SCRIPT.format(mishap=mishap, greeting=greeting, start=start))
        return [sys.executable, "-IS", str(tmp_path / "subject.py"), str(pids)]

    make.pids = lambda: list(map(int, pids.read_text().split()))
    yield make
    assert eventually(lambda: not any(map(alive, make.pids())))


SLEEPER = "note(subprocess.Popen(['sleep', '600'], start_new_session={}).pid)"
MISHAPS = [
    ("time.sleep(600)", "hang", "No reply within"),
    (
        f"{SLEEPER.format(True)}; signal.signal(signal.SIGTERM, signal.SIG_IGN); time.sleep(600)",
        "hang",
        "No reply",
    ),
    ("while True: sys.stderr.write('busy ' * 999); time.sleep(0.001)", "hang", "busy"),
    ("os.kill(os.getpid(), signal.SIGSEGV)", "crash", "signal 11"),
    (f"{SLEEPER.format(False)}; sys.exit(4)", "crash", "status 4"),
    (f"{SLEEPER.format(sys.platform == 'linux')}; sys.exit(5)", "crash", "status 5"),
    ("reply['claim']['tolerance'] = float('nan')", "malformed", "tolerance"),
    ("1 / 0", "crash", "ZeroDivisionError"),
    ("reply['claim']['b'] = float('nan')", "invalid", "b is nan"),
    ("reply['claim']['b'] = None", "malformed", "null"),
    ("reply['claim']['w'] = [None]", "malformed", "null"),
    ("reply['claim']['w'] *= 3", "invalid", "shape"),
    ("reply['claim'] = dict(alphas=[1, 1])", "malformed", 'Did you mean "alpha"'),
    ("reply['claim'] = dict()", "malformed", "nothing to judge"),
    ("reply['id'] = 99", "malformed", "id"),
    ("del reply['claim']", "malformed", "exactly one"),
    ("reply = dict(id=request['id'], error='no \\x1b[2J memory')", "error", "no ?[2J memory"),
    ("print('iteration 1')", "stray_output", "iteration 1"),
    ("print('.', end='')", "stray_output", "standard error"),
    ("sys.stdout.buffer.write(b'\\xff\\x00\\n'); sys.stdout.flush()", "stray_output", "Stray"),
    ("print('[' * 100000)", "stray_output", "[[["),
    ("while True: print('again')", "flood", "again"),
    ("while True: sys.stdout.write('x' * 9999)", "flood", "bytes"),
]


@pytest.mark.parametrize(("mishap", "verdict", "words"), MISHAPS)
def test_a_mishap_fails_its_case_alone(subject, mishap, verdict, words):
    card = audit(subject(mishap), THREE, timeout=2 if verdict == "hang" else 60, shrink=0)
    assert [outcome.status for outcome in card.outcomes] == ["passed", "failed", "passed"]
    assert card.failures[0].verdict == verdict
    assert words in " ".join(str(card).split())
    assert len(ElementTree.fromstring(card.to_junit()).findall(".//failure")) == 1
    assert json.loads(json.dumps(card.to_dict(), allow_nan=False))["passed"] is False


def test_blank_lines_and_a_talkative_standard_error_are_harmless(subject):
    assert audit(subject("print('\\r'); sys.stderr.write('x' * 5_000_000)"), THREE, timeout=60)


def test_a_subject_that_reads_nothing_cannot_block_us(subject):
    command = subject(start=f"print(json.dumps({GREETING}), flush=True); time.sleep(600)")
    large = Case(
        "large", Problem(np.random.default_rng(0).random((4, 9000)), [1, -1, 1, -1], kernel="linear")
    )
    assert audit(command, [large], timeout=0.2, shrink=0).failures[0].verdict == "hang"


def test_a_subject_that_never_answers_is_given_up(subject):
    card = audit(subject("sys.exit(1)"), [Case(f"case-{n}", PAIR, seed=1) for n in range(50)], shrink=0)
    assert (card.passed, card.counts["failed"], card.counts["not_run"]) == (False, 6, 44)


def test_declining_is_allowed_but_not_for_most_cases(subject):
    command = subject("reply = dict(id=request['id'], unsupported='too hard')")
    assert audit(command, THREE)
    card = audit(command, THREE[1:2])
    assert card.verdict == "failed"
    assert "too hard" in str(card)
    assert ElementTree.fromstring(card.to_junit())[0].get("failures") == "1"


def test_a_claim_that_lacks_what_the_others_hold_is_no_pass(subject):
    command = subject("del reply['claim']['b']")
    card = audit(command, THREE)
    assert [outcome.status for outcome in card.outcomes] == ["passed", "undecided", "passed"]
    assert not card
    assert "lacks the intercept" in str(card)
    assert audit(command, THREE, known="during")
    assert "no claim held them: the intercept" in str(audit(command, THREE[1:2]))


@pytest.mark.parametrize(("late", "cause"), [("'done'", "stray_output"), ("json.dumps(reply)", "malformed")])
def test_output_after_a_reply_is_not_taken_for_kept_state(subject, late, cause):
    card = audit(subject(f"print(json.dumps(reply), {late}, sep='\\n', flush=True); continue"), THREE)
    assert [(found.cause, found.after) for found in card.findings] == [(cause, (THREE[1],))]


def test_a_subject_cannot_state_its_way_to_a_pass(subject):
    card = audit(
        subject("reply['claim'].update(b=0, tolerance=1)", GREETING | {"tolerance": 1}), THREE, shrink=0
    )
    assert (card.passed, card.tolerance) == (False, 0.02)
    slightly = subject("reply['claim']['b'] += 0.03", GREETING | {"tolerance": 0.01})
    assert audit(slightly, THREE)
    assert not audit(slightly, THREE, tolerance=1e-3, shrink=0)


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"greeting": GREETING | {"protocol": 2}}, '"protocol": 1'),
        ({"greeting": GREETING | {"kernels": ["gaussian"]}}, "gaussian"),
        ({"greeting": GREETING | {"kernels": "linear"}}, "must be a list"),
        ({"greeting": GREETING | {"sample_weights": True}}, 'Did you mean "sample_weight"'),
        ({"greeting": GREETING | {"kernels": ["rbf"]}}, "offers what none"),
        ({"start": "import missing_library"}, "missing_library"),
    ],
)
def test_a_wrong_greeting_is_explained(subject, changes, words):
    with pytest.raises(InputError, match=words):
        audit(subject(**changes), THREE)


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_nothing_outlives_an_interrupted_run(subject, how):
    command = subject(f"{SLEEPER.format(how != signal.SIGKILL)}; time.sleep(600)")
    arguments = [
        sys.executable,
        "-m",
        "scratchsvm",
        "audit",
        "--only",
        "seed-1-linear",
        "--timeout",
        "99",
        "--",
    ]
    with subprocess.Popen(
        arguments + command,
        stderr=subprocess.PIPE,
        text=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as auditor:
        assert eventually(lambda: len(subject.pids()) == 2)
        auditor.send_signal(how)
        assert "Traceback" not in auditor.communicate()[1]
    assert auditor.returncode == (-how if how == signal.SIGKILL else 128 + how)


def test_command_line_outputs_and_known_failures(subject, tmp_path, capsys):
    command, junit, saved = subject(), tmp_path / "junit.xml", tmp_path / "found"
    options = [*ONLY, "--json", "--junit", str(junit), "--save", str(saved), "--shrink", "1"]
    assert run(["audit", *options, "--", *command]) == 1
    document = json.loads(capsys.readouterr().out)
    assert [case["status"] for case in document["cases"]] == ["passed", "failed"]
    assert {key: ElementTree.parse(junit).getroot()[0].get(key) for key in ("tests", "failures")} == {
        "tests": "2",
        "failures": "1",
    }
    cause = document["findings"][0]["cause"]
    assert run(["check", str(saved / f"{cause}.json")]) == 1
    (saved / f"test_{cause}.py").write_text("edited")
    assert run(["audit", *options, "--", *command]) == 1
    assert (saved / f"test_{cause}.py").read_text() == "edited"

    known = tmp_path / "known.txt"
    known.write_text("# ignores C\r\ntwo-points-*  # both\r\n", encoding="utf-8-sig")
    assert run(["audit", *ONLY, "--known-file", str(known), "--", *command]) == 0
    assert "but passed: two-points-linear" in capsys.readouterr().out
    known.write_text("")
    assert run(["audit", *ONLY, "--shrink", "0", "--known-file", str(known), *command]) == 1


@pytest.mark.parametrize(
    "options",
    [["--suite", "easy"], ["--known", "misspelt"], ["--only", "x"], ["--timeout", "0"], ["--junit", "."]],
)
def test_bad_options_are_refused_before_the_subject_starts(subject, options, capsys):
    assert run(["audit", *options, "--", *subject()]) == 2
    assert subject.pids() == []


def test_a_report_cannot_replace_the_subject_and_a_missing_program_is_named(subject, capsys):
    command = subject()
    assert run(["audit", "--junit", command[2], "--", *command]) == 2
    assert run(["audit", "--", "no-such-program"]) == 2
    assert '"no-such-program" cannot be run' in capsys.readouterr().err


@pytest.mark.skipif(sys.platform != "linux", reason="elsewhere a function runs in the caller's process")
@pytest.mark.parametrize(
    ("mishap", "verdict"),
    [
        (lambda: time.sleep(600), "hang"),
        (os.abort, "crash"),
        (lambda: sys.exit(0), "crash"),
        (lambda: 1 / 0, "error"),
        (lambda: print("a function may print"), "optimal"),
    ],
)
def test_a_function_is_isolated_too(mishap, verdict):
    def fit(X, y, C, seed):
        if seed == 1:
            mishap()
        return {"w": [1], "b": -1}

    card = audit(fit, THREE, timeout=2 if verdict == "hang" else 60, shrink=0)
    assert [outcome.verdict for outcome in card.outcomes] == ["optimal", verdict, "optimal"]


@pytest.mark.parametrize("shape", [(2,), (1, 2), (2, 1)])
def test_a_function_may_return_rows_and_columns(shape):
    def fit(X, y, C):
        return {"alpha": np.full(shape, 0.5), "w": np.ones((1, 1)), "b": np.array([-1.0])}

    audit(fit, THREE, isolate=False).assert_passed()


def test_a_crash_is_shrunk_too():
    def fit(X, y, C):
        return SVC(kernel="linear", C=C).fit(X, y) if len(y) < 3 else os._exit(1)

    example = audit(fit, only="overlap-linear", isolate=True, shrink=600).findings[0].example
    assert (example.verdict, example.case.problem.X.shape) == ("crash", (3, 1))


def test_the_offer_is_read_off_a_functions_parameters():
    def offer(fit, **more):
        found = audit(fit, only="two-points-[lr]*", shrink=0, isolate=False, **more).offer
        return found.kernels, found.sample_weight

    assert offer(lambda X, y, C: {}) == (("linear",), False)
    assert offer(lambda X, y, C, gamma, sample_weight, passes=5: {}) == (("rbf",), True)
    assert offer(lambda X, y, C, kernel, gamma: {}) == (("linear", "rbf"), False)
    assert offer(lambda X, y, **settings: {}, kernels=["rbf"]) == (("rbf",), False)
    for wrong, words in [
        (lambda X, y: {}, "must take C"),
        (lambda X, y, C, rate: {}, "rate"),
        ("node", "got str"),
    ]:
        with pytest.raises(InputError, match=words):
            audit(wrong)


def test_an_estimator_is_left_alone_and_its_labels_are_checked():
    class Plain:
        def __init__(self, C=1.0, flip=1):
            self.C, self.flip = C, flip

        def fit(self, X, y):
            self.model = SVC(kernel="linear", C=self.C).fit(X, y)

        def decision_function(self, X):
            return self.model.decision_function(X)

        def predict(self, X):
            return self.flip * self.model.predict(X)

    mine, some = Plain(), cases()[:4]
    assert audit(mine, some, isolate=False)
    assert vars(mine) == {"C": 1.0, "flip": 1}
    assert "predict gives" in audit(Plain(flip=-1), some, isolate=False, shrink=0).failures[0].reason
