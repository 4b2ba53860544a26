"""Which physical qubits a workload runs on, and whether the backend can run it at all."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from qiskit.circuit import CONTROL_FLOW_OP_NAMES
from qiskit.primitives import StatevectorSampler
from qiskit.transpiler import Target

from qiskit_tdesign.checks import whole_number
from qiskit_tdesign.circuits.blocks import CHANNELS, Block
from qiskit_tdesign.circuits.workloads import Workload
from qiskit_tdesign.devices.chains import Chain, ChipCosts, is_connected
from qiskit_tdesign.devices.device import Device, Engine
from qiskit_tdesign.devices.noise import implied_target
from qiskit_tdesign.devices.targets import Pair, coupler_errors
from qiskit_tdesign.errors import TDesignError

# A statevector of 1 GB.
MAX_SIMULATED_QUBITS = 26


@dataclass(frozen=True)
class Placement:
    """Where circuits go.

    Attributes:
        target: What they must be compiled for. None if any gate runs anywhere.
        qubits: The physical qubits that they may use, in the order of the circuits' own.
        in_place: Whether they keep the qubits that they name.
        given: Whether the user chose the qubits.
    """

    target: Target | None
    qubits: Chain
    in_place: bool
    given: bool = True


def place(device: Device, workload: Workload, qubits: Sequence[int] | None = None) -> Placement:
    """Choose one set of qubits for every circuit, or check the user's choice."""
    blocks = workload.structures
    width = max(len(block.active) for block in blocks)
    _check_runnable(device, workload, width)
    chosen = None if qubits is None else _checked_qubits(qubits)
    reach = 1 + max(block.active[-1] for block in blocks)
    target = _target(device, width, max(reach, 1 + max(chosen or [0])))
    size = None if target is None else target.num_qubits
    couplers = None if target is None else coupler_errors(target)
    if chosen is not None:
        _check_exist(device, chosen)

    used = tuple(sorted({qubit for block in blocks for qubit in block.active}))
    if (
        reach <= (size or reach)
        and set(used) <= set(chosen or used)
        and all(_placed(block, target) for block in blocks)
        and (couplers is None or all(used_pairs(block) <= couplers.keys() for block in blocks))
    ):
        return Placement(target, used, in_place=True)

    if chosen is None:
        if not size or (device.target is None and couplers is None):
            return Placement(target, used, in_place=True)
        per_coupler = blocks[0].body.num_nonlocal_gates() / (width - 1)
        chosen = ChipCosts.of(target, gates_per_coupler=per_coupler).best_qubits(width)
    elif len(chosen) not in (width, blocks[0].body.num_qubits) or len(chosen) < width:
        raise TDesignError(
            f"qubits lists {len(chosen)}, and the circuits use {width}. Give one physical qubit "
            "for each of theirs."
        )
    elif couplers is not None and not is_connected(chosen, couplers):
        raise TDesignError(
            f"Qubits {list(chosen)} are not connected on {device.name}. Give a chain of coupled "
            "qubits, or leave `qubits` out to have one chosen."
        )
    return Placement(target, chosen, in_place=False, given=qubits is not None)


def used_pairs(block: Block) -> set[Pair]:
    """Return the pairs (low, high) that a block's gates join."""
    places = {qubit: place for place, qubit in enumerate(block.body.qubits)}
    groups = {each.qubits for each in block.body.data if each.name != "barrier"}
    ends = ([places[qubit] for qubit in group] for group in groups if len(group) > 1)
    return {(min(group), max(group)) for group in ends}


def _placed(block: Block, target: Target | None) -> bool:
    # A circuit that came through QASM has lost its layout, but is still as wide as the chip.
    width = block.body.num_qubits
    return block.transpiled or (
        target is not None and len(block.active) < width == target.num_qubits
    )


def _target(device: Device, width: int, size: int) -> Target | None:
    model = device.noise_model
    if device.target is not None or model is None:
        return device.target
    basis = device.backend._options_configuration.get("basis_gates", model.basis_gates)
    return implied_target(model, basis, device.coupling, width, size)


def _checked_qubits(qubits: Any) -> Chain:
    if isinstance(qubits, str) or not hasattr(qubits, "__iter__"):
        raise TDesignError(
            f"qubits must list physical qubits, such as [3, 4, 5], not {qubits!r}. The circuits "
            "set the width."
        )
    chain = tuple(whole_number("Each of `qubits`", qubit, 0, 10_000) for qubit in qubits)
    if not chain or len(set(chain)) < len(chain):
        raise TDesignError(f"qubits must list distinct physical qubits, not {list(chain)}.")
    return chain


def _check_exist(device: Device, qubits: Chain) -> None:
    if device.target is not None:
        size = device.target.num_qubits
    elif device.on_aer:
        named = [*getattr(device.noise_model, "noise_qubits", ()), *sum(device.coupling, ())]
        size = max([device.backend.configuration().n_qubits, *(qubit + 1 for qubit in named)])
    else:
        return
    if size and max(qubits) >= size:
        raise TDesignError(
            f"Qubit {max(qubits)} does not exist: {device.name} has qubits 0 to {size - 1}."
        )


def _check_runnable(device: Device, workload: Workload, width: int) -> None:
    blocks = workload.structures
    names = {name for block in blocks for name in block.operations}
    if names & CHANNELS and device.engine is not Engine.AER:
        raise TDesignError(
            f"The circuits hold a noise channel ({min(names & CHANNELS)}), which {device.name} "
            "cannot run. Leave it out, or use AerSimulator or AerSimulator.from_backend(chip)."
        )
    dynamic = workload.monitored or any(block.resets for block in blocks)
    if isinstance(device.sampler, StatevectorSampler) and (
        dynamic or names & CONTROL_FLOW_OP_NAMES
    ):
        raise TDesignError(
            "StatevectorSampler cannot run mid-circuit measurements, resets or control flow. "
            "Use AerSimulator."
        )
    most = getattr(device.target, "num_qubits", None) or width
    if device.simulated:
        most = min(most, MAX_SIMULATED_QUBITS)
    if width > most:
        raise TDesignError(
            f"Too many qubits: the circuits use {width}, and {device.name} can run {most}."
        )
    needed = names & {"reset", *CONTROL_FLOW_OP_NAMES}
    if device.target is not None and (missing := needed - set(device.target.operation_names)):
        raise TDesignError(
            f"{device.name} has no {min(missing)} instruction, which the circuits need. "
            "Choose another backend."
        )
