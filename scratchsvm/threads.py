"""Spread independent NumPy work over the cores, and leave the thread settings as they were found."""

import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import cache
from typing import Any, TypeVar

import numpy as np

Item = TypeVar("Item")
Value = TypeVar("Value")

_lock = threading.Lock()
_holders: list[tuple[Any, int]] = []


@cache
def _blas() -> Any:
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController().select(user_api="blas")


@contextmanager
def single_threaded_blas() -> Iterator[int]:
    """Hold BLAS to one thread and yield how many it had. The setting is global, so the last out restores it."""
    with _lock:
        if _holders:
            _holders.append(_holders[0])
        else:
            allowed = min((library.num_threads for library in _blas().lib_controllers), default=1)
            _holders.append((_blas().limit(limits=1), allowed))
        allowed = _holders[0][1]
    try:
        yield allowed
    finally:
        with _lock:
            limiter, _ = _holders.pop()
            if not _holders:
                limiter.restore_original_limits()


def thread_map(function: Callable[[Item], Value], items: Sequence[Item]) -> list[Value]:
    """Map over as many threads as BLAS is allowed, which is how users and joblib say how many to use."""
    if len(items) < 2:
        return [function(item) for item in items]
    errors = np.geterr()

    def run(item: Item) -> Value:
        with np.errstate(**errors):
            return function(item)

    with single_threaded_blas() as allowed, ThreadPoolExecutor(allowed) as pool:
        return list(pool.map(run, items))
