"""Files into the viewer: movies with their axes and units, masks, models, and saved results."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import napari
import numpy as np
from napari.layers import Image
from qtpy.QtWidgets import QApplication, QInputDialog, QWidget

from .. import io
from ..data.geometry import Geometry
from ..data.movie import Movie, as_labels, as_movie, layer_metadata
from ..errors import InputError
from .placement import Placement, calibration, shown_axes
from .tasks import job, wait_for, warm_up
from .workspace import Workspace

LayerData = tuple[Any, ...]
NO_LAYERS: list[LayerData] = [(None,)]  # how a reader tells napari that it succeeded without any
# Medical tools save masks in the same formats as images, and often as floats.
MAY_BE_MASKS = (*io.names.NIFTIS, *io.names.READERS["itk"])
# In a mask, at least this share of the objects' pixels have the value of the pixel beside them.
EVEN_SHARE = 0.8


def get_reader(path: str | list[str]) -> Callable[[str], list[LayerData]] | None:
    if not isinstance(path, str):
        return None
    if path.lower().endswith(".npz"):
        return _read_archive if io.archive_kind(path) else None
    return _read_dropped


def _read_dropped(path: str) -> list[LayerData]:
    viewer = napari.current_viewer()
    images = [layer for layer in viewer.layers if isinstance(layer, Image)] if viewer else []
    try:
        return [wait_for(lambda: _mask_layer(path, images) or read_layer(path))]
    except io.SeveralSeries as several:
        if not isinstance(QApplication.instance(), QApplication):
            raise
        series = ask_for_series(QApplication.activeWindow(), Path(path), several.names)
    return NO_LAYERS if series is None else [wait_for(lambda: read_layer(path, series))]


def ask_for_series(parent: QWidget | None, path: Path, names: Sequence[str]) -> int | None:
    """Which of a file's positions, scenes or wells to open; None if the user cancels."""
    items = [f"{number}: {name}" for number, name in enumerate(names)]
    question = f"This holds {len(names)} positions, scenes or wells. Which one is to be opened?"
    item, accepted = QInputDialog.getItem(parent, path.name, question, items, 0, False)
    return items.index(item) if accepted else None


def read_layer(path: str | Path, series: int | None = None) -> LayerData:
    """`movie_layer` of a file. This is slow, for a worker thread."""
    warm_up(Image)
    source = io.open_file(path, series=series)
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
    origin = dict(zip(movie.space_axes, movie.origin or (), strict=False))
    options = {
        "name": io.names.stem(movie.name) + ("" if movie.series is None else f" series {movie.series}"),
        "rgb": axes != movie.axes,
        "scale": scale,
        "translate": [origin.get(axis, 0.0) for axis in axes],
        "units": units,
        "axis_labels": tuple(axes.lower()),
        "metadata": layer_metadata(movie),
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


def _mask_layer(path: str, images: list[Any]) -> LayerData | None:
    """The file as a Labels layer, if it holds a mask. It lies on the last of `images` that it fits."""
    if not io.names.has_suffix(path, MAY_BE_MASKS):
        return None
    source = io.open_file(path, labels=True)
    try:
        labels = as_labels(source)
        first = next((frame for frame in map(labels.frame, range(len(labels))) if frame.any()), None)
    except InputError:
        return None
    if first is None or first.min() != 0:
        return None
    if (first[..., 1:] == first[..., :-1])[first[..., 1:] > 0].sum() < EVEN_SHARE * np.count_nonzero(first):
        return None
    movie: Geometry = labels
    image = None
    for layer in reversed(images):
        try:
            as_labels(source, like=(candidate := as_movie(layer)))
        except InputError:
            continue
        movie, image = candidate, layer
        break
    place = Placement(movie, image)
    options = {"name": io.names.stem(path), "metadata": {"path": source.path}, **place.options()}
    return job("labels_on", place, Path(path))(), options, "labels"


def _read_archive(path: str) -> list[LayerData]:
    """A model or a result. It loads in the background."""
    widget = Workspace.of(napari.current_viewer()).open_widget("Segment sequence")
    widget.attempt(widget.files.open_archive, Path(path))
    return NO_LAYERS
