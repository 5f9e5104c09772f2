"""The `index:value` rows that LIBSVM uses for data and for support vectors."""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy import sparse

from scratchsvm.errors import InputError
from scratchsvm.formats.files import quote
from scratchsvm.limits import MAX_FEATURES

NUMBER = r"[-+]?+(?:[0-9]++\.?+[0-9]*+|\.[0-9]++)(?:[eE][-+]?+[0-9]++)?+"
_PAIR = re.compile(rf"[0-9]++:{NUMBER}")
_ROW = re.compile(rf"\s*+(?:{_PAIR.pattern}(?:\s++|$))*+")

#: Rows converted at a time, so that the words of a large file are never all in memory at once.
_BATCH = 2_000


def parse_rows(rows: Sequence[str], lines: Sequence[int], source: str) -> Any:
    """Return the rows as a CSR array whose column j holds the values written with index j."""
    for row, line in zip(rows, lines, strict=True):
        if not _ROW.fullmatch(row):
            word = next(word for word in row.split() if not _PAIR.fullmatch(word))
            raise InputError(
                f"{source}, line {line}: {quote(word)} is not index:value, with a whole index and a "
                "finite number, such as 3:0.5. Correct it."
            )
    batches = (" ".join(rows[start : start + _BATCH]) for start in range(0, len(rows) or 1, _BATCH))
    numbers = np.concatenate([np.array(batch.replace(":", " ").split(), dtype=float) for batch in batches])
    indices, values = numbers[0::2], numbers[1::2].copy()
    starts = np.cumsum([0, *(row.count(":") for row in rows)])

    def refuse(entry: Any, fault: str) -> InputError:
        return InputError(
            f"{source}, line {lines[int(np.searchsorted(starts, entry, 'right')) - 1]}: {fault}"
        )

    width = indices.max(initial=0) + 1
    if width > MAX_FEATURES + 1:
        fault = f"index {width - 1:,.0f} is past the limit of {MAX_FEATURES:,} features. Renumber them."
        raise refuse(indices.argmax(), fault)
    if np.isinf(values).any():
        raise refuse(np.isinf(values).argmax(), "a value is too large for a double. Rescale the feature.")
    matrix = sparse.csr_array(
        (values, indices.astype(np.int32), starts.astype(np.int32)), (len(rows), int(width))
    )
    matrix.sort_indices()
    repeats = np.setdiff1d(np.flatnonzero(np.diff(matrix.indices) == 0) + 1, starts)
    if repeats.size:
        raise refuse(repeats[0], f"index {matrix.indices[repeats[0]]} appears twice. Keep one.")
    return matrix


def from_index(matrix: Any, first_index: int, n_features: int = 0) -> Any:
    """Return the columns from `first_index` on, widened with zeros to at least `n_features`."""
    kept = matrix[:, first_index:] if first_index else matrix
    shape = (kept.shape[0], max(kept.shape[1], n_features))
    return sparse.csr_array((kept.data, kept.indices, kept.indptr), shape)
