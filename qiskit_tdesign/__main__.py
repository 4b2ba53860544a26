"""Run the command as `python -m qiskit_tdesign`."""

from qiskit_tdesign.cli.app import main

main()
