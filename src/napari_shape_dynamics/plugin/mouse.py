"""Clicks and boxes on the canvas, for the tool that is in hand."""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np
from qtpy.QtCore import QObject, QRect, Signal
from qtpy.QtWidgets import QApplication, QRubberBand

CLICK_PX = 4  # a drag that is no longer than this is a click
LEFT, RIGHT = 1, 2

Position = tuple[float, ...]


class Tool(NamedTuple):
    """`use(start, end)` gets the corners of a box in napari's world, or a click and None."""

    hint: str
    use: Callable[[Position, Position | None], None]


class Mouse(QObject):
    """Without a tool, the canvas is napari's, and a click only says which object is meant."""

    changed = Signal()
    selected = Signal(object)

    def __init__(self, viewer: Any, parent: QObject) -> None:
        super().__init__(parent)
        self.tool: Tool | None = None
        self._viewer = viewer
        self._layer: Any = None
        self._keys: dict[Any, Any] = {}
        self._panning = False
        viewer.mouse_drag_callbacks.append(self._on_press)

    def hold(self, tool: Tool, layer: Any) -> None:
        """Use `tool` on `layer`, until Esc is pressed or another layer or one of napari's tools is chosen."""
        self._let_go()
        if layer is not None:
            self._viewer.layers.selection.active = layer
            layer.mode, layer.visible, layer.cursor = "pan_zoom", True, "cross"
            self._layer, self._keys = layer, dict(layer.keymap)
            layer.bind_key("Escape", lambda _: self.drop(), overwrite=True)
            layer.bind_key("Space", self._pan, overwrite=True)
            layer.events.mode.connect(self.drop)
            self._viewer.layers.selection.events.active.connect(self.drop)
        self.tool = tool
        self.changed.emit()

    def drop(self) -> None:
        if self.tool:
            self._let_go()
            self.changed.emit()

    def close(self) -> None:
        self._let_go()
        if self._on_press in self._viewer.mouse_drag_callbacks:
            self._viewer.mouse_drag_callbacks.remove(self._on_press)

    def _let_go(self) -> None:
        layer, self._layer, self.tool, self._panning = self._layer, None, None, False
        if layer is not None:
            layer.events.mode.disconnect(self.drop)
            self._viewer.layers.selection.events.active.disconnect(self.drop)
            layer.keymap.clear()
            layer.keymap.update(self._keys)
            if layer.mode == "pan_zoom":
                layer.cursor = "standard"

    def _pan(self, _layer: Any) -> Iterator[None]:
        self._panning = True
        yield
        self._panning = False

    def _on_press(self, viewer: Any, event: Any) -> Iterator[None]:
        active, start, corner = viewer.layers.selection.active, tuple(event.position), np.array(event.pos)
        if event.modifiers or event.button not in (LEFT, RIGHT) or getattr(active, "mode", "") != "pan_zoom":
            return
        tool = self.tool if event.button == LEFT and not self._panning else None
        band, origin = _rubber_band(event) if tool else (None, None)
        dragged = False
        try:
            while event.type != "mouse_release":
                dragged |= np.abs(event.pos - corner).max() > CLICK_PX
                if tool:
                    event.handled = True  # or the picture would follow the mouse
                if band and origin is not None and dragged:
                    band.setGeometry(QRect(origin, event.native.position().toPoint()).normalized())
                    band.show()
                yield
        finally:
            if band:
                band.deleteLater()
        dragged = np.abs(event.pos - corner).max() > CLICK_PX or (dragged and not tool)
        if tool:
            tool.use(start, tuple(event.position) if dragged else None)
        elif not dragged:
            self.selected.emit(start)


def _rubber_band(event: Any) -> tuple[QRubberBand | None, Any]:
    """A box to draw on the canvas, and where on it the mouse was pressed."""
    canvas = event.native and QApplication.widgetAt(event.native.globalPosition().toPoint())
    if not canvas:
        return None, None
    return QRubberBand(QRubberBand.Shape.Rectangle, canvas), event.native.position().toPoint()
