"""An ensemble's layers as the engine's steps, before any gate is drawn."""

from functools import lru_cache
from itertools import zip_longest
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from qiskit_tdesign.arrays import Floats, Ints
from qiskit_tdesign.ensembles.descriptions import Layered
from qiskit_tdesign.ensembles.gates import HAAR, SINGLE_ANGLES, SQRT, Gate, matrices_of_u, matrix_of
from qiskit_tdesign.simulation.programs import Layout

_SWAPPED = np.ix_([0, 2, 1, 3], [0, 2, 1, 3])


class Steps(NamedTuple):
    """What the kernels need to draw an ensemble's gates.

    Attributes:
        layout: A stage for each layer, with the one-qubit gates that follow it.
        which: Each step's place in `fixed`, or −1 for a Haar-random gate.
        fixed: The two-qubit gates that are not random.
        places: Those of the one-qubit gates, as `add_singles` takes them.
        table: The one-qubit gates to choose from.
    """

    layout: Layout
    which: Ints
    fixed: Floats
    places: Ints
    table: Floats


@lru_cache(maxsize=256)
def steps_of(ensemble: Layered) -> Steps:
    """Return the steps, of which a shallower ensemble's are the first."""
    pairs: list[tuple[int, int]] = []
    kinds: dict[tuple[Gate | None, bool], int] = {}
    which, openings = [], [0]
    places: list[tuple[int, int, bool, bool]] = []

    def add(pair: tuple[int, int], gate: Gate | None, before: set[int], after: set[int]) -> None:
        low, high = sorted(pair)
        for qubits, is_after in (before, False), (after, True):
            places.extend((len(pairs), q, q == high, is_after) for q in (low, high) if q in qubits)
        which.append(-1 if gate == HAAR else kinds.setdefault((gate, pair[0] == high), len(kinds)))
        pairs.append((low, high))

    everyone = set(range(ensemble.n)) if ensemble.singles else set()
    for depth, (layer, gate) in enumerate(zip(ensemble.layers, ensemble.gates, strict=True)):
        before = set() if depth else everyone
        for pair in layer:
            add(pair, gate, before, everyone)
        # An idle qubit needs a step of its own, unless its latest gate absorbs another.
        idle = sorted(everyone.difference(*layer)) * (not depth or ensemble.singles == SQRT)
        for first, second in zip_longest(idle[::2], idle[1::2]):
            own = {first} if second is None else {first, second}
            add((first, int(not first) if second is None else second), None, before & own, own)
        openings.append(len(pairs))

    fixed = [np.eye(4) if gate is None else matrix_of(gate) for gate, _ in kinds]
    fixed = [
        each[_SWAPPED] if swapped else each for each, (_, swapped) in zip(fixed, kinds, strict=True)
    ]
    table = matrices_of_u(SINGLE_ANGLES.get(ensemble.singles or HAAR, np.empty((0, 3))))
    return Steps(
        Layout(np.array(pairs, np.int64).reshape(-1, 2), np.array(openings, np.int64)),
        np.array(which, np.int64),
        _in_parts(np.array(fixed).reshape(-1, 4, 4)),
        np.array(places, np.int64).reshape(-1, 4),
        _in_parts(table),
    )


def _in_parts(matrices: NDArray[Any]) -> Floats:
    return matrices.astype(np.complex64)[..., None].view(np.float32)
