"""Given the same gates, the engine's probabilities are Qiskit's."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from qiskit import QuantumCircuit
from qiskit.circuit.library import DiagonalGate
from qiskit.quantum_info import DensityMatrix, Kraus, Operator, Statevector

from qiskit_tdesign import LRC, RDC, MonitoredLRC, NoisyLRC, RandomClifford, simulate
from qiskit_tdesign.simulation.brickwork import program_of, reading_at
from qiskit_tdesign.simulation.chunks import Chunk
from qiskit_tdesign.simulation.cliffords import cliffords_of, prepared_state
from qiskit_tdesign.simulation.diagonals import angles_of
from qiskit_tdesign.simulation.exact import probabilities
from tests.simulation.references import clifford_circuit, gate_layers, lane_of, radians

SEED = 11
CIRCUITS = 11
# The first and last lanes of one batch, and one of the next.
CHECKED = (0, 7, 10)


def chunk_of(ensemble, seed=SEED):
    return Chunk(seed, ensemble.n, shots=4, start=0, stop=CIRCUITS)


def engine_probabilities(ensemble, seed=SEED):
    return simulate(ensemble, CIRCUITS, 4, seed=seed, ideal=True).ideal


def assert_same(found, expected):
    # In total variation, which is stricter than outcome by outcome.
    assert np.abs(found[: len(expected)] - expected).sum() / 2 < 1e-5


def check_lrc(ensemble, seed):
    gates = program_of(ensemble, chunk_of(ensemble, seed)).gates
    found = engine_probabilities(ensemble, seed)
    for circuit in CHECKED:
        state = Statevector.from_int(0, 2**ensemble.n)
        for layer in gate_layers(ensemble, gates, circuit):
            for gate, pair in layer:
                state = state.evolve(gate, pair)
        assert_same(found[circuit], state.probabilities())


@pytest.mark.parametrize(("n", "depth"), [(2, 1), (7, 20), (10, 20), (14, 9), (4, 300)])
def test_lrc(n, depth):
    check_lrc(LRC(n, depth), SEED)


@given(st.integers(2, 6), st.integers(1, 6), st.integers(0, 2**70))
def test_any_small_lrc(n, depth, seed):
    check_lrc(LRC(n, depth), seed)


@pytest.mark.parametrize(
    ("n", "depth", "p"),
    [(2, 4, 0.1), (3, 1, 0.3), (4, 7, 0.05), (5, 6, 0.0), (3, 3, 1), (7, 8, 0.01)],
)
def test_noisy_lrc(n, depth, p):
    ensemble = NoisyLRC(n, depth, p)
    program = program_of(ensemble, chunk_of(ensemble))
    gates, (found,) = program.gates, probabilities(program, [reading_at(ensemble, depth)])
    # With probability p, the qubit is measured, forgotten, and prepared in a random basis state.
    replacements = [np.sqrt(p / 2) * unit.reshape(2, 2) for unit in np.eye(4)]
    channel = Kraus([np.sqrt(1 - p) * np.eye(2), *replacements])
    for circuit in CHECKED:
        state = DensityMatrix.from_int(0, 2**n)
        for layer in gate_layers(ensemble, gates, circuit):
            for gate, pair in layer:
                state = state.evolve(gate, pair)
            for qubit in range(n):
                state = state.evolve(channel, [qubit])
        assert_same(found[circuit], state.probabilities())


@pytest.mark.parametrize(("n", "depth", "p"), [(2, 5, 0.5), (5, 8, 0.2), (7, 20, 0.05), (4, 40, 1)])
def test_monitored_lrc(n, depth, p):
    ensemble = MonitoredLRC(n, depth, p)
    program = program_of(ensemble, chunk_of(ensemble))
    gates, (measured, luck, _) = program.gates, program.monitoring
    assert not measured[:, 0].any()
    found = engine_probabilities(ensemble)
    for circuit in CHECKED:
        state = Statevector.from_int(0, 2**n)
        monitoring = lane_of(measured, circuit), lane_of(luck, circuit)
        layers = gate_layers(ensemble, gates, circuit)
        for layer, qubits, uniform in zip(layers, *monitoring, strict=True):
            if qubits:
                outcome = np.searchsorted(state.probabilities().cumsum(), uniform)
                kept = state.data * ((np.arange(2**n) ^ outcome) & qubits == 0)
                state = Statevector(kept / np.linalg.norm(kept))
            for gate, pair in layer:
                state = state.evolve(gate, pair)
        assert_same(found[circuit], state.probabilities())


@pytest.mark.parametrize("diagonal", ["pairs", "full"])
@pytest.mark.parametrize(("n", "iterations"), [(2, 3), (3, 1), (7, 5)])
def test_rdc(n, iterations, diagonal):
    ensemble = RDC(n, iterations, diagonal)
    found = engine_probabilities(ensemble)
    for index in CHECKED:
        circuit = QuantumCircuit(n)
        for iteration in range(1, iterations + 1):
            angles = radians(lane_of(angles_of(ensemble, chunk_of(ensemble), iteration), index))
            if diagonal == "full":
                circuit.unitary(Operator(DiagonalGate(np.exp(1j * angles))), range(n))
            else:
                for high in range(n):
                    circuit.p(angles[high, high], high)
                    for low in range(high):
                        circuit.cp(angles[high, low], low, high)
            circuit.h(range(n))
        assert_same(found[index], Statevector(circuit).probabilities())


@pytest.mark.parametrize("prep", ["haar", "lrc", None])
@pytest.mark.parametrize("n", [2, 3, 7, 10])
def test_cliffords(n, prep):
    ensemble = RandomClifford(n, prep)
    cliffords = cliffords_of(chunk_of(ensemble))
    prepared = Statevector(prepared_state(ensemble, SEED).astype(complex))
    found = engine_probabilities(ensemble)
    for index in CHECKED:
        circuit = clifford_circuit(*(lane_of(part, index) for part in cliffords))
        assert_same(found[index], prepared.evolve(circuit).probabilities())
