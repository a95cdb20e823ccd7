"""Files into the viewer: movies with their axes and units, models, and saved results."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import napari

from .. import io
from ..movie import Movie
from .placement import Placement, calibration, shown_axes
from .workspace import Workspace

LayerData = tuple[Any, ...]
NO_LAYERS: list[LayerData] = [(None,)]  # how a reader tells napari that it succeeded without any


def get_reader(path: str | list[str]) -> Callable[[str], list[LayerData]] | None:
    if not isinstance(path, str):
        return None
    if path.lower().endswith(".npz"):
        return _read_archive
    return (lambda path: [movie_layer(io.read_movie(path))]) if io.is_time_series(path) else None


def movie_layer(movie: Movie) -> LayerData:
    """A movie as napari's (data, options, type). Its frames are read as they are shown."""
    axes = shown_axes(movie)
    scale, units = calibration(movie, axes)
    options = {
        "name": io.names.stem(movie.name),
        "rgb": axes != movie.axes,
        "scale": scale,
        "units": units,
        "axis_labels": tuple(axes.lower()),
        "metadata": {"path": movie.path},
    }
    if axes == movie.label_axes:
        options |= Placement(movie).options()
    return movie.data, options, "image"


def open_movie(viewer: napari.Viewer) -> None:
    """The File menu's way to open what other readers would open without axes and units."""
    Workspace.of(viewer).open_widget("Segment sequence").files.ask_for_movie()


def _read_archive(path: str) -> list[LayerData]:
    """A model or a result. It loads in the background, and a file that is neither is refused there."""
    widget = Workspace.of(napari.current_viewer()).open_widget("Segment sequence")
    widget.attempt(widget.files.open_archive, Path(path))
    return NO_LAYERS
