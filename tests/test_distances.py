"""Frame potentials and expressibility against closed forms, Qiskit, and arXiv:1905.10876."""

import json
import math
import tracemalloc

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from qiskit import QuantumCircuit, qasm3, transpile
from qiskit.circuit import Parameter
from qiskit.circuit.library import UnitaryGate, efficient_su2, real_amplitudes
from qiskit.circuit.random import random_circuit
from qiskit.quantum_info import Operator, Statevector
from scipy.stats import ortho_group, unitary_group

from qiskit_tdesign import (
    LRC,
    Haar,
    MonitoredLRC,
    NoisyLRC,
    RandomClifford,
    TDesignError,
    expressibility,
    frame_potential,
)
from qiskit_tdesign.simulation import amplitudes
from tests.support import line_chip

RARELY = 1e-4


def of_matrices(matrices):
    circuits = [QuantumCircuit(len(matrices[0]).bit_length() - 1) for _ in matrices]
    for circuit, matrix in zip(circuits, matrices, strict=True):
        circuit.append(UnitaryGate(matrix, check_input=False), circuit.qubits)
    return circuits


def with_angles(circuit, size, seed=0):
    return circuit, np.random.default_rng(seed).uniform(
        0, 2 * np.pi, (size, circuit.num_parameters)
    )


def paulis(size):
    circuit = QuantumCircuit(2)
    for qubit in range(2):
        circuit.rx(Parameter(f"x{qubit}"), qubit)
        circuit.rz(Parameter(f"z{qubit}"), qubit)
    return circuit, np.pi * np.random.default_rng(0).integers(2, size=(size, 4))


KNOWN = {
    "Haar": (lambda: of_matrices(unitary_group.rvs(4, 900, random_state=0)), (1, 2, 6, 24)),
    "one qubit": (lambda: of_matrices(unitary_group.rvs(2, 400, random_state=0)), (1, 2, 5, 14)),
    "orthogonal": (lambda: of_matrices(ortho_group.rvs(8, 700, random_state=0)), (1, 3, 15, 105)),
    "Cliffords": (lambda: list(RandomClifford(2, None).sample(900, seed=0)), (1, 2, 6, 29)),
    "Paulis": (lambda: paulis(900), (1, 16, 16**2, 16**3)),
    "one layer": (lambda: LRC(4, 1).sample(2500, seed=0), (1, 4, 36)),
}


@pytest.mark.parametrize("name", KNOWN)
def test_frame_potentials_match_closed_forms(name):
    make, exact = KNOWN[name]
    circuits = make()
    for order, true in enumerate(exact, 1):
        found = frame_potential(circuits, order, alpha=RARELY)
        assert found.low <= true <= found.high < math.inf
        assert found.low > true / 2
        assert found.haar == (true if name == "one qubit" else math.factorial(order))


def test_a_state_preparation_is_a_design_of_states_only():
    sample = Haar(4).sample(600, seed=1)
    states = frame_potential(sample, 3, of="states", alpha=RARELY)
    assert states.low <= states.haar == 1 / math.comb(18, 3) <= states.high
    assert frame_potential(sample, 2).low > 10


@settings(max_examples=10)
@given(st.integers(1, 4), st.integers(1, 3), st.integers(0, 2**20))
def test_the_mean_is_that_over_qiskits_pairs(width, order, seed):
    operands = min(width, 2 + seed % 2)
    circuits = [random_circuit(width, 3, operands, seed=seed + at) for at in range(6)]
    for of, kind in ("states", Statevector), ("unitaries", Operator):
        flat = np.array([kind(each).data.ravel() for each in circuits])
        expected = np.mean(np.abs(flat.conj() @ flat.T)[np.triu_indices(6, 1)] ** (2 * order))
        found = frame_potential(circuits, order, of=of).value
        assert found == pytest.approx(expected, rel=1e-3, abs=1e-6)


def test_tiles_and_runs_of_columns_change_nothing(monkeypatch):
    circuits = with_angles(efficient_su2(3, reps=2), 50)
    whole = frame_potential(circuits, 2).value, expressibility(circuits).value
    monkeypatch.setattr("qiskit_tdesign.distances.TILE", 16)
    monkeypatch.setattr(amplitudes, "AMPLITUDES_AT_ONCE", 16)
    parted = frame_potential(circuits, 2).value, expressibility(circuits).value
    assert parted == pytest.approx(whole, rel=1e-4)


def test_transpiled_circuits_are_refused_with_or_without_their_layout():
    circuits = [random_circuit(4, 4, 2, measure=True, seed=seed) for seed in range(20)]
    routed = transpile(circuits, line_chip(4), seed_transpiler=1)
    bare = [QuantumCircuit(4, 4).compose(each) for each in routed]
    for each in (routed, bare):
        with pytest.raises(TDesignError, match="before transpiling"):
            frame_potential(each, 2, of="states")


def test_unitaries_that_must_be_held_whole_are_refused_if_they_do_not_fit():
    circuit = QuantumCircuit(12)
    circuit.mcx(list(range(11)), 11)
    with pytest.raises(TDesignError, match="Decompose"):
        frame_potential([circuit] * 20, 1)


def test_a_tail_that_the_sample_cannot_show_leaves_the_interval_open():
    found = frame_potential(LRC(6, 1).sample(100, seed=1), 4)
    assert found.low < 24**3 < found.high == math.inf


def test_the_one_qubit_examples_of_expressibility():
    idle, around_z, two_turns = QuantumCircuit(1), QuantumCircuit(1), QuantumCircuit(1)
    for circuit in around_z, two_turns:
        circuit.h(0)
        circuit.rz(Parameter("a"), 0)
    two_turns.rx(Parameter("b"), 0)
    assert expressibility([idle] * 20).value == pytest.approx(np.log(75))
    # On the equator the fidelity is cos² of an even angle.
    shares = np.diff(np.arcsin(np.sqrt(np.linspace(0, 1, 76)))) * 2 / np.pi
    found = expressibility(with_angles(around_z, 2000), alpha=RARELY)
    assert found.low <= shares @ np.log(75 * shares) <= found.high < 0.22
    # The second turn spreads the Bloch vector (cos a, sin a, 0) about X.
    a, b = np.random.default_rng(1).uniform(0, 2 * np.pi, (2, 2, 10**6))
    bloch = np.array([np.cos(a), np.sin(a) * np.cos(b), np.sin(a) * np.sin(b)])
    shares = np.histogram(np.sum(bloch.prod(axis=1), axis=0), 75, (-1, 1))[0] / 10**6
    found = expressibility(with_angles(two_turns, 2000), alpha=RARELY)
    assert 0 < found.low <= shares @ np.log(75 * shares) <= found.high < 0.025
    haar = expressibility(of_matrices(unitary_group.rvs(2, 500, random_state=0)), alpha=RARELY)
    assert haar.low == 0 <= haar.high < 0.003


def test_memory_does_not_grow_with_the_pairs():
    peaks = []
    for size in 2048, 2048, 8192:  # The first also loads the kernels.
        circuits = with_angles(real_amplitudes(3, reps=1), size)
        tracemalloc.start()
        frame_potential(circuits, 2, of="states")
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[2] < 1.2 * peaks[1]


@pytest.mark.parametrize(
    ("circuits", "options", "message"),
    [
        (LRC(14, 40).sample(5000, seed=1), {}, 'Too large.*of="states"'),
        (LRC(3, 4).sample(10**6, seed=1), {}, "Too large"),
        (NoisyLRC(3, 4, 0.1).sample(9, seed=1), {}, "noise channels"),
        (MonitoredLRC(3, 4, 0.5).sample(9, seed=1), {}, "measure or reset"),
        (LRC(3, 4).sample(2, seed=1), {}, "Too few circuits"),
        (LRC(3, 4).sample(9, seed=1), {"of": "state"}, '"unitaries" or "states"'),
    ],
)
def test_refusals(circuits, options, message):
    with pytest.raises(TDesignError, match=message):
        frame_potential(circuits, 2, **options)


def test_the_command(command, tmp_path):
    (tmp_path / "ansatz.qasm").write_text(qasm3.dumps(real_amplitudes(3, reps=9)))
    status, out, _ = command("distances", "ansatz.qasm", "--random-angles", "--seed", 1, "--json")
    second = json.loads(out)["potentials"]["unitaries"][1]
    assert (status, second["haar"]) == (0, 2)
    assert second["value"] == pytest.approx(3, rel=0.15)
    shallow = command(
        "distances", "--ensemble", "lrc", "--qubits", 6, "--depth", 1, "--circuits", 50
    )
    assert "too few circuits for an upper limit" in shallow.out
