"""Quantum trajectories of one circuit, one in each lane.

Each step is one of sixteen Kraus operators, of which the first is the usual one. The others
together have at most the step's chance, whatever the state. So only a lane whose uniform number
falls below that is at risk, and needs its state looked at.
"""

import numpy as np

from qiskit_tdesign.arrays import Floats, Ints
from qiskit_tdesign.simulation.kernels.gates import (
    GATE_SHAPE,
    apply_gate,
    first_of_group,
    multiply,
    part_of,
    read_group,
    spread,
)
from qiskit_tdesign.simulation.kernels.jit import kernel, routine
from qiskit_tdesign.simulation.kernels.lanes import (
    LANES,
    Vector,
    convert,
    fma,
    load,
    mask_bits,
    negative,
    splat,
    sqrt,
    store,
    where,
)
from qiskit_tdesign.simulation.kernels.pure import draw_outcome
from qiskit_tdesign.simulation.kernels.randomness import (
    STREAM_SHAPE,
    fine_uniform,
    next_words,
    start_stream,
)
from qiskit_tdesign.simulation.kernels.states import read, times_plus, write

# A probability that rounding alone can give.
_IMPOSSIBLE = 1e-9


@kernel
def draw_trajectories(
    key: Ints,
    states: Floats,
    pairs: Ints,
    kraus: tuple[Floats, Floats, bool],
    firsts: Ints,
    confusion: Floats,
    outcomes: Ints,
) -> None:
    """Draw one outcome for each of `firsts`: the rising steps at which lanes are first at risk.

    Args:
        key: That of the random stream.
        states: Two batches of |0…0⟩ to work in.
        pairs: Each step's qubits.
        kraus: The operators, (steps, 16, 4, 4, 2), each step's chance, and whether those of the
            operators are blind to the state.
        firsts: (batches, lanes).
        confusion: For each measured qubit, the chance of each reading (columns) of each value.
        outcomes: Like `firsts`.
    """
    operators, chances, blind = kraus
    stream, gate = np.empty(STREAM_SHAPE, np.int32), np.empty(GATE_SHAPE, np.float32)
    scratch = np.zeros((2, 16, 2, LANES), np.float32)
    store(scratch, 0, 1.0)  # A pair's state, of which any will do where the chances are blind.
    start_stream(stream, key, 0)
    # Up to its first risk, a trajectory is the shared one that has had none.
    shared, state, shared_steps, shared_reach = states[0], states[1], 0, 1
    for batch in range(len(firsts)):
        for step in range(shared_steps, firsts[batch, 0]):
            shared_steps, shared_reach = step + 1, max(shared_reach, 2 << pairs[step, 1])
            spread(operators[step, 0], gate)
            apply_gate(shared[:shared_reach], gate, pairs[step, 0], pairs[step, 1])
        for x in range(len(state)):
            write(state, x, read(shared, x))
        first, reach = load(firsts, batch), shared_reach
        for step in range(shared_steps, len(pairs)):
            low, high, reach = pairs[step, 0], pairs[step, 1], max(reach, 2 << pairs[step, 1])
            luck = fine_uniform(next_words(stream))
            luck = where(first == step, luck * chances[step], where(first > step, 1.0, luck))
            if mask_bits(luck < chances[step]):
                if not blind:
                    _write_reduced_state(state[:reach], 1 << low, 1 << high, scratch[0])
                _choose(operators[step], scratch[0], luck, scratch[1], gate)
            else:
                spread(operators[step, 0], gate)
            apply_gate(state[:reach], gate, low, high)
        held, outcome = draw_outcome(state, fine_uniform(next_words(stream))), splat(0, np.int32)
        for bit in range(len(confusion)):
            zero, one = splat(confusion[bit, 0, 1], np.float64), confusion[bit, 1, 1]
            chance = where((held & (1 << bit)) == 0, zero, one)
            outcome = where(fine_uniform(next_words(stream)) < chance, outcome | 1 << bit, outcome)
        store(outcomes, batch, outcome)


@routine
def _write_reduced_state(state: Floats, low: int, high: int, reduced: Floats) -> None:
    for column in range(4):
        offset = (column & 1) * low + (column >> 1) * high
        a = b = c = d = (splat(0, np.float32), splat(0, np.float32))
        for group in range(len(state) // 4):
            x = first_of_group(group, low, high)
            real, imaginary = read(state, x + offset)
            conjugate, amplitudes = (real, negative(imaginary)), read_group(state, x, low, high)
            a, b = times_plus(amplitudes[0], conjugate, a), times_plus(amplitudes[1], conjugate, b)
            c, d = times_plus(amplitudes[2], conjugate, c), times_plus(amplitudes[3], conjugate, d)
        write(reduced, column, a)
        write(reduced, column + 4, b)
        write(reduced, column + 8, c)
        write(reduced, column + 12, d)


@routine
def _weight(operator: Floats, reduced: Floats, product: Floats, gate: Floats) -> Vector:
    """Return tr(K ρ K†)."""
    spread(operator, gate)
    for index in range(16):
        write(product, index, read(reduced, index))
    multiply(gate, product)
    weight = splat(0, np.float32)
    for index in range(32):
        weight = fma(load(product, index), load(gate, index), weight)
    return weight


@routine
def _choose(
    operators: Floats, reduced: Floats, luck: Vector, product: Floats, gate: Floats
) -> None:
    """Set `gate` to the operator that each lane's luck picks, scaled to leave a norm of 1."""
    norm = load(reduced, 0) + load(reduced, 10) + load(reduced, 20) + load(reduced, 30)
    left = luck * convert(norm, np.float64)
    picked, weight = splat(0, np.int32), norm
    # The usual one comes last. Each possible one takes the lane until the luck is used up, so that
    # rounding cannot leave it with an impossible one.
    for index in range(len(operators) - 1, -1, -1):
        own = _weight(operators[index], reduced, product, gate)
        takes = where(left > 0.0, own, 0.0) > norm * _IMPOSSIBLE
        picked, weight = where(takes, index, picked), where(takes, own, weight)
        left -= convert(own, np.float64)
    factor = 1.0 / sqrt(weight)
    for index in range(len(operators)):
        if mask_bits(picked == index):
            for part in range(32):
                scaled = part_of(operators[index], part) * factor
                store(gate, part, where(picked == index, scaled, load(gate, part)))
