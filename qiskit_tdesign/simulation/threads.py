"""Sharing out independent tasks among threads."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

import numba

from qiskit_tdesign.checks import whole_number
from qiskit_tdesign.simulation.kernels.lanes import LANES

Task = TypeVar("Task")
Result = TypeVar("Result")

MAX_THREADS = 1024
_TASKS_PER_THREAD = 8
_BYTES_FOR_THREADS = 2**29


def check_threads(threads: int | None) -> int:
    """Return the threads to use: by default every available core, or NUMBA_NUM_THREADS."""
    if threads is None:
        return int(numba.config.NUMBA_NUM_THREADS)
    return whole_number("threads", threads, 1, MAX_THREADS)


def threads_for(cells: int, threads: int) -> int:
    """Return `threads`, or fewer if their batches of so many floats a circuit take much memory."""
    return min(threads, max(_BYTES_FOR_THREADS // (4 * LANES * cells) - 1, 1))


def map_in_threads(
    function: Callable[[Task], Result], tasks: Iterable[Task], threads: int
) -> Iterator[Result]:
    """Yield the result of each task in order, taking only a few tasks ahead."""
    if threads == 1:
        yield from map(function, tasks)
        return
    pool = ThreadPoolExecutor(threads)
    running: deque[Future[Result]] = deque()
    try:
        for task in tasks:
            running.append(pool.submit(function, task))
            if len(running) > _TASKS_PER_THREAD * threads:
                yield running.popleft().result()
        while running:
            yield running.popleft().result()
    finally:
        pool.shutdown(cancel_futures=True)
