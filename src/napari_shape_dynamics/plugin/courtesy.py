"""Keeps Python from holding up the GUI thread on a worker's behalf."""

import gc
import sys
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import cache

import numpy as np

# One repaint takes the interpreter's lock dozens of times, and waits this long for it each time.
SWITCH_S = 0.0005

_lock, _undo = threading.Lock(), ExitStack()
_workers: set[int] = set()


@cache
def warm_up(kind: type, dtype: str = "uint16") -> None:
    """Make a layer and drop it. For its first of a kind, napari loads and compiles for a second or so."""
    kind(np.zeros((2, 2), dtype))


@contextmanager
def courteous() -> Iterator[None]:
    """For a worker thread. Both measures hold for the whole process, until its last worker ends.

    Threads take shorter turns. And the garbage collector, which stops every thread for a quarter of a
    second to walk napari's objects, sees only the objects that are made from now on.
    """
    with _lock:
        if not _workers:
            _undo.callback(sys.setswitchinterval, sys.getswitchinterval())
            _undo.callback(gc.unfreeze)
            _undo.callback(gc.collect)  # or the next worker would hide this one's garbage
            sys.setswitchinterval(SWITCH_S)
            gc.freeze()
        _workers.add(threading.get_ident())
    try:
        yield
    finally:
        with _lock:
            _workers.remove(threading.get_ident())
            if not _workers:
                _undo.close()
