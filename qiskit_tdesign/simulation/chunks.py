"""A run of circuits that is simulated in one go, and the random streams that belong to it."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cache, lru_cache

import numpy as np

from qiskit_tdesign.arrays import Floats, Ints
from qiskit_tdesign.seeding import stream
from qiskit_tdesign.simulation.kernels.lanes import LANES
from qiskit_tdesign.simulation.kernels.multinomial import draw_shots
from qiskit_tdesign.simulation.kernels.poisson import alias_table
from qiskit_tdesign.simulation.kernels.states import write_probabilities

_CACHE_LINE = 64

_poisson_table = cache(alias_table)


@lru_cache(maxsize=4096)
def _key(seed: int, purpose: str, *position: int) -> Ints:
    return stream(seed, f"engine {purpose}", *position).generate_state(2, np.uint64)


def aligned_floats(*shape: int) -> Floats:
    """Return unset float32 in which no vector straddles two cache lines."""
    size = 4 * math.prod(shape)
    raw = np.empty(size + _CACHE_LINE, np.uint8)
    return np.ndarray(shape, np.float32, raw.data, -raw.ctypes.data % _CACHE_LINE)


def zero_states(batches: int, num_qubits: int) -> Floats:
    """Return |0…0⟩ in every lane."""
    states = aligned_floats(batches, 1 << num_qubits, 2, LANES)
    states.fill(0)
    states[:, 0, 0] = 1
    return states


def blank_rows(batches: int, num_qubits: int) -> Floats:
    """Return rows for a kernel to fill with probabilities."""
    rows = np.empty((batches * LANES, max(1 << num_qubits, LANES)), np.float32)
    rows[:, 1 << num_qubits :] = 0
    return rows


def rows_of(states: Floats) -> Floats:
    """Return the rows of probabilities of `states`."""
    rows = blank_rows(len(states), states.shape[1].bit_length() - 1)
    write_probabilities(states, rows)
    return rows


@dataclass(frozen=True)
class Chunk:
    """Circuits `start` to `stop` of the sample that `seed` fixes. `start` opens a batch.

    Kernels work on whole batches of `LANES` circuits, and on rows of at least `LANES` outcomes.
    """

    seed: int
    num_qubits: int
    shots: int
    start: int
    stop: int

    def __len__(self) -> int:
        return self.stop - self.start

    @property
    def batches(self) -> int:
        """The number of batches, the last of which may be partly unused."""
        return -(-len(self) // LANES)

    @property
    def outcomes(self) -> int:
        """The number of outcomes."""
        return 1 << self.num_qubits

    @property
    def width(self) -> int:
        """The length of a row of probabilities or counts, which is zero past the outcomes."""
        return max(self.outcomes, LANES)

    def streams(self, purpose: str, *position: int) -> tuple[Ints, int]:
        """Return the key and first batch from which a kernel draws for this purpose."""
        return _key(self.seed, purpose, *position), self.start // LANES

    def measure(
        self, rows: Floats, purpose: str, *position: int, shots: Ints | None = None
    ) -> Ints:
        """Return counts in proportion to `rows`, with other `shots` for each circuit if given."""
        counts = np.empty((len(self), self.width), np.int32)
        shots = np.full(len(self), self.shots) if shots is None else shots
        streams = self.streams(f"{purpose} shots", *position)
        draw_shots(*streams, _poisson_table(), rows, shots, counts)
        return counts


@dataclass(frozen=True)
class Outcome:
    """A chunk's counts, and weights in proportion to its noiseless probabilities on request."""

    counts: Ints
    ideal: Callable[[], Floats]


# One outcome for each depth that was asked for, in rising order.
Outcomes = Iterator[Outcome]
