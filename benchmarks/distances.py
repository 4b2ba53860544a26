"""Frame potentials and expressibility against loops over Qiskit's classes, and against Qibo.

Run as `python -m benchmarks.distances`. All use every pair of the same number of circuits, and so
have the same precision. The loops are timed on a few circuits and scaled up, and leave the pairs to
NumPy. Qibo finds a unitary for each pair, and is left out if it is not installed.
"""

import time
from contextlib import suppress
from functools import partial

import numpy as np
from qiskit.circuit.library import efficient_su2
from qiskit.quantum_info import Operator, Statevector

from benchmarks.timing import best_seconds, print_table
from qiskit_tdesign import expressibility, frame_potential

# Qubits, repetitions, and the numbers of states and of unitaries.
CASES = [
    (4, 5, 1000, 1000),
    (5, 3, 3000, 500),
    (6, 8, 1000, 500),
    (8, 6, 1000, 200),
    (10, 7, 1000, 50),
]

seconds = partial(best_seconds, clock=time.perf_counter)


def _loop(kind, ansatz, values, timed):
    """Return the seconds for all the circuits' arrays, and for their pairs."""
    arrays = []

    def some():
        arrays[:] = [kind(ansatz.assign_parameters(row)).data.ravel() for row in values[:timed]]

    making = seconds(some, repeats=2) * len(values) / timed
    flat = np.resize(arrays, (len(values), len(arrays[0])))
    return making + seconds(lambda: np.mean(np.abs(flat.conj() @ flat.T) ** 4), repeats=1)


def _qibo(num_qubits, reps, size):
    with suppress(ImportError):
        from qibo import Circuit, gates, set_backend
        from qibo.quantum_info import frame_potential as theirs

        set_backend("numpy")
        circuit = Circuit(num_qubits)
        for layer in range(reps + 1):
            circuit.add(gate(q, 0.0) for gate in (gates.RY, gates.RZ) for q in range(num_qubits))
            circuit.add(gates.CNOT(q, q + 1) for q in range(num_qubits - 1) if layer < reps)
        # Two samples are four pairs and six unitaries.
        return seconds(lambda: theirs(circuit, 2, 2), repeats=1) / 6 * size * (size - 1) / 2
    return np.nan


def _rows():
    for num_qubits, reps, states, unitaries in CASES:
        ansatz = efficient_su2(num_qubits, reps=reps)
        values = np.random.default_rng(0).uniform(0, 2 * np.pi, (states, ansatz.num_parameters))
        few, plain = values[:unitaries], _loop(Statevector, ansatz, values, 50)
        ours = [
            seconds(partial(expressibility, (ansatz, values))),
            seconds(partial(frame_potential, (ansatz, values), 2, of="states")),
            seconds(partial(frame_potential, (ansatz, few), 2), repeats=2),
        ]
        others = plain, plain, _loop(Operator, ansatz, few, 10 if num_qubits < 9 else 1)
        cells = (f"{b / a:.0f}× ({a:.2g} s)" for a, b in zip(ours, others, strict=True))
        ahead = _qibo(num_qubits, reps, unitaries) / ours[-1]
        yield num_qubits, reps, f"{states:,}, {unitaries:,}", *cells, f"{ahead:,.0f}×"


def main():
    """Print the table."""
    headings = ["Qubits", "Repetitions", "States, unitaries", "Expressibility", "Of states"]
    print_table([*headings, "Of unitaries", "Ahead of Qibo"], _rows())


if __name__ == "__main__":
    main()
