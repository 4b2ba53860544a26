"""Exact outcome probabilities from Aer, and the choice of its method."""

from collections.abc import Mapping, Sequence
from functools import cache
from typing import Any, NamedTuple

import numpy as np
from qiskit import QuantumCircuit
from qiskit.circuit import CircuitInstruction, ControlledGate, Gate, ParameterExpression
from qiskit.circuit.equivalence_library import SessionEquivalenceLibrary
from qiskit.circuit.library import IGate
from qiskit.transpiler import StagedPassManager, Target, generate_preset_pass_manager
from qiskit_aer import AerSimulator
from qiskit_aer.library import SaveProbabilities
from qiskit_aer.noise import NoiseModel

from qiskit_tdesign.arrays import Floats
from qiskit_tdesign.circuits.angles import values_of
from qiskit_tdesign.circuits.blocks import Block, foreign_names, instructions, plainly, rewrite
from qiskit_tdesign.devices.noise import BEFORE_MEASURING, confusion, noisy_operations
from qiskit_tdesign.errors import TDesignError, refusing

STATEVECTOR, DENSITY_MATRIX, STABILIZER = "statevector", "density_matrix", "stabilizer"
EXACT_METHODS = ("automatic", STATEVECTOR, DENSITY_MATRIX)

# 1 GB.
MAX_DENSITY_MATRIX_QUBITS = 13
# A density matrix costs about as much as this many trajectories for each amplitude.
_TRAJECTORIES_PER_AMPLITUDE = 0.7
_CONTROLLED = ("cp", "cr", "cu", "mc")
# Left to us: the rest of the user's options pass through.
_OWN_OPTIONS = {"shots", "memory", "method", "noise_model", "seed_simulator", "enable_truncation"}


class Distributions(NamedTuple):
    """What Aer finds for each circuit.

    Attributes:
        probabilities: Those of each outcome, given the record.
        records: The mid-circuit record; 0 if there is none.
        norms: The final state's squared norm, which is 1 unless there were projectors.
    """

    probabilities: Floats
    records: list[int]
    norms: Floats


def exact_method(blocks: Sequence[Block], noise: NoiseModel | None, shots: int) -> str | None:
    """Return the method that gives exact probabilities, or None if trajectories are cheaper."""
    noisy = noise is not None and (
        bool(noisy_operations(noise)) or any("delay" in block.operations for block in blocks)
    )
    if not noisy and not any(block.mixed for block in blocks):
        return STATEVECTOR
    if noisy and not all(block.operations <= _operations(DENSITY_MATRIX) for block in blocks):
        return None
    width = max(len(block.active) for block in blocks)
    # Trajectories cannot hold a record fixed, so most of their shots would be thrown away.
    cheaper = _TRAJECTORIES_PER_AMPLITUDE * 2**width <= shots or any(b.monitored for b in blocks)
    return DENSITY_MATRIX if cheaper and width <= MAX_DENSITY_MATRIX_QUBITS else None


def simulator(
    method: str, noise: NoiseModel | None, options: Mapping[str, Any], *, mixed: bool
) -> AerSimulator:
    """Return a simulator of our own with the user's options, so that theirs is never touched."""
    settings = {name: value for name, value in options.items() if name not in _OWN_OPTIONS}
    if mixed:
        # Aer fuses nothing below 14 qubits by default. Fusing pairs is several times faster here.
        settings = {"fusion_threshold": 1, "fusion_max_qubit": 2} | settings
    return AerSimulator(method=method, noise_model=noise, **settings)


def distributions(
    blocks: Sequence[Block],
    method: str,
    noise: NoiseModel | None = None,
    options: Mapping[str, Any] | None = None,
    seed: int = 0,
) -> Distributions:
    """Return exact probabilities, with readout error. A monitored circuit takes one trajectory."""
    settings = dict(options or {})
    if settings.get("device", "CPU") == "CPU":
        plain = method == STATEVECTOR and not any(block.monitored for block in blocks)
        settings["runtime_parameter_bind_enable"] = plain
        if method == DENSITY_MATRIX and max(len(block.active) for block in blocks) <= 10:
            settings.setdefault("max_parallel_experiments", 0)  # Small: a core for each circuit.
    backend = simulator(method, noise, settings, mixed=method == DENSITY_MATRIX)
    blocks = [runnable(block, method) for block in blocks]
    circuits = [_saving_probabilities(block, noise) for block in blocks]
    binds = list(map(_bindings, blocks)) if any(b.values.size for b in blocks) else None
    with refusing("Aer could not simulate the circuits"):
        result = backend.run(circuits, binds, shots=1, seed_simulator=seed).result()
    if not result.success:
        raise TDesignError(f"Aer could not simulate the circuits: {result.status}")

    data = [each.data for each in result.results]
    probabilities = np.maximum(np.array([each.probabilities for each in data], dtype=float), 0)
    if noise is not None:
        start = 0
        for block in blocks:
            _misread(probabilities[start : start + len(block)], block.measured, noise)
            start += len(block)
    totals = probabilities.sum(axis=1, keepdims=True)
    records = [int(next(iter(getattr(each, "counts", None) or ["0"])), 16) for each in data]
    return Distributions(probabilities / np.where(totals > 0, totals, 1), records, totals[:, 0])


def unrolled(block: Block, method: str) -> Block:
    """Return the block in gates that one of Aer's methods knows."""
    block = plainly(block)
    if not block.operations <= _operations(method):
        with refusing("Aer cannot run the circuits"):
            # The transpiler would follow a vendor's rules for its gates, which lead nowhere here.
            keys = SessionEquivalenceLibrary.keys()
            ruled = foreign_names(block.body) & {key.name for key in keys}
            body = _unroller(method).run(block.body.decompose(list(ruled)) if ruled else block.body)
        body.global_phase = 0
        block = block.with_body(body)
    return block


def in_plain_gates(block: Block) -> Block:
    """Return the block with its composite gates opened up, and its channels as they are."""
    return unrolled(block, DENSITY_MATRIX if "superop" in block.operations else STATEVECTOR)


def runnable(block: Block, method: str) -> Block:
    """Return the block as Aer must be given it."""
    block = unrolled(block, method)
    if block.values.size and any(name.startswith(_CONTROLLED) for name in block.operations):
        block = block.with_body(rewrite(block.body, _bindable))
    return block


def _bindable(each: CircuitInstruction) -> list[CircuitInstruction]:
    """Aer runs a controlled gate's parameters as 0, but binds a plain gate of the same name."""
    gate = each.operation
    if isinstance(gate, ControlledGate) and gate.params:
        return [each.replace(operation=Gate(gate.name, gate.num_qubits, gate.params, gate.label))]
    return [each]


@cache
def _target(method: str) -> Target:
    narrow = AerSimulator(method=method).target
    target = Target(num_qubits=None)
    for name in narrow.operation_names:
        target.add_instruction(narrow.operation_from_name(name), name=name)
    return target


@cache
def _operations(method: str) -> frozenset[str]:
    return frozenset({*_target(method).operation_names, "barrier"})


@cache
def _unroller(method: str) -> StagedPassManager:
    return generate_preset_pass_manager(0, target=_target(method), approximation_degree=1.0)


def _saving_probabilities(block: Block, noise: NoiseModel | None) -> QuantumCircuit:
    circuit = block.body.copy()
    if noise is not None and BEFORE_MEASURING in noisy_operations(noise):
        for qubit in block.measured:
            circuit.append(IGate(label=BEFORE_MEASURING), [qubit])
    circuit.append(SaveProbabilities(len(block.measured)), block.measured)
    return circuit


def _bindings(block: Block) -> dict[Any, list[float]]:
    """Return each parameter's values, and those of each expression in them.

    Aer would evaluate an expression row by row in Python, which costs more than simulating.
    """
    if not block.values.size:
        return {}
    columns = dict(zip(block.body.parameters, block.values.T, strict=True))
    settings = (setting for each in instructions(block.body) for setting in each.params)
    for expression in {s for s in settings if isinstance(s, ParameterExpression)} - columns.keys():
        if expression.parameters and expression.parameters <= columns.keys():
            columns[expression] = values_of(expression, columns)
    return {key: values.tolist() for key, values in columns.items()}


def _misread(probabilities: Floats, measured: Sequence[int], noise: NoiseModel) -> None:
    """Apply readout error in place. Aer's saved probabilities leave it out."""
    for bit, qubit in enumerate(measured):
        by_value = probabilities.reshape(-1, 2, 1 << bit)
        by_value[:] = confusion(noise, qubit).T @ by_value
