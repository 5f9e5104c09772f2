"""LIBSVM's model files, read as written.

The decision value of a pair is sum(coef K) - rho, positive for the label that comes first in `labels`.
C, nu, epsilon, weights and the support vectors' row numbers are not in the file.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from scratchsvm.errors import InputError
from scratchsvm.formats.files import PathLike, read_text
from scratchsvm.formats.model_text import ModelText, most_digits, parse_numbers
from scratchsvm.formats.sparse_rows import parse_rows

#: LIBSVM's names for formulations and kernels, and ours.
FORMULATIONS = {
    "c_svc": "c-svc",
    "nu_svc": "nu-svc",
    "one_class": "one-class",
    "epsilon_svr": "epsilon-svr",
    "nu_svr": "nu-svr",
}
KERNELS = {
    "linear": "linear",
    "polynomial": "poly",
    "rbf": "rbf",
    "sigmoid": "sigmoid",
    "precomputed": "precomputed",
}
KERNEL_PARAMETERS = {"poly": ("degree", "gamma", "coef0"), "rbf": ("gamma",), "sigmoid": ("gamma", "coef0")}

_KEYS = {
    "svm_type",
    "kernel_type",
    "degree",
    "gamma",
    "coef0",
    "nr_class",
    "total_sv",
    "rho",
    "label",
    "nr_sv",
}
_PROBABILITY_KEYS = {"probA", "probB", "prob_density_marks"}


@dataclass(frozen=True)
class Digits:
    """The most significant digits seen in each part of a file.

    These are lower bounds on the writer's precision, since %g drops trailing zeros. LIBSVM never wrote
    fewer than 6; today it writes 8 for support vectors and 17 for the rest.
    """

    kernel: int
    rho: int
    coefficients: int
    support_vectors: int


@dataclass(frozen=True, eq=False)
class LibsvmModel:
    """The content of a LIBSVM model file."""

    formulation: str
    #: As in a problem file: {"name": "rbf", "gamma": 0.5}.
    kernel: dict[str, Any]
    #: In the file's order; empty for regression and one-class, as is `n_support`.
    labels: tuple[int, ...]
    n_support: tuple[int, ...]
    #: One for each pair (0, 1), (0, 2), ..., (1, 2), ... of positions in `labels`.
    rho: NDArray[np.float64]
    #: Shape (classes - 1, support vectors). For i < j, class i's are in row j - 1 and class j's in row i.
    coefficients: NDArray[np.float64]
    #: A CSR array whose column j holds index j as written; `sparse_rows.from_index` aligns it with data.
    #: With a precomputed kernel, column 0 holds each vector's row number, from 1.
    support_vectors: Any
    digits: Digits


def read_libsvm_model(path: PathLike) -> LibsvmModel:
    """Read a model file written by svm-train or one of its ports."""
    return parse_libsvm_model(read_text(path), str(path))


def parse_libsvm_model(text: str, source: str) -> LibsvmModel:
    """Parse the text of a model file; `source` names it in messages."""
    file = ModelText.split(text, source, _KEYS | _PROBABILITY_KEYS, "SV")
    formulation = FORMULATIONS[file.choice("svm_type", FORMULATIONS)]
    name = KERNELS[file.choice("kernel_type", KERNELS)]
    parameters = {
        key: file.integers(key)[0] if key == "degree" else float(file.numbers(key)[0])
        for key in KERNEL_PARAMETERS.get(name, ())
    }
    (total,) = file.integers("total_sv")
    file.check_length(total, "support vectors")
    labels = file.labels() if formulation.endswith("svc") else ()
    n_classes = len(labels) or 2
    n_support = file.integers("nr_sv", n_classes) if labels else ()
    if labels and sum(n_support) != total:
        raise InputError(f"{source}: nr_sv adds up to {sum(n_support)}, but total_sv is {total}.")

    coefficients, written, rows = [], [], []
    for number, line in file.body:
        words = line.split()
        written += words[: n_classes - 1]
        coefficients.append(parse_numbers(words[: n_classes - 1], n_classes - 1, f"{source}, line {number}"))
        rows.append(" ".join(words[n_classes - 1 :]))
    return LibsvmModel(
        formulation=formulation,
        kernel={"name": name, **parameters},
        labels=labels,
        n_support=n_support,
        rho=file.numbers("rho", n_classes * (n_classes - 1) // 2),
        coefficients=np.reshape(coefficients, (total, n_classes - 1)).T,
        support_vectors=parse_rows(rows, [number for number, _ in file.body], source),
        digits=Digits(
            kernel=most_digits(file.words(key)[0] for key in parameters),
            rho=most_digits(file.words("rho")),
            coefficients=most_digits(written),
            support_vectors=most_digits(pair.partition(":")[2] for row in rows for pair in row.split()),
        ),
    )
