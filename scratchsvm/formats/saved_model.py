"""Saved models: versioned JSON with the preprocessing, the labels and the certificate's findings."""

import hashlib
import json
from dataclasses import asdict, dataclass, replace
from fractions import Fraction
from typing import Any

import numpy as np

from scratchsvm.arrays import Data, dense, is_sparse, jsonable
from scratchsvm.errors import InputError
from scratchsvm.formats.dataset import Dataset, ReadOptions
from scratchsvm.formats.files import PathLike, parse_json, quote, read_text, write_atomically
from scratchsvm.formats.json_values import as_array, as_indices, as_labels, dumps_document
from scratchsvm.formats.load import load_like, task_of
from scratchsvm.formats.model_text import model_library
from scratchsvm.formats.recipe import Recipe
from scratchsvm.kernels import Custom, Precomputed
from scratchsvm.limits import MAX_SAVED_NUMBERS
from scratchsvm.model import ExactExpansion, Model
from scratchsvm.registry import make_kernel
from scratchsvm.result import Result

FORMAT = "scratchsvm-model"
#: Raise it with any change that an older reader would get wrong.
VERSION = 1


@dataclass(frozen=True, eq=False)
class SavedModel:
    """`model` predicts from features; `read` makes them from a file."""

    model: Model
    recipe: Recipe
    formulation: dict[str, Any]
    #: What was proved at training time: the status, and each pair's bounds.
    certificate: dict[str, Any]

    def read(self, source: PathLike, options: ReadOptions | None = None) -> Dataset:
        """Read rows to predict as the training rows were read, with their labels if they have any."""
        task = task_of(self.formulation["name"])
        options = replace(
            options or ReadOptions(), task=task, precomputed=isinstance(self.model.kernel, Precomputed)
        )
        return load_like(
            source, self.recipe, options, classes=self.model.classes if task == "classification" else None
        )


def widened(model: Model, X: Data) -> Model:
    """Return the model for LIBSVM rows X, which may use features that were zero in all the training rows."""
    extra = X.shape[1] - model.n_features
    if extra <= 0:
        return model

    def pad(rows: Data) -> Data:
        if is_sparse(rows):
            return type(rows)((rows.data, rows.indices, rows.indptr), (rows.shape[0], X.shape[1]))
        return np.pad(rows, ((0, 0), (0, extra)))

    return replace(
        model, n_features=X.shape[1], vectors=pad(model.vectors), w=None if model.w is None else pad(model.w)
    )


def save_model(path: PathLike, result: Result, recipe: Recipe | None = None) -> None:
    """Write a trained model, atomically. Without a recipe, it takes its features as they come."""
    if result.status == "infeasible":
        raise InputError("The problem is infeasible, so there is no model to save.")
    model, formulation = result.model, result.problem.formulation
    if isinstance(model.kernel, Custom):
        raise InputError(f"A model file holds no code, so it cannot hold the kernel {quote(model.kernel)}.")
    size = model.vectors.size + model.coef.size + (0 if model.w is None else np.count_nonzero(model.w))
    if size > MAX_SAVED_NUMBERS:
        raise InputError(
            f"The model holds {size:,} numbers; a file holds {MAX_SAVED_NUMBERS:,}. Try --export."
        )
    document = {
        "format": FORMAT,
        "version": VERSION,
        "formulation": {"name": formulation.name, **asdict(formulation)},
        "kernel": {"name": model.kernel.name, **model.kernel.parameters},
        "classes": model.classes,
        "preprocessing": (recipe or Recipe(model.n_features, n_given=model.n_features)).to_json(),
        "certificate": _findings(result),
        "counts": model.counts,
        "intercepts": model.intercepts,
        "support": model.support,
        "coef": model.coef,
        "vectors": _pack(model.vectors),
        "w": None if model.w is None else _pack(_compact(model.w)),
        "exact": {pair: _pack_exact(expansion) for pair, expansion in model.exact.items()},
    }
    document = jsonable(document)
    write_atomically(path, dumps_document(document | {"sha256": checksum(document)}))


def load_model(path: PathLike) -> SavedModel:
    """Read a saved model. Its predictions are those of the model that was saved, bit for bit."""
    text = read_text(path)
    if library := model_library(text):
        raise InputError(
            f"{path} is a {library} model. `check` judges those; `predict` takes what --save wrote."
        )
    document = parse_json(text, path) if text.lstrip().startswith("{") else {}
    if document.get("format") != FORMAT:
        raise InputError(f"{path} is not a saved model. Make one with: scratchsvm solve DATA --save MODEL")
    version = document.get("version")
    if type(version) is int and version > VERSION:
        raise InputError(
            f"{path} has version {version}; this scratchsvm reads up to {VERSION}. Upgrade scratchsvm."
        )
    try:
        if document.pop("sha256", None) != checksum(document):
            raise InputError("its content does not match its checksum")
        return _unpack_model(document)
    except (ValueError, TypeError, LookupError, AttributeError, ArithmeticError) as error:
        raise InputError(f"{path} is damaged or was edited ({error}). Train and save it again.") from error


def checksum(document: dict[str, Any]) -> str:
    """Digest the values, so that one changed digit is noticed and changed spacing is not."""
    return hashlib.sha256(json.dumps(document, sort_keys=True).encode()).hexdigest()


def _findings(result: Result) -> dict[str, Any]:
    pairs = [
        {
            "classes": fit.classes,
            "status": fit.status,
            "objective": {"lower": fit.objective.lower, "upper": fit.objective.upper},
            "intercept_interval": [fit.intercept_interval.lower, fit.intercept_interval.upper],
            "notes": fit.notes,
        }
        for fit in result.fits
    ]
    return {
        "status": result.status,
        "reading": result.reading,
        "n_samples": result.problem.n_samples,
        "pairs": pairs,
    }


def _compact(rows: Data) -> Data:
    if 2 * np.count_nonzero(rows) >= rows.size:
        return rows
    from scipy.sparse import csr_array

    return csr_array(rows)


def _pack(rows: Data) -> Any:
    return {"indptr": rows.indptr, "indices": rows.indices, "data": rows.data} if is_sparse(rows) else rows


def _unpack(value: Any, name: str, shape: tuple[int, int]) -> Data:
    if isinstance(value, list):
        return as_array(value, name, 1, 2).reshape(shape)
    from scipy.sparse import csr_array

    data = as_array(value["data"], name, 1)
    rows = csr_array((data, as_indices(value["indices"], name, shape[1]), value["indptr"]), shape)
    rows.check_format()
    return rows


def _pack_exact(expansion: ExactExpansion) -> dict[str, Any]:
    # In hexadecimal, because Python refuses to convert very long integers to or from decimal.
    *coef, intercept = (
        f"{value.numerator:#x}/{value.denominator:#x}" for value in (*expansion.coef, expansion.intercept)
    )
    return {
        "positions": expansion.positions,
        "coef": coef,
        "intercept": intercept,
        "reading": expansion.reading,
    }


def _unpack_exact(entry: dict[str, Any], count: int) -> ExactExpansion:
    *coef, intercept = (
        Fraction(*(int(part, 16) for part in text.split("/")))
        for text in (*entry["coef"], entry["intercept"])
    )
    positions = as_indices(entry["positions"], "positions", count).reshape(len(coef))
    return ExactExpansion(
        tuple(positions.tolist()),
        tuple(coef),
        intercept,
        "decimal" if entry.get("reading") == "decimal" else "double",
    )


def _unpack_model(document: dict[str, Any]) -> SavedModel:
    recipe, kernel = Recipe.from_json(document["preprocessing"]), make_kernel(**document["kernel"])
    task, classes = task_of(document["formulation"]["name"]), as_labels(document["classes"], "classes")
    precomputed = isinstance(kernel, Precomputed)
    support = as_indices(document["support"], "support", recipe.n_features if precomputed else 2**53)
    counts = as_indices(document["counts"], "counts", len(support) + 1).reshape(max(len(classes), 1))
    if counts.sum() != len(support) or (task == "classification") != (len(classes) > 1):
        raise InputError("its classes and support vectors do not fit together")
    sides = max(len(classes), 2)
    pairs = range(sides * (sides - 1) // 2)
    model = Model(
        task=task,
        kernel=kernel,
        n_features=recipe.n_features,
        classes=classes,
        support=support,
        vectors=_unpack(
            document["vectors"], "vectors", (len(support), 0 if precomputed else recipe.n_features)
        ),
        counts=counts,
        coef=as_array(document["coef"], "coef", 2).reshape(sides - 1, len(support)),
        intercepts=as_array(document["intercepts"], "intercepts", 1).reshape(len(pairs)),
        w=None
        if document["w"] is None
        else dense(_unpack(document["w"], "w", (len(pairs), recipe.n_features))),
        exact={
            pairs[int(pair)]: _unpack_exact(entry, len(support)) for pair, entry in document["exact"].items()
        },
    )
    return SavedModel(model, recipe, document["formulation"], document["certificate"])
