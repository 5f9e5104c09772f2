"""A regression's tube, a one-class boundary, and a classifier whose intercept is not unique."""

import matplotlib.pyplot as plt
import numpy as np

from scratchsvm import Problem, solve
from scratchsvm.teaching.plots import plot_model

rng = np.random.default_rng(0)
x = np.linspace(0, 6, 50)
cloud = rng.normal(size=(80, 2)) * 0.5 + rng.choice([-1, 1], (80, 1)) * [1, 0.5]
square = [[0, 0], [0, 1], [2, 0.5], [2, 1.5]]
problems = {
    "epsilon-SVR": Problem(
        x[:, None], np.sin(x) + rng.normal(0, 0.2, 50), formulation="epsilon-svr", epsilon=0.25
    ),
    "one-class": Problem(cloud, formulation="one-class", nu=0.1, gamma=0.4),
    "many optimal intercepts": Problem(square, [0, 0, 1, 1], kernel="linear", C=0.15),
}
figure, axes = plt.subplots(1, 3, figsize=(10, 3), layout="constrained")
for ax, (title, problem) in zip(axes, problems.items(), strict=True):
    result = solve(problem)
    print(result)
    plot_model(result, ax, legend=False).set(title=title, xlabel="", ylabel="", box_aspect=3 / 4)
figure.savefig("other_models.png", dpi=90)
