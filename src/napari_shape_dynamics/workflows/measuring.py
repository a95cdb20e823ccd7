"""Tables, modes and plots from labels that are already finished, whoever made them."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from ..data.movie import Movie, as_labels, as_training_pair
from ..data.seeds import seeds_as_labels
from ..errors import InputError
from ..model import Model
from ..results.result import Result
from ..settings import FitSettings, SegmentSettings
from ..shapes.tracks import linked
from ..training import train


def measure(
    labels: Any,
    images: Any = None,
    model: Model | None = None,
    *,
    axes: str | None = None,
    spacing: Sequence[float] | None = None,
    min_bout: int = 1,
) -> Result:
    """A result that holds `labels` as they are, with nothing segmented. All its outlines count as painted.

    Parameters
    ----------
    labels : (T, [Z,] Y, X) array or layer
        Each id is a track. Ids that change from frame to frame are linked by overlap and renumbered,
        and a note on that is added to `result.model.notes`.
    images : array or layer, optional
        The movie, for intensities and its calibration.
    model : Model, optional
        The model whose modes are read. Without one, name stretches with `Result.correct_mode`.
    axes, spacing : optional
        As in `fit`.
    min_bout : int
        The fewest frames that a bout may have.
    """
    settings = SegmentSettings.of({"min_bout": min_bout})
    if images is None:
        given = as_labels(labels, axes=axes, spacing=spacing)
        blank = replace(given.geometry.label_geometry, path=None)
        movie = Movie(**vars(blank), data=np.broadcast_to(np.float32(np.nan), blank.source_shape))
    else:
        given, movie = as_training_pair(labels, images, axes=axes, spacing=spacing)
    frames, relinked = linked({t: objects for t in range(len(given)) if (objects := given.objects(t))})
    if not frames:
        raise InputError(f"Labels {given.name!r} are empty. Pick the labels that hold the outlines.")
    if model is None:
        first = min(frames)
        model = train([seeds_as_labels({first: frames[first]}, movie)], None, None, FitSettings())
        model = replace(model, notes=())
    elif not isinstance(model, Model):
        raise InputError(
            f"model is a {type(model).__name__}. Give what `fit` or `load_model` returns, or None."
        )
    elif model.ndim != movie.ndim:
        raise InputError(
            f"The model is of {model.ndim}D shapes, and {given.name!r} was read as {movie.ndim}D, with axes "
            f"{movie.axes}. Give the right axes, or fit a model on {movie.ndim}D labels."
        )
    elif len(model.modes) > 1 and model.reader is None:
        raise InputError(
            "This model is of an earlier version, which read modes only while tracking. Fit it again."
        )
    if relinked:
        note = f"The ids in {given.name!r} change from frame to frame, so objects were linked and renumbered."
        model = replace(model, notes=(*model.notes, note))
    return Result(movie, model, settings, frames)
