"""Setosa against versicolor: train on one part, choose C on a second, and report on a third."""

import matplotlib.pyplot as plt
import numpy as np
from sklearn.datasets import load_iris
from sklearn.model_selection import train_test_split

from scratchsvm import Problem, solve
from scratchsvm.teaching.plots import plot_confusion, plot_model

iris = load_iris()
X, y = iris.data[:100, 2:], iris.target_names[iris.target[:100]]
X_rest, X_test, y_rest, y_test = train_test_split(X, y, test_size=20, stratify=y, random_state=0)
X_train, X_valid, y_train, y_valid = train_test_split(
    X_rest, y_rest, test_size=20, stratify=y_rest, random_state=0
)

results = {C: solve(Problem(X_train, y_train, kernel="linear", C=C)) for C in (10, 1, 0.1)}
accuracy = {C: np.mean(result.predict(X_valid) == y_valid) for C, result in results.items()}
C = max(accuracy, key=accuracy.get)
best = results[C]
print(best)
print(
    f"C = {C}: validation accuracy {accuracy[C]:.0%}, test accuracy {np.mean(best.predict(X_test) == y_test):.0%}"
)

figure, (left, right) = plt.subplots(1, 2, figsize=(10, 3.6), layout="constrained", width_ratios=[3, 2])
plot_model(best, left, names=iris.feature_names[2:]).set_title("training part")
plot_confusion(best, right, X=X_test, y=y_test).set_title("test part")
figure.savefig("iris_split.png", dpi=90)
