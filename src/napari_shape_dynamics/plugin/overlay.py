"""A result in the viewer: its Labels layer and any others, kept in step with it both ways."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from qtpy.QtCore import QObject, QTimer, Signal

from ..data.geometry import calibrated_as
from ..data.movie import as_movie
from ..data.outline import FrameUpdate
from ..data.patch import Box, bounds, extent
from ..data.seeds import Seeds
from ..errors import InputError
from ..results.history import History, changed_outlines
from .canvas import Canvas
from .contours import OUTPUT, add_outlines
from .corrections import Corrections
from .placement import Placement, current_frame, look_at, zoom_to
from .strokes import FrameQueue, Strokes

if TYPE_CHECKING:
    from ..results.result import Result

REFRESH_MS = {2: 100, 3: 1000}  # a run redraws the canvas at most this often; a 3D view is slow to draw


class Overlay(QObject):
    """A result and its layers.

    Attributes
    ----------
    image, seed_layer
        The layers that it was made from, if there were any.
    recipe, seeds_changed
        What `MoviePanel.recipe` was when it was made, and whether `seed_layer` has been drawn on since.
    running : bool
        Whether a run is filling it.
    revision, saved_revision : int
        A count of its changes, and that count when it was last saved or opened.
    path : Path or None
        Where the user has saved it.
    """

    changed = Signal()
    edited = Signal()  # by the user, or by a run that has ended
    saved = Signal()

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
        options = {"name": name, "metadata": {OUTPUT: True}, **self.place.options()}
        self.layer = add_outlines(viewer, canvas.data, min(result.outlines, default=1), **options)
        self.extras: dict[str, Any] = {}
        self.faults: list[Any] = []
        self.history = History(result)
        self.recipe: tuple[Any, ...] | None = None
        self.running = self.seeds_changed = False
        self.revision = self.saved_revision = 0
        self.path: Path | None = None
        self._canvases = {self.layer: canvas}
        self._corrections = Corrections(result, self._before_stroke)
        self._strokes = Strokes(self.layer, self.place, lambda: self.frame, self._take)
        self._marked_stroke = -1
        self._stale = FrameQueue(self._draw)  # frames that the result has changed and the layer has not
        self._drawn: set[int] = set()
        self.layer.events.set_data.connect(self._on_slice)
        self.layer.bind_key("Control-Z", lambda _: self.undo())
        self.layer.bind_key("Control-Shift-Z", lambda _: self.redo())

    @property
    def frame(self) -> int:
        return current_frame(self.viewer, self.layer, self.place.axes)

    @property
    def label(self) -> int | None:
        """The selected label, if the result has it."""
        label = int(self.layer.selected_label)
        return label if label in self.result.outlines else None

    @property
    def unsaved(self) -> bool:
        return self.revision != self.saved_revision

    def seek(self, frame: int, label: int | None = None, zoom: bool = False) -> None:
        """Show a frame; with `label`, also select that object and bring it into view."""
        where: dict[str, float] = {"T": frame}
        if label is not None:
            self.layer.selected_label = label
            outline = self.result.outlines.get(label, {}).get(frame)
            if outline and not outline.patch.empty:
                centre = [(s.start + s.stop) // 2 for s in outline.patch.box]
                where.update(zip(self.result.movie.space_axes, centre, strict=True))
                if zoom:
                    zoom_to(
                        self.viewer, self.layer, self.place.axes, where, max(extent(outline.patch.box)[-2:])
                    )
        look_at(self.viewer, self.layer, self.place.axes, where)

    def record(self, update: FrameUpdate) -> None:
        """Take in a frame from a run. Strokes are read first, even one still under way, so none is lost."""
        if not (update.outlines or update.final):
            return  # it only tells how far the run has come
        self._strokes.read(update.frame)
        self.result.record(update)
        self.revision += 1
        self._draw(update.frame)

    @contextmanager
    def changing(self, name: str) -> Iterator[None]:
        """Change the result in this block. That is shown, kept, and is one step called `name` for Undo."""
        if self.running:
            raise InputError(f"{self.layer.name!r} is being tracked. Wait for that, or press Cancel.")
        with self._showing_changes(), self.history.step(name):
            yield

    def follow_image(self, calibrated: bool) -> None:
        """Lie on the image again after it was moved. If it was `calibrated`, take that over too."""
        if self.running:
            QTimer.singleShot(REFRESH_MS[3], lambda: self.follow_image(calibrated))
        if self.running or not self._canvases:
            return
        old, shapes = self.result.movie, [*map(tuple, self.image.level_shapes)]
        level = next((i for i, shape in enumerate(shapes) if shape == old.source_shape[: len(shape)]), 0)
        movie = as_movie(self.image, axes=old.axes, level=level)
        self.place, moved = Placement(movie, self.image), replace(old, transform=movie.transform)
        plain = {"translate": np.zeros(self.layer.ndim), "affine": np.eye(self.layer.ndim + 1)}
        for layer in self.layer, *self.extras.values():
            for name, value in (plain | self.place.options()).items():
                setattr(layer, name, value)
        self.result.movie = moved
        if calibrated:
            with self.changing("calibration"):
                new = calibrated_as(moved, movie)
                self.result.calibrate(new.spacing, new.unit, new.interval, new.time_unit)
                self.result.movie = new

    def undo(self) -> str:
        """Take back the latest step and return its name. During a run, that can only be a stroke."""
        return self._travel(self.layer.undo, self.history.undo, lambda: self.history.to_undo)

    def redo(self) -> str:
        return self._travel(self.layer.redo, self.history.redo, lambda: self.history.to_redo)

    def touch(self) -> None:
        """Tell everyone that the result has changed."""
        self.revision += 1
        self.edited.emit()
        self.changed.emit()

    def mark_saved(self, revision: int) -> None:
        """Note that the result as it was at `revision` is in a file of the user's."""
        self.saved_revision = revision
        self.saved.emit()
        self.changed.emit()

    def sync(self) -> None:
        """Make sure that the result knows of every stroke, undo and redo."""
        self._strokes.read_all()

    def draw_all(self) -> None:
        """Make sure that the layers show every change of the result."""
        self._stale.finish()

    def snapshot(self) -> "Result":
        """A copy of the result that another thread can read while the user goes on painting."""
        self.sync()
        return self.result.copy()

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
            self._redraw(snapshot)
        self.viewer.layers.selection.active = self.layer

    def detach(self, layer: Any) -> None:
        self.extras = {kind: own for kind, own in self.extras.items() if own is not layer}
        self._canvases.pop(layer, None)

    def close(self) -> None:
        self._strokes.close()
        self.layer.events.set_data.disconnect(self)
        self._canvases = {}
        self._stale.frames.clear()

    def refresh(self) -> None:
        """Show what has been drawn."""
        drawn, self._drawn = self._drawn, set()
        if drawn and self._canvases:
            axis = self.viewer.dims.ndim - self.layer.ndim + self.place.axes.find("T")
            if self.frame in drawn or axis in self.viewer.dims.displayed:
                self._strokes.quiet = True
                for layer in self._canvases:
                    layer.refresh(extent=False)
                self._strokes.quiet = False
            if self.running:
                self.changed.emit()

    def _travel(self, stroke: Callable[[], None], step: Callable[[], str], name: Callable[[], str]) -> str:
        self.sync()
        if self.running:
            stroke()
        elif name():
            with self._showing_changes():
                return step()
        return ""

    @contextmanager
    def _showing_changes(self) -> Iterator[None]:
        before = self.snapshot()
        yield
        self._redraw(before)
        self.touch()

    def _redraw(self, before: "Result") -> None:
        self._stale.add(frame for _, frame in changed_outlines(before, self.result))
        self._on_slice()

    def _on_slice(self) -> None:
        """The frame on show never waits its turn: a stroke on old pixels would pass them off as painted."""
        if self._stale.frames and self.frame in self._stale.frames:
            self._draw(self.frame)
            self.refresh()

    def _before_stroke(self) -> None:
        if not self.running and self._marked_stroke != self._strokes.count:
            self._marked_stroke = self._strokes.count
            self.history.mark("stroke")

    def _take(self, frame: int, stroke: bool) -> None:
        if stroke or frame not in self._stale.frames:
            shown = self.place.read(self.data, frame)
            if self._corrections.read(frame, shown, stroke):
                self._draw(frame, bounds(shown))
                self.touch()

    def _draw(self, frame: int, dirty: Box | None = None) -> None:
        self._stale.frames.discard(frame)
        for canvas in self._canvases.values():
            canvas.draw(self.result, frame, dirty if dirty and dirty[0].stop else None)
        self._strokes.drawn(frame)
        if not self._drawn:
            QTimer.singleShot(REFRESH_MS[self.viewer.dims.ndisplay], self.refresh)
        self._drawn.add(frame)
