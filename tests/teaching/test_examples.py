"""Each example runs, says what the docs say it does, and draws the picture that they show."""

import runpy
from pathlib import Path

import matplotlib.pyplot as plt
import pytest

ROOT = Path(__file__).parents[2]
SAYS = {
    "c_and_gamma": ["Best: C = 3, gamma = 1,"],
    "circles_and_moons": ["circles, linear: 5", "circles, rbf: 9", "moons, poly: 9"],
    "hero": ["OPTIMAL"],
    "iris_kernels": [f"{kernel}: optimal" for kernel in ("linear", "poly", "rbf", "laplacian")],
    "iris_split": ["validation accuracy 100%, test accuracy 100%"],
    "kernel_trick": ["(x.z)^2: 121", "x2 x2): 121"],
    "mistakes": [
        "1. Guess the support vectors: SUBOPTIMAL",
        "that is 5.6500, but rows 0 and 4 are 3.3615 apart; 2 / |w| = 3.3615",
        "[intercept]",
        "{0.01: 'suboptimal', 1: 'suboptimal', 100: 'suboptimal', 10000: 'suboptimal'}",
        "from 3.36 to 0.40",
        "NONCONVEX",
    ],
    "other_models": ["OPTIMAL: epsilon-svr", "OPTIMAL: one-class", "form an interval"],
    "outlier": ["one outlier: margin 0.", "the same outlier: margin 2.", "largest alpha 0.10"],
    "own_smo": ["ILLEGAL", "not clipped", "UNFINISHED", " LEGAL"],
}


@pytest.mark.parametrize("script", sorted((ROOT / "examples").glob("*.py")), ids=lambda path: path.stem)
def test_example(script, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    plt.switch_backend("agg")
    with plt.rc_context():
        left = runpy.run_path(str(script))
    plt.close("all")
    said = " ".join(capsys.readouterr().out.split())
    assert [words for words in SAYS[script.stem] if words not in said] == []
    picture = f"{script.stem}.png"
    assert (tmp_path / picture).exists() == (ROOT / "docs" / "images" / picture).exists()
    if script.stem == "mistakes":
        assert len(left["values"]) > 1  # The sigmoid's answer depends on the order of the rows.
