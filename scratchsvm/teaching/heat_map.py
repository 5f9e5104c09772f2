"""The scores of a search over C and gamma, as a picture."""

from collections.abc import Sequence

import numpy as np
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle

from scratchsvm.tuning import Tuning

#: With more values than this along a side, numbers no longer fit in the cells.
_MOST_NUMBERED = 12


def heat_map(tuning: Tuning) -> Figure:
    """Draw the mean score of each setting, darker where better, with a frame around the best."""
    scores, lower_is_better = tuning.scores, tuning.metric == "rmse"
    figure = Figure((7, 5), layout="constrained")
    ax = figure.subplots()
    cells = ax.imshow(scores, cmap="Blues_r" if lower_is_better else "Blues", origin="lower", aspect="auto")
    figure.colorbar(cells, label=f"cross-validated {tuning.metric}")
    for axis, name, values in ((ax.xaxis, "gamma", tuning.gamma), (ax.yaxis, "C", tuning.C)):
        axis.set_ticks(*_ticks(values))
        axis.set_label_text("" if values == (None,) else name)
    if max(scores.shape) <= _MOST_NUMBERED:
        for (row, column), score in np.ndenumerate(scores):
            dark = (2 * score > scores.min() + scores.max()) != lower_is_better
            colour, size = "white" if dark else "black", min(10, 90 / scores.shape[1])
            ax.text(column, row, f"{score:.4g}", ha="center", va="center", color=colour, size=size)
    row, column = tuning.best_index
    ax.add_patch(
        Rectangle((column - 0.5, row - 0.5), 1, 1, fill=False, color="darkorange", lw=3, clip_on=False)
    )
    ax.set_title(repr(tuning), size="medium")
    return figure


def _ticks(values: Sequence[float | None]) -> tuple[list[int], list[str]]:
    shown = [k for k in range(0, len(values), len(values) // _MOST_NUMBERED + 1) if values[k] is not None]
    return shown, [f"{values[k]:.4g}" for k in shown]
