"""Which physical qubits a workload runs on, and whether the backend can run it at all."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import combinations

from qiskit.circuit import CONTROL_FLOW_OP_NAMES
from qiskit.transpiler import Target

from qiskit_tdesign.circuits.blocks import CHANNELS, Block, kind_of
from qiskit_tdesign.circuits.workloads import Workload
from qiskit_tdesign.devices.chains import (
    Chain,
    ChipCosts,
    Usage,
    is_connected,
    joined_up,
)
from qiskit_tdesign.devices.device import Device
from qiskit_tdesign.devices.noise import implied_target
from qiskit_tdesign.devices.targets import Pair, coupler_errors
from qiskit_tdesign.errors import TDesignError

# So many circuits of a list show its graph. Any that need more pairs are routed.
_EXAMPLES = 16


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
    target = _target_of(device, width, max(reach, 1 + max(chosen or [0])))
    size = None if target is None else target.num_qubits
    couplers = None if target is None else coupler_errors(target)
    _check_exist(device, size, chosen)

    used = tuple(sorted({qubit for block in blocks for qubit in block.active}))
    if (
        reach <= (size or reach)
        and set(used) <= set(chosen or used)
        and all(_placed(block, target) for block in blocks)
        and (
            couplers is None or all(used_pairs(block).keys() <= couplers.keys() for block in blocks)
        )
    ):
        return Placement(target, used, in_place=True)

    if chosen is None:
        if not size or (device.target is None and couplers is None):
            return Placement(target, used, in_place=True)
        ranked = _ranked_patches(ChipCosts.of(target), usage_of(blocks[:_EXAMPLES], width), width)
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
            f"Qubits {list(chosen)} are not connected on {device.name}. Give coupled qubits, "
            "or leave `qubits` out to have them chosen."
        )
    return Placement(target, tuple(chosen), in_place=False)


def costs_of(device: Device, width: int, among: Sequence[int] | None) -> ChipCosts:
    """Return the costs of a device's qubits for so wide a circuit, or of only those `among`."""
    size = max(width, 1 + max(among or [0]))
    target = _target_of(device, width, size)
    _check_exist(device, None if target is None else target.num_qubits, among)
    costs = ChipCosts.of(target) if target and target.num_qubits else ChipCosts.flawless(size)
    return costs if among is None else costs.within(among)


def _check_exist(device: Device, size: int | None, chosen: Sequence[int] | None) -> None:
    most = device.size if device.target is None else size
    if chosen is not None and most and max(chosen) >= most:
        raise TDesignError(
            f"Qubit {max(chosen)} does not exist: {device.name} has qubits 0 to {most - 1}."
        )


def _target_of(device: Device, width: int, size: int) -> Target | None:
    """Return a device's target or, for so wide a circuit, the one that its noise model implies."""
    if device.target is None and device.noise_model is not None:
        return implied_target(device.noise_model, device.basis, device.coupling, width, size)
    return device.target


def used_pairs(block: Block) -> Counter[Pair]:
    """Return how many of a block's gates join each pair (low, high)."""
    places = {qubit: place for place, qubit in enumerate(block.body.qubits)}
    groups = Counter(each.qubits for each in block.body.data if each.name != "barrier")
    pairs: Counter[Pair] = Counter()
    for group, count in groups.items():
        pairs.update(dict.fromkeys(combinations(sorted(map(places.__getitem__, group)), 2), count))
    return pairs


def own_places(block: Block, width: int) -> dict[int, int]:
    """Return where in a patch each active qubit goes: by the user's numbers, if those all fit."""
    active = block.active
    return dict(zip(active, active if active[-1] < width else range(len(active)), strict=True))


def usage_of(blocks: Sequence[Block], width: int) -> Usage:
    """Return the mean gates of some circuits on each pair of a patch."""
    usage: dict[Pair, float] = defaultdict(float)
    for block in blocks:
        places = own_places(block, width)
        for (low, high), count in used_pairs(block).items():
            usage[places[low], places[high]] += count / len(blocks)
    return joined_up(usage, width)


def _ranked_patches(costs: ChipCosts, usage: Usage, width: int) -> list[Chain]:
    """Return patches that fit the circuits, or those to route them on."""
    uses = sum(usage.values()) / (width - 1)
    found = costs.ranked(costs.as_run(usage)) or costs.ranked_sets(width, uses)
    if not found:
        raise TDesignError(
            f"Too many qubits: the backend has no {width} working qubits that are connected, but "
            f"at most {costs.widest}. Use narrower circuits or another backend."
        )
    return found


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
