"""The `Fit shape prior` widget."""

from typing import TYPE_CHECKING, Any

from qtpy.QtWidgets import QLineEdit, QSpinBox

import napari_shape_dynamics as nsd

from ..data.movie import LabelMovie, Movie, as_labels, as_training_pair
from ..errors import InputError
from ..settings import FitSettings
from .controls import Fold, SettingsFields, Text, emphasise, row, wrapped
from .models import ModelChoice
from .panel import Panel
from .stretches import StretchTable
from .training_table import TrainingTable

if TYPE_CHECKING:
    import napari

MAX_MODES = 8


class FitWidget(Panel):
    """From Labels layers to a model."""

    def __init__(self, napari_viewer: "napari.viewer.Viewer") -> None:
        super().__init__(napari_viewer)
        self.training = TrainingTable(self.workspace)
        self.stretches = StretchTable(self, self._read)
        self.modes = Fold("Modes: kinds of motion (optional)")
        self.mode_count = QSpinBox()
        self.mode_count.setRange(0, MAX_MODES)
        self.mode_count.setSpecialValueText("from the data")
        self.mode_count.setToolTip("How many modes to discover when no stretch is named.")
        self.modes.form.addRow(self.stretches)
        self.modes.form.addRow("Modes to discover", self.mode_count)
        self.expert = Fold("Expert settings")
        self.axes = QLineEdit()
        self.axes.setPlaceholderText("from the layers")
        self.axes.setToolTip(
            wrapped("The axes of the images, or of the labels if there are none, such as TZYX.")
        )
        self.expert.form.addRow("Axes", self.axes)
        self.fit_button = self.action("Fit", "Learn a model from the ticked layers.", self.fit)
        emphasise(self.fit_button, True)
        self.check_button = self.action(
            "Check model",
            "Hold some painted frames out, and measure how well they are found: is it worth painting more?",
            self.check,
        )
        self.model = ModelChoice(self)
        self.summary = Text()
        self.form.addRow(self.training)
        self.settings = SettingsFields(FitSettings, self.expert.form)
        self.form.addRow(self.settings.basic)
        self.form.addRow(self.modes)
        self.form.addRow(self.expert)
        self.form.addRow(row(self.fit_button, self.check_button))
        self.form.addRow(self.status)
        self.form.addRow("Model", self.model.with_buttons())
        self.form.addRow(self.summary)
        self.training.changed.connect(self._on_training)
        self.model.currentIndexChanged.connect(self._describe)
        self.workspace.models_changed.connect(self._describe)
        self._on_training()
        self._describe()

    def fit(self) -> None:
        arguments, layers = self._arguments()
        name = "Model of " + ", ".join((image or labels).name for labels, image in self.training.pairs)

        def done(model: "nsd.Model") -> None:
            self.workspace.add_model(name, model, layers)
            self.say("Fitted. Next, open Segment sequence, which now uses this model.")

        self.start("Fitting\N{HORIZONTAL ELLIPSIS}", lambda: nsd.fit(**arguments), done, inputs=layers)

    def check(self) -> None:
        arguments, layers = self._arguments()
        if overlay := next(filter(None, map(self.workspace.overlay_of, layers)), None):
            if len(arguments["labels"]) > 1:
                raise InputError(f"{overlay.layer.name!r} is a result. To check it, untick the other layers.")
            arguments["labels"] = overlay.snapshot()
        doing = "Checking on held-out frames\N{HORIZONTAL ELLIPSIS}"
        self.start(doing, lambda: nsd.check_model(**arguments).describe(), self.say, inputs=layers)

    def _arguments(self) -> tuple[dict[str, Any], list[Any]]:
        """What a script would pass to `fit`, and the layers in it."""
        if not (pairs := self.training.pairs):
            raise InputError("No labels are ticked. Paint the object in a Labels layer, and tick that layer.")
        labels, images = [own for own, _ in pairs], [image for _, image in pairs if image is not None]
        if 0 < len(images) < len(labels):
            bare = next(own for own, image in pairs if image is None)
            raise InputError(
                f"{bare.name!r} has no image and other layers do. Pick an image for each, or for none."
            )
        names = [self.stretches.names(layer) for layer in labels]
        modes = names if any(names) else self.mode_count.value() or None
        arguments = {"labels": labels, "images": images or None, "modes": modes, "axes": self._axes()}
        if any(map(self.workspace.is_calibrated, images)):
            arguments["labels"], arguments["images"] = map(
                list, zip(*map(self._calibrated, pairs), strict=True)
            )
        return arguments | self.settings.value.to_dict(), labels + images

    def _calibrated(self, pair: tuple[Any, Any]) -> tuple[LabelMovie, Movie]:
        """Labels and their image, with the pixel size and frame interval that Segment sequence shows."""
        labels, movie = as_training_pair(*pair, axes=self._axes())
        return self.workspace.calibrated(labels, pair[1]), self.workspace.calibrated(movie, pair[1])

    def _axes(self) -> str | None:
        return self.axes.text().strip().upper() or None

    def _read(self, layer: Any) -> LabelMovie:
        image = dict(self.training.pairs).get(layer)
        if image is None:
            return as_labels(layer, axes=self._axes())
        return as_training_pair(layer, image, axes=self._axes())[0]

    def _on_training(self) -> None:
        self.stretches.offer([labels for labels, _ in self.training.pairs])
        if self.stretches.table.rowCount():
            self.modes.heading.setChecked(True)

    def _describe(self) -> None:
        self.summary.setText(self.model.value.model.describe() if self.model.value else "")
        self.enable()
