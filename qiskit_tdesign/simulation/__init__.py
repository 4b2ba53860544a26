"""The batched Numba engine, and datasets made with it."""
