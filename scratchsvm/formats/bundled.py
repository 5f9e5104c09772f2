"""Small data sets that need no file: scikit-learn's own, and generated ones with a fixed seed."""

from collections.abc import Callable
from typing import Any

import numpy as np

from scratchsvm.formats.table import Table
from scratchsvm.formulations import Task

#: The features' names and values, and the label's name and values.
Content = tuple[list[str], Any, str, Any]


def _loaded(name: str, label: str) -> Content:
    from sklearn import datasets

    bunch = getattr(datasets, f"load_{name}")()
    names = [str(feature).removesuffix(" (cm)").replace(" ", "_") for feature in bunch.feature_names]
    worded = name in ("iris", "breast_cancer")
    return names, bunch.data, label, bunch.target_names[bunch.target] if worded else bunch.target


def _made(name: str, **settings: Any) -> Content:
    from sklearn import datasets

    X, y = getattr(datasets, f"make_{name}")(n_samples=200, random_state=0, **settings)
    return ["x1", "x2"], X, "class", y


def _xor() -> Content:
    X = np.array([[-1, -1], [-1, 1], [1, -1], [1, 1]])
    return ["x1", "x2"], X, "class", -X[:, 0] * X[:, 1]


def _sine() -> Content:
    x = np.linspace(0, 2 * np.pi, 100)
    return ["x"], x[:, None], "y", np.sin(x) + 0.1 * np.random.RandomState(0).standard_normal(len(x))


BUNDLED: dict[str, tuple[Task, Callable[[], Content]]] = {
    "iris": ("classification", lambda: _loaded("iris", "species")),
    "wine": ("classification", lambda: _loaded("wine", "cultivar")),
    "cancer": ("classification", lambda: _loaded("breast_cancer", "diagnosis")),
    "digits": ("classification", lambda: _loaded("digits", "digit")),
    "moons": ("classification", lambda: _made("moons", noise=0.2)),
    "circles": ("classification", lambda: _made("circles", noise=0.1, factor=0.5)),
    "blobs": ("classification", lambda: _made("blobs", centers=[[-2, -2], [2, 2]], cluster_std=0.8)),
    "xor": ("classification", _xor),
    "diabetes": ("regression", lambda: _loaded("diabetes", "progression")),
    "sine": ("regression", _sine),
}


def bundled_table(name: str) -> Table:
    """Return a set as a table, so that every option treats it as it would a file. No digit is lost."""
    names, X, label, y = BUNDLED[name][1]()
    columns = tuple("\n".join(map(str, column.tolist())) for column in (*X.T, y))
    return Table(name, (*names, label), True, columns, np.arange(len(y)) + 1, notes=("A bundled data set.",))
