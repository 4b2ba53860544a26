"""Each ensemble described once, and its Qiskit circuits."""
