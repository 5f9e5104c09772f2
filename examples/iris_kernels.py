"""All three species of iris under four kernels. Each pair of species has a model of its own."""

import matplotlib.pyplot as plt
import numpy as np
from sklearn.datasets import load_iris

from scratchsvm import Problem, solve
from scratchsvm.teaching.plots import plot_model

iris = load_iris()
X, y = iris.data[:, 2:], iris.target_names[iris.target]

figure, axes = plt.subplots(2, 2, figsize=(10, 6.6), layout="constrained")
for ax, kernel in zip(axes.flat, ("linear", "poly", "rbf", "laplacian"), strict=True):
    result = solve(Problem(X, y, kernel=kernel, C=5, gamma=0.7, degree=2, coef0=1))
    print(f"{kernel}: {result.status}, training accuracy {np.mean(result.predict(X) == y):.0%}")
    plot_model(result, ax, names=iris.feature_names[2:], legend=kernel == "poly").set_title(kernel)
figure.savefig("iris_kernels.png", dpi=90)
