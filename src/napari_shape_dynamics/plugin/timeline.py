"""The plot along time in the viewer, tied to the time slider."""

from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
from napari.utils.theme import get_theme
from qtpy.QtCore import QPointF, QRectF, Qt, Signal
from qtpy.QtGui import QColor, QPainter, QPen

from ..results.columns import WEIGHTS
from .figure_view import FigureView
from .workspace import Workspace

if TYPE_CHECKING:
    from ..plots import Look, TimePlot, Traces
    from ..results.result import Result

HEIGHT = 110  # pixels, at least


class Timeline(FigureView):
    """A click or drag asks for a frame, and with Shift selects a stretch. Qt draws both over the plot."""

    sought = Signal(int)
    selected = Signal(int, int)
    picked = Signal(int, int)  # the label and frame of a click in the plot of all objects

    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace, HEIGHT)
        self.setCursor(Qt.CursorShape.PointingHandCursor)
        self.setToolTip(
            "Click to go to a frame or an object. Hold Shift to select frames, and name their mode."
        )
        self.frame = 0
        self.traces: Traces | None = None
        self._places, self._shaded = np.zeros(1), range(0)
        self._heights = 0.0, 1.0
        self._anchor: int | None = None
        self._plot: TimePlot | None = None

    def plot(self, result: "Result | None", column: str, label: int | None) -> None:
        if result is None:
            self.display(None)
            return
        # A copy, since a run or the brush may change the result while another thread draws it.
        outlines = {own: dict(track) for own, track in result.outlines.items() if label in (None, own)}
        shown = type(result)(result.movie, result.model, result.settings, outlines=outlines)
        self.display(partial(self._pixels, shown, column))

    def shade(self, frames: range) -> None:
        self._shaded = frames
        self.update()

    def x_of(self, frame: int) -> float:
        return self.width() * float(self._places[min(frame, len(self._places) - 1)])

    def reading(self, frame: int) -> list[str]:
        """The mode and the value that the plot of one object shows at a frame."""
        traces, words = self.traces, []
        for row in np.flatnonzero(traces.table["frame"] == frame) if traces and traces.label else ():
            assert traces is not None
            if len(traces.names) > 1 and (mode := traces.modes[row]) >= 0:
                words.append(traces.names[mode] + " (named)" * bool(traces.named[row]))
            if traces.column not in (WEIGHTS, "confidence") and np.isfinite(value := traces.values[row, 0]):
                words.append(f"{traces.column.replace('_', ' ')} {value:.4g}")
        return words

    def _pixels(self, result: "Result", column: str, look: "Look") -> np.ndarray:
        from ..plots import Layout, TimePlot, Traces

        traces = Traces.of(result, column)
        layout = Layout.of(traces)
        if self._plot is None or (self._plot.layout, self._plot.look) != (layout, look):
            self._plot = TimePlot(layout, look, review=True)
        self._plot.show(traces)
        pixels = self._plot.pixels()
        self.traces, self._places, self._heights = traces, self._plot.places, self._plot.heights
        return pixels

    def paintEvent(self, event: Any) -> None:
        super().paintEvent(event)
        if self.image.isNull():
            return
        colour = QColor(get_theme(self._viewer.theme).text.as_hex())
        top, bottom = (share * self.height() for share in self._heights)
        with QPainter(self) as painter:
            if 0 <= self.frame < len(self._places):
                painter.setPen(QPen(colour, 1, Qt.PenStyle.DashLine))
                painter.drawLine(QPointF(self.x_of(self.frame), top), QPointF(self.x_of(self.frame), bottom))
            if self._shaded:
                left, right = self.x_of(self._shaded[0]), self.x_of(self._shaded[-1])
                painter.setPen(QPen(colour, 1))
                colour.setAlpha(30)
                painter.setBrush(colour)
                painter.drawRect(QRectF(QPointF(left, top), QPointF(right, bottom)))

    def mousePressEvent(self, event: Any) -> None:
        shift = event.modifiers() & Qt.KeyboardModifier.ShiftModifier
        self._anchor = self._frame_at(event) if shift else None
        self.mouseMoveEvent(event)
        if not self.image.isNull() and self._plot and self.traces and not self.traces.label:
            frame = self._frame_at(event)
            if label := self._plot.label_at(self.traces, frame, event.position().y() / self.height()):
                self.picked.emit(label, frame)

    def mouseMoveEvent(self, event: Any) -> None:
        if not self.image.isNull():
            self.sought.emit(frame := self._frame_at(event))
            if self._anchor is not None:
                self.selected.emit(*sorted((self._anchor, frame)))

    def _frame_at(self, event: Any) -> int:
        return int(np.abs(self._places * self.width() - event.position().x()).argmin())
