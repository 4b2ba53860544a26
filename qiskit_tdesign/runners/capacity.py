"""What a simulation on statevectors would take, known before it starts."""

from collections.abc import Sequence
from typing import NamedTuple

from qiskit_tdesign.circuits.blocks import Block

# Of amplitudes by one gate, on a laptop's cores. A GPU's rate is a cautious guess.
_UPDATES_A_SECOND = {False: 2**30, True: 2**34}
# The state, and the few copies of its probabilities that are alive at once.
_BYTES_AN_AMPLITUDE = 48
# A float's range ends soon after, and nothing so wide fits anyway.
_WIDEST = 200
HOUR = 3600


class Demand(NamedTuple):
    """The qubits of the widest state, and about how long all of them take."""

    qubits: int
    seconds: float

    @classmethod
    def of(cls, blocks: Sequence[Block], states: float, *, on_gpu: bool) -> "Demand":
        """Return that of so many states of circuits like these."""
        qubits = max(len(block.active) for block in blocks)
        # Aer fuses one-qubit gates into their neighbours.
        gates = qubits + max(block.body.num_nonlocal_gates() for block in blocks)
        return cls(qubits, states * gates * 2.0 ** min(qubits, _WIDEST) / _UPDATES_A_SECOND[on_gpu])

    def excess(self, most_seconds: float) -> str:
        """Return why it is too much, or nothing."""
        import psutil

        needed, free = _BYTES_AN_AMPLITUDE << self.qubits, psutil.virtual_memory().available
        if needed > free:
            fits = (free // _BYTES_AN_AMPLITUDE).bit_length() - 1
            return f"a state of {self.qubits} qubits does not fit in memory, which holds {fits}"
        return f"it would take {self.duration}" if self.seconds > most_seconds else ""

    @property
    def duration(self) -> str:
        """The time in words."""
        if self.seconds < 2 * HOUR:
            return f"some {self.seconds / 60:.0f} minutes"
        return f"some {float(f'{self.seconds / HOUR:.2g}'):,.0f} hours"
