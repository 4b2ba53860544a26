"""Arrays inside JSON: little-endian bytes, deflated, in base64."""

import base64
import math
import zlib
from typing import Any

import numpy as np
from numpy.typing import NDArray

from qiskit_tdesign.checks import MAX_TABLE_CELLS
from qiskit_tdesign.errors import TDesignError

_DTYPES = ("uint8", "uint16", "uint32", "uint64", "int32", "int64", "float32", "float64")


def pack_array(array: NDArray[Any]) -> dict[str, Any]:
    """Return `array` as plain JSON values."""
    raw = np.ascontiguousarray(array, dtype=array.dtype.newbyteorder("<"))
    data = base64.b64encode(zlib.compress(raw.data, level=1)).decode()
    return {"dtype": array.dtype.name, "shape": list(array.shape), "data": data}


def unpack_array(record: Any, source: str) -> NDArray[Any]:
    """Read what `pack_array` wrote, inflating no more than the shape that it declares."""
    try:
        shape = [int(length) for length in record["shape"]]
        if record["dtype"] not in _DTYPES or not 0 < math.prod(shape) <= MAX_TABLE_CELLS:
            raise ValueError(f"unsupported {record['dtype']} array of shape {shape}")
        dtype = np.dtype(record["dtype"]).newbyteorder("<")
        inflater = zlib.decompressobj()
        raw = inflater.decompress(
            base64.b64decode(record["data"]), math.prod(shape) * dtype.itemsize + 1
        )
        if not inflater.eof:
            raise ValueError("the data do not match the shape")
        return np.frombuffer(raw, dtype).reshape(shape)
    except (KeyError, TypeError, ValueError, OverflowError, zlib.error) as error:
        raise TDesignError(f"{source} is damaged ({error}). Restore it from a copy.") from error
