"""A run as it is kept: what was asked, what was sent, and the counts that have come back."""

import json
import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from filelock import FileLock, Timeout

from qiskit_tdesign.data.counts import Counts
from qiskit_tdesign.errors import TDesignError
from qiskit_tdesign.runners.base import Attempt
from qiskit_tdesign.runners.jobs import Job
from qiskit_tdesign.runs import layout
from qiskit_tdesign.runs.handover import shareable
from qiskit_tdesign.runs.job_files import read_job
from qiskit_tdesign.runs.layout import PARTS_FILE, RUN_FILE, RUN_FORMAT, holds
from qiskit_tdesign.runs.records import (
    JOB_FORMAT,
    PARTS_FORMAT,
    History,
    PartsRecord,
    PlannedJob,
    RunRecord,
    damaged,
    read_json,
    read_record,
    write_record,
)
from qiskit_tdesign.storage import make_folder, write_text

_LOCK_SECONDS = 5


@dataclass(eq=False)
class Part:
    """One set of circuits on one or more patches. Without a `path`, its counts stay in memory."""

    path: Path | None
    record: RunRecord
    _unsaved: dict[int, dict[int, Counts]] = field(default_factory=dict)

    def save(self) -> None:
        """Write run.json, which makes the folder a run."""
        if self.path:
            make_folder(self.path)
            write_record(self.path / RUN_FILE, self.record, RUN_FORMAT)

    def tasks(self) -> list["Task"]:
        """Return the recorded jobs whose counts are not in yet."""
        if self.path is None:
            return []
        read = partial(read_job, self.path, self.record)
        jobs = enumerate(self.record.jobs)
        tasks = (Task(self, plan, partial(read, number), number) for number, plan in jobs)
        return [task for task in tasks if not task.collected]

    def save_counts(self, patch: int, start: int, counts: Counts) -> None:
        """Keep the finished counts of the circuits from number `start` on."""
        if (file := self.counts_file(patch, start)) is None:
            self._unsaved.setdefault(patch, {})[start] = counts
            return
        make_folder(file.parent)
        if not holds(file.parent.parent, RUN_FILE):
            record = RUN_FORMAT.header | {"num_circuits": self.record.num_circuits, "patch": patch}
            write_text(file.parent.parent / RUN_FILE, json.dumps(record))
        counts.save(file)

    def pieces(self, patch: int) -> dict[int, Counts]:
        """Return a patch's finished counts in order, by their first circuit."""
        if (first := self.counts_file(patch, 0)) is None:
            return self._unsaved.get(patch, {})
        pieces, end = {}, 0
        for file in sorted(first.parent.glob("[0-9]" * len(first.stem) + ".json")):
            start = int(file.stem)
            pieces[start] = Counts.from_dict(read_json(file), file)
            # Circuits that overlap would count twice.
            if start < end or (end := start + len(pieces[start])) > self.record.num_circuits:
                raise damaged(file)
        return pieces

    def gaps(self, pieces: dict[int, Counts]) -> list[range]:
        """Return the circuits that a patch's `pieces` lack."""
        stops = [0, *(start + len(piece) for start, piece in pieces.items())]
        return list(filter(None, map(range, stops, [*pieces, self.record.num_circuits])))

    def counts(self, patch: int, notes: Sequence[str]) -> Counts | None:
        """Return all that a patch has so far, if anything. `notes` say why some is missing."""
        if not (pieces := self.pieces(patch)):
            return None
        counts, gaps = Counts.concatenate(list(pieces.values())), self.gaps(pieces)
        notes, selected = [*counts.provenance.notes, *notes], counts.provenance.post_selected
        if shots := counts.shots.tolist() if selected else []:
            notes.append(
                "Each circuit keeps only the shots of one mid-circuit record: "
                f"{min(shots):,} to {max(shots):,} of {self.record.shots:,} survive."
            )
        counts = counts.marked(
            notes=notes,
            partial=bool(gaps),
            missing_circuits=[[gap.start, gap.stop] for gap in gaps],
            surviving_shots=shots,
            run_dir=shareable(self.path) if self.path else "",
        )
        return counts.without_thin_circuits() if selected else counts

    def counts_file(self, patch: int, start: int) -> Path | None:
        """Return where some counts are saved, if anywhere."""
        several = len(self.record.patches) > 1
        return self.path and layout.counts_file(self.path, patch if several else None, start)


@dataclass(eq=False)
class Task:
    """A job that a part still needs.

    Attributes:
        load: Compiles the job, or reads it from its files.
        number: Its place in the part's record. A simulator's jobs have none, and no history.
    """

    part: Part
    plan: PlannedJob
    load: Callable[[], Job]
    number: int | None = None
    _attempts: list[Attempt] = field(default_factory=list)

    @property
    def patches(self) -> Sequence[int]:
        """The patches that it runs."""
        return (
            range(len(self.part.record.patches)) if self.plan.patch is None else [self.plan.patch]
        )

    @property
    def collected(self) -> bool:
        """Whether its counts are on disk, for every patch."""
        files = (self.part.counts_file(patch, self.plan.start) for patch in self.patches)
        return all(file and file.exists() for file in files)

    @property
    def attempts(self) -> list[Attempt]:
        """Each time that it was sent. Read afresh, since another process may add to them."""
        if self._file is None:
            return self._attempts
        if self._file.exists():
            return read_record(self._file, History, JOB_FORMAT).attempts
        # A deleted history leaves the job in doubt. Release 0.1.0 wrote none until sending.
        return [Attempt(tag=self._tag(0), time=1)] if self.part.record.backend_digest else []

    @property
    def latest(self) -> Attempt:
        """The last of them, or else the first that is to come."""
        return next(reversed(self.attempts), Attempt(tag=self._tag(0)))

    def another_attempt(self) -> Attempt:
        """Return the attempt that would follow them."""
        return Attempt(tag=self._tag(len(self.attempts)))

    def record(self, attempt: Attempt) -> None:
        """Add an attempt to the history, or bring it up to date."""
        self._attempts = list({each.tag: each for each in [*self.attempts, attempt]}.values())
        if self._file:
            write_record(self._file, History(attempts=self._attempts), JOB_FORMAT)

    def _tag(self, attempt: int) -> str:
        job = f"{self.plan.patch}.{self.plan.start}" if self.number is None else self.number
        return f"td-{self.part.record.id}-{job}-{attempt}"

    @property
    def _file(self) -> Path | None:
        if self.part.path is None or self.number is None:
            return None
        return layout.job_file(self.part.path, self.number, ".json")


@dataclass(eq=False)
class RunStore:
    """A run, in a folder or in memory.

    Attributes:
        parts: By the names of their folders. A run in one piece has one part, named "".
        seed: The seed that the parts came from, once there are any.
    """

    path: Path | None
    parts: dict[str, Part] = field(default_factory=dict)
    seed: int | None = None

    @classmethod
    def at(cls, path: Path) -> "RunStore":
        """Read whatever run a folder holds, which may be none."""
        names, seed = [""], None
        if holds(path, PARTS_FILE):
            seed = read_record(path / PARTS_FILE, PartsRecord, PARTS_FORMAT).seed
            names = sorted(filter(layout.PART_NAME.fullmatch, os.listdir(path)))  # noqa: PTH208
        parts = {
            name: Part(path / name, read_record(path / name / RUN_FILE, RunRecord, RUN_FORMAT))
            for name in names
            if holds(path / name, RUN_FILE)
        }
        return cls(path, parts, parts[""].record.seed if "" in parts else seed)

    @classmethod
    def defaults(cls, backend: str) -> Iterator["RunStore"]:
        """Yield a backend's readable runs in the default place, the latest first."""
        for folder in sorted(layout.DEFAULT_PARENT.absolute().glob("*/"), reverse=True):
            with suppress(TDesignError):
                store = cls.at(folder)
                if any(part.record.backend == backend for part in store.parts.values()):
                    yield store

    def tasks(self) -> list[Task]:
        """Return the recorded jobs whose counts are not in yet."""
        return [task for part in self.parts.values() for task in part.tasks()]

    @property
    def in_parts(self) -> bool:
        """Whether the parts have folders of their own, as a sweep's values do."""
        return "" not in self.parts

    @property
    def record(self) -> RunRecord:
        """The first part's record, for what all parts share."""
        return next(iter(self.parts.values())).record

    @property
    def chains(self) -> list[tuple[int, ...]]:
        """The qubits of each patch of each part."""
        return [
            tuple(each["qubits"]) for part in self.parts.values() for each in part.record.patches
        ]

    def hand_over(self) -> Path:
        """Return the folder, after which the same submission is a new one."""
        assert self.path is not None
        with suppress(OSError):
            (self.path / layout.SUBMITTED).touch()
        return self.path

    @property
    def started(self) -> bool:
        """Whether anything has been sent or run."""
        sent = any(task.latest.time or task.latest.pieces for task in self.tasks())
        return sent or any(part.pieces(0) for part in self.parts.values())

    def is_open(self, *, reports: bool) -> bool:
        """Whether a call that `reports`, or one that only submits, has work left here."""
        marks = [layout.REPORTED, *[layout.SUBMITTED] * (not reports)]
        if not any(self.path and holds(self.path, mark) for mark in marks):
            return True
        unplanned = [part for part in self.parts.values() if not part.record.jobs]
        if any(part.gaps(part.pieces(len(part.record.patches) - 1)) for part in unplanned):
            return True
        return any(reports or not task.latest.job_id for task in self.tasks())

    def begin(self, record: PartsRecord) -> None:
        """Make the folder that of a run in parts."""
        if self.path:
            write_record(self.path / PARTS_FILE, record, PARTS_FORMAT)

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Keep other processes from sending or recording. The lock dies with its process."""
        if self.path is None:
            yield
            return
        # A part that is collected on its own shares the lock of the whole.
        folder = self.path.parent if holds(self.path.parent, PARTS_FILE) else self.path
        make_folder(folder)
        lock = FileLock(folder / ".lock", timeout=_LOCK_SECONDS)
        try:
            lock.acquire()
        except Timeout:
            raise TDesignError(
                f"Another process is working on {folder}. Try again when it has finished."
            ) from None
        except OSError as error:
            raise TDesignError(f"Cannot write to {folder}: {error.strerror}.") from error
        try:
            yield
        finally:
            lock.release()
