"""Numerically hard problems, against answers known to 30 digits."""

import json
from fractions import Fraction
from pathlib import Path

import numpy as np
import pytest

from scratchsvm import solve
from scratchsvm.formats.problem_file import read_problem_file

CASES = sorted((Path(__file__).parent / "cases" / "hard").glob("*.json"))
LAST_DIGIT = Fraction(1, 10**29)


def holds(lower, upper, written):
    value = Fraction(written)
    return lower <= value + abs(value) * LAST_DIGIT and value - abs(value) * LAST_DIGIT <= upper


@pytest.mark.parametrize("solver", ["auto", "exact"])
@pytest.mark.parametrize("path", CASES, ids=lambda path: path.stem)
def test_hard_case(path, solver):
    expected = json.loads(path.read_text())["expected"]
    result = solve(read_problem_file(path).problem(), solver)
    assert result.status == expected["status"]
    if result.status != "optimal":
        return
    assert holds(result.objective.lower, result.objective.upper, expected["objective"])
    assert result.objective.relative_width <= 1e-9
    interval = result.intercept_interval
    assert all(holds(interval.lower, interval.upper, end) for end in expected["intercept_interval"])
    ends = np.array(expected["intercept_interval"], dtype=float)
    np.testing.assert_allclose([interval.lower, interval.upper], ends, rtol=1e-14, atol=1e-6)
    if "w" in expected:
        w = np.array(expected["w"], dtype=float)
        assert np.linalg.norm(result.w - w) <= 1e-6 * np.linalg.norm(w)
    if solver == "exact":
        answer = result.certificate.exact
        assert holds(answer.lower, answer.upper, expected["objective"])
        assert answer.upper - answer.lower <= answer.lower / 10**30
        assert holds(*answer.lowest[0], expected["intercept_interval"][0])
