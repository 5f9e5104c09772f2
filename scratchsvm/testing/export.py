"""The suites as plain files, with their certified answers, for use without Python."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from scratchsvm.errors import InputError
from scratchsvm.formats.files import PathLike, check_outputs, write_atomically
from scratchsvm.formats.json_values import dumps, dumps_document
from scratchsvm.result import Result
from scratchsvm.testing.case import Case, hard_margin, weighted

README = """\
Test cases for SVM implementations, written by `scratchsvm cases`. index.json lists them.

Each file holds one problem: X, y, kernel, and C, nu, epsilon, formulation and sample_weight where they apply.
Parameters mean what they mean in LIBSVM and scikit-learn. "inf" stands for infinity. probe holds unseen points.
The decision function is f(x) = sum_i alpha_i y_i k(x_i, x) + b. In regression, alpha is signed and y_i is left out.

expected holds the answer:

  status                         "optimal", or "infeasible" if there is no solution
  objective                      proved lower and upper bounds on the optimal value
  w                              the optimal weights, for the linear kernel
  intercept_interval             holds every optimal b
  decision_bounds, probe_bounds  proved lower and upper bounds on f, for every optimal model, at X and at probe
  alpha, b                       one optimal model; others may differ in both
  decision_values, probe_values  f of that model, at X and at probe

Compare your f with the bounds, not your alpha with this one. A solver that stops at a KKT violation of 0.001 is
seldom more than 0.015 outside them, but can be where C is large. The probe bounds are infinite for a kernel that
is not semidefinite everywhere. For a verdict with a proof, add your answer to the file as
"claim": {"alpha": [...], "b": ...} and run `scratchsvm check` on it.
"""


def expected(case: Case, answer: Result | None = None) -> dict[str, Any]:
    """Return the certified answer, as the README above describes it."""
    answer = answer or case.answer
    if answer.status not in ("optimal", "approximate"):
        return {"status": answer.status}
    known = {
        "status": answer.status,
        "objective": {"lower": answer.objective.lower, "upper": answer.objective.upper},
        "w": answer.w,
        "intercept_interval": [answer.intercept_interval.lower, answer.intercept_interval.upper],
        "alpha": answer.alpha,
        "b": answer.intercept,
    }
    for name, rows in {"decision": case.problem.X, "probe": case.probe}.items():
        bounds = answer.decision_bounds(rows)
        known[f"{name}_values"] = answer.decision_function(rows)
        known[f"{name}_bounds"] = {"lower": bounds.lower, "upper": bounds.upper}
    return {key: value for key, value in known.items() if value is not None}


def index_entry(case: Case) -> dict[str, Any]:
    problem = case.problem
    return {
        "name": case.name,
        "file": f"{case.name}.json",
        "formulation": problem.formulation.name,
        "kernel": problem.kernel.name,
        "sample_weight": weighted(problem),
        "hard_margin": hard_margin(problem),
        "rows": problem.n_samples,
        "seed": case.seed,
        "note": case.point,
    }


def case_files(cases: Sequence[Case]) -> dict[str, str]:
    """Return the name and the text of each file of an exported suite."""
    index = [index_entry(case) for case in cases]
    files = {"README.txt": README, "index.json": "[\n" + ",\n".join(map(dumps, index)) + "\n]\n"}
    for case, entry in zip(cases, index, strict=True):
        files[entry["file"]] = dumps_document(case.to_json(note=case.point, expected=expected(case)))
    return files


def make_folder(folder: PathLike) -> None:
    try:
        Path(folder).mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(
            f"{folder} cannot be made a folder: {error.strerror}. Choose another name."
        ) from error


def write_folder(folder: PathLike, files: Mapping[str, str], *, force: bool) -> None:
    """Write all of the files or, if one would replace other content and `force` is not set, none."""
    make_folder(folder)
    paths = {Path(folder, name): text for name, text in files.items()}
    check_outputs(paths)
    changed = [
        path for path, text in paths.items() if not path.exists() or path.read_bytes() != text.encode()
    ]
    if not force and (taken := [path for path in changed if path.exists()]):
        raise InputError(
            f"{taken[0]} exists and holds something else. Choose another folder, or pass --force."
        )
    for path in changed:
        write_atomically(path, paths[path])
