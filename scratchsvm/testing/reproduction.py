"""A finding as something to act on: a worked example, a claim file and a pytest test."""

import ast
import inspect
import os
import sys
import textwrap
from collections.abc import Mapping
from typing import Any

import numpy as np

from scratchsvm.arrays import dense
from scratchsvm.testing.case import Case, weighted
from scratchsvm.testing.export import expected
from scratchsvm.testing.grouping import UNEXPLAINED, Finding
from scratchsvm.training import solve

#: An example with more rows, features or earlier fits than this is left to the files.
SHOWN_ROWS, SHOWN_FEATURES, SHOWN_EARLIER = 12, 4, 3
WIDTH = 100


def claim_file(finding: Finding) -> dict[str, Any]:
    """Return the example as `scratchsvm check` reads it, or as a plain problem if no claim came."""
    example = finding.example
    claim = {"claim": example.claim} if example.claim else {}
    note = f"{example.reason} The subject was given the seed {example.case.seed}."
    return example.case.to_json(**claim, note=note, expected=expected(example.case))


def describe(finding: Finding, test: str) -> str:
    example, case = finding.example, finding.example.case
    sentences = [f"{example.verdict.upper()}. {example.reason}"]
    # On a few rows, other causes are often confirmed by coincidence, and so are other readings of this one.
    here, larger = (
        [found.message for found in outcome.diagnoses if finding.cause in (found.code, UNEXPLAINED)]
        for outcome in (example, finding.failures[0])
    )
    if larger and larger != here:
        sentences.insert(0, f"In {finding.failures[0].case.name}: {' '.join(larger)}")
        sentences[1] = f"In the example below: {sentences[1]}"
    sentences[-1] = " ".join([sentences[-1], *here])
    parts = ["\n".join(textwrap.fill(text, WIDTH) for text in (*sentences, *finding.remarks))]
    shrunk = all(case is not failure.case for failure in finding.failures)
    parts.append(f"{'Shrunk from' if shrunk else 'The case'} {case.name}: {case.problem}, seed {case.seed}")
    if case.problem.n_samples <= SHOWN_ROWS and case.problem.n_features <= SHOWN_FEATURES:
        parts.append(_worked(case, example.claim or {}))
        if len(finding.after) <= SHOWN_EARLIER:
            return "\n\n".join([*parts, "As a test:", textwrap.indent(test.rstrip(), "    ")])
    return "\n\n".join([*parts, "It is too long to show. --save DIR, or Scorecard.test, gives it as a test."])


def _numbers(values: Any, digits: int = 6) -> str:
    values = np.ravel(values)
    # What is left of an exact zero after rounding would only distract.
    values = np.where(np.abs(values) < 1e-12 * np.abs(values[np.isfinite(values)]).max(initial=0), 0, values)
    return ", ".join(f"{value + 0.0:.{digits}g}" for value in values[:SHOWN_ROWS]) + ", ..." * (
        len(values) > SHOWN_ROWS
    )


def _worked(case: Case, claim: Mapping[str, Any]) -> str:
    problem = case.problem
    answer = solve(problem, "exact")
    right = expected(case, answer)
    lines = [f"  x = ({_numbers(x, 10)})" for x in dense(problem.X)]
    width = max(map(len, lines))
    for row, (y, weight) in enumerate(zip(problem.y, problem.weight, strict=True)):
        lines[row] = f"{lines[row]:{width}}   y = {y:2g}" + f"   weight {weight:g}" * weighted(problem)
    if "alpha" not in right:
        return "\n".join([*lines, f"  The problem is {right['status']}."])

    given = dict(claim)
    if "support" in given and np.shape(given["support"]) == np.shape(given.get("alpha", ())):
        given["alpha"] = np.bincount(given["support"], given["alpha"], problem.n_samples)
    exact: dict[str, str] = {
        key: _numbers(right[key])
        for key in ("alpha", "w", "b", "decision_values", "probe_values")
        if key in right
    }
    low, high = (_numbers(np.round(end, 9)) for end in right["intercept_interval"])
    exact["b"] = low if low == high else f"any in [{low}, {high}]"
    exact["objective"] = _numbers(answer.objective.mid)
    names = {"decision_values": "f(X)", "probe_values": "f(probe)"}
    if "probe_values" in given:
        lines.append("  probe: " + ", ".join(f"({_numbers(x)})" for x in case.probe[:SHOWN_ROWS]))
    else:
        del exact["probe_values"]
    lines.append("")
    for key, text in exact.items():
        lines.append(f"  {names.get(key, key):11}exact    {text}")
        if key in given:
            lines.append(f"  {'':11}claimed  {_numbers(given[key])}")
    return "\n".join(lines)


def pytest_module(finding: Finding, subject: Any, overrides: Mapping[str, Any]) -> str:
    """Everything of the user's goes in through `repr`, so that it stays data."""
    imports, expression = _source_of(subject)
    settings = "".join(
        f", {key}={value!r}" for key, value in {"tolerance": finding.example.tolerance, **overrides}.items()
    )
    lines = [*imports, "from scratchsvm import Problem", "from scratchsvm.testing import Case, audit", "", ""]
    if expression:
        lines += [f"def test_{finding.cause}():", f"    subject = {expression}"]
    else:
        lines += [
            f"def test_{finding.cause}(subject):  # A fixture of yours that returns the implementation."
        ]
    lines += [
        "    cases = [",
        *(_case_source(case) for case in (*finding.after, finding.example.case)),
        "    ]",
    ]
    return "\n".join([*lines, f"    audit(subject, cases{settings}).assert_passed()", ""])


def _case_source(case: Case) -> str:
    settings = case.to_json()
    X, y, probe, kernel = (settings.pop(key) for key in ("X", "y", "probe", "kernel"))
    settings |= {"kernel": kernel.pop("name"), **kernel}
    arguments = "".join(f", {key}={value!r}" for key, value in settings.items()).replace(
        "'inf'", "float('inf')"
    )
    return (
        f"        Case({case.name!r}, probe={probe!r}, seed={case.seed},\n"
        f"             problem=Problem({X!r}, {y!r}{arguments})),"
    )


def _source_of(subject: Any) -> tuple[list[str], str | None]:
    """Return the imports and the expression that make the subject again, or None if there is none."""
    if isinstance(subject, list | tuple):
        return [], repr(list(map(os.fspath, subject)))
    named = subject if inspect.isfunction(subject) or isinstance(subject, type) else type(subject)
    name, packages = named.__qualname__, named.__module__.split(".")
    homes = (".".join(packages[:end]) for end in range(1, len(packages) + 1))
    home = next(
        (home for home in homes if getattr(sys.modules.get(home), "__dict__", {}).get(name) is named), ""
    )
    if not all(part.isidentifier() for part in home.split(".")) or home == "__main__":
        return [], None
    if named is subject:
        return [f"from {home} import {name}"], name
    if hasattr(subject, "get_params"):
        parameters = inspect.signature(named).parameters
        given = {key: repr(value) for key, value in subject.get_params().items() if key in parameters}
        changed = {key: text for key, text in given.items() if text != repr(parameters[key].default)}
        if all(map(_is_literal, changed.values())):
            arguments = ", ".join(f"{key}={text}" for key, text in changed.items())
            return [f"from {home} import {name}"], f"{name}({arguments})"
    elif getattr(subject, "__dict__", None) == {} and not inspect.signature(named).parameters:
        return [f"from {home} import {name}"], f"{name}()"
    return [], None


def _is_literal(text: str) -> bool:
    try:
        ast.literal_eval(text)
    except (ValueError, SyntaxError):
        return False
    return True
