"""Progress of long work, on a terminal or in a notebook and nowhere else."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from datetime import timedelta

_showing: ContextVar[bool] = ContextVar("showing_progress", default=False)


@contextmanager
def progress(description: str, total: int) -> Iterator[Callable[[int], None]]:
    """Yield a function that advances a bar by a number of steps. Only the outermost bar shows."""
    in_notebook = type(sys.stdout).__module__.startswith("ipykernel")
    if not total or _showing.get() or not (in_notebook or sys.stderr.isatty()):
        yield lambda steps: None
        return
    token = _showing.set(True)
    try:
        with (_notebook_bar if in_notebook else _terminal_bar)(description, total) as advance:
            yield advance
    finally:
        _showing.reset(token)


@contextmanager
def _terminal_bar(description: str, total: int) -> Iterator[Callable[[int], None]]:
    from rich.console import Console
    from rich.markup import escape
    from rich.progress import Progress

    with Progress(console=Console(stderr=True), transient=True, redirect_stdout=False) as bar:
        task = bar.add_task(escape(description), total=total)
        yield lambda steps: bar.advance(task, steps)


@contextmanager
def _notebook_bar(description: str, total: int) -> Iterator[Callable[[int], None]]:
    # Rich's bar would need ipywidgets here; a line that rewrites itself needs nothing.
    done, started = 0, time.monotonic()

    def advance(steps: int) -> None:
        nonlocal done
        done += steps
        left = timedelta(seconds=round((time.monotonic() - started) * (total / max(done, 1) - 1)))
        print(f"\r{description}: {done:,} of {total:,}, {left} left ", end="", flush=True)

    try:
        yield advance
    finally:
        print("\r" + " " * (len(description) + 60), end="\r", flush=True)
