"""The `Mode weights` widget."""

from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
from napari.utils.theme import get_theme
from qtpy.QtCore import QPointF, QSize, Qt, QTimer, Signal
from qtpy.QtGui import QColor, QPainter, QPen
from qtpy.QtWidgets import QDockWidget, QMainWindow

from ..data.outline import Outline
from .controls import Choice, Text, ask_to_save, row
from .figure_view import FigureView
from .panel import Panel
from .tasks import job
from .workspace import Workspace

if TYPE_CHECKING:
    import napari

    from ..plots import Look, WeightsPlot

REDRAW_MS = 300  # the plot of a growing result is drawn at most this often
EXPORTS = {".png": "Plot as PNG", ".svg": "Plot as SVG", ".csv": "Weights of every label as CSV"}


class Timeline(FigureView):
    """The weights plot, with a cursor that Qt draws over it. Clicking or dragging asks for a frame."""

    sought = Signal(int)

    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace, 110)
        self.setCursor(Qt.CursorShape.PointingHandCursor)
        self.setToolTip("Click or drag to go to a frame.")
        self.frame, self._length = 0, 1
        self._span = (0.0, 1.0)
        self._plot: tuple[Any, WeightsPlot] | None = None

    def plot(self, modes: tuple[str, ...], length: int, outlines: dict[int, Outline]) -> None:
        self._length = length
        self.display(partial(self._pixels, modes, length, outlines))

    def x_of(self, frame: int) -> float:
        left, right = self._span
        return self.width() * (left + (right - left) * (frame + 0.5) / self._length)

    def _pixels(
        self, modes: tuple[str, ...], length: int, outlines: dict[int, Outline], look: "Look"
    ) -> np.ndarray:
        from ..plots import WeightsPlot

        if self._plot is None or self._plot[0] != (modes, length, look):
            self._plot = (modes, length, look), WeightsPlot(modes, length, look)
        plot = self._plot[1]
        plot.show(outlines)
        pixels, self._span = plot.pixels(), plot.span
        return pixels

    def paintEvent(self, event: Any) -> None:
        super().paintEvent(event)
        if not self.image.isNull() and 0 <= self.frame < self._length:
            x = self.x_of(self.frame)
            with QPainter(self) as painter:
                painter.setPen(
                    QPen(QColor(get_theme(self._viewer.theme).text.as_hex()), 1, Qt.PenStyle.DashLine)
                )
                painter.drawLine(QPointF(x, 18), QPointF(x, self.height() - 18))

    def mousePressEvent(self, event: Any) -> None:
        if not self.image.isNull():
            frame = (event.position().x() - self.x_of(0)) / (self.x_of(1) - self.x_of(0))
            self.sought.emit(min(max(round(frame), 0), self._length - 1))

    mouseMoveEvent = mousePressEvent


class WeightsWidget(Panel):
    """Mode weights, confidence and status of the selected label along time."""

    def __init__(self, napari_viewer: "napari.viewer.Viewer") -> None:
        super().__init__(napari_viewer)
        self.label = Choice(
            "The object that is plotted. It follows the label selected in the result's layer."
        )
        self.label.setFixedWidth(110)
        self.readout = Text()
        self.readout.setWordWrap(False)
        self.timeline = Timeline(self.workspace)
        exports = {title: partial(self.export, suffix) for suffix, title in EXPORTS.items()}
        self.export_button = self.menu(
            "Export", "Save the plot or its numbers.", exports, lambda: self.workspace.overlay
        )
        self.form.addRow(row(self.label, self.readout, self.export_button))
        self.form.addRow(self.timeline)
        self.form.addRow(self.status)
        self._placed = False
        self._timer = QTimer(self)
        self._timer.setSingleShot(True)
        self._timer.timeout.connect(self.refresh)
        self.label.activated.connect(self._select_label)
        self.timeline.sought.connect(self._seek)
        self.timeline.failed.connect(self.report)
        self.workspace.overlay_changed.connect(self.refresh)
        self.workspace.label_selected.connect(self.refresh)
        self.workspace.result_changed.connect(self._refresh_soon)
        self.workspace.sliders_moved.connect(self._follow)
        self.refresh()

    def sizeHint(self) -> QSize:
        return QSize(380, 200)

    def showEvent(self, event: Any) -> None:
        """Dock under the canvas only: at full width, a laptop has no room for the layer list."""
        if not self._placed and isinstance(window := self.window(), QMainWindow):
            self._placed, area = True, Qt.DockWidgetArea.LeftDockWidgetArea
            window.setCorner(Qt.Corner.BottomLeftCorner, area)
            window.setCorner(Qt.Corner.BottomRightCorner, Qt.DockWidgetArea.RightDockWidgetArea)
            heights = {self.parent(): self.sizeHint().height()}
            # Qt would share out the left side afresh. As at napari's start, the layer list gets the rest.
            left = [d for d in window.findChildren(QDockWidget) if window.dockWidgetArea(d) == area]
            if shown := sorted(filter(QDockWidget.isVisible, left), key=QDockWidget.y):
                heights |= dict.fromkeys(shown, 1) | {shown[-1]: window.height()}
            docks = [dock for dock in heights if isinstance(dock, QDockWidget)]
            window.resizeDocks(docks, [heights[dock] for dock in docks], Qt.Orientation.Vertical)

    def refresh(self) -> None:
        overlay = self.workspace.overlay
        outlines = overlay.result.outlines if overlay else {}
        shown = overlay and overlay.label or self.label.value
        self.label.offer([(f"Label {label}", label) for label in sorted(outlines)], shown, insist=True)
        if overlay:
            track = dict(outlines.get(self.label.value, {}))
            self.timeline.plot(overlay.result.model.modes, len(overlay.result.movie), track)
        else:
            self.timeline.display(None)
        self._follow()
        self.enable()

    def export(self, suffix: str) -> None:
        overlay = self.workspace.overlay
        if overlay and (path := ask_to_save(self, EXPORTS[suffix], f"weights{suffix}", (suffix,))):
            self.write(path, job("write_weights", overlay.snapshot(), path, self.label.value))

    def _refresh_soon(self) -> None:
        if not self._timer.isActive():
            self._timer.start(REDRAW_MS)

    def _follow(self) -> None:
        if (overlay := self.workspace.overlay) is None:
            self.readout.setText("Press Segment in Segment sequence to get a plot.")
            return
        if (frame := overlay.frame) != self.timeline.frame:
            self.timeline.frame = frame
            self.timeline.update()
        text = f"Frame {frame}"
        if outline := overlay.result.outlines.get(self.label.value, {}).get(frame):
            text += f": {outline.status}"
            if not outline.patch.empty:
                text += f", confidence {outline.confidence:.2f}"
                if len(modes := overlay.result.model.modes) > 1:
                    text += f", {modes[int(np.argmax(outline.weights))]}"
        self.readout.setText(text)

    def _seek(self, frame: int) -> None:
        if overlay := self.workspace.overlay:
            overlay.seek(frame)

    def _select_label(self) -> None:
        if overlay := self.workspace.overlay:
            overlay.layer.selected_label = self.label.value
