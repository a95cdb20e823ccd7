"""Turns what the user paints on a result's layer into corrections of the result, and takes them back on undo.

napari says nothing when a stroke is undone, so both are read from how a frame of the layer differs
from what the result would draw there.
"""

from collections.abc import Callable
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from ..data.outline import FrameUpdate, Outline
from ..data.patch import Patch

if TYPE_CHECKING:
    from ..results.result import Result


class Touched(NamedTuple):
    """The pixels of a predicted object that strokes have changed, and what the layer showed of it before."""

    pixels: Patch
    before: Patch
    prediction: Outline | None


class Corrections:
    """The strokes made on one result."""

    def __init__(self, result: "Result", before_stroke: Callable[[], None]) -> None:
        """`before_stroke` is called when a stroke is about to change the result."""
        self._result, self._before_stroke = result, before_stroke
        self._touched: dict[tuple[int, int], Touched] = {}

    def read(self, frame: int, shown: np.ndarray, stroke: bool) -> bool:
        """Take in a frame of the layer after a `stroke`, or else after a possible undo or redo.

        Returns whether it differed from the result.
        """
        drawn = self._result.draw(frame)
        changed = Patch.around(shown != drawn)
        if changed.empty:
            return False
        if stroke:
            self._before_stroke()
        new, old = shown[changed.box], drawn[changed.box]
        painted = set(self._result.seeds.get(frame, {}))
        labels = set(np.union1d(new[changed.mask], old[changed.mask]).tolist()) - {0}
        # Painted objects go first: taking one back may uncover a prediction, which is then no change.
        for label in [*sorted(labels & painted), *sorted(labels - painted)]:
            now = Patch.around(shown == label)
            if stroke:
                # Painting one object over another says nothing about the other. Erasing it does.
                own = changed.mask & ((new == label) | ((old == label) & ((new == 0) | (label in painted))))
                if own.any():
                    self._touch(label, frame, Patch.around(own, changed.box), drawn, label in painted)
                    self._result.correct(label, frame, now)
            elif label in painted or now.iou(Patch.around(self._result.draw(frame) == label)) < 1:
                self._replay(label, frame, changed, now, label in painted)
        return True

    def _touch(self, label: int, frame: int, pixels: Patch, drawn: np.ndarray, painted: bool) -> None:
        if not painted:
            prediction = self._result.outlines.get(label, {}).get(frame)
            self._touched[label, frame] = Touched(pixels, Patch.around(drawn == label), prediction)
        elif earlier := self._touched.get((label, frame)):
            whole = tuple(slice(0, n) for n in drawn.shape)
            both = Patch.around(pixels.within(whole) | earlier.pixels.within(whole))
            self._touched[label, frame] = earlier._replace(pixels=both)

    def _replay(self, label: int, frame: int, changed: Patch, now: Patch, painted: bool) -> None:
        touched = self._touched.get((label, frame))
        if touched is None:
            if painted:
                self._result.correct(label, frame, now)
            return
        box, pixels = touched.pixels.box, touched.pixels.mask
        if (pixels & (now.within(box) != touched.before.within(box))).any():
            if painted or (pixels & changed.within(box)).any():
                self._result.correct(label, frame, now)
        elif painted:
            self._result.retract(label, frame)
            if touched.prediction:  # which the result forgets once a run has used the correction
                self._result.record(FrameUpdate(frame, {label: touched.prediction}, final=True))
