"""Noisy states as real Pauli vectors: float32 of shape (4^n, lanes), entry P being tr(Pρ).

Each qubit is one base-4 digit of the index: 0 for I, 1 for X, 2 for Z and 3 for Y. Depolarising
noise only shrinks the entries in which its qubit is not I. Each qubit's factor waits in `pending`,
and is folded into the next gate on that qubit or into the readout.
"""

import numpy as np

from qiskit_tdesign.arrays import Floats, Ints
from qiskit_tdesign.simulation.kernels.brickwork import Layout
from qiskit_tdesign.simulation.kernels.jit import inline, kernel, routine
from qiskit_tdesign.simulation.kernels.lanes import LANES, Vector, fma, load, splat, store
from qiskit_tdesign.simulation.kernels.states import apply_real_gate, read, times, write

# The same entry of two neighbouring groups.
Twins = tuple[Vector, Vector]

_SINGLE = np.array([[[1, 0], [0, 1]], [[0, 1], [1, 0]], [[1, 0], [0, -1]], [[0, -1j], [1j, 0]]])
_PAIRS = np.array([np.kron(high, low) for high in _SINGLE for low in _SINGLE], np.complex64)
# A Pauli matrix has one entry in each row: this is its column, and its value.
_COLUMNS = np.abs(_PAIRS).argmax(axis=2)
_VALUES = _PAIRS.sum(axis=2)


@kernel
def apply_noisy_layers(
    paulis: Floats, gates: Floats, layout: Layout, start: int, stop: int, p: float, pending: Floats
) -> None:
    """Take each batch of `paulis` from depth `start` to depth `stop`."""
    qubits, openings = layout
    products = np.empty((2, 16, 16, 2, LANES), np.float32)
    transfer = np.empty((16, 16, LANES), np.float32)
    inputs = np.empty((16, 2, LANES), np.float32)
    for layer in range(start, stop):
        for index in range(openings[layer], openings[layer + 1]):
            low = qubits[index]
            for batch in range(len(paulis)):
                _multiply_by_paulis(gates[batch, index], products[0], products[1])
                _write_transfer(products[0], products[1], pending[low:], transfer)
                _apply_transfer(paulis[batch], transfer, 1 << 2 * low, inputs)
            pending[low] = pending[low + 1] = 1
        for qubit in range(len(pending)):
            pending[qubit] *= 1 - p


@routine
def _multiply_by_paulis(gate: Floats, left: Floats, right: Floats) -> None:
    """Set left[P] to PU and right[P] to UP."""
    for pauli in range(16):
        for i in range(4):
            j, value = _COLUMNS[pauli, i], _VALUES[pauli, i]
            entry = (splat(value.real, np.float32), splat(value.imag, np.float32))
            for k in range(4):
                write(left, 16 * pauli + 4 * i + k, times(entry, read(gate, 4 * j + k)))
                write(right, 16 * pauli + 4 * k + j, times(entry, read(gate, 4 * k + i)))


@routine
def _write_transfer(left: Floats, right: Floats, pending: Floats, transfer: Floats) -> None:
    """Set transfer[P, Q] to tr(P U Q U†) / 4, times the noise that is pending on Q."""
    for q in range(1, 16):
        factor = 0.25 * (pending[0] if q & 3 else 1.0) * (pending[1] if q >> 2 else 1.0)
        for p in range(1, 16):
            real, imaginary = splat(0, np.float32), splat(0, np.float32)
            for entry in range(16):
                a, b = read(left, 16 * p + entry), read(right, 16 * q + entry)
                real, imaginary = fma(a[0], b[0], real), fma(a[1], b[1], imaginary)
            store(transfer, 16 * p + q, (real + imaginary) * factor)


@inline
def _add_term(transfer: Floats, entry: int, values: Twins, sums: Twins) -> Twins:
    weight = load(transfer, entry)
    return fma(weight, values[0], sums[0]), fma(weight, values[1], sums[1])


@inline
def _store_twins(paulis: Floats, index: int, gap: int, values: Twins) -> None:
    store(paulis, index, values[0])
    store(paulis, index + gap, values[1])


@routine
def _apply_transfer(paulis: Floats, transfer: Floats, step: int, inputs: Floats) -> None:
    """Multiply each group of sixteen entries, `step` apart, by `transfer`.

    The identity on the pair neither changes nor mixes with the other fifteen. Two groups and five
    rows at a time fill the registers, and halve the loads of the matrix.
    """
    groups = len(paulis) // 16
    gap = 0 if groups == 1 else 16 if step == 1 else 1
    for group in range(0, groups, 2):
        base = group + 15 * (group & -step)
        for q in range(1, 16):
            write(inputs, q, (load(paulis, base + q * step), load(paulis, base + q * step + gap)))
        for first in range(1, 16, 5):
            a = b = c = d = e = (splat(0, np.float32), splat(0, np.float32))
            for q in range(1, 16):
                values, entry = read(inputs, q), 16 * first + q
                a = _add_term(transfer, entry, values, a)
                b = _add_term(transfer, entry + 16, values, b)
                c = _add_term(transfer, entry + 32, values, c)
                d = _add_term(transfer, entry + 48, values, d)
                e = _add_term(transfer, entry + 64, values, e)
            index = base + first * step
            _store_twins(paulis, index, gap, a)
            _store_twins(paulis, index + step, gap, b)
            _store_twins(paulis, index + 2 * step, gap, c)
            _store_twins(paulis, index + 3 * step, gap, d)
            _store_twins(paulis, index + 4 * step, gap, e)


@kernel
def write_noisy_probabilities(
    paulis: Floats, z_strings: Ints, pending: Floats, rows: Floats
) -> None:
    """Set one of `rows` to the outcome probabilities of each lane of each of `paulis`.

    `z_strings[m]` is the index of Z on the qubits in m.
    """
    num_qubits = len(pending)
    state = np.zeros((1 << num_qubits, 2, LANES), np.float32)
    half = splat(0.5, np.float32)
    for batch in range(len(paulis)):
        for subset in range(len(state)):
            store(state, 2 * subset, load(paulis[batch], z_strings[subset]))
        for qubit in range(num_qubits):
            contrast = half * pending[qubit]
            apply_real_gate(state, qubit, (half, contrast, half, 0.0 - contrast))
        for position in range(LANES):
            for x in range(len(state)):
                rows[batch * LANES + position, x] = max(state[x, 0, position], 0)
