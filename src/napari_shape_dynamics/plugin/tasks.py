"""Work in a background thread, reported on the GUI thread.

napari's own generator workers lose a RuntimeError, do not close a cancelled generator, and post an
event for every item, which can flood the GUI thread.
"""

import sys
import threading
import time
from collections import deque
from collections.abc import Callable, Generator, Iterator
from concurrent.futures import Future
from contextlib import ExitStack, closing, contextmanager
from functools import cache
from importlib import import_module
from typing import Any

import numpy as np
from qtpy.QtCore import QCoreApplication, QEventLoop, QObject, QTimer, Signal

from ..runtime.threads import Cancelled, stop_on

THREAD = "shape-dynamics"  # the name of every worker thread
POLL_MS = 10
SLICE_S = 0.02  # longest time spent on items before the viewer gets a turn
BACKLOG = 256  # items that may wait for the GUI thread; bounds the memory of a fast worker
# One repaint takes the interpreter's lock dozens of times, and waits this long for it each time.
SWITCH_S = 0.0005

Work = Callable[[], Any]

_lock, _long_turns = threading.Lock(), ExitStack()
_workers: set[int] = set()


@cache
def warm_up(kind: type, dtype: str = "uint16") -> None:
    """Make a layer and drop it. For its first of a kind, napari loads and compiles for a second or so."""
    kind(np.zeros((2, 2), dtype))


@contextmanager
def short_turns() -> Iterator[None]:
    """For a worker thread: until the last worker ends, threads hand over the interpreter's lock sooner."""
    with _lock:
        if not _workers:
            _long_turns.callback(sys.setswitchinterval, sys.getswitchinterval())
            sys.setswitchinterval(SWITCH_S)
        _workers.add(threading.get_ident())
    try:
        yield
    finally:
        with _lock:
            _workers.remove(threading.get_ident())
            if not _workers:
                _long_turns.close()


def job(name: str, *args: Any, **options: Any) -> Work:
    """A call of a function in `jobs`, whose slow import then happens in the worker too."""
    return lambda: getattr(import_module(".jobs", __package__), name)(*args, **options)


def wait_for(work: Work) -> Any:
    """Call `work` while the viewer goes on responding: for hooks that napari wants an answer from."""
    if QCoreApplication.instance() is None:  # napari's viewer model, without a window
        return work()
    loop, answer = QEventLoop(), Future[Any]()
    task = Task(work, loop)
    task.returned.connect(answer.set_result)
    task.failed.connect(answer.set_exception)
    task.finished.connect(loop.quit)
    loop.exec()
    return answer.result(timeout=0)


class Task(QObject):
    """Calls `work` in a thread. If it returns a generator, that is run and its items are reported.

    `finished` comes last, once, however the task ends. Deleting the parent cancels the task.
    """

    yielded = Signal(object)
    returned = Signal(object)
    failed = Signal(object)
    finished = Signal()

    def __init__(self, work: Work, parent: QObject) -> None:
        super().__init__(parent)
        self.running = True
        self._messages: deque[tuple[str, Any]] = deque()
        self._stop = stop = threading.Event()
        self.destroyed.connect(lambda: stop.set())
        self._timer = QTimer(self)
        self._timer.timeout.connect(self._report)
        self._timer.start(POLL_MS)
        threading.Thread(target=_run, args=(work, self._messages, stop), name=THREAD).start()

    def cancel(self) -> None:
        """Finish now. The thread ends at its next item or checkpoint, and what it makes is dropped."""
        if self.running:
            self.running = False
            self._stop.set()
            self._timer.stop()
            self.finished.emit()
            self.deleteLater()

    def _report(self) -> None:
        deadline = time.perf_counter() + SLICE_S
        while self.running and self._messages and time.perf_counter() < deadline:
            signal, value = self._messages.popleft()
            getattr(self, signal).emit(value)
            if signal != "yielded":
                self.cancel()


@short_turns()
def _run(work: Work, messages: deque[tuple[str, Any]], stop: threading.Event) -> None:
    stop_on(stop)
    try:
        value = work()
        if isinstance(value, Generator):
            with closing(value):
                value = _pump(value, messages, stop)
        messages.append(("returned", value))
    except Cancelled:
        pass
    except Exception as error:
        messages.append(("failed", error))


def _pump(items: Generator[Any, None, Any], messages: deque[tuple[str, Any]], stop: threading.Event) -> Any:
    # The main thread has ended when Python exits with the window still open.
    while not stop.is_set() and threading.main_thread().is_alive():
        if len(messages) >= BACKLOG:
            stop.wait(POLL_MS / 1000)
            continue
        try:
            messages.append(("yielded", next(items)))
        except StopIteration as end:
            return end.value
    return None
