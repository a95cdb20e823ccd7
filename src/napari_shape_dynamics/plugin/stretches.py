"""The table in which stretches of frames are named as modes."""

from collections.abc import Callable
from itertools import groupby
from typing import Any
from weakref import WeakKeyDictionary

from qtpy.QtCore import Qt
from qtpy.QtWidgets import QVBoxLayout, QWidget

from ..data.movie import LabelMovie
from ..errors import InputError
from .controls import Choice, cell, fit_rows, row, table, wrapped
from .layers import MODES
from .panel import Panel
from .placement import current_frame

NAME, FIRST, LAST = range(3)


class StretchTable(QWidget):
    """Rows of (mode, first frame, last frame) for each training layer; one layer is shown at a time."""

    def __init__(self, panel: Panel, read: Callable[[Any], LabelMovie]) -> None:
        """`read` gives a layer's labels with their axes settled."""
        super().__init__()
        self._viewer, self._read = panel.viewer, read
        self._rows: WeakKeyDictionary[Any, list[list[Any]]] = WeakKeyDictionary()
        self.layer = Choice("The layer whose frames are named in this table.")
        self.layer.currentIndexChanged.connect(self._show)
        self.table = table("Mode", "First frame", "Last frame")
        self.table.setToolTip(
            wrapped(
                "Name kinds of motion; double-click to edit. Frames that you leave out are sorted for you."
            )
        )
        self.table.itemChanged.connect(self._on_edit)
        self.add_button = panel.action("Add", "Name a stretch that starts at the current frame.", self.add)
        self.remove_button = panel.action("Remove", "Remove the selected stretch.", self.remove)
        self.first_button = panel.action(
            "From current frame", "Start the selected stretch at the time slider.", lambda: self._take(FIRST)
        )
        self.last_button = panel.action(
            "To current frame", "End the selected stretch at the time slider.", lambda: self._take(LAST)
        )
        layout = QVBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.setSpacing(4)
        layout.addWidget(self.layer)
        layout.addWidget(self.table)
        layout.addWidget(row(self.add_button, self.remove_button))
        layout.addWidget(row(self.first_button, self.last_button))

    def offer(self, layers: list[Any]) -> None:
        self.layer.offer([(layer.name, layer) for layer in layers], next(iter(layers), None))
        self.layer.setVisible(len(layers) > 1)
        self._show()

    def names(self, layer: Any) -> list[str | None] | None:
        """The mode of each frame of a layer, or None if no stretch is named."""
        if not (rows := self._rows_of(layer)):
            return None
        names: list[str | None] = [None] * len(self._read(layer))
        for text, first, last in rows:
            name, where = text.strip(), f"frames {first} to {last} of {layer.name!r}"
            if not name:
                raise InputError(f"The mode of {where} has no name. Type one, or remove the row.")
            if not 0 <= first <= last < len(names):
                raise InputError(
                    f"Mode {name!r} is set for {where}. Give a rising range within 0 to {len(names) - 1}."
                )
            if other := next((own for own in names[first : last + 1] if own not in (None, name)), None):
                raise InputError(f"Mode {name!r}, in {where}, overlaps {other!r}. Give each frame one mode.")
            names[first : last + 1] = [name] * (last + 1 - first)
        return names

    def add(self) -> None:
        """Start a stretch here. One that runs through this frame now ends before it."""
        frame, last = self._frame(), len(self._read(self.layer.value)) - 1
        rows = self._rows_of(self.layer.value)
        for stretch in rows:
            if stretch[FIRST] < frame <= stretch[LAST]:
                stretch[LAST], last = frame - 1, stretch[LAST]
        last = min([last, *(stretch[FIRST] - 1 for stretch in rows if stretch[FIRST] > frame)])
        rows.append([f"mode {len(rows) + 1}", frame, last])
        self._show()
        self.table.setCurrentCell(len(rows) - 1, NAME)

    def remove(self) -> None:
        selected = self._selected()
        del self._rows_of(self.layer.value)[selected]
        self._show()

    def _take(self, column: int) -> None:
        self.table.item(self._selected(), column).setData(Qt.ItemDataRole.DisplayRole, self._frame())

    def _frame(self) -> int:
        if (layer := self.layer.value) is None:
            raise InputError("No labels are ticked. Tick the layer whose frames you want to name.")
        labels = self._read(layer)
        return min(max(current_frame(self._viewer, layer, labels.axes), 0), len(labels) - 1)

    def _selected(self) -> int:
        if self.table.currentRow() < 0:
            raise InputError("No stretch is selected. Click a row of the table of modes, or press Add.")
        return self.table.currentRow()

    def _rows_of(self, layer: Any) -> list[list[Any]]:
        if layer not in self._rows:
            self._rows[layer] = []
            for name, run in groupby(enumerate(layer.metadata.get(MODES) or ()), key=lambda item: item[1]):
                frames = [frame for frame, _ in run]
                self._rows[layer] += [[str(name), frames[0], frames[-1]]] if name else []
        return self._rows[layer]

    def _show(self) -> None:
        rows = [] if self.layer.value is None else self._rows_of(self.layer.value)
        self.table.blockSignals(True)
        self.table.setRowCount(len(rows))
        for index, stretch in enumerate(rows):
            for column, value in enumerate(stretch):
                self.table.setItem(index, column, cell(value))
        self.table.blockSignals(False)
        fit_rows(self.table)

    def _on_edit(self, item: Any) -> None:
        self._rows_of(self.layer.value)[item.row()][item.column()] = item.data(Qt.ItemDataRole.DisplayRole)
