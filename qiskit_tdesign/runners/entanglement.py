"""How many qubits the measured ones share their state with."""

from collections.abc import Sequence

import numpy as np
import rustworkx
from qiskit_aer import AerSimulator
from qiskit_aer.library import SaveStatevector

from qiskit_tdesign.arrays import Complexes
from qiskit_tdesign.circuits.blocks import WAITS, Block
from qiskit_tdesign.circuits.workloads import Workload
from qiskit_tdesign.errors import refusing
from qiskit_tdesign.runners.aer.exact import STATEVECTOR, unrolled
from qiskit_tdesign.runners.ideal import MAX_PURE_QUBITS, without_noise

# A Clifford now and then leaves a qubit unentangled, but not in so many circuits.
_CIRCUITS_LOOKED_AT = 8
# A qubit of a random state has a purity of 2/3 at most, on average.
_PURE = 0.95


def count_entangled(workload: Workload) -> int:
    """Return the measured qubits, plus the unmeasured ones that end entangled with them."""
    if all(len(block.active) == len(block.measured) for block in workload.structures):
        return workload.num_qubits
    rows = np.unique(np.linspace(0, workload.num_circuits - 1, _CIRCUITS_LOOKED_AT).astype(int))
    blocks = (workload.blocks(range(row, row + 1))[0].compact() for row in rows)
    return workload.num_qubits + max(map(_entangled_others, blocks))


def _entangled_others(block: Block) -> int:
    others = _joined_to_measured(block)
    if not others or len(block.active) > MAX_PURE_QUBITS:
        return len(others)
    plain = unrolled(without_noise(block), STATEVECTOR)
    circuit = plain.body.assign_parameters(plain.values[0])
    circuit.append(SaveStatevector(circuit.num_qubits), circuit.qubits)
    with refusing("Aer could not simulate the circuits"):
        # One trajectory, in which a qubit that was measured or reset on the way is pure.
        result = AerSimulator(method=STATEVECTOR).run(circuit, shots=1, seed_simulator=0).result()
    state = np.asarray(result.get_statevector()).reshape([2] * circuit.num_qubits).T
    if _purity(state, block.measured) > _PURE:
        return 0
    return sum(
        _purity(state, [qubit]) < _PURE and not _is_a_copy(state, block.measured, qubit)
        for qubit in others
    )


def _by_qubits(state: Complexes, qubits: Sequence[int]) -> Complexes:
    """Return the amplitudes with a row for each value of these qubits."""
    return np.moveaxis(state, qubits, range(len(qubits))).reshape(2 ** len(qubits), -1)


def _purity(state: Complexes, qubits: Sequence[int]) -> float:
    rows = _by_qubits(state, qubits)
    smaller = rows if len(rows) <= rows.shape[1] else rows.T
    return float(np.sum(np.abs(smaller @ smaller.conj().T) ** 2))


def _is_a_copy(state: Complexes, measured: Sequence[int], qubit: int) -> bool:
    """Whether the outcome fixes the qubit's value, so that it adds no outcomes of its own."""
    chances = np.sum(np.abs(_by_qubits(state, [qubit, *measured])) ** 2, axis=1).reshape(2, -1)
    return bool(chances.max(axis=0).sum() > _PURE)


def _joined_to_measured(block: Block) -> list[int]:
    """Return the unmeasured qubits that some path of gates joins to a measured one."""
    graph: rustworkx.PyGraph[None, None] = rustworkx.PyGraph(multigraph=False)
    graph.add_nodes_from([None] * block.body.num_qubits)
    for each in block.body.data:
        if each.name not in WAITS:
            places = [block.body.find_bit(qubit).index for qubit in each.qubits]
            graph.add_edges_from_no_data([(places[0], other) for other in places[1:]])
    parts = (part for part in rustworkx.connected_components(graph) if part & {*block.measured})
    return sorted(set().union(*parts) - {*block.measured})
