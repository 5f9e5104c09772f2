"""A comparison as tables and notes."""

from collections.abc import Sequence
from typing import Any

from scratchsvm.result import Result
from scratchsvm.rounding import Interval
from scratchsvm.summary import digits_of
from scratchsvm.teaching.document import Block, Document, Heading, Table, Verbatim
from scratchsvm.teaching.entry import Entry
from scratchsvm.teaching.words import counted, name_of

#: Enough to see where a good answer and a proved one part, and few enough for 80 columns.
DIGITS = 10
UNDERFLOW = 1e-290
PROVED = ("solver", "status", "lower bound", "upper bound", "proved gap", "distance")
LOCAL = ("solver", "status", "dual value reached")
FOUND = ("solver", "KKT violation", "margin", "support (bound)", "steps", "time")

_STOPS = {
    "budget": "ran out of steps",
    "stalled": "gave up after finding no way to gain",
    "unbounded": "found the dual unbounded",
}


def report(reference: Result, entries: Sequence[Entry], pairs: bool) -> Document:
    blocks: list[Block] = [Verbatim(reference.problem)]
    several = len(reference.fits) > 1
    for k, fit in enumerate(reference.fits) if pairs and several else ():
        blocks.append(Heading(Verbatim(" against ".join(map(name_of, fit.classes)))))
        blocks += _tables([entry.pair(k) for entry in entries])
    if not (pairs and several):
        blocks += _tables(entries)
    blocks += _key(entries, 1 if pairs else len(reference.fits))
    # The reference's notes are about the problem. Pairs often share one, so each is said once.
    notes = list(dict.fromkeys(note for fit in reference.fits for note in fit.notes))
    return Document([*blocks, *map(Verbatim, notes[:5]), *_remarks(entries)])


def _key(entries: Sequence[Entry], pairs: int) -> list[Block]:
    key = []
    if any(entry.objective for entry in entries):
        key.append(
            "Each answer proves that the optimal objective lies between its bounds. The distance is a proved bound "
            "on `|w - w*| / |w*|`. An answer is optimal if it proves the objective to 9 digits, and `w` and `b` "
            "to 6, by itself."
        )
    if pairs > 1:
        key.append(f"The {pairs} pairs of classes are added up; of errors and margins the worst is shown.")
    return [" ".join(key)] if key else []


def _tables(entries: Sequence[Entry]) -> list[Block]:
    proved, found = [], []
    # With no optimum to bound, what tells the answers apart is the local peak that each has climbed.
    local = any(entry.status == "nonconvex" for entry in entries)
    for entry in entries:
        name, figures, objective = entry.name, entry.figures(), entry.objective
        ends = _ends(objective) if objective else ["-", "-"]
        cells = [*ends, _small(figures["proved_gap"]), _small(figures["relative_distance"])]
        if local:
            cells = ["-" if figures["dual_value"] is None else f"{figures['dual_value']:.{DIGITS}g}"]
        proved.append([name, entry.status, *cells])
        if entry.fits:
            support = "{support_vectors} ({bound_support_vectors})".format(**figures)
            found.append(
                [
                    name,
                    _small(figures["kkt_violation"]),
                    "-" if figures["margin"] is None else f"{figures['margin']:.6g}",
                    "-" if figures["support_vectors"] is None else support,
                    f"{figures['steps']:,}",
                    _duration(figures["seconds"]),
                ]
            )
    return [
        Table(LOCAL if local else PROVED, proved, left=2),
        *([Table(FOUND, found, left=1)] if found else []),
    ]


def _ends(objective: Interval) -> list[str]:
    ends = float(objective.lower), float(objective.upper)
    # A bound of zero comes out as the allowance for underflow, whose digits mean nothing.
    return [digits_of(*ends, DIGITS if abs(end) > UNDERFLOW else 1)[k] for k, end in enumerate(ends)]


def _small(value: Any) -> str:
    """Write one digit, rounded up so that a bound stays a bound."""
    if value is None:
        return "-"
    return f"{float(digits_of(float(value), float(value), 1)[1]):.0e}" if value else "0"


def _duration(seconds: float) -> str:
    return f"{1000 * seconds:.0f} ms" if seconds < 1 else f"{seconds:.1f} s"


def _remarks(entries: Sequence[Entry]) -> list[Block]:
    who: dict[str, list[str]] = {}
    for entry in entries:
        ended = [
            fit.effort for fit in entry.fits if fit.effort.stop != "converged" and fit.status != "optimal"
        ]
        if entry.reason:
            who.setdefault(f"declined: {entry.reason}", []).append(entry.name)
        elif ended:
            where = f" on {counted(len(ended), 'pair')}" * (len(entry.fits) > 1)
            who.setdefault(f"{_STOPS[ended[0].stop]}{where}.", []).append(entry.name)
    return [
        Verbatim(f"{' and '.join(', '.join(names).rsplit(', ', 1))} {what}") for what, names in who.items()
    ]
