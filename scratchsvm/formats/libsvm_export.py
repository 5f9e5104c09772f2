"""Write a model as LIBSVM's svm-train would, but with every digit."""

import os
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from scratchsvm.arrays import Index, Vector
from scratchsvm.errors import InputError
from scratchsvm.formats.files import PathLike, quote, write_atomically
from scratchsvm.formats.labels import plain_labels
from scratchsvm.formats.recipe import Recipe
from scratchsvm.kernels import Kernel, Precomputed
from scratchsvm.model import Model
from scratchsvm.result import Result

#: LIBSVM's decision values may differ from ours by this share of their size: its own default tolerance.
_FAITHFUL = 1e-3
#: Cancellation is a matter of the data's scale, so a sample of the support vectors shows it.
_ROWS_TRIED = 100


def range_path(path: PathLike) -> str:
    """Return the name of the file that holds an exported model's scaling."""
    return f"{os.fspath(path)}.range"


def kernel_type(kernel: Kernel) -> str:
    """Return LIBSVM's name for a kernel, or refuse one that it lacks."""
    from scratchsvm.formats.libsvm_model import KERNELS  # Here, since it needs scipy.

    for theirs, ours in KERNELS.items():
        if ours == kernel.name:
            return theirs
    raise InputError(f"LIBSVM has no {kernel.name} kernel, so this model cannot be exported. Use --save.")


def export_libsvm(path: PathLike, result: Result, recipe: Recipe | None = None) -> list[str]:
    """Write a model file for svm-predict, and any scaling for svm-scale. Return what their user must know."""
    from scipy.sparse import csr_array

    if result.status == "infeasible":
        raise InputError("The problem is infeasible, so there is no model to export.")
    model = result.model
    recipe = recipe or Recipe(model.n_features)
    svm_type = result.problem.formulation.name.replace("-", "_")
    lines = [f"svm_type {svm_type}", f"kernel_type {kernel_type(model.kernel)}"]
    _check_faithful(model)
    lines += [f"{name} {value!r}" for name, value in sorted(model.kernel.parameters.items())]
    # LIBSVM's value is sum(coef K) - rho, and for a pair of classes it is positive for the first.
    sign = -1.0 if model.task == "classification" else 1.0
    lines += [f"nr_class {max(len(model.classes), 2)}", f"total_sv {len(model.support)}"]
    lines.append(f"rho {_joined(-sign * model.intercepts)}")
    notes = [f"Exported the model to {path}."]
    if model.task == "classification":
        labels = plain_labels(model.classes)
        if labels.dtype.kind not in "iu" or np.abs(labels).max() >= 2**31:
            labels = np.arange(len(labels))
            notes.append(
                f"  Its labels: {', '.join(f'{k} is {quote(c)}' for k, c in enumerate(model.classes))}."
            )
        lines += [f"label {_joined(labels)}", f"nr_sv {_joined(model.counts)}"]
    lines.append("SV")
    index = recipe.first_index + np.array(recipe.selected or range(model.n_features))
    rows = csr_array(model.vectors)
    for k, coef in enumerate(sign * model.coef.T):
        part = slice(rows.indptr[k], rows.indptr[k + 1])
        pairs = sorted(zip(index[rows.indices[part]].tolist(), rows.data[part].tolist(), strict=True))
        if isinstance(model.kernel, Precomputed):
            pairs = [(0, int(model.support[k]) + 1)]
        lines.append(" ".join([_joined(coef), *(f"{j}:{value!r}" for j, value in pairs)]))
    write_atomically(path, "\n".join(lines) + "\n")

    if recipe.named:
        notes.append(
            f"  Its features: {', '.join(f'{j} is {quote(n)}' for j, n in enumerate(recipe.feature_names, 1))}."
        )
    elif recipe.selected:
        notes.append("  Its data must hold only the features that it was trained on.")
    if recipe.scale is not None:
        write_atomically(range_path(path), _ranges(index, recipe.offset, recipe.scale))
        notes.append(f"  Scale its data first, with svm-scale -r and the file {range_path(path)}.")
    return notes


def _joined(values: NDArray[Any]) -> str:
    return " ".join(map(repr, values.tolist()))


def _ranges(index: Index, offset: Vector | None, scale: Vector) -> str:
    """svm-scale maps each feature's interval onto [-1, 1], which can express any (x - offset) / scale."""
    centre = 0.0 if offset is None else offset
    ends = sorted(zip(index.tolist(), (centre - scale).tolist(), (centre + scale).tolist(), strict=True))
    return "x\n-1 1\n" + "".join(f"{j} {low!r} {high!r}\n" for j, low, high in ends)


def _check_faithful(model: Model) -> None:
    """Refuse a model that a sum over support vectors in doubles, which is all that LIBSVM has, gets wrong."""
    if len(model.support) and (model.exact or model.w is not None):
        sample = model.vectors[:: len(model.support) // _ROWS_TRIED + 1]
        ours, theirs = model.pairwise(sample), replace(model, w=None, exact={}).pairwise(sample)
        if np.abs(ours - theirs).max() > _FAITHFUL * max(np.abs(ours).max(), 1):
            raise InputError(
                "In LIBSVM's format this model would predict wrongly: its terms cancel by more than doubles "
                "can hold. Train with --scale, or use --save."
            )
