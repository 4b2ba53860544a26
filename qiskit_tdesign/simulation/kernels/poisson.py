"""Exact Poisson variates, eight at a time.

A mean splits into a whole part, which is looked up in an alias table, and a fraction, which is
inverted. Poisson variates add, so their sum has the law wanted.
"""

import math

import numpy as np

from qiskit_tdesign.arrays import Floats, Ints
from qiskit_tdesign.simulation.kernels.jit import inline, kernel, routine
from qiskit_tdesign.simulation.kernels.lanes import (
    LANES,
    Vector,
    convert,
    gather,
    lane,
    load,
    mask_bits,
    splat,
    store,
    where,
)
from qiskit_tdesign.simulation.kernels.randomness import fine_uniform, next_words, uniform

# The table has a row for each whole mean below this, and as many values in a row: ±8 deviations.
_SIDE = 256
_COLUMN_WEIGHT = 2**32 // _SIDE
# Past this mean, rejection is cheaper than adding up look-ups.
_LARGE_MEAN = 4096
# A mean below 1 gives more than this with a probability under 10^-9.
FRACTION_TERMS = 11


@kernel
def alias_table() -> Ints:
    """Return Walker's tables. An entry is a 24-bit threshold above an 8-bit alias."""
    table = np.empty((_SIDE, _SIDE), np.int32)
    weights = np.empty(_SIDE, np.int64)
    for mean in range(_SIDE):
        _weigh_values(mean, weights)
        _pair_columns(weights, table[mean])
    return table


@routine
def _weigh_values(mean: int, weights: Ints) -> None:
    lowest = max(mean - _SIDE // 2, 0)
    probability, missing = math.exp(-mean), 2**32
    for value in range(lowest + _SIDE):
        if value >= lowest:
            weights[value - lowest] = int(probability * 2.0**32 + 0.5)
            missing -= weights[value - lowest]
        probability *= mean / (value + 1)
    weights[mean - lowest] += missing


@routine
def _pair_columns(weights: Ints, row: Ints) -> None:
    for column in range(_SIDE):
        row[column] = column
    donor = 0
    for start in range(_SIDE):
        column = start
        while weights[column] < _COLUMN_WEIGHT:
            while weights[donor] <= _COLUMN_WEIGHT:
                donor += 1
            row[column] = weights[column] * _SIDE + donor
            weights[donor] -= _COLUMN_WEIGHT - weights[column]
            weights[column] = _COLUMN_WEIGHT
            column = donor


@inline
def _look_up(stream: Ints, table: Ints, means: Vector) -> Vector:
    words = next_words(stream)
    column = words & (_SIDE - 1)
    entry = gather(table, means * _SIDE + column)
    lowest = where(means > _SIDE // 2, means - _SIDE // 2, 0)
    return lowest + where((words >> 8) < (entry >> 8), column, entry & (_SIDE - 1))


@inline
def _invert(stream: Ints, means: Vector, terms: Floats) -> Vector:
    # Summed from the far tail inward, where float32 keeps the small probabilities.
    term = splat(1, np.float32)
    total = term
    for value in range(1, FRACTION_TERMS + 1):
        term *= means * (1 / value)
        store(terms, FRACTION_TERMS - value, term)
        total += term
    threshold = uniform(next_words(stream)) * total
    tail, values = splat(0, np.float32), splat(0, np.int32)
    for index in range(FRACTION_TERMS):
        tail += load(terms, index)
        values = where(threshold < tail, values + 1, values)
    return values


@routine
def _reject(stream: Ints, mean: float) -> int:
    """Draw one variate by Hörmann's transformed rejection, PTRS."""
    b = 0.931 + 2.53 * math.sqrt(mean)
    a = -0.059 + 0.02483 * b
    while True:
        uniforms = fine_uniform(next_words(stream))
        u, v = lane(uniforms, 0) - 0.5, lane(uniforms, 1)
        edge = 0.5 - abs(u)
        value = math.floor((2 * a / edge + b) * u + mean + 0.43)
        if edge >= 0.07 and v <= 0.9277 - 3.6224 / (b - 2):
            return int(value)
        hat = v * (1.1239 + 1.1328 / (b - 3.4)) / (a / (edge * edge) + b)
        if value >= 0 and math.log(hat) <= value * math.log(mean) - mean - math.lgamma(value + 1.0):
            return int(value)


@routine
def _add_large(stream: Ints, table: Ints, means: Vector, values: Ints, index: int) -> None:
    """Add variates of any whole means to vector number `index` of `values`."""
    for position in range(LANES):
        if lane(means, position) >= _LARGE_MEAN:
            values[index * LANES + position] += _reject(stream, float(lane(means, position)))
    means = where(means < _LARGE_MEAN, means, 0)
    while mask_bits(means > 0):
        part = where(means < _SIDE, means, _SIDE - 1)
        store(values, index, load(values, index) + _look_up(stream, table, part))
        means -= part


@routine
def draw_poisson(
    stream: Ints, table: Ints, weights: Floats, scale: float, values: Ints, terms: Floats
) -> int:
    """Set `values` to variates of means `scale` × `weights`, and return their sum."""
    vectors = len(weights) // LANES
    for index in range(vectors):
        means = load(weights, index) * scale
        fraction = means - convert(convert(means, np.int32), np.float32)
        store(values, index, _invert(stream, fraction, terms))
    totals = splat(0, np.int32)
    for index in range(vectors):
        whole = convert(load(weights, index) * scale, np.int32)
        part = where(whole < _SIDE, whole, _SIDE - 1)
        store(values, index, load(values, index) + _look_up(stream, table, part))
        if mask_bits(whole > part):
            _add_large(stream, table, whole - part, values, index)
        totals += load(values, index)
    total = 0
    for position in range(LANES):
        total += lane(totals, position)
    return total
