"""Finding the run that a repeated call carries on, and saying how to carry on one that stops."""

import re
import secrets
import shlex
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from pathlib import Path

from qiskit_tdesign.errors import TDesignError
from qiskit_tdesign.runs.store import RunDirectory, as_path, holds_run, shareable
from qiskit_tdesign.storage import PathLike
from qiskit_tdesign.terminal import note

DEFAULT_PARENT = Path("tdesign-runs")

_REPORTED = ".reported"


def default_path(backend: str) -> Path:
    """Return a new run's place when the user names none."""
    name = re.sub(r"\W+", "_", backend)[:40]
    return DEFAULT_PARENT / f"{datetime.now(UTC):%Y%m%d-%H%M%S}-{name}-{secrets.token_hex(3)}"


def default_runs(backend: str) -> Iterator[RunDirectory]:
    """Yield a backend's readable runs in the default place, the latest first."""
    for file in sorted(DEFAULT_PARENT.glob("*/run.json"), reverse=True):
        try:
            run = RunDirectory.open(file)
        except TDesignError:
            continue
        if run.record.backend == backend:
            yield run


def is_open(run: RunDirectory, *, waits: bool) -> bool:
    """Whether a call that `waits` for a report, or one that only submits, has work left here."""
    return run.lacks_work() or (waits and (run.awaits_jobs() or not was_reported(run.path)))


def was_reported(folder: Path) -> bool:
    """Whether a report on the run or sweep in `folder` has been handed over."""
    return (folder / _REPORTED).exists()


@contextmanager
def reporting(run_dir: PathLike | None) -> Iterator[None]:
    """Hold a run open while its report is made, so that a failure here is not paid for again."""
    if run_dir is None:
        yield
        return
    folder = as_path(run_dir)
    with suppress(OSError):  # A read-only run can still be reported on.
        (folder / _REPORTED).unlink(missing_ok=True)
    way_on = f"To finish: {collect_command(folder)}" if holds_run(folder) else repeat_hint(folder)
    with carrying_on(f"The counts are kept. {way_on}"):
        yield
    with suppress(OSError):
        (folder / _REPORTED).touch()


@contextmanager
def carrying_on(way_on: str) -> Iterator[None]:
    """Add the way to carry on to whatever stops the work."""
    try:
        yield
    except TDesignError as error:
        raise TDesignError(f"{error} {way_on}") from error
    except KeyboardInterrupt:
        note(f"Interrupted. {way_on}")
        raise
    except Exception as error:
        error.add_note(way_on)
        raise


def announce(folder: Path, *, resuming: bool) -> None:
    """Say where a paid run is kept."""
    note(
        f"Resuming the same run in {folder}, so that nothing is paid for twice."
        if resuming
        else f"This run is kept in {folder}."
    )


def collect_command(folder: Path) -> str:
    """Return the command that finishes a run."""
    return f"qiskit-tdesign collect {shlex.quote(shareable(folder))}"


def repeat_hint(folder: Path) -> str:
    """Return the way to finish what `collect` cannot."""
    return f"Repeating the call resumes it in {folder}."
