"""Whatever the user hands in, as one type: axes, calibration, and frames that are read when asked for."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from ..errors import InputError
from ..runtime.threads import checkpoint
from . import axes as ax
from .geometry import Geometry, calibrated_as, check_same_grid, geometry_of
from .limits import MAX_OBJECTS, check_objects
from .patch import Patch, bounds, relative
from .smoothed import sharpened
from .source import FROM_FILE, Calibration, Source, as_source


@dataclass(frozen=True, eq=False)
class _Pixels(Geometry):
    data: Any = None

    def labels(self, data: Any) -> "LabelMovie":
        """An array of `label_shape` as labels with this geometry."""
        return LabelMovie(**vars(self.label_geometry), data=data)

    def _read(self, t: int) -> np.ndarray:
        """Frame `t` as (C, *shape); a view if `data` is a numpy array."""
        length, index, order = self._layout
        if not 0 <= t < length:
            raise IndexError(f"{self.name!r} has no frame {t}")
        values = np.asarray(self.data[tuple([t if at is None else at for at in index])])
        if not values.dtype.isnative:
            values = values.astype(values.dtype.newbyteorder("="))
        return (values if "C" in self.axes else values[None]).transpose(order)

    @cached_property
    def _layout(self) -> tuple[int, list[int | slice | None], list[int]]:
        """The number of frames, the index of one with None for its number, and the order of its axes."""
        wanted = "C" + self.space_axes
        kept = [a for a in "C" * ("C" not in self.axes) + self.axes if a in wanted]
        index = [None if a == "T" else slice(None) if a in wanted else 0 for a in self.axes]
        return len(self), index, [kept.index(a) for a in wanted]


@dataclass(frozen=True, eq=False)
class Movie(_Pixels):
    """Images over time. `data` is the user's own array, which is never copied whole or written to."""

    @cached_property
    def channels(self) -> int:
        """Not counting alpha: the last of four trailing channels, if most of the first frame is opaque."""
        count = ax.sizes(self.axes, self.source_shape)["C"]
        if count != 4 or not self.axes.endswith("C"):
            return count
        last = self._read(0)[3]
        opaque = np.iinfo(last.dtype).max if last.dtype.kind in "iu" else 1
        return 3 if np.mean((last == opaque) | (last == 255)) > 0.5 else 4

    def frame(self, t: int) -> np.ndarray:
        """(C, *shape), in the source's type."""
        return self._read(t)[: self.channels]


@dataclass(frozen=True, eq=False)
class LabelMovie(_Pixels):
    """Object ids over time, with 0 for none. Channels are `colours`, or else copies to paint in."""

    colours: bool = False
    place: Callable[[Geometry], Source] | None = None  # as in `Source`

    def frame(self, t: int) -> np.ndarray:
        """Integers of `shape`. Each colour of an RGB mask is an id."""
        values = self._read(t)
        if values.dtype.kind == "f":
            whole = np.isfinite(values) & (values == np.floor(values)) & (np.abs(values) < 2.0**63)
            if not whole.all():
                raise InputError(
                    f"Frame {t} of {self.name!r} has the value {values[~whole][0]}, so it does not hold "
                    "labels. Give whole numbers: threshold a probability map first."
                )
            values = values.astype(np.int64)
        elif values.dtype.kind == "b":
            values = values.astype(np.uint8)
        ids = values[0] if len(values) == 1 else _colour_ids(values) if self.colours else values.max(axis=0)
        return sharpened(ids, self.colours, f"Frame {t} of {self.name!r}")

    def objects(self, t: int) -> dict[int, Patch]:
        """The objects of frame `t`, by rising id."""
        checkpoint()
        from scipy.ndimage import find_objects  # slow to import

        frame = self.frame(t)
        box = bounds(frame)
        numbers = frame[box]
        if not numbers.size:
            return {}
        if numbers.min() < 0:
            raise InputError(
                f"Frame {t} of {self.name!r} has the id {numbers.min()}. Use 0 for the background and "
                "positive ids for objects."
            )
        ids = None
        if numbers.max() > MAX_OBJECTS:  # find_objects takes memory in proportion to the largest id
            ids = np.union1d(numbers[numbers != 0], np.zeros(1, numbers.dtype))
            check_objects(self.name, t, len(ids) - 1)
            numbers = np.searchsorted(ids, numbers)
        outside = tuple(slice(-s.start, None) for s in box)
        return {
            n if ids is None else int(ids[n]): Patch(relative(own, outside), numbers[own] == n)
            for n, own in enumerate(find_objects(numbers), 1)
            if own is not None
        }


def _colour_ids(colours: np.ndarray) -> np.ndarray:
    """A grey's id is its level, and other colours follow from 256, so ids agree between frames and files."""
    red, green, blue = colours[:3].astype(np.int64)
    ids = np.where((red == green) & (green == blue), red, 256 + (red << 16) + (green << 8) + blue)
    return ids * (colours[3] > 0) if len(colours) == 4 else ids


def as_movie(
    data: Any,
    *,
    axes: str | None = None,
    spacing: Any = None,
    like: Geometry | ax.Shape | None = None,
    ndim: int | None = None,
    level: int = 0,
    name: str = "images",
) -> Movie:
    """An array, multiscale list, layer or opened file as a `Movie`.

    Parameters
    ----------
    axes : str, optional
        Overrides what the data says. Without either, `like`, `ndim` and then the shape decide.
    spacing : float or sequence of float, optional
        Pixel size along ([Z,] Y, X).
    like : movie or tuple of int, optional
        A movie that this has to match, or the shape of one frame's labels.
    ndim : int, optional
        Whether frames are expected to be 2D or 3D.
    """
    if isinstance(data, Movie) and axes in (None, data.axes):
        movie = data.calibrated(spacing)
    else:
        source = source_of(data, name, level)
        readings = source.readings
        if isinstance(like, Geometry):
            readings, ndim = (
                ax.matching(readings, source.shape, (len(like), *like.shape)) or readings,
                like.ndim,
            )
        elif like is not None:
            readings = [a for a in readings if ax.fits(like, a, source.shape, "TC")] or readings
        geometry = geometry_of(source, axes or source.choose(readings, ndim), spacing)
        movie = Movie(**vars(geometry), data=source.data)
    if isinstance(like, Geometry):
        check_same_grid(like, movie)
    return movie


def as_labels(
    data: Any,
    *,
    axes: str | None = None,
    spacing: Any = None,
    like: Geometry | None = None,
    name: str = "labels",
) -> LabelMovie:
    """As `as_movie`, for labels. With `like` they have to be on its grid, and take its calibration."""
    data = data if like is None else placed(data, like)
    if isinstance(data, LabelMovie) and axes in (None, data.axes):
        labels = data.calibrated(spacing)
    else:
        source = source_of(data, name)
        if axes and len(axes) > len(source.shape):
            axes = axes.upper().replace("C", "")  # they are the image's
        geometry = geometry_of(source, axes or _label_axes(source, like), spacing)
        colours = _are_colours(source, geometry.axes)
        labels = LabelMovie(**vars(geometry), data=source.data, colours=colours, place=source.place)
    if like is None:
        return labels
    check_same_grid(labels, like)
    return calibrated_as(labels, like)


def as_training_pair(
    labels: Any, images: Any, *, axes: str | None = None, spacing: Any = None, name: str = "labels"
) -> tuple[LabelMovie, Movie]:
    """Labels and the images they were painted on, each settling the other's axes. `axes` are the images'."""
    if not (axes or (isinstance(labels, LabelMovie) and isinstance(images, Movie))):
        painted, source = source_of(labels, name), source_of(images, "images")
        own = _label_readings(painted)
        alone = painted.choose(own) if own else "_"
        wanted = ax.extent(alone, painted.shape) if own else ()
        readings = ax.matching(source.readings, source.shape, wanted)
        if not readings or ax.extent(readings[0], source.shape) != wanted:
            readings = [
                a for a in source.readings if ax.fits(painted.shape, a, source.shape, "C")
            ] or readings
        axes = source.choose(readings or source.readings, max(2, len(wanted) - 1))
    movie = as_movie(images, axes=axes, spacing=spacing)
    paired = as_labels(labels, like=movie, spacing=spacing, name=name)
    return paired, calibrated_as(movie, paired)


def placed(labels: Any, movie: Geometry) -> Any:
    """Labels that say where they belong, laid on `movie`. Any others as they are."""
    return labels.place(movie) if isinstance(labels, Source | LabelMovie) and labels.place else labels


def source_of(data: Any, name: str, level: int = 0) -> Source:
    """`as_source`, also for a movie."""
    if not isinstance(data, _Pixels):
        return as_source(data, name, level)
    steps: Calibration = {a: (step, data.unit) for a, step in zip(data.space_axes, data.spacing, strict=True)}
    steps["T"] = data.interval or 1.0, data.time_unit
    same = ("transform", "path", "world_units", "times", "numbers", "affine", "series", "notes")
    origin = dict(zip(data.space_axes, data.origin or (), strict=False))
    return Source(
        data.data, data.name, data.axes, steps, origin=origin, **{n: getattr(data, n) for n in same}
    )


def layer_metadata(movie: Geometry) -> dict[str, Any]:
    """For a layer of `movie`, so that it is read back with its file, its series and its frame times."""
    about = {name: getattr(movie, name) for name in ("numbers", "affine", "series", "notes")}
    about["times"] = None if movie.times is None or not movie.interval else movie.times / movie.interval
    about["origin"] = dict(zip(movie.space_axes, movie.origin or (), strict=False))
    return {"path": movie.path, FROM_FILE: about}


def _are_colours(source: Source, axes: str) -> bool:
    """Whether labels are RGB. The only other channels allowed are those of a layer made to match an image."""
    count = ax.sizes(axes, source.shape)["C"]
    if count == 1 or (source.transform is not None and len(source.transform) > len(axes)):
        return False
    if count not in (3, 4) or not axes.endswith("C"):
        raise InputError(
            f"Labels {source.name!r} have shape {source.shape} and axes {axes}, so {count} channels. "
            "Give one channel, or other axes."
        )
    return True


def _label_readings(source: Source) -> list[str]:
    shape = source.shape
    return [
        a
        for a in source.readings
        if ax.sizes(a, shape)["C"] == 1 or "C" in source.known or (a.endswith("C") and shape[-1] in (3, 4))
    ]


def _label_axes(source: Source, like: Geometry | None) -> str:
    readings = _label_readings(source)
    if like is None:
        return source.choose(readings)
    wanted = (len(like), *like.shape)
    if source.known in readings and ax.extent(source.known, source.shape) == wanted:
        return source.known
    if source.transform is not None and source.shape == like.source_shape:
        return like.axes  # as napari makes a new labels layer, with the image's channels
    borrowed = ax.borrowed(source.shape, like.label_axes, like.label_shape)
    return borrowed or source.choose(ax.matching(readings, source.shape, wanted) or readings)
