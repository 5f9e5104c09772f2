"""Time `tune` beside GridSearchCV over scikit-learn's SVC, on the same 5 x 5 grid and five folds.

Usage: python benchmarks/tuning.py [DATA ...]

Each DATA is cut to 5,000 rows and standardised; without any, the rows are generated. Both sides get one core.
"""

import sys
import time

import numpy as np
from sklearn.datasets import make_classification
from sklearn.model_selection import GridSearchCV, StratifiedKFold
from sklearn.svm import SVC
from threadpoolctl import threadpool_limits

from scratchsvm import Problem
from scratchsvm.formats.load import load_data
from scratchsvm.tuning import tune

ROWS = 5_000


def sample(source):
    data = load_data(source)
    data = data.take(np.random.default_rng(0).permutation(len(data.y))[:ROWS]).prepared("standard")
    return data.X, data.y


def measure(name, X, y):
    start = time.process_time()
    found = tune(Problem(X, y))
    ours = time.process_time() - start
    folds = StratifiedKFold(5, shuffle=True, random_state=0)
    search = GridSearchCV(SVC(), {"C": found.C, "gamma": found.gamma}, cv=folds, refit=False).fit(X, y)
    theirs = time.process_time() - start - ours
    apart = np.abs(found.scores.ravel() - search.cv_results_["mean_test_score"]).max()
    print(
        f"{name}: tune {ours:.0f} s, GridSearchCV {theirs:.0f} s, {theirs / ours:.1f}x; scores within {apart:.4f}"
    )


if __name__ == "__main__":
    with threadpool_limits(1):
        for source in sys.argv[1:]:
            measure(source, *sample(source))
        if len(sys.argv) == 1:
            measure(
                "generated", *make_classification(ROWS, 20, n_informative=10, flip_y=0.05, random_state=0)
            )
