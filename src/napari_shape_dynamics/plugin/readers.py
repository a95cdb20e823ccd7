"""Files into the viewer: movies with their axes and units, models, and saved results."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import napari
import numpy as np
from napari.layers import Image

from .. import io
from ..data.movie import Movie, as_movie
from ..errors import InputError
from .courtesy import warm_up
from .placement import Placement, calibration, shown_axes
from .tasks import wait_for
from .workspace import Workspace

LayerData = tuple[Any, ...]
NO_LAYERS: list[LayerData] = [(None,)]  # how a reader tells napari that it succeeded without any


def get_reader(path: str | list[str]) -> Callable[[str], list[LayerData]] | None:
    if not isinstance(path, str):
        return None
    if path.lower().endswith(".npz"):
        return _read_archive
    return lambda path: [wait_for(lambda: read_layer(path))]


def read_layer(path: str | Path) -> LayerData:
    """`movie_layer` of a file. This is slow, for a worker thread."""
    warm_up(Image)
    source = io.open_file(path)
    try:
        return movie_layer(as_movie(source))
    except InputError:
        # The axes are in doubt. They stay unnamed, for the labels or the user to settle.
        data, options, kind = movie_layer(as_movie(source, axes=next(iter(source.readings), None)))
        del options["axis_labels"]
        return data, options, kind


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
    if axes == movie.axes:
        # napari would show 8 bits from 0 to 255, in which dim footage is black.
        values = np.nan_to_num(movie.frame(len(movie) // 2), posinf=0, neginf=0)
        if (low := float(values.min())) < (high := float(values.max())):
            options["contrast_limits"] = low, high
    if axes == movie.label_axes:
        options |= Placement(movie).options()
    return movie.data, options, "image"


def open_movie(viewer: napari.Viewer) -> None:
    """The File menu's way to open what other readers would open without axes and units."""
    widget = Workspace.of(viewer).open_widget("Segment sequence")
    widget.attempt(widget.files.ask_for_movie)


def _read_archive(path: str) -> list[LayerData]:
    """A model or a result. It loads in the background, and a file that is neither is refused there."""
    widget = Workspace.of(napari.current_viewer()).open_widget("Segment sequence")
    widget.attempt(widget.files.open_archive, Path(path))
    return NO_LAYERS
