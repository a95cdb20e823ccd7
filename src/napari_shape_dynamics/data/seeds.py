"""What the user has painted, by frame and label."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ..errors import InputError
from . import axes as ax
from .geometry import Geometry, check_same_grid, geometry_of
from .limits import check_objects
from .movie import LabelMovie, Movie, as_labels, as_movie, placed, source_of
from .patch import Patch, extent
from .source import Source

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
    elif _is_picture(source_of(seeds := placed(seeds, movie), "seeds"), movie):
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
    """A movie and its seeds. Where the axes are not known, the seeds' shape and then `ndim` settle them.

    With a `level` of a multiscale image, the seeds may be at that level or at full resolution.
    """
    axes = axes or seeded_axes(images, seeds, ndim, level)
    movie = as_movie(images, axes=axes, spacing=spacing, level=level)
    if not level or _fitting([movie.axes], source_of(movie, movie.name), seeds, ndim):
        return movie, as_seeds(seeds, movie)
    full = as_movie(images, axes=axes)
    return movie, {
        t: {label: _shrunk(patch, full.shape, movie.shape) for label, patch in patches.items()}
        for t, patches in as_seeds(seeds, full).items()
    }


def seed_files(seeds: Any) -> tuple[str, ...]:
    """The files that `seeds`, in any of their forms, were read from."""
    if isinstance(seeds, Mapping):
        return tuple(dict.fromkeys(path for value in seeds.values() for path in seed_files(value)))
    opened = isinstance(seeds, Source | Geometry) or hasattr(seeds, "data_to_world")
    return (path,) if opened and (path := source_of(seeds, "seeds").path) else ()


def seeded_axes(images: Any, seeds: Any, ndim: int | None = None, level: int = 0) -> str:
    """The axes that are assumed for `images`. No pixels are read."""
    sources = [source_of(images, "images", own) for own in sorted({0, level})]
    for source in sources:
        if readings := _fitting(source.readings, source, seeds, ndim):
            # The seeds are a volume for the first of a few frames, or a movie for a few channels.
            either = {"TZYX", "CTYX"} <= set(readings) and 1 < source.shape[0] <= ax.FEW
            if either and not (ndim or source.guess) and seeds is not None:
                raise ax.ambiguity(source.name, source.shape, "TZYX", "CTYX")
            return source.choose(readings, ndim)
    # Seeds that fit no reading are to be reported as such, and not as an ambiguity.
    return sources[0].choose(sources[0].readings, ndim or 2)


def _fitting(readings: list[str], images: Source, seeds: Any, ndim: int | None) -> list[str]:
    """Those of `readings` under which `seeds` are of the right shape."""
    example, spans, shape = seeds, ["C", "TC"], images.shape
    if isinstance(seeds, Source | LabelMovie) and seeds.place:
        return [a for a in readings if _can_be_placed(seeds, images, a)]
    while isinstance(example, Mapping):
        example, spans = next((v for v in example.values() if v is not None), None), ["TC"]
    if example is None:
        return readings
    if isinstance(example, Patch):
        return [a for a in readings if len(ax.spatial(a, shape)) == len(example.box)]
    painted = source_of(example, "seeds")
    if ndim and painted.transform is not None:
        spans.append("")  # napari gives a new labels layer the image's channels
    return [a for a in readings if any(ax.fits(painted.plain_shape, a, shape, less) for less in spans)]


def _can_be_placed(seeds: Source | LabelMovie, images: Source, axes: str) -> bool:
    try:
        own = source_of(placed(seeds, geometry_of(images, axes)), "seeds")
    except InputError:
        return False
    return any(ax.fits(own.plain_shape, axes, images.shape, less) for less in ("C", "TC"))


def _shrunk(patch: Patch, full: ax.Shape, small: ax.Shape) -> Patch:
    """`patch` on a coarser grid. It keeps every pixel that it touches if it would otherwise vanish."""
    if patch.empty:
        return patch
    scales = np.divide(small, full)
    at = np.floor((np.argwhere(patch.mask) + [s.start for s in patch.box]) * scales).astype(int)
    start = at.min(axis=0)
    cover = np.zeros(at.max(axis=0) - start + 1)
    np.add.at(cover, tuple((at - start).T), scales.prod())
    box = tuple(slice(int(a), int(a + n)) for a, n in zip(start, cover.shape, strict=True))
    return Patch.around(cover >= 0.5 if cover.max() >= 0.5 else cover > 0, box)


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


def _is_picture(seeds: Source, movie: Geometry) -> bool:
    shape = seeds.plain_shape
    colours = len(shape) == movie.ndim + 1 and shape[:-1] == movie.shape and shape[-1] in (3, 4)
    return len(ax.squeezed(shape)) <= movie.ndim or (colours and shape != movie.label_shape)


def _picture(data: Any, movie: Geometry, name: str) -> dict[int, Patch]:
    shape = ax.without(movie.axes, movie.source_shape, "TC")
    still = replace(
        movie.geometry,
        axes=movie.label_axes.replace("T", ""),
        source_shape=shape,
        transform=None,
        numbers=None,
        times=None,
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
