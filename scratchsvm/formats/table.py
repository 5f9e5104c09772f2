"""Cut a text into the columns of a table, with the line number of every row."""

import csv
import re
from array import array
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain, islice

import numpy as np

from scratchsvm.arrays import Index
from scratchsvm.errors import InputError
from scratchsvm.formats.cells import evident_mark, is_number, tidy
from scratchsvm.formats.files import quote, visible
from scratchsvm.formats.layout import HASHED, Row, filled, find_layout, is_remark
from scratchsvm.limits import MAX_TABLE_CELLS, MAX_TABLE_COLUMNS

SEPARATORS = {"\t": "tabs", ";": "semicolons", ",": "commas", "|": "bars", " ": "spaces"}

#: The layout is judged on this many rows, or on fewer if they already hold `_SAMPLE_CHARACTERS`.
_SAMPLE_ROWS = 200
_SAMPLE_CHARACTERS = 100_000
#: Enough for any titles, a header and some data, however long the lines.
_FEWEST_SAMPLE_ROWS = 12
#: Rows held as separate cells at a time: few enough to be gone before the garbage collector looks at them.
_BATCH_ROWS = 128

_TOTAL = re.compile(r"(?i)(grand )?(totals?|sum) ?:?\s*")


@dataclass(frozen=True, eq=False)
class Table:
    """Columns of text, each one string with a cell on each line."""

    source: str
    names: tuple[str, ...]
    #: Whether the names come from the file. If not, they are "1", "2", ...
    named: bool
    columns: tuple[str, ...]
    lines: Index
    separator: str = ","
    notes: tuple[str, ...] = ()
    #: The decimal mark of the training file, if this table is to be read like one.
    usual_mark: str = "."

    def cells(self, column: int) -> list[str]:
        return self.columns[column].split("\n")

    def title(self, column: int) -> str:
        name = self.names[column]
        return f"column {quote(name)}" if self.named and name else f"column {column + 1}"

    def argument(self, column: int) -> str:
        """Return what to type after an option to mean this column: its number, unless its name is plain."""
        name = self.names[column]
        if not re.fullmatch(r"\w[\w .-]*", name):
            return str(column + 1)
        return f'"{name}"' if " " in name else name

    def place(self, row: int, column: int) -> str:
        return f"{self.source}, line {self.lines[row]}, {self.title(column)}"

    @cached_property
    def marks(self) -> set[str]:
        """The decimal marks that some column proves."""
        return {mark for column in self.columns if (mark := evident_mark(column))}

    def take(self, rows: Index) -> "Table":
        """Return the table with only these rows, of which there must be some."""
        if len(rows) == len(self.lines):
            return self
        columns = ("\n".join(np.array(self.cells(j), dtype=object)[rows]) for j in range(len(self.names)))
        return replace(self, columns=(*columns,), lines=self.lines[rows])


def parse_table(text: str, source: str, header: bool | None = None) -> Table:
    """Read a table. `header` says whether it has a row of column names; None finds out."""
    text = visible(text)
    sample = _sample(text)
    hint = re.match(r'"?sep=([\t;,| ])"?.*', text)
    separator = hint[1] if hint else _separator(sample, source)
    rows = _rows(text, separator, source)
    head = list(islice(rows, bool(hint), len(sample)))
    layout = find_layout(head, source, header)
    width, skipped = layout.width, list(layout.skipped)

    parts: list[list[str]] = [[] for _ in range(width)]
    lines = array("q")
    body = _data_rows(chain(head[layout.start :], rows), width, layout.header, skipped, source)
    while batch := list(islice(body, _BATCH_ROWS)):
        numbers, cell_rows = zip(*batch, strict=True)
        lines.extend(numbers)
        if len(lines) * width > MAX_TABLE_CELLS:
            raise InputError(f"{source} has more than {MAX_TABLE_CELLS:,} cells, the limit. Use a sample.")
        for part, cells in zip(parts, zip(*cell_rows, strict=True), strict=True):
            part.append("\n".join(cells))
    if not lines:
        advice = f" If line {layout.header[0]} is data, pass --no-header." if layout.header else ""
        raise InputError(f"{source} has no rows of data.{advice}")

    notes = [f"A table separated by {SEPARATORS[separator]}, with{'' if layout.header else 'out'} a header."]
    for reason in dict.fromkeys(reason for _, reason in skipped):
        notes.append(f"Left out {line_numbers([line for line, why in skipped if why == reason])}: {reason}.")
    names = _distinct(layout.header[1]) if layout.header else [str(j + 1) for j in range(width)]
    columns = tuple("\n".join(part) for part in parts)
    return Table(source, tuple(names), bool(layout.header), columns, np.array(lines), separator, tuple(notes))


def line_numbers(lines: list[int], most: int = 6) -> str:
    """Return "line 3" or "lines 3, 8, ... and 10 more"."""
    more = f" and {len(lines) - most:,} more" * (len(lines) > most)
    return f"line{'s' * (len(lines) > 1)} {', '.join(map(str, lines[:most]))}{more}"


def lines_of(text: str) -> Iterator[str]:
    """Yield lines one at a time, without the second copy of the text that splitting makes."""
    return (match[0] for match in re.finditer(r".*\n|.+", text))


def _sample(text: str) -> list[str]:
    sample: list[str] = []
    size = count = 0
    for line in lines_of(text):
        if line.strip():
            sample.append(line)
            size += len(line)
            count += not HASHED.match(line)
        if count >= (_SAMPLE_ROWS if size < _SAMPLE_CHARACTERS else _FEWEST_SAMPLE_ROWS):
            break
    return sample


def _separator(sample: list[str], source: str) -> str:
    """Of the separators that split most lines, take the one that frees the most numbers.

    The usual test, an equal count on every line, cannot tell that 5,1;3,5 holds two numbers and not three.
    """
    sample = [line for line in sample if not HASHED.match(line)]
    if any(line.count(separator) > MAX_TABLE_COLUMNS for line in sample for separator in "\t;,|"):
        raise InputError(f"{source} has more than {MAX_TABLE_COLUMNS:,} columns. Use LIBSVM's sparse format.")
    # The first lines may be titles, and long lines show their separator within their first part.
    sample = [re.sub(r'"[^"]*"', "0", line)[:500] for line in sample[len(sample) // 3 :]]

    def score(separator: str) -> tuple[int, int]:
        rows = [line.split(separator) for line in sample]
        return sum(map(is_number, chain.from_iterable(rows))), max(Counter(map(len, rows)).values())

    splitting = [each for each in "\t;,|" if 2 * sum(each in line for line in sample) >= len(sample) > 0]
    if splitting:
        return max(splitting, key=score) if len(splitting) > 1 else splitting[0]
    return " " if 2 * sum(len(line.split()) > 1 for line in sample) > len(sample) else ","


def _rows(text: str, separator: str, source: str) -> Iterator[Row]:
    """Yield each row that holds anything, with the number of its first line."""
    lines = lines_of(text)
    if separator == " ":
        lines = (" ".join(line.split()) + "\n" for line in lines)
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    line = 1
    unclosed = "a quotation mark opens a cell and is not closed on that row. Close it or remove it."
    try:
        for cells in reader:
            if reader.line_num > line:
                later_lines = (later for cell in cells for later in cell.split("\n")[1:])
                if any(later.count(separator) >= max(len(cells) - 1, 1) for later in later_lines):
                    raise InputError(f"{source}, line {line}: {unclosed}")
            if cells and (reader.line_num > line or "\n" in cells[-1]):
                cells = [cell.replace("\n", " ") for cell in cells]
            if separator == " " and cells[:1] == ["#"]:  # The mark of a comment, or of NumPy's header.
                cells = [" ".join(cells[:2]), *cells[2:]]
            if any(map(str.strip, cells)):
                yield line, cells
            line = reader.line_num + 1
    except csv.Error as error:
        raise InputError(f"{source}, line {line}: a cell is too long, or {unclosed}") from error


def _data_rows(
    rows: Iterator[Row], width: int, header: Row | None, skipped: list[tuple[int, str]], source: str
) -> Iterator[Row]:
    """Yield the rows cut to `width`, adding to `skipped` those that are plainly not data."""
    names = header[1] if header else None
    #: Rows that are a footer if nothing follows them, and data otherwise.
    pending: list[Row] = []
    seen_total = False
    for line, cells in rows:
        first = cells[0]
        if (
            first[-1:].isdigit()
            and first[0] != "#"
            and len(cells) == width
            and cells != names
            and not pending
        ):
            yield line, cells  # Nearly every row: spare it the tests below.
        elif is_remark(cells, width):
            skipped.append((line, "a comment"))
        elif cells[:width] == names:
            skipped.append((line, "the header again"))
        elif not seen_total and (_TOTAL.fullmatch(first) or _is_footnote(cells, width)):
            pending.append((line, cells))
        else:
            if pending:
                seen_total = any(_TOTAL.fullmatch(row[1][0]) for row in pending)
                yield from (_cut(row, width, source) for row in pending)
                pending.clear()
            yield (line, cells) if len(cells) == width else _cut((line, cells), width, source)
    if sum(bool(_TOTAL.fullmatch(cells[0])) for _, cells in pending) > 1:  # A value that recurs is data.
        yield from (_cut(row, width, source) for row in pending)
    else:
        skipped += [(line, "a total or a note below the table") for line, _ in pending]


def _is_footnote(cells: list[str], width: int) -> bool:
    if width == 1 or (len(cells) > 1 and (cells[1] or width == 2)):
        return False
    return filled(cells) == 1 and bool(cells[0]) and not is_number(cells[0])


def _cut(row: Row, width: int, source: str) -> Row:
    line, cells = row
    if len(cells) < width or filled(cells[width:]):
        advice = (
            "Complete it or delete it"
            if len(cells) < width
            else "Put quotes around a cell that holds the separator"
        )
        raise InputError(
            f"{source}, line {line}: {len(cells)} cells where other rows have {width}. {advice}."
        )
    return line, cells[:width]


def _distinct(header: list[str]) -> list[str]:
    """Return the column names, numbering those that repeat."""
    names = [tidy(cell) for cell in header]
    names[0] = re.sub(r"^# ?(?=\w+$)", "", names[0])  # As numpy.savetxt writes a header.
    counts = Counter(names)
    return [f"{name} ({j + 1})" if name and counts[name] > 1 else name for j, name in enumerate(names)]
