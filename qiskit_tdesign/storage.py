"""What every saved format shares: a name, a version, and writes that are whole or absent."""

import os
import uuid
import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, BinaryIO
from zipfile import BadZipFile

from qiskit_tdesign.errors import TDesignError

PathLike = str | os.PathLike[str]

RESULT_SUFFIXES = (".json", ".html", ".png", ".svg", ".pdf")
# What reading a damaged zip, gzip or .npz file can raise.
ARCHIVE_FAULTS = (BadZipFile, zlib.error, EOFError, OSError, RuntimeError, ValueError)


@dataclass(frozen=True)
class Format:
    """A kind of saved thing, and the version that this release writes."""

    kind: str
    version: int

    @property
    def header(self) -> dict[str, Any]:
        """The fields that open a saved record."""
        return {"format": f"qiskit-tdesign/{self.kind}", "version": self.version}

    def names(self, record: object) -> bool:
        """Whether `record` claims to be of this kind, at any version."""
        return isinstance(record, Mapping) and record.get("format") == self.header["format"]

    def check(self, record: Any, source: object) -> None:
        """Refuse a record of another kind or of a version that this release cannot read."""
        if not self.names(record):
            raise TDesignError(f"{source} is not in qiskit-tdesign's {self.kind} format.")
        if record.get("version") not in range(1, self.version + 1):
            raise TDesignError(
                f"{source} has {self.kind} format version {record.get('version')!r}, and this "
                f"release reads up to version {self.version}. Upgrade qiskit-tdesign."
            )


@contextmanager
def atomic_write(path: PathLike) -> Iterator[BinaryIO]:
    """Yield a binary file that replaces `path` only once it is complete and on disk."""
    target = Path(path).expanduser()
    draft = target.parent / f".{target.name[:40]}.{uuid.uuid4().hex}.tmp"
    try:
        try:
            with draft.open("xb") as file:
                yield file
                file.flush()
                os.fsync(file.fileno())
            draft.replace(target)
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        raise TDesignError(f"Cannot write {target}: {error.strerror or error}.") from error


def write_text(path: PathLike, text: str) -> None:
    """Write `text` as UTF-8, whole or not at all."""
    with atomic_write(path) as file:
        file.write(text.encode())


def make_folder(folder: Path) -> None:
    """Create a folder and its parents."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise TDesignError(
            f"Cannot create {folder}: {error.strerror}. Choose another folder."
        ) from error
