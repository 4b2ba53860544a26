"""The exact law of counts from Haar-random circuits.

Throughout, `dim` is 2^n, z is a Z-string's expectation and p an outcome's probability. Mode j of
z or p is its orthonormal polynomial of degree j under this law. An ensemble matches Haar's
moments up to order t exactly when modes 1 to t have mean zero.
"""

from functools import cache
from math import comb, factorial, prod

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import betaln

from qiskit_tdesign.arrays import Floats

MAX_ORDER = 4
ORDERS = tuple(range(1, MAX_ORDER + 1))


def z_moment(dim: int, order: int) -> float:
    """Return E z^order."""
    return 0.0 if order % 2 else prod(odd / (dim + odd) for odd in range(1, order, 2))


def probability_moment(dim: int, order: int) -> float:
    """Return E p^order for one outcome."""
    return factorial(order) / prod(range(dim, dim + order))


def parity_pmf(dim: int, shots: ArrayLike, even: ArrayLike) -> Floats:
    """Return the chance that `even` of the shots have even parity on a given subset."""
    return _beta_binomial_pmf(shots, even, dim / 2, dim / 2)


def outcome_pmf(dim: int, shots: ArrayLike, count: ArrayLike) -> Floats:
    """Return the chance that `count` of the shots give one given outcome."""
    return _beta_binomial_pmf(shots, count, 1, dim - 1)


def estimate_variance(dim: int, shots: ArrayLike) -> Floats:
    """Return the variance of z as estimated from `shots`, shot noise included."""
    return np.asarray((1 + dim / np.asarray(shots, dtype=float)) / (dim + 1))


def reliability(dim: int, shots: ArrayLike) -> Floats:
    """Return, for each order, the share of a mode's estimated variance that is not shot noise.

    It is also the inverse variance of the mode's unbiased estimate, and so a circuit's weight.
    The shape is (orders, circuits).
    """
    taken = np.arange(MAX_ORDER)[:, None]
    shots = np.atleast_1d(np.asarray(shots, dtype=float))
    return np.cumprod((shots - taken) / (shots + dim + taken), axis=0)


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


def outcome_mean_variance(dim: int, order: int) -> float:
    """Return the variance of a mode of p, averaged over all the outcomes of a circuit."""
    correlation = (-1) ** order / comb(dim - 2 + order, order)
    return float(correlation + (1 - correlation) / dim)


@cache
def z_modes(dim: int) -> Floats:
    """Return the matrix whose row j holds mode j's coefficients of 1, z, …, z^4."""
    return _orthonormal([z_moment(dim, k) for k in range(2 * MAX_ORDER + 1)], np.sqrt(dim))


@cache
def probability_modes(dim: int) -> Floats:
    """Return the matrix whose row j holds mode j's coefficients of 1, p, …, p^4."""
    return _orthonormal([probability_moment(dim, k) for k in range(2 * MAX_ORDER + 1)], dim)


def z_power_variance(dim: int, shots: ArrayLike, sizes: ArrayLike) -> Floats:
    """Return the variance per circuit of each estimated z^k over `sizes` subsets.

    The shape is (orders, sizes). Unequal shots count by their mean reliability.
    """
    loadings = np.linalg.inv(z_modes(dim))[1:, 1:]
    precision = reliability(dim, shots).mean(axis=1, keepdims=True)
    return np.asarray(loadings**2 @ (subset_mean_variance(dim, sizes) / precision))


def _orthonormal(moments: list[float], scale: float) -> Floats:
    # Scaled to order one first, or the matrix of moments is too ill-conditioned to factor.
    degrees = np.arange(MAX_ORDER + 1)
    scaled = np.array(moments) * float(scale) ** np.arange(len(moments))
    factor = np.linalg.cholesky(scaled[degrees[:, None] + degrees])
    return np.asarray(np.linalg.inv(factor) * float(scale) ** degrees)


def _beta_binomial_pmf(trials: ArrayLike, hits: ArrayLike, a: float, b: float) -> Floats:
    hits = np.asarray(hits, dtype=float)
    misses = np.asarray(trials, dtype=float) - hits
    possible = (hits >= 0) & (misses >= 0)
    hits, misses = hits * possible, misses * possible
    log_ways = -np.log1p(hits + misses) - betaln(hits + 1, misses + 1)
    return np.asarray(possible * np.exp(log_ways + betaln(hits + a, misses + b) - betaln(a, b)))
