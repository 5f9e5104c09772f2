"""The messages of the conformance protocol: one JSON object a line (docs/conformance.md)."""

import math
from collections.abc import Collection
from dataclasses import dataclass
from typing import Any, Literal

from scratchsvm import validation
from scratchsvm.errors import InputError
from scratchsvm.formats.files import listing, quote
from scratchsvm.formats.json_values import as_number, as_object
from scratchsvm.formats.problem_file import CLAIM_KEYS, parse_claim
from scratchsvm.formulations import FORMULATIONS
from scratchsvm.problem import Problem
from scratchsvm.registry import parameter_names
from scratchsvm.testing.case import Case, hard_margin, weighted

VERSION = 1
KERNELS = ("linear", "rbf", "poly", "sigmoid", "laplacian", "precomputed")
_GREETING_KEYS = ("protocol", "name", "kernels", "formulations", "sample_weight", "hard_margin", "tolerance")
_ANSWERS = ("claim", "unsupported", "error")
#: A subject's own words are cut to this many characters.
REASON_LENGTH = 400

#: The ways in which a subject can fail to give a claim.
Mishap = Literal["unsupported", "error", "malformed", "stray_output", "crash", "hang", "flood"]


@dataclass(frozen=True)
class Offer:
    """What a subject says that it can do. Nothing else is asked of it."""

    name: str
    kernels: tuple[str, ...]
    formulations: tuple[str, ...] = ("c-svc",)
    sample_weight: bool = False
    hard_margin: bool = False
    tolerance: float | None = None

    def covers(self, problem: Problem) -> bool:
        return (
            problem.kernel.name in self.kernels
            and problem.formulation.name in self.formulations
            and (self.sample_weight or not weighted(problem))
            and (self.hard_margin or not hard_margin(problem))
        )


@dataclass(frozen=True, eq=False)
class Reply:
    """A claim, or the mishap that came instead."""

    claim: dict[str, Any] | None = None
    mishap: Mishap | None = None
    reason: str = ""
    seconds: float = 0.0


def kernels_taking(names: Collection[str]) -> list[str]:
    """Return the kernels that a Python subject is taken to offer, from the names of its parameters."""
    if "kernel" not in names:
        return ["rbf" if "gamma" in names else "linear"]
    return [kernel for kernel in ("linear", "rbf", "poly") if set(parameter_names(kernel)) <= set(names)]


def printable(text: object) -> str:
    """Return a subject's words as one short line that cannot act on a terminal or break an XML file."""
    line = " ".join(str(text)[: 2 * REASON_LENGTH].split())
    line = line[:REASON_LENGTH] + "..." * (len(line) > REASON_LENGTH)
    return "".join(letter if letter.isprintable() else "?" for letter in line)


def read_greeting(message: Any, default_name: str) -> Offer:
    given = as_object(message, "the greeting", _GREETING_KEYS, required=["protocol", "kernels"])
    if given.pop("protocol") != VERSION:
        raise InputError(f'the greeting must say "protocol": {VERSION}.')
    for key, known in {"kernels": KERNELS, "formulations": tuple(FORMULATIONS)}.items():
        if key in given:
            if not isinstance(given[key], list) or not given[key]:
                raise InputError(f"{key} must be a list of some of {listing(known)}.")
            if unknown := [name for name in given[key] if name not in known]:
                raise InputError(f"{key} holds {quote(unknown[0])}; there are cases for {listing(known)}.")
            given[key] = tuple(given[key])
    for key in ("sample_weight", "hard_margin"):
        if not isinstance(given.get(key, False), bool):
            raise InputError(f"{key} must be true or false.")
    if "tolerance" in given:
        given["tolerance"] = validation.number(
            "tolerance", as_number(given["tolerance"], "tolerance"), 0, math.inf
        )
    return Offer(printable(given.pop("name", default_name)), **given)


def request(number: int, case: Case) -> dict[str, Any]:
    problem = case.to_json()
    probe = problem.pop("probe")
    return {"id": number, "seed": case.seed, "problem": problem, "probe": probe}


def read_reply(message: dict[str, Any], case: Case) -> Reply:
    try:
        given = as_object(message, "the reply", ("id", *_ANSWERS))
        if len(given.keys() & _ANSWERS) != 1:
            raise InputError(f"the reply must hold exactly one of {listing(_ANSWERS)}.")
        if "claim" not in given:
            mishap: Mishap = "error" if "error" in given else "unsupported"
            return Reply(mishap=mishap, reason=printable(given[mishap]))
        claim = parse_claim(given["claim"], case.problem.n_samples)
        # In a file, null means absent. Here that would let the NaN of JavaScript and Rust pass unjudged.
        if null := [key for key in given["claim"] if key not in claim and not CLAIM_KEYS[key]]:
            raise InputError(f"claim.{null[0]} is null, which is how many JSON writers spell NaN.")
        validation.number("claim.tolerance", claim.get("tolerance", 0), 0, math.inf)
        return Reply(claim)
    except InputError as error:
        return Reply(mishap="malformed", reason=printable(f"The reply is malformed: {error}"))
