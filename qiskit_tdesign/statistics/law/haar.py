"""The exact law of counts from Haar-random circuits.

Throughout, `dim` is the state's dimension, z a Z-string's expectation and p the probability of one
of `outcomes`, which are fewer than `dim` if some qubits go unmeasured. Mode j of z or p is its
orthonormal polynomial of degree j under this law. An ensemble matches Haar's moments up to order t
exactly when modes 1 to t have mean zero.
"""

from functools import cache
from math import comb, factorial, prod

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import betaln

from qiskit_tdesign.arrays import Floats

MAX_ORDER = 4
ORDERS = tuple(range(1, MAX_ORDER + 1))
# No number of shots tells a wider state's marginals from this one's, and weights would underflow.
_WIDEST_STATE = 64


def dimension(total_qubits: int) -> int:
    """Return the `dim` of a state of so many qubits."""
    return 1 << min(total_qubits, _WIDEST_STATE)


def z_moment(dim: int, order: int) -> float:
    """Return E z^order."""
    return 0.0 if order % 2 else prod(odd / (dim + odd) for odd in range(1, order, 2))


def skewness(dim: float) -> float:
    """Return E z_S z_T z_U / (E z²)^1.5, where U holds the qubits in just one of S and T."""
    return float(2 * (dim + 1) ** 0.5 / (dim + 2))


def kurtosis(dim: float) -> float:
    """Return E z⁴ / (E z²)²."""
    return 3 * (dim + 1) / (dim + 3)


def parity_pmf(dim: int, shots: ArrayLike, even: ArrayLike) -> Floats:
    """Return the chance that `even` of the shots have even parity on a given subset."""
    return _beta_binomial_pmf(shots, even, dim / 2, dim / 2)


def outcome_pmf(dim: int, outcomes: int, shots: ArrayLike, count: ArrayLike) -> Floats:
    """Return the chance that `count` of the shots give one given outcome."""
    return _beta_binomial_pmf(shots, count, dim / outcomes, dim - dim / outcomes)


def estimate_variance(dim: int, shots: ArrayLike) -> Floats:
    """Return the variance of z as estimated from `shots`, shot noise included."""
    return np.asarray((1 + dim / np.asarray(shots, dtype=float)) / (dim + 1.0))


def reliability(dim: int, shots: ArrayLike) -> Floats:
    """Return, for each order, the share of a mode's estimated variance that is not shot noise.

    It is also the inverse variance of the mode's unbiased estimate, and so a circuit's weight.
    The shape is (orders, circuits).
    """
    taken = np.arange(MAX_ORDER)[:, None]
    shots = np.atleast_1d(np.asarray(shots, dtype=float))
    shares: Floats = (shots - taken) / (shots + float(dim) + taken)
    for order in range(1, MAX_ORDER):  # NumPy's cumprod is slow along a short axis.
        shares[order] *= shares[order - 1]
    return shares


@cache
def subset_correlation(dim: int, order: int) -> float:
    """Return the correlation of one mode between two subsets of a circuit, for any shots."""
    # Given one subset's z, the other's is a blend of two z of half the dimension.
    halves = (
        comb(order, k) * z_moment(dim // 2, k) * z_moment(dim // 2, order - k)
        for k in range(order + 1)
    )
    return float(sum(halves) / 2**order)


def subset_mean_variance(dim: int, sizes: ArrayLike) -> Floats:
    """Return the variance of each mode's mean over `sizes` subsets, as (orders, sizes)."""
    correlation = np.array([[subset_correlation(dim, order)] for order in ORDERS])
    return np.asarray(correlation + (1 - correlation) / np.asarray(sizes, dtype=float))


def outcome_mean_variance(dim: int, outcomes: int, order: int) -> float:
    """Return the variance of a mode of p, averaged over all the outcomes of a circuit."""
    share = dim // outcomes
    correlation = (-1) ** order * _rising(share, order) / _rising(dim - share, order)
    return float(correlation + (1 - correlation) / outcomes)


@cache
def z_modes(dim: int) -> Floats:
    """Return the matrix whose row j holds mode j's coefficients of 1, z, …, z^4."""
    # Scaled to order one first, or the matrix of moments is too ill-conditioned to factor.
    degrees, scale = np.arange(MAX_ORDER + 1), dim**0.5
    scaled = np.array([z_moment(dim, k) * scale**k for k in range(2 * MAX_ORDER + 1)])
    factor = np.linalg.cholesky(scaled[degrees[:, None] + degrees])
    return np.asarray(np.tril(np.linalg.inv(factor)) * scale**degrees)


@cache
def probability_modes(dim: int, outcomes: int) -> Floats:
    """Return the matrix whose row j holds mode j's coefficients of 1, p, …, p^4."""
    # Jacobi polynomials, in whole numbers as far as they go.
    share, modes = dim // outcomes, np.eye(MAX_ORDER + 1)
    for j in ORDERS:
        norm = (2 * j + dim - 1) * _rising(dim, j - 1) * _rising(share, j)
        norm_root = (norm / (factorial(j) * _rising(dim - share, j))) ** 0.5
        for k in range(j + 1):
            size = comb(j, k) * _rising(j + dim - 1, k) / _rising(share, k)
            modes[j, k] = (-1) ** (j - k) * size * norm_root
    return modes


def z_power_variance(dim: int, shots: ArrayLike, sizes: ArrayLike) -> Floats:
    """Return the variance per circuit of each estimated z^k over `sizes` subsets.

    The shape is (orders, sizes). Unequal shots count by their mean reliability.
    """
    loadings = np.linalg.inv(z_modes(dim))[1:, 1:]
    precision = reliability(dim, shots).mean(axis=1, keepdims=True)
    return np.asarray(loadings**2 @ (subset_mean_variance(dim, sizes) / precision))


def _rising(start: int, steps: int) -> int:
    return prod(range(start, start + steps))


def _beta_binomial_pmf(trials: ArrayLike, hits: ArrayLike, a: float, b: float) -> Floats:
    hits = np.asarray(hits, dtype=float)
    misses = np.asarray(trials, dtype=float) - hits
    possible = (hits >= 0) & (misses >= 0)
    hits, misses = hits * possible, misses * possible

    def log_ways(start: float, steps: Floats) -> Floats:
        # In this form no digits are lost where either number dwarfs the other.
        return np.asarray(-np.log(start + steps) - betaln(start, steps + 1))

    logs = log_ways(a, hits) + log_ways(b, misses) - log_ways(a + b, np.asarray(trials, float))
    return np.asarray(possible * np.exp(logs))
