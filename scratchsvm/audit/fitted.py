"""Read a fitted scikit-learn model, or one that looks like it, by its public attributes."""

from collections.abc import Iterator
from dataclasses import fields, replace
from typing import Any

import numpy as np

from scratchsvm import validation
from scratchsvm.arrays import Index, Matrix, dense
from scratchsvm.audit.claim import Case, Claim, Diagnosis, support_faults
from scratchsvm.audit.judge import Submission
from scratchsvm.audit.matching import by_target, match_rows
from scratchsvm.audit.posing import linear_cases, pair_case, probe_rows, same
from scratchsvm.audit.predicting import predictions
from scratchsvm.audit.unwrapping import unwrapped
from scratchsvm.errors import InputError
from scratchsvm.formulations import FORMULATIONS
from scratchsvm.kernels import Linear
from scratchsvm.problem import Problem
from scratchsvm.registry import parameter_names

KERNEL_MODELS = {
    "SVC": "c-svc",
    "NuSVC": "nu-svc",
    "SVR": "epsilon-svr",
    "NuSVR": "nu-svr",
    "OneClassSVM": "one-class",
}
LINEAR_MODELS = {
    "LinearSVC": "c-svc",
    "LinearSVR": "epsilon-svr",
    "SGDClassifier": "c-svc",
    "SGDRegressor": "epsilon-svr",
}
KERNEL_ATTRIBUTES = ("kernel", "support_", "dual_coef_", "intercept_", "predict")
LINEAR_ATTRIBUTES = ("loss", "fit_intercept", "coef_", "intercept_", "predict")
WEIGHTS_ADVICE = "If it was fitted with sample_weight, pass that to check too."
NOT_ITS_DATA = "The model's support vectors are not rows of X. Pass the very X and y that it was fitted to."
LOSSES = ("hinge", "squared_hinge", "epsilon_insensitive", "squared_epsilon_insensitive")


def from_fitted(model: Any, X: Any, y: Any = None, sample_weight: Any = None) -> Submission:
    """Return the problem that the model claims to solve, and its claim about each program."""
    if X is None and hasattr(model, "fit"):
        raise InputError("A fitted model is judged on its training data: call check(model, X, y).")
    model, X, notes = unwrapped(model, X)
    kinds = [kind.__name__ for kind in type(model).__mro__ if kind.__name__ in KERNEL_MODELS | LINEAR_MODELS]
    kinds = kinds or _resembled(model)
    if not kinds:
        raise InputError(
            f"{type(model).__name__} is not a model whose problem can be posed. Those are "
            f"{', '.join(KERNEL_MODELS | LINEAR_MODELS)}. For another SVM, pass a Problem and its alpha, w or b."
        )
    if not hasattr(model, "intercept_"):
        raise InputError(f"This {type(model).__name__} is not fitted. Call fit first.")
    needed = KERNEL_ATTRIBUTES if kinds[0] in KERNEL_MODELS else LINEAR_ATTRIBUTES
    if missing := [
        name for name in needed + ("classes_",) * kinds[0].endswith("SVC") if not hasattr(model, name)
    ]:
        raise InputError(
            f"This {type(model).__name__} has no {missing[0]}, as scikit-learn's has. "
            "Pass a Problem and its alpha, w or b."
        )
    if y is None and kinds[0] != "OneClassSVM":
        raise InputError(f"{type(model).__name__} is judged on X and y: call check(model, X, y).")
    read = _kernel_model if kinds[0] in KERNEL_MODELS else _linear_model
    submission = read(model, kinds[0], X, y, sample_weight)
    return replace(submission, notes=(*notes, *submission.notes))


def _resembled(model: Any) -> list[str]:
    """Return the kernel models whose fitted attributes and parameters this one has."""
    wanted = {
        "SVC": ("classes_", "C"),
        "NuSVC": ("classes_", "nu"),
        "SVR": ("epsilon", "C"),
        "NuSVR": ("nu", "C"),
        "OneClassSVM": ("nu",),
    }
    return [
        kind
        for kind, names in wanted.items()
        if all(hasattr(model, name) for name in names + KERNEL_ATTRIBUTES)
    ]


def _require_training_shape(model: Any, X: Any, problem: Problem) -> None:
    rows = getattr(model, "shape_fit_", (problem.n_samples,))[0]
    features = getattr(model, "n_features_in_", problem.n_features)
    if (rows, features) != (problem.n_samples, problem.n_features):
        raise InputError(
            f"The model was fitted on {rows} rows of {features} features, but X has {problem.n_samples} of "
            f"{problem.n_features}. Pass the training data."
        )
    names = getattr(model, "feature_names_in_", None)
    if names is not None and hasattr(X, "columns") and list(X.columns) != list(names):
        raise InputError(
            f"X must have the columns that the model was fitted on, in order: {', '.join(names)}."
        )


def _labels(model: Any, y: Any) -> list[Any]:
    known = np.asarray(model.classes_).tolist()
    try:
        present = set(np.unique(y).tolist())
    except (TypeError, ValueError):
        raise InputError(
            "y has missing labels, or labels of mixed kinds. Pass the training labels."
        ) from None
    if missing := [label for label in known if label not in present]:
        raise InputError(f"The model has the class {missing[0]!r}, which y lacks. Pass the training labels.")
    return list(known)


def _is_libsvm(model: Any) -> bool:
    """Whether scikit-learn's own LIBSVM did the fit, whose habits its look-alikes do not share."""
    inherits = any(kind.__module__.startswith("sklearn.svm") for kind in type(model).__mro__)
    return inherits and not hasattr(model, "_onedal_estimator")


def _kernel_model(model: Any, kind: str, X: Any, y: Any, sample_weight: Any) -> Submission:
    formulation, notes, table = KERNEL_MODELS[kind], [], np.atleast_2d(dense(model.dual_coef_))
    taken = [
        field.name for field in fields(FORMULATIONS[formulation]) if field.name in ("C", "nu", "epsilon")
    ]
    taken += parameter_names(model.kernel) if isinstance(model.kernel, str) else []
    settings = {name: getattr(model, name) for name in taken if hasattr(model, name)}
    if "gamma" in settings:  # What "scale" came to.
        settings["gamma"] = getattr(model, "_gamma", model.gamma)
    if kind.endswith("SVC"):
        known = _labels(model, y)
        factors = dict(zip(known, getattr(model, "class_weight_", np.ones(len(known))), strict=True))
        if kind == "NuSVC" and _is_libsvm(model) and model.class_weight is not None:
            notes.append(
                "scikit-learn's NuSVC ignores class_weight, so this is the problem without class weights."
            )
        else:
            # Our own estimators leave a class of zero weight out of classes_.
            settings["class_weight"] = (
                dict.fromkeys(np.unique(y).tolist(), 0.0 if _is_ours(model) else 1.0) | factors
            )
    problem = Problem(
        X, y, formulation=formulation, kernel=model.kernel, sample_weight=sample_weight, **settings
    )
    _require_training_shape(model, X, problem)
    if problem.task == "classification" and len(problem.classes) != len(table) + 1:
        raise InputError(
            f"The model separates {len(table) + 1} classes, but y has {len(problem.classes)} with "
            "positive weight. Pass the y and sample_weight that it was fitted with."
        )
    scaled = getattr(model, "gamma", None) == "scale" and "gamma" in problem.kernel.parameters
    if scaled and np.ptp(problem.sample_weight) > 0 and not _is_ours(model):
        notes.append(
            'gamma="scale" ignores sample weights here, so this is not the problem with repeated rows.'
        )
    cap = 1.01 * settings.get("C", np.inf if kind == "NuSVC" else 1)
    advice = WEIGHTS_ADVICE * (sample_weight is None)
    if advice and np.abs(table).max(initial=0) > cap * problem.weight.max():
        notes.append(advice)
    name, support = type(model).__name__, np.ravel(model.support_)
    sizes = {"dual_coef_": len(table) * len(support), "intercept_": len(problem.pairs)}
    if faults := _misshapen(model, sizes) + support_faults(support, problem.n_samples):
        return Submission(problem, [Case(problem, Claim(), faults=tuple(faults))], name)
    rows, found = _support_rows(model, problem, notes)
    doubt = "" if found else NOT_ITS_DATA
    cases = _kernel_cases(model, X, problem, rows, table)
    return Submission(problem, cases, name, tuple(notes), advice=advice, doubt=doubt)


def _misshapen(model: Any, sizes: dict[str, int]) -> list[Diagnosis]:
    shapes = {name: np.shape(getattr(model, name)) for name in sizes}
    return [
        Diagnosis("shape", f"{name} has shape {shapes[name]}, but must hold {size} numbers.")
        for name, size in sizes.items()
        if np.prod(shapes[name]) != size
    ]


def _is_ours(model: Any) -> bool:
    return hasattr(model, "certificate_")


def _support_rows(model: Any, problem: Problem, notes: list[str]) -> tuple[Index, bool]:
    """Return the support vectors' rows of X, and whether they are there."""
    # With zero weights, LIBSVM counts only the rows that it kept.
    listed, kept = np.asarray(model.support_, dtype=np.intp), np.flatnonzero(problem.sample_weight > 0)
    if _is_libsvm(model) and listed.max(initial=-1) < len(kept):
        if not np.array_equal(listed, kept[listed]):
            notes.append(
                "support_ skips the rows of zero weight, so X[support_] are not the support vectors."
            )
        listed = kept[listed]
    if problem.kernel.supplied or len(listed) == 0 or not hasattr(model, "support_vectors_"):
        return listed, True
    vectors = validation.features(model.support_vectors_)
    if same(vectors, problem.X[listed]):
        return listed, True
    if vectors.shape != (len(listed), problem.n_features):
        return listed, False
    # The rows may have been put in another order since.
    classes = (
        np.zeros(len(listed), dtype=np.intp) if problem.task != "classification" else problem.label[listed]
    )
    if problem.task == "classification" and np.sum(counts := getattr(model, "n_support_", 0)) == len(listed):
        classes = np.repeat(np.arange(np.size(counts)), counts)
    rows = match_rows(vectors, problem.X, classes, problem.label)
    return (listed, False) if rows.min() < 0 else (rows, True)


def _kernel_cases(model: Any, X: Any, problem: Problem, rows: Index, table: Matrix) -> Iterator[Case]:
    # LIBSVM's pairs are positive for their first class, which scikit-learn turns round for two classes only.
    sign = -1.0 if len(getattr(model, "classes_", ())) > 2 else 1.0
    table, label, probes = sign * table, problem.label[rows], probe_rows(problem.n_samples)
    values, faults = predictions(model, X, problem, probes, len(problem.pairs))
    has_w = isinstance(problem.kernel, Linear) and not faults and hasattr(model, "coef_")
    w = sign * np.atleast_2d(dense(model.coef_)) if has_w else None
    moved = problem.task == "regression" and not np.array_equal(rows, model.support_) and problem.weight.all()
    for index, (i, j) in enumerate(problem.pairs):
        coef = table[0]
        if problem.task == "classification":
            coef = np.where(label == j, table[i], 0) - np.where(label == i, table[j - 1], 0)
        alpha = np.bincount(rows, coef, problem.n_samples).astype(float)
        claim = Claim(
            alpha=by_target(alpha, problem.X, problem.y) if moved else alpha,
            w=None if w is None else w[index].astype(float),
            b=sign * float(np.ravel(model.intercept_)[index]),
            probe=problem.X[probes],
            probe_values=None if values is None else sign * values[:, index],
        )
        yield replace(pair_case(problem, (i, j), claim), probe_rows=probes, faults=faults)


def _linear_model(model: Any, kind: str, X: Any, y: Any, sample_weight: Any) -> Submission:
    _refuse_other_problems(model)
    descent, formulation = kind.startswith("SGD"), LINEAR_MODELS[kind]
    settings: dict[str, Any] = {
        "squared": model.loss.startswith("squared"),
        "epsilon": getattr(model, "epsilon", 0),
    }
    settings |= {"intercept": descent and model.fit_intercept, "sample_weight": sample_weight}
    if formulation == "c-svc":
        _labels(model, y)
        settings["class_weight"] = model.class_weight
        if descent and model.class_weight == "balanced":  # SGD counts rows, whatever their weights.
            labels, counts = np.unique(y, return_counts=True)
            settings["class_weight"] = dict(
                zip(labels.tolist(), (counts.mean() / counts).tolist(), strict=True)
            )
    C = 1 / (np.shape(y)[0] * model.alpha) if descent else model.C
    problem = Problem(X, y, formulation=formulation, kernel="linear", C=C, **settings)
    _require_training_shape(model, X, problem)
    if formulation == "c-svc" and problem.classes.tolist() != np.asarray(model.classes_).tolist():
        raise InputError(
            f"The model has the classes {model.classes_}, but those with weight are {problem.classes}."
        )

    w, probes = np.atleast_2d(dense(model.coef_)).astype(float), probe_rows(problem.n_samples)
    programs = len(problem.classes) if len(problem.pairs) > 1 else 1
    sizes = {"coef_": programs * problem.n_features} | (
        {"intercept_": programs} if model.fit_intercept else {}
    )
    if misshapen := _misshapen(model, sizes):
        return Submission(problem, [Case(problem, Claim(), faults=tuple(misshapen))], type(model).__name__)
    w = w.reshape(programs, -1)
    values, faults = predictions(model, X, problem, probes, programs)
    claims = [
        Claim(
            w=w[k], b=float(b), probe=problem.X[probes], probe_values=None if values is None else values[:, k]
        )
        for k, b in enumerate(np.broadcast_to(model.intercept_, len(w)))
    ]
    constant = float(model.intercept_scaling) if model.fit_intercept and not descent else None
    cases = linear_cases(problem, claims, constant, problem.sample_weight)
    return Submission(
        problem,
        (replace(case, probe_rows=probes, faults=faults) for case in cases),
        type(model).__name__,
        ("C is 1 / (n alpha).",) * descent,
        advice="If it has only not converged, lower tol and raise max_iter."
        + f" {WEIGHTS_ADVICE}" * (sample_weight is None),
        constant=constant,
        against_the_rest=len(w) > 1,
    )


def _refuse_other_problems(model: Any) -> None:
    name = type(model).__name__
    wanted = {"loss": LOSSES, "penalty": ("l2",), "multi_class": ("ovr",), "early_stopping": (False,)}
    for parameter, allowed in wanted.items():
        if (value := getattr(model, parameter, allowed[0])) not in allowed:
            raise InputError(
                f"{name} with {parameter}={value!r} solves a problem that cannot be posed here. "
                f"Only {' or '.join(map(repr, allowed))} can be judged."
            )
    if getattr(model, "alpha", 1) == 0:
        raise InputError(f"{name} with alpha=0 has no penalty on w, so it is not an SVM.")
