"""How work runs in threads: its linear algebra on just one, and with a way to stop it."""

import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import cache

from threadpoolctl import ThreadpoolController

_lock, _limit = threading.Lock(), ExitStack()
_users = 0
_work = threading.local()


class Cancelled(BaseException):
    """Ends a thread's work at a `checkpoint`."""


def stop_on(event: threading.Event) -> None:
    """From now on, `checkpoint` raises in this thread once `event` is set."""
    _work.stop = event


def checkpoint() -> None:
    """Call in each round of a long loop that yields nothing, so that Cancel can end it."""
    if (stop := getattr(_work, "stop", None)) and stop.is_set():
        raise Cancelled


@cache
def _controller() -> ThreadpoolController:
    return ThreadpoolController()


@contextmanager
def single_threaded() -> Iterator[None]:
    """Keeps BLAS and OpenCV on one thread. Their arrays are small, and results then repeat exactly.

    The limit holds for the whole process, so it is lifted when the last of its users leaves.
    """
    import cv2  # slow to import

    global _users
    with _lock:
        if not _users:
            _limit.enter_context(_controller().limit(limits=1, user_api="blas"))
            _limit.callback(cv2.setNumThreads, cv2.getNumThreads())
            cv2.setNumThreads(1)
        _users += 1
    try:
        yield
    finally:
        with _lock:
            _users -= 1
            if not _users:
                _limit.close()
