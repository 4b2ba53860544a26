"""Tell from ordinary counts whether random circuits behave like Haar-random ones."""

import lazy_loader

# The public names are listed in __init__.pyi. Each loads on first use, so that analysing a file
# pays for neither Qiskit nor Numba.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
