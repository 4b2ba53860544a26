"""Arrays and lists of numbers: a table of counts, or shots as bits or as integers."""

from itertools import chain
from typing import Any

import numpy as np
from numpy.typing import NDArray

from qiskit_tdesign.checks import MAX_QUBITS
from qiskit_tdesign.data.counts import Counts
from qiskit_tdesign.errors import TDesignError, located
from qiskit_tdesign.readers.bits import PackedBits
from qiskit_tdesign.readers.outcomes import Style
from qiskit_tdesign.readers.parts import Likely, Part, Place, Ready, Shots, Unread
from qiskit_tdesign.readers.registers import ASK_WIDTH

# With fewer cells, counts can fall evenly over a range by chance.
_TELLING_CELLS = 64


def read_array(values: Any, at: Place) -> list[Part]:
    """Read numbers. Under a label, only bits and NumPy's tables may be data."""
    is_numpy = isinstance(values, np.ndarray)
    try:
        with located(at.text):
            array = values if is_numpy else as_array(values)
            if not (at.bare or (array.ndim > 1 and (is_numpy or _are_bits(array)))):
                return []
            part = _part_of(array, at)
    except TDesignError as error:
        return Unread.of(error) if at.bare or is_numpy else []
    part.likely = Likely.PLAUSIBLE if is_numpy and at.bare and array.ndim > 1 else Likely.DOUBTFUL
    return [part]


def as_array(rows: Any) -> NDArray[Any]:
    """Return nested lists as an array."""
    try:
        if isinstance(rows[0], list) and len(set(map(len, rows))) == 1:
            try:  # Several times faster, for the bits that SDKs list shot by shot.
                return np.frombuffer(bytes(chain.from_iterable(rows)), "u1").reshape(len(rows), -1)
            except (TypeError, ValueError):
                pass
        return np.asarray(rows)
    except (TypeError, ValueError):
        raise TDesignError("Mixed widths: the rows differ in length.") from None


def _part_of(array: NDArray[Any], at: Place) -> Part:
    size, width = array.shape[-1] if array.ndim else 0, at.search.reading.width
    fits_a_table = size.bit_count() == 1 and width in (None, size.bit_length() - 1)
    no_table = array.ndim > 2 or size <= MAX_QUBITS or not fits_a_table
    # Counts that filled a quarter of the outcomes would have hit some twice.
    if array.ndim > 1 and _are_bits(array) and (no_table or array.mean() > 1 / 4):
        bits = PackedBits.of(array[..., ::-1] == 1)
        return Shots.of({"0": bits}, at.text, Style("lists of bits", "first"))
    table = array[None] if array.ndim == 1 else array
    if table.ndim == 2 and table.size and table.dtype.kind in "iuf":
        # Counts of equally many shots add up alike, and lists of shots do not.
        may_be_shots = len(table) == 1 or np.ptp(table.sum(axis=1)) > 0 or size.bit_count() > 1
        if may_be_shots and table.min() >= 0 and not (table % 1).any():
            exact = 64 if table.dtype.kind in "iu" else np.finfo(table.dtype).nmant
            if width and not fits_a_table and width <= exact and table.max() < 1 << width:
                size = -(-width // 8)
                packed = table.astype(">u2" if size <= 2 else ">u8")[..., None].view("u1")
                bits = PackedBits(packed[..., -size:], width)
                return Shots.of({"0": bits}, at.text, Style("shots as integers"))
            _refuse_possible_shots(table, width)
    return Ready.of(Counts(table), at.text, "a table of counts" * (at.text != "data"))


def _refuse_possible_shots(table: NDArray[Any], width: int | None) -> None:
    """Refuse rows that are no counts or that fill the range of some bits evenly, as shots do."""
    size, own = table.shape[1], int(table.max()).bit_length()
    as_shots = f"{size:,} shots of {max(own, width or 0)} qubits, as integers"
    if own > MAX_QUBITS or (width and own < width and size == 1 << width):
        return
    if size.bit_count() > 1:
        raise TDesignError(
            f"Rows of {size:,} numbers are not the counts of 2^n outcomes. If each is {as_shots}, "
            f"give {ASK_WIDTH}."
        )
    if table.size < _TELLING_CELLS or own < 2 or (width and own != width):
        return
    quarters = np.bincount(table.astype(int).ravel() >> own - 2, minlength=4)
    if quarters.min() > table.size / 10:
        way_out = "Save shots as bit strings, and counts under a header of outcomes"
        raise TDesignError(
            f"Each row could be {as_shots}, or the counts of {size.bit_length() - 1} qubits. "
            + (f"{way_out}." if size == 1 << own else f"Say which width it is with {ASK_WIDTH}.")
        )


def _are_bits(array: NDArray[Any]) -> bool:
    if array.dtype.kind not in "biuf" or not array.size or not 0 <= array.min() <= array.max() <= 1:
        return False
    return array.dtype.kind != "f" or not (array % 1).any()
