"""The batched Numba engine."""
