"""Undo and redo of whole steps, such as a correction, an edit or an update."""

from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, NamedTuple

from ..errors import InputError

if TYPE_CHECKING:
    from .result import Result

MAX_STEPS = 100


class Step(NamedTuple):
    """What was done, and the result on the other side of it."""

    name: str
    state: "Result"


class History:
    """The last `MAX_STEPS` steps of one result. They share whatever they did not change."""

    def __init__(self, result: "Result") -> None:
        self._result = result
        self._done: deque[Step] = deque(maxlen=MAX_STEPS)
        self._undone: deque[Step] = deque()

    @property
    def to_undo(self) -> str:
        """The name of the step that `undo` would take back; empty if there is none."""
        return self._done[-1].name if self._done else ""

    @property
    def to_redo(self) -> str:
        """The name of the step that `redo` would do again; empty if there is none."""
        return self._undone[-1].name if self._undone else ""

    def mark(self, name: str) -> None:
        """Begin a step. It holds every change from now until the next one begins."""
        self._done.append(Step(name, self._state()))
        self._undone.clear()

    @contextmanager
    def step(self, name: str) -> Iterator[None]:
        """Begin a step with the block. If that fails, the result and the history stay as they were."""
        before = self._state()
        try:
            yield
        except Exception:
            self._result.restore(before)
            raise
        self._done.append(Step(name, before))
        self._undone.clear()

    def undo(self) -> str:
        """Take back the latest step, and return its name."""
        return self._move(self._done, self._undone, "undo")

    def redo(self) -> str:
        """Do again the step that was last taken back, and return its name."""
        return self._move(self._undone, self._done, "redo")

    def _move(self, source: deque[Step], target: deque[Step], verb: str) -> str:
        if not source:
            raise InputError(f"There is nothing to {verb}.")
        target.append(Step(source[-1].name, self._state()))
        self._result.restore(source.pop().state)
        return target[-1].name

    def _state(self) -> "Result":
        state = self._result.copy()
        for _, neighbour in (steps[-1] for steps in (self._done, self._undone) if steps):
            for label, track in neighbour.outlines.items():
                if state.outlines.get(label) == track:
                    state.outlines[label] = track
        return state


def changed_outlines(before: "Result", after: "Result") -> set[tuple[int, int]]:
    """The (label, frame) pairs at which two states of one result differ."""
    changed: set[tuple[int, int]] = set()
    for label in before.outlines.keys() | after.outlines.keys():
        old, new = before.outlines.get(label, {}), after.outlines.get(label, {})
        if old != new:
            changed.update((label, t) for t in old.keys() | new.keys() if old.get(t) is not new.get(t))
    return changed
