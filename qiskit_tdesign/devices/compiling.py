"""Circuits in a backend's own gates on fixed qubits, changed no more than that takes."""

from functools import cached_property

from qiskit import QuantumCircuit
from qiskit.circuit import Barrier, CircuitInstruction, Measure, Parameter
from qiskit.converters import circuit_to_dag
from qiskit.exceptions import QiskitError
from qiskit.transpiler import PassManager, StagedPassManager, Target, generate_preset_pass_manager
from qiskit.transpiler.passes import GatesInBasis, Optimize1qGatesDecomposition

from qiskit_tdesign.circuits.blocks import CHANNELS, Block, instructions, rewrite
from qiskit_tdesign.circuits.measurements import is_measurement
from qiskit_tdesign.devices.chains import Chain
from qiskit_tdesign.devices.device import Device, Engine
from qiskit_tdesign.devices.noise import noisy_operations
from qiskit_tdesign.devices.placement import Placement
from qiskit_tdesign.devices.targets import restrict
from qiskit_tdesign.errors import TDesignError

_HIDDEN = "hidden:"


class Compiler:
    """Puts blocks on a placement's qubits. A body that comes again is not compiled again."""

    def __init__(self, device: Device, placement: Placement) -> None:
        self._device = device
        self._placement = placement
        self._noisy = set(noisy_operations(device.noise_model)) if device.noise_model else set()
        self._tools: dict[Chain, tuple[Target, StagedPassManager]] = {}
        self._latest: tuple[Block, Block] | None = None

    def __call__(self, block: Block) -> Block:
        """Return the block on physical qubits, with `measured` followed through any routing."""
        if self._latest is None or self._latest[0].body is not block.body:
            try:
                self._latest = block, self._compile(block)
            except QiskitError as error:
                raise TDesignError(
                    f"The circuits cannot be compiled for {self._device.name}: {error.message}"
                ) from error
        compiled = self._latest[1]
        return block.with_body(compiled.body, compiled.measured)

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
        if self._device.simulated:
            block = self._for_simulation(block)
        if target is None and self._placement.in_place:
            return block
        # Numbered by the user, if the chain has a place for each of the circuit's own qubits.
        keeps_numbers = not self._placement.in_place and active[-1] < len(chain)
        places = active if keeps_numbers else range(len(active))
        local = block.moved(dict(zip(active, places, strict=True)), len(chain))
        if target is not None:
            local = self._translated(local, target, chain)
        width = max(chain) + 1 if target is None else target.num_qubits or max(chain) + 1
        return local.moved(dict(enumerate(chain)), width)

    def _for_simulation(self, block: Block) -> Block:
        """Drop labels, by which Aer would look up noise, and use the one measurement it knows."""

        def change(each: CircuitInstruction) -> CircuitInstruction:
            if is_measurement(each.name) and each.name != "measure":
                return each.replace(operation=Measure())
            if each.label and each.label not in self._noisy and each.name not in CHANNELS:
                operation = each.operation.to_mutable()
                operation.label = None
                return each.replace(operation=operation)
            return each

        labelled = self._placement.target is not None and any(
            each.label for each in instructions(block.body)
        )
        if labelled or any(name.startswith("measure_") for name in block.operations):
            return block.with_body(rewrite(block.body, change))
        return block

    def _translated(self, block: Block, whole: Target, chain: Chain) -> Block:
        if chain not in self._tools:
            # A chip takes rzz only between 0 and π/2, which parameters may not respect.
            bounded = self._device.engine is not Engine.AER and not self._placement.in_place
            target = restrict(whole, chain, without={"rzz"} if bounded and "cz" in whole else ())
            self._tools[chain] = target, _pass_manager(target)
        target, manager = self._tools[chain]

        # What carries noise hides as a barrier, which no pass removes, merges or has to support.
        hidden: list[CircuitInstruction] = []

        def hide(each: CircuitInstruction) -> CircuitInstruction:
            idles = each.name == "id" and "id" in target
            if not (idles or each.name in CHANNELS or each.label in self._noisy):
                return each
            hidden.append(each)
            barrier = Barrier(len(each.qubits), label=f"{_HIDDEN}{len(hidden) - 1}")
            return CircuitInstruction(barrier, each.qubits)

        def reveal(each: CircuitInstruction) -> CircuitInstruction:
            if each.name != "barrier" or not (each.label or "").startswith(_HIDDEN):
                return each
            return hidden[int(each.label.removeprefix(_HIDDEN))].replace(qubits=each.qubits)

        body = rewrite(block.body, hide)
        check = GatesInBasis(target=target)
        check.run(circuit_to_dag(body, copy_operations=False))
        if check.property_set["all_gates_in_basis"]:
            return block
        body = manager.run(body)
        body.global_phase = 0
        ends = range(len(chain)) if body.layout is None else body.layout.final_index_layout()
        measured = [ends[qubit] for qubit in block.measured]
        return block.with_body(rewrite(body, reveal) if hidden else body, measured)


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
