"""scikit-learn's SVMs as a subject:  scratchsvm audit -- python sklearn_adapter.py [MODULE]

MODULE is sklearn.svm, or a look-alike such as sklearnex.svm.
"""

import importlib
import json
import sys

import numpy as np

module = sys.argv[1] if len(sys.argv) > 1 else "sklearn.svm"
svm = importlib.import_module(module)
classes = {
    "c-svc": "SVC",
    "nu-svc": "NuSVC",
    "epsilon-svr": "SVR",
    "nu-svr": "NuSVR",
    "one-class": "OneClassSVM",
}
classes = {formulation: getattr(svm, name) for formulation, name in classes.items() if hasattr(svm, name)}
offer = {"kernels": ["linear", "rbf", "poly", "sigmoid", "precomputed"], "formulations": list(classes)}
print(json.dumps({"protocol": 1, "name": module, "sample_weight": True, **offer}), flush=True)

for line in sys.stdin:
    request = json.loads(line)
    problem = request["problem"]
    X, y, kernel = np.array(problem.pop("X")), np.array(problem.pop("y")), problem.pop("kernel")
    formulation, weights = problem.pop("formulation", "c-svc"), problem.pop("sample_weight", None)
    try:
        model = classes[formulation](kernel=kernel.pop("name"), **kernel, **problem).fit(X, y, weights)
        signs = y[model.support_] if formulation.endswith("svc") else 1
        decide = model.predict if formulation.endswith("svr") else model.decision_function
        claim = {"support": model.support_, "alpha": signs * model.dual_coef_[0], "b": model.intercept_[0]}
        reply = {"claim": claim | {"probe_values": decide(np.array(request["probe"]))}}
    except ValueError as error:
        reply = {"error": str(error)}
    print(json.dumps({"id": request["id"], **reply}, default=lambda array: array.tolist()), flush=True)
