"""A job: compiled circuits, and all that it takes to turn their shots into counts."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice, pairwise
from typing import Any, NamedTuple

import numpy as np

from qiskit_tdesign.arrays import Bools, Floats, Ints
from qiskit_tdesign.checks import MAX_QUBITS
from qiskit_tdesign.circuits.blocks import Block
from qiskit_tdesign.circuits.flips import flipped_qubits
from qiskit_tdesign.data.observed import Observed, words_of
from qiskit_tdesign.errors import TDesignError
from qiskit_tdesign.readers.bits import in_drawn_record, ranks_of


class NoCountsError(TDesignError):
    """One job gives no counts, which is no reason to leave the others."""


class Readout(NamedTuple):
    """One patch's share of a job.

    Attributes:
        flips: Each circuit's masks of X flips, (circuits, 2); zeros (circuits, 1) for none.
        qubits: The physical qubit behind each bit of each circuit.
        ideal: Gives the noiseless probabilities, unless they depend on a mid-circuit record.
    """

    flips: Ints
    qubits: Ints
    ideal: Callable[[], Floats | None]


class Tally(NamedTuple):
    """One patch's counts.

    Attributes:
        table: A row for each circuit.
        records: The mid-circuit record behind each.
        post_selected: Whether the shots of other records were left out.
        ideal: The noiseless probabilities, if they came free.
        noiseless: Whether we simulated the circuits, and with no noise.
        simulator: The one that ran, if it was ours to run.
    """

    table: Ints | Observed
    records: Sequence[int]
    post_selected: bool = False
    ideal: Floats | None = None
    noiseless: bool = False
    simulator: str = ""


@dataclass(frozen=True)
class Job:
    """Some circuits of a run, as a runner gets them.

    Attributes:
        blocks: The circuits, with a row for each circuit and mask and any patches side by side.
        readouts: One for each patch.
        shots: Those of each circuit, all its masks together.
        rng: The job's own random stream.
        seconds: Its estimate, where it is paid for.
        time_limit: The seconds after which its provider is to stop it.
    """

    blocks: Sequence[Block]
    readouts: Sequence[Readout]
    shots: int
    rng: np.random.Generator
    seconds: float = 0
    time_limit: int = 0

    @property
    def masks(self) -> int:
        """The rows of each circuit."""
        return int(self.readouts[0].flips.shape[1])

    @property
    def shots_per_row(self) -> int:
        """The shots to ask of the backend."""
        return -(-self.shots // self.masks)

    @property
    def monitored(self) -> bool:
        """Whether some circuit has mid-circuit measurements."""
        return any(block.monitored for block in self.blocks)

    def draw_seed(self) -> int:
        """Return a simulator's seed, from a range so wide that no two come near each other."""
        return int(self.rng.integers(2**62))

    def tally(self, rows: Iterable[Bools]) -> list[Tally]:
        """Count each row's shots, (shots, clbits): flips undone, and one record kept a circuit."""
        ends = np.cumsum([0, *(readout.qubits.shape[1] for readout in self.readouts)]).tolist()
        tables: list[list[Any]] = [[] for _ in self.readouts]
        records, remaining = [], iter(rows)
        for circuit in range(len(self.readouts[0].flips)):
            taken = list(islice(remaining, self.masks))
            # The masks cancel a bias only with equal shots. An odd number was rounded up for them.
            each = min(map(len, taken))
            kept: Ints = np.arange(each * self.masks - self.shots % self.masks)
            bits = np.concatenate([row[:each] for row in taken])
            record, final = bits[kept, : -ends[-1]], bits[:, -ends[-1] :]
            number, kept = self._post_select(record, kept)
            records.append(number)
            for table, readout, (low, high) in zip(
                tables, self.readouts, pairwise(ends), strict=True
            ):
                if high - low > MAX_QUBITS:
                    flips = flipped_qubits(readout.flips[circuit], high - low).repeat(each, axis=0)
                    words = words_of((final[:, low:high] ^ flips)[kept])
                    table.append(Observed.of(high - low, [(words, None)]))
                    continue
                outcomes = final[:, low:high] @ (1 << np.arange(high - low))
                outcomes ^= readout.flips[circuit].repeat(each)
                counted = np.bincount(outcomes[kept], minlength=1 << (high - low))
                table.append(counted.astype(np.min_scalar_type(len(kept))))
        joined = (Observed.joined(t) if isinstance(t[0], Observed) else np.array(t) for t in tables)
        return [Tally(table, records, self.monitored) for table in joined]

    def _post_select(self, record: Bools, shots: Ints) -> tuple[int, Ints]:
        if not record.size:
            return 0, shots
        kept = in_drawn_record(
            np.zeros_like(shots), ranks_of(record), np.ones_like(shots), self.rng
        )
        packed = np.packbits(record[kept.argmax()], bitorder="little")
        return int.from_bytes(packed.tobytes(), "little"), shots[kept]


def sampled_rows(blocks: Sequence[Block], result: Any) -> Iterator[Bools]:
    """Yield each row's shots from a sampler's result."""
    if len(result) != len(blocks):
        raise NoCountsError(f"a job has {len(result)} results for {len(blocks)} PUBs sent")
    for block, pub in zip(blocks, result, strict=True):
        registers = block.circuit().cregs
        arrays: list[Any] = [getattr(pub.data, register.name, None) for register in registers]
        if not all(hasattr(each, "to_bool_array") for each in arrays) or any(
            (each.size, each.num_bits) != (len(block), len(register))
            for each, register in zip(arrays, registers, strict=True)
        ):
            raise NoCountsError("a job's results do not match the circuits that were sent")
        # Registers may share bits.
        columns = {bit: at for at, bit in enumerate(bit for each in registers for bit in each)}
        parts = [each.reshape((len(block),)).to_bool_array(order="little") for each in arrays]
        yield from np.concatenate(parts, axis=-1)[..., list(columns.values())]
