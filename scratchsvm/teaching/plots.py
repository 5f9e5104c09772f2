"""Pictures of models and solvers. Each function draws on the `ax` it is given, or on a new one, and returns it."""

import io
import textwrap
import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib import rc_context
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.colors import to_rgba
from matplotlib.figure import Figure
from matplotlib.patches import PathPatch
from matplotlib.path import Path as Outline
from matplotlib.ticker import MaxNLocator

from scratchsvm.arrays import dense
from scratchsvm.errors import InputError
from scratchsvm.formats.files import PathLike, printable, write_atomically
from scratchsvm.problem import Problem
from scratchsvm.result import Result
from scratchsvm.teaching.convergence import Curve
from scratchsvm.teaching.scene import (
    COLOURS,
    MOST_CLASSES,
    SHAPES,
    Outlines,
    class_names,
    row_margins,
    scene_of,
    support_masks,
    tube_width,
    with_model,
)
from scratchsvm.teaching.words import feature_names, name_of
from scratchsvm.training import solve

FORMATS = ("png", "svg", "pdf")
INK = "#1a1a1a"
#: A legend with more classes than this would be larger than the picture.
LEGEND_CLASSES = 10
_ABOVE: dict[str, Any] = {
    "loc": "lower center",
    "bbox_to_anchor": (0.5, 1),
    "ncols": 2,
    "fontsize": "small",
    "frameon": False,
}


def plain(text: str) -> str:
    """Keep matplotlib from reading a user's dollar signs as a formula."""
    return text.replace("$", r"\$")


def _axes(ax: Axes | None, **options: Any) -> Any:
    if ax is None:
        import matplotlib.pyplot as plt

        ax = plt.figure(layout="constrained").add_subplot(**options)
    return ax


def _patch(outlines: Outlines, **style: Any) -> PathPatch:
    return PathPatch(Outline.make_compound_path(*(Outline(part, closed=True) for part in outlines)), **style)


def _legend(ax: Axes, handles: list[Any], **options: Any) -> None:
    # Set afterwards, since matplotlib hides a label that starts with an underscore.
    legend = ax.legend(handles, ["-"] * len(handles), fontsize="small", frameon=False, **options)
    for text, handle in zip(legend.get_texts(), handles, strict=True):
        text.set_text(plain(handle.get_label()))


def plot_model(
    result: Result,
    ax: Axes | None = None,
    *,
    names: Sequence[str] | None = None,
    target: str | None = None,
    legend: bool = True,
) -> Axes:
    """Draw decision regions with their margins, a regression's tube, or a one-class boundary.

    Free support vectors are ringed and bound ones boxed. Where b is not unique, the optimal boundaries are hatched.
    """
    scene, problem = scene_of(result, names, target), result.problem
    axes: Axes = _axes(ax)
    for k, outlines in scene.regions:
        axes.add_artist(_patch(outlines, facecolor=to_rgba(COLOURS[k % len(COLOURS)], 0.13), linewidth=0))
    axes.add_collection(LineCollection(scene.boundary, colors=INK, linewidths=1.6))
    axes.add_collection(LineCollection(scene.margins, colors=INK, linewidths=0.8, linestyles="dashed"))
    size = float(np.clip(4000 / len(scene.rows), 6, 30))
    handles: list[Any] = []
    for k, name in enumerate(class_names(problem) or ["data"]):
        style: dict[str, Any] = {"color": COLOURS[k % len(COLOURS)], "marker": SHAPES[k % len(SHAPES)]}
        own = scene.points[problem.label[scene.rows] == k]
        handles.append(axes.scatter(own[:, 0], own[:, 1], size, label=name, linewidths=0, zorder=3, **style))
    handles = handles if 1 < len(handles) <= LEGEND_CLASSES else []
    kinds = (("free support vector", "o", 4.5, 1.3), ("bound support vector", "s", 2.6, 0.45))
    for mask, (name, marker, scale, width) in zip(support_masks(result), kinds, strict=True):
        if (chosen := mask[scene.rows]).any():
            style = {"marker": marker, "facecolors": "none", "edgecolors": INK, "linewidths": width}
            x, y = scene.points[chosen].T
            handles.append(axes.scatter(x, y, scale * size, label=name, zorder=4, **style))
    if scene.band:
        hatched = _patch(scene.band, fill=False, hatch="////", color="#777777", linewidth=0)
        hatched.set_label("equally optimal")
        handles.append(axes.add_artist(hatched))
    axes.set(xlim=scene.limits[0], ylim=scene.limits[1], ylabel=plain(scene.labels[1]))
    axes.set_xlabel(plain(scene.labels[0]))
    if scene.to_scale:
        axes.set_aspect("equal")
    if scene.labels[1] == "row":
        axes.yaxis.set_major_locator(MaxNLocator(integer=True))
    if scene.caption:
        under: dict[str, Any] = {"xycoords": axes.xaxis.label, "textcoords": "offset points", "va": "top"}
        axes.annotate(textwrap.fill(scene.caption, 72), (0.5, 0), (0, -5), ha="center", size="small", **under)
    if legend and handles:
        _legend(axes, handles, loc="upper left", bbox_to_anchor=(1, 1))
    return axes


def plot_margins(result: Result, ax: Axes | None = None) -> Axes:
    """Draw how the training rows' margins are distributed, which is true for any number of features."""
    problem = with_model(result).problem
    rows = np.flatnonzero(problem.weight > 0)
    values, label, levels = row_margins(result, rows), "f(x)", [0.0]
    if problem.task == "classification":
        label, levels = "margin y f(x)" + ", against the nearest rival" * (len(result.fits) > 1), [0.0, 1.0]
    elif problem.task == "regression":
        values, label = problem.y[rows] - values, "target - f(x)"
        levels = [0.0, -tube_width(result), tube_width(result)]
    free, bound = (mask[rows] for mask in support_masks(result))
    axes: Axes = _axes(ax)
    axes.hist(
        [values[bound], values[free], values[~free & ~bound]],
        np.histogram_bin_edges(np.r_[values, levels], 40).tolist(),
        stacked=True,
        color=[COLOURS[5], INK, COLOURS[4]],
        label=["bound support vectors", "free support vectors", "other rows"],
    )
    for k, level in enumerate(levels):
        axes.axvline(level, color=INK, linewidth=0.8, linestyle="--" if k else "-")
    axes.set(xlabel=label, ylabel="rows")
    axes.yaxis.set_major_locator(MaxNLocator(integer=True))
    axes.legend(**_ABOVE)
    return axes


def plot_confusion(result: Result, ax: Axes | None = None, *, X: Any = None, y: Any = None) -> Axes:
    """Draw the confusion matrix of the rows X with true labels y; by default, of the training rows."""
    from sklearn.metrics import confusion_matrix

    problem = result.problem
    if problem.task != "classification":
        raise InputError(f"A confusion matrix needs classes, and {problem.formulation.name} has none.")
    if (X is None) != (y is None):
        raise InputError("Give both X and y, or neither for the training rows.")
    if X is None:
        X, y = problem.X[problem.weight > 0], problem.y[problem.weight > 0]
    predicted = result.predict(X).tolist()
    # Positions stand for labels, which may be of any type, and may be ones that training never saw.
    truth = np.asarray(y).tolist()
    place = {label: k for k, label in enumerate(dict.fromkeys([*problem.classes.tolist(), *truth]))}
    counts = confusion_matrix(
        *([place[v] for v in side] for side in (truth, predicted)), labels=range(len(place))
    )
    axes: Axes = _axes(ax)
    axes.pcolormesh(*[np.arange(len(place) + 1) - 0.5] * 2, counts, cmap="Blues", vmin=0)
    axes.set(xlabel="predicted", ylabel="true", aspect="equal", ylim=(len(place) - 0.5, -0.5))
    if len(place) <= MOST_CLASSES:
        names = [plain(name_of(label)) for label in place]
        slanted: dict[str, Any] = {"rotation": 40, "ha": "right"} if sum(map(len, names)) > 30 else {}
        axes.set_xticks(range(len(place)), names, **slanted)
        axes.set_yticks(range(len(place)), names)
        for (i, j), count in np.ndenumerate(counts):
            colour = "white" if count > 0.6 * counts.max() else INK
            axes.text(j, i, str(count), ha="center", va="center", color=colour, size=min(11, 80 / len(place)))
    return axes


def plot_convergence(
    curves: Sequence[Curve], ax: Axes | None = None, *, against: str = "evaluations"
) -> Axes:
    """Draw each solver's gap against "evaluations" or "seconds": the median, in a band that holds every run."""
    labels = {"evaluations": "kernel evaluations", "seconds": "seconds"}
    if against not in labels:
        raise InputError(f'against must be "evaluations" or "seconds"; got {against!r}.')
    axes: Axes = _axes(ax)
    dashes = ("-", "--", "-.", ":")
    for k, curve in enumerate(curves):
        x, low, middle, high = curve.band(against)
        colour = COLOURS[k % len(COLOURS)]
        axes.fill_between(x, low, high, color=colour, alpha=0.2, linewidth=0)
        axes.plot(
            x, middle, color=colour, linestyle=dashes[k % 4], label=curve.name, marker=".", markevery=[-1]
        )
    axes.set(xscale="log", yscale="log", xlabel=labels[against], ylabel="relative gap")
    axes.grid(alpha=0.25)
    if curves:
        axes.legend(**_ABOVE)
    return axes


def plot_lift(problem: Problem, ax: Any = None, *, names: Sequence[str] | None = None) -> Any:
    """Lift two features by z = x^2 + y^2, and draw the plane that a linear SVM finds there. `ax` is 3-D."""
    if problem.n_features != 2 or len(problem.classes) != 2:
        raise InputError(f"The lift is drawn for two features and two classes; this is {problem}.")
    if ax is not None and ax.name != "3d":
        raise InputError('The lift needs three dimensions: make ax with projection="3d".')
    X = dense(problem.X)
    lifted = np.column_stack([X, (X**2).sum(axis=1)])
    fit = with_model(solve(problem.replace(X=lifted, kernel="linear"))).fit
    axes = _axes(ax, projection="3d")
    radius, angle = np.meshgrid(np.linspace(0, lifted[:, 2].max() ** 0.5, 13), np.linspace(0, 2 * np.pi, 49))
    bowl = radius * np.cos(angle), radius * np.sin(angle), radius**2
    axes.plot_wireframe(*bowl, rstride=3, cstride=2, color="#999999", linewidth=0.4)
    points = []
    for k, name in enumerate(class_names(problem)):
        style = {"c": COLOURS[k], "marker": SHAPES[k], "linewidths": 0, "depthshade": False}
        points.append(axes.scatter(*lifted[problem.label == k].T, s=20, label=name, **style))
    # The plane is solved for the coordinate along which it is steepest, which works however it stands.
    w, ends = np.asarray(fit.w), np.array([lifted.min(axis=0), lifted.max(axis=0)]).T
    steepest = int(np.abs(w * np.ptp(ends, axis=1)).argmax())
    if w[steepest]:
        corners = np.insert(np.array(np.meshgrid(*np.delete(ends, steepest, axis=0))), steepest, 0, axis=0)
        corners[steepest] = -(np.tensordot(w, corners, 1) + fit.intercept) / w[steepest]
        axes.plot_surface(*corners, color=COLOURS[2], alpha=0.25, shade=False, edgecolor=INK, linewidth=0.6)
    x, y = ("x", "y") if names is None else map(plain, feature_names(problem, names, 2))
    axes.set(xlabel=x, ylabel=y, zlabel=f"{x}² + {y}²")
    axes.view_init(elev=17, azim=-60)
    axes.grid(False)
    axes.locator_params(nbins=4)
    _legend(axes, points, loc="upper left")
    return axes


def image(figure: Figure, kind: str, dpi: int = 130) -> bytes:
    """Return a figure as the bytes of a file. In an SVG, text stays text, in the reader's own fonts."""
    buffer = io.BytesIO()
    with rc_context({"svg.fonttype": "none", "svg.hashsalt": "scratchsvm"}), warnings.catch_warnings():
        if kind == "svg":
            warnings.filterwarnings("ignore", "Glyph .* missing from")
        figure.savefig(buffer, format=kind, dpi=dpi, bbox_inches="tight")
    return buffer.getvalue()


def check_plot(path: PathLike) -> str:
    """Return the format that this file name asks for."""
    kind = Path(path).suffix.lower().removeprefix(".")
    if kind not in FORMATS:
        raise InputError(f"{path}: the name of a plot must end in .png, .svg or .pdf.")
    return kind


def save_plot(
    result: Result, path: PathLike, *, names: Sequence[str] | None = None, target: str | None = None
) -> None:
    """Write the picture of a model. With more than two features, its margins stand beside it."""
    kind = check_plot(path)
    both = result.problem.n_features > 2 and result.status != "infeasible"
    figure = Figure((12.5, 4.8) if both else (8, 4.8), layout="constrained")
    first, *second = figure.subplots(1, 1 + both, squeeze=False, width_ratios=[3, 2][: 1 + both])[0]
    plot_model(result, first, names=names, target=target)
    for ax in second:
        plot_margins(result, ax)
    figure.suptitle(plain(printable(f"{result.status}: {result.problem}")), size="medium")
    write_atomically(path, image(figure, kind))
