"""Random one-qubit gates, multiplied into the two-qubit gates next to them."""

import numpy as np

from qiskit_tdesign.arrays import Floats, Ints
from qiskit_tdesign.simulation.kernels.jit import inline, kernel, routine
from qiskit_tdesign.simulation.kernels.lanes import (
    LANES,
    Vector,
    convert,
    gather,
    load,
    negative,
    sqrt,
    store,
    where,
)
from qiskit_tdesign.simulation.kernels.randomness import (
    STREAM_SHAPE,
    fine_uniform,
    next_words,
    phase,
    start_stream,
    uniform,
)
from qiskit_tdesign.simulation.kernels.states import (
    Complex,
    read,
    scaled,
    times,
    times_plus,
    write,
)


@kernel
def add_singles(
    key: Ints, first_batch: int, places: Ints, table: Floats, repeats: bool, gates: Floats
) -> None:
    """Put random one-qubit gates beside `gates`, of shape (batches, steps, *GATE_SHAPE).

    Args:
        key: That of the random streams.
        first_batch: The first one's number.
        places: For each in time order its step, its qubit, whether that is the step's higher one,
            and whether it comes after the step's gate.
        table: The gates to choose from, (gates, 2, 2, 2). If there are none they are Haar-random.
        repeats: Whether a qubit may get the same one twice running.
        gates: Those to multiply.
    """
    stream, single = np.empty(STREAM_SHAPE, np.int32), np.empty((4, 2, LANES), np.float32)
    latest, skip = np.empty((places[:, 1].max() + 1, LANES), np.int32), 0 if repeats else 1
    for batch in range(len(gates)):
        start_stream(stream, key, first_batch + batch)
        for qubit in range(len(latest)):
            store(latest, qubit, _below(stream, len(table)))
        for step, qubit, is_high, is_after in places:
            if len(table):
                choice = load(latest, qubit) + skip + _below(stream, len(table) - skip)
                store(latest, qubit, where(choice < len(table), choice, choice - len(table)))
                for part in range(8):
                    store(single, part, gather(table, load(latest, qubit) * 8 + part))
            else:
                _draw_single(stream, single)
            _multiply(gates[batch, step], single, 1 << (is_high + 2 * is_after), is_after)


@inline
def _below(stream: Ints, count: int) -> Vector:
    return convert(fine_uniform(next_words(stream)) * count, np.int32)


@routine
def _draw_single(stream: Ints, single: Floats) -> None:
    share = uniform(next_words(stream))
    a = scaled(phase(next_words(stream)), sqrt(share))
    b = scaled(phase(next_words(stream)), sqrt(1.0 - share))
    write(single, 0, a)
    write(single, 1, (negative(b[0]), b[1]))
    write(single, 2, b)
    write(single, 3, (a[0], negative(a[1])))


@inline
def _combined(first: Complex, zero: Complex, second: Complex, one: Complex) -> Complex:
    return times_plus(second, one, times(first, zero))


@routine
def _multiply(gate: Floats, single: Floats, step: int, from_left: int) -> None:
    """Mix the entries of `gate` that lie `step` apart: two rows, or else two columns."""
    upper, lower = read(single, 2 - from_left), read(single, 1 + from_left)
    for group in range(8):
        index = group + (group & -step)
        zero, one = read(gate, index), read(gate, index + step)
        write(gate, index, _combined(read(single, 0), zero, upper, one))
        write(gate, index + step, _combined(lower, zero, read(single, 3), one))
