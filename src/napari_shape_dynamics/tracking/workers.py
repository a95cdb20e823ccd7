"""Worker processes, each of which holds a `Team`. Threads would spend their time waiting for Python's lock.

A worker is a new interpreter: a fork is unsafe beside Qt, and `multiprocessing` would run the user's script
again. It takes a second to start, so it waits a while for the next run. It ends when its pipe closes.
"""

import atexit
import os
import pickle
import signal
import subprocess
import sys
import threading
import traceback
from contextlib import suppress
from functools import lru_cache
from typing import IO, Any

import numpy as np

from ..runtime.threads import single_threaded
from ..shapes.distance import signed_distance

# Seconds for which a worker waits for the next run.
PATIENCE = 120.0

_lock = threading.Lock()
_idle: dict["Worker", threading.Timer] = {}
_starting: list[threading.Thread] = []


def _send(pipe: IO[bytes], *message: Any) -> None:
    pickle.dump(message, pipe, pickle.HIGHEST_PROTOCOL)
    pipe.flush()


class Worker:
    """`busy` says that an answer is outstanding."""

    def __init__(self) -> None:
        self.process = subprocess.Popen(
            [
                sys.executable,
                "-c",
                f"import sys; sys.path[:] = sys.argv[1:]; import {__name__} as w; w.serve()",
            ]
            + list(map(str, sys.path)),
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            pipesize=1 << 20,
        )
        assert self.process.stdin and self.process.stdout
        self.orders, self.answers, self.busy = self.process.stdin, self.process.stdout, True

    def post(self, *message: Any) -> None:
        self.busy = True
        with suppress(OSError):  # `answer` reports a worker that has died
            _send(self.orders, *message)

    def answer(self) -> tuple[str, Any]:
        """("done", what was asked for), or ("frame", the number of one that the worker needs first)."""
        try:
            kind, value = pickle.load(self.answers)
        except (EOFError, pickle.UnpicklingError):
            raise ChildProcessError(
                "A worker process has ended, perhaps for lack of memory. Try again with one core (cores=1)."
            ) from None
        if kind == "error":
            raise value
        self.busy = kind != "done"
        return kind, value

    def release(self) -> None:
        """Leaves it to the next run, unless it was stopped in the middle of something."""
        if self.busy:
            return self.close()
        self.post("rest", None, ())
        with _lock:
            _idle[self] = timer = threading.Timer(PATIENCE, _retire, [self])
            timer.daemon = True
            timer.start()

    def close(self) -> None:
        with suppress(OSError), self.process:
            self.process.kill()


def _retire(worker: Worker) -> None:
    with _lock:
        waiting = _idle.pop(worker, None)
    if waiting:
        worker.close()


def _start() -> None:
    with suppress(OSError):  # runs go on without it
        worker = Worker()
        try:
            worker.answer()
        finally:
            worker.release()


def start(count: int) -> None:
    """Sees to it that `count` workers are waiting, or soon will be."""
    with _lock:
        _starting[:] = [thread for thread in _starting if thread.is_alive()]
        for _ in range(count - len(_idle) - len(_starting)):
            _starting.append(threading.Thread(target=_start, daemon=True))
            _starting[-1].start()


def hire() -> Worker | None:
    """A worker that is waiting, if there is one."""
    with _lock:
        if not _idle:
            return None
        worker, timer = _idle.popitem()
    timer.cancel()
    if worker.process.poll() is None:
        return worker
    worker.close()
    return None


@atexit.register
def _retire_all() -> None:
    for worker in list(_idle):
        _retire(worker)


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_idle.clear)  # they are the parent's


def serve() -> None:
    """A worker's life: it takes orders of a `Team` method's name, frames by number, and arguments."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the parent's to answer
    orders, answers = sys.stdin.buffer, os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
    signed_distance(np.eye(2, dtype=bool), np.ones(2), 1)  # numba loads much at its first call
    sent: dict[int, np.ndarray] = {}

    @lru_cache(2)
    def read(t: int) -> np.ndarray:
        if t in sent:
            return sent[t]
        _send(answers, "frame", t)
        return pickle.load(orders)[0]

    with suppress(EOFError, OSError, pickle.UnpicklingError), single_threaded():
        _send(answers, "done", None)
        while True:
            name, frames, arguments = pickle.load(orders)
            sent = frames or sent
            if name == "rest":
                team, sent = None, {}
                read.cache_clear()
            elif name == "join":
                team = arguments[0]
                team.context.read = read
                _send(answers, "done", None)
            else:
                try:
                    _send(answers, "done", getattr(team, name)(*arguments))
                except Exception as error:
                    error.add_note(traceback.format_exc())
                    _send(answers, "error", error)
    os._exit(0)  # without trying to flush answers that nobody reads
