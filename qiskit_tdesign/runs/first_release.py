"""Knowing a run of release 0.1.0 again. Its digest covered less, and nothing more was recorded."""

from itertools import product
from typing import Any

import numpy as np
from qiskit import QuantumCircuit

from qiskit_tdesign.devices.noise import describe_model
from qiskit_tdesign.options import RunOptions
from qiskit_tdesign.runners import engine
from qiskit_tdesign.runners.base import Runner
from qiskit_tdesign.runs.experiments import Request
from qiskit_tdesign.runs.identity import definition_of, digest
from qiskit_tdesign.runs.records import RunRecord


def was_first_release_run(
    record: RunRecord, runner: Runner, request: Request, options: RunOptions
) -> bool:
    """Whether release 0.1.0 wrote this record, and for this request."""
    shown = record.patches[0]["options"]
    current = runner.options(options.shots) | {"symmetrize_readout": options.symmetrize_readout}
    then, now = (each.get("sampler_options", {}) for each in (dict(record), runner.settings))
    if (
        record.backend_digest
        or (options.idle_noise and not runner.paid)
        or (record.seed, len(record.patches)) != (request.seed, len(request.patches))
        or shown | current != current | shown
        or any(then[group] != now.get(group) for group in then.keys() - {"environment"})
    ):
        return False
    model = runner.device.noise_model
    noise = digest(describe_model(model)[0]) if model else ""
    # Circuits without a backend then ran on Aer.
    name = "aer_simulator" if runner.device.name == engine.NAME else runner.device.name
    # It left out a seed or qubits that it had chosen itself.
    for seed, placed in product((None, request.seed), (False, True)):
        patches = [
            (workload.digest(_outline), qubits or (tuple(patch["qubits"]) if placed else None))
            for (workload, qubits), patch in zip(request.patches, record.patches, strict=True)
        ]
        if record.fingerprint == digest(((name, noise, shown, options.shots, seed), patches)):
            return True
    return False


def _outline(circuit: QuantumCircuit) -> list[Any]:
    places = {bit: place for place, bit in enumerate(circuit.qubits + circuit.clbits)}
    outline: list[Any] = []
    for each in circuit.data:
        outline.append([places[bit] for bit in each.qubits + each.clbits])
        operation = None if each.is_standard_gate() else each.operation
        if each.is_control_flow():
            outline += [each.name, str(getattr(operation, "condition", ""))]
            outline += map(_outline, each.operation.blocks)
        elif (gates := definition_of(operation, each.params)) is not None:
            outline.append(_outline(gates))
        else:
            settings = [*each.params, getattr(operation, "tableau", "")]
            outline += [each.name, each.label]
            outline += [s.tobytes() if isinstance(s, np.ndarray) else str(s) for s in settings]
    return outline
