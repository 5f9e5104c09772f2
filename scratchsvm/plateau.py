"""Keep the rounding of weights from choosing the intercept.

With no free support vector the loss is flat over an interval of intercepts, and the model takes its middle. Weights
such as "balanced" gives cancel only to rounding, which tilts the interval: the optimum for those doubles is at one
end, where a small C predicts a single class, and which end depends on their last bits.
"""

from dataclasses import replace
from fractions import Fraction

import numpy as np

from scratchsvm.arrays import Vector
from scratchsvm.fit import Fit
from scratchsvm.program import Program, quantile
from scratchsvm.result import Result
from scratchsvm.rounding import Interval
from scratchsvm.verify.certificate import MODEL_TOLERANCE
from scratchsvm.verify.conditions import measure

#: A slope is rounding if it is within this share of the total weight, and within the second of the lightest row's.
OF_TOTAL, OF_LIGHTEST = 1e-13, 1e-4


def levelled(result: Result) -> Result:
    """Move each intercept to the middle of the interval that is flat to rounding."""
    problem = result.problem
    if (problem.weight % 1 == 0).all():
        return result
    fits = [
        # Where doubles cannot evaluate the model, they cannot move it either.
        fit if index in result.model.exact else _centred(fit, problem.program(pair))
        for index, (pair, fit) in enumerate(zip(problem.pairs, result.fits, strict=True))
    ]
    return result if fits == list(result.fits) else replace(result, fits=tuple(fits))


def _centred(fit: Fit, program: Program) -> Fit:
    """The certificate gets the new intercepts and keeps its bounds, so its status stays true of the model."""
    if program.hard:
        return fit
    certificate, kkt = fit.certificate, fit.certificate.kkt
    move = _middles(program, program.y * kkt.shortfall)
    if not np.abs(move).max() > MODEL_TOLERANCE * certificate.unit:
        return fit
    intercepts = certificate.intercepts + move
    shortfall = kkt.shortfall - program.y * program.per_term(move)
    kkt = measure(program, kkt.alpha, shortfall, intercepts, kkt.stationarity)
    note = "But for the rounding of the weights, many intercepts are optimal; the model takes the middle."
    moved = replace(certificate, intercepts=intercepts, kkt=kkt, exact=None)
    return replace(fit, certificate=moved, notes=(*fit.notes, note))


def _middles(program: Program, kinks: Vector) -> Vector:
    middles = []
    for terms, share in zip(program.members, program.shares, strict=True):
        weight = program.weight[terms]
        tilt = Fraction(min(OF_TOTAL * weight.sum(), OF_LIGHTEST * weight.min()))
        lower, _ = quantile(kinks[terms], program.y[terms], weight, share + tilt)
        _, upper = quantile(kinks[terms], program.y[terms], weight, share - tilt)
        middles.append(Interval(lower, upper).mid)
    return np.array(middles, dtype=float)
