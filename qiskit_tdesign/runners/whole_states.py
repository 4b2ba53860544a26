"""The whole states that known circuits make, and the orders that those reach.

Counts show one input in one basis. The circuits themselves can be tried in any other, for free.
"""

from collections.abc import Sequence
from dataclasses import replace
from functools import reduce
from typing import Any

import numpy as np

from qiskit_tdesign.arrays import Complexes, Floats
from qiskit_tdesign.checks import MAX_QUBITS
from qiskit_tdesign.circuits.blocks import RESETS, Block
from qiskit_tdesign.circuits.workloads import Workload
from qiskit_tdesign.data.counts import Counts
from qiskit_tdesign.errors import TDesignError
from qiskit_tdesign.runners.aer.exact import in_plain_gates
from qiskit_tdesign.runners.ideal import without_noise
from qiskit_tdesign.statistics.diagnosis.case import FEWEST_CIRCUITS
from qiskit_tdesign.statistics.distances.pairs import Powers, haar_potential
from qiskit_tdesign.statistics.law.haar import MAX_ORDER, ORDERS
from qiskit_tdesign.statistics.tests.evidence import gather_evidence
from qiskit_tdesign.statistics.walsh import tensor_factors, transform

# Of each test. They come on top of a report's own, so they are to add few false alarms.
_LEVEL = 2e-4
# A quarter of the circuits keeps the cost well under a simulated run's own.
_SHARE, _FEWEST, _MOST = 4, 40, 1024
# A turn of each qubit to an axis between X and Y and a little off the equator, so no Clifford's.
_TURN = np.array([[0.8, -0.6 * np.exp(-0.6j)], [0.6 * np.exp(0.6j), 0.8]])
_SAME = 1 - 1e-4
# On so few qubits, all inputs cost little more than one.
_MOST_WHOLE = 4


def whole_blocks(blocks: Sequence[Block], qubits: Sequence[int]) -> list[Block]:
    """Return circuits for `Unitaries`."""
    return [replace(in_plain_gates(without_noise(each)), measured=tuple(qubits)) for each in blocks]


def qubits_of(workload: Workload) -> tuple[int, ...]:
    """Return the qubits of the circuits' whole state, or refuse circuits that have none."""
    blocks = workload.structures
    if workload.monitored or any(b.resets or b.body.has_control_flow_op() for b in blocks):
        raise TDesignError("The circuits measure or reset on the way, so they give no one state.")
    # A file keeps no layout, but routing shows in which qubits are measured.
    if any(block.transpiled or block.measured != blocks[0].measured for block in blocks):
        raise TDesignError(
            "Pass the circuits as they were before transpiling, which moves qubits and drops "
            "the phases that a measurement would not show."
        )
    qubits = tuple(sorted({qubit for block in blocks for qubit in block.active}))
    if any(block.body.num_qubits <= qubits[-1] for block in blocks):
        raise TDesignError("Mixed widths: the circuits are not all on the same qubits.")
    return qubits


def orders_in_other_bases(
    workload: Workload, total_qubits: int, *, paid: bool = False
) -> dict[str, int]:
    """Return the largest order that no test finds off, for "states" and "unitaries", if known.

    The measured basis is left to the report on the exact output, unless the run is to be `paid`.
    """
    from qiskit_tdesign.simulation.amplitudes import Unitaries, squared  # Loads Numba.

    size = workload.num_circuits
    try:
        qubits = qubits_of(workload)
        # Ancillas that end unentangled would fail any state.
        if not len(qubits) == total_qubits <= MAX_QUBITS:
            return {}
        start, blocks = workload.draw(min(size if paid else max(size // _SHARE, _FEWEST), _MOST))
        circuits = Unitaries(whole_blocks(blocks, qubits), len(qubits))
        turned = circuits.outputs(reduce(np.kron, [_TURN[:, 0]] * len(qubits))[None])
    except TDesignError:
        return {}

    def overlaps_of(rows: Complexes) -> Floats:
        return squared(rows.conj() @ rows.T, diagonal=True)

    overlaps = overlaps_of(turned)
    distinct = np.flatnonzero(~np.tril(overlaps > _SAME).any(axis=1))  # Not reruns.
    if len(distinct) < FEWEST_CIRCUITS:
        return {}
    own, dim = circuits.outputs(None if start is None else start[None])[distinct], 1 << len(qubits)
    turns = tensor_factors(np.array([_TURN] * len(qubits), np.complex64))
    elsewhere: Any = transform(own, turns)  # type: ignore[arg-type]
    states = min(
        _order_of_overlaps(overlaps_of(own), dim),
        *map(_order_of_moments, [elsewhere, own] if paid else [elsewhere]),
    )
    if any(block.operations & RESETS for block in workload.structures):
        return {"states": states}
    unitaries = states and min(
        states,
        _order_of_overlaps(overlaps[np.ix_(distinct, distinct)], dim),
        _order_of_moments(turned[distinct]),
    )
    if unitaries > 1 and len(qubits) <= _MOST_WHOLE:
        traces = overlaps_of(circuits.outputs(np.eye(dim, dtype=complex))[distinct])
        unitaries = min(unitaries, _order_of_overlaps(traces, dim, of_states=False))
    return {"states": states, "unitaries": unitaries}


def _order_of_overlaps(overlaps: Floats, dim: int, *, of_states: bool = True) -> int:
    """A frame potential exceeds Haar's if the circuits depart in any basis at all."""
    powers, every = Powers(len(overlaps), ORDERS), slice(None)
    powers.add(every, every, overlaps)
    for order in ORDERS:
        haar = haar_potential(dim, order, of_states=of_states)
        if powers.estimate(order, haar, _LEVEL).low > haar:
            return order - 1
    return MAX_ORDER


def _order_of_moments(states: Complexes) -> int:
    """The moments in one basis show what is local, which overlaps hardly do."""
    chances = np.square(states.real) + np.square(states.imag)
    exact = Counts(np.zeros(states.shape, np.uint8), ideal=chances).exact_output()
    return gather_evidence(exact).design_order(_LEVEL)
