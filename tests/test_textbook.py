"""Each formulation against its own primal. A wrong translation would fool solver and verifier together."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from textbook import PRECISE, SOLVERS, kernel_matrix, run, textbook_optimum, textbook_value

from scratchsvm import DeclinedError
from scratchsvm.formulations import FORMULATIONS
from scratchsvm.testing.strategies import MODERATE_COSTS, hard_margin_problems, problems

#: A hundred times the tolerance to which Clarabel solves the textbook problem.
ACCURACY = 1e-6


def assert_agrees_with_textbook(problem):
    value, scores = textbook_optimum(problem)
    slack, K = ACCURACY * (1 + abs(value)), kernel_matrix(problem)
    for name in SOLVERS:
        try:
            result = run(problem, name)
        except DeclinedError:
            program = problem.program()
            assert (program.hard and name in ("subgradient", "pegasos")) or (
                program.squared and name in ("exact", "pegasos")
            )
            continue
        lower, upper = result.objective.lower, result.objective.upper
        assert lower - slack <= value <= upper + slack, name
        assert name not in PRECISE or upper - lower <= slack, name
        # proofs/kkt.md, eq:distance-bound, for each of the two answers.
        apart = np.sqrt(2 * slack) + np.sqrt(2 * (value + slack - result.certificate.dual))
        assert (abs(K @ result.certificate.coef - scores) <= apart * np.sqrt(K.diagonal()) + slack).all(), (
            name
        )
        if not problem.program().hard:
            decoded = textbook_value(problem, result)
            assert decoded == pytest.approx(result.certificate.primal, abs=slack, rel=ACCURACY), name
            assert name not in PRECISE or decoded == pytest.approx(value, abs=slack), name


@pytest.mark.parametrize("formulation", FORMULATIONS)
@settings(max_examples=settings.default.max_examples * 3 // 5)
@given(st.data())
def test_formulation_solves_its_textbook_primal(formulation, data):
    assert_agrees_with_textbook(data.draw(problems(formulations=[formulation], costs=MODERATE_COSTS)))


@given(problems(formulations=["c-svc", "epsilon-svr"], costs=MODERATE_COSTS, variants=True))
def test_no_intercept_and_squared_hinge_solve_their_textbook_primals(problem):
    assert_agrees_with_textbook(problem)


@given(hard_margin_problems())
def test_hard_margin_solves_its_textbook_primal(problem):
    assert_agrees_with_textbook(problem)
