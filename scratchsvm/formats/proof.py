"""Proof files, which proofs/check_proof.py verifies without this package (docs/certificates.md)."""

import math
from fractions import Fraction
from typing import Any

import numpy as np

from scratchsvm.budget import EXACT_SECONDS, require_exact_size
from scratchsvm.errors import InputError
from scratchsvm.escalation import escalate
from scratchsvm.exact_gram import has_rational_values
from scratchsvm.exact_program import ExactProgram
from scratchsvm.formats.problem_file import problem_to_json
from scratchsvm.program import Program
from scratchsvm.rational import precision, text
from scratchsvm.result import Result
from scratchsvm.summary import digits_of, known_digits
from scratchsvm.verify.certificate import Certificate, ExactAnswer
from scratchsvm.verify.exact import verify

#: The working precision in which a float solution is checked again before it is written.
BITS = 128


def proof_document(result: Result) -> dict[str, Any]:
    """Return a self-contained proof of the result's status, or of bounds at least as tight as its own."""
    problem = result.problem
    document = problem_to_json(problem)
    parts = [
        _part(problem.program(pair), fit.certificate)
        for pair, fit in zip(problem.pairs, result.fits, strict=True)
    ]
    return {
        "format": "scratchsvm-proof",
        "version": 1,
        "reading": result.reading,
        "problem": document,
        "parts": parts,
    }


def _part(program: Program, certificate: Certificate) -> dict[str, Any]:
    if certificate.infeasible and certificate.witness is None:
        return {"claim": "nu-too-large"}
    if program.squared:
        raise InputError("Proof files cover the plain hinge only, not the squared hinge.")
    if certificate.infeasible:
        return {"claim": "infeasible", "alpha": _texts(certificate.witness)}
    if certificate.convexity == "indefinite":
        vector = np.append(certificate.witness, [0.0] * (len(program) - len(program.origin)))
        # The witness may be negative by little more than the balls that found it could tell.
        return {
            "claim": "nonconvex",
            "vector": _texts(vector),
            "digits": 50 + 5 * len(vector) * (vector.dtype == object),
        }
    if not (program.kernel.psd or (certificate.convexity == "proved" and not certificate.lift)):
        raise InputError(
            f"No proof can be written: the kernel {program.kernel} is not proved semidefinite here."
        )
    answer = certificate.exact or _in_exact_numbers(program, certificate)
    if answer.upper == math.inf:
        raise InputError("No proof can be written: no w was found that meets every constraint.")
    part = {"claim": "bounds", "alpha": _texts(answer.alpha), "intercepts": _texts(answer.intercepts)}
    if has_rational_values(program.kernel) and answer.is_exact:
        return part | {"lower": text(answer.lower), "upper": text(answer.upper), "scale": text(answer.scale)}

    # The checker rounds exp in its own way, so leave it a little room, and tell it how many digits that takes.
    digits = max(known_digits(answer.lower, answer.upper), 20)
    room = Fraction(1, 10**digits)
    size = max(abs(answer.lower), abs(answer.upper))
    lower, upper = digits_of(answer.lower - room * size, answer.upper + 3 * room * size, digits + 2)
    total = sum(answer.alpha)
    reach = total * (total + (0 if program.hard else Fraction(program.cost.sum()))) / (size or 1) + total
    scale = answer.scale * (1 + room * program.hard)
    digits += 10 + math.ceil(reach).bit_length() // 3
    return part | {"lower": lower, "upper": upper, "scale": text(scale), "digits": digits}


def _in_exact_numbers(program: Program, certificate: Certificate) -> ExactAnswer:
    require_exact_size(program, certificate)
    bits = None if has_rational_values(program.kernel) else BITS
    with precision(bits):
        exact = ExactProgram(program, bits=bits)
        answer = verify(exact, exact.feasible(np.nan_to_num(certificate.kkt.alpha)))
    # The file holds alpha alone, whose own w may be worse than the one that the solver gave.
    if not certificate.objective.lower <= answer.lower <= answer.upper <= certificate.objective.upper:
        answer = escalate(program, certificate, seconds=EXACT_SECONDS)[0].exact or answer
    return answer


def _texts(values: Any) -> list[str]:
    return [text(Fraction(value)) for value in values]
