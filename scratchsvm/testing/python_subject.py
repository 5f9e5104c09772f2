"""A fit function or an estimator as a subject: what it offers, and its replies."""

import copy
import inspect
import json
import os
import traceback
from collections.abc import Callable, Mapping
from dataclasses import asdict
from typing import Any

import numpy as np

from scratchsvm.arrays import Matrix
from scratchsvm.errors import DeclinedError, InputError
from scratchsvm.formats.files import listing
from scratchsvm.formats.json_values import dumps
from scratchsvm.formats.problem_file import CLAIM_KEYS, parse_problem
from scratchsvm.problem import Problem
from scratchsvm.result import Result
from scratchsvm.testing.case import weighted
from scratchsvm.testing.estimator_subject import estimator_claim, estimator_offer, refit
from scratchsvm.testing.protocol import VERSION, kernels_taking, read_greeting

#: What a fit function may ask for by name, after X and y or after a `problem`.
ARGUMENTS = (
    *("C", "nu", "epsilon", "formulation"),
    *("kernel", "gamma", "degree", "coef0"),
    *("sample_weight", "seed", "probe"),
)


class PythonSubject:
    """Answers the protocol's requests. `offer` overrides what is read off the parameters of `subject`."""

    def __init__(self, subject: Any, offer: Mapping[str, Any]) -> None:
        self._fit: Callable[[Problem, dict[str, Any]], Any]
        if hasattr(subject, "fit"):
            # One object is fitted again and again, so that whatever it keeps from the last fit shows.
            estimator = subject() if isinstance(subject, type) else copy.deepcopy(subject)
            found = estimator_offer(estimator)
            self._fit = lambda problem, arguments: refit(estimator, problem, arguments)
        elif callable(subject):
            found, self._fit = _read_function(subject)
        else:
            raise InputError(
                f"A subject is a fit function, an estimator or a list of words; got {type(subject).__name__}."
            )
        self.greeting = json.loads(dumps({"protocol": VERSION, **found, **offer}))
        read_greeting(self.greeting, "")

    def reply(self, request: dict[str, Any]) -> str:
        problem, probe = parse_problem(request["problem"]).problem(), np.array(request["probe"], dtype=float)
        arguments: dict[str, Any] = dict.fromkeys(("C", "nu", "epsilon"))
        arguments |= {"gamma": 1.0, "degree": 3, "coef0": 0.0} | problem.kernel.parameters
        arguments |= asdict(problem.formulation) | {"formulation": problem.formulation.name}
        arguments |= {"kernel": problem.kernel.name, "seed": request["seed"], "probe": probe.copy()}
        arguments["sample_weight"] = problem.weight.copy()
        try:
            return dumps(
                {"id": request["id"], "claim": _claim(self._fit(problem, arguments), problem, probe)}
            )
        except (NotImplementedError, DeclinedError) as error:
            return dumps({"id": request["id"], "unsupported": str(error) or "not implemented"})
        except Exception as error:
            place = traceback.extract_tb(error.__traceback__)[-1]
            where = f"{os.path.basename(place.filename)}, line {place.lineno}"
            return dumps({"id": request["id"], "error": f"{type(error).__name__} ({where}): {error}"})

    def serve(self) -> None:
        with open(os.dup(0), encoding="utf-8") as requests, open(os.dup(1), "w", encoding="utf-8") as replies:
            os.dup2(2, 1)  # Whatever the fit prints, in C too, goes to standard error.
            print(dumps(self.greeting), file=replies, flush=True)
            for line in requests:
                print(self.reply(json.loads(line)), file=replies, flush=True)


def serve(subject: Any, **offer: Any) -> None:
    """Speak the protocol on standard input and output, for anything that `audit` takes in Python."""
    PythonSubject(subject, offer).serve()


def _read_function(function: Callable[..., Any]) -> tuple[dict[str, Any], Callable[..., Any]]:
    parameters = list(inspect.signature(function).parameters.values())
    named = [p for p in parameters if p.kind not in (p.VAR_POSITIONAL, p.VAR_KEYWORD)]
    whole = len(named) == 1 or (bool(named) and named[0].name == "problem")
    rest = named[1 if whole else 2 :]
    names = set(ARGUMENTS).intersection(p.name for p in rest)
    open_ended = not whole and any(p.kind == p.VAR_KEYWORD for p in parameters)
    if unknown := [p.name for p in rest if p.default is p.empty and p.name not in names]:
        raise InputError(f"The fit function needs {listing(unknown)}; it can be given {listing(ARGUMENTS)}.")
    if not (whole or open_ended or names & {"C", "nu"}):
        raise InputError(
            "The fit function must take C, as in fit(X, y, C), or else a Problem, as in fit(problem)."
        )
    offer = {
        "name": getattr(function, "__name__", type(function).__name__),
        "kernels": kernels_taking(ARGUMENTS if whole or open_ended else names),
        "formulations": ["c-svc" if whole or open_ended or "C" in names else "nu-svc"],
        "sample_weight": whole or "sample_weight" in names,
    }

    def fit(problem: Problem, arguments: dict[str, Any]) -> Any:
        wanted = set(names)
        if open_ended:  # It gets the problem's own settings, so that it can hand them on to an estimator.
            wanted |= {"kernel", *problem.kernel.parameters, *asdict(problem.formulation)} & set(ARGUMENTS)
            wanted |= {"sample_weight"} if weighted(problem) else set()
        first = [problem] if whole else [problem.X.copy(), problem.y.copy()]
        return function(*first, **{name: arguments[name] for name in wanted})

    return offer, fit


def _flattened(key: str, part: Any) -> Any:
    """Take a row or a column for a list, and an array of one for a number, as `check` does."""
    if not isinstance(part, np.ndarray):
        return part
    return np.atleast_1d(part.squeeze()) if CLAIM_KEYS.get(key) else part.squeeze()


def _claim(answer: Any, problem: Problem, probe: Matrix) -> Mapping[str, Any]:
    if isinstance(answer, Mapping):
        return {key: _flattened(key, part) for key, part in answer.items()}
    if isinstance(answer, Result):
        values = answer.decision_function(probe)
        return {"alpha": answer.alpha, "w": answer.w, "b": answer.intercept, "probe_values": values}
    if hasattr(answer, "decision_function") or hasattr(answer, "predict"):
        return estimator_claim(answer, problem, probe)
    raise TypeError(
        f'a fit must return a claim, such as {{"alpha": ..., "b": ...}}, or a fitted estimator; '
        f"got {type(answer).__name__}"
    )
