"""The `Mode weights` widget."""

from functools import partial
from typing import TYPE_CHECKING, Any

from qtpy.QtCore import QSize, Qt, QTimer
from qtpy.QtWidgets import QDockWidget, QMainWindow

from ..results.columns import plottable
from .controls import Choice, Text, ask_to_save, button, row
from .lineage_view import LineageView
from .mode_tools import LabelsRow, NamingRow
from .panel import LAYOUT_MS, Panel
from .tasks import job
from .timeline import HEIGHT, Timeline

if TYPE_CHECKING:
    import napari

REDRAW_MS = 300  # the plot of a growing result is drawn at most this often
NAMING_HEIGHT = 170  # pixels of plot, so that a stretch can be told and selected
ALL = 0  # in place of a label
TREE = "lineage"  # in place of a column
# By title: the format, and the file's usual name.
EXPORTS = {
    "Plot as PNG": ("figure", "plot.png"),
    "Plot as SVG": ("figure", "plot.svg"),
    "Plot as PDF": ("figure", "plot.pdf"),
    "Weights of every label as CSV": ("weights", "weights.csv"),
    "Measurements as CSV": ("table", "table.csv"),
    "Summary of each object as CSV": ("summary", "object_summary.csv"),
    "Bouts as CSV": ("bouts", "bouts.csv"),
    "Time in each mode as CSV": ("budget", "budget.csv"),
    "Changes of mode as CSV": ("transitions", "transitions.csv"),
}


class WeightsWidget(Panel):
    """Mode weights or any measurement along time, for the selected label or for all."""

    def __init__(self, napari_viewer: "napari.viewer.Viewer") -> None:
        super().__init__(napari_viewer)
        self.label = Choice(
            "The object that is plotted. It follows the label selected in the result's layer."
        )
        self.column = Choice("What is plotted: the weights of the modes, a measurement, or the lineage tree.")
        for choice in self.label, self.column:
            choice.setMinimumContentsLength(3)
            choice.setMaximumWidth(110)
        self.readout = Text()
        self.readout.setWordWrap(False)
        self.timeline, self.lineage = Timeline(self.workspace), LineageView(self.workspace)
        self.naming, self.from_labels = NamingRow(self, self.timeline, self._one), LabelsRow(self)
        self.tools_button = button(
            "Modes", "Name or correct modes, or measure labels that are already finished.", self._show_tools
        )
        self.tools_button.setCheckable(True)
        exports = {title: partial(self.export, title) for title in EXPORTS}
        self.export_button = self.menu(
            "Export", "Save the plot or a table.", exports, lambda: self.workspace.overlay
        )
        self.form.addRow(row(self.label, self.column, self.readout, self.tools_button, self.export_button))
        self.form.addRow(self.timeline)
        self.form.addRow(self.lineage)
        self.form.addRow(self.naming)
        self.form.addRow(self.from_labels)
        self.form.addRow(self.status)
        self._placed, self._room_for = False, (False, "")
        self._timer = QTimer(self)
        self._timer.setSingleShot(True)
        self._timer.timeout.connect(self.refresh)
        self.label.activated.connect(self._select_label)
        self.column.activated.connect(self.refresh)
        self.timeline.sought.connect(self._seek)
        self.timeline.selected.connect(self._on_selected)
        for view in self.timeline, self.lineage:
            view.picked.connect(self._go_to)
            view.failed.connect(self.report)
            view.drawn.connect(self._follow)
        self.workspace.overlay_changed.connect(self._on_label)
        self.workspace.label_selected.connect(self._on_label)
        self.workspace.result_changed.connect(self._refresh_soon)
        self.workspace.sliders_moved.connect(self._follow)
        self.refresh()

    def sizeHint(self) -> QSize:
        return QSize(380, 220)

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

    def refresh(self, *_: Any, follow: bool = False) -> None:
        """Draw the plot again. "All" stays chosen unless it is to `follow` the selected label."""
        overlay = self.workspace.overlay
        labels = sorted(overlay.result.outlines) if overlay else []
        items = [(f"Object {label}", label) for label in labels] + [("All", ALL)] * (len(labels) > 1)
        shown = (
            ALL if self.label.value == ALL and not follow else overlay and overlay.label or self.label.value
        )
        self.label.offer(items, shown, insist=True)
        columns = plottable(overlay.result.model, overlay.result.movie) if overlay else []
        columns = [*columns, *[TREE] * bool(overlay)]
        self.column.offer([(name.replace("_", " "), name) for name in columns], next(iter(columns), None))
        tree = self.column.value == TREE
        self.timeline.plot(overlay.result if overlay and not tree else None, self.column.value, self._one())
        self.lineage.plot(overlay.result.copy() if overlay and tree else None, self._one())
        self.timeline.setVisible(not tree)
        self.lineage.setVisible(tree)
        self.naming.refresh()
        self._show_tools()
        self._follow()
        self.enable()

    def export(self, title: str) -> None:
        (key, name), overlay = EXPORTS[title], self.workspace.overlay
        if key == "figure" and self.column.value == TREE:
            key, name = "tree", f"lineage{name[-4:]}"
        if overlay and (path := ask_to_save(self, title, name, (name[-4:],))):
            options = {"column": self.column.value, "label": self._one()} if key == "figure" else {}
            self.write(path, job("write_format", overlay.snapshot(), path, key, options))

    def _one(self) -> int | None:
        """The label that is plotted, if it is just one."""
        return self.label.value or None

    def _show_tools(self) -> None:
        wanted, result = self.tools_button.isChecked(), self.workspace.overlay is not None
        self.naming.setVisible(wanted and result)
        self.from_labels.setVisible(wanted or not result)
        self.timeline.setMinimumHeight(NAMING_HEIGHT if wanted and result else HEIGHT)
        self.timeline.shade(self.naming.frames if wanted else range(0))
        if (shown := (wanted, self.message.text())) != self._room_for:
            self._room_for = shown
            QTimer.singleShot(LAYOUT_MS, self._make_room)

    def _make_room(self) -> None:
        """Grow the dock, up to half the window, until the rows under the plot need no scrolling."""
        dock, window, bar = self.parent(), self.window(), self.scroll_area.verticalScrollBar()
        if isinstance(dock, QDockWidget) and isinstance(window, QMainWindow) and bar:
            height = min(dock.height() + bar.maximum(), window.height() // 2)
            if height > dock.height():
                self.workspace.keep_in_view()
                window.resizeDocks([dock], [height], Qt.Orientation.Vertical)

    def _on_label(self) -> None:
        self.refresh(follow=True)

    def _on_selected(self, first: int, last: int) -> None:
        self.tools_button.setChecked(True)
        self.naming.choose(first, last)
        self._show_tools()

    def _refresh_soon(self) -> None:
        if not self._timer.isActive():
            self._timer.start(REDRAW_MS)

    def _follow(self) -> None:
        if (overlay := self.workspace.overlay) is None:
            self.readout.setText("Press Segment in Segment sequence, or measure labels below.")
            return
        if overlay.layer not in self.viewer.layers:  # napari moves the sliders before it tells of a removal
            return
        if (frame := overlay.frame) != self.timeline.frame:
            for view in self.timeline, self.lineage:
                view.frame = frame
                view.update()
        text = f"Frame {frame}"
        if outline := overlay.result.outlines.get(self.label.value, {}).get(frame):
            text += f": {outline.status}"
            if not outline.patch.empty:
                text = ", ".join(
                    [text, *self.timeline.reading(frame), f"confidence {outline.confidence:.2f}"]
                )
        if self.column.value == TREE:
            text = self.lineage.pages or f"Frame {frame}"
        self.readout.setText(text)

    def _go_to(self, label: int, frame: int) -> None:
        """Select an object that was clicked in a plot, and keep the plot of all if that is what is shown."""
        if overlay := self.workspace.overlay:
            everything = self.label.value == ALL and self.column.value != TREE
            overlay.seek(frame, label)
            if everything:
                self.label.pick(ALL)

    def _seek(self, frame: int) -> None:
        if overlay := self.workspace.overlay:
            overlay.seek(frame)

    def _select_label(self) -> None:
        if (overlay := self.workspace.overlay) and self.label.value != ALL:
            overlay.layer.selected_label = self.label.value
        self.refresh(follow=self.label.value != ALL)
