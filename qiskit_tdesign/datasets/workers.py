"""Sharing out independent tasks on an executor or on a Dask cluster."""

from collections.abc import Callable, Generator, Iterator
from concurrent.futures import (
    FIRST_COMPLETED,
    BrokenExecutor,
    CancelledError,
    Executor,
    Future,
    wait,
)
from contextlib import contextmanager
from itertools import islice
from typing import Any, Protocol, TypeVar, runtime_checkable

from qiskit_tdesign.errors import TDesignError

Task = TypeVar("Task")
Result = TypeVar("Result")

# Enough to keep a few hundred cores busy, and few enough that their results fit in memory.
_TASKS_IN_FLIGHT = 256
_RESUME = "Run the same call again: with a path, it goes on from what was finished."


@runtime_checkable
class DaskClient(Protocol):
    """A `distributed.Client`."""

    def get_executor(self, *, pure: bool) -> Executor:
        """Return an executor that runs on the cluster."""


ExecutorLike = Executor | DaskClient | str


def map_on_executor(
    function: Callable[[Task], Result], tasks: Iterator[Task], executor: Executor
) -> Generator[tuple[Task, Result], None, None]:
    """Yield each task with its result as soon as it is done. Closing cancels the rest."""
    running: dict[Future[Result], Task] = {}
    try:
        while True:
            for task in islice(tasks, _TASKS_IN_FLIGHT - len(running)):
                running[executor.submit(function, task)] = task
            if not running:
                return
            done = wait(running, return_when=FIRST_COMPLETED).done
            # Successes first, so that a failure loses none of them.
            for future in sorted(done, key=lambda each: each.cancelled() or bool(each.exception())):
                yield running.pop(future), future.result()
    except (BrokenExecutor, CancelledError) as error:
        raise TDesignError(f"The workers were lost ({error!r}). {_RESUME}") from error
    finally:
        for future in running:
            future.cancel()


@contextmanager
def open_executor(executor: ExecutorLike | None) -> Iterator[Executor | None]:
    """Yield `executor` as a plain one. Only a connection that is opened here is closed here."""
    if executor is None or isinstance(executor, Executor):
        yield executor
    elif isinstance(executor, DaskClient) or (isinstance(executor, str) and executor.strip()):
        with _dask_executor(executor) as cluster:
            yield cluster
    else:
        raise TDesignError(
            "executor must be a concurrent.futures executor, a Dask client or a scheduler's "
            f'address such as "tcp://127.0.0.1:8786", not {executor!r}.'
        )


@contextmanager
def _dask_executor(cluster: DaskClient | str) -> Iterator[Executor]:
    try:
        from distributed import Client, KilledWorker
    except ImportError as error:
        raise TDesignError(
            'A scheduler needs Dask: run pip install ".[cluster]" in a clone of qiskit-tdesign.'
        ) from error
    try:
        client: Any = Client(cluster, set_as_default=False) if isinstance(cluster, str) else cluster
    except (OSError, ValueError) as error:
        raise TDesignError(
            f"Cannot reach a Dask scheduler at {cluster!r} ({error}). Start one with "
            "`dask scheduler`, and give the address that it prints."
        ) from error
    try:
        yield client.get_executor(pure=False)
    except KilledWorker as error:
        raise TDesignError(f"One task's workers died again and again. {_RESUME}") from error
    finally:
        if client is not cluster:
            client.close()
