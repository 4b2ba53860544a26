"""What each SDK gave for X on qubit 0 of three, in four shots, and its gates' matrices."""

import json
from collections import Counter
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from qiskit.quantum_info import Operator, Pauli
from scipy.linalg import block_diag, expm

from qiskit_tdesign import TDesignError, load_counts
from qiskit_tdesign.circuits.files import load_circuits
from qiskit_tdesign.loading import as_counts
from tests.readers.formats import cirq_result, frame, save

X_ON_0 = [[0, 4, 0, 0, 0, 0, 0, 0]]
ONE_BIT = '{"packed_digits": "%s", "binary": true, "dtype": "int8", "shape": [4, 1, 1]}'
SAVED = {
    "cirq 1.7": """{"cirq_type": "ResultDict", "params": {"cirq_type": "ParamResolver",
        "param_dict": []}, "records": {"m": {"packed_digits": "9240", "binary": true,
        "dtype": "int8", "shape": [4, 1, 3]}}}""",
    "cirq, measure_each": f"""{{"cirq_type": "ResultDict", "records": {{"q(1)": {ONE_BIT % "00"},
        "q(2)": {ONE_BIT % "00"}, "q(0)": {ONE_BIT % "f0"}}}}}""",
    "cirq, no key": json.dumps(cirq_result(**{"q(0),q(1),q(2)": np.array([[[1, 0, 0]]] * 4)})),
    "braket, printed": "measurement_counts: Counter({'100': 4})",
    "braket 1.127": """{"measurements": [["1", "0", "0"], ["1", "0", "0"], ["1", "0", "0"],
        ["1", "0", "0"]], "resultTypes": [], "measuredQubits": [0, 1, 2],
        "taskMetadata": {"shots": 4, "deviceId": "braket_sv"}}""",
    "braket, counts": '{"measurement_counts": {"100": 4}}',
    "pytket 2.18": """{"qubits": [], "bits": [["c", [2]], ["c", [0]], ["c", [1]]],
        "shots": {"width": 3, "array": [[64], [64], [64], [64]]}}""",
    "pytket, counts": """{"qubits": [], "bits": [["c", [0]], ["c", [1]], ["c", [2]]],
        "counts": [{"outcome": {"width": 3, "array": [[128]]}, "count": 4}]}""",
    "pytket, printed": "Counter({(1, 0, 0): 4})",
    "pennylane 0.45": "[array([[1, 0, 0],\n   [1, 0, 0],\n   [1, 0, 0],\n   [1, 0, 0]])]",
    "quantinuum": '{"c": ["001", "001", "001", "001"]}',
    "quantinuum, bit by bit": json.dumps([[["c[0]", 1], ["c[1]", 0], ["c[2]", 0]]] * 4),
    "ionq": '{"qubits": 3, "shots": 4, "data": {"histogram": {"1": 1.0, "2": 0}}}',
    "ionq, registers": json.dumps({"shots": [{"registers": {"c": [1, 0, 0]}}] * 4}),
    "azure, version 1": '{"shots": 4, "Histogram": ["[1, 0, 0]", 1.0]}',
}


@pytest.mark.parametrize("name", SAVED)
def test_saved_results(name, tmp_path):
    assert load_counts(save(tmp_path, "result.txt", SAVED[name])).table.tolist() == X_ON_0


@pytest.mark.parametrize(
    "result",
    [
        SimpleNamespace(records={"m": np.array([[[1, 0, 0]]] * 4)}, repetitions=4),
        SimpleNamespace(measurement_counts=Counter({"100": 4})),
        Counter({(1, 0, 0): 4}),
        np.array([[1, 0, 0]] * 4),
        pd.DataFrame({"q(0)": [1] * 4, "q(1)": 0, "q(2)": 0}),
        pd.Series({"001": 4}),
        frame(np.array(X_ON_0)),
        pd.DataFrame({"counts": [{"001": 4}]}),
    ],
)
def test_results_in_memory(result):
    assert as_counts(result).table.tolist() == X_ON_0


def test_probabilities_take_their_shots_from_the_user():
    weights = {"[1, 0, 0]": 0.75, "[0, 1, 0]": 0.25}
    assert as_counts(weights, shots=8).table[0, :3].tolist() == [0, 6, 2]
    with pytest.raises(TDesignError, match=r"shots= \(--shots\)"):
        as_counts(weights)
    with pytest.raises(TDesignError, match="not whole counts"):
        as_counts(weights, shots=10)


@pytest.mark.parametrize(
    "data",
    [
        {"mid": ["0", "0", "0", "0", "1"], "c": ["001", "001", "001", "001", "110"]},
        {"([0], [1, 0, 0])": 4, "([1], [0, 1, 1])": 1},
    ],
)
def test_registers_are_asked_about_with_postselect_first(data):
    with pytest.raises(TDesignError, match=r"mid-circuit with postselect=.*register="):
        as_counts(data)
    assert as_counts(data, postselect=0).table.tolist() == X_ON_0


def test_a_key_that_cirq_measured_twice_has_a_record():
    result = cirq_result(m=np.array([[[0, 1, 1], [1, 0, 0]]] * 4))
    assert as_counts(result, postselect="m_earlier").table.tolist() == X_ON_0


def turn(pauli, angle):
    return expm(-0.5j * angle * Pauli(pauli).to_matrix())


def in_plane(angle):
    return np.cos(angle) * Pauli("X").to_matrix() + np.sin(angle) * Pauli("Y").to_matrix()


def swap_with(phase):
    return np.array([[1, 0, 0, 0], [0, 0, phase, 0], [0, phase, 0, 0], [0, 0, 0, 1]])


ROOT_X, PHASE = np.array([[1 + 1j, 1 - 1j], [1 - 1j, 1 + 1j]]) / 2, np.exp(0.3j)
HQSLIB = 'OPENQASM 2.0;\ninclude "hqslib1.inc";\nqreg q[%d];\n'
BRAKET = "OPENQASM 3.0;\nqubit[%d] q;\n#pragma braket result probability\n"
# The first qubit is the most significant, as both vendors write matrices.
GATES = [
    (HQSLIB, "U1q(0.3, 0.7)", expm(-0.15j * in_plane(0.7))),
    (HQSLIB, "Rz(0.3)", turn("Z", 0.3)),
    (HQSLIB, "ZZ()", turn("ZZ", np.pi / 2)),
    (HQSLIB, "RZZ(0.3)", turn("ZZ", 0.3)),
    (HQSLIB, "Rxxyyzz(0.3, 0.7, 1.1)", turn("XX", 0.3) @ turn("YY", 0.7) @ turn("ZZ", 1.1)),
    (HQSLIB, "csdg", np.diag([1, 1, 1, -1j])),
    (BRAKET, "vi", ROOT_X.conj()),
    (BRAKET, "ti", np.diag([1, 1j**-0.5])),
    (BRAKET, "prx(0.3, 0.7)", expm(-0.15j * in_plane(0.7))),
    (BRAKET, "gpi(0.3)", in_plane(0.3)),
    (BRAKET, "gpi2(0.3)", expm(-0.25j * np.pi * in_plane(0.3))),
    (BRAKET, "cnot", np.eye(4)[[0, 1, 3, 2]]),
    (BRAKET, "cv", block_diag(np.eye(2), ROOT_X)),
    (BRAKET, "cphaseshift01(0.3)", np.diag([1, PHASE, 1, 1])),
    (BRAKET, "cphaseshift10(0.3)", np.diag([1, 1, PHASE, 1])),
    (BRAKET, "iswap", swap_with(1j)),
    (BRAKET, "pswap(0.3)", swap_with(PHASE)),
    (BRAKET, "xy(0.3)", turn("XX", -0.15) @ turn("YY", -0.15)),
    (BRAKET, "ecr", (Pauli("XI").to_matrix() - Pauli("YX").to_matrix()) / np.sqrt(2)),
    (BRAKET, "ms(0.3, 0.7, 1.1)", expm(-0.55j * np.kron(in_plane(0.3), in_plane(0.7)))),
    (
        BRAKET + "gate own(theta, phi) a { rx(theta) a; rz(phi) a; }\n",
        "own(0.3, 0.7)",
        turn("Z", 0.7) @ turn("X", 0.3),
    ),
]


@pytest.mark.parametrize(("opening", "gate", "matrix"), GATES, ids=[each[1] for each in GATES])
def test_gates_in_a_folder_of_text_files(opening, gate, matrix, tmp_path):
    width = len(matrix) // 2
    save(tmp_path, "c7.txt", f"{opening % width}{gate} {', '.join(['q[0]', 'q[1]'][:width])};")
    save(tmp_path, "notes.txt", "Ran on Monday.")
    [circuit] = load_circuits([tmp_path])
    assert circuit.name == "c7"
    assert Operator(circuit.reverse_bits()).equiv(Operator(matrix))


def test_a_pragma_that_changes_the_circuit_is_not_dropped(tmp_path):
    path = save(tmp_path, "c.qasm", BRAKET % 2 + "#pragma braket noise bit_flip(0.1) q[0]")
    with pytest.raises(TDesignError, match="noise pragma"):
        load_circuits([path])
