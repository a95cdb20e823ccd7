"""Whatever the user hands in, as one type: axes, calibration, and frames that are read when asked for."""

import itertools
from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Any

import numpy as np

from . import axes as ax
from .errors import InputError
from .limits import MAX_OBJECTS, check_objects, check_size
from .patch import Box, Patch, bounds, relative
from .source import Source, as_source
from .units import MICROMETRES, SECONDS

# Two layers are on one grid if no corner of theirs is further apart than this, in pixels.
GRID_TOLERANCE = 0.25


@dataclass(frozen=True, eq=False)
class Geometry:
    """All that is known of a movie but its pixels.

    Attributes
    ----------
    axes, source_shape
        As the user has them, such as "TYXC" and (80, 240, 320, 3).
    spacing : tuple of float
        The size of a pixel along ([Z,] Y, X), in `unit`.
    interval : float or None
        From one frame to the next, in `time_unit`.
    transform : np.ndarray or None
        For a layer, its homogeneous matrix from indices along `label_axes` to the world.
    """

    name: str
    axes: str
    source_shape: ax.Shape
    spacing: tuple[float, ...]
    unit: str | None = None
    interval: float | None = None
    time_unit: str | None = None
    transform: np.ndarray | None = None

    def __len__(self) -> int:
        return ax.sizes(self.axes, self.source_shape)["T"]

    @cached_property
    def shape(self) -> ax.Shape:
        """([Z,] Y, X). A single plane is 2D."""
        return ax.spatial(self.axes, self.source_shape)

    @property
    def ndim(self) -> int:
        return len(self.shape)

    @property
    def space_axes(self) -> str:
        return "ZYX"[-self.ndim :]

    @property
    def pixel_um(self) -> float | None:
        """Micrometres in one `unit`."""
        return MICROMETRES[self.unit] if self.unit else None

    @property
    def interval_s(self) -> float | None:
        return self.interval * SECONDS[self.time_unit] if self.interval and self.time_unit else None

    @property
    def label_axes(self) -> str:
        """The axes of labels for this movie: its own, less channels."""
        return self.axes.replace("C", "")

    @property
    def label_shape(self) -> ax.Shape:
        return ax.without(self.axes, self.source_shape, "C")

    @property
    def geometry(self) -> "Geometry":
        """This, without any pixels."""
        return Geometry(**{item.name: getattr(self, item.name) for item in fields(Geometry)})

    def index(self, t: int, box: Box | None = None) -> tuple[int | slice, ...]:
        """Where `box` of frame `t` (or all of it) is in an array of `label_shape`."""
        at: dict[str, int | slice] = {"T": t}
        at.update(zip(self.space_axes, box or (slice(None),) * self.ndim, strict=True))
        return tuple(at.get(letter, 0) for letter in self.label_axes)

    def arranged(self, values: np.ndarray) -> np.ndarray:
        """`values` along ([Z,] Y, X), as a view in the order of the axes that `index` selects."""
        return values.transpose([self.space_axes.index(a) for a in self.axes if a in self.space_axes])

    @property
    def label_geometry(self) -> "Geometry":
        """The geometry of labels for this movie."""
        return replace(self.geometry, axes=self.label_axes, source_shape=self.label_shape)


@dataclass(frozen=True, eq=False)
class _Pixels(Geometry):
    data: Any = None

    def _read(self, t: int) -> np.ndarray:
        """Frame `t` as (C, *shape); a view if `data` is a numpy array."""
        if not 0 <= t < len(self):
            raise IndexError(f"{self.name!r} has no frame {t}")
        wanted = "C" + self.space_axes
        index = tuple(t if a == "T" else slice(None) if a in wanted else 0 for a in self.axes)
        values, kept = np.asarray(self.data[index]), [a for a in self.axes if a in wanted]
        if "C" not in kept:
            values, kept = values[None], ["C", *kept]
        if not values.dtype.isnative:
            values = values.astype(values.dtype.newbyteorder("="))
        return values.transpose([kept.index(a) for a in wanted])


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
    """Object ids over time, with 0 for none."""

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
        return values[0] if len(values) == 1 else _colour_ids(values)

    def objects(self, t: int) -> dict[int, Patch]:
        """The objects of frame `t`, by rising id."""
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
        movie = data if spacing is None else replace(data, spacing=_checked_spacing(spacing, data))
    else:
        source = source_of(data, name, level)
        readings = [ax.checked(axes, source.shape, source.name)] if axes else readings_of(source)
        if isinstance(like, Geometry):
            readings = (
                [a for a in readings if _extent(a, source.shape) == (len(like), *like.shape)]
                or [a for a in readings if ax.spatial(a, source.shape) == like.shape]
                or readings
            )
        elif like is not None:
            readings = [a for a in readings if fits(like, a, source.shape, "TC")] or readings
        chosen = ax.choose(
            readings, source.shape, source.name, like.ndim if isinstance(like, Geometry) else ndim
        )
        movie = Movie(**vars(_geometry(source, chosen, spacing)), data=source.data)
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
    if isinstance(data, LabelMovie) and axes in (None, data.axes):
        labels = data if spacing is None else replace(data, spacing=_checked_spacing(spacing, data))
    else:
        source = source_of(data, name)
        if axes and len(axes) > len(source.shape):
            axes = axes.upper().replace("C", "")  # they are the image's
        chosen = axes or _label_axes(source, like)
        labels = LabelMovie(**vars(_geometry(source, chosen, spacing)), data=source.data)
    if ax.sizes(labels.axes, labels.source_shape)["C"] not in (1, 3, 4):
        raise InputError(
            f"Labels {labels.name!r} have shape {labels.source_shape} and axes {labels.axes}, so several "
            "channels. Give one channel, or other axes."
        )
    if like is None:
        return labels
    check_same_grid(labels, like)
    if spacing is None and (like.unit or set(like.spacing) != {1.0}):
        labels = replace(labels, spacing=like.spacing, unit=like.unit)
    return replace(labels, interval=like.interval, time_unit=like.time_unit) if like.interval else labels


def as_training_pair(
    labels: Any, images: Any, *, axes: str | None = None, spacing: Any = None, name: str = "labels"
) -> tuple[LabelMovie, Movie]:
    """Labels and the images they were painted on, each settling the other's axes. `axes` are the images'."""
    painted, source = source_of(labels, name), source_of(images, "images")
    if not axes:
        readings = readings_of(source)
        alone = as_labels(labels, name=name)
        matching = [a for a in readings if _extent(a, source.shape) == (len(alone), *alone.shape)]
        matching = matching or [a for a in readings if fits(painted.shape, a, source.shape, "C")]
        matching = matching or [a for a in readings if ax.spatial(a, source.shape) == alone.shape]
        axes = ax.choose(matching or readings, source.shape, source.name, alone.ndim)
    movie = as_movie(images, axes=axes, spacing=spacing)
    paired = as_labels(labels, like=movie, spacing=spacing, name=name)
    return paired, replace(movie, **{key: getattr(paired, key) for key in CALIBRATION})


CALIBRATION = ("spacing", "unit", "interval", "time_unit")


def source_of(data: Any, name: str, level: int = 0) -> Source:
    """`as_source`, also for a movie, whose calibration then stays with its axes if those are renamed."""
    if not isinstance(data, _Pixels):
        return as_source(data, name, level)
    about = {a: (step, data.unit) for a, step in zip(data.space_axes, data.spacing, strict=True)}
    about["T"] = data.interval or 1.0, data.time_unit  # type: ignore[assignment]
    steps, units = zip(*(about.get(a, (1.0, None)) for a in data.axes), strict=True)
    return Source(data.data, data.name, data.axes, steps, units, data.transform)


def readings_of(source: Source) -> list[str]:
    """The axes that `source` may have, likeliest first."""
    return ax.possible(source.shape, source.known)


def fits(labels: ax.Shape, axes: str, shape: ax.Shape, less: str) -> bool:
    """Whether labels of this shape cover an array, less some of its axes."""
    return ax.squeezed(labels) == ax.squeezed(ax.without(axes, shape, less))


def _extent(axes: str, shape: ax.Shape) -> ax.Shape:
    return (ax.sizes(axes, shape)["T"], *ax.spatial(axes, shape))


def _label_axes(source: Source, like: Geometry | None) -> str:
    shape = source.shape
    readings = [
        a
        for a in readings_of(source)
        if ax.sizes(a, shape)["C"] == 1 or "C" in source.known or (a.endswith("C") and shape[-1] in (3, 4))
    ]
    if like is not None:
        own = [a for a in readings if _extent(a, shape) == (len(like), *like.shape)]
        if own and source.known and "?" not in source.known:
            return own[0]
        if axes := ax.borrowed(shape, like.label_axes, like.label_shape):
            return axes
        readings = own or [a for a in readings if ax.spatial(a, shape) == like.shape] or readings
    return ax.choose(readings, shape, source.name)


def _geometry(source: Source, axes: str, spacing: Any) -> Geometry:
    shape = source.shape
    axes = ax.checked(axes, shape, source.name)
    check_size(source.name, ax.sizes(axes, shape)["T"], ax.without(axes, shape, "T"))
    step = dict(zip(axes, source.steps or (1.0,) * len(axes), strict=True))
    unit_of = dict(zip(axes, source.units or (None,) * len(axes), strict=True))
    space = "ZYX"[-len(ax.spatial(axes, shape)) :]
    unit = unit_of["X"] if unit_of["X"] in MICROMETRES else None
    for a in space:
        if unit and (own := unit_of[a]) in MICROMETRES:
            step[a] *= MICROMETRES[own] / MICROMETRES[unit]
    time_unit = unit_of.get("T") if unit_of.get("T") in SECONDS else None
    interval = step["T"] if time_unit or step.get("T", 1) != 1 else None
    transform = source.transform
    if transform is not None and "C" in axes[: len(transform) - 1]:
        transform = np.delete(np.delete(transform, axes.index("C"), 0), axes.index("C"), 1)
    found = Geometry(source.name, axes, shape, (), unit, interval, time_unit, transform)
    spacing = _checked_spacing([step[a] for a in space] if spacing is None else spacing, found)
    return Geometry(source.name, axes, shape, spacing, unit, interval, time_unit, transform)


def _checked_spacing(spacing: Any, movie: Geometry) -> tuple[float, ...]:
    try:
        steps = np.array(spacing, float, ndmin=1)
        steps = np.broadcast_to(
            steps[1:] if len(steps) == 3 > movie.ndim and "Z" in movie.axes else steps, movie.ndim
        )
        if np.all(np.isfinite(steps) & (steps > 0)):
            return tuple(steps.tolist())
    except (TypeError, ValueError):
        pass
    raise InputError(
        f"The spacing of {movie.name!r} is {spacing!r}. Give one positive number, or one for each of "
        f"{', '.join(movie.space_axes)}."
    )


def check_same_grid(first: Geometry, second: Geometry, *, over_time: bool = True) -> None:
    """Refuse two movies whose pixels are not in the same places."""
    advice = "Pick the labels that were painted on this movie."
    if first.shape != second.shape:
        raise InputError(
            f"{first.name!r} has shape {first.source_shape} ({first.axes}) and {second.name!r} has "
            f"{second.source_shape} ({second.axes}). {advice}"
        )
    if over_time and len(first) != len(second):
        raise InputError(
            f"{first.name!r} has {len(first)} frames (shape {first.source_shape}) and {second.name!r} has "
            f"{len(second)} (shape {second.source_shape}). {advice}"
        )
    if first.transform is None or second.transform is None:
        return
    letters = "T" * (over_time and len(first) > 1) + first.space_axes
    ours, theirs = _placement(first, letters), _placement(second, letters)
    lengths = (len(first), *first.shape)[-len(letters) :]
    corners = np.transpose([(*corner, 1) for corner in itertools.product(*((0, n) for n in lengths))])
    if np.abs(np.linalg.solve(theirs, ours @ corners) - corners).max() > GRID_TOLERANCE:
        raise InputError(
            f"{first.name!r} ({_described(ours)}) and {second.name!r} ({_described(theirs)}) do not lie on "
            "the same grid. Give both layers the same scale, translate and affine."
        )


def _placement(movie: Geometry, letters: str) -> np.ndarray:
    assert movie.transform is not None
    kept = [*(movie.label_axes.index(a) for a in letters), -1]
    return movie.transform[np.ix_(kept, kept)]


def _described(transform: np.ndarray) -> str:
    linear, shift = transform[:-1, :-1].round(6), transform[:-1, -1].round(6)
    if np.array_equal(linear, np.diag(linear.diagonal())):
        return f"scale {linear.diagonal().tolist()}, translate {shift.tolist()}"
    return f"matrix {linear.tolist()}, translate {shift.tolist()}"
