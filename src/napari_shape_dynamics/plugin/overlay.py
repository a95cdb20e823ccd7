"""A result in the viewer: its Labels layer and any others, kept in step with it both ways."""

import time
import zlib
from collections.abc import Iterable
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np
from napari.layers import Labels
from qtpy.QtCore import QObject, QTimer, Signal

from ..data.outline import FrameUpdate
from ..data.patch import Box, bounds
from ..data.seeds import Seeds
from .corrections import Corrections
from .courtesy import warm_up
from .placement import Placement, current_frame, look_at
from .tasks import SLICE_S

if TYPE_CHECKING:
    from ..results.result import Layer, Result

OUTPUT = "shape_dynamics_output"  # in `layer.metadata`: marks what the plugin made
REFRESH_MS = {2: 100, 3: 1000}  # a run redraws the canvas at most this often; a 3D view is slow to draw


class Canvas:
    """The pixels of one kind of layer. It touches nothing in the viewer, so a worker thread can make it."""

    def __init__(self, result: "Result", place: Placement, kind: "Layer" = "labels") -> None:
        self.place, self._kind = place, kind
        self.data = place.empty(np.uint8 if kind == "probability" else result.dtype)
        warm_up(Labels, self.data.dtype.name)
        self._used: dict[int, list[Box]] = {}
        for frame in sorted(set().union(*result.outlines.values())):
            self.draw(result, frame)

    def draw(self, result: "Result", frame: int, dirty: Box | None = None) -> None:
        """Bring a frame up to date. Only where objects are or were, and `dirty`, is written."""
        boxes = [o.patch.box for o in result.at(frame).values() if not o.patch.empty]
        stale = [*boxes, *self._used.get(frame, []), *([dirty] if dirty else [])]
        if stale:
            self.place.write(self.data, frame, result.draw(frame, self._kind), _hull(stale))
        self._used[frame] = [_hull(boxes)] if boxes else []


class Overlay(QObject):
    """A result and its layers.

    Attributes
    ----------
    image, seed_layer
        The layers that it was made from, if there were any.
    """

    changed = Signal()

    def __init__(
        self,
        viewer: Any,
        result: "Result",
        canvas: Canvas,
        name: str,
        image: Any,
        seed_layer: Any,
        given: Seeds,
    ) -> None:
        """`given` is what `seed_layer` held; whatever else is painted in the result is a correction."""
        super().__init__()
        self.viewer, self.result, self.place, self.data = viewer, result, canvas.place, canvas.data
        self.image, self.seed_layer, self._given = image, seed_layer, given
        options = {"name": name, "opacity": 0.5, "metadata": {OUTPUT: True}, **self.place.options()}
        self.layer = viewer.add_labels(canvas.data, **options)
        self.layer.selected_label = min(result.outlines, default=1)
        self.extras: dict[str, Any] = {}
        self.checked: set[tuple[int, int]] = set()
        self.faults: list[Any] = []
        self._canvases = {self.layer: canvas}
        self._corrections = Corrections(result)
        self._stroked: set[int] = set()  # frames with strokes that have not been read
        self._edited: dict[int, list[Box]] = {}  # by frame, where an undo can change pixels
        self._marks: dict[int, int] = {}  # checksums of those places, as they were last drawn
        self._latest: set[int] = set()
        self._queue: set[int] = set()  # frames to read when the viewer has time
        self._drawn: set[int] = set()
        self._refreshing = False
        self.layer.events.paint.connect(self._on_paint)
        self.layer.events.labels_update.connect(self._on_brush)
        self.layer.events.set_data.connect(self._on_slice)

    @property
    def frame(self) -> int:
        return current_frame(self.viewer, self.layer, self.place.axes)

    @property
    def label(self) -> int | None:
        """The selected label, if the result has it."""
        label = int(self.layer.selected_label)
        return label if label in self.result.outlines else None

    def seek(self, frame: int, label: int | None = None) -> None:
        """Show a frame; with `label`, also select that object and bring it into view."""
        where: dict[str, float] = {"T": frame}
        if label is not None:
            self.layer.selected_label = label
            outline = self.result.outlines.get(label, {}).get(frame)
            if outline and not outline.patch.empty:
                centre = [(s.start + s.stop) // 2 for s in outline.patch.box]
                where.update(zip(self.result.movie.space_axes, centre, strict=True))
        look_at(self.viewer, self.layer, self.place.axes, where)

    def record(self, update: FrameUpdate) -> None:
        """Take in a frame from a run. Strokes are read first, even one still under way, so none is lost."""
        self._read([update.frame])
        self.result.record(update)
        self._draw(update.frame)

    def sync(self) -> None:
        """Make sure that the result knows of every stroke, undo and redo."""
        self._read(sorted(self._edited))

    def snapshot(self) -> "Result":
        """A copy of the result that another thread can read while the user goes on painting."""
        self.sync()
        result = self.result
        return replace(
            result,
            seeds={frame: dict(patches) for frame, patches in result.seeds.items()},
            outlines={label: dict(track) for label, track in result.outlines.items()},
            pending={label: set(frames) for label, frames in result.pending.items()},
            corrected=set(result.corrected),
        )

    def corrections(self) -> Seeds:
        """What is painted in the result and did not come from its seed layer."""
        self.sync()
        found: Seeds = {}
        for frame, patches in self.result.seeds.items():
            for label, patch in patches.items():
                given = self._given.get(frame, {}).get(label)
                if given is None or (given is not patch and given.iou(patch) < 1):
                    found.setdefault(frame, {})[label] = patch
        return found

    def attach(self, kind: str, layer: Any, canvas: Canvas | None, snapshot: "Result") -> None:
        """Keep a layer that was made from `snapshot`. With a `canvas`, it follows the result from now on."""
        self.extras[kind] = layer
        if canvas:
            self._canvases[layer] = canvas
            for frame in self._edited:
                if self.result.seeds.get(frame) != snapshot.seeds.get(frame):
                    canvas.draw(self.result, frame)
        self.viewer.layers.selection.active = self.layer

    def detach(self, layer: Any) -> None:
        self.extras = {kind: own for kind, own in self.extras.items() if own is not layer}
        self._canvases.pop(layer, None)

    def close(self) -> None:
        for event in (self.layer.events.paint, self.layer.events.labels_update, self.layer.events.set_data):
            event.disconnect(self)
        self._canvases, self._edited, self._stroked = {}, {}, set()

    def _on_paint(self, event: Any) -> None:
        self._latest = set()
        for atom in event.value:
            spans = dict(zip(self.place.axes, map(_span, atom[0]), strict=True))
            box = tuple(spans[letter] for letter in self.result.movie.space_axes)
            for frame in range(len(self.result.movie))[spans.get("T", slice(1))]:
                self._edited[frame] = [_hull([box, *self._edited.get(frame, [])])]
                self._latest.add(frame)
        self._stroked |= self._latest
        self._read_soon(self._latest)  # napari may tell of a stroke before it has written the pixels

    def _on_brush(self) -> None:
        """A stroke is under way. `paint` comes only when the mouse is let go."""
        if 0 <= (frame := self.frame) < len(self.result.movie):
            self._stroked.add(frame)
            self._edited.setdefault(frame, [])

    def _on_slice(self) -> None:
        """The layer was redrawn, as it is after an undo."""
        if self._edited and not self._refreshing:
            self._read_soon({self.frame, *self._latest})

    def _read_soon(self, frames: Iterable[int]) -> None:
        if not self._queue:
            QTimer.singleShot(0, self._read_queue)
        self._queue.update(frames)

    def _read_queue(self) -> None:
        """A few frames at a time, since one fill can run through thousands."""
        deadline = time.perf_counter() + SLICE_S
        while self._queue and time.perf_counter() < deadline:
            self._read([self._queue.pop()])
        if self._queue:
            QTimer.singleShot(1, self._read_queue)

    def _read(self, frames: Iterable[int]) -> None:
        for frame in frames:
            if frame not in self._edited or (frame not in self._stroked and self._as_drawn(frame)):
                continue
            shown, stroke = self.place.read(self.layer.data, frame), frame in self._stroked
            self._stroked.discard(frame)
            if self._corrections.read(frame, shown, stroke):
                self._draw(frame, bounds(shown))
            else:
                self._marks[frame] = self._mark(frame)

    def _as_drawn(self, frame: int) -> bool:
        """Whether no undo or redo has happened. Looking only where strokes were keeps large frames quick."""
        return bool(self._edited[frame]) and self._marks.get(frame) == self._mark(frame)

    def _mark(self, frame: int) -> int:
        boxes = self._edited[frame]
        return zlib.crc32(b"".join(self.place.read(self.data, frame, box).tobytes() for box in boxes))

    def _draw(self, frame: int, dirty: Box | None = None) -> None:
        for canvas in self._canvases.values():
            canvas.draw(self.result, frame, dirty if dirty and dirty[0].stop else None)
        if frame in self._edited:
            self._marks[frame] = self._mark(frame)
        if not self._drawn:
            QTimer.singleShot(REFRESH_MS[self.viewer.dims.ndisplay], self.refresh)
        self._drawn.add(frame)

    def refresh(self) -> None:
        """Show what has been drawn."""
        drawn, self._drawn = self._drawn, set()
        if drawn and self._canvases:
            axis = self.viewer.dims.ndim - self.layer.ndim + self.place.axes.find("T")
            if self.frame in drawn or axis in self.viewer.dims.displayed:
                self._refreshing = True
                for layer in self._canvases:
                    layer.refresh(extent=False)
                self._refreshing = False
            self.changed.emit()


def _span(index: Any) -> slice:
    """napari gives where a stroke was as slices or as index arrays."""
    return index if isinstance(index, slice) else slice(int(np.min(index)), int(np.max(index)) + 1)


def _hull(boxes: list[Box]) -> Box:
    return tuple(
        slice(min(s.start for s in axis), max(s.stop for s in axis)) for axis in zip(*boxes, strict=True)
    )
