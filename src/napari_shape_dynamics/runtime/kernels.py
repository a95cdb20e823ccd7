"""How every numba kernel is compiled.

The copy on disk is renewed only when the kernel's own file changes. After editing a `helper`, touch the files
that call it.
"""

from collections.abc import Callable
from contextlib import suppress
from typing import Any

from numba import njit

_OPTIONS: dict[str, Any] = {"nogil": True, "fastmath": True, "error_model": "numpy", "no_cfunc_wrapper": True}


def kernel(function: Callable[..., Any]) -> Any:
    """Compiled at its first call, and kept on disk for later processes if any cache folder is writable."""
    compiled = njit(**_OPTIONS)(function)
    with suppress(RuntimeError):  # neither the package's folder nor the user's home is
        compiled.enable_caching()
    return compiled


def helper(function: Callable[..., Any]) -> Any:
    """A short function that is compiled into each kernel that calls it, so that its loops still vectorise."""
    return njit(**_OPTIONS, forceinline=True)(function)
