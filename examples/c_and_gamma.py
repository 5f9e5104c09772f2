"""C is the price of a training error, and gamma sets how far a point reaches. Cross-validation chooses both."""

import matplotlib.pyplot as plt
import numpy as np
from sklearn.datasets import make_moons

from scratchsvm import Problem, solve
from scratchsvm.teaching.plots import plot_model
from scratchsvm.tuning import tune

X, y = make_moons(100, noise=0.3, random_state=0)
problem = Problem(X, y)
tuning = tune(problem, C=[0.1, 3, 1000], gamma=[0.1, 1, 30])
print(tuning)

figure, axes = plt.subplots(3, 3, figsize=(10, 8.4), layout="constrained")
for (i, j), ax in np.ndenumerate(axes):
    result = solve(problem.replace(C=tuning.C[i], gamma=tuning.gamma[j]))
    scores = f"training {np.mean(result.predict(X) == y):.0%}, cross-validated {tuning.scores[i, j]:.0%}"
    plot_model(result, ax, legend=False).set(xlabel="", ylabel="", xticks=[], yticks=[])
    weight = "bold" if (i, j) == tuning.best_index else "normal"
    ax.set_title(f"C = {tuning.C[i]:g}, gamma = {tuning.gamma[j]:g}\n{scores}", size="medium", weight=weight)
figure.savefig("c_and_gamma.png", dpi=90)
