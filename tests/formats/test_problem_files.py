import json
import math
from pathlib import Path

import numpy as np
import pytest
from jsonschema import Draft202012Validator

from scratchsvm import InputError, Problem
from scratchsvm.formats import problem_file
from scratchsvm.formats.problem_file import parse_problem, read_problem_file, write_problem_file

CASES = Path(__file__).parents[1] / "cases"
SCHEMA = json.loads(problem_file.SCHEMA_PATH.read_text())
SMALL = {"X": [[0], [2], [3]], "y": [1, -1, 1], "C": 1, "kernel": {"name": "rbf", "gamma": 0.5}}


def test_the_schema_and_the_reader_know_the_same_keys():
    Draft202012Validator.check_schema(SCHEMA)
    keys = SCHEMA["properties"]
    assert set(keys) == {*problem_file.KEYS, *problem_file.IGNORED_KEYS}
    assert set(keys["claim"]["properties"]) == set(problem_file.CLAIM_KEYS)
    assert set(keys["kernel"]["anyOf"][1]["properties"]) == set(problem_file.KERNEL_KEYS)


def test_the_cases_fit_the_schema_and_are_read_exactly():
    paths = [*CASES.glob("hard/*.json"), *CASES.glob("claims/*.json")]
    assert paths
    for path in paths:
        document = json.loads(path.read_text())
        Draft202012Validator(SCHEMA).validate(document)
        problem = read_problem_file(path).problem()
        assert (problem.X.tolist(), problem.formulation.C) == (document["X"], float(document["C"]))


@pytest.mark.parametrize(
    "settings",
    [
        {"C": math.inf, "kernel": "linear", "intercept": False},
        {"formulation": "nu-svr", "nu": 0.3, "C": 0.1, "kernel": "poly", "degree": 2},
        {"formulation": "one-class", "sigma": 3},
        {"class_weight": {1: 3}, "sample_weight": [1, 0.5, 0]},
    ],
)
def test_a_written_problem_reads_back_the_same(tmp_path, settings):
    problem, path = Problem([[0.1], [1 / 3], [3e-9]], [1, -1, 1], **settings), tmp_path / "p.json"
    write_problem_file(path, problem, claim={"b": math.nan, "alpha": np.array([1, math.inf, 0])})
    Draft202012Validator(SCHEMA).validate(json.loads(path.read_text()))
    file = read_problem_file(path)
    again = file.problem()
    assert (again.formulation, again.kernel) == (problem.formulation, problem.kernel)
    assert (again.X.tolist(), again.weight.tolist()) == (problem.X.tolist(), problem.weight.tolist())
    assert math.isnan(file.claim["b"])
    assert file.claim["alpha"].tolist() == [1, math.inf, 0]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"c": 1}, 'unknown key "c". Did you mean "C"'),
        ({"kernel": {"name": "rbf", "gama": 1}}, 'unknown key "gama"'),
        ({"claim": {"alphas": []}}, 'unknown key "alphas"'),
        ({"X": [[0], [2, 1], [3]]}, r"X\[1\] must be a list of 1"),
        ({"X": [[0], [True], [3]]}, r"X\[1\]\[0\] is true"),
        ({"X": [[0], ["nan"], [3]]}, "NaN"),
        ({"X": [[0], [10**400], [3]]}, "too large"),
        ({"X": None}, 'lacks the key "X"'),
        ({"y": [1, "a", 1]}, r"y\[1\]"),
        ({"nu": 0.2}, "formulation"),
        ({"claim": {"support": [0, 3]}}, "from 0 to 2"),
    ],
)
def test_mistakes_are_named(change, message):
    with pytest.raises(InputError, match=f"p.json: .*{message}"):
        parse_problem(SMALL | change, "p.json").problem()


@pytest.mark.parametrize(
    ("text", "message"), [('{"C": 1, "C": 2}', "appears twice"), ('{"X": [[1],\n', "line 2")]
)
def test_bad_json_is_named(write, text, message):
    with pytest.raises(InputError, match=message):
        read_problem_file(write(text))
