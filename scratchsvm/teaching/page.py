"""A comparison as one web page, which needs no network and shows its first frames without scripts."""

import base64
from collections.abc import Callable, Sequence
from importlib.resources import files
from typing import Any

import numpy as np
from jinja2 import Environment, StrictUndefined
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from scratchsvm.arrays import Matrix
from scratchsvm.errors import InputError
from scratchsvm.formats.files import printable
from scratchsvm.result import Result
from scratchsvm.teaching import frames, plots
from scratchsvm.teaching.convergence import convergence
from scratchsvm.teaching.document import Document
from scratchsvm.teaching.scene import COLOURS, MOST_CLASSES, SHAPES, class_names, scene_of, support_masks

#: The size of a picture in its own units. Whole numbers of them are finer than a screen.
WIDTH, HEIGHT = 1200, 900
#: The side of the grid on which a model is evaluated: for the main picture, and for a slider's frame.
FINE, COARSE = 160, 56
SEEDS = 5


def render(
    result: Result, tables: Document, names: Sequence[str] | None, target: str | None, title: str, seed: int
) -> str:
    problem = result.problem
    part, part_words = frames.small_part(result, seed)
    curves = convergence(part, seeds=[(seed + k) % 2**32 for k in range(SEEDS)])
    charts = {
        against: _chart(plots.plot_convergence, curves, against=against)
        for against in ("evaluations", "seconds")
        if curves
    }
    if result.status != "infeasible":
        charts["margins"] = _chart(plots.plot_margins, result)
        if 0 < len(problem.classes) <= MOST_CLASSES:
            charts["confusion"] = _chart(plots.plot_confusion, result)
    try:
        sweep = frames.sweep_film(part)
    except InputError:  # The problem stands so near a limit that its neighbours are past it.
        sweep = None
    style = {label: k for k, label in enumerate(problem.classes.tolist())}

    def picture(shown: Result, resolution: int = COARSE, pair: Sequence[int] = ()) -> dict[str, Any]:
        # A class keeps its colour when the others are left out.
        kinds = [style[label] for label in shown.problem.classes.tolist()] or [0]
        return _picture(shown, names, target, resolution, pair, kinds)

    environment = Environment(
        autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    return environment.from_string(
        files(__package__).joinpath("page.html").read_text(encoding="utf-8")
    ).render(
        title=printable(title),
        task=problem.task,
        tables=tables.html(),
        classes=class_names(problem),
        colours=COLOURS,
        shapes=SHAPES,
        size=(WIDTH, HEIGHT),
        picture=picture,
        main=picture(result, FINE),
        charts=charts,
        seeds=SEEDS,
        part=part_words,
        smo=frames.smo_film(part, seed),
        sweep=sweep,
    )


def _chart(plot: Callable[..., Any], subject: Any, **options: Any) -> str:
    figure = Figure((4.6, 3.7))
    plot(subject, figure.add_subplot(), **options)
    return "data:image/svg+xml;base64," + base64.b64encode(plots.image(figure, "svg")).decode()


def _picture(
    result: Result,
    names: Sequence[str] | None,
    target: str | None,
    resolution: int,
    pair: Sequence[int],
    kinds: list[int],
) -> dict[str, Any]:
    """Return a scene in the coordinates and the path language of SVG."""
    scene = scene_of(result, names, target, resolution)
    (left, right), (bottom, top) = scene.limits

    def placed(points: Matrix) -> list[list[int]]:
        scaled = (points - [left, top]) / [right - left, bottom - top] * [WIDTH, HEIGHT]
        return list(np.rint(scaled).astype(int).tolist())

    def listed(points: Matrix) -> str:
        return " ".join(f"{x},{y}" for x, y in placed(points))

    def path(lines: Sequence[Matrix]) -> str:
        return "".join(f"M{listed(line)}" for line in lines)

    def marks(chosen: Any) -> str:
        # A line through the points, of which only the markers are drawn. It needs two ends besides.
        own = scene.points[chosen]
        return listed(np.vstack([own[:1], own, own[-1:]]))

    def ticks(axis: int) -> list[tuple[int, str]]:
        low, high = scene.limits[axis]
        values = [v for v in MaxNLocator(5, steps=[1, 2, 5, 10]).tick_values(low, high) if low < v < high]
        digits = next((n for n in range(6, 17) if len({f"{v:.{n}g}" for v in values}) == len(values)), 17)
        return [
            (placed(np.array([[v, v]]).clip([left, bottom], [right, top]))[0][axis], f"{v:.{digits}g}")
            for v in values
        ]

    free, bound = (mask[scene.rows] for mask in support_masks(result))
    label = result.problem.label[scene.rows]
    return {
        "regions": [(kinds[k], path(outlines)) for k, outlines in scene.regions],
        "lines": {name: path(getattr(scene, name)) for name in ("band", "margins", "boundary")},
        "points": [(kind, marks(label == k)) for k, kind in enumerate(kinds)],
        "rings": {"free": marks(free), "bound": marks(bound), "moved": marks(np.isin(scene.rows, pair))},
        "ticks": (ticks(0), ticks(1)),
        "labels": scene.labels,
        "caption": scene.caption,
    }
