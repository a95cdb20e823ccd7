"""The table of Labels layers to learn from, each with the image that it was painted on."""

from typing import Any

from qtpy.QtCore import Qt, Signal
from qtpy.QtWidgets import QHeaderView, QSizePolicy, QVBoxLayout, QWidget

from .controls import Choice, cell, fit_rows, table, wrapped
from .workspace import Workspace


class TrainingTable(QWidget):
    """The likeliest layer is ticked until the user ticks for themselves."""

    changed = Signal()

    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self.setSizePolicy(QSizePolicy.Policy.Preferred, QSizePolicy.Policy.Fixed)
        self._workspace = workspace
        self._layers: list[Any] = []
        self._ticked: list[Any] | None = None
        self._images: dict[Any, Any] = {}
        self.table = table("Labels to learn from", "Their image")
        self.table.horizontalHeader().setSectionResizeMode(QHeaderView.ResizeMode.Stretch)
        self.table.setSelectionMode(self.table.SelectionMode.NoSelection)
        # In the dark theme, an empty box has the colour of the table.
        self.table.setStyleSheet("QTableView::indicator:unchecked { border: 1px solid gray; }")
        self.table.setToolTip(
            wrapped("Tick the layers to learn from. Each label in each is a training track.")
        )
        self.table.itemChanged.connect(self._on_tick)
        layout = QVBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.addWidget(self.table)
        workspace.layers_changed.connect(self._refresh)
        self._refresh()

    @property
    def pairs(self) -> list[tuple[Any, Any]]:
        """(labels, image or None) for each ticked layer."""
        return [
            (layer, self.table.cellWidget(index, 1).value)
            for index, layer in enumerate(self._layers)
            if self.table.item(index, 0).checkState() == Qt.CheckState.Checked
        ]

    def _refresh(self) -> None:
        workspace = self._workspace
        self._layers, images = workspace.labels(), workspace.images()
        self._images = {own: image for own, image in self._images.items() if own in self._layers}
        ticked = [layer for layer in self._ticked or () if layer in self._layers] or [
            workspace.likely_training()
        ]
        self.table.blockSignals(True)
        self.table.setRowCount(len(self._layers))
        for index, layer in enumerate(self._layers):
            name = cell(layer.name, editable=False)
            name.setCheckState(Qt.CheckState.Checked if layer in ticked else Qt.CheckState.Unchecked)
            self.table.setItem(index, 0, name)
            if (choice := self.table.cellWidget(index, 1)) is None:
                choice = Choice("With the image, what the objects look like is learned too.")
                choice.activated.connect(lambda _, index=index: self._on_image(index))
                self.table.setCellWidget(index, 1, choice)
            wanted = self._images.get(layer, workspace.likely_image_of(layer))
            choice.offer([("None", None), *((image.name, image) for image in images)], wanted, insist=True)
        self.table.blockSignals(False)
        fit_rows(self.table)
        self.changed.emit()

    def _on_tick(self) -> None:
        self._ticked = [layer for layer, _ in self.pairs]
        self.changed.emit()

    def _on_image(self, index: int) -> None:
        self._images[self._layers[index]] = self.table.cellWidget(index, 1).value
