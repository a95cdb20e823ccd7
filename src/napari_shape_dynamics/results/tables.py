"""Outlines as the tables that people analyse."""

import math
from collections.abc import Mapping

import numpy as np
import pandas as pd

from ..data.movie import Movie
from ..data.outline import Outline
from ..model import Model
from ..shapes.pose import Moments

Outlines = Mapping[int, Mapping[int, Outline]]


def _rows(outlines: Outlines) -> tuple[pd.MultiIndex, list[Outline]]:
    keys = [(label, frame) for label in sorted(outlines) for frame in sorted(outlines[label])]
    index = pd.MultiIndex.from_arrays(np.array(keys, np.int64).reshape(-1, 2).T, names=["label", "frame"])
    return index, [outlines[label][frame] for label, frame in keys]


def weights_table(outlines: Outlines, model: Model) -> pd.DataFrame:
    """A column for each mode, indexed by label and frame."""
    index, rows = _rows(outlines)
    weights = np.reshape([row.weights for row in rows], (len(rows), len(model.modes)))
    return pd.DataFrame(weights, index, list(model.modes))


def measurements_table(outlines: Outlines, model: Model, movie: Movie) -> pd.DataFrame:
    """A row for each label and frame. Measures of an object with no pixels are NaN, and its area is 0."""
    index, rows = _rows(outlines)
    spacing, count = np.array(movie.spacing), len(model.space.variances)
    size, centre = np.zeros(len(rows)), np.full((len(rows), movie.ndim), np.nan)
    pose, shape = np.full((len(rows), 2), np.nan), np.full((len(rows), count), np.nan)
    for i, row in enumerate(rows):
        if not row.patch.empty:
            moments = Moments.of(row.patch.mask, row.patch.box, spacing)
            size[i], centre[i], pose[i], shape[i] = (
                moments.volume,
                moments.centre,
                row.pose[-2:],
                row.coefficients,
            )
    labels, frames = (index.get_level_values(level).to_numpy() for level in (0, 1))
    times = movie.frame_times[frames]
    columns = {
        "label": labels,
        "frame": frames,
        "time": times,
        "status": [row.status for row in rows],
        "confidence": np.array([row.confidence for row in rows], float),
        "mode": [None if row.patch.empty else model.modes[int(np.argmax(row.weights))] for row in rows],
        "reliance": np.array([row.reliance for row in rows], float),
        "pretrained": np.array([row.pretrained for row in rows], bool),
        "flag": [row.flag for row in rows],
        "volume" if movie.ndim == 3 else "area": size,
        **{f"centroid_{axis}": values for axis, values in zip("zyx"[-movie.ndim :], centre.T, strict=True)},
        "speed": _speed(labels, frames, centre) / np.diff(times, prepend=np.nan).clip(np.finfo(float).tiny),
        "angle": pose[:, 0] * (180 / math.pi),
        "scale": np.exp(pose[:, 1]),
        **{f"shape_{number}": values for number, values in enumerate(shape.T, 1)},
        "unit": [movie.unit or "pixel"] * len(rows),
        "time_unit": [(movie.interval and movie.time_unit) or "frame"] * len(rows),
    }
    return pd.DataFrame(columns)


def _speed(labels: np.ndarray, frames: np.ndarray, centres: np.ndarray) -> np.ndarray:
    """Distance from the centroid in the frame before; NaN where the object was not in that frame."""
    speed = np.full(len(frames), np.nan)
    follows = (np.diff(labels) == 0) & (np.diff(frames) == 1)
    speed[1:] = np.where(follows, np.linalg.norm(np.diff(centres, axis=0), axis=1), np.nan)
    return speed
