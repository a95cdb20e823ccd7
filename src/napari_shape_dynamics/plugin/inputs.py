"""The fields that say what to segment: the movie, what is painted, the model, and how they are read."""

from functools import partial
from typing import Any

from napari.layers import Labels
from qtpy.QtWidgets import QLineEdit, QSpinBox

from .. import io
from ..data.geometry import Geometry, calibrated_as
from ..data.movie import Movie, as_movie
from ..data.seeds import seeded_axes
from ..errors import InputError
from ..settings import SegmentSettings
from .calibration import CalibrationFields
from .controls import Choice, Fold, SettingsFields, Text, counted, row, wrapped
from .models import ModelChoice
from .overlay import Overlay
from .panel import Panel
from .placement import current_frame


class MoviePanel(Panel):
    """It makes the fields and keeps them in step with the layers. A subclass lays them out."""

    def __init__(self, viewer: Any) -> None:
        super().__init__(viewer)
        self.movie: Movie | None = None  # `chosen_movie`, if that can be settled
        self.image = Choice("The movie to outline objects in.")
        self.seeds = Choice(
            "Where the objects are, in one frame or many: painted labels, which come back unchanged, or a "
            "layer of points or shapes. For Repair, the labels that another tool made."
        )
        self.model = ModelChoice(self, "From the painted frames")
        self.reading = Text()
        self.calibration = CalibrationFields()
        self.scope, self.other_tools, self.expert = self._scope(), self._other_tools(), self._expert()
        self.settings = SettingsFields(SegmentSettings, self.expert.form)
        self.image.currentIndexChanged.connect(self._on_image)
        for choice in (self.seeds, self.model, self.level):
            choice.currentIndexChanged.connect(self._read_axes)
        self.probability.currentIndexChanged.connect(lambda: self.enable())
        self.candidates.activated.connect(lambda: self._offer_for_image())
        self.axes.textChanged.connect(self._read_axes)
        self.calibration.edited.connect(partial(self.attempt, self._calibrate))
        for field in self.calibration.findChildren(QLineEdit):
            field.returnPressed.connect(self.setFocus)  # so that the next key takes a tool, and is not typed
        self.workspace.layers_changed.connect(self.offer_layers)
        for signal in (self.workspace.result_changed, self.workspace.overlay_changed):
            signal.connect(self._show_calibration)

    def chosen_image(self) -> Any:
        if self.image.value is None:
            raise InputError("There is no image layer. Open a movie, or a sample from File > Open Sample.")
        return self.image.value

    def chosen_movie(self) -> Movie:
        """The image with its axes and calibration settled as a run would settle them. No pixels are read."""
        image, entry, level = self.chosen_image(), self.model.value, self.level.value or 0
        axes = self.chosen_axes() or seeded_axes(
            image, self.painted_labels(), entry and entry.model.ndim, level
        )
        return self.workspace.calibrated(as_movie(image, axes=axes, level=level), image)

    def painted_labels(self) -> Any:
        """The layer under Painted, if it is a Labels layer."""
        return self.seeds.value if isinstance(self.seeds.value, Labels) else None

    def chosen_axes(self) -> str | None:
        return self.axes.text().strip().upper() or None

    def chosen_frames(self) -> range | None:
        first, last = self.first.value(), self.last.value()
        if first > last:
            raise InputError(f"The first frame, {first}, comes after the last, {last}. Swap them.")
        return None if (first, last) == (0, self.last.maximum()) else range(first, last + 1)

    def chosen_labels(self) -> list[int] | None:
        words = self.labels.text().replace(",", " ").split()
        if not all(word.isdecimal() for word in words):
            raise InputError(
                f"Labels is {self.labels.text()!r}. Give numbers such as 1, 4, 7, or leave it empty."
            )
        return [int(word) for word in words] or None

    def recipe(self) -> tuple[Any, ...]:
        """The choices that a result cannot take in afterwards. If one changes, it takes a new result."""
        choices = self.model, self.image, self.seeds, self.level, self.probability, self.candidates
        return (*(choice.value for choice in choices), self.movie and self.movie.axes)

    def is_current(self, overlay: Overlay) -> bool:
        """Whether Segment would start from what `overlay` started from."""
        if overlay.image is not self.image.value and overlay.image is not None:
            return False
        recipe = self.recipe()
        if (
            overlay.recipe
            and (entry := self.model.value)
            and entry.of_result
            and overlay.layer in entry.layers
        ):
            recipe = (overlay.recipe[0], *recipe[1:])  # the result's own model is no other choice
        return overlay.recipe in (None, recipe) and not overlay.seeds_changed

    def result_in_hand(self) -> Overlay | None:
        """The result that a correction now would be meant for."""
        workspace, overlay = self.workspace, self.workspace.overlay
        if overlay and (self.viewer.layers.selection.active is overlay.layer or self.is_current(overlay)):
            return overlay
        return workspace.overlay_of(self.seeds.value)

    def find_pixels(self, overlay: Overlay) -> None:
        """Give a reopened result whose movie was not found the image that is chosen now."""
        if not io.has_pixels(saved := overlay.result.movie):
            image = self.chosen_image()
            found = as_movie(image, like=saved.geometry)
            overlay.result.movie, overlay.image = calibrated_as(found, saved), image

    def offer_layers(self) -> None:
        images = self.workspace.images()
        self.image.offer([(layer.name, layer) for layer in images], self.workspace.likely_image())
        self._offer_for_image()

    def enable(self) -> None:
        super().enable()
        self.calibration.setEnabled(not any(overlay.running for overlay in self.workspace.overlays))

    def _scope(self) -> Fold:
        self.first, self.last, self.labels = QSpinBox(), QSpinBox(), QLineEdit()
        fold = Fold("Only some frames or objects")
        for name, field in (("First frame", self.first), ("Last frame", self.last)):
            field.setToolTip(f"The {name.lower()} that Segment and Track again work on.")
            field.valueChanged.connect(self._show_reading)
            take = self.action("Current frame", "Take it from the time slider.", partial(self._take, field))
            fold.form.addRow(name, row(field, take))
        self.labels.setPlaceholderText("all")
        self.labels.setToolTip("The labels that Segment and Track again work on, such as 1, 4, 7.")
        self.labels.textChanged.connect(self._show_reading)
        fold.form.addRow("Labels", self.labels)
        return fold

    def _other_tools(self) -> Fold:
        fold = Fold("Help from another tool")
        self.candidates = Choice(
            "Masks that Cellpose, StarDist or another tool made frame by frame. They are linked into tracks "
            "and a lineage, and mended where they do not fit."
        )
        self.probability = Choice(
            "Another tool's chance that each pixel is object, used in place of the model's appearance."
        )
        fold.form.addRow("Masks", self.candidates)
        fold.form.addRow("Probability", self.probability)
        return fold

    def _expert(self) -> Fold:
        fold = Fold("Expert settings")
        self.axes = QLineEdit()
        self.axes.setToolTip(
            wrapped("The image's axes, if they were taken wrongly: T, Z, Y, X, and C for channels.")
        )
        self.level = Choice("Which level of a multiscale image to work on.")
        fold.form.addRow("Axes", self.axes)
        fold.form.addRow("Resolution", self.level)
        return fold

    def _take(self, field: QSpinBox) -> None:
        field.setValue(current_frame(self.viewer, self.chosen_image(), self.chosen_movie().axes))

    def _on_image(self) -> None:
        if self.task is None and not self.explains_a_stop:
            self.say("")  # it was about another movie
        self.axes.clear()
        self.labels.clear()
        self._offer_for_image(anew=True)
        self._show_calibration(another=True)
        self.first.setValue(0)
        self.last.setValue(self.last.maximum())

    def _offer_for_image(self, anew: bool = False) -> None:
        """With `anew`, what the user picked for another image is dropped."""
        image, workspace = self.image.value, self.workspace
        masks = [(layer.name, layer) for layer in workspace.labels() if not workspace.overlay_of(layer)]
        self.candidates.offer([("None", None), *masks], None, anew)
        seeds = [
            (layer.name, layer) for layer in workspace.seed_layers() if layer is not self.candidates.value
        ]
        likely = workspace.likely_seeds(image, apart_from=self.candidates.value)
        self.seeds.offer([("Nothing yet", None), *seeds], likely, anew)
        others = [(layer.name, layer) for layer in workspace.images() if layer is not image]
        self.probability.offer([("None", None), *others], None, anew)
        shapes = image.data.shapes if image is not None and image.multiscale else [None]
        levels = [(f"Level {i}: {shape}" if i else "Full", i) for i, shape in enumerate(shapes)]
        self.level.offer(levels, 0, anew)
        self.level.setEnabled(len(levels) > 1)
        self._read_axes()

    def _read_axes(self) -> None:
        self.movie, problem = None, ""
        try:
            self.movie = self.image.value and self.chosen_movie()
        except InputError as error:
            problem = f"{error} Type the letters under Axes, below."
            self.expert.heading.setChecked(True)
        self.reading.setText(problem)
        self.axes.setPlaceholderText("" if self.movie is None else self.movie.axes)
        if self.movie is not None:
            whole = self.last.value() == self.last.maximum()
            for field in (self.first, self.last):
                field.setMaximum(len(self.movie) - 1)
            if whole:
                self.last.setValue(self.last.maximum())
            if (seeds := self.painted_labels()) and not self.workspace.overlay_of(seeds):
                self.workspace.autosave.watch_painted(seeds, self.movie)
        self._show_reading()
        self._show_calibration()
        self.enable()

    def _show_reading(self) -> None:
        if (movie := self.movie) is None:
            return
        size = " \N{MULTIPLICATION SIGN} ".join(map(str, movie.shape))
        text = f"Axes {movie.axes}: {counted(len(movie), 'frame')} of {size}."
        if len(movie) > 1 and self.seeds.value is not None and self.seeds.value.ndim == movie.ndim:
            text += f" {self.seeds.value.name!r} is one picture, so it stands for frame 0."
        if (self.first.value(), self.last.value()) != (0, len(movie) - 1):
            text += f" Only frames {self.first.value()} to {self.last.value()}."
        if self.labels.text().strip():
            text += f" Only labels {self.labels.text().strip()}."
        self.reading.setText(" ".join([text, *movie.notes]))

    def _calibrated_movie(self) -> Geometry | None:
        """What the calibration fields are about: the chosen movie, or a result that has none."""
        if self.movie is not None:
            return self.workspace.calibrated(self.movie, self.image.value)
        overlay = self.workspace.overlay
        return overlay.result.movie if overlay and overlay.image is self.image.value else None

    def _show_calibration(self, another: bool = False) -> None:
        self.calibration.show_movie(self._calibrated_movie(), another)

    def _calibrate(self, read: Any) -> None:
        if (movie := self._calibrated_movie()) is not None:
            self.workspace.calibrate(self.image.value, movie, **read())
            self.say("")
            self._show_calibration()
