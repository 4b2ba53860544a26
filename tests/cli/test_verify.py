import json
from pathlib import Path

import numpy as np
import pytest
from qiskit import ClassicalRegister, QuantumCircuit, QuantumRegister, qasm2, qasm3, qpy
from qiskit.circuit.library import efficient_su2
from qiskit_aer import AerSimulator

from qiskit_tdesign import LRC, Report, load_counts, verify_design
from qiskit_tdesign.runners.ideal import ideal_probabilities

LRC_OPTIONS = ["--ensemble", "lrc", "--qubits", 3, "--depth", 4, "--circuits", 8]


def verified(command, *args):
    status, out, err = command("verify", *args, "--json")
    assert status == 0, err
    return Report.from_json(out)


def x_on(qubit):
    circuit = QuantumCircuit(3)
    circuit.sx([qubit, qubit])
    circuit.rzz(0.3, 0, 1)
    circuit.measure_all()
    return circuit


def test_the_command_gives_what_the_function_gives(command):
    expected = verify_design(AerSimulator(), LRC(3, 4).sample(8, seed=5), shots=50, seed=5)
    report = verified(command, *LRC_OPTIONS, "--shots", 50, "--seed", 5)
    assert np.array_equal(report.counts, expected.counts)
    assert report.p_value == expected.p_value


def test_a_fake_chip_and_chosen_qubits(command):
    report = verified(command, *LRC_OPTIONS, "--backend", "FakeManila", "--layout", "2,3,4")
    assert report.metadata["backend"] == "fake_manila"
    assert set(report.counts.qubits.ravel()) == {2, 3, 4}


@pytest.mark.parametrize("kind", ["qpy", "qasm2", "qasm3"])
def test_circuit_files_run_in_natural_order(kind, command):
    Path("in").mkdir()
    for qubit, name in enumerate(["in/c2", "in/c10", "in/c11"]):
        if kind == "qpy":
            with Path(f"{name}.qpy").open("wb") as file:
                qpy.dump(x_on(qubit), file)
        else:
            text = {"qasm2": qasm2, "qasm3": qasm3}[kind].dumps(x_on(qubit))
            Path(f"{name}.qasm").write_text(text, "utf-8-sig", newline="\r\n")
    report = verified(command, "in", "-o", "report.json")
    assert report.counts.table.argmax(axis=1).tolist() == [1, 2, 4]
    Path("counts.json").write_text(json.dumps([{"001": 9}, {"010": 9}, {"100": 9}]))
    again = Report.from_json(command("analyze", "counts.json", "--circuits", "in", "--json").out)
    assert np.allclose(again.counts.ideal, report.counts.ideal, atol=1e-6)


def test_an_ansatz_takes_random_angles_only_when_asked(command):
    Path("ansatz.qasm").write_text(qasm3.dumps(efficient_su2(2, reps=1)), "utf-8")
    assert "--random-angles" in command("verify", "ansatz.qasm").err
    report = verified(command, "ansatz.qasm", "--random-angles", "--circuits", 6)
    assert len(np.unique(report.counts.ideal, axis=0)) == 6


def test_the_same_line_resumes_a_run_even_without_a_seed(command):
    submitted = command("verify", *LRC_OPTIONS, "--run-dir", "run", "--no-wait", "--json")
    saved = load_counts(json.loads(submitted.out)["run_dir"])
    assert np.array_equal(verified(command, *LRC_OPTIONS, "--run-dir", "run").counts, saved)


def test_an_unmet_order_exits_with_1_after_the_report(command):
    status, out, _ = command("verify", *LRC_OPTIONS, "--require-order", 4)
    assert (status, "Verdict" in out) == (1, True)


@pytest.mark.parametrize(
    ("args", "message"),
    [
        ([], "either circuit files or an ensemble"),
        (["--ensemble", "lrc"], "needs --qubits and --depth"),
        (["--ensemble", "haar", "--qubits", 3, "--depth", 2], "takes no --depth"),
        (["--ensemble", "qv"], "takes one of haar"),
        (["--ensemble", "haar", "--qubits", 40], "Too many qubits"),
        ([*LRC_OPTIONS, "--shots", 2], "Too few shots"),
        ([*LRC_OPTIONS, "--backend", "fake_fes"], "nearest names are fake_fez"),
        ([*LRC_OPTIONS, "--backend", "fez"], "--backend takes"),
        ([*LRC_OPTIONS, "--layout", "a,b"], "--layout takes whole numbers"),
        (["cut.qasm"], "cut.qasm is not valid OpenQASM"),
        (["cut3.qasm"], "cut3.qasm is not valid OpenQASM"),
        (["cut.qpy"], "cut.qpy is not valid QPY"),
        (["huge.qasm"], "Too many qubits"),
        (["counts.json"], "use the analyze command"),
        (["missing.qpy"], "Cannot read missing.qpy"),
        (["cut.qasm", "--depth", 3], "take no --depth"),
    ],
)
def test_refusals(args, message, command):
    Path("cut.qasm").write_text(qasm2.dumps(x_on(0))[:-9])
    Path("cut3.qasm").write_text(qasm3.dumps(x_on(0))[:-9])
    Path("huge.qasm").write_text("OPENQASM 2.0; qreg q[4000000000];")
    Path("counts.json").write_text('{"01": 9}')
    with Path("cut.qpy").open("wb") as file:
        qpy.dump(x_on(0), file)
        file.truncate(file.tell() // 2)
    status, out, err = command("verify", *args)
    assert (status, out) == (2, "")
    assert message in err


def test_a_failure_to_open_an_account_repeats_nothing_that_the_client_said(command, monkeypatch):
    def refuse():
        raise ValueError("bad token s3cret")

    monkeypatch.setattr("qiskit_ibm_runtime.QiskitRuntimeService", refuse)
    status, _, err = command("verify", *LRC_OPTIONS, "--backend", "ibm_fez")
    assert (status, "save_account" in err, "s3cret" in err) == (2, True, False)


def test_analyze_takes_the_same_register_of_counts_and_circuits(command):
    first, second = ClassicalRegister(2, "a"), ClassicalRegister(2, "b")
    circuit = QuantumCircuit(QuantumRegister(4), first, second)
    circuit.x([1, 2])
    circuit.measure(range(4), range(4))
    Path("circuit.qasm").write_text(qasm2.dumps(circuit))
    Path("result.json").write_text(json.dumps(AerSimulator().run(circuit).result().to_dict()))
    line = ["analyze", "result.json", "--circuits", "circuit.qasm", "--json", "--register"]
    counts = Report.from_json(command(*line, "b").out).counts
    assert counts.table.argmax() == counts.ideal.argmax() == 0b01
    for register, outcome in ("b,a", 0b1001), (0, 0b10), ("a[1:2],b", 0b011):
        assert ideal_probabilities([circuit], register=register).argmax() == outcome
