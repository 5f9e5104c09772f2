"""What a picture of a model shows, as points, lines and regions. `plots` draws it, and so does the web page.

With two features the picture is the whole truth. With more, it says in its caption what it leaves out.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import numpy as np
from contourpy import contour_generator

from scratchsvm.arrays import Data, Index, Mask, Matrix, Vector, dense
from scratchsvm.errors import InputError
from scratchsvm.fit import Fit
from scratchsvm.kernels import Precomputed
from scratchsvm.problem import Problem
from scratchsvm.result import Result
from scratchsvm.teaching.words import feature_names, name_of
from scratchsvm.verify.certificate import MODEL_TOLERANCE

#: Okabe and Ito's colours, which stay apart under colour blindness. Classes also differ in shape.
COLOURS = ("#0072B2", "#E69F00", "#009E73", "#CC79A7", "#56B4E9", "#D55E00", "#666666")
SHAPES = ("o", "^", "s", "v", "D")
#: More points than this hide each other, so an even sample is drawn.
MOST_POINTS = 2000
#: Past these a plane shows too little to repay evaluating the model on a grid; the margins are drawn instead.
MOST_FEATURES, MOST_CLASSES = 500, 20
#: A smaller share of the picture than this hides under the lines.
VISIBLE = 0.003
#: Decision values held at a time.
CHUNK = 2_000_000
#: Stands for "no upper level" among decision values.
FAR = 1e300

Limits = tuple[float, float]
#: Closed outlines; a hole runs the other way round.
Outlines = list[Matrix]


@dataclass(frozen=True, eq=False)
class Scene:
    rows: Index  # The problem's rows that are drawn.
    points: Matrix
    labels: tuple[str, str]  # Of the two axes.
    limits: tuple[Limits, Limits]
    caption: str = ""
    to_scale: bool = False  # Whether equal lengths on the two axes should look equal.
    regions: list[tuple[int, Outlines]] = field(default_factory=list)  # By class. Translucent: they add up.
    boundary: list[Matrix] = field(default_factory=list)
    margins: list[Matrix] = field(default_factory=list)
    band: Outlines = field(default_factory=list)  # Swept by the boundary as b runs over its optimal values.


def scene_of(
    result: Result, names: Sequence[str] | None = None, target: str | None = None, resolution: int = 160
) -> Scene:
    """Choose the picture that suits this model, evaluating it on a grid of `resolution` points a side."""
    problem = result.problem
    taking_part = np.flatnonzero(problem.weight > 0)
    rows = taking_part[np.linspace(0, len(taking_part) - 1, min(len(taking_part), MOST_POINTS)).astype(int)]
    coordinates = not isinstance(problem.kernel, Precomputed) and problem.X.dtype != object
    flat = coordinates and 0 < problem.n_features <= MOST_FEATURES and len(problem.classes) <= MOST_CLASSES
    axes = feature_names(problem, names, 2) if flat else []
    if problem.task == "regression":
        scene = _tube(result, rows, axes, name_of(target or "target"), resolution)
    else:
        scene = _regions(result, rows, axes, resolution) if flat else _margin_strip(result, rows)
    notes = [scene.caption]
    if len(rows) < len(taking_part):
        notes.append(f"{len(rows):,} of the {len(taking_part):,} rows are drawn.")
    if result.status == "infeasible":
        notes.append("The problem is infeasible, so there is no model to draw.")
        scene = replace(scene, regions=[], boundary=[], margins=[], band=[])
    return replace(scene, caption=" ".join(notes).strip())


def class_names(problem: Problem) -> list[str]:
    return [name_of(label) for label in problem.classes.tolist()]


def support_masks(result: Result) -> tuple[Mask, Mask]:
    """Return, for each row, whether it is a free and whether a bound support vector. Bound in any pair counts."""
    free, bound = np.zeros((2, result.problem.n_samples), dtype=bool)
    for fit in result.fits:
        for mask, terms in ((free, fit.certificate.kkt.free), (bound, fit.certificate.kkt.bound)):
            mask[fit.rows] |= terms.reshape(-1, len(fit.rows)).any(axis=0)
    return free & ~bound, bound


def leads(result: Result, X: Data) -> Matrix:
    """Return a column for each class: its decision value against its strongest rival. For two, (-f, f).

    A class is predicted where its lead is positive, and its margin lies where the lead is 1.
    Without classes the only column is f.
    """
    problem, parts = result.problem, []
    step = max(CHUNK // len(problem.pairs), 1)
    for start in range(0, X.shape[0], step):
        f = result.model.pairwise(X[start : start + step])
        lead = np.full((len(f), len(problem.classes)), np.inf)
        for (i, j), values in zip(problem.pairs, f.T, strict=True) if len(problem.classes) else ():
            lead[:, i], lead[:, j] = np.minimum(lead[:, i], -values), np.minimum(lead[:, j], values)
        parts.append(lead if len(problem.classes) else f)
    return np.concatenate(parts)


def row_margins(result: Result, rows: Index) -> Vector:
    """Return y f(x) at these training rows (the least over a row's pairs), or f(x) where there are no classes."""
    return leads(result, result.problem.X[rows])[np.arange(len(rows)), result.problem.label[rows]]


def tube_width(result: Result) -> float:
    """Return a regression's epsilon, given or found."""
    return float(getattr(result.problem.formulation, "epsilon", result.fit.extra or 0.0))


def with_model(result: Result) -> Result:
    if result.status == "infeasible":
        notes = next(fit.notes for fit in result.fits if fit.status == "infeasible")
        raise InputError(f"There is no model to draw. {notes[0]}")
    return result


def _padded(values: Any) -> Limits:
    low, high = float(np.min(values)), float(np.max(values))
    pad = 0.1 * (high - low) or 0.5 * abs(low) or 1.0
    return low - pad, high + pad


def _plane(result: Result, X: Matrix) -> tuple[Vector, Matrix, tuple[str, str], str]:
    """Return the origin and two orthonormal directions of a plane through many features, and words for it."""
    centre = X.mean(axis=0)
    w = result.w if len(result.fits) == 1 else None
    if w is not None and w.any():
        along = w / np.linalg.norm(w)
        rest = np.linalg.svd(along[None, :])[2][1:]
        directions = np.array([along, _principal((X - centre) @ rest.T)[0] @ rest])
        words = "projected onto w and the widest direction across it. Distances to the boundary are true."
        return centre, directions, ("along w", "across w"), f"All {X.shape[1]} features, {words}"
    directions = _principal(X - centre)[:2]
    share = (((X - centre) @ directions.T) ** 2).sum() / (((X - centre) ** 2).sum() or 1.0)
    caption = (
        f"A slice of {X.shape[1]} features: the plane of the first two principal components ({share:.0%} of the "
        "variance). Points are projected onto it, so one may seem to lie on the wrong side."
    )
    return centre, directions, ("principal component 1", "principal component 2"), caption


def _principal(centred: Matrix) -> Matrix:
    directions = np.linalg.eigh(centred.T @ centred)[1].T[::-1]
    # An eigenvector's sign is arbitrary, and would flip the picture from one frame to the next.
    return np.asarray(directions * np.where(directions.sum(axis=1) < 0, -1, 1)[:, None])


def _regions(result: Result, rows: Index, names: list[str], resolution: int) -> Scene:
    X = dense(result.problem.X[rows])
    centre, directions, caption = np.zeros(X.shape[1]), np.eye(2)[:, : X.shape[1]], ""
    labels = (names[0], names[1] if len(names) > 1 else "row")
    if X.shape[1] > 2:
        centre, directions, labels, caption = _plane(result, X)
    points = (X - centre) @ directions.T if X.shape[1] > 1 else np.column_stack([X[:, 0], rows])
    limits, to_scale = _frame(points, X.shape[1] > 1)
    u, v = np.meshgrid(*(np.linspace(*ends, resolution) for ends in limits))
    lead = leads(result, centre + np.column_stack([u.ravel(), v.ravel()]) @ directions)
    if lead.shape[1] > 2 and (lead < 0).all(axis=1).mean() > VISIBLE:
        caption += " Where it is white no class beats all others, and their votes decide."
    scene = Scene(rows, points, labels, limits, caption, to_scale)
    for k, values in enumerate(lead.T):
        contours = contour_generator(
            u, v, values.reshape(u.shape), line_type="Separate", fill_type="OuterOffset"
        )
        levels = (0.0, 1.0) if result.problem.task == "classification" else (0.0,)
        scene.regions.extend((k, _outlines(contours.filled(level, FAR))) for level in levels)
        scene.margins.extend(line for level in levels[1:] for line in _lines(contours.lines(level)))
        if lead.shape[1] != 2 or k == 1:  # Two classes share one boundary.
            scene.boundary.extend(_lines(contours.lines(0.0)))
    if len(result.fits) == 1 and (shifts := _intercept_shifts(result.fit)):
        scene.band.extend(_outlines(contours.filled(max(-shifts[1], -FAR), min(-shifts[0], FAR))))
    return scene


def _frame(points: Matrix, comparable: bool) -> tuple[tuple[Limits, Limits], bool]:
    """Return the limits. Unless the axes' ranges are far apart they are to scale, so that margins look right."""
    ends = np.array([_padded(points[:, 0]), _padded(points[:, 1])])
    spans, middle = ends[:, 1] - ends[:, 0], ends.mean(axis=1)
    to_scale = comparable and spans.max() < 4 * spans.min()
    if to_scale:
        spans = max(spans[0] / 4, spans[1] / 3) * np.array([4, 3])
    low, high = (middle - spans / 2).tolist(), (middle + spans / 2).tolist()
    return ((low[0], high[0]), (low[1], high[1])), bool(to_scale)


def _lines(found: Any) -> list[Matrix]:
    return list(found)


def _outlines(filled: Any) -> Outlines:
    return [part for points, starts in zip(*filled, strict=True) for part in np.split(points, starts[1:-1])]


def _intercept_shifts(fit: Fit) -> Limits | None:
    """Return how far b can fall and rise and stay optimal, if that is more than the certificate's own doubt."""
    interval = fit.intercept_interval
    if fit.status != "optimal" or interval.width <= 4 * MODEL_TOLERANCE * fit.certificate.unit / fit.scale:
        return None
    return interval.lower - fit.intercept, interval.upper - fit.intercept


def _strip(x: Vector, low: Vector, high: Vector) -> Outlines:
    return [np.column_stack([np.r_[x, x[::-1], x[0]], np.r_[low, high[::-1], low[0]]])]


def _tube(result: Result, rows: Index, names: list[str], target: str, resolution: int) -> Scene:
    problem, epsilon = result.problem, tube_width(result)
    if len(names) == 1:
        across, label, caption = dense(problem.X[rows])[:, 0], names[0], ""
        x = np.linspace(*_padded(across), 2 * resolution)
        f = leads(result, x[:, None])[:, 0]
    else:
        across, label = row_margins(result, rows), "prediction f(x)"
        caption = "Each row's target against its prediction from all features. The tube is the diagonal."
        x = f = np.array(_padded(across))
    points = np.column_stack([across, problem.y[rows]])
    limits = _padded(across), _padded(np.r_[points[:, 1], f - epsilon, f + epsilon])
    shifts = _intercept_shifts(result.fit)
    return Scene(
        rows,
        points,
        (label, target),
        limits,
        caption,
        regions=[(0, _strip(x, f - epsilon, f + epsilon))],
        boundary=[np.column_stack([x, f])],
        margins=[np.column_stack([x, f + side]) for side in (-epsilon, epsilon)],
        band=_strip(x, *(np.clip(f + shift, *limits[1]) for shift in shifts)) if shifts else [],
    )


def _margin_strip(result: Result, rows: Index) -> Scene:
    levels = [0.0, 1.0] if result.problem.task == "classification" else [0.0]
    points = np.column_stack([row_margins(result, rows), rows])
    limits = _padded(np.r_[points[:, 0], levels]), _padded(rows)
    boundary, *margins = map(partial(_upright, limits[1]), levels)
    labels = ("margin y f(x)" if margins else "f(x)", "row")
    caption = "No plane can show these data, so each row stands at its decision value."
    return Scene(rows, points, labels, limits, caption, boundary=[boundary], margins=margins)


def _upright(ends: Limits, x: float) -> Matrix:
    return np.column_stack([[x, x], ends])
