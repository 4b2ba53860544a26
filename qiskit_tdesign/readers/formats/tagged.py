"""Shots whose bits are listed under tags, as by Quantinuum's QSystem and IonQ's registers."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from qiskit_tdesign.readers.formats.arrays import as_array
from qiskit_tdesign.readers.labels import natural_order, numbers_in
from qiskit_tdesign.readers.parts import Part, Place, Shots


def read_shots(shots: Sequence[Any], at: Place) -> list[Part] | None:
    """Read a list of [[tag, bits], ...] or of {"registers": {tag: bits}}, one for each shot."""
    match shots[0]:
        case {"registers": dict()}:
            name, rows = "IonQ's shots", [shot["registers"].items() for shot in shots]
        case [[str(), 0 | 1 | [0 | 1, *_]], *_]:
            name, rows = "Quantinuum's QSystem results", list(shots)
        case _:
            return None
    tagged: dict[str, list[list[int]]] = defaultdict(lambda: [[] for _ in rows])
    for shot, row in enumerate(rows):
        for tag, value in row:
            tagged[tag][shot] += value if isinstance(value, list) else [value]
    if len(tagged) > 1:
        tagged.pop("output_all", None)  # IonQ adds it to the circuit's own.
    return tagged_shots({tag: as_array(bits) for tag, bits in tagged.items()}, at.text, name)


def tagged_shots(columns: Mapping[str, NDArray[Any]], place: str, name: str) -> list[Part]:
    """Take registers of shape (shots, bits). Single bits such as q0, q1 and q2 are one register."""
    if not all(0 <= bits.min() <= bits.max() <= 1 for bits in columns.values()):
        raise ValueError("it holds other values than bits")
    if all(bits.shape[1] == 1 for bits in columns.values()) and numbers_in(list(columns)):
        columns = {"0": np.hstack([columns[tag] for tag in sorted(columns, key=natural_order)])}
    return [Shots.listed(columns, place, name)]
