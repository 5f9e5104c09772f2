"""Tell titles, column names and data apart in the first rows of a table."""

import re
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from statistics import multimode

from scratchsvm.errors import InputError
from scratchsvm.formats.cells import DECORATED, is_missing, is_number
from scratchsvm.formats.files import quote

#: A line number, and the cells on that line.
Row = tuple[int, list[str]]

#: With this many rows, a word that stands only in the first one is more likely a name than a rare class.
_ENOUGH_TO_RECUR = 20
#: Fewer do, if that row also has whole numbers where others have fractions.
_ENOUGH_BESIDE_FRACTIONS = 6
#: A line that starts with # and is no value: not a rank such as #3, a colour such as #ff0000, or #N/A.
HASHED = re.compile(r"#(?!\d|[0-9a-fA-F]{3,}\b|N/A)")


@dataclass(frozen=True)
class Layout:
    width: int
    header: Row | None
    #: The position of the first row of data.
    start: int
    #: The lines above it that are left out, and why.
    skipped: tuple[tuple[int, str], ...]


def filled(cells: list[str]) -> int:
    return sum(bool(cell.strip()) for cell in cells)


def is_remark(cells: list[str], width: int) -> bool:
    """Tell a comment from a row, or a header, that happens to start with #."""
    if not HASHED.match(cells[0]):
        return False
    return len(cells) < width or filled(cells) == 1 or (cells[0].startswith("# ") and filled(cells) != width)


class _Columns:
    """What the rows of the sample hold in each column."""

    def __init__(self, rows: list[list[str]], width: int) -> None:
        self.rows = [[cell.strip() for cell in cells[:width]] for cells in rows if len(cells) >= width]
        self.counts = [Counter(column) for column in zip(*self.rows, strict=True)]
        # The later half is clear of titles. A table of one row has only that row to go by.
        later = self.rows[len(self.rows) // 2 :][-_ENOUGH_TO_RECUR:]
        present = [[cell for cell in column if not is_missing(cell)] for column in zip(*later, strict=True)]
        #: The columns of bare numbers, of numbers with or without units, and of words.
        self.bare = {j for j, column in enumerate(present) if _mostly(is_number, column)}
        self.numeric = [
            j for j, column in enumerate(present) if j in self.bare or _mostly(_is_quantity, column)
        ]
        self.textual = sorted({j for j, column in enumerate(present) if column} - set(self.numeric))

    def hold_data(self, cells: list[str]) -> bool:
        """Tell whether a row has numbers where the others do, or words that others have too."""
        cells = [cell.strip() for cell in cells[: len(self.counts)]]
        cells += [""] * (len(self.counts) - len(cells))
        numbers = sum(
            (is_number if j in self.bare else _is_quantity)(cells[j])
            or (cells[j] != "" and is_missing(cells[j]))
            for j in self.numeric
        )
        if len(self.numeric) > 1 and not numbers:
            return False
        # A header that is repeated further down is still a header; words alone cannot show that.
        copies = max(self.rows.count(cells), 1) if self.numeric else 1
        recurring = sum(cells[j] != "" and self.counts[j][cells[j]] > copies for j in self.textual)
        return 2 * numbers >= len(self.numeric) > 0 or 2 * recurring >= len(self.textual) > 0

    def lone_word(self, cells: list[str]) -> str | None:
        """Return a word that stands only in this row, in a column where all other words recur."""
        for j in self.textual:
            if [word for word, count in self.counts[j].items() if count == 1] == [cells[j].strip()]:
                return cells[j]
        return None


def _mostly(test: Callable[[str], bool], cells: list[str]) -> bool:
    return 2 * sum(map(test, cells)) >= len(cells) > 0


def _is_quantity(cell: str) -> bool:
    return is_number(cell) or bool(DECORATED.fullmatch(cell))


def find_layout(rows: list[Row], source: str, header: bool | None) -> Layout:
    """Find the header and the first row of data. Nothing that could be data is left out."""
    plain = [cells for _, cells in rows if not HASHED.match(cells[0])] or [cells for _, cells in rows]
    if not plain:
        raise InputError(f"{source} has no rows of data.")
    width = _width(plain)
    columns = _Columns(plain, width)
    start = next((i for i, (_, cells) in enumerate(rows) if _is_data(cells, columns, width)), len(rows))
    if not columns.numeric and header is not False:  # Words alone may never recur: trust the first full row.
        full = (
            i for i, (_, cells) in enumerate(rows) if filled(cells) >= width and not HASHED.match(cells[0])
        )
        start = min(start, 1 + next(full, 0))

    candidates = [
        i for i in range(start) if 2 * filled(rows[i][1]) > width and not is_remark(rows[i][1], width)
    ]
    position = max(candidates, key=lambda i: _header_merit(rows, i, width), default=None)
    if header is False:
        position, start = None, min([start, *candidates])
    elif (
        position is None
        and start < len(rows)
        and (header or _names_are_numbers(rows[start], columns, source))
    ):
        position = start
    if position is None:
        start = next((i for i in range(start) if not _is_title(rows[i][1], width)), start)
        return Layout(width, None, start, tuple((line, "a title or comment") for line, _ in rows[:start]))

    skipped = [(line, "a title or comment") for line, _ in rows[:position]]
    start = position + 1
    if start + 1 < len(rows) and _is_units(rows[start][1], columns):
        skipped.append((rows[start][0], "a row of units"))
        start += 1
    data = [cells for _, cells in rows[start:]]
    return Layout(width, _fit_header(rows[position], data, width, source), start, tuple(skipped))


def _width(rows: list[list[str]]) -> int:
    """The commonest number of cells, less columns at the end that are empty from top to bottom."""
    lengths = [len(cells) for cells in rows]
    width = max(multimode([length for length in lengths if length > 1] or lengths))
    return min(width, max(j + 1 for cells in rows for j, cell in enumerate(cells) if cell.strip()))


def _is_data(cells: list[str], columns: _Columns, width: int) -> bool:
    return not is_remark(cells, width) and columns.hold_data(cells)


def _is_title(cells: list[str], width: int) -> bool:
    return is_remark(cells, width) or (filled(cells) < max(width / 2, 2) and not any(map(is_number, cells)))


def _header_merit(rows: list[Row], i: int, width: int) -> tuple[int, bool, bool]:
    """Group names fill fewer cells than the header; a title is commented out, or has an empty line below."""
    line, cells = rows[i]
    attached = i + 1 == len(rows) or rows[i + 1][0] == line + 1
    return filled(cells[1:width]) - filled(cells[width:]), not cells[0].startswith("# "), attached


def _is_units(cells: list[str], columns: _Columns) -> bool:
    """A row with no number, and no word where words belong, cannot be trained on whatever it is."""
    worded = any(
        not is_missing(cells[j]) and cells[j][0] not in "([" for j in columns.textual if j < len(cells)
    )
    gaps = all(map(is_missing, cells))  # A row of gaps is data, for --missing to deal with.
    return bool(columns.numeric) and not (worded or gaps or any(map(_is_quantity, cells)))


def _names_are_numbers(row: Row, columns: _Columns, source: str) -> bool:
    """Tell whether a first row of numbers is a header, as 0,1,2 from pandas is, or say that it could be."""
    line, cells = row
    if len(cells) < len(columns.counts) or len(columns.rows) < 2:
        return False
    numbers = [cells[j].strip() for j in columns.numeric if is_number(cells[j])]
    if not all(number.isdigit() for number in numbers):
        return False
    counting = numbers == [str(k) for k in range(len(numbers))]
    fractions = any(
        not other[j].lstrip("-").isdigit() for other in columns.rows[1:] for j in columns.numeric[:2]
    )
    telling = len(columns.rows) >= (_ENOUGH_BESIDE_FRACTIONS if fractions else _ENOUGH_TO_RECUR)
    word = columns.lone_word(cells) if telling else None
    has_name = word is not None or len(numbers) < len(columns.numeric)
    if counting and fractions and len(numbers) + has_name > 2:
        return True
    if word is None and not (counting and len(numbers) > 2):
        return False
    reason = "it counts 0, 1, 2, ..." if word is None else f"no other row has {quote(word)}"
    raise InputError(
        f"{source}, line {line} could be column names or data: {reason}. Pass --header or --no-header."
    )


def _fit_header(header: Row, data: list[list[str]], width: int, source: str) -> Row:
    line, names = header
    firsts = [cells[0] for cells in data]
    counted = firsts == [str(k + 1) for k in range(len(firsts))]
    if (
        len(names) == width - 1
        and len(set(firsts)) == len(firsts)
        and (counted or not any(map(is_number, firsts)))
    ):
        return line, ["", *names]  # R writes no name above its row names.
    if len(names) < width or filled(names[width:]):
        raise InputError(
            f"{source}, line {line}: {len(names)} column names above rows of {width} cells. Add the missing "
            "names or cells; if numbers have decimal commas, separate the cells with semicolons."
        )
    return line, names[:width]
