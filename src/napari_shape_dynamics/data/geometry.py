"""Where a movie's pixels lie: its axes, shape and calibration."""

import itertools
from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Any, TypeVar

import numpy as np

from ..errors import InputError
from . import axes as ax
from .limits import check_size
from .patch import Box
from .source import Source
from .units import MICROMETRES, SECONDS

# Two layers are on one grid if no corner of theirs is further apart than this, in pixels.
GRID_TOLERANCE = 0.25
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
        From one frame to the next, in `time_unit`.
    transform : np.ndarray or None
        For a layer, its homogeneous matrix from indices along `label_axes` to the world.
    path : str or None
        The file or folder that it was read from.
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


def geometry_of(source: Source, axes: str, spacing: Any = None) -> Geometry:
    """`source` read with these axes. `spacing` overrides its own."""
    shape = source.shape
    axes = ax.checked(axes, shape, source.name)
    check_size(source.name, ax.sizes(axes, shape)["T"], ax.without(axes, shape, "T"))
    given = {a: source.calibration.get(a, source.calibration.get(i, (1.0, None))) for i, a in enumerate(axes)}
    unit = given["X"][1] if given["X"][1] in MICROMETRES else None
    if spacing is None:
        in_space = [given[a] for a in "ZYX"[-len(ax.spatial(axes, shape)) :]]
        spacing = [
            step * (MICROMETRES[own] / MICROMETRES[unit]) if unit and own in MICROMETRES else step
            for step, own in in_space
        ]
    step, time_unit = given.get("T", (1.0, None))
    interval, time_unit = (step, time_unit) if time_unit in SECONDS else (None, None)
    transform = source.transform
    if transform is not None and "C" in axes[: len(transform) - 1]:
        transform = np.delete(np.delete(transform, axes.index("C"), 0), axes.index("C"), 1)
    found = Geometry(source.name, axes, shape, (), unit, interval, time_unit, transform, source.path)
    return replace(found, spacing=checked_spacing(spacing, found))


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
        movie = replace(movie, spacing=other.spacing, unit=other.unit)
    return replace(movie, interval=other.interval, time_unit=other.time_unit) if other.interval else movie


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
