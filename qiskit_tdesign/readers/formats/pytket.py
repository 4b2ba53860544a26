"""pytket's `BackendResult.to_dict()`, which Quantinuum Nexus uses too."""

from collections import defaultdict
from collections.abc import Mapping
from typing import Any

import numpy as np

from qiskit_tdesign.readers.formats.arrays import as_array
from qiskit_tdesign.readers.outcomes import Style
from qiskit_tdesign.readers.parts import Dicts, Likely, Part, Place, Shots

_NAME = "pytket's results"


def read_dict(record: Mapping[Any, Any], at: Place) -> list[Part] | None:
    """Read the shots or the counts, whose bits are packed in the order of `bits`."""
    match record:
        case {"bits": list(bits), "shots": {"array": rows}}:
            counts = None
        case {"bits": list(bits), "counts": [{"outcome": _}, *_] as entries}:
            rows = [entry["outcome"]["array"][0] for entry in entries]
            counts = [entry["count"] for entry in entries]
        case _:
            return None
    columns = defaultdict(list)
    for column, (register, _) in sorted(enumerate(bits), key=lambda each: each[1]):
        columns[register].append(column)
    shots = np.unpackbits(as_array(rows), axis=1)
    if counts is None:
        return [Shots.listed({k: shots[:, v] for k, v in columns.items()}, at.text, _NAME)]
    written = shots[:, [column for each in reversed(columns.values()) for column in each]] + ord(
        "0"
    )
    outcomes = dict(zip((row.tobytes().decode() for row in written), counts, strict=True))
    style = Style(_NAME, "big", tuple((name, len(each)) for name, each in columns.items()))
    return [Dicts.of([outcomes], at.text, style=style, likely=Likely.SURE)]
