"""Wherever a run is stopped, the same call finishes it, and nothing is paid for twice."""

import itertools
import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from qiskit import QuantumCircuit, qpy
from qiskit.circuit.library import PauliEvolutionGate, quantum_volume
from qiskit.quantum_info import SparsePauliOp
from qiskit_aer import AerSimulator

from qiskit_tdesign import (
    LRC,
    Report,
    TDesignError,
    analysis,
    collect,
    submit,
    survey,
    sweep,
    verify_design,
)
from qiskit_tdesign.devices import costs
from qiskit_tdesign.devices.compiling import Compiler
from qiskit_tdesign.runners.aer.runner import AerRunner
from qiskit_tdesign.runners.ibm.runner import IBMRunner
from qiskit_tdesign.runners.ideal import Noiseless
from qiskit_tdesign.runs import loop
from tests.faults import DISK_FULL, failing, failing_write, files_up_to
from tests.support import assert_drawn_from, statevector_output

SAMPLE = LRC(2, 1).sample(4, seed=1)
REFERENCE = statevector_output(SAMPLE)
ON_DEVICE = ["--backend", "ibm_standin", "--ensemble", "lrc", "--qubits", 2, "--circuits", 4]
COMMANDS = {
    "verify": ["verify", *ON_DEVICE, "--depth", 1],
    "files": ["verify", "circuits.qpy", "--backend", "ibm_standin"],
    "survey": ["survey", *ON_DEVICE, "--depth", 1],
    "sweep": ["sweep", *ON_DEVICE, "--depth", "1,3"],
}
STAGES = {
    "setting up": (Compiler, "_compile"),
    "simulating": (Noiseless, "output_of"),
    "submitting": (IBMRunner, "_mode_for"),
    "waiting": (loop, "poll"),
    "analysing": (analysis, "judge"),
    "saving": (Report, "to_json"),
}

SIMULATING = """
from qiskit_aer import AerSimulator
from qiskit_tdesign import LRC, verify_design
from qiskit_tdesign.circuits import blocks
from qiskit_tdesign.runs import store

blocks._CHUNK_CELLS, store._LOCK_SECONDS = 4, 120
print("ready", flush=True)
input()
print(verify_design(AerSimulator(), LRC(2, 1).sample(30, seed=1), run_dir="run").to_json())
"""


@pytest.fixture
def two_jobs(monkeypatch):
    monkeypatch.setattr(costs, "MAX_EXECUTIONS", 2000)


def paid_executions(service):
    service.drain()
    return sum(job.executions for job in service.charged)


@pytest.mark.parametrize(
    ("fault", "seen"), [(DISK_FULL, TDesignError), (KeyboardInterrupt(), KeyboardInterrupt)]
)
def test_a_paid_run_stopped_at_each_write(service, two_jobs, fault, seen):
    backend = service.backend()
    for number in itertools.count():
        service.charged.clear()
        try:
            with failing_write(fault, number):
                verify_design(backend, SAMPLE)
            break
        except seen:
            report = verify_design(backend, SAMPLE)
        assert paid_executions(service) == 4000
        assert len(report.counts) == 4
        assert_drawn_from(report.counts, REFERENCE)
    assert number > 10
    assert not list(Path().rglob("*.tmp"))


@pytest.mark.parametrize(
    ("name", "stage"),
    [
        *(("verify", stage) for stage in STAGES),
        *itertools.product(["files", "survey", "sweep"], ["waiting", "analysing"]),
    ],
)
def test_after_ctrl_c_the_same_unseeded_command_pays_nothing_twice(service, command, name, stage):
    with Path("circuits.qpy").open("wb") as file:
        qpy.dump(list(SAMPLE), file)
    with failing(STAGES[stage], KeyboardInterrupt()):
        stopped = command(*COMMANDS[name], "-o", "out.json")
    assert stopped.status == 130
    assert "Interrupted" in stopped.err or not service.jobs
    assert not Path("out.json").exists()
    assert command(*COMMANDS[name], "-o", "out.json").status == 0
    assert paid_executions(service) == (8000 if name == "sweep" else 4000)


def test_an_output_that_fails_costs_neither_the_counts_nor_the_other_outputs(service, command):
    line = [*COMMANDS["verify"], "-o", "a.json", "-o", "b.json"]
    with failing((Report, "save"), TDesignError("Cannot write a.json.")):
        status, out, err = command(*line)
    assert (status, "Verdict" in out, "qiskit-tdesign collect" in err) == (2, True, True)
    first = Path("b.json").read_text()
    assert command(*line).status == 0
    assert Path("a.json").read_text() == first
    assert paid_executions(service) == 4000
    # Now that the report has been handed over, the same line is a new experiment.
    assert command(*line).status == 0
    assert paid_executions(service) == 8000


def test_an_output_cannot_replace_a_runs_own_files(command):
    line = ["verify", "--ensemble", "haar", "--qubits", 2, "--circuits", 4, "--run-dir", "run"]
    Path("run").mkdir()
    assert "would overwrite" in command(*line, "-o", "run/run.json").err
    assert command(*line, "-o", "run/report.json").status == 0
    assert "would overwrite" in command("collect", "run", "-o", "run/counts/000000000.json").err
    assert command("collect", "run", "-o", "run/report.json").status == 0


def test_an_analysis_that_fails_says_where_the_counts_are(service):
    with (
        failing(STAGES["analysing"], MemoryError()),
        pytest.raises(MemoryError, match="qiskit-tdesign collect tdesign-runs"),
    ):
        survey(service.backend(), LRC(2, 1), num_circuits=4)
    service.close()
    (folder,) = Path("tdesign-runs").iterdir()
    assert collect(folder).reports[0].num_circuits == 4


def test_a_new_run_points_out_an_uncollected_one(service, capsys):
    folder = submit(service.backend(), LRC(2, 1).sample(4))
    verify_design(service.backend(), SAMPLE)
    assert f"qiskit-tdesign collect {folder.relative_to(Path.cwd())}" in capsys.readouterr().err


def test_a_copy_from_before_the_sending_does_not_send_again(service, two_jobs):
    with failing((loop.Run, "drive"), KeyboardInterrupt()), pytest.raises(KeyboardInterrupt):
        submit(service.backend(), SAMPLE, run_dir="run")
    shutil.copytree("run", "copy")
    assert np.array_equal(collect("run").counts, collect("copy").counts)
    assert len(service.jobs) == 2


def test_deleted_counts_and_job_records_are_fetched_again(service, two_jobs):
    folder = submit(service.backend(), SAMPLE)
    counts = collect(folder).counts
    for name in ("counts/000000000.json", "counts/000000002.json", "jobs/0001.json"):
        (folder / name).unlink()
    assert collect(folder).counts == counts
    assert len(service.jobs) == 2


def test_resuming_keeps_to_a_lower_budget(service, two_jobs):
    service.sendings += ["refused"]
    with pytest.raises(TDesignError):
        submit(service.backend(), SAMPLE)
    submit(service.backend(), SAMPLE, max_qpu_seconds=10)
    assert [job.request["cost"] for job in service.jobs.values()] == [5, 5]


def test_a_sweep_whose_estimate_grows_as_it_is_compiled_sends_nothing(service):
    def circuits(value):
        # The first estimate sees only the first eight.
        slow = QuantumCircuit(2)
        slow.delay(value, unit="ms")
        return [quantum_volume(2, 1, seed=1)] * 8 + [slow] * 2

    with pytest.raises(TDesignError, match="Nothing was submitted"):
        sweep(circuits, "wait", [0, 2], backend=service.backend(), max_qpu_seconds=18)
    assert not service.jobs
    sweep(circuits, "wait", [0, 2], backend=service.backend(), max_qpu_seconds=22)
    assert [job.request["cost"] for job in service.charged] == [8, 14]


def test_gates_of_one_name_and_angle_are_not_taken_for_the_same_run():
    def evolution(weight):
        circuit = QuantumCircuit(2)
        circuit.append(PauliEvolutionGate(SparsePauliOp(["XI", "IX"], [weight, 1]), 0.5), [0, 1])
        return [circuit] * 2

    first = verify_design(AerSimulator(), evolution(1), run_dir="run")
    assert verify_design(AerSimulator(), evolution(1), run_dir="run") == first
    with pytest.raises(TDesignError, match="other circuits"):
        verify_design(AerSimulator(), evolution(2), run_dir="run")


def test_a_simulated_run_resumes_after_a_full_disk_and_ctrl_c(monkeypatch):
    monkeypatch.setattr("qiskit_tdesign.circuits.blocks._CHUNK_CELLS", 4)
    expected = verify_design(AerSimulator(), SAMPLE, seed=1)

    def run():
        return verify_design(AerSimulator(), SAMPLE, seed=1, run_dir="run")

    with pytest.raises(TDesignError, match="Cannot write"), files_up_to(100):
        run()
    with (
        failing((AerRunner, "fetch"), KeyboardInterrupt(), call=1),
        pytest.raises(KeyboardInterrupt),
    ):
        run()
    with pytest.raises(TDesignError, match="Finished counts are kept"), files_up_to(100):
        run()
    assert collect("run").metadata["missing_circuits"] == [[1, 4]]
    assert np.array_equal(run().counts, expected.counts)


def test_two_processes_on_one_run_directory_give_one_run():
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    processes = [subprocess.Popen([sys.executable, "-c", SIMULATING], **pipes) for _ in range(2)]
    for process in processes:
        assert process.stdout.readline() == "ready\n"
    for process in processes:
        os.write(process.stdin.fileno(), b"\n")
    first, second = (Report.from_json(each.communicate(timeout=300)[0]) for each in processes)
    assert first == second
    assert (first.num_circuits, first.partial) == (30, False)
