"""Outlines as tables with a row for each label and frame."""

import math
from collections.abc import Iterator, Mapping

import numpy as np
import pandas as pd

from ..data.movie import Movie
from ..data.outline import Outline
from ..model import Model
from ..shapes.measures import Measures
from .columns import EXTENTS, SHAPE_NAMES
from .measuring import Outlines, in_order, intensities, track_measures
from .modes import TrackModes


def _rows(outlines: Outlines) -> tuple[pd.MultiIndex, list[Outline]]:
    keys = [(label, frame) for label in sorted(outlines) for frame in sorted(outlines[label])]
    index = pd.MultiIndex.from_arrays(np.array(keys, np.int64).reshape(-1, 2).T, names=["label", "frame"])
    return index, in_order(outlines)


def _described(
    track: Mapping[int, Outline], model: Model, movie: Movie, fill: bool
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """The shape vector and pose of each outline. If `fill`, also of those that the object level never saw."""
    near = None
    for _, outline in sorted(track.items()):
        own = outline.coefficients, outline.pose
        if fill and outline.present and np.isnan(outline.pose[-1]):
            if outline.derived.get("space") is not model.space:
                outline.derived["described"] = model.space.describe(outline.patch, movie.spacing, near)
                outline.derived["space"] = model.space
            own = outline.derived["described"]
        near = own[1] if outline.present and np.isfinite(own[1][-1]) else near
        yield own


def weights_table(
    outlines: Outlines, modes: Mapping[int, TrackModes], names: tuple[str, ...]
) -> pd.DataFrame:
    """A column for each mode, indexed by label and frame."""
    weights = np.vstack([np.empty((0, len(names))), *(modes[label].weights for label in sorted(outlines))])
    return pd.DataFrame(weights, _rows(outlines)[0], list(names))


def measurements_table(
    outlines: Outlines,
    modes: Mapping[int, TrackModes],
    model: Model,
    movie: Movie,
    with_intensity: bool = True,
) -> pd.DataFrame:
    """A row for each label and frame. Measures of an object with no pixels are NaN, and its area is 0.

    Only `with_intensity` is the movie read, and is every outline described by its shape vector.
    """
    index, rows = _rows(outlines)
    labels, frames = (index.get_level_values(level).to_numpy() for level in (0, 1))
    tracks = [track_measures(outlines[label], movie) for label in sorted(outlines)]
    found = dict(
        zip(Measures._fields, np.vstack([np.empty((0, len(Measures._fields))), *tracks]).T, strict=True)
    )
    size, boundary, axes = found["size"], found["boundary"], "zyx"[-movie.ndim :]
    shown = np.where(size > 0, 1, np.nan)[:, None]
    described = [
        two for label in sorted(outlines) for two in _described(outlines[label], model, movie, with_intensity)
    ]
    pose = shown * np.reshape([own[-2:] for _, own in described], (len(rows), 2))
    shape = shown * np.reshape([own for own, _ in described], (len(rows), len(model.space.variances)))
    if movie.ndim == 3:
        roundness = np.cbrt(36 * math.pi * size**2) / boundary
    else:
        roundness = 4 * math.pi * size / boundary**2
    names, means = SHAPE_NAMES[movie.ndim], intensities(outlines, movie).T if with_intensity else ()
    times, mode_names = movie.frame_times[frames], (*model.mode_names, None)
    steps = np.linalg.norm([np.diff(found[axis], prepend=np.nan) for axis in axes], axis=0)
    follows = (np.diff(labels, prepend=-1) == 0) & (np.diff(frames, prepend=-2) == 1)
    columns = {
        "label": labels,
        "frame": frames,
        "time": times,
        "status": [row.status for row in rows],
        "confidence": np.array([row.confidence for row in rows], float),
        "mode": [mode_names[mode] for label in sorted(outlines) for mode in modes[label].modes.tolist()],
        "reliance": np.array([row.reliance for row in rows], float),
        "pretrained": np.array([row.pretrained for row in rows], bool),
        "flag": [row.flag for row in rows],
        names[0]: size,
        **{f"centroid_{axis}": found[axis] for axis in axes},
        "speed": steps / np.where(follows, np.diff(times, prepend=np.nan), np.nan).clip(np.finfo(float).tiny),
        names[1]: boundary,
        **{name: found[name] for name in EXTENTS},
        names[2]: np.minimum(roundness, 1),
        **{f"intensity_{number}": values for number, values in enumerate(means, 1)},
        "angle": pose[:, 0] * (180 / math.pi),
        "scale": np.exp(pose[:, 1]),
        **{f"shape_{number}": values for number, values in enumerate(shape.T, 1)},
        **units(movie, len(rows)),
    }
    return pd.DataFrame(columns)


def units(movie: Movie, rows: int) -> dict[str, list[str]]:
    """The columns `unit` and `time_unit`."""
    return {
        "unit": [movie.unit or "pixel"] * rows,
        "time_unit": [(movie.interval and movie.time_unit) or "frame"] * rows,
    }
