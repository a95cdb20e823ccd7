"""What the user has painted, by frame and label."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from . import axes as ax
from .errors import InputError
from .limits import check_objects
from .movie import (
    Geometry,
    LabelMovie,
    Movie,
    as_labels,
    as_movie,
    check_same_grid,
    fits,
    readings_of,
    source_of,
)
from .patch import Patch, extent

# seeds[frame][label]. An empty patch says "this object is not here".
Seeds = dict[int, dict[int, Patch]]


def as_seeds(seeds: Any, movie: Geometry) -> Seeds:
    """A copy of `seeds` as patches, sorted by frame, without the frames in which nothing is painted.

    Parameters
    ----------
    seeds
        ``{frame: labels}``; ``{frame: {label: mask, Patch or None}}``, where None says "not here"; a label
        movie or layer that is empty where nothing is painted; one picture, for the first frame; or None.
    """
    if seeds is None:
        return {}
    if isinstance(seeds, Mapping):
        found = {_frame_number(t, movie): _painted(value, t, movie) for t, value in seeds.items()}
    elif _is_picture(seeds, movie):
        found = {0: _picture(seeds, movie, "seeds")}
    else:
        labels = as_labels(seeds, like=movie, name="seeds")
        found = {t: labels.objects(t) for t in range(len(labels))}
    return {t: found[t] for t in sorted(found) if found[t]}


def as_seeded_movie(
    images: Any,
    seeds: Any,
    *,
    axes: str | None = None,
    spacing: Any = None,
    ndim: int | None = None,
    level: int = 0,
) -> tuple[Movie, Seeds]:
    """A movie and its seeds. Where the axes are not known, the seeds' shape and then `ndim` settle them."""
    movie = as_movie(
        images, axes=axes or seeded_axes(images, seeds, ndim, level), spacing=spacing, level=level
    )
    return movie, as_seeds(seeds, movie)


def seeded_axes(images: Any, seeds: Any, ndim: int | None = None, level: int = 0) -> str:
    """The axes that are assumed for `images`. No pixels are read."""
    source = source_of(images, "images", level)
    readings = readings_of(source)
    example, spans = seeds, ("C", "TC")
    while isinstance(example, Mapping):
        example, spans = next((v for v in example.values() if v is not None), None), ("TC",)
    if isinstance(example, Patch):
        ndim = len(example.box)
    elif example is not None:
        painted = source_of(example, "seeds")
        shape = ax.without(painted.known, painted.shape, "C") if painted.known else painted.shape
        matching = [a for a in readings if any(fits(shape, a, source.shape, less) for less in spans)]
        readings = matching or readings
        ndim = ndim or (None if matching else 2)  # so that the mismatch is reported, and not an ambiguity
    return ax.choose(readings, source.shape, source.name, ndim)


@dataclass(frozen=True, eq=False)
class _PaintedMovie(LabelMovie):
    """Labels whose `data` are seeds, so that an unpainted frame costs nothing."""

    def objects(self, t: int) -> dict[int, Patch]:
        return {label: patch for label, patch in sorted(self.data.get(t, {}).items()) if not patch.empty}

    def frame(self, t: int) -> np.ndarray:
        objects = self.objects(t)
        frame = np.zeros(self.shape, np.min_scalar_type(max(objects, default=0)))
        for label, patch in objects.items():
            frame[patch.box][patch.mask] = label
        return frame


def seeds_as_labels(seeds: Seeds, movie: Geometry) -> LabelMovie:
    """`seeds` as training labels, with the calibration of `movie`."""
    return _PaintedMovie(**vars(movie.label_geometry), data=seeds)


def _frame_number(t: Any, movie: Geometry) -> int:
    if not isinstance(t, int | np.integer) or not 0 <= t < len(movie):
        raise InputError(
            f"There is a seed for frame {t!r}, and {movie.name!r} (axes {movie.axes}) has frames 0 to "
            f"{len(movie) - 1}. Give one of those."
        )
    return int(t)


def _is_picture(seeds: Any, movie: Geometry) -> bool:
    source = source_of(seeds, "seeds")
    shape = ax.without(source.known, source.shape, "C") if source.known else source.shape
    colours = len(shape) == movie.ndim + 1 and shape[:-1] == movie.shape and shape[-1] in (3, 4)
    return len(ax.squeezed(shape)) <= movie.ndim or (colours and shape != movie.label_shape)


def _picture(data: Any, movie: Geometry, name: str) -> dict[int, Patch]:
    shape = ax.without(movie.axes, movie.source_shape, "TC")
    still = replace(
        movie.geometry, axes=movie.label_axes.replace("T", ""), source_shape=shape, transform=None
    )
    labels = as_labels(data, like=still, name=name)
    check_same_grid(labels, movie, over_time=False)
    return labels.objects(0)


def _painted(value: Any, t: int, movie: Geometry) -> dict[int, Patch]:
    if not isinstance(value, Mapping):
        return _picture(value, movie, f"seeds[{t}]")
    check_objects("seeds", t, len(value))
    found = {}
    for label, mask in value.items():
        if not isinstance(label, int | np.integer) or label < 1:
            raise InputError(f"seeds[{t}] has the label {label!r}. Labels are whole numbers from 1.")
        found[int(label)] = _patch(mask, movie, f"seeds[{t}][{label}]")
    return found


def _patch(mask: Any, movie: Geometry, name: str) -> Patch:
    if mask is None:
        return Patch.nothing(movie.ndim)
    if not isinstance(mask, Patch):
        return _picture(np.asarray(mask) != 0, movie, name).get(1, Patch.nothing(movie.ndim))
    inside = all(0 <= s.start <= s.stop <= n for s, n in zip(mask.box, movie.shape, strict=False))
    if len(mask.box) != movie.ndim or extent(mask.box) != mask.mask.shape or not inside:
        raise InputError(f"{name} does not lie within the frames of {movie.name!r}, of shape {movie.shape}.")
    return mask
