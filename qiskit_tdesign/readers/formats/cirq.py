"""Cirq's results, in memory and as `cirq.to_json` writes them."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from qiskit_tdesign.errors import TDesignError
from qiskit_tdesign.readers.formats.tagged import tagged_shots
from qiskit_tdesign.readers.labels import natural_order
from qiskit_tdesign.readers.parts import Part, Place


def read_json(record: Mapping[Any, Any], at: Place) -> list[Part] | None:
    """Read a result of any version. Cirq's other objects, such as circuits, hold no counts."""
    if "cirq_type" not in record:
        return None
    arrays = {}
    for key, packed in (record.get("records") or record.get("measurements") or {}).items():
        if not packed["binary"]:
            raise TDesignError(f"{at.text}: The measurement {key!r} is of qudits, not of qubits.")
        size, shape = math.prod(packed["shape"]), packed["shape"]
        bits = np.unpackbits(np.frombuffer(bytes.fromhex(packed["packed_digits"]), np.uint8))
        arrays[key] = bits[:size].reshape(shape)
    parts = _shots(arrays, at) if arrays else []
    for part in parts if isinstance(record.get("job_id"), str) else ():
        part.job_ids = [record["job_id"]]
    return parts


def read_result(result: Any, at: Place) -> list[Part] | None:
    """Read a `cirq.Result`."""
    is_cirqs = hasattr(result, "records") and hasattr(result, "repetitions")
    return _shots(result.records, at) if is_cirqs else None


def _shots(records: Mapping[str, NDArray[Any]], at: Place) -> list[Part]:
    """A key that was measured several times gives its last bits, and a register of the earlier."""
    columns = {}
    for key in sorted(records, key=natural_order):
        rounds = records[key].reshape(len(records[key]), -1, records[key].shape[-1])
        columns[key] = rounds[:, -1]
        if rounds.shape[1] > 1:
            columns[f"{key}_earlier"] = rounds[:, :-1].reshape(len(rounds), -1)
    return tagged_shots(columns, at.text, "Cirq's results")
