"""Readout made symmetric by X flips that are recorded and undone."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray
from qiskit import QuantumCircuit
from qiskit.circuit import ParameterVector

from qiskit_tdesign.arrays import Bools, Ints
from qiskit_tdesign.circuits.blocks import Block

# A mask is one integer, so on more qubits than this its pattern repeats.
_MASK_BITS = 62


def draw_flips(num_circuits: int, num_qubits: int, rng: np.random.Generator) -> Ints:
    """Return two masks for each circuit, which between them flip every qubit once.

    Half of a circuit's shots go to each, so that bias cancels within the circuit. One mask alone
    would turn it into extra variation between circuits.
    """
    masks = 1 << min(num_qubits, _MASK_BITS)
    first = rng.integers(masks, size=num_circuits)
    return np.stack([first, first ^ (masks - 1)], axis=1)


def flipped_qubits(masks: Ints, num_qubits: int) -> Bools:
    """Return which qubits each mask flips."""
    return np.asarray(masks[:, None] >> np.arange(num_qubits) % _MASK_BITS & 1 == 1)


def with_flips(blocks: Sequence[Block], flips: Ints, rotation: QuantumCircuit) -> list[Block]:
    """Return the blocks with one row for each circuit and mask, a circuit's rows adjacent."""
    flipped = []
    start = 0
    for block in blocks:
        masks = flips[start : start + len(block)].ravel()
        start += len(block)
        angles = ParameterVector("readout_flip", len(block.measured))
        body = block.body.copy()
        body.barrier(block.measured)
        for angle, qubit in zip(angles, block.measured, strict=True):
            body.compose(rotation.assign_parameters([angle]), [qubit], inplace=True)
        repeated = np.repeat(block.values, flips.shape[1], axis=0)
        columns = dict(zip(block.body.parameters, repeated.T, strict=True))
        columns |= dict(zip(angles, np.pi * flipped_qubits(masks, len(angles)).T, strict=True))
        values = np.stack([columns[parameter] for parameter in body.parameters], axis=1)
        flipped.append(replace(block, body=body, values=values))
    return flipped


def undo_flips(table: NDArray[Any], masks: Ints) -> NDArray[Any]:
    """Return counts or probabilities (circuits, 2^n) as they were before each circuit's flips."""
    if not masks.any():
        return table
    return np.take_along_axis(table, np.arange(table.shape[1]) ^ masks[:, None], axis=1)
