"""Past a limit, and on any damaged input, nothing but a clear error comes out."""

import contextlib
import gzip
import json
import tracemalloc
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from scratchsvm import InputError, limits
from scratchsvm.formats import files
from scratchsvm.formats.dataset import ReadOptions
from scratchsvm.formats.liblinear_model import read_liblinear_model
from scratchsvm.formats.libsvm_model import read_libsvm_model
from scratchsvm.formats.load import load_data, load_like
from scratchsvm.formats.saved_model import checksum, load_model

ROOT = Path(__file__).parents[2]
STORED = (ROOT / "tests" / "stored" / "model-v1.json").read_text()

TOO_MUCH = {
    "index of two billion": ("1 1:1\n-1 2000000000:1\n", "line 2: index 2,000,000,000"),
    "deep JSON": ('{"X": ' + "[" * 100_000, "nested too deeply"),
    "endless digits": ('{"X": [[' + "9" * 100_000 + "]]}", "digits"),
    "a thousand classes": (
        "x,y\n" + "".join(f"1,c{k % 1000}\n" for k in range(9000)),
        "1,000 different.*--label",
    ),
    "too many categories": ("x,y\n" + "".join(f"c{k % 2500},{k % 2}\n" for k in range(9000)), "--drop x"),
    "too many columns": ("1," * 300_000 + "1\n", "columns"),
    "too large a value": ("x,y\n1,0\n1e200,1\n", "line 3.*Rescale"),
}


@pytest.mark.parametrize("name", TOO_MUCH)
def test_input_past_a_limit_is_refused_in_little_memory(read, name):
    content, message = TOO_MUCH[name]
    read("1 1:1\n-1 1:2\n")  # Imports are not what is measured.
    tracemalloc.start()
    try:
        with pytest.raises(InputError, match=message):
            read(content)
        assert tracemalloc.get_traced_memory()[1] < 30e6
    finally:
        tracemalloc.stop()


def test_the_size_limit_counts_unpacked_bytes(read, monkeypatch):
    monkeypatch.setattr(files, "MAX_FILE_BYTES", 1000)
    with pytest.raises(InputError, match="more than 1,000 bytes"):
        read(gzip.compress(b"1,0\n2,1\n" * 200))


def test_the_manual_lists_every_limit():
    page = (ROOT / "docs" / "limits.md").read_text()
    values = {name: value for name, value in vars(limits).items() if name.isupper()}
    rows = {
        name: f"| `{name}` | {value:{',' if isinstance(value, int) else 'g'}} |"
        for name, value in values.items()
    }
    assert [row for row in rows.values() if row not in page] == []


PIECES = [
    *',;\t |"\n\r#:-.e0179{}[]\0\x1bé\u00b2',
    "",
    "\n\n",
    "nan",
    "inf",
    "1e999",
    "qid:",
    "null",
    "sep=;\n",
    "Total",
    "9" * 30,
]
DATA = [
    "id,a,b,y\n1,1.5,u,p\n2,2,v,q\n3,-4,u,p\n",
    "1,5;2;1\n2,5;3;0\n",
    "+1 1:0.5 3:2 # c\n-1 qid:1 2:1\n",
    '{"X": [[0], [2]], "y": [1, -1], "kernel": {"name": "rbf"}, "sample_weight": [1, 2], "claim": {"b": 1}}',
]
MODELS = [
    (
        read_libsvm_model,
        "svm_type c_svc\nkernel_type rbf\ngamma 1\nnr_class 2\n"
        "total_sv 2\nrho 0\nlabel 1 -1\nnr_sv 1 1\nSV\n1 1:1\n-1 2:1\n",
    ),
    (
        read_liblinear_model,
        "solver_type MCSVM_CS\nnr_class 2\nlabel 1 -1\nnr_feature 1\nbias 1\nw\n1 2\n3 4\n",
    ),
    (load_model, STORED),
]
edits = st.lists(st.tuples(st.floats(0, 1), st.integers(0, 6), st.sampled_from(PIECES)), max_size=5)
options = st.builds(
    ReadOptions,
    task=st.sampled_from([None, "regression", "one-class"]),
    missing=st.sampled_from(["error", "drop", "mean"]),
    header=st.sampled_from([None, None, True, False]),
)
thorough = settings(max_examples=6 * settings().max_examples)


def edited(text, changes):
    for place, length, piece in changes:
        start = int(place * len(text))
        text = text[:start] + piece + text[start + length :]
    return text


@thorough
@given(st.sampled_from(DATA), edits, edits, options)
def test_damaged_data_is_read_or_refused(write, text, changes, other_changes, options):
    with contextlib.suppress(InputError):
        data = load_data(write(edited(text, changes)), options).prepared("standard")
        assert data.X.shape == (len(data.lines), data.recipe.n_features)
        assert data.y is None or len(data.y) == len(data.lines)
        rows = load_like(write(edited(text, other_changes)), data.recipe, options)
        assert rows.X.shape[1] >= data.X.shape[1]


@thorough
@given(st.sampled_from(MODELS), edits)
def test_damaged_models_are_read_or_refused(write, model, changes):
    parse, text = model
    try:
        parse(write(edited(text, changes)))
    except InputError as error:
        assert changes
        assert "data.csv" in str(error)


@pytest.mark.parametrize(
    "key",
    [
        "kernel",
        "classes",
        "preprocessing",
        "counts",
        "intercepts",
        "support",
        "coef",
        "vectors",
        "w",
        "exact",
    ],
)
def test_a_wrong_part_under_a_right_checksum_is_refused(write, key):
    document = {name: value for name, value in json.loads(STORED).items() if name != "sha256"} | {
        key: [[1, 2, 3, 4, 5]]
    }
    with pytest.raises(InputError, match="damaged"):
        load_model(write(json.dumps(document | {"sha256": checksum(document)})))
