"""The suites: `standard`, which every sound implementation passes, and `hard`, the numerical extremes."""

import zlib
from dataclasses import replace
from functools import lru_cache
from numbers import Integral

from scratchsvm.errors import InputError
from scratchsvm.formats.files import listing, quote
from scratchsvm.testing.case import Case
from scratchsvm.testing.suites import classification, hard, oddities, variants

SUITES = ("standard", "hard", "all")


@lru_cache(maxsize=4)
def _cases(suite: str, seed: int) -> tuple[Case, ...]:
    if suite == "all":
        return _cases("standard", seed) + _cases("hard", seed)
    if suite == "hard":
        made = [replace(case, extreme=True) for case in hard.cases()]
    else:
        made = [*classification.cases(), *oddities.cases(), *variants.kernels(), *variants.essentials()]
        made += [*variants.formulations(), *variants.regression(), *variants.ranges()]
        made += variants.random_problems(seed)
    return tuple(case if case.name.startswith("seed-") else _seeded(case, seed) for case in made)


def _seeded(case: Case, seed: int) -> Case:
    return replace(case, seed=zlib.crc32(f"{seed} {case.name}".encode()) % 10_000)


def cases(suite: str = "standard", seed: int = 0) -> tuple[Case, ...]:
    """Return a suite. `seed` draws the cases named `random`, and the seeds that are sent to the subject."""
    if suite not in SUITES:
        raise InputError(f"There is no suite {quote(suite)}. Choose from {listing(SUITES)}.")
    if not isinstance(seed, Integral) or not 0 <= seed < 2**32:
        raise InputError(f"seed must be a whole number from 0 to {2**32 - 1}; got {seed!r}.")
    return _cases(suite, int(seed))
