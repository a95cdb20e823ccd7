"""Shows figures that are drawn off the GUI thread, where importing and running matplotlib would freeze it."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np
from napari.utils.theme import get_theme
from qtpy.QtCore import QTimer, Signal
from qtpy.QtGui import QImage, QPainter
from qtpy.QtWidgets import QSizePolicy, QWidget

from .tasks import Task
from .workspace import Workspace

if TYPE_CHECKING:
    from ..plots import Look

SETTLE_MS = 20  # requests that come this close together, as while resizing, are drawn once

Drawing = Callable[["Look"], np.ndarray]


class FigureView(QWidget):
    """Holds the picture that `draw(look)` gives, and redraws it when its size or the theme changes."""

    drawn = Signal()
    failed = Signal(object)

    def __init__(self, workspace: Workspace, height: int) -> None:
        super().__init__()
        self._viewer = workspace.viewer
        self._draw: Drawing | None = None
        self._task: Task | None = None
        self._stale = False
        self.image = QImage()
        self.setMinimumSize(260, height)
        self.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Expanding)
        self._timer = QTimer(self)
        self._timer.setSingleShot(True)
        self._timer.timeout.connect(self._start)
        workspace.theme_changed.connect(self._redraw)

    @property
    def busy(self) -> bool:
        return self._stale or self._task is not None

    def display(self, draw: Drawing | None) -> None:
        """Show what `draw` returns: an RGBA image. It is called in another thread, one call at a time."""
        self._draw = draw
        self._redraw()

    def _redraw(self) -> None:
        self._stale = self._draw is not None
        if not self._stale:
            self.image = QImage()
            self.update()
        elif not self._timer.isActive():
            self._timer.start(SETTLE_MS)

    def _start(self) -> None:
        if self._task is not None or self._draw is None or not self._stale or not self.isVisible():
            return
        theme, draw, self._stale = get_theme(self._viewer.theme), self._draw, False
        colours = theme.background.as_hex(), theme.text.as_hex()
        size, zoom = (self.width(), self.height()), self.devicePixelRatioF()

        def work() -> np.ndarray:
            from ..plots import Look

            return draw(Look(*size, *colours, zoom))

        self._task = Task(work, self)
        self._task.returned.connect(self._take)
        self._task.failed.connect(self.failed)
        self._task.finished.connect(self._next)

    def _take(self, rgba: np.ndarray) -> None:
        if self._draw is not None:
            height, width = rgba.shape[:2]
            self.image = QImage(rgba.tobytes(), width, height, QImage.Format.Format_RGBA8888).copy()
            self.update()
            self.drawn.emit()

    def _next(self) -> None:
        self._task = None
        if self._stale:
            self._timer.start(SETTLE_MS)

    def paintEvent(self, event: Any) -> None:
        if not self.image.isNull():
            with QPainter(self) as painter:
                painter.drawImage(self.rect(), self.image)

    def resizeEvent(self, event: Any) -> None:
        self._redraw()

    def showEvent(self, event: Any) -> None:
        self._timer.start(SETTLE_MS)
