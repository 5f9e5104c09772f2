"""OpenCV 4's cv2.ml.SVM as a subject:  scratchsvm audit -- python opencv_adapter.py"""

import json
import sys

import cv2
import numpy as np

KERNELS = {"linear": cv2.ml.SVM_LINEAR, "rbf": cv2.ml.SVM_RBF, "poly": cv2.ml.SVM_POLY}
SETTERS = {"gamma": "setGamma", "degree": "setDegree", "coef0": "setCoef0"}


def train(problem, probe):
    svm, kernel = cv2.ml.SVM_create(), problem["kernel"]
    svm.setC(problem["C"])
    svm.setKernel(KERNELS[kernel.pop("name")])
    for name, value in kernel.items():
        getattr(svm, SETTERS[name])(value)
    # The default stops after 1,000 steps, converged or not.
    svm.setTermCriteria((cv2.TERM_CRITERIA_MAX_ITER + cv2.TERM_CRITERIA_EPS, 10_000_000, 1e-3))
    svm.train(np.float32(problem["X"]), cv2.ml.ROW_SAMPLE, np.int32(problem["y"]))

    def decide(rows):  # The raw output is positive for the smaller label.
        return (-svm.predict(np.float32(rows), flags=cv2.ml.STAT_MODEL_RAW_OUTPUT)[1].ravel()).tolist()

    return {"decision_values": decide(problem["X"]), "probe_values": decide(probe)}


print(json.dumps({"protocol": 1, "name": "cv2.ml.SVM", "kernels": list(KERNELS)}), flush=True)
for request in map(json.loads, sys.stdin):
    try:
        reply = {"claim": train(request["problem"], request["probe"])}
    except cv2.error as error:
        reply = {"error": str(error)}
    print(json.dumps({"id": request["id"], **reply}), flush=True)
