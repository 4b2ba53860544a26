"""Noise models: which gates they reach, and the part of one that a few qubits need.

Aer offers no public view of a model's errors short of serialising all of them, which takes seconds
for a large chip, so this module alone reads their tables.
"""

import copy
import warnings
from collections.abc import Collection, Iterable, Sequence
from functools import reduce
from itertools import permutations
from types import SimpleNamespace
from typing import Any

import numpy as np
from qiskit.circuit import CONTROL_FLOW_OP_NAMES, Delay, Gate, get_control_flow_name_mapping
from qiskit.circuit.library import UnitaryGate, get_standard_gate_name_mapping
from qiskit.quantum_info import PTM
from qiskit.transpiler import InstructionProperties, QubitProperties, Target
from qiskit_aer.noise import NoiseModel, RelaxationNoisePass

from qiskit_tdesign.arrays import Floats
from qiskit_tdesign.circuits.blocks import Block, instructions
from qiskit_tdesign.devices.chains import largest_component
from qiskit_tdesign.devices.targets import Pair
from qiskit_tdesign.errors import InexpressibleError, TDesignError, refusing

# Stands in for a final measurement, to draw the errors that a model puts just before one.
BEFORE_MEASURING = "before_measuring"

_NOT_GATES = {"measure", "reset", "delay"}
# With rz, any one of these gives every one-qubit gate.
_ROTATIONS = {"u", "u3", "u2", "r", "rx", "ry", "sx", "h"}
_ENTANGLERS = {"cx", "cy", "cz", "ecr", "iswap", "rxx", "ryy", "rzz", "rzx", "cp", "cu1"}


class ModelNoise:
    """A model's errors as the engine takes them, looked up by name."""

    def __init__(self, model: NoiseModel) -> None:
        self._waits = model._custom_noise_passes
        relaxing = (isinstance(p, RelaxationNoisePass) and p._ops == (Delay,) for p in self._waits)
        if not all(relaxing) or "measure" in noisy_operations(model):
            raise InexpressibleError("Errors from other passes, or before measurements")
        self._model = model
        self._transfers: dict[str, Floats] = {}

    def after(self, name: str, qubits: tuple[int, ...], duration: Any = None) -> Floats | None:
        """Return the transfer matrix of the errors that follow an operation, if there are any."""
        own = self._model._local_quantum_errors.get(name, {}).get(qubits)
        errors = [own or self._model._default_quantum_errors.get(name)]
        if name == "delay":
            with refusing("The noise model cannot take a delay"):
                errors += [each._func(Delay(*duration), list(qubits)) for each in self._waits]
        found = [self._transfer(error) for error in errors[::-1] if error is not None]
        return reduce(np.matmul, found) if found else None

    def _transfer(self, error: Any) -> Floats:
        if error.id not in self._transfers:
            self._transfers[error.id] = PTM(error).data.real
        return self._transfers[error.id]

    def confusion(self, qubit: int) -> Floats:
        """Return the chance of reading each value (columns) when a qubit holds each (rows)."""
        return confusion(self._model, qubit)


def noisy_operations(model: NoiseModel) -> dict[str, int]:
    """Return the gate names and labels that carry errors, each with its number of qubits."""
    errors = {name: next(iter(by.values())) for name, by in model._local_quantum_errors.items()}
    errors |= model._default_quantum_errors
    return {name: error.num_qubits for name, error in errors.items()}


def describe_model(model: NoiseModel | None) -> tuple[list[Any], list[Any]]:
    """Return a model's errors, and the settings of the passes that add more, as on delays."""
    if model is None:
        return [], []
    errors = [{**each, "id": ""} for each in model.to_dict(serializable=True)["errors"]]
    passes = [vars(each).items() for each in model._custom_noise_passes]
    return errors, [{name: value for name, value in each if name[0] == "_"} for each in passes]


def check_noise_applies(model: NoiseModel, blocks: Iterable[Block]) -> None:
    """Refuse a model whose errors Aer would skip in silence for these compiled circuits."""
    if wide := [qubits for qubits in model._local_readout_errors if len(qubits) > 1]:
        raise TDesignError(
            f"The noise model has one readout error on qubits {wide[0]}, which Aer would skip, "
            "as it measures qubits one by one. Give each qubit its own ReadoutError."
        )
    noisy = {name: n for name, n in noisy_operations(model).items() if name not in _NOT_GATES}
    used = {
        each.label or each.name: len(each.qubits)
        for block in blocks
        for each in instructions(block.body)
        if each.name != "barrier"
    }
    named = [name for name, width in noisy.items() if width == 2 and 2 in used.values()] or noisy
    if named and not used.keys() & set(named):
        raise TDesignError(
            f"The noise model's errors are on {', '.join(sorted(named))}, but these circuits run "
            f"as {', '.join(sorted(used))}, so the noise would be skipped. Put it on those gates."
        )


def implied_target(
    model: NoiseModel, basis: Collection[str], coupling: Sequence[Pair], width: int, size: int
) -> Target:
    """Return a target on which no gate escapes the model's noise by its name or direction.

    Args:
        model: The noise model.
        basis: The gates that the simulator accepts.
        coupling: The simulator's coupling map, if it has one. Otherwise the pairs that have errors
            of their own serve as one where they join `width` qubits, as in a chip's model.
        width: The number of qubits that the circuits use.
        size: The number of qubits that the target must at least have.
    """
    known = get_standard_gate_name_mapping()
    gates = {name: known[name] for name in basis if isinstance(known.get(name), Gate)}
    noisy = gates.keys() & noisy_operations(model).keys()
    names = noisy | {"id", "rz"}
    for needed, fallback in [(_ROTATIONS, "sx"), (_ENTANGLERS, "cx")]:
        if not names & needed:
            names |= gates.keys() & needed or {fallback}

    local = model._local_quantum_errors
    pairs = {pair for name in names for pair in local.get(name, ()) if len(pair) == 2}
    everywhere = names & _ENTANGLERS & model._default_quantum_errors.keys()
    if not coupling and not everywhere and largest_component(pairs) >= width:
        coupling = sorted(pairs)
    size = max(size, 1 + max([*model.noise_qubits, *np.ravel(coupling).tolist()], default=0))

    target = Target(num_qubits=size)
    for name in sorted(names):
        places: Any = None
        if known[name].num_qubits == 2 and (coupling or pairs):
            own = local.get(name, {})
            elsewhere = set() if name in everywhere else pairs | {pair[::-1] for pair in pairs}
            places = {
                pair: _properties(own.get(pair))
                for pair in map(tuple, coupling or permutations(range(size), 2))
                if pair in own or pair not in elsewhere
            }
        target.add_instruction(known[name], places)
    readout = [1 - np.trace(confusion(model, qubit)) / 2 for qubit in range(size)]
    target.add_instruction(
        known["measure"], {(q,): InstructionProperties(error=e) for q, e in enumerate(readout)}
    )
    target.add_instruction(known["reset"])
    target.add_instruction(known["delay"])
    if "unitary" in model.noise_instructions:
        target.add_instruction(UnitaryGate, name="unitary")
    for name in CONTROL_FLOW_OP_NAMES:
        target.add_instruction(get_control_flow_name_mapping()[name], name=name)
    return target


def restrict_model(model: NoiseModel, qubits: Collection[int]) -> NoiseModel:
    """Return the errors that touch only `qubits`. Aer serialises a whole model at every call."""

    def inside(errors: dict[Any, Any]) -> dict[Any, Any]:
        return {place: error for place, error in errors.items() if set(place) <= set(qubits)}

    part = copy.copy(model)
    part._default_quantum_errors = dict(model._default_quantum_errors)
    part._local_quantum_errors = {
        name: kept for name, by in model._local_quantum_errors.items() if (kept := inside(by))
    }
    part._local_readout_errors = inside(model._local_readout_errors)
    for table in (part._default_quantum_errors, part._local_quantum_errors):
        if "measure" in table:
            table[BEFORE_MEASURING] = table["measure"]
    return part


def calibrated_model(target: Target, qubits: Collection[int]) -> NoiseModel:
    """Return Aer's model of a calibrated chip, without building the errors of other qubits."""
    properties = target.qubit_properties or [QubitProperties()] * target.num_qubits
    part = Target(num_qubits=target.num_qubits, dt=target.dt, qubit_properties=properties)
    for name in sorted(target.operation_names):
        inside = {at: each for at, each in target[name].items() if at and set(at) <= set(qubits)}
        if inside:
            part.add_instruction(target.operation_from_name(name), inside, name=name)
    chip = SimpleNamespace(
        version=2, target=part, operation_names=list(part.operation_names), dt=target.dt
    )
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", UserWarning)
        return NoiseModel.from_backend(chip)


def confusion(model: NoiseModel, qubit: int) -> Floats:
    """Return the chance of reading each value (columns) when a qubit holds each value (rows)."""
    error = model._local_readout_errors.get((qubit,), model._default_readout_error)
    return np.eye(2) if error is None else np.asarray(error.probabilities, dtype=float)


def _properties(error: Any) -> InstructionProperties | None:
    # One minus the likeliest branch: rough, but cheap, and enough to rank couplers.
    branches = getattr(error, "probabilities", None)
    return None if branches is None else InstructionProperties(error=1 - max(branches))
