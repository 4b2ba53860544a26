"""Qiskit's gates as the fusing kernel takes them: real matrices, linear in a few factors.

Without noise, a gate's form acts on the real and imaginary parts of amplitudes. With noise it is
the Pauli transfer matrix.
"""

from collections.abc import Sequence
from functools import cache
from itertools import product
from typing import NamedTuple

import numpy as np
from qiskit.circuit.library import get_standard_gate_name_mapping

from qiskit_tdesign.arrays import Complexes, Floats, Ints
from qiskit_tdesign.simulation.kernels.fusion import Kinds
from qiskit_tdesign.simulation.transfers import transfer_of

NARROW_GATES = {
    name: gate for name, gate in get_standard_gate_name_mapping().items() if gate.num_qubits <= 2
}

_MOST_ANGLES = max(len(gate.params) for gate in NARROW_GATES.values())
_ROUNDING = 1e-12


class Operation(NamedTuple):
    """An operation on one qubit or two.

    Attributes:
        matrices: What multiplies each factor: 1, each wave's cosine and sine, then any entries.
        waves: (waves, angles): how many times each holds each half angle.
    """

    matrices: Floats
    waves: Ints = np.empty((0, 0), np.int64)

    def on_pair(self, num_qubits: int, swapped: bool, mixed: bool) -> "Operation":
        """Return it as one on a pair. `swapped` if its own first qubit is the pair's higher."""
        digit, parts = (4, 1) if mixed else (2, 2)
        matrices = np.kron(np.eye(digit), self.matrices) if num_qubits == 1 else self.matrices
        if swapped:
            order = np.arange(matrices.shape[1]).reshape(digit, digit, parts).swapaxes(0, 1).ravel()
            matrices = matrices[:, order[:, None], order]
        return self._replace(matrices=matrices)


def form_of(gates: Complexes, mixed: bool) -> Floats:
    """Return the real form of gates, which lie along the last two axes."""
    if mixed:
        return transfer_of(gates)
    form = np.empty((*gates.shape[:-2], 2 * gates.shape[-1], 2 * gates.shape[-1]))
    form[..., ::2, ::2] = form[..., 1::2, 1::2] = gates.real
    form[..., 1::2, ::2], form[..., ::2, 1::2] = gates.imag, -gates.imag
    return form


@cache
def standard_gate(name: str, mixed: bool) -> Operation:
    """Return one of Qiskit's gates as a Fourier series in its half angles, which is finite."""
    gate = NARROW_GATES[name]
    # No amplitude turns faster than a whole angle, nor a transfer matrix faster than two.
    angles, points = len(gate.params), 9 if mixed else 5
    grid = product(4 * np.pi * np.arange(points) / points, repeat=angles)
    forms = form_of(np.array([gate.base_class(*each).to_matrix() for each in grid]), mixed)
    spectrum = np.fft.fftn(forms.reshape(*[points] * angles, *forms.shape[1:]), axes=range(angles))
    spectrum = spectrum.reshape(forms.shape) / len(forms)
    speeds = product(np.fft.fftfreq(points, 1 / points).round().astype(int).tolist(), repeat=angles)
    waves = {
        wave: each
        for wave, each in zip(speeds, spectrum, strict=True)
        if wave > (0,) * angles and np.abs(each).max() > _ROUNDING
    }
    parts = (part for each in waves.values() for part in (2 * each.real, -2 * each.imag))
    table = np.array(list(waves), np.int64).reshape(len(waves), angles)
    return Operation(np.array([spectrum[0].real, *parts]), table)


@cache
def any_matrix(size: int) -> Operation:
    """Return the operation whose entries each circuit gives."""
    return Operation(np.eye(1 + size**2)[:, 1:].reshape(-1, size, size))


def table_of(operations: Sequence[Operation]) -> Kinds:
    """Return operations on pairs as the kernel's table."""
    terms: list[Ints] = [np.empty((0, 3), int)]
    weights: list[Floats] = [np.empty(0)]
    waves: list[list[int]] = []
    spans, start = [], 0
    for matrices, own in operations:
        factors, rows, columns = places = np.nonzero(np.abs(matrices) > _ROUNDING)
        entries = len(matrices) - 1 - 2 * len(own)
        ends = start + len(rows), len(waves), len(waves) + len(own)
        spans.append((start, *ends, own.shape[1], entries))
        terms.append(np.stack([rows, columns, factors], axis=1))
        weights.append(matrices[places])
        waves += [wave + [0] * (_MOST_ANGLES - len(wave)) for wave in own.tolist()]
        start += len(rows)
    return Kinds(
        np.array(spans, np.int64).reshape(-1, 6),
        np.concatenate(terms),
        np.concatenate(weights, dtype=np.float32),
        np.array(waves, np.int32).reshape(-1, _MOST_ANGLES),
    )
