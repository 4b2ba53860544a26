"""The classifiers that ship with qiskit-tdesign, and their model card."""
