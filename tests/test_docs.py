"""The code and the commands in the manual run, and its links lead somewhere."""

import re
import runpy
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")])


def blocks(page):
    return re.findall(r"^```(python|console)\n(.*?)^```", page.read_text(), re.DOTALL | re.MULTILINE)


@pytest.mark.parametrize("page", [page for page in PAGES if blocks(page)], ids=lambda page: page.name)
def test_examples_run(page, tmp_path):
    shutil.copytree(ROOT / "tests" / "cases", tmp_path / "tests" / "cases")
    for folder in ("examples", "proofs"):
        shutil.copytree(ROOT / folder, tmp_path / folder)

    def run(*arguments):
        return subprocess.run([sys.executable, *arguments], cwd=tmp_path, capture_output=True, text=True)

    (tmp_path / "page.py").write_text("\n".join(code for kind, code in blocks(page) if kind == "python"))
    finished = run("page.py")
    assert finished.returncode == 0, finished.stderr
    for kind, code in blocks(page):
        for command in re.findall(r"^\$ (scratchsvm.*)", code, re.MULTILINE) if kind == "console" else ():
            finished = run("-m", *shlex.split(command, comments=True))
            assert finished.returncode in (0, 1, 3), f"{command}\n{finished.stderr}"
            assert "Traceback" not in finished.stderr


@pytest.mark.parametrize("page", PAGES + sorted(ROOT.glob("proofs/*.md")), ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    prose = re.sub(r"```.*?```|`[^`\n]*`", "", page.read_text(), flags=re.DOTALL)
    targets = re.findall(r"\]\((?!https?:)([^)#\s]+)", prose)
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_api_reference_is_current():
    reference = runpy.run_path(str(ROOT / "docs" / "api.py"))["reference"]
    assert (ROOT / "docs" / "api.md").read_text() == reference(), "run python docs/api.py"
