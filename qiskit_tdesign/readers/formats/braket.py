"""Amazon Braket's task results, as the service stores them and as its SDK holds them."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from qiskit_tdesign.readers.formats.arrays import as_array
from qiskit_tdesign.readers.outcomes import Style
from qiskit_tdesign.readers.parts import Dicts, Likely, Part, Place, Shots

STYLE = Style("Braket's results", "big")


def read_task(record: Mapping[Any, Any], at: Place) -> list[Part] | None:
    """Read a task's results.json. A shot's columns follow `measuredQubits`, as its clbits do."""
    if "measuredQubits" not in record:
        return None
    about = record.get("taskMetadata") or {}
    part: Part
    if record.get("measurements"):
        bits = as_array(record["measurements"])
        bits = bits.astype(int) if bits.dtype.kind == "U" else bits  # As its simulators give them.
        if bits.ndim != 2 or not 0 <= np.min(bits) <= np.max(bits) <= 1:
            raise ValueError("its measurements are not bits")
        part = Shots.listed({"b": bits}, at.text, STYLE.name)
    elif weights := record.get("measurementProbabilities"):
        shots = [about.get("shots")]
        part = Dicts.of([weights], at.text, style=STYLE, shots=shots, likely=Likely.SURE)
    else:
        return None
    part.backend = str(about.get("deviceId", "")).split("device/")[-1] or None
    # An ARN holds the account's number.
    part.job_ids = [str(about["id"]).split("/")[-1]] if "id" in about else []
    return [part]


def read_result(result: Any, at: Place) -> list[Part] | None:
    """Read a GateModelQuantumTaskResult."""
    if getattr(result, "measurement_counts", None) is None:
        return None
    return [Dicts.of([result.measurement_counts], at.text, style=STYLE)]
