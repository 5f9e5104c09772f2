"""Read a fitted scikit-learn model, or one that looks like it, by its public attributes."""

import copy
from collections.abc import Iterator
from dataclasses import fields, replace
from typing import Any

import numpy as np

from scratchsvm import multiclass, validation
from scratchsvm.arrays import Index, Matrix, dense
from scratchsvm.audit.claim import Case, Claim, Diagnosis
from scratchsvm.audit.judge import Submission
from scratchsvm.audit.matching import by_target, match_rows
from scratchsvm.audit.posing import linear_cases, pair_case, probe_rows, same
from scratchsvm.errors import InputError
from scratchsvm.formulations import FORMULATIONS
from scratchsvm.kernels import Linear, parameter_names
from scratchsvm.problem import Problem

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
LOSSES = ("hinge", "squared_hinge", "epsilon_insensitive", "squared_epsilon_insensitive")
#: A label is not held against a model where a decision value is this close to a tie.
TIE = 1e-6


def from_fitted(model: Any, X: Any, y: Any = None, sample_weight: Any = None) -> Submission:
    """Return the problem that the model claims to solve, and its claim about each program."""
    if X is None and hasattr(model, "fit"):
        raise InputError("A fitted model is judged on its training data: call check(model, X, y).")
    model, X, notes = _unwrapped(model, X)
    kinds = [kind.__name__ for kind in type(model).__mro__ if kind.__name__ in KERNEL_MODELS | LINEAR_MODELS]
    kinds = kinds or _resembled(model)
    if not kinds:
        raise InputError(
            f"{type(model).__name__} is not a model whose problem can be posed. Those are "
            f"{', '.join(KERNEL_MODELS | LINEAR_MODELS)}. For another SVM, pass a Problem and its alpha, w or b."
        )
    if not hasattr(model, "intercept_"):
        raise InputError(f"This {type(model).__name__} is not fitted. Call fit first.")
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
    common = ("kernel", "support_", "dual_coef_", "intercept_", "predict")
    return [kind for kind, names in wanted.items() if all(hasattr(model, name) for name in names + common)]


def _unwrapped(model: Any, X: Any) -> tuple[Any, Any, list[str]]:
    """Open searches and pipelines, and put X through the steps before the SVM."""
    notes = []
    while True:
        if hasattr(model, "best_estimator_"):
            model = model.best_estimator_
        elif hasattr(model, "refit"):
            raise InputError(f"This {type(model).__name__} holds no best model. Fit it, with refit=True.")
        elif hasattr(model, "steps"):
            for name, step in model.steps[:-1]:
                if step not in (None, "passthrough"):
                    X = _transformed(name, step, X)
                    notes.append(f'X is as the step "{name}" leaves it.')
            model = model.steps[-1][1]
        else:
            return model, X, notes


def _transformed(name: str, step: Any, X: Any) -> Any:
    # A cross-fitted encoder gave the SVM other values than it gives now, and a sampler other rows.
    if not hasattr(step, "transform") or type(step).__name__ == "TargetEncoder":
        raise InputError(
            f'The step "{name}" ({type(step).__name__}) cannot repeat what it did in training. '
            "Check the last step on the rows that it was given."
        )
    try:
        return step.transform(X)
    except ValueError as error:
        raise InputError(f'The step "{name}" cannot transform X: {error}') from None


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
    known = model.classes_.tolist()
    if missing := [label for label in known if label not in set(np.unique(y).tolist())]:
        raise InputError(f"The model has the class {missing[0]!r}, which y lacks. Pass the training labels.")
    return list(known)


def _is_libsvm(model: Any) -> bool:
    """Whether scikit-learn's own LIBSVM did the fit, whose habits its look-alikes do not share."""
    inherits = any(kind.__module__.startswith("sklearn.svm") for kind in type(model).__mro__)
    return inherits and not hasattr(model, "_onedal_estimator")


def _kernel_model(model: Any, kind: str, X: Any, y: Any, sample_weight: Any) -> Submission:
    formulation, notes = KERNEL_MODELS[kind], []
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
    if problem.task == "classification" and len(problem.classes) != model.dual_coef_.shape[0] + 1:
        raise InputError(
            f"The model separates {model.dual_coef_.shape[0] + 1} classes, but y has {len(problem.classes)} with "
            "positive weight. Pass the y and sample_weight that it was fitted with."
        )
    scaled = getattr(model, "gamma", None) == "scale" and "gamma" in problem.kernel.parameters
    if scaled and np.ptp(problem.sample_weight) > 0 and not _is_ours(model):
        notes.append(
            'gamma="scale" ignores sample weights here, so this is not the problem with repeated rows.'
        )
    cap = 1.01 * settings.get("C", np.inf if kind == "NuSVC" else 1)
    if sample_weight is None and np.abs(dense(model.dual_coef_)).max(initial=0) > cap * problem.weight.max():
        notes.append("If it was fitted with sample_weight, pass that to check too.")
    rows = _support_rows(model, problem, notes)
    return Submission(problem, _kernel_cases(model, X, problem, rows), type(model).__name__, tuple(notes))


def _is_ours(model: Any) -> bool:
    return hasattr(model, "certificate_")


def _support_rows(model: Any, problem: Problem, notes: list[str]) -> Index:
    """Return the support vectors' rows of X. With zero weights, LIBSVM counts only the rows that it kept."""
    listed, kept = np.asarray(model.support_, dtype=np.intp), np.flatnonzero(problem.sample_weight > 0)
    if _is_libsvm(model) and listed.max(initial=-1) < len(kept):
        if not np.array_equal(listed, kept[listed]):
            notes.append(
                "support_ skips the rows of zero weight, so X[support_] are not the support vectors."
            )
        listed = kept[listed]
    if problem.kernel.supplied or len(listed) == 0 or not hasattr(model, "support_vectors_"):
        return listed
    vectors = validation.features(model.support_vectors_)
    if same(vectors, problem.X[listed]):
        return listed
    # The rows may have been put in another order since.
    counts = np.asarray(model.n_support_) if problem.task == "classification" else [len(listed)]
    rows = match_rows(vectors, problem.X, np.repeat(np.arange(len(counts)), counts), problem.label)
    if rows.min() < 0:
        notes.append(
            "Its support vectors are not rows of X. Are these the X, y and weights that it was fitted to?"
        )
    return listed if rows.min() < 0 else rows


def _kernel_cases(model: Any, X: Any, problem: Problem, rows: Index) -> Iterator[Case]:
    # LIBSVM's pairs are positive for their first class, which scikit-learn turns round for two classes only.
    sign = -1.0 if len(getattr(model, "classes_", ())) > 2 else 1.0
    table, label, probes = sign * dense(model.dual_coef_), problem.label[rows], probe_rows(problem.n_samples)
    values, faults = _predictions(model, X, problem, probes, len(problem.pairs))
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
            b=sign * float(model.intercept_[index]),
            probe=problem.X[probes],
            probe_values=None if values is None else sign * values[:, index],
        )
        yield replace(pair_case(problem, (i, j), claim), probe_rows=probes, faults=faults)


def _predictions(
    model: Any, X: Any, problem: Problem, probes: Index, columns: int
) -> tuple[Matrix | None, tuple[Diagnosis, ...]]:
    """Return the model's own decision values at some rows, and what is wrong with its way of predicting."""
    from sklearn.utils import _safe_indexing

    rows = _safe_indexing(X.tocsr() if hasattr(X, "tocsr") else X, probes)
    if hasattr(model, "decision_function_shape"):
        pairwise = copy.copy(model)
        pairwise.decision_function_shape = "ovo"
    else:
        pairwise = model
    try:
        predicted = np.asarray(model.predict(rows))
        values = predicted if problem.task == "regression" else pairwise.decision_function(rows)
        values = np.asarray(values, dtype=float).reshape(len(probes), columns)
    except Exception as error:  # Whatever it raises on its own training rows is a finding.
        return None, (Diagnosis("predict", f"It cannot predict: {type(error).__name__}: {error}"),)
    if problem.task == "regression":
        return values, ()

    classes = np.array([-1, 1]) if problem.task == "one-class" else problem.classes
    scores, near = values, np.abs(values).min(axis=1) <= TIE
    if columns == 1 or hasattr(model, "dual_coef_"):
        scores = multiclass.votes(
            values if len(getattr(model, "classes_", ())) <= 2 else -values, len(classes)
        )
    best = scores >= scores.max(axis=1, keepdims=True) - TIE
    wrong = np.flatnonzero(
        ~(best & (predicted[:, None] == classes)).any(axis=1) & ~near & np.isfinite(values).all()
    )
    if len(wrong) == 0:
        return values, ()
    row = wrong[0]
    right = classes[best[row]][0]
    said = f"predict gives {predicted[row]} at row {probes[row]}, where its decision values say {right}."
    return values, (Diagnosis("predict", said),)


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
    if formulation == "c-svc" and problem.classes.tolist() != model.classes_.tolist():
        raise InputError(
            f"The model has the classes {model.classes_}, but those with weight are {problem.classes}."
        )

    w, probes = np.atleast_2d(dense(model.coef_)).astype(float), probe_rows(problem.n_samples)
    values, faults = _predictions(model, X, problem, probes, len(w))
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
        advice="If it has only not converged, lower tol and raise max_iter.",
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
