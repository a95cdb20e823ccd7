"""How work runs in threads: its linear algebra on just one, and with a way to stop it."""

import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from functools import cache
from typing import TypeVar

from threadpoolctl import ThreadpoolController

_lock, _limit = threading.Lock(), ExitStack()
_users = 0
# Beyond this many threads the work that cannot be shared sets the pace.
MAX_THREADS = 8

Item = TypeVar("Item")
Answer = TypeVar("Answer")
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


class Pool:
    """This thread and `cores` - 1 others, or one for each core if that is 0. Cancel reaches them all."""

    def __init__(self, cores: int) -> None:
        import cv2  # slow to import

        self.count = cores or min(cv2.getNumberOfCPUs(), MAX_THREADS)
        self._executor = ThreadPoolExecutor(max(self.count - 1, 1), "shape-dynamics")

    def map(self, function: Callable[[Item], Answer], items: Sequence[Item]) -> list[Answer]:
        """`function` of each item, in their order. Each thread takes the next item when it is free."""
        if min(self.count, len(items)) < 2:
            return [function(item) for item in items]
        todo, answers, stop = iter(enumerate(items)), dict[int, Answer](), getattr(_work, "stop", None)

        def work() -> None:
            _work.stop = stop
            for number, item in todo:
                answers[number] = function(item)

        helpers = [self._executor.submit(work) for _ in range(min(self.count, len(items)) - 1)]
        work()
        for helper in helpers:
            helper.result()
        return [answers[number] for number in range(len(items))]

    def close(self) -> None:
        self._executor.shutdown()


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
