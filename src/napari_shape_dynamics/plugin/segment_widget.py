"""The `Segment sequence` widget."""

from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, Any

from qtpy.QtWidgets import QLineEdit, QSpinBox

from ..data.movie import Movie, as_movie
from ..data.seeds import Seeds, seeded_axes
from ..errors import InputError
from ..settings import SegmentSettings
from .controls import Choice, Fold, SettingsFields, Text, row, wrapped
from .files import Files
from .models import ModelChoice
from .overlay import Overlay
from .panel import Panel
from .placement import current_frame
from .review import ReviewBox, counted, present
from .tasks import job

if TYPE_CHECKING:
    import napari

    from .jobs import Prepared


class SegmentWidget(Panel):
    """From a movie and whatever is painted to a result, and the loop of correcting it."""

    def __init__(self, napari_viewer: "napari.viewer.Viewer") -> None:
        super().__init__(napari_viewer)
        self._movie: Movie | None = None
        self.image = Choice("The movie to outline objects in.")
        self.seeds = Choice(
            "Labels painted on this movie, in one frame or many. They come back unchanged. For Repair, the "
            "labels that another tool made."
        )
        self.model = ModelChoice(self, "From the painted frames")
        self.reading = Text()
        self.segment_button = self.action(
            "Segment", "Outline the objects in every frame, into a new layer.", self.segment
        )
        self.repair_button = self.action(
            "Repair",
            "For labels that are good in most frames: find the frames that do not fit and redo just those, "
            "into a new layer.",
            self.repair,
        )
        self.files = Files(self)
        for name, choice, more in (
            ("Image", self.image, self.files.image_button),
            ("Painted", self.seeds, self.files.labels_button),
            ("Model", self.model, self.model.load_button),
        ):
            more.setMinimumWidth(58)
            self.form.addRow(name, row(choice, more))
        self.form.addRow(self.reading)
        self.form.addRow(row(self.segment_button, self.repair_button))
        self.review = ReviewBox(self)
        self.form.addRow(self.review)
        self.form.addRow(self.status)
        self.form.addRow(self._scope_fields())
        self.form.addRow(self._expert_fields())
        self.image.currentIndexChanged.connect(self._on_image)
        for choice in (self.seeds, self.model, self.level):
            choice.currentIndexChanged.connect(self._read_axes)
        self.axes.textChanged.connect(self._read_axes)
        self.workspace.layers_changed.connect(self._offer_layers)
        self.workspace.said.connect(self.say)
        self.workspace.failed.connect(self.report)
        self._offer_layers()
        self.review.refresh()

    def _scope_fields(self) -> Fold:
        self.first, self.last, self.labels = QSpinBox(), QSpinBox(), QLineEdit()
        self.scope = Fold("Frames and labels")
        for name, field in (("First frame", self.first), ("Last frame", self.last)):
            field.setToolTip(f"The {name.lower()} that Segment and Run again work on.")
            field.valueChanged.connect(self._show_reading)
            take = self.action("Current frame", "Take it from the time slider.", partial(self._take, field))
            self.scope.form.addRow(name, row(field, take))
        self.labels.setPlaceholderText("all")
        self.labels.setToolTip("The labels that Segment and Run again work on, such as 1, 4, 7.")
        self.labels.textChanged.connect(self._show_reading)
        self.scope.form.addRow("Labels", self.labels)
        return self.scope

    def _expert_fields(self) -> Fold:
        self.expert = Fold("Expert settings")
        self.axes = QLineEdit()
        self.axes.setToolTip(
            wrapped("The image's axes, if they were taken wrongly: T, Z, Y, X, and C for channels.")
        )
        self.level = Choice("Which level of a multiscale image to work on.")
        self.probability = Choice(
            "Another tool's chance that each pixel is object, used in place of the model's appearance."
        )
        self.expert.form.addRow("Axes", self.axes)
        self.expert.form.addRow("Resolution", self.level)
        self.expert.form.addRow("Probability", self.probability)
        self.settings = SettingsFields(SegmentSettings, self.form, self.expert.form)
        return self.expert

    def segment(self) -> None:
        image, seed_layer, entry = self.chosen_image(), self.seeds.value, self.model.value
        corrections = _corrections(self._earlier(image, seed_layer, self._movie))
        seeds = seed_layer
        if source := self.workspace.overlay_of(seed_layer):
            seeds = source.snapshot().seeds  # of a result, only the painted frames
        work = job(
            "prepare",
            image,
            entry and entry.model,
            seeds,
            corrections,
            axes=self._axes(),
            level=self.level.value,
            probability=self.probability.value,
            frames=self.chosen_frames(),
            labels=self.chosen_labels(),
            options=self.settings.value.to_dict(),
        )
        inputs = (image, seed_layer, self.probability.value)
        done = partial(self._show, name=f"{image.name} outlines", inputs=inputs, learned=entry is None)
        doing = "Reading the painted frames" if entry else "Learning from the painted frames"
        self.start(f"{doing}\N{HORIZONTAL ELLIPSIS}", work, done, inputs=inputs)

    def repair(self) -> None:
        image, labels = self.chosen_image(), self.seeds.value
        if labels is None:
            raise InputError("There are no labels to repair. Under Painted, pick the other tool's labels.")
        corrections = _corrections(self._earlier(image, labels, self._movie))
        work = job("diagnose", image, labels, corrections, self._axes(), self.settings.value.to_dict())
        inputs = (image, labels)

        def done(made: "Prepared") -> None:
            note = "Every outline fits, so none was changed."
            if made.faults:
                redone = counted(len(made.faults), "outline")
                note = f"Redid {redone}. Layer {labels.name!r} is unchanged: show it to compare."
            self._show(made, f"{labels.name} repaired", inputs, learned=True, note=note)

        self.start("Looking for frames that do not fit\N{HORIZONTAL ELLIPSIS}", work, done, inputs=inputs)

    def stopped(self) -> None:
        self.review.refresh()

    def _show(
        self, made: "Prepared", name: str, inputs: tuple[Any, ...], learned: bool, note: str = ""
    ) -> None:
        image, seed_layer = inputs[:2]
        model = made.result.model

        def add() -> None:
            earlier = self._earlier(image, seed_layer, made.result.movie)
            made.correct(_corrections(earlier))  # the user may have gone on painting
            # They would show through the new layer, also where it is erased.
            for covered in filter(None, (*earlier, self.workspace.overlay_of(seed_layer))):
                for layer in covered.layer, *covered.extras.values():
                    layer.visible = False
            if seed_layer is not None:
                seed_layer.visible = False
            if learned:
                self.workspace.add_model(f"Learned from {seed_layer.name}", model, incidental=True)
            overlay = Overlay(self.viewer, made.result, made.canvas, name, image, seed_layer, made.given)
            overlay.faults = list(made.faults)
            present(self.workspace, overlay)
            track = partial(self.review.run, overlay, made.run, inputs, note, model.notes if learned else ())
            self._after_drawing(track, (*inputs, overlay.layer))

        self.workspace.open_widget("Mode weights")
        self._after_drawing(add, inputs)

    def _after_drawing(self, then: Callable[[], None], inputs: tuple[Any, ...]) -> None:
        """Let the viewer draw first. A new dock, a new layer and a busy worker together make a long pause."""
        self.start(self.message.text(), lambda: None, lambda _: then(), inputs=inputs)

    def _earlier(self, image: Any, seed_layer: Any, movie: Movie | None) -> list[Overlay]:
        """The results of the same layers, read in the same way; the current one last."""
        grid = movie and (movie.axes, movie.shape)
        same = (
            overlay
            for overlay in self.workspace.overlays
            if overlay.image is image
            and overlay.seed_layer is seed_layer
            and (overlay.result.movie.axes, overlay.result.movie.shape) == grid
        )
        return sorted(same, key=lambda overlay: overlay is self.workspace.overlay)

    def chosen_image(self) -> Any:
        if self.image.value is None:
            raise InputError("There is no image layer. Open a movie, or a sample from File > Open Sample.")
        return self.image.value

    def chosen_movie(self) -> Movie:
        """The image with its axes settled as a run would settle them. No pixels are read."""
        image, entry, level = self.chosen_image(), self.model.value, self.level.value or 0
        axes = self._axes() or seeded_axes(image, self.seeds.value, entry and entry.model.ndim, level)
        return as_movie(image, axes=axes, level=level)

    def _axes(self) -> str | None:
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

    def _take(self, field: QSpinBox) -> None:
        field.setValue(current_frame(self.viewer, self.chosen_image(), self.chosen_movie().axes))

    def _offer_layers(self) -> None:
        images = self.workspace.images()
        self.image.offer([(layer.name, layer) for layer in images], self.workspace.likely_image())
        self._offer_for_image()

    def _on_image(self) -> None:
        self.axes.clear()
        self.labels.clear()
        self._offer_for_image(anew=True)
        self.first.setValue(0)
        self.last.setValue(self.last.maximum())

    def _offer_for_image(self, anew: bool = False) -> None:
        """With `anew`, what the user picked for another image is dropped."""
        image, workspace = self.image.value, self.workspace
        labels = [(layer.name, layer) for layer in workspace.labels()]
        self.seeds.offer(
            [("Nothing: search for objects", None), *labels], workspace.likely_seeds(image), anew
        )
        others = [(layer.name, layer) for layer in workspace.images() if layer is not image]
        self.probability.offer([("None", None), *others], None, anew)
        shapes = image.data.shapes if image is not None and image.multiscale else [None]
        levels = [(f"Level {i}: {shape}" if i else "Full", i) for i, shape in enumerate(shapes)]
        self.level.offer(levels, 0, anew)
        self.level.setEnabled(len(levels) > 1)
        self._read_axes()

    def _read_axes(self) -> None:
        self._movie = None
        self.axes.setPlaceholderText("")
        if self.image.value is None:
            self.reading.setText("Open a movie, paint the object in one frame, and press Segment.")
            return
        try:
            self._movie = self.chosen_movie()
        except InputError as error:
            self.reading.setText(f"{error} Type the letters under Axes, below.")
            self.expert.heading.setChecked(True)
            return
        self.axes.setPlaceholderText(self._movie.axes)
        whole = self.last.value() == self.last.maximum()
        for field in (self.first, self.last):
            field.setMaximum(len(self._movie) - 1)
        if whole:
            self.last.setValue(self.last.maximum())
        self._show_reading()

    def _show_reading(self) -> None:
        if (movie := self._movie) is None:
            return
        size = " \N{MULTIPLICATION SIGN} ".join(map(str, movie.shape))
        text = f"Axes {movie.axes}: {counted(len(movie), 'frame')} of {size}."
        if len(movie) > 1 and self.seeds.value is not None and self.seeds.value.ndim == movie.ndim:
            text += f" {self.seeds.value.name!r} is one picture, so it stands for frame 0."
        if (self.first.value(), self.last.value()) != (0, len(movie) - 1):
            text += f" Only frames {self.first.value()} to {self.last.value()}."
        if self.labels.text().strip():
            text += f" Only labels {self.labels.text().strip()}."
        self.reading.setText(text)


def _corrections(overlays: list[Overlay]) -> Seeds:
    """What was painted on any of these results. Where they differ, the later one holds."""
    found: Seeds = {}
    for overlay in overlays:
        for frame, patches in overlay.corrections().items():
            found.setdefault(frame, {}).update(patches)
    return found
