"""Aer: ideal, with a noise model or as a fake chip, on the CPU or a GPU."""

from qiskit_tdesign.runners.aer.runner import recognise as recognise
