"""Six things that tutorials teach, each put to the oracle."""

import matplotlib.pyplot as plt
import numpy as np
from sklearn.datasets import load_iris

from scratchsvm import Problem, check, solve
from scratchsvm.teaching.plots import plot_model

# Petal length and width of three setosa and three versicolor flowers.
X = np.array([[1.4, 0.2], [1.4, 0.2], [1.3, 0.2], [4.7, 1.4], [4.5, 1.5], [4.9, 1.5]])
y = np.repeat([-1, 1], 3)
hard = Problem(X, y, kernel="linear", C=np.inf)
best = solve(hard)
# Versicolor and virginica, which overlap.
petals, sides = load_iris().data[50:, 2:], np.repeat([-1, 1], 50)
figure, axes = plt.subplots(2, 3, figsize=(10, 5.8), layout="constrained")


def show(number, title, verdict, result, line=None):
    """Print the verdict, and draw a model with the mistaken boundary w.x + b = 0 over it."""
    print(f"{number}. {title}: {verdict}\n")
    ax = plot_model(result, axes.flat[number - 1], legend=False)
    ax.set(xlabel="", ylabel="", xticks=[], yticks=[])
    ax.set_title(f"{number}. {title}", size="medium")
    if line:
        w, b = np.array(line[0]), line[1]
        nearest = -b * w / (w @ w)
        ax.axline(nearest, nearest + np.array([-w[1], w[0]]), color="#D55E00", linewidth=2.5, linestyle=":")
    return ax


# 1. Guess the support vectors and set w2 = 1. Scaled until it is feasible, the line is still not the best.
w, b = np.array([0.2353, 1]), -1.5059
reach = min(y * (X @ w + b))
show(1, "Guess the support vectors", check(hard, w=w / reach, b=b / reach), best, (w, b))

# 2. No margin can be wider than the distance between two points of opposite classes.
length, apart = np.linalg.norm(best.w), np.linalg.norm(X[4] - X[0])
verdict = f"that is {2 / length**2:.4f}, but rows 0 and 4 are {apart:.4f} apart; 2 / |w| = {best.margin:.4f}"
ax = show(2, "The margin is 2 / |w|²", verdict, best)
ax.annotate("", X[0], X[4], arrowprops={"arrowstyle": "<->"})
ax.text(1.5, 1.1, f"{apart:.2f},\nnot {2 / length**2:.2f}")

# 3. A support vector with alpha = C need not lie on its margin, so it says nothing exact about b.
soft = Problem(petals, sides, kernel="linear", C=1)
result = solve(soft)
j = np.argmin(sides * result.decision_function(petals))
b = sides[j] - result.w @ petals[j]
show(3, "Take b from any support vector", check(soft, alpha=result.alpha, b=b), result, (result.w, b))

# 4. With no intercept the boundary passes through the origin, and the problem changes with every epoch.
w, lengths = np.zeros(2), []
for epoch in range(1, 2001):
    for x_i, y_i in zip(X, y, strict=True):
        w += 0.1 * ((y_i * w @ x_i < 1) * y_i * x_i - 2 * w / epoch)
    lengths.append(np.linalg.norm(w))
verdicts = {C: check(hard.replace(C=C), w=w, b=0, diagnose=False).verdict for C in (0.01, 1, 100, 10_000)}
verdict = f"|w| is {lengths[199]:.1f} after 200 epochs and {lengths[-1]:.1f} after 2000; by C, {verdicts}"
show(4, "No intercept, and lambda = 1 / epoch", verdict, best, (w, 0))

# 5. One more versicolor, mismeasured, and the hard margin goes with it.
spoiled = solve(Problem(np.vstack([X, [[1.3, 0.6]]]), [*y, 1], kernel="linear", C=np.inf))
verdict = f"one point cuts the margin from {best.margin:.2f} to {spoiled.margin:.2f}"
show(5, "SVMs are robust to outliers", verdict, spoiled)

# 6. The same rows in another order give another model.
centred = (petals - petals.mean(axis=0)) / petals.std(axis=0)
orders = [np.random.default_rng(seed).permutation(100) for seed in range(6)]
found = [
    solve(Problem(centred[k], sides[k], kernel="sigmoid", gamma=2, coef0=1, C=10), "smo") for k in orders
]
values = sorted({round(result.certificate.dual, 1) for result in found})
verdict = f"{found[0].status.upper()}. Six orders of the rows end at the dual values {values}"
show(6, "Sigmoid is a kernel like the others", verdict, found[0])

figure.supxlabel("The dotted line is the mistaken boundary.", size="medium")
figure.savefig("mistakes.png", dpi=90)
