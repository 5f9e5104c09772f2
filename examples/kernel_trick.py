"""A kernel is an inner product in a space that is never built."""

import matplotlib.pyplot as plt
import numpy as np
from sklearn.datasets import make_circles

from scratchsvm import Polynomial, Problem, solve
from scratchsvm.teaching.plots import plot_lift, plot_model

x, z = np.array([1, 2]), np.array([3, 4])
square = Polynomial(gamma=1, degree=2, coef0=0)
print(f"by the kernel (x.z)^2: {square(x, z).item():g}")
print(f"by the map (x1 x1, x1 x2, x2 x1, x2 x2): {np.outer(x, x).ravel() @ np.outer(z, z).ravel()}")

X, y = make_circles(120, noise=0.07, factor=0.45, random_state=0)
problem = Problem(X, y, kernel=square, C=100)
figure = plt.figure(figsize=(10, 4.2), layout="constrained")
plot_lift(problem, figure.add_subplot(121, projection="3d")).set_title("lifted by hand, a plane separates")
plot_model(solve(problem), figure.add_subplot(122), names=["x", "y"], legend=False).set_title(
    "the kernel (x.z)²"
)
figure.savefig("kernel_trick.png", dpi=90)
