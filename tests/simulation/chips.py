"""Random chips, random circuits on them, and what Aer's density matrix says of those."""

import numpy as np
from qiskit import QuantumCircuit
from qiskit.circuit import Parameter
from qiskit.providers.fake_provider import GenericBackendV2
from qiskit.transpiler import InstructionProperties, QubitProperties
from qiskit_aer import AerSimulator
from qiskit_aer.noise import NoiseModel

from qiskit_tdesign.circuits.measurements import split_circuit

ONE_QUBIT = ["sx", "x", "id", "rz", "rx", "reset", "delay"]
TWO_QUBIT = ["cz", "ecr", "rzz"]


def random_chip(rng, width, worst=0.05):
    """A random connected graph whose T2 lies on either side of T1, with some exact gates."""
    tree = [(int(rng.integers(qubit)), qubit) for qubit in range(1, width)]
    more = [tuple(rng.choice(width, 2, replace=False).tolist()) for _ in range(width // 2)]
    edges = sorted({pair[:: rng.choice([1, -1])] for pair in tree + more})
    chip = GenericBackendV2(
        width, ONE_QUBIT + TWO_QUBIT, coupling_map=list(map(list, edges)), seed=0
    )
    t1s = rng.uniform(5e-6, 5e-5, width) * 0.05 / worst
    chip.target.qubit_properties = [
        QubitProperties(t1=t1, t2=t1 * rng.uniform(0.3, 2.4), frequency=5e9) for t1 in t1s
    ]
    for name in {*ONE_QUBIT, *TWO_QUBIT, "measure"} - {"delay"}:
        for qubits in chip.target[name]:
            error, duration = rng.uniform(0, [worst, 3e-7]) * (rng.random(2) < 0.8)
            properties = InstructionProperties(duration=duration, error=error)
            chip.target.update_instruction_properties(name, qubits, properties)
    return chip


def random_template(rng, chip, length, names=ONE_QUBIT + TWO_QUBIT * 2):
    """Return a circuit in the chip's own gates, which measures some qubits in any order."""
    width = chip.num_qubits
    circuit = QuantumCircuit(width, int(rng.integers(2, width + 1)))
    for qubit in range(width):
        circuit.rx(Parameter(f"start{qubit:02}"), qubit)
    for position, name in enumerate(rng.choice(names, length).tolist()):
        places = list(chip.target[name])
        qubits = places[rng.integers(len(places))]
        if name == "delay":
            circuit.delay(
                *[(int(rng.integers(9000)), qubits, "dt"), (1.5, qubits, "us")][position % 2]
            )
        else:
            angle = [Parameter(f"t{position:03}") * 2 - 1, 0.7][position % 2]
            getattr(circuit, name)(*[angle] * (name in ("rz", "rx", "rzz")), *qubits)
    circuit.measure(rng.permutation(width)[: circuit.num_clbits].tolist(), circuit.clbits)
    return circuit


def block_of(rng, circuit, rows):
    return split_circuit(circuit, rng.uniform(-7, 7, (rows, circuit.num_parameters)))


def on_aer(block, chip=None):
    """Return the probabilities from Aer's density matrix and its own model of the whole chip."""
    model = chip and NoiseModel.from_backend(chip)
    circuits = [block.body.assign_parameters(row) for row in block.values]
    for circuit in circuits:
        circuit.save_probabilities(block.measured)
    result = AerSimulator(method="density_matrix", noise_model=model).run(circuits).result()
    table = np.array([result.data(row)["probabilities"] for row in range(len(circuits))])
    confusion = np.eye(1)
    for qubit in block.measured:
        error = model and model._local_readout_errors.get((qubit,))
        confusion = np.kron(error.probabilities if error else np.eye(2), confusion)
    return table @ confusion
