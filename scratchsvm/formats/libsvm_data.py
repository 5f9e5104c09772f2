"""LIBSVM (SVMlight) data: `label index:value ...` on each line, with optional comments and `qid`."""

import re
from itertools import islice

import numpy as np

from scratchsvm.errors import InputError
from scratchsvm.formats.files import quote, visible
from scratchsvm.formats.labels import read_labels
from scratchsvm.formats.numbered_data import Numbered
from scratchsvm.formats.table import Table, lines_of

_PAIRS = re.compile(r"\s*+(?:[^\s:;]++\s++)?(?:(?:qid|-?[0-9]++):[^\s;]*+(?:\s++|$))++")
#: Meant as LIBSVM data, with decimal commas, named features or a space after the colon; nonsense as a table.
_MISWRITTEN = re.compile(r"[-+]?\d++(?:\s++\w++: ?[-+]?\d[-+\d.,eE]*+){2,}+")
_START = re.compile(r"\s*(?:([^\s:]++)(?:\s+|$))?(qid:\S+)?")
#: A row whose features are all zero is just a label, so the first line need not show the format.
_SAMPLE_LINES = 100


def is_libsvm_data(text: str) -> bool:
    """Tell whether some early line is a label followed by nothing but index:value pairs."""
    contents = (content for line in lines_of(text) if (content := line.partition("#")[0].strip()))
    sample = [line for line in islice(contents, _SAMPLE_LINES) if ":" in line or len(line.split()) > 1]
    fitting = sum(
        bool((_PAIRS.fullmatch(line) and "," not in line.split()[-1]) or _MISWRITTEN.fullmatch(line))
        for line in sample
    )
    return 2 * fitting >= len(sample) > 0


def read_libsvm_data(text: str, source: str, *, regression: bool) -> Numbered:
    """Read the rows with their indices as written. Rows for prediction may come without labels."""
    from scratchsvm.formats.sparse_rows import parse_rows  # It needs scipy, which tables do without.

    labels, rows, lines = [], [], []
    queries = False
    for number, line in enumerate(lines_of(visible(text)), 1):
        content = line.partition("#")[0].rstrip()
        if content and (start := _START.match(content)):
            if "," in (start[1] or ""):
                raise InputError(
                    f"{source}, line {number}: {quote(start[1])} is several labels. Keep one a row."
                )
            labels.append(start[1] or "")
            rows.append(content[start.end() :])
            lines.append(number)
            queries |= bool(start[2])
    X = parse_rows(rows, lines, source)
    notes = ["Left out qid, which groups rows for ranking."] * queries
    table = Table(source, ("label",), True, ("\n".join(labels),), np.array(lines))
    y, missing = read_labels(table, 0, notes, regression=regression, verbatim=False, decimal=".")
    if missing.any() and not missing.all():
        raise InputError(
            f"{source}, line {lines[missing.argmax()]} has no label. Add it, or delete the line."
        )
    return Numbered(source, X, None if missing.all() else y, table.lines, tuple(notes))
