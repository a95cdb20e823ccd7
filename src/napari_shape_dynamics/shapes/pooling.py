"""Training movies of different pixel size or frame rate, brought to one scale before they are pooled."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TypeVar

import numpy as np

from ..data.geometry import Geometry
from ..data.limits import check_size
from ..data.movie import LabelMovie, Movie
from ..data.patch import Patch, extent
from ..errors import InputError
from .raster import resample, resize
from .tracks import Shape, runs

# Pixel sizes, and frame rates, that are nearer to each other than these factors are the same.
SAME_SIZE, SAME_RATE = 1.02, 1.1
# A larger factor between movies of one kind of object is a wrong calibration.
MAX_ZOOM, MAX_STEP = 16, 100
# A step in time of this many frame intervals is a gap, across which no dynamics are learned.
GAP = 1.75

Zoomed = TypeVar("Zoomed", "_ZoomedLabels", "_ZoomedMovie")


@dataclass(frozen=True, eq=False)
class _ZoomedMovie(Movie):
    """`data` is the movie that is enlarged."""

    @property
    def channels(self) -> int:
        return self.data.channels

    def frame(self, t: int) -> np.ndarray:
        return resize(self.data.frame(t).astype(np.float32), self.shape)


@dataclass(frozen=True, eq=False)
class _ZoomedLabels(LabelMovie):
    """`data` are the labels that are enlarged, an object at a time."""

    def objects(self, t: int) -> dict[int, Patch]:
        zooms = np.divide(self.shape, self.data.shape)
        return {
            label: _zoomed_patch(patch, zooms, self.shape) for label, patch in self.data.objects(t).items()
        }


def on_one_grid(
    labels: list[LabelMovie], images: list[Movie] | None
) -> tuple[list[LabelMovie], list[Movie] | None, float | None, list[str]]:
    """The movies at the finest of their pixel sizes, that size in micrometres, and notes for the user."""
    sizes = [movie.pixel_um and movie.pixel_um * movie.spacing[-1] for movie in labels]
    finest = min(filter(None, sizes), default=None)
    zooms = [size / finest if size and finest else 1.0 for size in sizes]
    _refuse_extremes(labels, zooms, MAX_ZOOM, "pixel size")
    notes = _uncalibrated(labels, sizes, "pixel size")
    if max(zooms) > SAME_SIZE:
        notes.append(f"The movies differ in pixel size, and were all brought to {finest:g} µm.")
    labels = [
        _zoomed(_ZoomedLabels, own, zoom) if zoom > SAME_SIZE else own
        for own, zoom in zip(labels, zooms, strict=True)
    ]
    images = images and [
        _zoomed(_ZoomedMovie, own, zoom) if zoom > SAME_SIZE else own
        for own, zoom in zip(images, zooms, strict=True)
    ]
    return labels, images, finest, notes


def at_one_rate(
    shapes: list[Shape], movies: Sequence[Geometry]
) -> tuple[list[float], float | None, list[str]]:
    """How many of each movie's frames make one of the model's, that interval in seconds, and notes.

    It is the interval at which the middle shape was filmed, so that most need no interpolation.
    """
    intervals = [movie.interval_s for movie in movies]
    filmed = sorted(filter(None, (intervals[shape.movie] for shape in shapes)))
    common = filmed[len(filmed) // 2] if filmed else None
    steps = [common / own if common and own else 1.0 for own in intervals]
    steps = [step if max(step, 1 / step) > SAME_RATE else 1.0 for step in steps]
    _refuse_extremes(movies, [1 / step for step in steps], MAX_STEP, "frame interval")
    notes = _uncalibrated(movies, intervals, "frame interval")
    if set(steps) != {1.0}:
        notes.append(f"The movies differ in frame rate, and were all brought to a frame every {common:g} s.")
    return steps, common, notes


def unbroken(shapes: list[Shape], movies: Sequence[Geometry]) -> list[slice]:
    """The stretches of sorted `shapes` that follow one object with no gap in its frames or their times."""
    late = []
    for movie in movies:
        steps = np.diff(() if movie.times is None else movie.times)
        late.append(
            set((1 + np.flatnonzero(steps > GAP * np.median(steps))).tolist()) if len(steps) else set()
        )
    starts = {run.start for run in runs(shapes)} | {
        i for i, s in enumerate(shapes) if s.frame in late[s.movie]
    }
    ends = [*sorted(starts), len(shapes)]
    return [slice(start, stop) for start, stop in zip(ends, ends[1:], strict=False)]


def _uncalibrated(movies: Sequence[Geometry], values: Sequence[float | None], what: str) -> list[str]:
    unknown = [repr(movie.name) for movie, value in zip(movies, values, strict=True) if not value]
    if len(unknown) in (0, len(movies)):
        return []
    return [f"The {what} of {', '.join(unknown)} is not known, and was taken to be the model's."]


def _refuse_extremes(movies: Sequence[Geometry], factors: list[float], most: float, what: str) -> None:
    if (ratio := max(factors) / min(factors)) > most:
        large, small = (movies[int(pick(factors))].name for pick in (np.argmax, np.argmin))
        raise InputError(
            f"The {what} of {large!r} is {ratio:.0f} times that of {small!r}, over the limit of {most}. "
            "Correct their calibration, or fit a model for each."
        )


def _zoomed(kind: type[Zoomed], movie: Geometry, zoom: float) -> Zoomed:
    shape = tuple(
        round(n * zoom) if a in "YX" else n for a, n in zip(movie.axes, movie.source_shape, strict=True)
    )
    spacing = (*movie.spacing[:-2], *(step / zoom for step in movie.spacing[-2:]))
    zoomed = kind(**vars(replace(movie.geometry, source_shape=shape, spacing=spacing)), data=movie)
    check_size(movie.name, len(movie), zoomed.shape)
    return zoomed


def _zoomed_patch(patch: Patch, zooms: np.ndarray, shape: tuple[int, ...]) -> Patch:
    """Interpolated, so that the old pixels' corners are not learned as shape."""
    box = tuple(
        slice(int(s.start * z), min(int(np.ceil(s.stop * z)), n))
        for s, z, n in zip(patch.box, zooms, shape, strict=True)
    )
    matrix = np.diag([*(1 / zooms), 1])
    matrix[:-1, -1] = [
        (new.start + 0.5) / z - 0.5 - old.start for new, old, z in zip(box, patch.box, zooms, strict=True)
    ]
    cover = resample(patch.mask.astype(np.float32), matrix, extent(box), 0)
    return Patch.around(cover >= min(0.5, cover.max()), box)
