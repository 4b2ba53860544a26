"""The calls behind unfinished-0.1.0/, whose runs release 0.1.0 left unfinished. Never edit those.

Each has two jobs or chunks a part. On IBM's device the first was sent, as kept in requests/, and
the second refused. Elsewhere the first finished, and the call was stopped in the second.
In `own_sweep` the first value finished, and the second has no counts.
"""

from qiskit import QuantumCircuit
from qiskit.circuit.library import real_amplitudes

from qiskit_tdesign import LRC, survey, sweep, verify_design
from tests.runners.providers import CloudBackend
from tests.support import line_chip, noisy_aer

SAMPLE = LRC(2, 1).sample(4, seed=1)


def listed():
    circuits = [QuantumCircuit(2) for _ in range(4)]
    for number, circuit in enumerate(circuits):
        circuit.append(real_amplitudes(2, reps=0).assign_parameters([number, 1]).to_gate(), [1, 0])
        circuit.cx(0, 1)
    return circuits


def ibm(backend, **options):
    return verify_design(backend, SAMPLE, shots=200, symmetrize_readout=True, **options)


def ibm_sweep(backend, **options):
    return sweep(LRC(2, 1), "depth", [1, 3], num_circuits=4, shots=200, backend=backend, **options)


def provider(backend, **options):
    return verify_design(backend or CloudBackend(), SAMPLE, shots=200, qubits=[2, 1], **options)


def aer(backend, **options):
    return verify_design(backend or noisy_aer(["cx"], 1e-6), listed(), shots=200, seed=3, **options)


def chip_survey(backend, **options):
    return survey(backend or line_chip(4), LRC(2, 1), num_circuits=4, shots=200, **options)


def own_sweep(backend, **options):
    return sweep(lambda value: listed()[:value], "size", [2, 4], shots=200, seed=3, **options)
