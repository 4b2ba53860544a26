"""Inputs whose verdict is known, and the answer that each must get."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from benchmarks import inputs
from qiskit_tdesign import LRC, Counts, Haar, NoisyLRC, RandomClifford, simulate

QUBITS, CIRCUITS, SHOTS = 7, 1000, 1000
# At depth 10, this noise brings the mean fourth moment down to Haar's.
CANCELLING_NOISE = 0.002


@dataclass(frozen=True)
class Row:
    """One kind of input. An empty `cause` means `haar_like`."""

    name: str
    draw: Callable[[np.random.Generator], Counts]
    orders: tuple[int, ...]
    cause: str = ""

    def matches(self, report):
        """Whether the verdict, the order, the causes and P_RC are all as expected."""
        if not self.cause:
            return (report.verdict, report.design_order, report.causes) == ("haar_like", 4, ())
        return (
            (report.verdict, report.causes) == ("not_haar", (self.cause,))
            and report.design_order in self.orders
            and report.p_rc >= 0.9
        )


def _simulated(ensemble, circuits=CIRCUITS, shots=SHOTS):
    return lambda rng: simulate(ensemble, circuits, shots, seed=rng)


def _measured(draw, distort=lambda probabilities: probabilities):
    return lambda rng: inputs.measure(rng, distort(draw(rng, QUBITS, CIRCUITS)), SHOTS)


_ON_ZEROS = RandomClifford(QUBITS, prep=None)
ROWS = (
    Row("Haar", _simulated(Haar(QUBITS)), (4,)),
    Row("LRC, depth 30", _simulated(LRC(QUBITS, 30)), (4,)),
    Row("Cliffords on zeros", _simulated(_ON_ZEROS), (3,), "clifford_like"),
    Row("Cliffords on zeros, 300 circuits", _simulated(_ON_ZEROS, 300), (3,), "clifford_like"),
    Row(
        "Cliffords on a Haar state, 10,000 × 10,000",
        _simulated(RandomClifford(QUBITS), 10_000, 10_000),
        (3, 4),
        "clifford_like",
    ),
    Row("LRC, depth 10", _simulated(LRC(QUBITS, 10)), (1,), "too_shallow"),
    Row(
        "LRC, depth 10, cancelling noise",
        _simulated(NoisyLRC(QUBITS, 10, CANCELLING_NOISE)),
        (1,),
        "too_shallow",
    ),
    Row("Product states", _measured(inputs.product_states), (1,), "too_shallow"),
    Row(
        "Haar with 10% white noise",
        _measured(inputs.haar, lambda ideal: inputs.white_noise(ideal, 0.9)),
        (1,),
        "decohered",
    ),
    Row(
        "Haar with 2% of 1s read as 0",
        _measured(inputs.haar, lambda ideal: inputs.misread(ideal, 0, 0.02)),
        (0,),
        "biased",
    ),
    Row("One circuit, drifting", _measured(inputs.repeated_with_drift), (0,), "no_variation"),
)
