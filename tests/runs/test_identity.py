"""A run is known again by all that bears on its counts, and by nothing else."""

import subprocess
import sys
from pathlib import Path
from uuid import UUID

import numpy as np
import pytest
from qiskit import ClassicalRegister, QuantumCircuit
from qiskit.circuit import AnnotatedOperation, ControlModifier, Parameter, PowerModifier
from qiskit.circuit.classical import expr
from qiskit.circuit.library import HamiltonianGate, RYGate, UCGate
from qiskit.primitives import BackendSamplerV2
from qiskit.providers import QubitProperties
from qiskit.quantum_info import random_clifford, random_unitary
from qiskit.transpiler import InstructionProperties
from qiskit_aer import AerSimulator
from qiskit_aer.noise import RelaxationNoisePass, depolarizing_error
from qiskit_ibm_runtime import Sampler
from qiskit_ibm_runtime.fake_provider import FakeManilaV2

from qiskit_tdesign import LRC, TDesignError, submit, survey, sweep, verify_design
from qiskit_tdesign.circuits.workloads import as_workload
from qiskit_tdesign.options import RunOptions
from qiskit_tdesign.runners.registry import runner_for
from qiskit_tdesign.runs.experiments import Patch, Request
from qiskit_tdesign.runs.identity import fingerprint
from tests.runners.providers import CloudBackend, CloudSampler, LikeBraket
from tests.support import line_chip, noisy_aer

SAMPLE = LRC(2, 1).sample(4, seed=1)


def looped(circuit, n):
    with circuit.for_loop(range(n)):
        circuit.sx(0)


def switched(circuit, n):
    circuit.measure(0, 0)
    with circuit.switch(circuit.cregs[0]) as case, case(n):
        circuit.x(1)
    circuit.measure_all()


def conditioned(circuit, n):
    circuit.measure(0, 0)
    circuit.add_register(unnamed := ClassicalRegister(2))
    circuit.measure(1, unnamed[0])
    with circuit.if_test(expr.equal(unnamed, n)), circuit.if_test((unnamed[0], 1)):
        circuit.x(1)
    circuit.measure_all()


def wrapped(circuit, n):
    inner = QuantumCircuit(1)
    inner.ry(n, 0)
    circuit.append(AnnotatedOperation(inner.to_gate(), ControlModifier(1)), [0, 1])


def labelled(circuit, n):
    inner = QuantumCircuit(1)
    inner.x(0)
    circuit.append(inner.to_gate(label=f"noisy{n}"), [0])


CIRCUITS = {
    "a delay's unit": lambda c, n: c.delay(100, 0, unit=["s", "ns", "us"][n]),
    "a stretch": lambda c, n: c.delay(expr.mul(c.add_stretch("a"), n), 0),
    "a power": lambda c, n: c.append(AnnotatedOperation(RYGate(1), PowerModifier(n)), [0]),
    "a control state": lambda c, n: c.append(RYGate(1).control(1, None, n - 1, True), [0, 1]),
    "an annotated gate's base": wrapped,
    "a label": labelled,
    "a loop's length": looped,
    "a switch's case": switched,
    "a condition": conditioned,
    "a Clifford": lambda c, n: c.append(random_clifford(2, seed=n), [0, 1]),
    "an evolution's time": lambda c, n: c.append(HamiltonianGate(np.diag([1, 2]), n), [0]),
    "a gate's own flag": lambda c, n: c.append(
        UCGate([random_unitary(2, seed=s).data for s in (1, 2)], n == 1), [0, 1]
    ),
    "a channel": lambda c, n: c.append(depolarizing_error(n / 10, 1), [0]),
}


def chip_with_error(n):
    chip = line_chip(2)
    chip.target.update_instruction_properties("cz", (0, 1), InstructionProperties(1e-7, n / 100))
    return chip


def chip_with_t1(n):
    chip = FakeManilaV2()
    chip.target.qubit_properties = [QubitProperties(n * 1e-4, 1e-4)] * 5
    return chip


def relaxing(n):
    model = noisy_aer(["cx"], 0.1).options.noise_model
    model._custom_noise_passes.append(RelaxationNoisePass([n * 1e-4] * 2, [1e-4] * 2))
    return AerSimulator(noise_model=model)


def sampler_on(n):
    sampler = CloudSampler()
    sampler._backend = CloudBackend(cooling=n)
    return sampler


def runtime(group, **options):
    return Sampler(line_chip(2), {group: options})


BACKENDS = {
    "a chip's error rate": chip_with_error,
    "a chip's T1": chip_with_t1,
    "a chip behind Aer": lambda n: AerSimulator.from_backend(chip_with_error(n)),
    "a noise model": lambda n: noisy_aer(["cx"], n / 10),
    "relaxation in delays": relaxing,
    "a bond dimension": lambda n: AerSimulator(matrix_product_state_max_bond_dimension=n),
    "decoupling": lambda n: runtime(
        "dynamical_decoupling", enable=True, sequence_type=["", "XX", "XY4"][n]
    ),
    "twirling": lambda n: runtime("twirling", enable_gates=True, num_randomizations=n),
    "a provider's option": lambda n: CloudBackend(cooling=n),
    "an option that is a UUID": lambda n: CloudBackend(cooling=str(UUID(int=n))),
    "a sampler's hidden device": sampler_on,
    "a run option": lambda n: BackendSamplerV2(
        backend=LikeBraket(), options={"run_options": {"verbatim": n == 1}}
    ),
}


def identity(name, n):
    backend, circuit = AerSimulator(), QuantumCircuit(2, 2)
    if name in BACKENDS:
        backend = BACKENDS[name](n)
    else:
        CIRCUITS[name](circuit, n)
    return fingerprint(
        runner_for(backend), Request([Patch(as_workload([circuit]))], 1), RunOptions()
    )


@pytest.mark.parametrize("name", [*CIRCUITS, *BACKENDS])
def test_what_changes_the_counts_changes_the_identity(name):
    assert identity(name, 1) == identity(name, 1) != identity(name, 2)


def test_it_is_the_same_in_another_process():
    names = [*CIRCUITS, *BACKENDS]
    code = (
        f"from tests.runs.test_identity import identity; print(*(identity(n, 1) for n in {names}))"
    )
    root = Path(__file__).parents[2]
    printed = subprocess.run(
        [sys.executable, "-c", code], cwd=root, capture_output=True, check=True
    )
    assert dict(zip(names, printed.stdout.decode().split(), strict=True)) == {
        name: identity(name, 1) for name in names
    }


def test_a_run_directory_refuses_a_changed_chip_and_takes_other_threads():
    first = verify_design(chip_with_error(1), SAMPLE, run_dir="run")
    assert verify_design(chip_with_error(1), SAMPLE, run_dir="run") == first
    with pytest.raises(TDesignError, match="other circuits, backend or options"):
        verify_design(chip_with_error(2), SAMPLE, run_dir="run")
    first = verify_design(AerSimulator(), SAMPLE, run_dir="aer")
    assert verify_design(AerSimulator(max_parallel_threads=1), SAMPLE, run_dir="aer") == first


def test_using_a_gate_does_not_change_it():
    circuit = QuantumCircuit(2)
    circuit.unitary(random_unitary(4, seed=1), [0, 1])
    circuit.append(random_clifford(2, seed=1), [0, 1])
    circuit.append(RYGate(Parameter("a")).control(1, annotated=False), [0, 1])
    first = verify_design(line_chip(2), (circuit, [[1.0], [2.0]]), run_dir="run")
    circuit.decompose(reps=2)
    assert verify_design(line_chip(2), (circuit, [[1.0], [2.0]]), run_dir="run") == first


@pytest.mark.parametrize(
    ("call", "paid"),
    [
        (lambda backend: verify_design(backend, SAMPLE), 4000),
        (lambda backend: survey(backend, LRC(2, 1), num_circuits=4), 4000),
        (lambda backend: sweep(LRC(2, 1), "depth", [1, 3], num_circuits=4, backend=backend), 8000),
    ],
    ids=["verify", "survey", "sweep"],
)
def test_a_recalibration_that_breaks_the_chosen_qubits_stops_no_resume(service, call, paid):
    backend = service.backend()
    service.outage = True
    with pytest.raises(TDesignError, match="did not answer"):
        call(backend)
    service.outage = False
    for qubit in range(5):
        backend.target.update_instruction_properties(
            "measure", (qubit,), InstructionProperties(1e-6, 1)
        )
    call(backend)
    service.drain()
    assert sum(job.executions for job in service.charged) == paid


def test_a_plain_sampler_and_its_backend_are_the_same_run(service):
    submit(Sampler(service.backend()), SAMPLE)
    verify_design(service.backend(), SAMPLE)
    assert len(service.jobs) == 1


def test_submit_returns_a_path_that_holds_in_any_folder(monkeypatch, tmp_path):
    folder = submit(AerSimulator(), SAMPLE, run_dir="run")
    monkeypatch.chdir(tmp_path.parent)
    assert folder == tmp_path / "run"
    assert (folder / "run.json").exists()
