"""Random numbers in vector lanes.

Each batch of eight circuits has a stream of its own, fixed by a key and the batch's number alone.
That is why the way in which work is shared out cannot change a result.
"""

import math

import numpy as np

from qiskit_tdesign.arrays import Ints
from qiskit_tdesign.simulation.kernels.jit import inline, kernel, routine
from qiskit_tdesign.simulation.kernels.lanes import (
    LANES,
    Vector,
    convert,
    fma,
    load,
    negative,
    store,
    view,
)

STREAM_SHAPE = (4, LANES)

_GOLDEN_RATIO = np.uint64(0x9E3779B97F4A7C15)
_ROOT_HALF_BITS = int(np.float32(math.sqrt(0.5)).view(np.int32))
# Taylor coefficients in x², highest first: 2 artanh(x) / x, sin(x) / x and cos(x).
_ARTANH = tuple(2 / power for power in range(9, 0, -2))
_SINE = tuple((-1) ** k / math.factorial(2 * k + 1) for k in range(6, -1, -1))
_COSINE = tuple((-1) ** k / math.factorial(2 * k) for k in range(6, -1, -1))


@inline
def _split_mix(word: np.uint64) -> np.uint64:
    word = (word ^ (word >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    word = (word ^ (word >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return word ^ (word >> np.uint64(31))


@routine
def start_stream(stream: Ints, key: Ints, batch: int) -> None:
    """Put `stream` at the start of a batch's random numbers. `key` is two uint64."""
    for index in range(LANES):
        first = _split_mix(key[0] + np.uint64(batch * LANES + index) * _GOLDEN_RATIO)
        second = _split_mix(key[1] + first)
        stream[0, index] = first
        stream[1, index] = first >> np.uint64(32)
        stream[2, index] = second
        stream[3, index] = second >> np.uint64(32)


@inline
def next_words(stream: Ints) -> Vector:
    """Return 32 random bits in each lane, from Doty-Humphrey's generator SFC32."""
    a, b, c, counter = load(stream, 0), load(stream, 1), load(stream, 2), load(stream, 3)
    words = a + b + counter
    store(stream, 0, b ^ (b >> 9))
    store(stream, 1, c + (c << 3))
    store(stream, 2, ((c << 21) | (c >> 11)) + words)
    store(stream, 3, counter + 1)
    return words


@inline
def fill_words(stream: Ints, words: Ints, count: int) -> None:
    """Fill the first `count` of `words`, and up to the end of their last vector."""
    for index in range((count + LANES - 1) // LANES):
        store(words, index, next_words(stream))


@kernel
def draw_words(key: Ints, first_batch: int, words: Ints) -> None:
    """Fill `words`, of shape (batches, …, lanes), from each batch's stream."""
    stream = np.empty(STREAM_SHAPE, np.int32)
    for batch in range(len(words)):
        start_stream(stream, key, first_batch + batch)
        fill_words(stream, words[batch], words[batch].size)


@inline
def uniform(words: Vector) -> Vector:
    """Turn random words into float32 uniform on (0, 1], in steps of 2^-31 near zero."""
    return fma(convert(words >> 1, np.float32), 2.0**-31, 2.0**-32)


@inline
def fine_uniform(words: Vector) -> Vector:
    """Turn random words into float64 uniform on (0, 1)."""
    return fma(convert(words, np.float64), 2.0**-32, 0.5 + 2.0**-33)


@inline
def _polynomial(x: Vector, coefficients: tuple[float, ...]) -> Vector:
    value = fma(x, coefficients[0], coefficients[1])
    for index in range(2, len(coefficients)):
        value = fma(value, x, coefficients[index])
    return value


@inline
def exponential(words: Vector) -> Vector:
    """Turn random words into float32 with the standard exponential law."""
    # The uniform is 2^-halvings × mantissa, with the mantissa between √½ and √2.
    bits = view(uniform(words), np.int32)
    halvings = (_ROOT_HALF_BITS + (1 << 23) - 1 - bits) >> 23
    mantissa = view(bits + (halvings << 23), np.float32)
    ratio = (1.0 - mantissa) / (1.0 + mantissa)
    rest = fma(ratio, _polynomial(ratio * ratio, _ARTANH), 2.0**-32)
    return fma(convert(halvings, np.float32), math.log(2), rest)


@inline
def phase(turns: Vector) -> tuple[Vector, Vector]:
    """Return the cosine and sine of angles given as int32, in units of 2π / 2^32."""
    half = convert(turns, np.float32) * (math.pi / 2.0**32)
    square = half * half
    sine, cosine = half * _polynomial(square, _SINE), _polynomial(square, _COSINE)
    return fma(cosine, cosine, negative(sine * sine)), (sine + sine) * cosine
