"""The pixels of a result's layers."""

from typing import TYPE_CHECKING

import numpy as np
from napari.layers import Labels

from ..data.patch import Box, hull
from .placement import Placement
from .tasks import warm_up

if TYPE_CHECKING:
    from ..results.result import Layer, Result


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
            self.place.write(self.data, frame, result.draw(frame, self._kind), hull(*stale))
        self._used[frame] = [hull(*boxes)] if boxes else []
