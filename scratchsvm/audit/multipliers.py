"""A claim's alpha as a point of the program: whether it is feasible, and the feasible points nearest to it."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from scratchsvm.arrays import Vector
from scratchsvm.audit.claim import Case, Diagnosis
from scratchsvm.audit.distance import Scales
from scratchsvm.audit.scene import Scene, View
from scratchsvm.program import Program
from scratchsvm.solvers import find_solver
from scratchsvm.verify.dual_point import feasible_point

#: A C that alpha is far from says nothing of alpha's precision, so it counts for at most this many largest alphas.
UNUSED_CAP = 100.0
#: Repairing a sum moves alphas off their bounds by rounding; within this share of the largest they are put back.
#: So nu n = 5 + 3e-16 counts as 5, for which a whole interval of intercepts is optimal.
ROUNDING = 1e-10
#: Margins are moved by this share of the backward tolerance; the rest is for our own solver's error.
BAND = 0.8
#: And by this share in a last attempt, for a model that needs nearly all of it.
WIDEST_BAND = 0.98


def as_terms(scene: Scene, alpha: Vector) -> tuple[Vector, float]:
    """Return the program's alpha, and the rho that the model was divided by: 1 for all but nu-SVC."""
    program, rows = scene.program, alpha[scene.program.origin]
    terms = scene.problem.formulation.solution(program, rows, None, None).alpha
    assert terms is not None
    divided = scene.problem.formulation.extra == "rho" and 0 < rows.sum() < np.inf
    return terms, float(2 * program.d[0] / rows.sum()) if divided else 1.0


def infeasibilities(case: Case, scene: Scene, scales: Scales, tolerance: float) -> list[Diagnosis]:
    """Say how alpha breaks its box and its equality constraints, by more than the tolerance."""
    program, given = scene.program, case.claim.alpha
    assert given is not None
    terms, rho = as_terms(scene, given)
    largest = max(np.abs(terms).max(), rho * scales.least_alpha)
    allowed = tolerance * np.minimum(program.cap, UNUSED_CAP * largest)
    found = []

    cap, room = np.zeros(len(given)), np.full(len(given), allowed.min() / rho)
    cap[program.origin], room[program.origin] = program.cap[: scene.n] / rho, allowed[: scene.n] / rho
    low = -cap if scene.problem.task == "regression" else np.zeros(len(given))
    outside = np.abs(given - np.clip(given, low, cap))
    if count := np.count_nonzero(outside > room):
        row = int(np.argmax(outside / room))
        others = f", and so are {count - 1} more" if count > 1 else ""
        why = " The row's weight is 0." if cap[row] == 0 else ""
        box = f"[{low[row] + 0.0:.7g}, {cap[row]:.7g}]"
        found.append(
            Diagnosis("box", f"alpha[{case.row(row)}] = {given[row]:.7g} is outside {box}{others}.{why}")
        )

    for group, (members, d) in enumerate(zip(program.members, program.d, strict=True)):
        own = terms[members]
        total = float(program.y[members] @ own)
        # Independent errors of each alpha add up in squares.
        if not abs(total - d) <= max(np.linalg.norm(allowed[members][own != 0]), allowed.min()):
            found.append(Diagnosis("equality", _wrong_sum(scene, given, total, d)))
            if group == 0:  # The second group's sum would say the same.
                break
    return found


def _wrong_sum(scene: Scene, given: Vector, total: float, d: float) -> str:
    program, rows = scene.program, given[scene.program.origin]
    if scene.problem.task == "one-class":
        return f"alpha sums to {total:.7g}, but must sum to nu n = {d:.7g}."
    if scene.problem.task == "regression":
        sizes = f" and |alpha| to {np.abs(rows).sum():.7g}" if program.groups == 2 else ""
        wanted = f" and C nu n = {2 * abs(d):.7g}" if program.groups == 2 else ""
        return f"alpha sums to {rows.sum():.7g}{sizes}; the constraints ask for 0{wanted}."
    if program.groups == 2 and not rows.any():
        return "Every alpha is 0, but each class must hold a share nu / 2 of the weight."
    return f"sum(y alpha) is {program.y @ rows:.7g}, but must be 0."


def repaired(program: Program, proposed: Vector) -> Vector:
    """Return an alpha inside the box whose sums are right but for rounding."""
    alpha: Vector = np.clip(proposed, 0, program.cap)
    sums = np.bincount(program.group, program.y * alpha)[: program.groups]
    if not (np.abs(sums - program.d) <= ROUNDING * alpha.max()).all():
        alpha = feasible_point(program, proposed).alpha.mid
    near = ROUNDING * np.minimum(program.cap, alpha.max())
    return np.where(alpha <= near, 0, np.where(alpha >= program.cap - near, program.cap, alpha))


def shortfall(scene: Scene, view: View, rho: float) -> Vector:
    """Return each term's r, in floats and the program's units. Intercepts that the view lacks are the best ones."""
    program = scene.program
    g = rho * view.g.values.mid[program.row]
    best = program.best_intercepts(g)
    if view.constant is None:
        return program.shortfall(g, best)
    apart = np.zeros(program.groups)
    if program.groups == 2:
        apart = np.array([-rho, rho]) if scene.problem.formulation.extra == "rho" else best - best.mean()
    return program.shortfall(g + rho * view.constant.mid, apart)


def own_candidates(scene: Scene, view: View, terms: Vector, rho: float, allowed: float) -> Iterator[Vector]:
    """Yield the claim's alpha made feasible; then the same with each clearly settled term put at its bound.

    The second is for interior-point methods, whose alphas are never exactly at a bound.
    """
    program = scene.program
    yield repaired(program, terms)
    r = shortfall(scene, view, rho) / rho
    settled = np.where(r < -BAND * allowed, 0, terms)
    settled = np.where((r > BAND * allowed) & np.isfinite(program.cap), program.cap, settled)
    # Quite another alpha may give the same w, so what was moved must have been a small share of the gap.
    if 0 < np.abs(settled - terms) @ np.abs(r) <= allowed * terms.sum():
        yield repaired(program, settled)


def recovered(scene: Scene, view: View, rho: float, allowed: float, *, widest: bool = False) -> Vector | None:
    """Look for multipliers that go with a model which came without any.

    Moving every margin that the model nearly touches onto it gives it the widest choice of alpha. So if it is
    optimal for any margins moved so little, it is for these.
    """
    program, r = scene.program, shortfall(scene, view, rho)
    moves = np.where(np.abs(r) <= (WIDEST_BAND if widest else BAND) * allowed * rho, r, 0)
    if program.squared or not np.abs(moves).max() > widest * BAND * allowed * rho:
        return None
    alpha = find_solver("auto", {})(replace(program, z=program.z - program.y * moves)).alpha
    return None if alpha is None else repaired(program, alpha)
