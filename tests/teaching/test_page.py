"""The web page, as Chromium shows it."""

import html
import json
import os
import re
import shutil
import subprocess

import numpy as np
import pytest

from scratchsvm import Problem, compare, solve
from scratchsvm.cli.main import run
from scratchsvm.teaching import frames

BROWSER = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
NAME, LABEL = "<script>window.ran=1</script>", "<img src=x onerror=window.ran=1>{{7*7}}"

#: Runs beside the page, moves its sliders as a reader would, and reports what is then to be seen.
READER = """<script>onload = () => {
  const seen = [...document.querySelectorAll("iframe")].map(({contentWindow: window}) => {
    const page = window.document;
    const shown = film => [...page.querySelectorAll(`#${film} figure`)].filter(f => f.offsetHeight);
    const slide = (film, k, value) => {
      const slider = page.querySelectorAll(`#${film} input`)[k];
      slider.value = value;
      slider.dispatchEvent(new Event("input", {bubbles: true}));
      return shown(film).map(figure => figure.querySelector("figcaption").innerText);
    };
    return {
      first: slide("smo", 0, 0), cheap: slide("sweep", 0, 1), narrow: slide("sweep", 1, 5),
      outputs: [...page.querySelectorAll("output")].map(output => output.value),
      overflow: page.documentElement.scrollWidth - page.documentElement.clientWidth,
      images: [...page.images].map(image => image.naturalWidth > 0),
      requests: window.performance.getEntriesByType("resource").length,
      ran: "ran" in window, text: page.body.innerText,
    };
  });
  document.body.textContent = JSON.stringify(seen);
};</script>"""


@pytest.mark.skipif(not BROWSER, reason="needs Chromium")
def test_the_page_works_on_a_desktop_and_a_phone(tmp_path):
    X = np.random.default_rng(0).normal(size=(16, 2)).round(2)
    y = np.where(X[:, 0] > 0, LABEL, "plain")
    rows = [f"{a},{b},{label}" for (a, b), label in zip(X, y, strict=True)]
    (tmp_path / "data.csv").write_text("\n".join([f"{NAME},second,kind", *rows]))
    assert (
        run(["compare", str(tmp_path / "data.csv"), "--gamma", "0.5", "--html", str(tmp_path / "page.html")])
        == 0
    )
    page = html.escape((tmp_path / "page.html").read_text(encoding="utf-8"))
    windows = "".join(f'<iframe width="{width}" srcdoc="{page}"></iframe>' for width in (1200, 340))
    (tmp_path / "reader.html").write_text(f'<meta charset="utf-8">{windows}{READER}', encoding="utf-8")
    flags = "headless disable-gpu disable-quic no-first-run disable-background-networking disable-component-update"
    flags += " disable-sync dump-dom" + " no-sandbox" * (hasattr(os, "geteuid") and os.geteuid() == 0)
    command = [BROWSER, *(f"--{flag}" for flag in flags.split()), f"--user-data-dir={tmp_path / 'profile'}"]
    done = subprocess.run([*command, (tmp_path / "reader.html").as_uri()], capture_output=True, timeout=300)
    desktop, phone = json.loads(
        html.unescape(re.search("<body>(.*)</body>", done.stdout.decode(), re.DOTALL)[1])
    )

    for seen in (desktop, phone):
        assert (seen["overflow"], seen["requests"], seen["ran"], seen["images"]) == (0, 0, False, [True] * 4)
        assert NAME in seen["text"] and LABEL in seen["text"] and "scikit-learn" in seen["text"]
        assert seen["outputs"] == ["1", "0.01", "5"] and seen["first"][0].startswith("Step 1 of")
        for (caption,), gamma in ((seen["cheap"], 0.5), (seen["narrow"], 5)):
            assert f"margin {solve(Problem(X, y, C=0.01, gamma=gamma)).margin:.3g}." in caption


def test_a_problem_with_no_model_still_has_a_page():
    page = compare(Problem([[0], [1], [2]], [0, 0, 1], formulation="nu-svc", nu=1), ["smo"]).html()
    assert "no model to draw" in page and "largest feasible nu" in page and 'id="confusion"' not in page


def test_sliders_use_a_named_part_of_a_large_problem():
    x = np.r_[np.linspace(-9, -8, 5), np.linspace(0, 2, 398), np.linspace(1, 2, 2)]
    result = solve(Problem(x[:, None], np.repeat(["far", "many", "few"], [5, 398, 2]), gamma=1))
    part, words = frames.small_part(result, seed=0)
    assert (
        part.classes.tolist() == ["few", "many"] and np.count_nonzero(part.weight) <= frames.SAMPLE_ROWS + 1
    )
    assert "few and many" in words and "sample of the 400 rows" in words
