"""Instructions that only chips have, and what may follow a circuit's last measurement."""

import numpy as np
import pytest
from qiskit import ClassicalRegister, QuantumCircuit, transpile
from qiskit.circuit import Parameter
from qiskit.circuit.classical import expr
from qiskit.circuit.library import quantum_volume
from qiskit_aer import AerSimulator
from qiskit_aer.primitives import SamplerV2 as AerSampler
from qiskit_ibm_runtime import QiskitRuntimeService
from qiskit_ibm_runtime.circuit import MeasureReset, MidCircuitReset
from qiskit_ibm_runtime.fake_provider import FakeBoston, FakeFractionalBackend
from samplomatic import Twirl

from qiskit_tdesign import MonitoredLRC, TDesignError
from tests.runners import stand_in
from tests.support import assert_drawn_from, fez, run, statevector_output

BARE = quantum_volume(3, seed=1)


def measured(action):
    circuit = QuantumCircuit(3, 3)
    circuit.compose(BARE, inplace=True)
    action(circuit)
    return circuit


def measure(circuit):
    circuit.measure(range(3), range(3))


def reset_after(circuit):
    measure(circuit)
    circuit.reset(1)


def all_reset_after(circuit):
    for qubit in range(3):
        circuit.measure(qubit, qubit)
        circuit.append(MidCircuitReset(), [qubit])


def measured_and_reset_at_once(circuit):
    circuit.append(MeasureReset(), [0], [0])
    circuit.measure([1, 2], [1, 2])


def reset_by_feedback(circuit):
    measure(circuit)
    with circuit.if_test((circuit.clbits[2], 1)):
        circuit.x(2)


def boxed(circuit):
    with circuit.box():
        circuit.cx(2, 0)
        with circuit.box():
            circuit.cx(2, 0)
    with circuit.box():
        measure(circuit)


def stretched(circuit):
    circuit.delay(expr.mul(circuit.add_stretch("idle"), 2), 1)
    measure(circuit)


def with_an_idle_variable(circuit):
    measure(circuit)
    circuit.add_var("first", circuit.clbits[0])


HARMLESS = [reset_after, all_reset_after, measured_and_reset_at_once, reset_by_feedback]
HARMLESS += [boxed, stretched, with_an_idle_variable]


@pytest.fixture
def boston(service):
    service.chip = stand_in._chip(FakeBoston)
    return service


def sent_operations(service):
    return {
        name
        for job in service.charged
        for item in job.program.items
        for name in item.circuit.count_ops()
    }


@pytest.mark.parametrize("backend", [AerSimulator, AerSampler, None], ids=["aer", "sampler", "ibm"])
def test_the_outcome_is_that_of_the_plain_circuit(service, backend):
    counts = run((backend or service.backend)(), list(map(measured, HARMLESS)), shots=3000)
    assert_drawn_from(counts, statevector_output([BARE]))
    np.testing.assert_allclose(counts.ideal, statevector_output([BARE] * len(HARMLESS)), atol=1e-6)
    assert "notes" not in counts.metadata


def test_a_fake_chip_takes_them_too():
    assert run(fez(), list(map(measured, HARMLESS)), shots=10).table.shape == (len(HARMLESS), 8)


def test_an_ancillas_last_round_stays_in_the_record():
    circuit = QuantumCircuit(3, 2)
    circuit.add_register(rounds := ClassicalRegister(2, "syndrome"))
    circuit.x(0)
    for bit in rounds:
        circuit.cx(0, 2)
        circuit.measure(2, bit)
        circuit.reset(2)
    circuit.measure([0, 1], [0, 1])
    assert run(AerSimulator(), [circuit], shots=10).table.tolist() == [[0, 10, 0, 0]]


def test_an_annotation_that_is_not_acted_on_is_noted():
    circuit = QuantumCircuit(2)
    with circuit.box([Twirl()]):
        circuit.cx(0, 1)
    assert "without twirling" in run(AerSimulator(), [circuit]).metadata["notes"][0]


def steered_by_a_variable(circuit):
    with circuit.if_test(circuit.add_var("flag", True)):
        circuit.x(0)
    measure(circuit)


def gate_after(circuit):
    measure(circuit)
    circuit.cx(0, 1)


@pytest.mark.parametrize(
    ("action", "cause"),
    [(steered_by_a_variable, "classical variables"), (gate_after, "no final ones on qubit 1")],
)
def test_what_is_unclear_or_cannot_be_simulated_is_refused(action, cause):
    with pytest.raises(TDesignError, match=cause):
        run(AerSimulator(), [measured(action)])


def test_a_device_gets_its_own_mid_circuit_instructions(boston):
    counts = run(boston.backend(), MonitoredLRC(3, 4, 0.3).sample(3, seed=2))
    assert_drawn_from(counts, counts.ideal)
    assert "measure_2" in sent_operations(boston)


@pytest.mark.parametrize("backend", ["aer", "fake chip", "with reset_2", "without"])
def test_a_mid_circuit_reset_runs_anywhere(service, backend):
    if backend == "with reset_2":
        service.chip = stand_in._chip(FakeBoston)
    circuit = QuantumCircuit(2)
    circuit.h(0)
    circuit.cx(0, 1)
    circuit.append(MidCircuitReset(), [0])
    counts = run({"aer": AerSimulator, "fake chip": fez}.get(backend, service.backend)(), [circuit])
    np.testing.assert_allclose(counts.ideal, [[0.5, 0, 0.5, 0]], atol=1e-6)
    assert counts.table[0, [0, 2]].min() > 400
    assert ("reset_2" in sent_operations(service)) == (backend == "with reset_2")


@pytest.mark.parametrize("symmetrize", [False, True])
@pytest.mark.parametrize(
    "angles", [[0.1, 1.5], [0.1, -0.4, 2.0, -2.9, 7.0]], ids=["within", "beyond"]
)
def test_rzz_angles_are_folded_into_the_devices_range(service, angles, symmetrize):
    service.chip = stand_in._chip(FakeFractionalBackend)
    backend = QiskitRuntimeService().backend(stand_in.NAME, use_fractional_gates=True)
    circuit = QuantumCircuit(2)
    circuit.rx(0.7, [0, 1])
    circuit.rzz(Parameter("a"), 0, 1)
    circuit.rx(1.1, [0, 1])
    native = transpile(circuit, backend, initial_layout=[0, 1], optimization_level=1)
    reference = statevector_output(circuit.assign_parameters([angle]) for angle in angles)
    options = {"shots": 4000, "symmetrize_readout": symmetrize}
    assert_drawn_from(run(backend, (native, np.c_[angles]), **options), reference)
    assert "rzz" in sent_operations(service)
    assert "cz" not in sent_operations(service)
    assert_drawn_from(run(backend, (circuit, np.c_[angles]), **options), reference)
