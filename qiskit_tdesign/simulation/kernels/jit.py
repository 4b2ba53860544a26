"""How the kernels are compiled and cached."""

import hashlib
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from numba.core.caching import FunctionCache

Function = TypeVar("Function", bound=Callable[..., Any])

_SOURCES = sorted(Path(__file__).parent.glob("*.py"))
_DIGEST = hashlib.sha256(b"".join(path.read_bytes() for path in _SOURCES)).hexdigest()[:12]


class _OptionalCache(FunctionCache):  # type: ignore[misc]
    """Numba's cache, except that a full disk costs only the next run's compiling."""

    def save_overload(self, sig: Any, data: Any) -> None:
        with suppress(OSError):
            super().save_overload(sig, data)


def kernel(function: Function) -> Function:
    """Compile a function that Python calls. It releases the GIL and is cached on disk."""
    # Numba files its cache under this name, and checks only the kernel's own file for changes.
    function.__qualname__ += f"_{_DIGEST}"
    compiled = numba.njit(nogil=True, error_model="numpy", no_cfunc_wrapper=True)(function)
    # Raised where neither the package's folder nor the user's cache can be written.
    with suppress(RuntimeError):
        compiled._cache = _OptionalCache(function)
    return cast(Function, compiled)


def routine(function: Function) -> Function:
    """Compile a function that only kernels call. It cannot allocate, so it counts no references."""
    return _compile_inner(function, forceinline=False)


def inline(function: Function) -> Function:
    """Compile a `routine` that is merged into its callers, so that vectors stay in registers."""
    return _compile_inner(function, forceinline=True)


def _compile_inner(function: Function, *, forceinline: bool) -> Function:
    register = numba.extending.register_jitable(
        _nrt=False, error_model="numpy", forceinline=forceinline, no_cfunc_wrapper=True
    )
    return cast(Function, register(function))
