"""A hard margin follows a single outlier. A soft one limits its pull to alpha <= C."""

import matplotlib.pyplot as plt
import numpy as np
from sklearn.datasets import make_blobs

from scratchsvm import Problem, solve
from scratchsvm.teaching.plots import plot_model

X, y = make_blobs(80, centers=[[-2, 0], [2, 0]], cluster_std=0.6, random_state=1)
spoiled = np.vstack([X, [[-1.6, 2.4]]]), np.append(y, 1)
problems = {
    "hard margin": Problem(X, y, kernel="linear", C=np.inf),
    "hard margin, one outlier": Problem(*spoiled, kernel="linear", C=np.inf),
    "C = 0.1, the same outlier": Problem(*spoiled, kernel="linear", C=0.1),
}
figure, axes = plt.subplots(1, 3, figsize=(10, 3), layout="constrained")
for ax, (title, problem) in zip(axes, problems.items(), strict=True):
    result = solve(problem)
    print(f"{title}: margin {result.margin:.2f}, largest alpha {result.alpha.max():.2f}")
    plot_model(result, ax, legend=False).set(title=title, xlabel=f"margin {result.margin:.2f}", ylabel="")
figure.savefig("outlier.png", dpi=90)
