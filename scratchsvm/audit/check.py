"""`check`: the way in for claims, claim files, fitted models and model files."""

import os
from dataclasses import replace
from typing import Any

import numpy as np

from scratchsvm.audit.claim import Case, Claim, Tolerances, read_claim
from scratchsvm.audit.judge import Submission, judge
from scratchsvm.audit.posing import SETTINGS, differences, pair_case, refuse_unknown
from scratchsvm.audit.report import Report
from scratchsvm.errors import InputError
from scratchsvm.formats.files import parse_json, read_text
from scratchsvm.formats.problem_file import ProblemFile, parse_problem
from scratchsvm.problem import Problem
from scratchsvm.result import Result

CLAIM_PARTS = ("alpha", "support", "w", "b", "decision_values", "probe", "probe_values", "objective")


def check(
    subject: Any,
    X: Any = None,
    y: Any = None,
    *,
    tolerance: float | Tolerances | None = None,
    diagnose: bool = True,
    reference: Result | None = None,
    **given: Any,
) -> Report:
    """Judge an SVM against the problem that it claims to solve (docs/verdicts.md).

        check(fitted_model, X, y, sample_weight=...)
        check(Problem(X, y, kernel="linear", C=1), alpha=..., w=..., b=...)
        check("claim.json")
        check("libsvm.model", X, y, C=1)

    A claim is any useful subset of `alpha` (with `support`, for those rows only), `w`, `b`, `decision_values`,
    `probe_values` (at the points `probe`) and `objective`. `tolerance` is the KKT violation at which the solver
    stops, or a `Tolerances`. `diagnose=False` skips the search for causes. `reference` is `solve(problem)`, if you
    have it already.
    """
    submission = submit(subject, X, y, given)
    if reference is not None and not (
        isinstance(reference, Result)
        and len(reference.fits) == 1
        and not differences(reference.problem, submission.problem)
    ):
        raise InputError("reference must be the result of solving this very problem, of two classes at most.")
    return try_submission(submission, tolerance, diagnose=diagnose, reference=reference)


def try_submission(submission: Submission, tolerance: float | Tolerances | None, **options: Any) -> Report:
    report = judge(
        submission, Tolerances.of(submission.tolerance if tolerance is None else tolerance), **options
    )
    if report.failed and submission.assumed:  # Nobody is convicted on a guess.
        names = " and ".join(submission.assumed)
        hints = [f" {found.message}" for found in report.diagnoses if found.code in ("cost", "nu", "epsilon")]
        options_ = ", ".join("-C" if name == "C" else f"--{name}" for name in submission.assumed)
        raise InputError(
            f"A model file does not store {names}, and this one is not optimal for the default.{''.join(hints)} "
            f"Say what it was trained with ({options_})."
        )
    if report.failed and submission.doubt and not {"scaling", "rounding"} & set(report.codes):
        raise InputError(submission.doubt)
    return report


def submit(subject: Any, X: Any, y: Any, given: dict[str, Any]) -> Submission:
    if isinstance(subject, str | os.PathLike):
        return _from_file(subject, X, y, given)
    if isinstance(subject, dict):
        return _from_document(parse_problem(subject), given)
    if isinstance(subject, Problem):
        refuse_unknown(given, CLAIM_PARTS, "a claim")
        if X is not None or y is not None:
            raise InputError(
                "A Problem holds its data. Give the claim by name, as in check(problem, alpha=...)."
            )
        return Submission(subject, [read_claim(subject, given)])
    if isinstance(subject, Result):
        refuse_unknown(given, (), "a Result")
        return _from_result(subject)
    from scratchsvm.audit.fitted import from_fitted

    refuse_unknown(given, ("sample_weight",), "a fitted model")
    return from_fitted(subject, X, y, given.get("sample_weight"))


def _from_file(path: Any, X: Any, y: Any, given: dict[str, Any]) -> Submission:
    text = read_text(path)
    if is_claim_text(text):
        if X is not None:
            raise InputError(f"{path} is a claim file, which holds its own data. Leave out X and y.")
        return from_claim_text(text, str(path), given)
    from scratchsvm.audit.model_files import from_model_file, read_model

    return from_model_file(read_model(text, str(path)), str(path), X, y, given)


def is_claim_text(text: str) -> bool:
    return text.lstrip().startswith("{")


def from_claim_text(text: str, source: str, given: dict[str, Any]) -> Submission:
    document = parse_json(text, source)
    if "format" in document:
        raise InputError(
            f"{source} is a saved model or a proof, not a claim. It carries its own certificate."
        )
    return _from_document(parse_problem(document, source), given)


def _from_document(file: ProblemFile, given: dict[str, Any]) -> Submission:
    """Keywords replace the file's claim and settings."""
    refuse_unknown(given, (*CLAIM_PARTS, *SETTINGS), "a claim file")
    parts: dict[str, Any] = {"probe": file.probe, **(file.claim or {})}
    parts |= {name: part for name, part in given.items() if name in CLAIM_PARTS}
    if file.claim is None and len(parts) == 1:
        raise InputError(
            f'{file.source} has no "claim" to judge. Add one, such as {{"alpha": [...], "b": 0.5}}.'
        )
    tolerance = parts.pop("tolerance", None)
    problem = file.problem(**{name: value for name, value in given.items() if name in SETTINGS})
    try:
        return Submission(problem, [read_claim(problem, parts)], tolerance=tolerance)
    except InputError as error:
        raise InputError(f"{file.source}: {error}") from None


def _from_result(result: Result) -> Submission:
    return Submission(result.problem, [_own_case(result, index) for index in range(len(result.fits))])


def _own_case(result: Result, index: int) -> Case:
    problem, fit = result.problem, result.fits[index]
    alpha = np.bincount(fit.rows, fit.alpha, problem.n_samples).astype(float)
    case = pair_case(problem, problem.pairs[index], Claim(alpha, fit.w, fit.intercept))
    if np.allclose(np.abs(fit.coef), np.abs(fit.alpha), atol=0) and (fit.w is None or alpha.any()):
        return case
    # A primal solver's model does not come from multipliers.
    values = result.model.pairwise(problem.X if case.rows is None else problem.X[case.rows])[:, index]
    return replace(case, claim=Claim(w=fit.w, b=fit.intercept, decision_values=values))
