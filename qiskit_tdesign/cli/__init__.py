"""The qiskit-tdesign command."""
