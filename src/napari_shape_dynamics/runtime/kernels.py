"""How every numba kernel is compiled."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any

from numba import njit


def kernel(function: Callable[..., Any]) -> Any:
    """Compiled at its first call, and kept on disk for later processes if any cache folder is writable."""
    compiled = njit(nogil=True, fastmath=True, error_model="numpy")(function)
    with suppress(RuntimeError):  # neither the package's folder nor the user's home is
        compiled.enable_caching()
    return compiled
