"""Pick the best five qubits of a chip."""

from qiskit_ibm_runtime.fake_provider import FakeKolkataV2

from qiskit_tdesign import LRC, survey

# A ranking needs far fewer circuits than a verdict does.
surveyed = survey(FakeKolkataV2(), LRC(5, depth=12), num_circuits=30, seed=1)
print(surveyed)
print(f"\nUse qubits={list(surveyed.best)}")
surveyed.save("chip-map.png")
