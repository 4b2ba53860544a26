"""Which physical qubits a workload runs on, and whether the backend can run it at all."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from qiskit.circuit import CONTROL_FLOW_OP_NAMES
from qiskit.transpiler import Target

from qiskit_tdesign.circuits.blocks import CHANNELS, Block, kind_of
from qiskit_tdesign.circuits.workloads import Workload
from qiskit_tdesign.devices.chains import Chain, ChipCosts, is_connected
from qiskit_tdesign.devices.device import Device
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
        next_best: If we chose the qubits, the best set without each of them; empty if none.
    """

    target: Target | None
    qubits: Chain
    in_place: bool
    next_best: Mapping[int, Chain] = field(default_factory=dict)


def place(
    device: Device, workload: Workload, chosen: Sequence[int] | None, by_width: dict[int, Chain]
) -> Placement:
    """Check the qubits that the user has `chosen`, or else choose one set for every circuit.

    `by_width` holds the choices that the run has made so far, which stand, and gains this one.
    """
    blocks = workload.structures
    width = max(len(block.active) for block in blocks)
    _check_runnable(device, workload, width)
    reach = 1 + max(block.active[-1] for block in blocks)
    target = device.target
    if target is None and device.noise_model is not None:
        least = max(reach, 1 + max(chosen or [0]))
        target = implied_target(device.noise_model, device.basis, device.coupling, width, least)
    size = None if target is None else target.num_qubits
    couplers = None if target is None else coupler_errors(target)
    most = device.size if device.target is None else size
    if chosen is not None and most and max(chosen) >= most:
        raise TDesignError(
            f"Qubit {max(chosen)} does not exist: {device.name} has qubits 0 to {most - 1}."
        )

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
        ranked = ChipCosts.of(target, gates_per_coupler=per_coupler).ranked_qubits(width)
        ours = by_width.setdefault(width, ranked[0])
        next_best = {q: next((each for each in ranked if q not in each), ()) for q in ours}
        return Placement(target, ours, in_place=False, next_best=next_best)
    if len(chosen) not in (width, blocks[0].body.num_qubits) or len(chosen) < width:
        raise TDesignError(
            f"qubits lists {len(chosen)}, and the circuits use {width}. Give one physical qubit "
            "for each of theirs."
        )
    if couplers is not None and not is_connected(chosen, couplers):
        raise TDesignError(
            f"Qubits {list(chosen)} are not connected on {device.name}. Give a chain of coupled "
            "qubits, or leave `qubits` out to have one chosen."
        )
    return Placement(target, tuple(chosen), in_place=False)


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


def _check_runnable(device: Device, workload: Workload, width: int) -> None:
    blocks = workload.structures
    names = {kind_of(name) for block in blocks for name in block.operations}
    if names & CHANNELS and not device.takes_channels:
        raise TDesignError(
            f"The circuits hold a noise channel ({min(names & CHANNELS)}), which {device.name} "
            "cannot run. Leave it out, or use AerSimulator or AerSimulator.from_backend(chip)."
        )
    dynamic = workload.monitored or any(block.resets for block in blocks)
    if not device.dynamic and (dynamic or names & CONTROL_FLOW_OP_NAMES):
        raise TDesignError(
            f"{device.name} cannot run mid-circuit measurements, resets or control flow. "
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
