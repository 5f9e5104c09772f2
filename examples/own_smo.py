"""A student's simplified SMO, with a log of its steps. The trace checker tells a bug from bad luck."""

import numpy as np
from sklearn.datasets import make_moons

from scratchsvm import Problem, check_trace


def simplified_smo(K, y, C, passes, clip_to_ends=True):
    rng, alpha, b, quiet = np.random.default_rng(0), np.zeros(len(y)), 0.0, 0
    while quiet < passes:
        quiet += 1
        for i in range(len(y)):
            j = rng.choice(np.delete(np.arange(len(y)), i))
            E_i, E_j = K[[i, j]] @ (alpha * y) + b - y[[i, j]]
            if not ((y[i] * E_i < -1e-3 and alpha[i] < C) or (y[i] * E_i > 1e-3 and alpha[i] > 0)):
                continue
            low = alpha[j] - alpha[i] if y[i] != y[j] else alpha[i] + alpha[j] - C
            L, H = (max(0, low), min(C, low + C)) if clip_to_ends else (0, C)
            eta = K[i, i] + K[j, j] - 2 * K[i, j]
            move = np.clip(alpha[j] + y[j] * (E_i - E_j) / eta, L, H) - alpha[j]
            if abs(move) < 1e-5:
                continue
            alpha[i], alpha[j], quiet = alpha[i] - y[i] * y[j] * move, alpha[j] + move, 0
            b_i, b_j = y[[i, j]] - K[[i, j]] @ (alpha * y)
            b = b_i if 0 < alpha[i] < C else b_j if 0 < alpha[j] < C else (b_i + b_j) / 2
            yield {"i": i, "j": j, "alpha_i": alpha[i], "alpha_j": alpha[j], "b": b}


X, labels = make_moons(40, noise=0.2, random_state=0)
problem = Problem(X, labels, kernel="rbf", gamma=1, C=1)
K, y = problem.kernel(X), 2 * labels - 1

print(check_trace(problem, simplified_smo(K, y, C=1, passes=2, clip_to_ends=False)), end="\n\n")
print(check_trace(problem, simplified_smo(K, y, C=1, passes=2)), end="\n\n")
print(check_trace(problem, simplified_smo(K, y, C=1, passes=200)))
