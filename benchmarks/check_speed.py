"""Time `check` on a right model against the scikit-learn fit that made it, in processor seconds.

OMP_NUM_THREADS=1 python benchmarks/check_speed.py
"""

import time
from typing import Any

from sklearn.datasets import make_classification, make_moons
from sklearn.svm import SVC, SVR

from scratchsvm import check


def best_time(function: Any, *arguments: Any) -> float:
    times = []
    for _ in range(3):
        started = time.process_time()
        assert function(*arguments)
        times.append(time.process_time() - started)
    return min(times)


def classes(rows: int, count: int) -> Any:
    return make_classification(rows, 20, n_informative=10, n_classes=count, class_sep=2, random_state=0)


def main() -> None:
    print("| Model | Data | Fit | Check |\n|---|---|---|---|")
    for model, name, (X, y) in [
        (SVC(), "5,000 x 20, 2 classes", classes(5000, 2)),
        (SVC(), "20,000 x 20, 2 classes", classes(20000, 2)),
        (SVC(kernel="linear"), "5,000 x 20, 2 classes", classes(5000, 2)),
        (SVR(), "5,000 x 20", classes(5000, 2)),
        (SVC(), "5,000 x 20, 10 classes", classes(5000, 10)),
        (SVC(), "5,000 x 20, 26 classes", classes(5000, 26)),
        (SVC(), "5,000 x 2, two moons", make_moons(5000, noise=0.1, random_state=0)),
    ]:
        print(
            f"| `{model}` | {name} | {best_time(model.fit, X, y):.3f} | {best_time(check, model, X, y):.3f} |"
        )


if __name__ == "__main__":
    main()
