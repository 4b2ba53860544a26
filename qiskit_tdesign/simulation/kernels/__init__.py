"""The engine's compiled code. Everything that Numba compiles lives here, and nothing else does."""
