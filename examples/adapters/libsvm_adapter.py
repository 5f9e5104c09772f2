"""LIBSVM's own svm-train as a subject:  scratchsvm audit -- python libsvm_adapter.py"""

import json
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

KERNELS = ["linear", "poly", "rbf", "sigmoid"]  # In the order of -t.
FLAGS = {"gamma": "-g", "degree": "-d", "coef0": "-r"}


def train(problem, folder):
    data, model, kernel = Path(folder, "data"), Path(folder, "model"), problem["kernel"]
    rows = [" ".join(f"{j}:{value!r}" for j, value in enumerate(x, 1)) for x in problem["X"]]
    data.write_text("".join(f"{y} {row}\n" for y, row in zip(problem["y"], rows, strict=True)))
    options = ["-t", KERNELS.index(kernel.pop("name")), "-c", problem["C"]]
    options += [word for name, value in kernel.items() for word in (FLAGS[name], value)]
    subprocess.run(["svm-train", "-q", *map(str, options), data, model], check=True, stdout=sys.stderr)
    head, vectors = model.read_text().split("\nSV\n")
    # The file names no rows. It lists each support vector as y alpha and its features, to 8 digits.
    places = {}
    for row, (x, y) in enumerate(zip(problem["X"], problem["y"], strict=True)):
        places.setdefault((y > 0, *(f"{j}:{value:.8g}" for j, value in enumerate(x, 1))), []).append(row)
    alpha = [0.0] * len(rows)
    for coef, *features in map(str.split, vectors.splitlines()):
        alpha[places[float(coef) > 0, *features].pop(0)] = abs(float(coef))
    return {"alpha": alpha, "b": -float(head.split("\nrho ")[1].split()[0])}


print(json.dumps({"protocol": 1, "name": "svm-train", "kernels": KERNELS}), flush=True)
for request in map(json.loads, sys.stdin):
    with TemporaryDirectory() as folder:
        print(json.dumps({"id": request["id"], "claim": train(request["problem"], folder)}), flush=True)
