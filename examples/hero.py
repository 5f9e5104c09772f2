"""The README's picture: a model, the lift behind a kernel, and proved bounds closing on the optimum."""

import matplotlib.pyplot as plt
import numpy as np
from sklearn.datasets import make_circles, make_moons

from scratchsvm import Problem, certify, solve
from scratchsvm.summary import digits_of
from scratchsvm.teaching.plots import plot_lift, plot_model
from scratchsvm.teaching.scene import COLOURS

plt.rcParams.update({"axes.titlesize": 17, "axes.titleweight": "bold", "axes.titlepad": 12, "font.size": 13})
figure = plt.figure(figsize=(15, 4.7), layout="constrained")
grid = figure.add_gridspec(1, 3, width_ratios=[5, 4.2, 5])

problem = Problem(*make_moons(140, noise=0.16, random_state=3), C=4, gamma=1.3)
best = solve(problem)
ax = plot_model(best, figure.add_subplot(grid[0]), legend=False)
ax.set(title="See the margin", xlabel="", ylabel="", xticks=[], yticks=[])

circles = Problem(*make_circles(260, noise=0.06, factor=0.45, random_state=0), C=100)
ax = plot_lift(circles, figure.add_subplot(grid[1], projection="3d"))
ax.set_title("See the kernel trick")
ax.set_axis_off()
ax.view_init(elev=21, azim=-72)
ax.set_box_aspect((1, 1, 1), zoom=1.35)
ax.get_legend().remove()

steps = []
solve(problem, "smo", rule="second-order", tolerance=1e-11, on_step=steps.append)
x = np.unique(np.geomspace(1, len(steps), 70).round().astype(int))
bounds = [certify(problem, steps[k - 1].alpha).objective for k in x]
upper, lower = np.minimum.accumulate([b.upper for b in bounds]), [b.lower for b in bounds]
optimum = best.objective.mid
ax = figure.add_subplot(grid[2])
ax.fill_between(x, lower, upper, color=COLOURS[2], alpha=0.13, step="post", linewidth=0)
for values, colour, name, height in ((upper, COLOURS[5], "upper", 2.5), (lower, COLOURS[0], "lower", 0.5)):
    ax.step(x, values, where="post", color=colour, linewidth=2.6)
    ax.text(13, height * optimum, f"proved {name} bound", color=colour, weight="bold")
ax.axhline(optimum, color="black", linewidth=0.8, linestyle="--")
ends = digits_of(lower[-1], upper[-1], 11)
ax.annotate(
    "the optimum lies between\n{} and\n{}".format(*ends),
    (0.97 * x[-1], optimum),
    (x[-1], 1.55 * optimum),
    ha="right",
    arrowprops={"arrowstyle": "->", "relpos": (0.99, 0)},
)
ax.set(
    title="Prove the answer",
    xlabel="steps of SMO",
    xscale="log",
    xlim=(1, x[-1]),
    ylim=(0, 3 * optimum),
    yticks=[],
)
ax.xaxis.set_major_formatter("{x:g}")
ax.spines[["top", "right", "left"]].set_visible(False)
print(best)
figure.savefig("hero.png", dpi=100)
