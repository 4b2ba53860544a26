"""What circuits give without noise: from the engine, or from Aer where that cannot or on a GPU."""

import math
from collections.abc import Sequence
from contextlib import suppress

import numpy as np
from qiskit.circuit import CircuitInstruction
from qiskit.circuit.library import UnitaryGate

from qiskit_tdesign.arrays import Floats, Ints
from qiskit_tdesign.checks import MAX_QUBITS
from qiskit_tdesign.circuits.blocks import (
    CHANNELS,
    Block,
    chunk_size,
    chunks,
    most_at_once,
    plainly,
    rewrite,
)
from qiskit_tdesign.circuits.flips import undo_flips
from qiskit_tdesign.circuits.workloads import Circuits, Workload, as_workload
from qiskit_tdesign.data.observed import Observed
from qiskit_tdesign.errors import InexpressibleError
from qiskit_tdesign.progress import progress
from qiskit_tdesign.runners.aer import gpu
from qiskit_tdesign.runners.aer.exact import (
    DENSITY_MATRIX,
    STATEVECTOR,
    Distributions,
    distributions,
    in_plain_gates,
)
from qiskit_tdesign.runners.capacity import HOUR, Demand

# Past these widths, unmeasured qubits included, the ideal output costs seconds a circuit.
MAX_PURE_QUBITS = 20
_MAX_MIXED_QUBITS = 10
_IMPOSSIBLE = 1e-12


def ideal_probabilities(
    circuits: Circuits | Workload, *, register: str | int | None = None, on_gpu: bool = False
) -> Floats | None:
    """Return each circuit's noiseless probabilities, with noise channels left out.

    Args:
        circuits: A sample, a list of circuits, or a parameterised circuit and its values.
        register: The bits to take, as for `load_counts`, in place of all finally measured ones.
        on_gpu: Whether Aer is to simulate them on a GPU.

    Returns:
        An array (circuits, 2^n) with the first measured clbit lowest. None if the output depends
        on mid-circuit measurements, or if unmeasured qubits make the circuits too wide to simulate,
        or past 14 measured qubits.
    """
    workload = as_workload(circuits, register=register)
    return Noiseless(on_gpu).output_of(workload, range(workload.num_circuits))


class Noiseless:
    """Simulates circuits without their noise. A GPU is first checked against the CPU."""

    def __init__(self, on_gpu: bool = False) -> None:
        gpu.check_available("GPU" if on_gpu else "CPU")
        self._on_gpu = on_gpu
        self._checked: dict[str, gpu.Options] = {}

    def output_of(self, workload: Workload, rows: range) -> Floats | None:
        """Return `ideal_probabilities` for some of a workload's circuits."""
        if workload.monitored or workload.num_qubits > MAX_QUBITS:
            return None
        ideal = np.empty((len(rows), 1 << workload.num_qubits), np.float32)
        with progress("Simulating without noise", len(rows)) as advance:
            for chunk in chunks(range(len(rows)), most_at_once(workload.shortcuts(rows[:1]))):
                blocks = workload.shortcuts(rows[chunk.start : chunk.stop])
                if (method := _noiseless_method(blocks)) is None:
                    return None
                plain = [without_noise(block) for block in blocks]
                ideal[chunk.start : chunk.stop] = self._simulate(plain, method)
                advance(len(chunk))
        return ideal

    def obstacle(self, blocks: Sequence[Block], num_circuits: int) -> str:
        """Return why so many wide circuits like these cannot be simulated here, or nothing."""
        if any(block.monitored or block.resets for block in blocks):
            excess = "they measure or reset on the way"
        else:
            excess = Demand.of(blocks, num_circuits, on_gpu=self._on_gpu).excess(HOUR)
        way_on = "Cross-entropy takes their probabilities from elsewhere, as ideal=."
        return excess and f"The circuits were not simulated without noise: {excess}. {way_on}"

    def of_wide(self, block: Block) -> Floats:
        """Return one wide circuit's probabilities, which may be all that fits in memory."""
        return np.asarray(self._simulate([without_noise(block)], STATEVECTOR)[0])

    def _simulate(self, blocks: Sequence[Block], method: str) -> Floats:
        if not self._on_gpu:
            from qiskit_tdesign.simulation.families import exact_output  # Loads Numba.
            from qiskit_tdesign.simulation.lowering import lower

            with suppress(InexpressibleError):
                return exact_output(lower([in_plain_gates(block) for block in blocks]))
        size = chunk_size(blocks)
        calls = [blocks] if len(blocks) > 1 else [[part] for part in blocks[0].split(size)]
        options = self._options(calls[0], method)
        return np.vstack([distributions(c, method, options=options).probabilities for c in calls])

    def _options(self, blocks: Sequence[Block], method: str) -> gpu.Options | None:
        def output(options: gpu.Options, some: Sequence[Block]) -> Floats:
            return distributions(some, method, options=options).probabilities

        if self._on_gpu and method not in self._checked:
            self._checked[method] = gpu.cross_checked({"device": "GPU"}, blocks, output)
        return self._checked.get(method)


def output_given_records(
    blocks: Sequence[Block], flips: Ints, records: Sequence[int]
) -> Floats | None:
    """Return the noiseless probabilities of circuits as they were sent, each given its record."""
    if (method := _noiseless_method(blocks)) is None:
        return None
    singles = _first_masks(blocks, flips)
    flipped, _, norms = _given_records(singles, records, method)
    # Noise can give a record that the noiseless circuit never does. A possible one stands in for
    # it, so that such a circuit counts against the fidelity and the others keep their ideal.
    if impossible := np.flatnonzero(norms < _IMPOSSIBLE).tolist():
        again = [without_noise(singles[row]) for row in impossible]
        flipped[impossible] = distributions(again, method).probabilities
    return undo_flips(flipped, flips[:, 0])


def with_output(
    seen: Observed, blocks: Sequence[Block], flips: Ints, noiseless: Noiseless
) -> Observed:
    """Return wide counts with the noiseless output of their circuits, as those were sent."""
    singles = _first_masks(blocks, flips)
    pairs = zip(singles, flips[:, :1], strict=True)
    return seen.knowing(undo_flips(noiseless.of_wide(each)[None], mask)[0] for each, mask in pairs)


def record_chances(blocks: Sequence[Block], seed: int) -> Floats | None:
    """Draw a record of each noiseless circuit and return its probability, where that is cheap."""
    method = _noiseless_method(blocks)
    if method is None:
        return None
    singles = [without_noise(single) for block in blocks for single in block.split()]
    records = distributions(singles, method, seed=seed).records
    scales = [0.5 ** single.body.count_ops().get("measure", 0) for single in singles]
    return np.asarray(_given_records(singles, records, method).norms * scales)


def _first_masks(blocks: Sequence[Block], flips: Ints) -> list[Block]:
    """Return each circuit as it was sent with its first mask."""
    return [single for block in blocks for single in block.split()][:: flips.shape[1]]


def _noiseless_method(blocks: Sequence[Block]) -> str | None:
    if not all(_record_is_complete(block) for block in blocks if block.monitored):
        return None
    mixed = any(block.resets for block in blocks)
    if max(len(b.active) for b in blocks) > (_MAX_MIXED_QUBITS if mixed else MAX_PURE_QUBITS):
        return None
    return DENSITY_MATRIX if mixed else STATEVECTOR


def _given_records(singles: Sequence[Block], records: Sequence[int], method: str) -> Distributions:
    # On Aer, since a long record's norm takes double precision.
    pairs = zip(singles, records, strict=True)
    return distributions([without_noise(single, record) for single, record in pairs], method)


def _record_is_complete(block: Block) -> bool:
    """Whether the record holds every outcome, and no gate depends on it."""
    written = [each.clbits for each in block.body.data if each.clbits]
    return not block.body.has_control_flow_op() and len(set(written)) == len(written)


def without_noise(block: Block, record: int | None = None) -> Block:
    """Leave out the channels and, given a record, force each measurement to agree with it."""
    if not block.monitored and not block.operations & CHANNELS:
        return block

    def change(each: CircuitInstruction) -> list[CircuitInstruction]:
        if each.name != "measure" or record is None:
            return [] if each.name in CHANNELS else [each]
        value = record >> block.body.find_bit(each.clbits[0]).index & 1
        # A projector, scaled so that the norm stays near 1 over many measurements.
        projector = math.sqrt(2) * np.diag([1 - value, value])
        return [CircuitInstruction(UnitaryGate(projector, check_input=False), each.qubits)]

    return block.with_body(rewrite(plainly(block).body, change))
