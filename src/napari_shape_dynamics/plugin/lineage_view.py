"""The lineage tree in the viewer, tied to the time slider and the selected object."""

from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
from qtpy.QtCore import QPointF, Qt, Signal
from qtpy.QtGui import QColor, QPainter

from .figure_view import FigureView
from .workspace import Workspace

if TYPE_CHECKING:
    from ..plots import Look
    from ..plots.lineage import LineagePlot
    from ..results.result import Result

CURSOR_PX = 4
WHEEL_STEP = 120  # Qt's measure of one notch


class LineageView(FigureView):
    """A click asks for an object and a frame. Where the trees take several pages, the wheel turns them."""

    picked = Signal(int, int)

    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace, 140)
        self.setCursor(Qt.CursorShape.PointingHandCursor)
        self.setToolTip("Click a line to select that object and go to that frame. The wheel turns pages.")
        self.frame = 0
        self.tree: LineagePlot | None = None
        self._result: Result | None = None
        self._label: int | None = None
        self._page: int | None = None
        self._turned = 0

    @property
    def pages(self) -> str:
        """Which page is shown, if there are several."""
        tree = self.tree
        return f"Page {tree.page + 1} of {tree.pages} (scroll)" if tree and tree.pages > 1 else ""

    def plot(self, result: "Result | None", label: int | None) -> None:
        """`result` is read in another thread, so it has to be a copy."""
        if label != self._label:
            self._page = None  # that of the label
        self._result, self._label = result, label
        self.display(partial(self._pixels, result, label, self._page) if result else None)

    def point_of(self, label: int, frame: int) -> QPointF | None:
        place = (
            self.tree
            and self._result
            and 0 <= frame < len(self._result.movie)
            and self.tree.place(label, frame)
        )
        return QPointF(place[0] * self.width(), place[1] * self.height()) if place else None

    def _pixels(self, result: "Result", label: int | None, page: int | None, look: "Look") -> np.ndarray:
        from ..plots.lineage import LineagePlot

        tree = LineagePlot(result.lineage, result.movie, look, label, page)
        pixels, self.tree = tree.pixels(), tree
        return pixels

    def paintEvent(self, event: Any) -> None:
        super().paintEvent(event)
        if not self.busy and self._label and (point := self.point_of(self._label, self.frame)):
            with QPainter(self) as painter:
                painter.setRenderHint(QPainter.RenderHint.Antialiasing)
                painter.setBrush(QColor("yellow"))
                painter.drawEllipse(point, CURSOR_PX, CURSOR_PX)

    def mousePressEvent(self, event: Any) -> None:
        at = event.position()
        if (
            self.tree
            and self._result
            and (found := self.tree.at(at.x() / self.width(), at.y() / self.height()))
        ):
            self.picked.emit(*found)

    def wheelEvent(self, event: Any) -> None:
        self._turned -= event.angleDelta().y()
        if self.tree and self.tree.pages > 1 and abs(self._turned) >= WHEEL_STEP:
            self._page, self._turned = self.tree.page + int(np.sign(self._turned)), 0
            self.plot(self._result, self._label)
