"""Noisy states as real Pauli vectors: float32 of shape (4^n, lanes), entry P being tr(Pρ).

Each qubit is one base-4 digit of the index, for I, X, Y and Z. A channel on two qubits is a
transfer matrix of shape (16, 16, lanes). It keeps the trace, so its first row is never read.
"""

import numpy as np

from qiskit_tdesign.arrays import Floats, Ints
from qiskit_tdesign.simulation.kernels.jit import inline, kernel, routine
from qiskit_tdesign.simulation.kernels.lanes import (
    LANES,
    Vector,
    convert,
    fma,
    halves,
    join,
    load,
    mask_bits,
    negative,
    splat,
    store,
    trailing_zeros,
    where,
)
from qiskit_tdesign.simulation.kernels.pure import Layout
from qiskit_tdesign.simulation.kernels.states import read, times, times_plus, write
from qiskit_tdesign.simulation.transfers import paulis_of

TRANSFER_SHAPE = (16, 16, LANES)

# A Pauli matrix has one entry in each row: this is its column, and its value.
_COLUMNS = np.abs(paulis_of(2)).argmax(axis=2)
_VALUES = paulis_of(2).sum(axis=2).astype(np.complex64)


@kernel
def apply_noisy_stages(
    paulis: Floats,
    gates: Floats,
    channels: tuple[Floats, Ints],
    layout: Layout,
    stages: tuple[int, int],
    monitoring: tuple[Ints, Floats, Ints],
    work: Floats,
) -> None:
    """Take each batch of `paulis` through a range of stages. From stage 0 they start as |0…0⟩.

    A stage may open by measuring one qubit, the same in every lane. `work` has room for three
    transfer matrices, and is to start a cache line, as joined vectors would otherwise straddle two.
    """
    (pairs, openings), (transfers, which), (measured, luck, found) = layout, channels, monitoring
    bare, product, scratch = work[0], work[1], work[2].reshape(-1, 16, 2, LANES)
    for batch in range(len(paulis)):
        state, reached = paulis[batch], paulis.shape[1] if stages[0] else 1
        store(state, 0, 1.0)
        for stage in range(*stages):
            if measured.size and measured[batch, stage, 0]:
                reached = _extend(state, reached, len(state))
                qubit = trailing_zeros(measured[batch, stage, 0])
                store(found[batch], stage, _measure(state, qubit, load(luck[batch], stage)))
            for step in range(openings[stage], openings[stage + 1]):
                transfer = transfers[batch % len(transfers), which[step]]
                if gates.size:
                    _write_transfer(gates[batch, step], scratch[0], scratch[1], bare)
                    _write_product(bare, transfer, product)
                    transfer = product
                low, high = 1 << 2 * pairs[step, 0], 1 << 2 * pairs[step, 1]
                reached = _extend(state, reached, 4 * high)
                _apply_transfer(state[:reached], transfer, low, high, scratch[0])
        _extend(state, reached, len(state))


@routine
def _extend(paulis: Floats, size: int, needed: int) -> int:
    """Add qubits in |0⟩, which is (I + Z) / 2, up to `needed` entries. Return the new size."""
    while size < needed:
        for index in range(size):
            store(paulis, size + index, 0.0)
            store(paulis, 2 * size + index, 0.0)
            store(paulis, 3 * size + index, load(paulis, index))
        size *= 4
    return size


@routine
def _measure(paulis: Floats, qubit: int, luck: Vector) -> Vector:
    """Measure one qubit, and return its bit in the lanes where it is 1."""
    step = 1 << 2 * qubit
    z = load(paulis, 3 * step)
    is_one = luck + luck >= convert(1.0 + z, np.float64)
    sign = where(is_one, splat(-1, np.float32), 1.0)
    factor = 1.0 / fma(sign, z, 1.0)
    for group in range(len(paulis) // 4):
        index = group + 3 * (group & -step)
        kept = fma(sign, load(paulis, index + 3 * step), load(paulis, index)) * factor
        store(paulis, index, kept)
        store(paulis, index + step, 0.0)
        store(paulis, index + 2 * step, 0.0)
        store(paulis, index + 3 * step, kept * sign)
    return where(is_one, splat(1 << qubit, np.int32), 0)


@routine
def _write_transfer(gate: Floats, turned: Floats, image: Floats, columns: Floats) -> None:
    """Set columns[Q, P] to tr(P U Q U†) / 4."""
    for p in range(16):
        store(columns, p, 0.0)
    for q in range(1, 16):
        for a in range(4):
            value = (splat(_VALUES[q, a].real, np.float32), splat(_VALUES[q, a].imag, np.float32))
            for i in range(4):
                write(turned, 4 * i + _COLUMNS[q, a], times(read(gate, 4 * i + a), value))
        for i in range(4):
            for j in range(i, 4):
                entry = (splat(0, np.float32), splat(0, np.float32))
                for b in range(4):
                    real, imaginary = read(gate, 4 * j + b)
                    entry = times_plus(read(turned, 4 * i + b), (real, negative(imaginary)), entry)
                write(image, 4 * j + i, (entry[0], negative(entry[1])))
                write(image, 4 * i + j, entry)
        for p in range(1, 16):
            trace = splat(0, np.float32)
            for i in range(4):
                real, imaginary = read(image, 4 * _COLUMNS[p, i] + i)
                trace = fma(real, _VALUES[p, i].real, fma(imaginary, -_VALUES[p, i].imag, trace))
            store(columns, 16 * q + p, trace * 0.25)


@routine
def _write_product(columns: Floats, channel: Floats, product: Floats) -> None:
    """Set `product` to `channel`, which is mostly zeros, followed by the matrix with `columns`."""
    for index in range(16, 256):
        store(product, index, 0.0)
    for index in range(16, 256):
        weight = load(channel, index)
        if mask_bits(weight == 0.0) != 2**LANES - 1:
            for p in range(1, 16):
                at = 16 * p + (index & 15)
                store(product, at, fma(load(columns, (index & -16) + p), weight, load(product, at)))


@inline
def _add_term(transfer: Floats, entry: int, twins: Vector, sums: Vector) -> Vector:
    weight = load(transfer, entry)
    return fma(join(weight, weight), twins, sums)


@inline
def _place(pauli: int, low: int, high: int) -> int:
    return (pauli & 3) * low + (pauli >> 2) * high


@inline
def _store_twins(paulis: Floats, index: int, gap: int, twins: Vector) -> None:
    first, second = halves(twins)
    store(paulis, index, first)
    store(paulis, index + gap, second)


@inline
def _first_of_group(group: int, low: int, high: int) -> int:
    spread = group + 3 * (group & -low)
    return spread + 3 * (spread & -high)


@routine
def _apply_transfer(paulis: Floats, transfer: Floats, low: int, high: int, inputs: Floats) -> None:
    """Multiply by `transfer` each group of sixteen entries that differ in two digits.

    Two groups and five rows at a time fill the registers, and halve the loads of the matrix.
    """
    groups = len(paulis) // 16
    gap = 0 if groups == 1 else _first_of_group(1, low, high)
    # Unlike relaxation, Pauli errors make nothing of the identity, which saves a column.
    relaxes = False
    for row in range(1, 16):
        relaxes |= mask_bits(load(transfer, 16 * row) == 0.0) != 2**LANES - 1
    for group in range(0, groups, 2):
        base = _first_of_group(group, low, high)
        for q in range(16):
            index = base + _place(q, low, high)
            store(inputs, 2 * q, join(load(paulis, index), load(paulis, index + gap)))
        for first in range(1, 16, 5):
            a = b = c = d = e = join(splat(0, np.float32), splat(0, np.float32))
            for q in range(16):
                if q or relaxes:
                    values, entry = join(*read(inputs, q)), 16 * first + q
                    a = _add_term(transfer, entry, values, a)
                    b = _add_term(transfer, entry + 16, values, b)
                    c = _add_term(transfer, entry + 32, values, c)
                    d = _add_term(transfer, entry + 48, values, d)
                    e = _add_term(transfer, entry + 64, values, e)
            _store_twins(paulis, base + _place(first, low, high), gap, a)
            _store_twins(paulis, base + _place(first + 1, low, high), gap, b)
            _store_twins(paulis, base + _place(first + 2, low, high), gap, c)
            _store_twins(paulis, base + _place(first + 3, low, high), gap, d)
            _store_twins(paulis, base + _place(first + 4, low, high), gap, e)


@kernel
def write_parities(paulis: Floats, z_strings: Ints, rows: Floats) -> None:
    """Start one of `rows` with the entries at `z_strings`, for each lane of each of `paulis`."""
    for batch in range(len(paulis)):
        for subset in range(len(z_strings)):
            for position in range(LANES):
                rows[batch * LANES + position, subset] = paulis[batch, z_strings[subset], position]
