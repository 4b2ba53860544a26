"""Circuits in a backend's own gates on fixed qubits, changed no more than that takes."""

from functools import cached_property

from qiskit import QuantumCircuit
from qiskit.circuit import Barrier, CircuitInstruction, Parameter
from qiskit.converters import circuit_to_dag
from qiskit.transpiler import PassManager, StagedPassManager, Target, generate_preset_pass_manager
from qiskit.transpiler.passes import GatesInBasis, Optimize1qGatesDecomposition, WrapAngles

from qiskit_tdesign.circuits.blocks import (
    CHANNELS,
    Block,
    instructions,
    no_values,
    plainly,
    rewrite,
)
from qiskit_tdesign.devices.chains import Chain
from qiskit_tdesign.devices.device import Device
from qiskit_tdesign.devices.noise import noisy_operations
from qiskit_tdesign.devices.placement import Placement, own_places
from qiskit_tdesign.devices.targets import bounded_gates, restrict
from qiskit_tdesign.devices.timing import with_waits
from qiskit_tdesign.errors import refusing

_HIDDEN = "hidden:"


class Compiler:
    """Puts blocks on a placement's qubits. A body that comes again is not compiled again."""

    def __init__(self, device: Device, placement: Placement, *, idle_noise: bool = False) -> None:
        # A real device's idle qubits relax unasked.
        self._clock = device.target if idle_noise and device.simulated else None
        self._device = device
        self._placement = placement
        self._noisy = set(noisy_operations(device.noise_model)) if device.noise_model else set()
        self._tools: dict[Chain, tuple[Target, StagedPassManager]] = {}
        self._latest: tuple[Block, Block] | None = None

    def __call__(self, block: Block) -> list[Block]:
        """Return the circuits on physical qubits, with `measured` followed through any routing."""
        with refusing(f"The circuits cannot be compiled for {self._device.name}"):
            if self._latest is None or self._latest[0].body is not block.body:
                placed = self._compile(block)
                self._latest = (
                    block,
                    placed if self._clock is None else with_waits(placed, self._clock),
                )
            compiled = block.with_body(self._latest[1].body, self._latest[1].measured)
            return _within_bounds(compiled, self._placement.target)

    @cached_property
    def flip(self) -> QuantumCircuit:
        """A rotation about X by its one parameter, in the backend's own gates."""
        rotation = QuantumCircuit(1)
        rotation.rx(Parameter("flip"), 0)
        if self._placement.target is not None:
            target = restrict(self._placement.target, self._placement.qubits[:1])
            rotation = _pass_manager(target).run(rotation)
        rotation.global_phase = 0
        return rotation

    def _compile(self, block: Block) -> Block:
        target, chain = self._placement.target, self._placement.qubits
        active = block.active
        if self._placement.in_place:
            chain = active
        simulated = self._device.simulated
        block = plainly(block, keep=() if simulated or target is None else target.operation_names)
        if simulated and target is not None:
            block = self._unlabelled(block)
        if target is None and self._placement.in_place:
            return block
        ranks = dict(zip(active, range(len(active)), strict=True))
        places = ranks if self._placement.in_place else own_places(block, len(chain))
        local = block.moved(places, len(chain))
        if target is not None:
            local = self._translated(local, target, chain)
        width = max(chain) + 1 if target is None else target.num_qubits or max(chain) + 1
        physical = local.moved(dict(enumerate(chain)), width)
        as_given = block.transpiled and self._placement.in_place
        return physical if simulated or as_given else _with_mid_circuit_gates(physical, target)

    def _unlabelled(self, block: Block) -> Block:
        """Drop the labels by which Aer would look up noise in vain."""

        def change(each: CircuitInstruction) -> list[CircuitInstruction]:
            if not each.label or each.label in self._noisy or each.name in CHANNELS:
                return [each]
            operation = each.operation.to_mutable()
            operation.label = None
            return [each.replace(operation=operation)]

        labelled = any(each.label for each in instructions(block.body))
        return block.with_body(rewrite(block.body, change)) if labelled else block

    def _translated(self, block: Block, whole: Target, chain: Chain) -> Block:
        if chain not in self._tools:
            # A template stays one circuit only in gates that take whatever angle comes.
            free = "cz" in whole and not self._placement.in_place
            target = restrict(whole, chain, without=bounded_gates(whole) if free else ())
            self._tools[chain] = target, _pass_manager(target)
        target, manager = self._tools[chain]

        # What carries noise hides as a barrier, which no pass removes, merges or has to support.
        hidden: list[CircuitInstruction] = []

        def hide(each: CircuitInstruction) -> list[CircuitInstruction]:
            idles = each.name == "id" and "id" in target
            if not (idles or each.name in CHANNELS or each.label in self._noisy):
                return [each]
            hidden.append(each)
            barrier = Barrier(len(each.qubits), label=f"{_HIDDEN}{len(hidden) - 1}")
            return [CircuitInstruction(barrier, each.qubits)]

        def reveal(each: CircuitInstruction) -> list[CircuitInstruction]:
            if each.name != "barrier" or not (each.label or "").startswith(_HIDDEN):
                return [each]
            return [hidden[int(each.label.removeprefix(_HIDDEN))].replace(qubits=each.qubits)]

        bare = not self._noisy and block.operations.isdisjoint({"id", *CHANNELS})
        body = block.body if bare else rewrite(block.body, hide)
        check = GatesInBasis(target=target)
        check.run(circuit_to_dag(body, copy_operations=False))
        if check.property_set["all_gates_in_basis"]:
            return block
        body = manager.run(body)
        body.global_phase = 0
        ends = range(len(chain)) if body.layout is None else body.layout.final_index_layout()
        measured = [ends[qubit] for qubit in block.measured]
        return block.with_body(rewrite(body, reveal) if hidden else body, measured)


def _with_mid_circuit_gates(block: Block, target: Target | None) -> Block:
    """Use the measurement and reset that a chip has for mid-circuit use, where it has them."""
    offered = {
        name: target.operation_from_name(f"{name}_2")
        for name in block.operations & {"measure", "reset"}
        if target and all(target.instruction_supported(f"{name}_2", (q,)) for q in block.active)
    }

    def change(each: CircuitInstruction) -> list[CircuitInstruction]:
        return [each.replace(operation=offered[each.name]) if each.name in offered else each]

    return block.with_body(rewrite(block.body, change)) if offered else block


def _within_bounds(block: Block, target: Target | None) -> list[Block]:
    """Fold angles that a chip does not take into its range, exactly, with one-qubit gates."""
    if target is None or not (bounded := bounded_gates(target) & block.operations):
        return [block]
    circuits = [block.body.assign_parameters(row) for row in block.values]
    gates = (each for body in circuits for each in instructions(body) if each.name in bounded)
    if all(target.supported_angle_bound(each.name, each.params) for each in gates):
        return [block]
    fold = PassManager([WrapAngles(target)])
    return [Block(fold.run(body), block.measured, no_values()) for body in circuits]


def _pass_manager(target: Target) -> StagedPassManager:
    """Route, translate exactly, and merge one-qubit gates. Nothing is cancelled or approximated."""

    def preset(level: int) -> StagedPassManager:
        return generate_preset_pass_manager(
            level, target=target, approximation_degree=1.0, seed_transpiler=0
        )

    manager = preset(1)
    manager.init = preset(0).init
    manager.optimization = PassManager([Optimize1qGatesDecomposition(target=target)])
    return manager
