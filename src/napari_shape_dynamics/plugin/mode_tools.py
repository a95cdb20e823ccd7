"""The rows under the plot: one names the mode of a stretch, and one measures labels that are finished."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from qtpy.QtWidgets import QComboBox, QFormLayout, QLabel, QSpinBox, QWidget

from ..errors import InputError
from .controls import Choice, form, row, wrapped
from .files import show_result
from .models import ModelChoice
from .panel import Panel
from .tasks import job
from .timeline import Timeline

if TYPE_CHECKING:
    from ..model import Model


class NamingRow(QWidget):
    """Frames, a name for their mode, and the shortest bout, for the current result."""

    def __init__(self, panel: Panel, timeline: Timeline, label: Callable[[], int | None]) -> None:
        """`label` gives the object that is plotted, or None for all."""
        super().__init__()
        self._panel, self._label = panel, label
        self.first = _count("The first frame of the stretch. Or hold Shift and drag over the plot.", "from ")
        self.last = _count("The last frame of the stretch.", "to ")
        self.min_bout = _count(
            "A change of mode has to last this many frames to count as a bout.",
            "bouts \N{GREATER-THAN OR EQUAL TO} ",
        )
        self.mode = QComboBox()
        self.mode.setEditable(True)
        self.mode.setInsertPolicy(QComboBox.InsertPolicy.NoInsert)
        self.mode.setCompleter(None)  # it would turn "turn" into "turn left"
        self.mode.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
        self.mode.setMinimumContentsLength(10)
        self.mode.setToolTip("Pick a mode, or type a new name.")
        if field := self.mode.lineEdit():
            field.setPlaceholderText("name of the mode")
        tooltip = "These frames keep this name, and the model learns from them."
        self.name_button = panel.action("Name", tooltip, lambda: self._teach(self.mode.currentText()))
        self.clear_button = panel.action(
            "Unname", "Take back the names of these frames.", lambda: self._teach(None)
        )
        _side_by_side(
            self,
            row(self.first, self.last, self.min_bout),
            row(self.mode, self.name_button, self.clear_button),
        )
        for end in self.first, self.last:
            end.valueChanged.connect(lambda: timeline.shade(self.frames))
        self.min_bout.valueChanged.connect(self._set_min_bout)

    @property
    def frames(self) -> range:
        return range(self.first.value(), self.last.value() + 1)

    def choose(self, first: int, last: int) -> None:
        self.first.setValue(first)
        self.last.setValue(last)

    def refresh(self) -> None:
        if not (overlay := self._panel.workspace.overlay):
            return
        result, typed = overlay.result, self.mode.currentText()
        for end in self.first, self.last:
            end.setMaximum(len(result.movie) - 1)
        names = list(result.model.mode_names) if len(result.model.mode_names) > 1 else []
        if names != [self.mode.itemText(index) for index in range(self.mode.count())]:
            self.mode.clear()
            self.mode.addItems(names)
            self.mode.setEditText(typed)
        self.min_bout.blockSignals(True)
        self.min_bout.setRange(1, max(len(result.movie), result.min_bout))
        self.min_bout.setValue(result.min_bout)
        self.min_bout.blockSignals(False)

    def _set_min_bout(self, frames: int) -> None:
        if overlay := self._panel.workspace.overlay:
            overlay.result.min_bout = frames
            overlay.touch()

    def _teach(self, mode: str | None) -> None:
        workspace, label, frames = self._panel.workspace, self._label(), self.frames
        if not (overlay := workspace.overlay) or label is None:
            raise InputError("No single object is plotted. Pick the label whose frames you want to name.")
        if not frames:
            raise InputError(
                f"The stretch runs from frame {frames.start} back to {frames.stop - 1}. Swap the two."
            )
        if mode is not None and not mode.strip():
            raise InputError("The mode has no name. Pick one, or type a new one.")
        copy = overlay.snapshot()
        before = copy.model

        def work() -> "Model":
            copy.correct_mode(label, frames, mode)
            return copy.model

        def done(model: "Model") -> None:
            if overlay.result.model is not before:
                raise InputError("The result's model changed meanwhile. Press the button again.")
            for entry in workspace.models:
                # The next run should keep the names, so even a model fitted on the way is offered.
                entry.incidental &= entry.model is not before
            workspace.replace_model(before, model)
            self._panel.say(model.reader.describe() if model.reader else "")

        self._panel.start("Learning\N{HORIZONTAL ELLIPSIS}", work, done, inputs=[overlay.layer])


class LabelsRow(QWidget):
    """Makes a result of any Labels layer, with nothing segmented."""

    def __init__(self, panel: Panel) -> None:
        super().__init__()
        self._panel = panel
        self.labels = Choice("Outlines that are finished, such as another tool's. They are not changed.")
        self.model = ModelChoice(panel, "No modes yet")
        tooltip = "Copy these labels into a result, to plot their measurements and read their modes."
        self.measure_button = panel.action(
            "Measure", tooltip, self.measure, lambda: self.labels.value is not None
        )
        _side_by_side(
            self,
            row(QLabel("Labels"), self.labels),
            row(self.model, self.model.load_button, self.measure_button),
        )
        panel.workspace.layers_changed.connect(self._offer)
        self._offer()

    def measure(self) -> None:
        workspace, labels, entry = self._panel.workspace, self.labels.value, self.model.value
        image = workspace.likely_image_of(labels)

        def done(made: tuple[Any, Any]) -> None:
            self._panel.say(" ".join(made[0].model.notes[len(entry.model.notes) if entry else 0 :]))
            show_result(workspace, *made, image, labels)

        work = job("measure", labels, image, entry and entry.model)
        self._panel.start("Measuring\N{HORIZONTAL ELLIPSIS}", work, done, inputs=[labels, image])

    def _offer(self) -> None:
        layers = self._panel.workspace.labels()
        self.labels.offer([(layer.name, layer) for layer in layers], next(iter(layers), None))
        self._panel.enable()


def _count(tooltip: str, prefix: str) -> QSpinBox:
    box = QSpinBox()
    box.setToolTip(wrapped(tooltip))
    box.setPrefix(prefix)
    box.setButtonSymbols(QSpinBox.ButtonSymbols.NoButtons)
    box.setStyleSheet("QSpinBox { min-width: 72px; padding: 1px 4px; }")
    box.setKeyboardTracking(False)
    return box


def _side_by_side(holder: QWidget, left: QWidget, right: QWidget) -> None:
    """Two groups of controls in one line, or in two where the dock is narrow."""
    lines = form(holder)
    lines.setContentsMargins(0, 0, 0, 0)
    lines.setRowWrapPolicy(QFormLayout.RowWrapPolicy.WrapLongRows)
    lines.addRow(left, right)
