"""Where pointing puts its outlines: a result, or before there is one, the layer of painted frames."""

from functools import cached_property
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np

from ..data.movie import Movie
from ..data.patch import Patch
from ..errors import InputError
from ..runtime.threads import checkpoint
from .mouse import Position
from .overlay import Overlay
from .placement import Placement, to_data
from .strokes import painted_places


class HighestLabel:
    """The highest label of a layer. After a first look, only the frames that are painted on are read."""

    def __init__(self, layer: Any, place: Placement) -> None:
        self.data, self._place, self._label = layer.data, place, 0
        self._unread = set(range(len(place.movie)))
        layer.events.paint.connect(self._on_paint)

    def read(self) -> int:
        for frame in list(self._unread):
            checkpoint()
            self._unread.discard(frame)
            self._label = max(self._label, int(self._place.read(self.data, frame).max()))
        return self._label

    def _on_paint(self, event: Any) -> None:
        self._unread.update(frame for frame, _ in painted_places(event, self._place.axes, self._place.movie))


_highest_labels: "WeakKeyDictionary[Any, HighestLabel]" = WeakKeyDictionary()


class Target:
    """A Labels layer that lies on `movie`. The user can take its changes back with napari's undo."""

    def __init__(self, viewer: Any, layer: Any, place: Placement, movie: Movie, model: Any) -> None:
        self._viewer = viewer
        self.layer, self.place, self.movie, self.model = layer, place, movie, model

    def locate(self, position: Position) -> tuple[int, np.ndarray]:
        """The frame and the pixel at a place in napari's world. The pixel may lie outside the picture."""
        at = dict(
            zip(self.place.axes, to_data(self._viewer, self.layer, position).round().astype(int), strict=True)
        )
        if not 0 <= (frame := int(at.get("T", 0))) < len(self.movie):
            raise InputError(f"{self.movie.name!r} has no frame {frame}. Move the time slider.")
        return frame, np.array([at[letter] for letter in self.movie.space_axes])

    def inside(self, pixel: np.ndarray) -> bool:
        return bool(np.all((pixel >= 0) & (pixel < self.movie.shape)))

    def label_at(self, frame: int, pixel: np.ndarray) -> int:
        if not self.inside(pixel):
            return 0
        return int(self.place.read(self.layer.data, frame, tuple(slice(i, i + 1) for i in pixel)).item())

    def outline(self, label: int, frame: int) -> Patch:
        return Patch.around(self.place.read(self.layer.data, frame) == label)

    def painted(self, frame: int, patch: Patch) -> np.ndarray:
        """The labels that the user has already given to the pixels of `patch.box`."""
        return self.place.read(self.layer.data, frame, patch.box)

    @cached_property
    def _highest(self) -> HighestLabel:
        known = _highest_labels.get(self.layer)
        if known is None or known.data is not self.layer.data:
            known = _highest_labels[self.layer] = HighestLabel(self.layer, self.place)
        return known

    def unused_label(self) -> int:
        """The first call reads the whole layer, so this is for a worker thread."""
        return 1 + self._highest.read()

    def put(self, label: int, frame: int, patch: Patch, name: str) -> None:
        """Make `patch` the whole outline of `label`, as one step called `name`."""
        self.layer.selected_label = label
        with self.layer.block_history():
            for own, value in (self.outline(label, frame), 0), (patch, label):
                if not own.empty:
                    pixels = np.argwhere(own.mask) + [s.start for s in own.box]
                    rows = self.place.points(np.insert(pixels, 0, frame, axis=1))
                    self.layer.data_setitem(tuple(rows.astype(int).T), value, refresh=False)
        self.layer.refresh()


class ResultTarget(Target):
    """Each change is a correction of the result, and a step of its history."""

    def __init__(self, overlay: Overlay) -> None:
        super().__init__(
            overlay.viewer, overlay.layer, overlay.place, overlay.result.movie, overlay.result.model
        )
        self._overlay, result = overlay, overlay.result
        overlay.sync()
        # A deleted label stays out of use, since its edit can be taken back.
        self._unused = 1 + max([0, *result.outlines, *(own for edit in result.edits for own in edit.labels)])

    def painted(self, frame: int, patch: Patch) -> np.ndarray:
        labels = super().painted(frame, patch)
        return labels * np.isin(labels, list(self._overlay.result.seeds.get(frame, {})))

    def unused_label(self) -> int:
        return self._unused

    def put(self, label: int, frame: int, patch: Patch, name: str) -> None:
        self.layer.selected_label = label
        with self._overlay.changing(name):
            self._overlay.result.correct(label, frame, patch)
