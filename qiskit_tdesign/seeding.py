"""One reading of `seed` for the whole package."""

import numpy as np

from qiskit_tdesign.checks import whole_number

Seed = int | np.random.Generator | None

# Drawn seeds stay exact in any JSON reader.
_DRAWN_SEED_LIMIT = 2**53


def resolve_seed(seed: Seed) -> int:
    """Return a plain int that can be recorded, drawing one if `seed` is None or a Generator."""
    if seed is None or isinstance(seed, np.random.Generator):
        return int(np.random.default_rng(seed).integers(_DRAWN_SEED_LIMIT))
    return whole_number("seed", seed, 0)


def stream(seed: int, purpose: str, *position: int) -> np.random.SeedSequence:
    """Return the random stream of one purpose, such as "gates", and one position within it.

    Streams of different purposes are independent, so one seed may serve both circuits and shots.
    """
    return np.random.SeedSequence(seed, spawn_key=(len(purpose), *purpose.encode(), *position))
