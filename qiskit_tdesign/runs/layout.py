"""Where a run keeps each thing. This part of the store loads fast, for those who only read counts.

run.json            the request, and the plan of its jobs
jobs/0000.qpy, .npz one job's circuits, and their angles, flips, qubits and ideal output
jobs/0000.json      each time that job was sent, and what became of it
counts/*.json       finished counts, named by their first circuit
.submitted          present once `submit` has returned the folder
.reported           present once a report on the counts has been handed over

With several patches, patch-00/ and so on each hold a patch's counts/ and a run.json of their own.
A run in parts has sweep-run.json, and a folder like this one for each part.
"""

import json
import os
import re
from pathlib import Path

from qiskit_tdesign.checks import whole_number
from qiskit_tdesign.errors import TDesignError, located
from qiskit_tdesign.storage import Format

RUN_FORMAT = Format("run", 1)
RUN_FILE, PARTS_FILE = "run.json", "sweep-run.json"
SUBMITTED, REPORTED = ".submitted", ".reported"
# A part's folder is named by this and a number.
PART_PREFIX = "value_"
PART_NAME = re.compile(rf"{PART_PREFIX}-?\d+(\.\d+)?(e[-+]\d+)?")
DEFAULT_PARENT = Path("tdesign-runs")

_MOST_RECORD_BYTES = 2**26


def holds(folder: Path, name: str) -> bool:
    """Whether a folder has a file of this name."""
    return os.path.isfile(folder / name)  # noqa: PTH113  (Path's raises on a long name.)


def job_file(folder: Path, job: int, suffix: str) -> Path:
    """Return the path of one of a job's files."""
    return folder / "jobs" / f"{job:04}{suffix}"


def counts_file(folder: Path, patch: int | None, start: int) -> Path:
    """Return the path of some counts. `patch` is None in a run with only one."""
    return folder / ("" if patch is None else f"patch-{patch:02}") / "counts" / f"{start:09}.json"


def saved_counts(path: Path) -> tuple[list[Path], int] | None:
    """Return a run's files of counts and its number of circuits, or None if `path` is no run."""
    folder = path.parent if path.name == RUN_FILE else path
    if holds(folder, PARTS_FILE):
        raise TDesignError(
            f"{folder} holds a sweep, whose values are not to be pooled. Use collect for them all, "
            "or analyse one value's folder."
        )
    file = folder / RUN_FILE
    if not holds(folder, RUN_FILE) or file.stat().st_size > _MOST_RECORD_BYTES:
        return None
    try:
        record = json.loads(file.read_bytes())
    except (ValueError, RecursionError):
        return None
    if not RUN_FORMAT.names(record):
        return None
    RUN_FORMAT.check(record, file)
    if counts_file(folder, 0, 0).parent.parent.is_dir():
        raise TDesignError(
            f"{folder} holds a run on several patches, which are not to be pooled. Use collect for "
            "them all, or analyse one folder such as patch-00."
        )
    with located(file):
        planned = whole_number("num_circuits", record.get("num_circuits"), 1)
    return list(counts_file(folder, None, 0).parent.glob("[!.]*.json")), planned


def check_vacant(folder: Path) -> None:
    """Refuse a folder with files in it, other than what a run leaves before its run.json."""
    try:
        entries = list(folder.iterdir()) if folder.is_dir() else []
    except OSError as error:
        raise TDesignError(f"Cannot use {folder}: {error.strerror}.") from error
    # Asked last, since another process may just have made a run here.
    for entry in () if holds(folder, RUN_FILE) or holds(folder, PARTS_FILE) else entries:
        ours = entry.name == "jobs" and all(map(_is_unsent, entry.glob("*")))
        if not ours and not entry.name.startswith("."):
            raise TDesignError(
                f"{folder} already holds other files, such as {entry.name}. Give run_dir a new or "
                "empty folder."
            )


def _is_unsent(file: Path) -> bool:
    blank = file.suffix == ".json" and file.is_file() and b'"attempts": []' in file.read_bytes()
    return blank or bool(re.fullmatch(r"\d{4,}\.(qpy|npz)|\..*", file.name))
