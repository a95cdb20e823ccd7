"""The `Explore model` widget."""

import math
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
from qtpy.QtCore import Qt, QTimer
from qtpy.QtWidgets import QCheckBox, QLabel, QSlider, QSpinBox, QWidget

import napari_shape_dynamics as nsd

from ..errors import InputError
from .contours import OUTPUT
from .controls import Choice, Text, button, cell, fit_rows, form, row, table, wrapped
from .figure_view import FigureView
from .models import ModelChoice
from .panel import Panel
from .placement import look_at
from .tasks import job
from .workspace import NamedModel

if TYPE_CHECKING:
    import napari

    from ..plots import Look

SLIDERS = 3  # shown at a time
STEPS = 10  # slider steps to one standard deviation
REACH = 3  # standard deviations either side
# What can be shown, and the function in `plots` that draws it.
VIEWS = {
    "Shape, with sliders": "shape_figure",
    "Ways in which the shape varies": "components_figure",
    "Path of the training shapes": "paths_figure",
    "Modes and transitions": "transitions_figure",
    "Training shapes, where the model keeps them": "density_figure",
}


def _picture(name: str, model: "nsd.Model", options: dict[str, Any], look: "Look") -> np.ndarray:
    from .. import plots

    return plots.pixels(getattr(plots, name)(model, look=look, **options))


class ExploreWidget(Panel):
    """What a model has learned, and movies that it makes up."""

    def __init__(self, napari_viewer: "napari.viewer.Viewer") -> None:
        super().__init__(napari_viewer)
        self._deviations = np.zeros(0)
        self._samples = 0
        self.model = ModelChoice(self)
        self.hint = Text()
        self.view = Choice("Which side of the model to show.")
        self.view.offer(list(VIEWS.items()))
        self.figure = FigureView(self.workspace, 190)
        self.modes = table("Mode", "Memory", "Period", "Damping", "Stay")
        self.modes.setToolTip(
            wrapped(
                "Double-click a name to change it. Memory: past frames that predict the next. Period: "
                "frames in one cycle. Damping: how fast a cycle dies away if nothing drives it. "
                "Stay: mean frames before another mode takes over."
            )
        )
        self.form.addRow("Model", self.model.with_buttons())
        self.form.addRow("Show", self.view)
        self.form.addRow(self.hint)
        self.form.addRow(self.figure)
        self.form.addRow(self._slider_fields())
        self.form.addRow(self.modes)
        self._movie_fields()
        self.form.addRow(self.status)
        self.figure.failed.connect(self.report)
        self.modes.itemChanged.connect(lambda item: self.attempt(self._rename, item.row(), item.text()))
        self.view.currentIndexChanged.connect(self._draw)
        self.model.currentIndexChanged.connect(self._on_model)
        self.workspace.models_changed.connect(self._on_model)
        self.workspace.overlay_changed.connect(self.enable)
        self._on_model()

    def _slider_fields(self) -> QWidget:
        self._slider_box = QWidget()
        layout = form(self._slider_box)
        layout.setContentsMargins(0, 0, 0, 0)
        self.page = Choice("Which components the sliders move.")
        self.page.currentIndexChanged.connect(self._show_sliders)
        layout.addRow(row(self.page, button("Mean shape", "Set every component to zero.", self._reset)))
        self.sliders = []
        for index in range(SLIDERS):
            slider, name = QSlider(Qt.Orientation.Horizontal), QLabel()
            slider.setRange(-REACH * STEPS, REACH * STEPS)
            slider.setToolTip(f"From {REACH} standard deviations below the mean to {REACH} above.")
            slider.valueChanged.connect(partial(self._on_slider, index))
            name.setMinimumWidth(70)
            layout.addRow(name, slider)
            self.sliders.append((slider, name))
        return self._slider_box

    def _movie_fields(self) -> None:
        self.frames = QSpinBox()
        self.frames.setRange(1, 10_000)
        self.frames.setValue(50)
        self.frames.setToolTip("How many frames Synthesise and Forecast make.")
        self.mode = Choice("The kind of motion that Synthesise samples.")
        self.moving = QCheckBox("Moving")
        self.moving.setChecked(True)
        self.moving.setToolTip("Off: the sampled object deforms on the spot.")
        self.synthesise_button = self.action(
            "Synthesise",
            "Sample a movie from the model, as a new layer.",
            self.synthesise,
            lambda: self.model.value,
        )
        self.forecast_button = self.action(
            "Forecast",
            "Continue the current result past its last frame, as a new layer.",
            self.forecast,
            lambda: self.workspace.overlay,
        )
        self.form.addRow("Frames", row(self.frames, self.mode))
        self.form.addRow(row(self.moving, self.synthesise_button, self.forecast_button))

    def synthesise(self) -> None:
        model, frames = self.model.value.model, self.frames.value()
        options = {"mode": self.mode.value, "moving": self.moving.isChecked(), "seed": self._samples}
        self._samples += 1  # each press gives another movie
        name = f"synthesised {self.mode.value or 'movie'}"

        def done(data: np.ndarray) -> None:
            # On the movie's scale, or it could be a speck beside it.
            image = self.workspace.likely_image()
            shared = ("scale", "translate", "units") if image and image.ndim == data.ndim else ()
            layer = self._add(name, {key: getattr(image, key) for key in shared}, data)
            look_at(self.viewer, layer, "T" + "ZYX"[1 - data.ndim :], {"T": 0})

        self.start("Sampling\N{HORIZONTAL ELLIPSIS}", lambda: nsd.synthesise(model, frames, **options), done)

    def forecast(self) -> None:
        if (overlay := self.workspace.overlay) is None:
            raise InputError("There is no result to continue. Press Segment in Segment sequence first.")
        result = overlay.snapshot()
        start = 1 + max((max(track) for track in result.outlines.values()), default=0)
        place = overlay.place.stretch(start, self.frames.value())

        def done(data: Any) -> None:
            self._add(f"{overlay.layer.name} forecast", place.options(), data)
            overlay.seek(start)

        work = job("forecast", result, place, self.frames.value())
        self.start("Forecasting\N{HORIZONTAL ELLIPSIS}", work, done, inputs=[overlay.layer])

    def _add(self, name: str, options: dict[str, Any], data: Any) -> Any:
        layer = self.viewer.add_labels(data, name=name, metadata={OUTPUT: True}, **options)
        self.say(f"Added layer {layer.name!r}. Press play under the canvas to watch it.")
        return layer

    def _on_model(self) -> None:
        model = self.model.value and self.model.value.model
        self.hint.setText("" if model else "There is no model yet. Fit one, press Segment, or load a file.")
        names, count = (model.modes, len(model.space.variances)) if model else ((), 0)
        self.mode.offer([("Any mode", None), *((name, name) for name in names)])
        self._deviations = np.zeros(count)
        starts = range(0, count, SLIDERS)
        self.page.offer([(f"Components {i + 1} to {min(i + SLIDERS, count)} of {count}", i) for i in starts])
        self._show_modes()
        self._show_sliders()
        self.enable()

    def _show_modes(self) -> None:
        model = self.model.value and self.model.value.model
        self.modes.blockSignals(True)
        self.modes.setRowCount(len(model.modes) if model else 0)
        for index in range(self.modes.rowCount()):
            self.modes.setItem(index, 0, cell(model.modes[index]))
            figures = [math.nan] * 4
            if model.prior in ("ar", "ar-mixture"):
                own = model.dynamics.models[index]
                figures = [own.order, own.period, own.damping, model.dynamics.dwell[index]]
            for column, (value, digits) in enumerate(zip(figures, (0, 1, 2, 0), strict=True), 1):
                text = f"{value:.{digits}f}" if math.isfinite(value) else "\N{EN DASH}"
                self.modes.setItem(index, column, cell(text, editable=False))
        self.modes.blockSignals(False)
        fit_rows(self.modes)

    def _rename(self, index: int, name: str) -> None:
        entry = self.model.value
        # Later, since Qt still holds the edited cell, which showing the names afresh would delete.
        QTimer.singleShot(0, lambda: self.attempt(self._apply, entry, {entry.model.modes[index]: name}))

    def _apply(self, entry: NamedModel, names: dict[str, str]) -> None:
        self._show_modes()  # the old name comes back if the new one is refused
        self.workspace.rename_modes(entry, names)
        self.say("")

    def _show_sliders(self) -> None:
        for index, (slider, name) in enumerate(self.sliders, self.page.value or 0):
            exists = index < len(self._deviations)
            slider.setVisible(exists)
            name.setVisible(exists)
            if exists:
                space = self.model.value.model.space
                name.setText(f"{index + 1} ({space.variances[index] / space.total_variance:.0%})")
                slider.setValue(round(self._deviations[index] * STEPS))
        self._draw()

    def _on_slider(self, index: int, steps: int) -> None:
        self._deviations[self.page.value + index] = steps / STEPS
        self._draw()

    def _reset(self) -> None:
        self._deviations[:] = 0
        self._show_sliders()

    def _draw(self) -> None:
        entry, view = self.model.value, self.view.value
        options = {"deviations": self._deviations.tolist()} if view == "shape_figure" else {}
        self._slider_box.setVisible(bool(options.get("deviations")))
        self.modes.setVisible(view == "transitions_figure" and entry is not None)
        self.figure.display(entry and partial(_picture, view, entry.model, options))
