"""Analyse the counts that an earlier quantum-volume experiment left on disk."""

import json
from pathlib import Path

from qiskit import transpile
from qiskit.circuit.library import quantum_volume
from qiskit_aer import AerSimulator
from qiskit_aer.noise import NoiseModel, depolarizing_error

from qiskit_tdesign import analyze

# The earlier experiment, with a noisy simulator for the device.
noise = NoiseModel()
noise.add_all_qubit_quantum_error(depolarizing_error(0.01, 2), "cx")
device = AerSimulator(noise_model=noise, seed_simulator=1)
circuits = [quantum_volume(4, seed=seed).measure_all(inplace=False) for seed in range(300)]
result = device.run(transpile(circuits, basis_gates=["u", "cx"]), shots=1000).result()
Path("quantum-volume.json").write_text(json.dumps(result.get_counts()))

# The same as: qiskit-tdesign analyze quantum-volume.json
print(analyze("quantum-volume.json"), end="\n\n")

# With the circuits, the report can also say who is at fault.
report = analyze("quantum-volume.json", circuits=circuits)
print(report)
