"""What the benchmarks share: timing a call, and printing a table."""

import gc
import time
from collections.abc import Callable, Iterable, Sequence


def best_seconds(
    call: Callable[[], object], *, repeats: int = 3, clock: Callable[[], float] = time.process_time
) -> float:
    """Return the shortest of several runs, in CPU time unless given another clock."""
    times = []
    for _ in range(repeats):
        gc.collect()
        start = clock()
        call()
        times.append(clock() - start)
    return min(times)


def print_table(headings: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Print a Markdown table, each row as soon as it is ready."""
    print("| " + " | ".join(headings) + " |\n" + "|---" * len(headings) + "|")
    for row in rows:
        print("| " + " | ".join(map(str, row)) + " |", flush=True)
