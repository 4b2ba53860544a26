"""From single shots to a table of counts: flips undone, and one record kept of each circuit."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from qiskit.circuit import ClassicalRegister, Clbit

from qiskit_tdesign.arrays import Ints
from qiskit_tdesign.errors import TDesignError
from qiskit_tdesign.readers.registers import draw_record
from qiskit_tdesign.readers.shots import outcome_table


class RawShots(NamedTuple):
    """One PUB's shots, in the order taken.

    Attributes:
        outcomes: (rows, shots).
        records: (rows, shots, bytes), clbit 0 lowest in the first byte, if it is monitored.
    """

    outcomes: Ints
    records: NDArray[np.uint8] | None


class Tally(NamedTuple):
    """A table of counts, and the mid-circuit record behind each of its rows."""

    table: Ints
    records: list[int]


def read_pub(data: Any, final: str, record: Sequence[ClassicalRegister], rows: int) -> RawShots:
    """Read a sampler's registers: the outcome from `final`, and any mid-circuit `record`."""

    def bits(name: str) -> NDArray[np.bool_]:
        array = getattr(data, name, None)
        if array is None or array.size != rows or not hasattr(array, "to_bool_array"):
            raise TDesignError(
                f"The results do not match what was sent: register {name!r} should hold the shots "
                f"of {rows:,} circuits."
            )
        return np.asarray(array.reshape((rows,)).to_bool_array(order="little"))

    packed = np.packbits(bits(final), axis=-1, bitorder="little").astype(np.uint16)
    outcomes = packed[..., 0] | packed[..., 1] << 8 if packed.shape[-1] > 1 else packed[..., 0]
    by_clbit: dict[Clbit, NDArray[np.bool_]] = {}
    for register in record:
        by_clbit |= zip(register, np.moveaxis(bits(register.name), -1, 0), strict=True)
    if not by_clbit:
        return RawShots(outcomes, None)
    columns = np.stack(list(by_clbit.values()), axis=-1)
    return RawShots(outcomes, np.packbits(columns, axis=-1, bitorder="little"))


def tally(
    pubs: Iterable[RawShots], flips: Ints, num_qubits: int, shots: int, rng: np.random.Generator
) -> Tally:
    """Count the shots of circuits that each ran once for each of their masks in `flips`."""
    tables: list[Ints] = []
    records: list[int] = []
    for pub in _whole_circuits(pubs, flips.shape[1]):
        size = len(pub.outcomes) // flips.shape[1]
        masks = flips[len(records) : len(records) + size].astype(np.uint16)
        # An odd number of shots was rounded up to share it between two masks.
        outcomes = (pub.outcomes ^ masks.reshape(-1, 1)).reshape(size, -1)[:, :shots]
        if pub.records is None:
            tables.append(outcome_table(outcomes, num_qubits))
            records += [0] * size
            continue
        by_circuit = pub.records.reshape(size, -1, pub.records.shape[-1])[:, :shots]
        for each, seen in zip(outcomes, by_circuit, strict=True):
            kinds, which, sizes = np.unique(seen, axis=0, return_inverse=True, return_counts=True)
            kept = draw_record(sizes, rng)
            tables.append(outcome_table(each[which == kept], num_qubits))
            records.append(int.from_bytes(kinds[kept].tobytes(), "little"))
    return Tally(np.concatenate(tables), records)


def _whole_circuits(pubs: Iterable[RawShots], rows_per_circuit: int) -> Iterator[RawShots]:
    """Join a circuit's rows where they ran apart, giving each mask equally many shots."""
    rest = iter(pubs)
    for pub in rest:
        if len(pub.outcomes) % rows_per_circuit == 0:
            yield pub
            continue
        parts = [pub, *islice(rest, rows_per_circuit - 1)]
        fewest = min(part.outcomes.shape[1] for part in parts)
        records = [part.records[:, :fewest] for part in parts if part.records is not None]
        outcomes = np.concatenate([part.outcomes[:, :fewest] for part in parts])
        yield RawShots(outcomes, np.concatenate(records) if records else None)
