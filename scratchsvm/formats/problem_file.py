"""Problem and claim files: one JSON object, described by problem.schema.json beside this module."""

from dataclasses import asdict, dataclass, field
from fractions import Fraction
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from scratchsvm.arrays import Matrix, jsonable
from scratchsvm.errors import InputError
from scratchsvm.formats.files import PathLike, parse_json, quote, read_text, write_atomically
from scratchsvm.formats.json_values import (
    as_array,
    as_indices,
    as_labels,
    as_number,
    as_object,
    dumps_document,
)
from scratchsvm.kernels import Custom
from scratchsvm.problem import Problem

SCHEMA_PATH = Path(__file__).with_name("problem.schema.json")

_NUMBERS = ("C", "nu", "epsilon")
_SWITCHES = ("intercept", "squared")
KEYS = ("X", "y", "formulation", *_NUMBERS, *_SWITCHES, "kernel", "sample_weight", "claim", "probe")
IGNORED_KEYS = ("note", "expected", "$schema")
KERNEL_KEYS = ("name", "gamma", "sigma", "degree", "coef0")
#: Each key of a claim, and whether it holds a number (0) or a list (1).
CLAIM_KEYS = {
    "alpha": 1,
    "support": 1,
    "w": 1,
    "b": 0,
    "decision_values": 1,
    "probe_values": 1,
    "objective": 0,
    "tolerance": 0,
}


@dataclass(frozen=True, eq=False)
class ProblemFile:
    """What a problem or claim file holds."""

    source: str
    X: Matrix
    y: NDArray[Any] | None
    #: Keyword arguments of `Problem`, only those that the file gives.
    settings: dict[str, Any] = field(default_factory=dict)
    #: Floats and float arrays (`support`: integers), possibly not finite. Lengths are the judge's to check.
    claim: dict[str, Any] | None = None
    #: The points at which the claim's `probe_values` were taken.
    probe: Matrix | None = None

    def problem(self, **overrides: Any) -> Problem:
        """Pose the problem, with any of its settings replaced."""
        try:
            return Problem(self.X, self.y, **self.settings | overrides)
        except InputError as error:
            raise InputError(f"{self.source}: {error}") from error


def read_problem_file(path: PathLike) -> ProblemFile:
    """Read a problem file, with its claim if it has one."""
    return parse_problem(parse_json(read_text(path), path), str(path))


def parse_problem(document: Any, source: str = "problem") -> ProblemFile:
    """Check a parsed JSON object and convert its values; `source` names it in messages."""
    try:
        given = as_object(document, "the problem", KEYS + IGNORED_KEYS, required=["X"])
        X = as_array(given["X"], "X", 2)
        return ProblemFile(
            source=source,
            X=X,
            y=as_labels(given["y"], "y") if "y" in given else None,
            settings=_settings(given),
            claim=parse_claim(given["claim"], len(X)) if "claim" in given else None,
            probe=as_array(given["probe"], "probe", 2) if "probe" in given else None,
        )
    except InputError as error:
        raise InputError(f"{source}: {error}") from error


def _settings(given: dict[str, Any]) -> dict[str, Any]:
    settings: dict[str, Any] = {key: as_number(given[key], key) for key in _NUMBERS if key in given}
    for key in ("nu", "epsilon"):
        if key in given and "formulation" not in given:
            raise InputError(f'{key} means nothing to c-svc, the default. Add a "formulation".')
    for key, kind in {"formulation": str, "intercept": bool, "squared": bool}.items():
        if key in given:
            if not isinstance(given[key], kind):
                raise InputError(f"{key} must be {'a name' if kind is str else 'true or false'}.")
            settings[key] = given[key]
    if "sample_weight" in given:
        settings["sample_weight"] = as_array(given["sample_weight"], "sample_weight", 1)
    return settings | (parse_kernel(given["kernel"]) if "kernel" in given else {})


def parse_kernel(value: Any) -> dict[str, Any]:
    """Return a kernel, given as a name or as {"name": ..., parameters}, as keyword arguments of `Problem`."""
    given = as_object({"name": value} if isinstance(value, str) else value, "kernel", KERNEL_KEYS, ["name"])
    name = given.pop("name")
    if not isinstance(name, str):
        raise InputError('kernel.name must be a name, such as "rbf".')
    return {"kernel": name} | {
        key: item if key == "gamma" and item in ("scale", "auto") else as_number(item, f"kernel.{key}")
        for key, item in given.items()
    }


def parse_claim(value: Any, n_samples: int) -> dict[str, Any]:
    """Check the "claim" object of a file or of a protocol reply, and convert its values."""
    claim: dict[str, Any] = {}
    for key, item in as_object(value, "claim", CLAIM_KEYS).items():
        if key == "support":
            claim[key] = as_indices(item, "claim.support", n_samples)
        elif CLAIM_KEYS[key]:
            claim[key] = as_array(item, f"claim.{key}", 1)
        else:
            claim[key] = as_number(item, f"claim.{key}")
    return claim


def problem_to_json(problem: Problem, **extras: Any) -> dict[str, Any]:
    """Return a problem as a JSON object, plus any of `claim`, `probe`, `note` and `expected`.

    Kernel parameters are explicit numbers, and class weights are folded into `sample_weight`.
    """
    if isinstance(problem.kernel, Custom):
        raise InputError(
            f"A file cannot hold the kernel {quote(problem.kernel)}. Pass its matrix, precomputed."
        )
    document: dict[str, Any] = {"X": problem.X, "y": problem.y, "formulation": problem.formulation.name}
    document |= asdict(problem.formulation)
    if isinstance(document.get("nu"), Fraction):
        raise InputError(f"A file holds doubles, not the fraction nu = {document['nu']}. Give nu as a float.")
    for key, default in {"formulation": "c-svc", "intercept": True, "squared": False}.items():
        if document.get(key) == default:
            del document[key]
    document["kernel"] = {"name": problem.kernel.name, **problem.kernel.parameters}
    if np.any(problem.weight != 1):
        document["sample_weight"] = problem.weight
    converted: dict[str, Any] = jsonable(document | as_object(extras, "the problem", KEYS + IGNORED_KEYS))
    return converted


def write_problem_file(path: PathLike, problem: Problem, **extras: Any) -> None:
    """Write a problem, plus any of `claim`, `probe`, `note` and `expected`."""
    write_atomically(path, dumps_document(problem_to_json(problem, **extras)))
