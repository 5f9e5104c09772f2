"""The notes in proofs/ and the code that cites them agree, and the notes keep to what GitHub renders."""

import ast
import re
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
INDEX = ROOT / "proofs" / "README.md"
NOTES = sorted(set(ROOT.glob("proofs/*.md")) - {INDEX})
LABEL = r"eq:[a-z0-9]+(?:-[a-z0-9]+)*"
DEFINED = {note.name: re.findall(rf"\\text\{{\(({LABEL})\)\}}", note.read_text()) for note in NOTES}


def broken_citations(text):
    """Return each label that is missing from the note named with it or, where none is named, from every note."""
    cited = [(note, label) for label, note in re.findall(rf"\[({LABEL})\]\((?:\S*/)?([\w-]+\.md)\)", text)]
    for note, labels in re.findall(rf"([\w-]+\.md)\)?((?:(?:[,:]| and)[\s#]+{LABEL})+)", text):
        cited += [(note, label) for label in re.findall(LABEL, labels)]
    known = {label for labels in DEFINED.values() for label in labels}
    missing = {label for note, label in cited if label not in DEFINED.get(note, ())}
    return sorted(missing | (set(re.findall(rf"\b{LABEL}", text)) - known))


def test_a_wrong_citation_is_noticed():
    assert broken_citations("(proofs/smo.md, eq:smo-step and\n    # eq:smo-line), eq:kkt") == []
    assert broken_citations("(proofs/smo.md, eq:smo-step and eq:kkt)") == ["eq:kkt"]
    assert broken_citations("[eq:margin](smo.md), and eq:absent") == ["eq:absent", "eq:margin"]


def test_every_cited_label_exists():
    patterns = ["*.md", "docs/*.md", "proofs/*.*", "scratchsvm/**/*.py", "examples/**/*.py", "tests/**/*.py"]
    files = {path for pattern in patterns for path in ROOT.glob(pattern)} - {Path(__file__)}
    broken = {str(path.relative_to(ROOT)): broken_citations(path.read_text()) for path in files}
    assert {path: labels for path, labels in broken.items() if labels} == {}


def defines(path, dotted):
    scope = ast.parse(path.read_text())
    for name in dotted.split("."):
        scope = next((node for node in scope.body if getattr(node, "name", None) == name), None)
        if scope is None:
            return False
    return True


def test_the_index_names_real_code_and_real_tests():
    rows = [
        row.split(" | ")
        for row in INDEX.read_text().split("## Index")[1].splitlines()
        if row.startswith("| [")
    ]
    assert {re.search(r"\((\S+\.md)\)", row[0])[1] for row in rows} == set(DEFINED)
    for result, code, test, algebra in rows:
        assert "(../tests/" in test, result
        assert algebra == "none |" or "(../tests/test_proof_algebra.py)" in algebra, result
        for name, path in re.findall(r"\[`([\w.]+)`\]\((\S+?)\)", code + test + algebra):
            assert defines(INDEX.parent / path, name), f"{path} has no {name}"


@pytest.mark.parametrize("note", NOTES, ids=lambda note: note.name)
def test_a_note_keeps_to_what_github_renders(note):
    """Markdown eats backslashes and underscores between bare dollars, and GitHub forbids some macros."""
    text = note.read_text()
    assert len(set(DEFINED[note.name])) == len(DEFINED[note.name])
    formulas = re.compile(r"^```math\n.*?^```|\$`[^`]+`\$", re.DOTALL | re.MULTILINE)
    assert "$" not in re.sub(r"```.*?```", "", formulas.sub("", text), flags=re.DOTALL)
    for formula in formulas.findall(text):
        assert formula.count("{") == formula.count("}"), formula
        assert not re.search(r"\\(operatorname|mbox|phantom|newcommand|label|eqref)\b", formula), formula
