"""How commands hand over what they made."""

import os
import re
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Protocol

import typer

from qiskit_tdesign.errors import TDesignError
from qiskit_tdesign.runs.handover import handing_over
from qiskit_tdesign.runs.layout import PARTS_FILE, RUN_FILE
from qiskit_tdesign.storage import RESULT_SUFFIXES
from qiskit_tdesign.terminal import note

if TYPE_CHECKING:
    from qiskit_tdesign.results.report.result import Report
    from qiskit_tdesign.results.survey.result import Survey
    from qiskit_tdesign.results.sweep.result import Sweep

_SAVED_RESULT = re.compile(rb'"qiskit-tdesign/(report|survey|sweep|comparison)"')


class Printable(Protocol):
    """Anything that a command shows: it prints as text, and has a JSON form."""

    def to_json(self) -> str:
        """Return the JSON form."""


def check_outputs(
    outputs: Sequence[Path] | None,
    suffixes: Sequence[str] = RESULT_SUFFIXES,
    *,
    inputs: Sequence[Path | None] = (),
) -> None:
    """Refuse an --output that could not be written, before any work is spent on it."""
    for path in outputs or ():
        if path.suffix.lower() not in suffixes:
            raise TDesignError(f"--output must end in {', '.join(suffixes)}, not {path.name!r}.")
        if path.is_dir() or not path.parent.is_dir() or not os.access(path.parent, os.W_OK):
            raise TDesignError(
                f"Cannot write {path}. Name a file in a folder that you can write to."
            )
        if any(_holds(source, path) for source in filter(None, inputs)):
            raise TDesignError(f"--output would overwrite the input {path}. Choose another name.")


def show(result: Printable, *, as_json: bool, outputs: Sequence[Path] | None = None) -> None:
    """Print a result on standard output, and write it to each of `outputs` with its `save`."""
    refusals = []
    try:
        for path in outputs or ():
            try:
                result.save(path)  # type: ignore[attr-defined]
                note(f"Saved {path}")
            except TDesignError as error:  # The others may be on another disk.
                refusals.append(str(error))
    finally:
        # Last, since a closed pipe ends the command, and even if saving failed.
        print(result.to_json() if as_json else result, flush=True)
    if refusals:
        raise TDesignError(" ".join(refusals))


def show_run(
    result: "Report | Survey | Sweep", *, as_json: bool, outputs: Sequence[Path] | None
) -> None:
    """Like `show`, for the result of a run, which the same command resumes if this fails."""
    with handing_over(result.provenance.run_dir):
        show(result, as_json=as_json, outputs=outputs)


def require(report: "Report", order: int | None, *, up_to_noise: bool) -> None:
    """Exit with status 1 unless the report meets --require-order."""
    if order is not None and not report.meets_order(order, up_to_noise=up_to_noise):
        hint = " It is met with --up-to-noise." * report.meets_order(order, up_to_noise=True)
        note(f"Order {order} is not met{' up to noise' * up_to_noise}.{hint}")
        raise typer.Exit(1)


def _holds(source: Path, path: Path) -> bool:
    """Whether `path` is the input, or data in the input folder, as against an earlier report."""
    if not source.is_dir():
        return source.exists() and path.exists() and source.samefile(path)
    if path.suffix.lower() != ".json" or not path.resolve().is_relative_to(source.resolve()):
        return False
    if not path.exists():
        return path.name in (RUN_FILE, PARTS_FILE)
    with path.open("rb") as file:
        return not _SAVED_RESULT.search(file.read(100))
