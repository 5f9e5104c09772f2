"""An estimator in scikit-learn's style as a subject."""

import inspect
from typing import Any

import numpy as np

from scratchsvm.arrays import Matrix, dense
from scratchsvm.errors import InputError
from scratchsvm.problem import Problem
from scratchsvm.testing.case import weighted
from scratchsvm.testing.protocol import kernels_taking

#: A decision value this close to zero may round to either label.
TIE = 1e-4


def _parameters(estimator: Any) -> dict[str, Any]:
    if hasattr(estimator, "get_params"):
        return dict(estimator.get_params())
    named = inspect.signature(type(estimator)).parameters.values()
    return {p.name: getattr(estimator, p.name, p.default) for p in named if p.kind < p.VAR_KEYWORD}


def _formulation(estimator: Any, names: dict[str, Any]) -> str:
    if not hasattr(estimator, "decision_function"):
        if "C" in names and ("nu" in names or "epsilon" in names):
            return "nu-svr" if "nu" in names else "epsilon-svr"
    elif "C" in names:
        return "c-svc"
    elif "nu" in names:
        return "one-class" if hasattr(estimator, "fit_predict") else "nu-svc"
    raise InputError(
        f"{type(estimator).__name__} needs a parameter C or nu and, unless it is a regressor, a decision_function. "
        "Otherwise audit a function fit(X, y, C) that trains it and returns a claim."
    )


def estimator_offer(estimator: Any) -> dict[str, Any]:
    names = _parameters(estimator)
    return {
        "name": type(estimator).__name__,
        "kernels": kernels_taking(names),
        "formulations": [_formulation(estimator, names)],
        "sample_weight": "sample_weight" in inspect.signature(estimator.fit).parameters,
    }


def refit(estimator: Any, problem: Problem, arguments: dict[str, Any]) -> Any:
    """Fit the estimator to the problem. Parameters that the problem does not fix stay as the user set them."""
    given = {
        name: arguments[name] for name in ("kernel", *problem.kernel.parameters, *vars(problem.formulation))
    }
    parameters = _parameters(estimator)
    changes = {name: value for name, value in given.items() if name in parameters}
    changes |= {name: arguments["seed"] for name in ("random_state", "seed") if name in parameters}
    if hasattr(estimator, "set_params"):
        estimator.set_params(**changes)
    else:
        estimator = type(estimator)(**parameters | changes)
    weights = {"sample_weight": arguments["sample_weight"]} if weighted(problem) else {}
    estimator.fit(problem.X.copy(), problem.y.copy(), **weights)
    return estimator


def estimator_claim(estimator: Any, problem: Problem, probe: Matrix) -> dict[str, Any]:
    """Return what a fitted estimator shows of its answer, from scikit-learn's attributes where it has them."""
    decide = estimator.predict if problem.task == "regression" else estimator.decision_function
    claim = {
        "decision_values": np.ravel(decide(problem.X.copy())),
        "probe_values": np.ravel(decide(probe.copy())),
    }
    if hasattr(estimator, "dual_coef_") and hasattr(estimator, "support_"):
        support = claim["support"] = np.asarray(estimator.support_)
        signs = problem.y[support] if problem.task == "classification" else 1
        claim["alpha"] = signs * np.ravel(dense(estimator.dual_coef_))
    if problem.kernel.name == "linear" and hasattr(estimator, "coef_"):
        claim["w"] = np.ravel(dense(estimator.coef_))
    if hasattr(estimator, "intercept_") and claim.keys() & {"alpha", "w"}:
        claim["b"] = np.asarray(estimator.intercept_).item()
    if problem.task != "regression" and hasattr(estimator, "predict"):
        values, labels = claim["probe_values"], np.ravel(estimator.predict(probe.copy()))
        for row in np.flatnonzero((np.abs(values) > TIE) & (labels != np.sign(values))):
            raise ValueError(f"predict gives {labels[row]} where decision_function gives {values[row]:.4g}")
    return claim
