"""What noiseless circuits make of any input states, and the overlaps between all pairs of them."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import lru_cache

import numpy as np
from qiskit.quantum_info import Operator, Statevector

from qiskit_tdesign.arrays import Complexes, Floats
from qiskit_tdesign.circuits.blocks import Block
from qiskit_tdesign.errors import InexpressibleError, TDesignError, refusing
from qiskit_tdesign.simulation.exact import evolve
from qiskit_tdesign.simulation.kernels.lanes import LANES
from qiskit_tdesign.simulation.lowering import Family, lower
from qiskit_tdesign.simulation.threads import check_threads, map_in_threads

# Circuits on a side of a tile of pairs.
TILE = 1024
# Of one circuit at once, so that a batch stays in cache.
AMPLITUDES_AT_ONCE = 2**12
_CHUNK_FLOATS = 2**16
_BYTES_KEPT = 2**29


class Unitaries:
    """Circuits whose every qubit is `measured`, as maps of states in that order of qubits."""

    def __init__(self, blocks: Sequence[Block], width: int) -> None:
        self.size, self._width = sum(map(len, blocks)), width
        self._blocks = blocks
        try:
            self._families: list[Family] | None = lower(blocks)
        except InexpressibleError:
            self._families = None

    def outputs(self, inputs: Complexes | None) -> Complexes:
        """Return (circuits, amplitudes) for 2^k input states end to end, or for |0…0⟩ if None."""
        if self._families is None:
            return self._by_qiskit(inputs)
        # The engine takes two qubits at least, and the inputs count as higher qubits still.
        dim, held = 1 << self._width, max(1 << self._width, 4)
        count = 1 if inputs is None else len(inputs)
        start = None if inputs is None else np.pad(inputs, [(0, 0), (0, held - dim)]).ravel()
        found = np.empty((self.size, count, dim, 2), np.float32)

        def fill(task: tuple[Family, slice]) -> None:
            family, part = task
            program, rows = family.program(part, np.empty(0)), family.rows[part]
            program = replace(program, num_qubits=(count * held).bit_length() - 1, start=start)
            (states,) = evolve(program, [1])
            by_circuit = np.moveaxis(states, -1, 1).reshape(-1, count, held, 2)
            found[rows] = by_circuit[: len(rows), :, :dim]

        tasks = []
        for family in self._families:
            floats = 2 * count * held + 64 * len(family.outline.layout.pairs)
            step = LANES * max(1, _CHUNK_FLOATS // floats)
            tasks += [(family, slice(at, at + step)) for at in range(0, len(family.rows), step)]
        list(map_in_threads(fill, tasks, check_threads(None) if count * held >= 2**7 else 1))
        return found.view(np.complex64).reshape(self.size, -1)

    def _by_qiskit(self, inputs: Complexes | None) -> Complexes:
        """For gates on three or more qubits, which the engine has no steps for."""
        found = []
        with refusing("The circuits cannot be simulated"):
            for block in self._blocks:
                places = dict(zip(block.measured, range(self._width), strict=False))
                body = block.moved(places, self._width).body
                for circuit in map(body.assign_parameters, block.values):
                    if inputs is None or len(inputs) == 1:
                        first = (
                            Statevector.from_int(0, 1 << self._width)
                            if inputs is None
                            else Statevector(inputs[0])
                        )
                        found.append(first.evolve(circuit).data)
                    else:
                        found.append(
                            (inputs @ Operator(circuit).data.T).ravel().astype(np.complex64)
                        )
        return np.array(found, np.complex64)

    @property
    def on_engine(self) -> bool:
        """Whether the engine runs them."""
        return self._families is not None


def squared_overlaps(
    tiles: Sequence[Unitaries], width: int, *, of_states: bool
) -> Iterator[tuple[slice, slice, Floats]]:
    """Yield |⟨ψ|φ⟩|² or |tr U†V|² for each two tiles, with 0 for a circuit and itself."""
    dim = 1 << width
    # Qiskit finds a whole unitary at once.
    count = min(dim, max(1, AMPLITUDES_AT_ONCE // dim)) if all(t.on_engine for t in tiles) else dim
    firsts = [0] if of_states else range(0, dim, count)
    tile_bytes = 8 * tiles[0].size * dim * (1 if of_states else count)
    if tile_bytes > _BYTES_KEPT:
        raise TDesignError(
            "Too large: with gates on three or more qubits, each unitary is held whole. "
            "Decompose those gates, or take fewer circuits."
        )

    @lru_cache(maxsize=max(1, _BYTES_KEPT // tile_bytes) if len(tiles) > 1 else 1)
    def outputs(tile: int, first: int) -> Complexes:
        return tiles[tile].outputs(None if of_states else np.eye(count, dim, first, dtype=complex))

    ends = np.cumsum([0, *(tile.size for tile in tiles)]).tolist()
    for one in range(len(tiles)):
        for other in range(one + 1):
            products = (outputs(one, first).conj() @ outputs(other, first).T for first in firsts)
            rows, columns = slice(*ends[one : one + 2]), slice(*ends[other : other + 2])
            yield rows, columns, squared(sum(products, next(products)), diagonal=one == other)


def squared(products: Complexes, *, diagonal: bool) -> Floats:
    """Return the squared moduli, with 0 on the diagonal if that pairs a circuit with itself."""
    moduli = np.square(products.real) + np.square(products.imag)
    if diagonal:
        np.fill_diagonal(moduli, 0)
    return np.asarray(moduli)
