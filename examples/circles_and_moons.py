"""No straight line separates circles or moons. A kernel bends it."""

import matplotlib.pyplot as plt
import numpy as np
from sklearn.datasets import make_circles, make_moons

from scratchsvm import Problem, solve
from scratchsvm.teaching.plots import plot_model

shapes = {
    "circles": make_circles(400, noise=0.1, factor=0.5, random_state=0),
    "moons": make_moons(400, noise=0.15, random_state=0),
}
figure, axes = plt.subplots(2, 3, figsize=(10, 5.6), layout="constrained")
for row, (shape, (X, y)) in zip(axes, shapes.items(), strict=True):
    for ax, kernel in zip(row, ("linear", "poly", "rbf"), strict=True):
        result = solve(Problem(X[:120], y[:120], kernel=kernel, C=10, gamma=1, coef0=1))
        title = f"{kernel}: {np.mean(result.predict(X[120:]) == y[120:]):.0%} of new points right"
        print(f"{shape}, {title}")
        plot_model(result, ax, legend=False).set(title=title, xlabel="", ylabel="")
figure.savefig("circles_and_moons.png", dpi=90)
