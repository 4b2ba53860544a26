"""Tables from shot-by-shot data: Qiskit's BitArrays and arrays of bits."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from qiskit_tdesign.arrays import Ints
from qiskit_tdesign.checks import check_table_size
from qiskit_tdesign.data.agreement import add_up, agree, frequencies
from qiskit_tdesign.errors import TDesignError
from qiskit_tdesign.readers.left_out import SHOTS_LOOKED_AT, Sliced
from qiskit_tdesign.readers.registers import Reading, Span, draw_record

# Shots counted at once, few enough to stay in cache.
_BLOCK_SHOTS = 2**16


class PackedBits(NamedTuple):
    """One register's shots as a BitArray holds them: (..., shots, bytes), bit 0 last."""

    array: NDArray[np.uint8]
    num_bits: int

    @classmethod
    def from_bits(cls, bits: NDArray[Any]) -> "PackedBits":
        """Pack an array of shape (..., shots, bits) whose column j is bit j."""
        return cls(np.packbits(bits, axis=-1, bitorder="little")[..., ::-1], bits.shape[-1])


@dataclass(frozen=True)
class Shots:
    """The registers of one PUB, which is as many circuits as its shape holds.

    If it is `twirled`, one axis may hold randomisations, which are more shots of the same circuit.
    """

    registers: Mapping[str, PackedBits]
    place: str
    twirled: bool = False

    def table(self, reading: Reading, rng: np.random.Generator) -> Ints:
        """Count the chosen bits of each circuit."""
        shapes = {bits.array.shape[:-1] for bits in self.registers.values()}
        if len(shapes) > 1 or not all(map(_well_formed, self.registers.values())):
            raise TDesignError("The shots do not match their registers' sizes.")
        chosen = reading.select({name: bits.num_bits for name, bits in self.registers.items()})
        outcomes = self._values(chosen.outcome)
        if not chosen.record:
            table = outcome_table(outcomes, chosen.num_qubits)
            return _join_randomisations(table, shapes.pop()[:-1]) if self.twirled else table
        # Highest bit first, so that records sort as numbers do however many bits they have.
        singles = [Span(name, range(bit, bit + 1)) for name, bits in chosen.record for bit in bits]
        records = np.stack([self._values([single]) for single in singles[::-1]], axis=-1)
        rows = []
        for shots, record in zip(outcomes, np.packbits(records, axis=-1), strict=True):
            _, which, sizes = np.unique(record, axis=0, return_inverse=True, return_counts=True)
            rows.append(outcome_table(shots[which == draw_record(sizes, rng)], chosen.num_qubits))
        return np.concatenate(rows)

    def sliced(self, reading: Reading) -> Iterator[Sliced]:
        """Yield each circuit's shots, with the bits that the reading leaves out."""
        chosen = reading.select({name: bits.num_bits for name, bits in self.registers.items()})
        for index in np.ndindex(self.registers[chosen.outcome[0].register].array.shape[:-2]):
            registers = {
                name: PackedBits(bits.array[index][:SHOTS_LOOKED_AT], bits.num_bits)
                for name, bits in self.registers.items()
            }
            one = Shots(registers, self.place)
            outcomes = one._values(chosen.outcome)[0].astype(int)
            left_out = np.array([one._values([bit])[0] for bit in chosen.left_out])
            yield Sliced(outcomes, left_out.reshape(-1, len(outcomes)).T, np.ones_like(outcomes))

    def _values(self, spans: list[Span]) -> Ints:
        """Return the number that these bits spell in each shot, as (circuits, shots)."""
        first = self.registers[spans[0].register]
        if len(spans) == 1 and spans[0].bits == range(first.num_bits):
            values = _whole_register(first)
        else:
            values = np.zeros(first.array.shape[:-1], np.uint16)
            bits = [(self.registers[name].array, bit) for name, span in spans for bit in span]
            for qubit, (array, bit) in enumerate(bits):
                values |= (array[..., -1 - bit // 8] >> bit % 8 & 1).astype(np.uint16) << qubit
        return values.reshape(-1, values.shape[-1])


def outcome_table(outcomes: Ints, num_qubits: int) -> Ints:
    """Count outcomes of shape (..., shots) into a table of shape (circuits, 2^n)."""
    num_circuits, shots = math.prod(outcomes.shape[:-1]), outcomes.shape[-1]
    check_table_size(num_circuits, num_qubits)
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


def _join_randomisations(table: Ints, shape: tuple[int, ...]) -> Ints:
    """Add up the axis along which the rows agree, since a result does not say which that is."""
    vectors, noise = frequencies(table)
    vectors -= 1 / table.shape[1]
    for axis in range(len(shape)):
        others = (*shape[:axis], 1, *shape[axis + 1 :])
        groups = np.broadcast_to(np.arange(math.prod(others)).reshape(others), shape).ravel()
        if agree(vectors, noise, groups):
            return add_up(table, groups)
    return table


def _whole_register(bits: PackedBits) -> Ints:
    array: Ints = bits.array
    if bits.num_bits > 8:
        array = np.ascontiguousarray(array[..., -2:]).view(">u2")
    # A BitArray's padding bits need not be zero.
    return array[..., -1] & ((1 << min(bits.num_bits, 16)) - 1)


def _well_formed(bits: PackedBits) -> bool:
    array = bits.array
    return (
        array.dtype == np.uint8
        and array.ndim >= 2
        and array.size > 0
        and array.shape[-1] == (bits.num_bits + 7) // 8
    )
