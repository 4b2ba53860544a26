"""Drawing circuits, against the plain Qiskit route to the same ensemble."""

import argparse

import numpy as np
from qiskit import QuantumCircuit
from qiskit.circuit.library import StatePreparation
from qiskit.quantum_info import random_clifford, random_statevector, random_unitary
from qiskit.synthesis import two_qubit_cnot_decompose

from benchmarks.timing import best_seconds, print_table
from qiskit_tdesign import LRC, Haar, RandomClifford


def main() -> None:
    """Print the cost of a circuit's gates by both routes."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--qubits", type=int, default=7)
    parser.add_argument("--circuits", type=int, default=1000)
    args = parser.parse_args()
    n, rng = args.qubits, np.random.default_rng(1)
    lrc = LRC(n, 20)

    def plain_lrc() -> list[QuantumCircuit]:
        gates = range(sum(map(len, lrc.layers)))
        return [two_qubit_cnot_decompose(random_unitary(4, seed=rng).data) for _ in gates]

    def plain_haar() -> QuantumCircuit:
        return StatePreparation(random_statevector(2**n, seed=rng)).definition.decompose(reps=3)

    cases = {
        "LRC(20) angles": (lambda count: lrc.sample(count).angles, plain_lrc),
        "Haar angles": (lambda count: Haar(n).sample(count).angles, plain_haar),
        "Clifford circuits": (
            lambda count: list(RandomClifford(n, None).sample(count)),
            lambda: random_clifford(n, rng).to_circuit().measure_all(),
        ),
    }
    rows = []
    for name, (ours, plain) in cases.items():
        ours_ms = 1e3 * best_seconds(lambda draw=ours: draw(args.circuits)) / args.circuits
        plain_ms = 1e3 * best_seconds(lambda draw=plain: [draw() for _ in range(20)]) / 20
        rows.append([name, f"{ours_ms:.3f}", f"{plain_ms:.2f}", f"{plain_ms / ours_ms:.1f}×"])
    print_table([f"{n} qubits", "ms a circuit", "Plain Qiskit, ms", "Ratio"], rows)


if __name__ == "__main__":
    main()
