"""LIBLINEAR's model files, read as written. C, epsilon and weights are not in the file."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from scratchsvm.formats.files import PathLike, read_text
from scratchsvm.formats.model_text import ModelText, most_digits, parse_numbers
from scratchsvm.limits import MAX_FEATURES

#: Each solver type, and the problem that it solves.
SOLVERS = {
    "L2R_L1LOSS_SVC_DUAL": "hinge",
    "L2R_L2LOSS_SVC_DUAL": "squared hinge",
    "L2R_L2LOSS_SVC": "squared hinge",
    "L1R_L2LOSS_SVC": "L1-regularised squared hinge",
    "MCSVM_CS": "Crammer-Singer",
    "L2R_LR": "logistic regression",
    "L2R_LR_DUAL": "logistic regression",
    "L1R_LR": "L1-regularised logistic regression",
    "L2R_L1LOSS_SVR_DUAL": "epsilon-insensitive",
    "L2R_L2LOSS_SVR_DUAL": "squared epsilon-insensitive",
    "L2R_L2LOSS_SVR": "squared epsilon-insensitive",
    "ONECLASS_SVM": "one-class",
}
_KEYS = {"solver_type", "nr_class", "label", "nr_feature", "bias", "rho"}


@dataclass(frozen=True, eq=False)
class LiblinearModel:
    """The content of a LIBLINEAR model file. Decision values are X @ w.T + bias * bias_weights - rho."""

    solver_type: str
    #: In the file's order; empty for regression and one-class.
    labels: tuple[int, ...]
    #: Shape (models, features); column 0 is index 1. Two classes have one model, positive for labels[0];
    #: more classes, and Crammer-Singer always, have one for each label.
    w: NDArray[np.float64]
    #: The value of the constant feature that was appended (-B), or None.
    bias: float | None
    #: The weight of that feature in each model; zeros if there is none.
    bias_weights: NDArray[np.float64]
    #: Zero except in one-class models.
    rho: float
    #: The most significant digits seen in a weight: a lower bound on the writer's precision.
    digits: int

    @property
    def loss(self) -> str:
        """The problem that was solved, in words."""
        return SOLVERS[self.solver_type]


def read_liblinear_model(path: PathLike) -> LiblinearModel:
    """Read a model file written by LIBLINEAR's `train`."""
    return parse_liblinear_model(read_text(path), str(path))


def parse_liblinear_model(text: str, source: str) -> LiblinearModel:
    """Parse the text of a model file; `source` names it in messages."""
    file = ModelText.split(text, source, _KEYS, "w")
    solver_type = file.choice("solver_type", SOLVERS)
    one_class = solver_type == "ONECLASS_SVM"
    labels = () if one_class or "SVR" in solver_type else file.labels()
    n_models = len(labels) if len(labels) > 2 or solver_type == "MCSVM_CS" else 1
    (n_features,) = file.integers("nr_feature", high=MAX_FEATURES)
    bias = float(file.numbers("bias")[0])
    file.check_length(n_features + (bias >= 0), "rows of weights")
    rows = [parse_numbers(line.split(), n_models, f"{source}, line {number}") for number, line in file.body]
    weights = np.reshape(rows, (len(rows), n_models))
    return LiblinearModel(
        solver_type=solver_type,
        labels=labels,
        w=weights[:n_features].T,
        bias=bias if bias >= 0 else None,
        bias_weights=weights[n_features] if bias >= 0 else np.zeros(n_models),
        rho=float(file.numbers("rho")[0]) if one_class else 0.0,
        digits=most_digits(word for _, line in file.body for word in line.split()),
    )
