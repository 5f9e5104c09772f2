"""A small document that can be written as terminal text, Markdown, LaTeX or HTML.

Mathematics is written once, as plain text between backticks: `alpha_1 = 3/4`, `sum_i`, `<=`. Anything that
came from a user is a `Verbatim`, and is never read as markup in any format.
"""

import re
import textwrap
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from html import escape

from scratchsvm.formats.files import printable

#: The characters in a line of the terminal, and of a printed page.
WIDTH, PAGE_WIDTH = 80, 92


class Verbatim(str):
    """Text that is shown exactly as it is."""


@dataclass(frozen=True)
class Heading:
    text: str


@dataclass(frozen=True)
class Formulas:
    """Displayed lines, each a few words (or none) and then mathematics."""

    lines: Sequence[tuple[str, str]]


@dataclass(frozen=True)
class Table:
    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    left: int = 0  # So many columns are words, and stand on the left; the rest are numbers.


#: A plain string is a paragraph.
Block = str | Heading | Formulas | Table

_NAMES = re.compile(
    r"(?<![A-Za-z])(alpha|xi|mu|eta|epsilon|gamma|nu|rho|phi|sum|max|min|exp|tanh)(?![A-Za-z])"
)
_SIGNS = {
    "<=": r"\le ",
    ">=": r"\ge ",
    "~": r"\approx ",
    " . ": r" \cdot ",
    " * ": r" \times ",
    "inf": r"\infty",
}
_SIGNS |= {"<": r"\lt ", ">": r"\gt ", "(": r"\left(", ")": r"\right)"}
_LATEX_SPECIAL = {c: "\\" + c for c in "#$%&_{}"} | {
    "\\": r"\textbackslash{}",
    "^": r"\textasciicircum{}",
    "~": r"\textasciitilde{}",
    "[": "{[}",
    "]": "{]}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "-": "{-}",
    "*": "{*}",
    "`": r"\`{}",
}
_PREAMBLE = r"""\documentclass{article}
\usepackage[margin=2cm]{geometry}
\usepackage{amsmath,longtable}
\providecommand{\lt}{<}\providecommand{\gt}{>}
\setlength{\parindent}{0pt}\setlength{\parskip}{6pt}\renewcommand{\arraystretch}{1.4}
\setcounter{LTchunksize}{1100}\allowdisplaybreaks
\begin{document}
"""


def _tex(math: str) -> str:
    math = re.sub(r"([_^])(\w[\d,]*\d|ij|ii|jj)(?![A-Za-z])", r"\1{\2}", math)
    math = re.sub(r"(?<![\d.])(\d+)/(\d+)(?![\d.])", r"\\tfrac{\1}{\2}", math)
    math = re.sub(r"(\d)e([-+])0*(\d+)", lambda m: rf"{m[1]}\cdot 10^{{{m[2].strip('+')}{m[3]}}}", math)
    math = re.sub(r"\|([^|]+)\|", r"\\lVert \1\\rVert ", math)
    math = re.sub(r"sqrt\(([^()]*)\)", r"\\sqrt{\1}", math)
    for sign, command in _SIGNS.items():
        math = math.replace(sign, command)
    return _NAMES.sub(r"\\\1", math).replace(",  ", r",\quad ").strip()


def _latex_words(text: str) -> str:
    # pdflatex stops at a letter that it has no font for, so those are written as their code points.
    return "".join(_LATEX_SPECIAL.get(c, c if c < "\x80" or _latin(c) else f"U+{ord(c):04X}") for c in text)


def _latin(c: str) -> bool:
    return "\xc0" <= c <= "\xff" and c not in "\xd0\xde\xf0\xfe"


def _code_span(text: str) -> str:
    """Markdown leaves alone what stands between longer runs of backticks than it holds."""
    fence = "`" * (1 + max(map(len, re.findall("`+", text)), default=0))
    return f"{fence} {text} {fence}" if text.strip() else ""


def _inline(
    text: str, verbatim: Callable[[str], str], words: Callable[[str], str], math: Callable[[str], str]
) -> str:
    if isinstance(text, Verbatim):
        return verbatim(printable(text))
    return "".join(math(part) if k % 2 else words(part) for k, part in enumerate(text.split("`")))


def _plain(text: str) -> str:
    return _inline(text, str, str, str)


def _markdown(text: str) -> str:
    return _inline(
        text, _code_span, lambda words: re.sub(r"([\\*_<$])", r"\\\1", words), lambda m: f"${_tex(m)}$"
    )


def _latex(text: str) -> str:
    return _inline(text, _latex_words, _latex_words, lambda math: f"${_tex(math)}$")


def _pieces(math: str, width: int) -> list[str]:
    """Break a long formula before a sign or after a comma, outside all brackets."""
    lines, term = [""], ""
    for part in re.split(r"(?= [-+=] )|(?<=,)(?= )", math):
        term += part
        if term.count("(") == term.count(")"):
            if lines[-1] and len(lines[-1] + term) > width:
                lines.append("")
            lines[-1], term = lines[-1] + term, ""
    return [line.strip() for line in lines]


def _aligned(formulas: Formulas) -> str:
    rows = [
        (rf"&\text{{{_latex_words(words)}}}\quad &&" if words and not k else "& &&")
        + r"\quad " * bool(k)
        + _tex(piece)
        for words, math in formulas.lines
        for k, piece in enumerate(_pieces(math, WIDTH))
    ]
    return " \\\\\n".join(rows)


def _widths(table: Table) -> list[int]:
    return [
        max(len(_plain(cell)) for cell in column) for column in zip(table.header, *table.rows, strict=True)
    ]


def _narrowed(table: Table, width: int) -> Iterator[Table]:
    """Columns that do not fit go on in a further table, which repeats the first."""
    widths, parts = _widths(table), [[0]]
    for k in range(1, len(widths)):
        if len(parts[-1]) > 1 and sum(widths[c] + 2 for c in parts[-1]) + widths[k] > width:
            parts.append([0])
        parts[-1].append(k)
    for part in parts:
        header, *rows = ([row[k] for k in part] for row in (table.header, *table.rows))
        yield Table(header, rows, sum(k < table.left for k in part))


def _text_table(table: Table) -> str:
    widths = _widths(table)
    pads = [str.ljust if k < table.left else str.rjust for k in range(len(widths))]
    return "\n".join(
        "  ".join(
            pad(_plain(cell), width) for pad, cell, width in zip(pads, row, widths, strict=True)
        ).rstrip()
        for row in (table.header, ["-" * width for width in widths], *table.rows)
    )


def _text(block: Block) -> str:
    if isinstance(block, Heading):
        return f"{_plain(block.text)}\n{'=' * min(len(_plain(block.text)), WIDTH)}"
    if isinstance(block, Table):
        return "\n\n".join(map(_text_table, _narrowed(block, WIDTH)))
    if isinstance(block, str):
        # A formula is kept on one line.
        joined = _inline(block, str, str, lambda math: math.replace(" ", "\0"))
        return textwrap.fill(joined, WIDTH, break_long_words=False, break_on_hyphens=False).replace("\0", " ")
    indent = 4 + max(len(words) + 2 * bool(words) for words, _ in block.lines)
    return "\n".join(
        (" " * (indent + 2) if k else f"    {words}".ljust(indent)) + piece
        for words, math in block.lines
        for k, piece in enumerate(_pieces(math, WIDTH - indent - 2))
    )


def _markdown_block(block: Block) -> str:
    if isinstance(block, Heading):
        return f"## {_markdown(block.text)}"
    if isinstance(block, Formulas):
        return f"$$\n\\begin{{aligned}}\n{_aligned(block)}\n\\end{{aligned}}\n$$"
    if isinstance(block, str):
        return _markdown(block)
    rows = [[_markdown(cell).replace("|", r"\|") for cell in row] for row in (block.header, *block.rows)]
    rows.insert(1, [":--" if k < block.left else "--:" for k in range(len(block.header))])
    return "\n".join(f"| {' | '.join(row)} |" for row in rows)


def _latex_block(block: Block) -> str:
    if isinstance(block, Heading):
        return rf"\subsection*{{{_latex(block.text)}}}"
    if isinstance(block, Formulas):
        return f"\\begin{{alignat*}}{{2}}\n{_aligned(block)}\n\\end{{alignat*}}"
    if isinstance(block, str):
        return _latex(block)
    return "\n\n".join(map(_latex_table, _narrowed(block, PAGE_WIDTH)))


def _latex_table(table: Table) -> str:
    head, *rows = (" & ".join(map(_latex, row)) + r" \\" for row in (table.header, *table.rows))
    columns = ("l" * table.left).ljust(len(table.header), "r")
    return "\n".join([rf"\begin{{longtable}}{{{columns}}}", head, r"\hline", *rows, r"\end{longtable}"])


def _html(block: Block) -> str:
    if isinstance(block, Heading):
        return f"<h3>{escape(_plain(block.text))}</h3>"
    if isinstance(block, Formulas):
        return f"<pre>{escape(_text(block))}</pre>"
    if isinstance(block, str):
        return f"<p>{escape(_plain(block))}</p>"

    def row(cells: Sequence[str], tag: str) -> str:
        sides = ("left" if k < block.left else "right" for k in range(len(cells)))
        return "".join(f'<{tag} style="text-align: {next(sides)}">{escape(_plain(c))}</{tag}>' for c in cells)

    body = "".join(f"<tr>{row(cells, 'td')}</tr>" for cells in block.rows)
    head = f"<thead><tr>{row(block.header, 'th')}</tr></thead>"
    return f'<div style="overflow-x: auto"><table>{head}<tbody>{body}</tbody></table></div>'


@dataclass(frozen=True, repr=False)
class Document:
    blocks: Sequence[Block]

    def text(self) -> str:
        return "\n\n".join(map(_text, self.blocks))

    def markdown(self) -> str:
        return "\n\n".join(map(_markdown_block, self.blocks))

    def latex(self) -> str:
        """Return a whole document, ready for pdflatex."""
        return _PREAMBLE + "\n\n".join(map(_latex_block, self.blocks)) + "\n\\end{document}"

    def html(self) -> str:
        return "\n".join(map(_html, self.blocks))
