"""Bytes into plain values and arrays, within limits. Nothing here can run a file's code."""

import ast
import io
import math
import re
import warnings
import zlib
from tokenize import TokenError
from typing import IO, Any

import numpy as np
from numpy.typing import NDArray

from qiskit_tdesign.errors import TDesignError
from qiskit_tdesign.storage import ARCHIVE_FAULTS

MAX_FILE_BYTES = 2**31
MAX_UNPACKED_BYTES = 2**32
MAX_NESTING = 64
# Python's parser takes some hundred times the text's size in memory.
MAX_LITERAL_BYTES = 2**23

# NumPy reads a header as Python, so damage there fails as Python would.
_NPY_FAULTS = (*ARCHIVE_FAULTS, AttributeError, SyntaxError, TokenError, TypeError)
_NUMPY_SCALAR = re.compile(r"np\.(?:u?int\d*|float\d*|str_)\(([^()]{1,4200})\)")
_DICT_SUBCLASS = re.compile(r"\b(?:Counter|Counts|OrderedDict)(?=\(\{)")
_INT_KEY = re.compile(r"([{,]\s*)(\d{1,18}):")


class Allowance:
    """How many more bytes one load may unpack, over all its archives and arrays."""

    def __init__(self) -> None:
        self.left = MAX_UNPACKED_BYTES

    def spend(self, size: int) -> None:
        """Take `size` bytes, or refuse."""
        self.left -= size
        if self.left < 0:
            raise TDesignError(
                f"It unpacks to more than the limit of {MAX_UNPACKED_BYTES >> 30} GiB. "
                "Load it in parts and join them with Counts.concatenate."
            )


def parse_json(text: str | bytes) -> Any:
    """Parse JSON, raising ValueError with the line and column."""
    from pydantic_core import from_json  # Twice as fast as json, and it bounds nesting.

    return from_json(text)


def parse_printed(text: str) -> Any:
    """Parse JSON or a printed Python value, raising ValueError with the line and column."""
    try:
        return parse_json(text)
    except ValueError as error:
        fault = error
    text = _DICT_SUBCLASS.sub("", _NUMPY_SCALAR.sub(r"\1", text))
    if '"' not in text:
        # Most printed counts are JSON but for their quotes, and that parser is far faster.
        try:
            return parse_json(_INT_KEY.sub(_hex_key, text).replace("'", '"'))
        except ValueError as error:
            fault = error
    if len(text) > MAX_LITERAL_BYTES:
        raise fault
    try:
        with warnings.catch_warnings(action="ignore"):
            return ast.literal_eval(text.strip())
    except (SyntaxError, ValueError, TypeError, MemoryError, RecursionError):
        raise fault from None


def read_npy(file: IO[bytes], allowance: Allowance) -> NDArray[Any]:
    """Read a .npy stream, checking what its header asks for before any of it is allocated."""
    try:
        major, _ = np.lib.format.read_magic(file)
        read_header = getattr(np.lib.format, f"read_array_header_{min(major, 2)}_0")
        shape, fortran_order, dtype = read_header(file)
        if dtype.hasobject:
            raise TDesignError(
                "The array holds pickled Python objects, which could run code and are never "
                "loaded. Save an integer array of shape (circuits, 2^n), or JSON."
            )
        size = abs(math.prod(shape)) * dtype.itemsize
        allowance.spend(size)
        array: NDArray[Any] = np.frombuffer(file.read(size), dtype)
        return array.reshape(shape, order="F" if fortran_order else "C")
    except _NPY_FAULTS as error:
        raise TDesignError(f"The array is cut short or damaged ({error}).") from None


def unpack_base64(text: str, size: int | None = None) -> IO[bytes]:
    """Return a stream of base64's bytes, inflated as far as they are read unless `size` long."""
    import pybase64

    data = pybase64.b64decode(text)
    return io.BytesIO(data) if len(data) == size else _Inflating(data)  # type: ignore[return-value]


class _Inflating:
    def __init__(self, data: bytes) -> None:
        self._data, self._inflater = data, zlib.decompressobj()

    def read(self, size: int) -> bytes:
        chunk = self._inflater.decompress(self._data, size) if size else b""
        self._data = self._inflater.unconsumed_tail
        return chunk


def _hex_key(match: re.Match[str]) -> str:
    return f"{match[1]}'{int(match[2]):#x}':"
