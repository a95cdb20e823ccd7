"""Notices where the user paints on a Labels layer, and when a stroke may have been undone."""

import time
import zlib
from collections.abc import Callable, Iterable, Iterator
from typing import Any

import numpy as np
from qtpy.QtCore import QTimer

from ..data.geometry import Geometry
from ..data.patch import Box, hull
from .placement import Placement
from .tasks import SLICE_S


class FrameQueue:
    """Frames to work on a few at a time, when the viewer has time. One fill can run through thousands."""

    def __init__(self, work: Callable[[int], None], emptied: Callable[[], None] = lambda: None) -> None:
        self.frames: set[int] = set()
        self._work, self._emptied = work, emptied

    def add(self, frames: Iterable[int]) -> None:
        if not self.frames:
            QTimer.singleShot(0, self._go_on)
        self.frames.update(frames)

    def finish(self) -> None:
        """Do what is left, now."""
        while self.frames:
            self._work(self.frames.pop())

    def _go_on(self) -> None:
        deadline = time.perf_counter() + SLICE_S
        while self.frames and time.perf_counter() < deadline:
            self._work(self.frames.pop())
        if self.frames:
            QTimer.singleShot(1, self._go_on)
        else:
            self._emptied()


class Strokes:
    """The frames of one layer that have been painted on.

    `take(frame, stroke)` is called for each that may have changed, by a `stroke` or else by napari's own
    undo or redo, of which napari says nothing. `frame()` is the frame on show.
    """

    def __init__(
        self, layer: Any, place: Placement, frame: Callable[[], int], take: Callable[[int, bool], None]
    ) -> None:
        self._layer, self._data, self._place, self._frame, self._take = layer, layer.data, place, frame, take
        self.count = 0  # of the strokes that have been read to their end
        self.quiet = False  # set while the layer is redrawn for a reason that is known
        self._unread: set[int] = set()
        self._edited: dict[int, list[Box]] = {}  # by frame, where an undo can change pixels
        self._checksums: dict[int, int] = {}  # of those places, as they were last drawn
        self._latest: set[int] = set()
        self._let_go = False
        self._queue = FrameQueue(self.read, self._count)
        layer.events.paint.connect(self._on_paint)
        layer.events.labels_update.connect(self._on_brush)
        layer.events.set_data.connect(self._on_slice)

    def read(self, frame: int) -> None:
        """Take in one frame, even if a stroke is still under way in it."""
        if frame in self._unread or (frame in self._edited and not self._as_drawn(frame)):
            stroke = frame in self._unread
            self._unread.discard(frame)
            self._take(frame, stroke)
            self.drawn(frame)

    def read_all(self) -> None:
        for frame in sorted(self._edited):
            self.read(frame)
        self._count()

    def drawn(self, frame: int) -> None:
        """Note that what the layer now holds in `frame` is known."""
        if frame in self._edited:
            self._checksums[frame] = self._checksum(frame)

    def close(self) -> None:
        events = self._layer.events
        for event in events.paint, events.labels_update, events.set_data:
            event.disconnect(self)
        self._edited, self._unread = {}, set()

    def _on_paint(self, event: Any) -> None:
        self._latest, self._let_go = set(), True
        for frame, box in painted_places(event, self._place.axes, self._place.movie):
            self._edited[frame] = [hull(box, *self._edited.get(frame, []))]
            self._latest.add(frame)
        self._unread |= self._latest
        self._queue.add(self._latest)  # napari may tell of a stroke before it has written the pixels

    def _on_brush(self) -> None:
        """A stroke is under way. `paint` comes only when the mouse is let go."""
        if 0 <= (frame := self._frame()) < len(self._place.movie):
            self._unread.add(frame)
            self._edited.setdefault(frame, [])

    def _on_slice(self) -> None:
        """The layer was redrawn, as it is after an undo."""
        if self._edited and not self.quiet:
            self._queue.add({self._frame(), *self._latest})

    def _count(self) -> None:
        self.count, self._let_go = self.count + self._let_go, False

    def _as_drawn(self, frame: int) -> bool:
        """Whether no undo or redo has happened. Looking only where strokes were keeps large frames quick."""
        return bool(self._edited[frame]) and self._checksums.get(frame) == self._checksum(frame)

    def _checksum(self, frame: int) -> int:
        boxes = self._edited[frame]
        return zlib.crc32(b"".join(self._place.read(self._data, frame, box).tobytes() for box in boxes))


def painted_places(event: Any, axes: str, movie: Geometry) -> Iterator[tuple[int, Box]]:
    """The frames and boxes of napari's `paint` event, on a layer with these axes."""
    for atom in event.value:
        spans = dict(zip(axes, map(_span, atom[0]), strict=True))
        for frame in range(len(movie))[spans.get("T", slice(1))]:
            yield frame, tuple(spans[letter] for letter in movie.space_axes)


def _span(index: Any) -> slice:
    """napari gives where a stroke was as slices or as index arrays."""
    return index if isinstance(index, slice) else slice(int(np.min(index)), int(np.max(index)) + 1)
