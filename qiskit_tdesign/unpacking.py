"""Archives and NumPy's files, read within limits. Nothing here can run a file's code."""

import io
import math
import zipfile
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path
from tokenize import TokenError
from typing import IO, Any

import numpy as np
from numpy.typing import NDArray

from qiskit_tdesign.errors import TDesignError
from qiskit_tdesign.storage import ARCHIVE_FAULTS

MAX_FILE_BYTES = 2**31
MAX_UNPACKED_BYTES = 2**32


class Allowance:
    """How many more bytes one load may unpack, over all its archives and arrays."""

    def __init__(self, limit: int | None = None) -> None:
        self._limit = self._left = limit or MAX_UNPACKED_BYTES

    def spend(self, size: int) -> None:
        """Take `size` bytes, or refuse."""
        self._left -= size
        if self._left < 0:
            raise TDesignError(
                f"It unpacks to more than the limit of {self._limit >> 30} GiB. Split it."
            )


def check_file_size(size: int, place: object) -> None:
    """Refuse a file too large to parse."""
    if size > MAX_FILE_BYTES:
        raise TDesignError(
            f"{place} is past the limit of {MAX_FILE_BYTES >> 30} GiB for one file. Split it."
        )


@contextmanager
def refusing_damage(what: str) -> Iterator[None]:
    """Turn what reading a damaged archive or array raises into a refusal."""
    try:
        yield
    # NumPy reads a header as Python, so damage there fails as Python would.
    except (*ARCHIVE_FAULTS, AttributeError, SyntaxError, TokenError, TypeError) as error:
        raise TDesignError(f"The {what} is cut short or damaged ({error}).") from None


class Archive:
    """A zip file, whose members are unpacked one at a time. `sizes` holds theirs, by name."""

    def __init__(self, data: bytes, allowance: Allowance) -> None:
        with refusing_damage("archive"):
            self._zip, self._allowance = zipfile.ZipFile(io.BytesIO(data)), allowance
        members = (each for each in self._zip.infolist() if not each.filename.endswith("/"))
        self.sizes = {each.filename: each.file_size for each in members}

    def read(self, name: str) -> bytes:
        """Return a member whole, so that its checksum is tested before anything acts on it."""
        self._allowance.spend(self.sizes[name])
        with refusing_damage("archive"), self._zip.open(name) as file:
            # By size, so that a member which lies about it is not inflated any further.
            return file.read(self.sizes[name] + 1)


class Arrays(Mapping[str, NDArray[Any]]):
    """The arrays of an .npz file, each read when it is asked for."""

    def __init__(self, data: bytes, allowance: Allowance | None = None) -> None:
        self._archive = Archive(data, allowance or Allowance())
        self._names = {name.removesuffix(".npy"): name for name in self._archive.sizes}

    def __getitem__(self, name: str) -> NDArray[Any]:
        return read_npy(io.BytesIO(self._archive.read(self._names[name])), lambda size: None)

    def __contains__(self, name: object) -> bool:
        return name in self._names

    def __iter__(self) -> Iterator[str]:
        return iter(self._names)

    def __len__(self) -> int:
        return len(self._names)


def read_arrays(path: Path, limit: int = MAX_UNPACKED_BYTES) -> dict[str, NDArray[Any]]:
    """Return the arrays of one of our own .npz files, or raise one of the `ARCHIVE_FAULTS`."""
    try:
        Allowance(limit).spend(path.stat().st_size)
        return {k: v.copy() for k, v in Arrays(path.read_bytes(), Allowance(limit)).items()}
    except TDesignError as error:
        raise ValueError(error) from error


@lru_cache(maxsize=64)
def _parsed_header(header: bytes, version: int) -> Any:
    """A result's arrays share their header, which takes longer to parse than they to count."""
    return getattr(np.lib.format, f"read_array_header_{version}_0")(io.BytesIO(header))


def read_npy(file: IO[bytes], spend: Callable[[int], None]) -> NDArray[Any]:
    """Read a .npy stream. `spend` may refuse the size that its header asks for."""
    with refusing_damage("array"):
        major, _ = np.lib.format.read_magic(file)
        length = file.read(2 if major == 1 else 4)
        header = length + file.read(min(int.from_bytes(length, "little"), 2**16))
        shape, fortran_order, dtype = _parsed_header(header, min(major, 2))
        if dtype.hasobject:
            raise TDesignError(
                "The array holds pickled Python objects, which could run code and are never "
                "loaded. Save an integer array of shape (circuits, 2^n), or JSON."
            )
        size = abs(math.prod(shape)) * dtype.itemsize
        spend(size)
        array: NDArray[Any] = np.frombuffer(file.read(size), dtype)
        return array.reshape(shape, order="F" if fortran_order else "C")
