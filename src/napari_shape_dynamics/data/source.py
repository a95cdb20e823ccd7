"""An array and what its owner says about it, before its axes are settled."""

import os
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ..errors import InputError
from . import axes as ax
from .units import SECONDS, unit_name

# The size of a step and its unit, by an axis's letter (in files) or its position (in layers).
# A step of 0 gives the unit of the frames' `times` alone.
Calibration = dict[str | int, tuple[float, str | None]]
# The key in a layer's metadata for what its file says and napari has no place for.
FROM_FILE = "shape_dynamics_file"


@dataclass(frozen=True, eq=False)
class Source:
    """Pixels from an array, a layer or a file.

    Attributes
    ----------
    data : array-like
        Has `shape` and `dtype`, and can be indexed with integers and slices.
    known : str
        A letter for each axis, or ? where it is not known; empty if none is.
    guess : str
        The axes to assume if nothing else settles them.
    transform : np.ndarray or None
        A layer's homogeneous matrix from indices to the world. It has no row or column for RGB.
    path : str or None
        The file or folder that it was read from.
    world_units, times, numbers, affine, series, notes
        As in `Geometry`. `times` are in the unit that `calibration` has for T, and may start anywhere.
    origin : dict
        Where the first pixel lies, by axis letter, in the units of `calibration`.
    place : callable or None
        For labels that say where they belong, such as numbered masks and ROIs: takes the `Geometry` of
        their movie, and gives them on its frames and its grid.
    """

    data: Any
    name: str
    known: str = ""
    calibration: Calibration = field(default_factory=dict)
    guess: str = ""
    transform: np.ndarray | None = None
    path: str | None = None
    world_units: tuple[str, ...] = ()
    times: np.ndarray | None = None
    numbers: np.ndarray | None = None
    origin: dict[str, float] = field(default_factory=dict)
    affine: np.ndarray | None = None
    series: int | None = None
    notes: tuple[str, ...] = ()
    place: "Callable[[Any], Source] | None" = None

    @property
    def shape(self) -> ax.Shape:
        return tuple(int(n) for n in self.data.shape)

    @property
    def plain_shape(self) -> ax.Shape:
        """`shape` less any axis that is known to hold channels."""
        return ax.without(self.known, self.shape, "C") if self.known else self.shape

    @property
    def readings(self) -> list[str]:
        """The axes that it may have, likeliest first."""
        return ax.possible(self.shape, self.known)

    def choose(self, readings: list[str], ndim: int | None = None) -> str:
        """One of `readings`, with frames of `ndim` dimensions if there is such a one."""
        if self.guess in readings and ndim in (None, len(ax.spatial(self.guess, self.shape))):
            return self.guess
        return ax.choose(readings, self.shape, self.name, ndim)


def as_source(data: Any, name: str, level: int = 0) -> Source:
    """`name` is for data that has none. `level` picks from a multiscale pyramid."""
    if isinstance(data, Source):
        _pick_level(data.data, level, data.name)
        return data
    if hasattr(data, "data_to_world"):
        return _from_layer(data, level)
    if isinstance(data, str | os.PathLike):
        raise InputError(
            f"{name} is the path {str(data)!r}. Open it first, with io.read_movie or io.read_labels."
        )
    array, shrink = _pick_level(data, level, name)
    steps: Calibration = {axis: (float(step), None) for axis, step in enumerate(shrink)}
    return Source(array, name, ax.pattern(getattr(array, "dims", ())), steps)


def _pick_level(data: Any, level: int, name: str) -> tuple[Any, np.ndarray]:
    """One array, and how many full-resolution pixels each of its pixels spans along each axis."""
    levels = [data]
    if hasattr(data, "shapes") or (isinstance(data, list | tuple) and _shrinking(data)):
        levels = list(data)
    if not 0 <= level < len(levels):
        raise InputError(f"{name!r} has no level {level}. Pick one from 0 to {len(levels) - 1}.")
    array = levels[level]
    if not (hasattr(array, "shape") and isinstance(getattr(array, "dtype", None), np.dtype)):
        try:
            array = np.asarray(array)
        except ValueError as error:
            raise InputError(f"The frames of {name!r} differ in size. Give frames of one size.") from error
    if array.dtype.kind not in "biuf" or len(array.shape) < 2 or 0 in array.shape:
        raise InputError(
            f"{name!r} ({type(data).__name__}, shape {tuple(array.shape)}, type {array.dtype}) is not a "
            "picture or a movie. Give an array of numbers, or an Image or Labels layer."
        )
    return array, np.divide(levels[0].shape, array.shape) if level else np.ones(len(array.shape))


def _shrinking(arrays: Any) -> bool:
    shapes: list[ax.Shape] = [getattr(array, "shape", ()) for array in arrays]
    pairs = zip(shapes, shapes[1:], strict=False)
    return len(shapes) > 1 and all(len(a) == len(b) > 1 and 1.5 * b[-1] <= a[-1] for a, b in pairs)


def _from_layer(layer: Any, level: int) -> Source:
    if not hasattr(layer, "multiscale") or not hasattr(layer, "dtype"):
        raise InputError(f"Layer {layer.name!r} has no pixels. Pick an Image or Labels layer.")
    array, shrink = _pick_level(layer.data, level, layer.name)
    n = layer.ndim
    origin = np.array(layer.data_to_world(np.zeros(n)))
    transform = np.eye(n + 1)
    transform[:n, :n] = np.transpose([layer.data_to_world(step) - origin for step in np.diag(shrink[:n])])
    transform[:n, n] = layer.data_to_world((shrink[:n] - 1) / 2)  # levels share their edges, not centres
    units = [unit_name(unit) for unit in layer.units]
    known = ax.pattern(layer.axis_labels)
    timed = [unit in SECONDS for unit in units]
    if "T" not in known and sum(timed) == 1:
        known = "".join("T" if is_time else letter for is_time, letter in zip(timed, known, strict=True))
    steps = np.linalg.norm(transform[:n, :n], axis=0)
    # Rounded, so that a translate does not leave its rounding error in the spacing.
    calibration: Calibration = {axis: (float(f"{steps[axis]:.10g}"), units[axis]) for axis in range(n)}
    known += "C" * (len(array.shape) - n)
    path = layer.source.path or layer.metadata.get("path")  # only napari's own readers can set the first
    path = os.path.abspath(path) if isinstance(path, str | os.PathLike) else None
    about = dict(layer.metadata.get(FROM_FILE, {}))
    if about.get("times") is not None:  # they are in intervals, and so follow the layer's scale
        about["times"] = about["times"] * (steps[known.index("T")] if "T" in known else np.nan)
    world_units = tuple(unit or "" for unit in units)
    return Source(
        array,
        layer.name,
        known,
        calibration,
        transform=transform,
        path=path,
        world_units=world_units,
        **about,
    )
