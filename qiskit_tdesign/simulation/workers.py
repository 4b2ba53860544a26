"""Sharing out independent tasks."""

from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

import numba

from qiskit_tdesign.checks import whole_number

Task = TypeVar("Task")
Result = TypeVar("Result")

MAX_THREADS = 1024


def check_threads(threads: int | None) -> int:
    """Return the threads to use: by default every available core, or NUMBA_NUM_THREADS."""
    if threads is None:
        return int(numba.config.NUMBA_NUM_THREADS)
    return whole_number("threads", threads, 1, MAX_THREADS)


def map_in_threads(
    function: Callable[[Task], Result], tasks: Iterable[Task], threads: int
) -> Iterator[Result]:
    """Yield the result of each task, in order."""
    if threads == 1:
        yield from map(function, tasks)
        return
    with ThreadPoolExecutor(threads) as pool:
        yield from pool.map(function, tasks)
