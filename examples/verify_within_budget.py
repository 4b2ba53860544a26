"""Verify a fake IBM chip within five minutes of QPU time."""

from qiskit_ibm_runtime.fake_provider import FakeFez

from qiskit_tdesign import LRC, plan, verify_design

BUDGET_SECONDS = 300

# For a real device: QiskitRuntimeService().backend("ibm_fez")
backend = FakeFez()
ensemble = LRC(4, depth=16)

planned = plan(backend, ensemble, max_qpu_seconds=BUDGET_SECONDS, symmetrize_readout=True)
print(planned, end="\n\n")

circuits = ensemble.sample(planned.num_circuits, seed=1)
report = verify_design(
    backend, circuits, **planned.settings, max_qpu_seconds=BUDGET_SECONDS, seed=1
)
print(report)
report.save("chip-report.html")
