"""Rows of measured bits: the outcomes that they spell, and the records that they share."""

import math
from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from qiskit_tdesign.arrays import Bools, Ints
from qiskit_tdesign.checks import MAX_QUBITS, check_table_size
from qiskit_tdesign.data.observed import Words, words_of
from qiskit_tdesign.readers.registers import Bit

# Shots counted at once, few enough to stay in cache.
_BLOCK_SHOTS = 2**16


class PackedBits(NamedTuple):
    """One register as a BitArray holds it: (..., rows, bytes), the rightmost bit last."""

    array: NDArray[np.uint8]
    num_bits: int

    @classmethod
    def of(cls, written: NDArray[Any]) -> "PackedBits":
        """Pack an array of shape (..., rows, bits), whose columns stand as they are written."""
        # Padded to whole bytes, since NumPy packs a flat array many times faster.
        *rows, size = written.shape
        padded = np.zeros((*rows, size + -size % 8), np.uint8)
        padded[..., -size % 8 :] = written
        return cls(np.packbits(padded).reshape(*rows, padded.shape[-1] // 8), size)


def number_in(registers: Mapping[str, PackedBits], bits: tuple[Bit, ...]) -> Ints:
    """Return the number that these bits spell in each row, lowest first, or else its words."""
    if len(bits) > MAX_QUBITS:
        return _words_in(registers, bits)
    shares = (values.take(registers[name].array[..., at]) for name, at, values in _by_byte(bits))
    return sum(shares, next(shares))


def _words_in(registers: Mapping[str, PackedBits], bits: tuple[Bit, ...]) -> Words:
    name = bits[0][0]
    array, size = registers[name]
    words = np.zeros((*array.shape[:-1], -(-len(bits) // 64)), "<u8")
    if bits == tuple((name, place) for place in range(size)):
        words.view(np.uint8)[..., : array.shape[-1]] = array[..., ::-1]
        return words
    rows = words.reshape(-1, words.shape[-1])
    flat = {n: own.array.reshape(len(rows), -1) for n, own in registers.items()}
    for some in (slice(at, at + _BLOCK_SHOTS) for at in range(0, len(rows), _BLOCK_SHOTS)):
        block = {n: own._replace(array=flat[n][some]) for n, own in registers.items()}
        rows[some] = words_of(columns_of(block, bits))
    return words


@lru_cache(maxsize=64)
def _by_byte(bits: tuple[Bit, ...]) -> list[tuple[str, int, Ints]]:
    """Return what each value of each byte adds to the number."""
    values = np.arange(256, dtype=np.uint16)
    found: dict[tuple[str, int], Any] = {}
    for power, (name, place) in enumerate(bits):
        byte = name, -1 - place // 8
        found[byte] = found.get(byte, 0) | (values >> place % 8 & 1) << power
    return [(*byte, adds) for byte, adds in found.items()]


def columns_of(registers: Mapping[str, PackedBits], bits: Sequence[Bit]) -> Ints:
    """Return these bits of each row, as (rows, bits)."""
    found = [registers[name].array[..., -1 - at // 8] >> at % 8 & 1 for name, at in bits]
    return np.stack(found, axis=-1).reshape(-1, len(bits))


def ranks_of(columns: NDArray[Any]) -> Ints:
    """Number the distinct rows of bits in rising order, with column 0 the lowest bit."""
    packed = np.ascontiguousarray(np.packbits(columns[:, ::-1], axis=1))
    return np.unique(packed.view(f"V{packed.shape[1]}")[:, 0], return_inverse=True)[1]


def in_drawn_record(circuit: Ints, record: Ints, shots: Ints, rng: np.random.Generator) -> Bools:
    """Draw a mid-circuit record for each circuit as the device would, and mark its entries."""
    order, totals = np.lexsort((record, circuit)), np.bincount(circuit, shots)
    drawn = np.cumsum(totals) - totals + np.floor(rng.random(len(totals)) * totals)
    entries = np.searchsorted(np.cumsum(shots[order]), drawn, side="right")
    return np.asarray(record == record[order.take(entries, mode="clip")][circuit])


def outcome_table(outcomes: Ints, num_qubits: int) -> Ints:
    """Count outcomes of shape (..., shots) into a table of shape (circuits, 2^n)."""
    num_circuits, shots = math.prod(outcomes.shape[:-1]), outcomes.shape[-1]
    check_table_size(num_circuits, num_qubits, MAX_QUBITS)
    size = 1 << num_qubits
    outcomes = outcomes.reshape(num_circuits, shots)
    table = np.empty((num_circuits, size), np.min_scalar_type(shots))
    step = max(1, _BLOCK_SHOTS // max(shots, size))
    for start in range(0, num_circuits, step):
        block = outcomes[start : start + step]
        cells = block if len(block) == 1 else block + size * np.arange(len(block))[:, None]
        counted = np.bincount(cells.ravel(), minlength=len(block) * size)
        table[start : start + step] = counted.reshape(-1, size)
    return table


def reversed_bits(table: NDArray[Any]) -> NDArray[Any]:
    """Return a table of shape (circuits, 2^n) with its qubits in the opposite order."""
    size = table.shape[1]
    return table[:, np.arange(size).reshape([2] * (size.bit_length() - 1)).T.ravel()]
