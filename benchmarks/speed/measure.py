"""Clocks, a scale for memory, and the table that they fill."""

import multiprocessing
import resource
import sys
import time
import warnings
from contextlib import contextmanager

import numpy as np

#: A call is repeated up to this many times, within that many seconds, and its best time counts.
REPEATS, PATIENCE = 5, 2.0


def seconds(call, *arguments):
    times = []
    while len(times) < REPEATS and sum(times) < PATIENCE:
        start = time.perf_counter()
        with warnings.catch_warnings(action="ignore"):  # LinearSVC warns whenever it stops at its cap.
            call(*arguments)
        times.append(time.perf_counter() - start)
    return min(times)


@contextmanager
def new_process():
    # A spawned process would inherit this one's peak of memory.
    with multiprocessing.get_context("forkserver").Pool(1) as pool:
        pool.apply(time.time)  # Its start is no part of any measurement.
        yield pool


def seconds_within(limit, call, *arguments):
    """Return the time of a call that may take hours, or else `limit`, which is then a lower bound."""
    with new_process() as pool:
        try:
            return pool.apply_async(seconds, (call, *arguments)).get(limit + PATIENCE)
        except multiprocessing.TimeoutError:
            return limit


def peak_megabytes():
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)


def quality(model):
    """Return the largest float gap and proved width among a fitted model's certificates."""
    proved = model.certificate_ if isinstance(model.certificate_, tuple) else [model.certificate_]
    return max(abs(one.gap) for one in proved), max(one.objective.relative_width for one in proved)


def print_row(*cells):
    print(
        "|",
        " | ".join(f"{cell:.3g}" if isinstance(cell, float) else str(cell) for cell in cells),
        "|",
        flush=True,
    )


def print_head(title, *columns):
    print(f"\n### {title}\n")
    print_row(*columns)
    print_row(*["---"] * len(columns))


class Table:
    """Our time beside each peer's, in Markdown. A peer's time is None where it was not run."""

    def __init__(self, title, *peers):
        self.ratios = {peer: [] for peer in peers}
        print_head(title, "Case", "Ours, s", *(f"{peer}, s (ratio)" for peer in peers), "Gap", "Width")

    def add(self, case, model, ours, *theirs):
        cells = []
        for ratios, other in zip(self.ratios.values(), theirs, strict=True):
            cells.append("" if other is None else f"{other:.3g} ({other / ours:.1f})")
            ratios += [] if other is None else [other / ours]
        print_row(case, ours, *cells, *(f"{value:.0e}" for value in quality(model)))

    def close(self):
        for label, summary in (("Geometric mean", lambda r: np.exp(np.log(r).mean())), ("Worst", min)):
            print_row(
                f"**{label}**",
                "",
                *(f"**{summary(r):.1f}**" if r else "" for r in self.ratios.values()),
                "",
                "",
            )
