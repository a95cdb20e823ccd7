"""Opening movies, labels, models and results from the `Segment sequence` widget."""

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from .. import io
from .controls import ask_for_folder, ask_to_open
from .inputs import MoviePanel
from .overlay import Overlay
from .placement import Placement
from .readers import LayerData, ask_for_series, movie_layer, read_layer
from .tasks import job
from .workspace import Workspace

if TYPE_CHECKING:
    from ..results.result import Result
    from .canvas import Canvas

PICTURES = " ".join(f"*{suffix}" for suffix in io.names.SUFFIXES)


class Files:
    def __init__(self, panel: MoviePanel) -> None:
        self._panel = panel
        self.image_button = panel.menu(
            "Open",
            "Open a movie with its axes and units, or a result that you saved.",
            {
                "Movie file\N{HORIZONTAL ELLIPSIS}": self.ask_for_movie,
                "Folder of frames, or Zarr\N{HORIZONTAL ELLIPSIS}": lambda: self.ask_for_movie(folder=True),
                "Saved result\N{HORIZONTAL ELLIPSIS}": self._ask_for_result,
            },
        )
        self.labels_button = panel.menu(
            "Add",
            "Add a Labels layer that lies exactly on the image.",
            {
                "Empty layer to paint on": lambda: self.add_labels(None),
                "Labels from a file\N{HORIZONTAL ELLIPSIS}": lambda: self._ask_for_labels(False),
                "Labels from a folder, or Zarr\N{HORIZONTAL ELLIPSIS}": lambda: self._ask_for_labels(True),
            },
        )

    def offer(self, title: str, act: Callable[[], Any]) -> None:
        """Add to the things that Open lists."""
        if menu := self.image_button.menu():
            menu.addAction(title, partial(self._panel.attempt, act))

    def ask_for_movie(self, folder: bool = False) -> None:
        panel = self._panel

        def done(layer: LayerData) -> None:
            data, options, _ = layer
            panel.image.pick(panel.viewer.add_image(data, **options))
            panel.say("")

        if path := self._ask("Open a movie", folder):
            self._open(path, lambda series: read_layer(path, series), done)

    def add_labels(self, path: Path | None) -> None:
        """Labels from a file, or empty ones, on the grid of the chosen image."""
        panel = self._panel
        image, movie = panel.chosen_image(), panel.chosen_movie()
        place = Placement(movie, image)

        def done(data: Any) -> None:
            name = io.names.stem(path) if path else f"{image.name} painted"
            layer = panel.viewer.add_labels(
                data, name=name, metadata={"path": str(path)} if path else {}, **place.options()
            )
            panel.seeds.pick(layer)
            panel.say("" if path else "Paint each object whole, with a label of its own. Then press Segment.")
            if not path:
                layer.mode = "paint"

        if path:
            self._open(path, lambda series: job("labels_on", place, path, series)(), done, [image])
        else:
            panel.start(
                "Adding labels\N{HORIZONTAL ELLIPSIS}", job("labels_on", place, None), done, inputs=[image]
            )

    def _open(
        self,
        path: Path,
        read: Callable[[int | None], Any],
        done: Callable[[Any], None],
        inputs: Sequence[Any] = (),
    ) -> None:
        """Call `read` with a series in the background, and first ask for one if the file needs it."""
        panel, doing = self._panel, f"Opening {path.name}\N{HORIZONTAL ELLIPSIS}"

        def attempt() -> Any:
            try:
                return read(None)
            except io.SeveralSeries as several:
                return several

        def answered(value: Any) -> None:
            if not isinstance(value, io.SeveralSeries):
                done(value)
            elif (series := ask_for_series(panel, path, value.names)) is None:
                panel.say("")
            else:
                panel.start(doing, lambda: read(series), done, inputs=inputs)

        panel.start(doing, attempt, answered, inputs=inputs)

    def open_archive(self, path: Path) -> None:
        """Load a model, or reopen a result with its plot and its painted frames."""
        panel = self._panel
        if io.archive_kind(path) != "result":
            panel.model.load(path)
            return

        def done(opened: tuple["Result", "Canvas", Any]) -> None:
            result, canvas, image = opened
            show_result(panel.workspace, result, canvas, image if image in panel.viewer.layers else None)
            panel.say(f"Reopened {path.name}. {missing_movie(result)}".strip())

        work = job("reopen", path, panel.workspace.images())
        panel.start(f"Reopening {path.name}\N{HORIZONTAL ELLIPSIS}", work, done)

    def _ask_for_labels(self, folder: bool) -> None:
        self._panel.chosen_movie()
        if path := self._ask("Open labels", folder):
            self.add_labels(path)

    def _ask_for_result(self) -> None:
        if path := ask_to_open(self._panel, "Reopen a result", "Results (*.npz)"):
            self.open_archive(path)

    def _ask(self, title: str, folder: bool) -> Path | None:
        if folder:
            return ask_for_folder(self._panel, title)
        return ask_to_open(self._panel, title, f"Movies ({PICTURES});;All files (*)")


def missing_movie(result: "Result") -> str:
    """What to tell the user if a reopened result has no pixels to track in."""
    if io.has_pixels(result.movie):
        return ""
    return f"Its movie, {result.movie.name!r}, was not found: to track again, pick it as Image."


def show_result(
    workspace: Workspace, result: "Result", canvas: "Canvas", image: Any, labels: Any = None
) -> Overlay:
    """Add a result that was not made in this viewer, with its model and, if `image` is None, its movie.

    `labels` is the layer that it was measured on, if it was. Then no movie is added.
    """
    if image is None and labels is None and io.has_pixels(result.movie):
        data, options, _ = movie_layer(result.movie)
        image = workspace.viewer.add_image(data, **options)
    name = io.names.stem(result.movie.name) if image is None else image.name
    if labels is not None:
        name = labels.name
    overlay = Overlay(workspace.viewer, result, canvas, f"{name} outlines", image, None, {})
    overlay.seed_layer = overlay.layer
    if labels is None or all(entry.model is not result.model for entry in workspace.models):
        workspace.add_model_of(overlay, f"Model of {name}", incidental=labels is not None)
    workspace.add_overlay(overlay)
    workspace.layers_changed.emit()  # its layer can now be offered as seeds
    for widget in "Segment sequence", "Mode weights":
        workspace.open_widget(widget)
    return overlay
