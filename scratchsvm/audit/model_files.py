"""LIBSVM's and LIBLINEAR's model files, with the data that they were trained on."""

from collections.abc import Iterator
from dataclasses import fields, replace
from typing import Any

import numpy as np

from scratchsvm import multiclass, validation
from scratchsvm.arrays import Data, Index, dense, is_sparse
from scratchsvm.audit.claim import Case, Claim, Tolerances
from scratchsvm.audit.judge import Submission, judge
from scratchsvm.audit.matching import by_target, match_rows
from scratchsvm.audit.posing import linear_cases, pair_case, probe_rows, refuse_unknown
from scratchsvm.audit.preprocessing import DENSE_ENTRIES, scalings
from scratchsvm.errors import InputError
from scratchsvm.formats.liblinear_model import LiblinearModel, parse_liblinear_model
from scratchsvm.formats.libsvm_model import LibsvmModel, parse_libsvm_model
from scratchsvm.formats.model_text import model_library
from scratchsvm.formats.sparse_rows import from_index
from scratchsvm.formulations import FORMULATIONS
from scratchsvm.kernels import Precomputed
from scratchsvm.problem import Problem

#: What a file leaves out, and the value that both programs take when they are not told.
DEFAULTS = {"C": 1.0, "nu": 0.5, "epsilon": 0.1}
#: The least that any version wrote of rho.
FEWEST_DIGITS = 6
#: The losses of LIBLINEAR that can be posed: the formulation, and whether the loss is squared.
LOSSES = {
    "hinge": ("c-svc", False),
    "squared hinge": ("c-svc", True),
    "epsilon-insensitive": ("epsilon-svr", False),
    "squared epsilon-insensitive": ("epsilon-svr", True),
    "one-class": ("one-class", False),
}
#: The solvers that take -R, which with -B 1 leaves the intercept out of the penalty.
MAY_FREE_THE_BIAS = ("L2R_L2LOSS_SVC", "L2R_L2LOSS_SVR")


def read_model(text: str, source: str) -> LibsvmModel | LiblinearModel:
    if (library := model_library(text)) is None:
        raise InputError(f"{source} is neither a claim file (a JSON object) nor a LIBSVM or LIBLINEAR model.")
    if library == "LIBSVM":
        return parse_libsvm_model(text, source)
    model = parse_liblinear_model(text, source)
    if model.loss not in LOSSES:
        raise InputError(
            f"{source} solves the {model.loss} problem ({model.solver_type}), which cannot be posed here. "
            "Only LIBLINEAR's L2-regularised SVMs can be judged."
        )
    return model


def formulation_of(model: LibsvmModel | LiblinearModel) -> str:
    return model.formulation if isinstance(model, LibsvmModel) else LOSSES[model.loss][0]


def from_model_file(
    model: LibsvmModel | LiblinearModel,
    source: str,
    X: Any,
    y: Any,
    given: dict[str, Any],
    first_index: int = 1,
) -> Submission:
    """Pose the file's problem. `given` holds what the file lacks; X's first column is the index `first_index`."""
    if X is None:
        raise InputError(f"{source} is judged on its training data: call check(path, X, y, C=...).")
    formulation = formulation_of(model)
    # The file's own kernel may be stated again, but not contradicted.
    stored = {"formulation": formulation, **getattr(model, "kernel", {"name": "linear"})}
    stored["kernel"] = stored.pop("name")
    given = {name: value for name, value in given.items() if not _says(value, stored.get(name))}
    needed = [field.name for field in fields(FORMULATIONS[formulation]) if field.name in DEFAULTS]
    refuse_unknown(given, (*needed, "class_weight", "sample_weight"), f"this {formulation} model file")
    settings = {name: value for name, value in given.items() if value is not None}
    assumed = {name: DEFAULTS[name] for name in needed if name not in settings}
    settings |= assumed | {"formulation": formulation}
    if model.labels and y is not None:
        y = _numbered_labels(y, model.labels, source)
    if isinstance(model, LibsvmModel):
        submission = _libsvm(model, source, validation.features(X), y, settings, first_index)
    else:
        submission = _liblinear(model, source, validation.features(X), y, settings, first_index)
    notes = [
        f"The file does not store {name}; its default, {value:g}, is assumed."
        for name, value in assumed.items()
    ]
    return replace(submission, notes=(*submission.notes, *notes), assumed=tuple(assumed))


def _says(given: Any, stored: Any) -> bool:
    if isinstance(stored, str) or stored is None:
        return isinstance(given, str) and given == stored
    try:
        return bool(np.isclose(float(given), stored, 1e-5, 0))
    except (TypeError, ValueError):
        return False


def _numbered_labels(y: Any, labels: tuple[int, ...], source: str) -> Index:
    try:
        numbers = np.asarray(y, dtype=float)
    except (TypeError, ValueError):
        raise InputError(
            f"{source} has the labels {sorted(labels)}, but the data's labels are not numbers."
        ) from None
    if set(np.unique(numbers).tolist()) != set(labels):
        found = ", ".join(f"{label:g}" for label in np.unique(numbers)[:10])
        raise InputError(
            f"{source} has the labels {sorted(labels)}, but the data have {found}. Pass its training data."
        )
    return numbers.astype(np.intp)


def _libsvm(
    model: LibsvmModel, source: str, X: Data, y: Any, settings: dict[str, Any], first_index: int
) -> Submission:
    notes = []
    if model.formulation == "nu-svc" and settings.pop("class_weight", None) is not None:
        notes.append("LIBSVM's nu-SVC ignores class weights, so this is the problem without them.")
    parameters = dict(model.kernel)
    problem = Problem(X, y, kernel=parameters.pop("name"), **parameters, **settings)
    classes = np.zeros(model.coefficients.shape[1], dtype=np.intp)
    if model.labels:
        classes = np.repeat(np.searchsorted(problem.classes, model.labels), model.n_support)

    numbers, vectors = dense(model.support_vectors[:, :1]).ravel(), None
    if isinstance(problem.kernel, Precomputed):
        rows = numbers.astype(np.intp) - 1
        rows[
            (rows >= problem.n_samples) | (problem.label[rows.clip(0, problem.n_samples - 1)] != classes)
        ] = -1
    else:
        vectors = from_index(model.support_vectors, 0 if numbers.any() else first_index, problem.n_features)
        if vectors[:, problem.n_features :].count_nonzero():
            raise InputError(
                f"{source} uses {vectors.shape[1]} features, but the data have {problem.n_features}."
            )
        vectors = vectors[:, : problem.n_features]
        rows = match_rows(vectors, problem.X, classes, problem.label)
    if (rows < 0).any():
        hint = "" if vectors is None else _scaling_hint(vectors, problem, classes)
        raise InputError(
            f"{np.count_nonzero(rows < 0)} of the {len(rows)} support vectors of {source} are not rows of the "
            f"data.{hint} Pass the very rows that it was trained on, scaled as they were."
        )
    return Submission(problem, _libsvm_cases(model, problem, rows, vectors), "LIBSVM model", tuple(notes))


def _scaling_hint(vectors: Data, problem: Problem, classes: Index) -> str:
    if problem.n_samples * problem.n_features <= DENSE_ENTRIES:
        X = dense(problem.X)
        for words, move in scalings(X):
            if match_rows(vectors, move(X), classes, problem.label).min() >= 0:
                return f" It was trained on {words}."
    return ""


def _libsvm_cases(model: LibsvmModel, problem: Problem, rows: Index, vectors: Data | None) -> Iterator[Case]:
    """The coefficients are judged on the data's own rows; the probes show what the file's rounded rows predict."""
    probes, counts = probe_rows(problem.n_samples), np.array(model.n_support or [len(rows), 0])
    probe = problem.X[probes]
    if vectors is None or len(rows) == 0:
        K = probe[:, rows] if vectors is None else np.zeros((len(probes), 0))
    else:
        K = problem.kernel(probe, vectors if is_sparse(probe) else dense(vectors))
    order = np.searchsorted(problem.classes, model.labels) if model.labels else [1, 0]
    for (i, j), rho in zip(multiclass.pairs(len(counts)), model.rho, strict=True):
        positions, coef = multiclass.unpack(model.coefficients, counts, (i, j))
        sign = 1.0 if order[i] > order[j] else -1.0  # The file's value is positive for its first label.
        alpha = np.bincount(rows[positions], coef, problem.n_samples).astype(float)
        if problem.task == "classification":
            alpha = np.where(problem.label == order[i], alpha, -alpha)
        elif problem.task == "regression":
            alpha = by_target(alpha, problem.X, problem.y)
        claim = Claim(
            alpha=alpha,
            b=-sign * float(rho),
            probe=probe,
            probe_values=sign * (K[:, positions] @ coef - rho),
            # A rho with few digits may just be round, but any version of LIBSVM may have cut it to six.
            b_rounding=5 * 10.0 ** -max(model.digits.rho, FEWEST_DIGITS) * abs(float(rho)),
        )
        pair = (int(min(order[i], order[j])), int(max(order[i], order[j])))
        yield replace(pair_case(problem, pair, claim), probe_rows=probes)


def _liblinear(
    model: LiblinearModel, source: str, X: Data, y: Any, settings: dict[str, Any], first_index: int
) -> Submission:
    formulation, squared = LOSSES[model.loss]
    if formulation != "one-class":
        settings |= {"intercept": False, "squared": squared}
    problem = Problem(X, y, kernel="linear", **settings)
    w = np.pad(model.w, ((0, 0), (1 - first_index, 0)))
    if w[:, problem.n_features :].any():
        raise InputError(f"{source} uses {w.shape[1]} features, but the data have {problem.n_features}.")
    w = np.pad(w, ((0, 0), (0, max(problem.n_features - w.shape[1], 0))))[:, : problem.n_features]
    b = (model.bias or 0.0) * model.bias_weights - model.rho
    if len(model.labels) > 2:
        w, b = w[np.argsort(model.labels)], b[np.argsort(model.labels)]
    elif model.labels and model.labels[0] < model.labels[1]:
        w, b = -w, -b
    claims = [Claim(w=own, b=float(constant)) for own, constant in zip(w, b, strict=True)]

    def posed(problem: Problem, constant: float | None, *notes: str) -> Submission:
        return Submission(
            problem,
            linear_cases(problem, claims, constant, problem.sample_weight),
            f"LIBLINEAR model ({model.solver_type})",
            notes,
            advice="LIBLINEAR stops early. Train with a smaller -e, such as 1e-4, and heed any warning of too many "
            "iterations.",
            constant=constant,
            against_the_rest=len(w) > 1,
        )

    def passes(submission: Submission) -> bool:
        return judge(submission, Tolerances(), diagnose=False).passed

    if model.solver_type in MAY_FREE_THE_BIAS and model.bias == 1 and not passes(posed(problem, 1.0)):
        free = problem.replace(
            intercept=True, sample_weight=problem.sample_weight, class_weight=settings.get("class_weight")
        )
        if passes(posed(free, None)):
            return posed(free, None, "It is right for a free intercept (-R), which the file does not record.")
    return posed(problem, model.bias)
