"""Where a movie's pixels lie: its axes, shape and calibration."""

import itertools
import math
from dataclasses import dataclass, fields, replace
from functools import cached_property
from numbers import Real
from typing import Any, Self, TypeVar

import numpy as np

from ..errors import InputError
from . import axes as ax
from .limits import check_size
from .patch import Box
from .source import Source
from .units import MICROMETRES, SECONDS, checked_unit

# Two layers are on one grid if no corner of theirs is further apart than this, in pixels.
GRID_TOLERANCE = 0.25
# Frames are evenly spaced if none is further than this share of an interval from where that would put it.
EVEN_TIMES = 1e-3
NO_Z_SIZE = "The distance between its planes is not known, so lengths are in pixels. Give it as spacing."
AnyMovie = TypeVar("AnyMovie", bound="Geometry")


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
        From one frame to the next, in `time_unit`; the median if they are unevenly spaced.
    transform : np.ndarray or None
        For a layer, its homogeneous matrix from indices along `label_axes` to the world.
    path : str or None
        The file or folder that it was read from.
    world_units : tuple of str
        The unit of each axis of that world; empty text for none.
    times : np.ndarray or None
        When each frame was taken, if they are unevenly spaced. Use `frame_times`, which every movie has.
    numbers : np.ndarray or None
        For a folder of frames, the number in each one's name.
    origin : tuple of float, or None
        Where the first pixel lies along ([Z,] Y, X), in `unit`, if the file says.
    affine : np.ndarray or None
        For a NIfTI file, its 4 x 4 matrix from voxels (X, Y, Z) to the patient.
    series : int or None
        Which of the file's positions, scenes or wells this is, if it has several.
    notes : tuple of str
        What the user should know about how it was read.
    """

    name: str
    axes: str
    source_shape: ax.Shape
    spacing: tuple[float, ...]
    unit: str | None = None
    interval: float | None = None
    time_unit: str | None = None
    transform: np.ndarray | None = None
    path: str | None = None
    world_units: tuple[str, ...] = ()
    times: np.ndarray | None = None
    numbers: np.ndarray | None = None
    origin: tuple[float, ...] | None = None
    affine: np.ndarray | None = None
    series: int | None = None
    notes: tuple[str, ...] = ()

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
    def frame_times(self) -> np.ndarray:
        """The rising time of each frame since the first, in `time_unit`, or in frames if there is none."""
        return np.arange(len(self)) * (self.interval or 1.0) if self.times is None else self.times

    def calibrated(
        self,
        spacing: Any = None,
        unit: str | None = None,
        interval: float | None = None,
        time_unit: str | None = None,
    ) -> Self:
        """This with another pixel size or frame interval. What is left out stays as it is.

        A number without a unit is in the movie's own. A unit without a number converts to that unit.
        """
        movie = self if spacing is None and unit is None else _with_spacing(self, spacing, unit)
        return movie if interval is None and time_unit is None else _with_interval(movie, interval, time_unit)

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


def geometry_of(source: Source, axes: str, spacing: Any = None) -> Geometry:
    """`source` read with these axes. `spacing` overrides its own."""
    shape = source.shape
    axes = ax.checked(axes, shape, source.name)
    check_size(source.name, ax.sizes(axes, shape)["T"], ax.without(axes, shape, "T"))
    given = {a: source.calibration.get(a, source.calibration.get(i, (1.0, None))) for i, a in enumerate(axes)}
    unit = given["X"][1] if given["X"][1] in MICROMETRES else None
    letters, notes = "ZYX"[-len(ax.spatial(axes, shape)) :], source.notes
    factors = [
        MICROMETRES[own] / MICROMETRES[unit] if unit and own in MICROMETRES else 1.0
        for _, own in map(given.__getitem__, letters)
    ]
    origin = tuple(source.origin.get(a, 0.0) * factor for a, factor in zip(letters, factors, strict=True))
    if spacing is None:
        spacing = [given[a][0] * factor for a, factor in zip(letters, factors, strict=True)]
        if unit and "Z" in letters and given["Z"][1] not in MICROMETRES and source.transform is None:
            spacing, unit = [1.0, spacing[1] / spacing[2], 1.0], None
            origin, notes = (), (*notes, NO_Z_SIZE)
    transform, world_units = source.transform, source.world_units
    if transform is not None and "C" in axes[: len(transform) - 1]:
        transform = np.delete(np.delete(transform, axes.index("C"), 0), axes.index("C"), 1)
        world_units = tuple(own for a, own in zip(axes, world_units, strict=False) if a != "C")
    found = Geometry(source.name, axes, shape, (), unit, transform=transform, path=source.path, notes=notes)
    found = replace(
        found,
        origin=origin if any(origin) else None,
        affine=source.affine,
        series=source.series,
        world_units=world_units,
    )
    return _timed(
        replace(found, spacing=checked_spacing(spacing, found)), source, *given.get("T", (1.0, None))
    )


def _timed(movie: Geometry, source: Source, step: float, unit: str | None) -> Geometry:
    """`movie` with the times that `source` records for its frames, or else a `step` for each number."""
    times, numbers = (
        np.asarray(each) if each is not None and np.shape(each) == (len(movie),) else None
        for each in (source.times, source.numbers)
    )
    unit = unit if unit in SECONDS else None
    if times is None or not (unit and np.isfinite(times).all() and (np.diff(times) > 0).all()):
        unit = unit if step else None
        times = None if numbers is None else (numbers - numbers[0]) * (step if unit else 1.0)
    if times is not None and len(times) > 1:
        times = (times - times[0]).astype(float)
        step = float(f"{np.median(np.diff(times)):.10g}")
        even = np.abs(times - step * np.arange(len(times))).max() <= EVEN_TIMES * step
        movie = replace(movie, times=None if even and (unit or step == 1) else times)
    return replace(
        movie, interval=step if unit and step else None, time_unit=unit if step else None, numbers=numbers
    )


def _with_spacing(movie: AnyMovie, spacing: Any, unit: str | None) -> AnyMovie:
    unit = movie.unit if unit is None else checked_unit(unit, MICROMETRES, "unit")
    factor = MICROMETRES[movie.unit] / MICROMETRES[unit] if movie.unit and unit else 1.0
    if spacing is None:
        if not movie.unit and (set(movie.spacing) == {1.0} or NO_Z_SIZE in movie.notes):
            raise InputError(f"The pixel size of {movie.name!r} is not known. Give spacing along with unit.")
        spacing = np.multiply(movie.spacing, factor)
    return replace(
        movie,
        spacing=checked_spacing(spacing, movie),
        unit=unit,
        origin=movie.origin and tuple(factor * place for place in movie.origin),
        notes=tuple(note for note in movie.notes if note != NO_Z_SIZE),
    )


def _with_interval(movie: AnyMovie, interval: float | None, unit: str | None) -> AnyMovie:
    unit = movie.time_unit if unit is None else checked_unit(unit, SECONDS, "time_unit")
    if not unit:
        raise InputError(f"{movie.name!r} has no unit of time. Give time_unit along with interval.")
    if interval is None:
        if not movie.interval_s:
            raise InputError(
                f"The frame interval of {movie.name!r} is not known. Give interval along with time_unit."
            )
        interval, times = movie.interval_s / SECONDS[unit], movie.times
    elif isinstance(interval, Real) and 0 < interval < math.inf:
        # The file's clock is overruled, but frames that are missing from a folder are still missing.
        times = None if movie.times is None or movie.numbers is None else movie.numbers - movie.numbers[0]
    else:
        raise InputError(f"interval is {interval!r}. Give a positive number.")
    if times is not None:
        times = times * (interval / np.median(np.diff(times)))
    return replace(movie, interval=float(interval), time_unit=unit, times=times)


def checked_spacing(spacing: Any, movie: Geometry) -> tuple[float, ...]:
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


def calibrated_as(movie: AnyMovie, other: Geometry) -> AnyMovie:
    """`movie` with whatever calibration `other` has."""
    if other.unit or set(other.spacing) != {1.0}:
        movie = replace(movie, spacing=other.spacing, unit=other.unit, origin=other.origin)
    if other.interval or (other.times is not None and not movie.interval):
        times = other.times if len(other) == len(movie) else None
        movie = replace(movie, interval=other.interval, time_unit=other.time_unit, times=times)
    return movie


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
    ours[:-1] *= [[_conversion(first, second, letter)] for letter in letters]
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


def _conversion(first: Geometry, second: Geometry, letter: str) -> float:
    """How many of the second layer's units along an axis make one of the first's."""
    one, other = (
        dict(zip(own.label_axes, own.world_units, strict=False)).get(letter) for own in (first, second)
    )
    sizes = SECONDS if letter == "T" else MICROMETRES
    return sizes[one] / sizes[other] if one in sizes and other in sizes else 1.0


def _described(transform: np.ndarray) -> str:
    linear, shift = transform[:-1, :-1].round(6), transform[:-1, -1].round(6)
    if np.array_equal(linear, np.diag(linear.diagonal())):
        return f"scale {linear.diagonal().tolist()}, translate {shift.tolist()}"
    return f"matrix {linear.tolist()}, translate {shift.tolist()}"
