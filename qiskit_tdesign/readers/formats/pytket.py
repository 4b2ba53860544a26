"""pytket's `BackendResult.to_dict()`, which Quantinuum Nexus uses too."""

from collections import defaultdict
from collections.abc import Mapping
from typing import Any

import numpy as np

from qiskit_tdesign.readers.formats.arrays import as_array
from qiskit_tdesign.readers.parts import Part, Place, Shots


def read_dict(record: Mapping[Any, Any], at: Place) -> list[Part] | None:
    """Read the shots or the counts, whose bits are packed in the order of `bits`."""
    match record:
        case {"bits": list(bits), "shots": {"array": rows}}:
            packed = as_array(rows)
        case {"bits": list(bits), "counts": [{"outcome": _}, *_] as entries}:
            rows = as_array([entry["outcome"]["array"][0] for entry in entries])
            counts = [int(entry["count"]) for entry in entries]
            at.search.allowance.spend(sum(map(abs, counts)) * len(bits))
            packed = np.repeat(rows, counts, axis=0)
        case _:
            return None
    columns = defaultdict(list)
    for column, (register, _) in sorted(enumerate(bits), key=lambda each: each[1]):
        columns[register].append(column)
    shots = np.unpackbits(packed, axis=1)
    registers = {name: shots[:, places] for name, places in columns.items()}
    return [Shots.listed(registers, at.text, "pytket's results")]
