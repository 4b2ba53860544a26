"""Handing a run's result over, and saying how to carry on if that or anything before it fails."""

import shlex
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from qiskit_tdesign.errors import TDesignError
from qiskit_tdesign.runs.layout import REPORTED
from qiskit_tdesign.terminal import note


@contextmanager
def handing_over(run_dir: str | Path | None) -> Iterator[None]:
    """Hold a run open until the user has its result, so that a failure is not paid for again."""
    if not run_dir:
        yield
        return
    folder = Path(run_dir).expanduser().absolute()
    with suppress(OSError):  # A read-only run can still be reported on.
        (folder / REPORTED).unlink(missing_ok=True)
    with carrying_on(f"The counts are kept. To finish: {collect_command(folder)}"):
        yield
    with suppress(OSError):
        (folder / REPORTED).touch()


@contextmanager
def carrying_on(way_on: str) -> Iterator[None]:
    """Add the way to carry on, if there is one, to whatever stops the work."""
    try:
        yield
    except BaseException as error:
        if way_on and isinstance(error, TDesignError):
            raise TDesignError(f"{error} {way_on}") from error
        if way_on and isinstance(error, KeyboardInterrupt):
            note(f"Interrupted. {way_on}")
        elif way_on:
            error.add_note(way_on)
        raise


def collect_command(folder: Path) -> str:
    """Return the command that finishes a run."""
    return f"qiskit-tdesign collect {shlex.quote(shareable(folder))}"


def shareable(folder: Path) -> str:
    """Return the path for reports, which are shared: without the user's own folders in it."""
    for base, name in ((Path.cwd(), ""), (Path.home(), "~")):
        if base != base.parent and folder.is_relative_to(base):
            return str(Path(name, folder.relative_to(base)))
    return str(folder)
