"""The public functions. They take arrays, lazy arrays or napari layers."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from .data.movie import LabelMovie, Movie, as_labels, as_training_pair
from .data.probability import as_probability
from .data.seeds import seeds_as_labels
from .errors import InputError
from .model import Model
from .prompts.seeding import Seeded, is_prompted, seeded, whole_labels
from .results.doubts import UNSURE_SEED, trusted_outlines
from .results.result import Result
from .settings import FitSettings, SegmentSettings
from .tracking.masks import some_masks
from .training import train
from .workflows.runs import Run


def fit(
    labels: Any,
    images: Any = None,
    prior: str = "auto",
    modes: Any = None,
    *,
    axes: str | None = None,
    spacing: Sequence[float] | None = None,
    unit: str | None = None,
    interval: float | None = None,
    time_unit: str | None = None,
    pretrained: str = "auto",
    weights: Any = "",
    **options: Any,
) -> Model:
    """Learn shapes, their dynamics and their appearance from painted frames.

    Parameters
    ----------
    labels : (T, [Z,] Y, X) array or layer, or a list of them
        Each id in each movie is a training track. Frames with nothing painted are unknown. With
        `images`, also anything that `segment` takes as seeds, such as boxes or a Points layer. A `Result`
        gives its movie, and the outlines that are painted or were seen with a confidence of 0.75 or more.
    images : array or layer, or a list of them, optional
        The movies that were painted, with an optional channel axis. Without them, appearance is
        learned from the seeds of each movie that is segmented.
    prior : {"auto", "ar-mixture", "ar", "pca", "kde", "none"}
    modes : int, str or list, optional
        The kinds of motion: a name for each movie, or for each frame. Frames named None are
        discovered, as all are if `modes` is None or a number of modes.
    axes : str, optional
        The axes of `images`, or of `labels` if there are no images, such as "TYXC".
    spacing : sequence of float, optional
        The size of a pixel along ([Z,] Y, X).
    unit, interval, time_unit : optional
        The unit of `spacing`, such as "um"; the time from one frame to the next; its unit, such as "min".
    pretrained, weights : optional
        As in `segment`. Here the network only turns boxes, points and scribbles into outlines.
    **options
        The other fields of `FitSettings`.
    """
    settings = FitSettings.of({"prior": prior, **options})
    network = SegmentSettings(pretrained=pretrained, weights=weights)
    painted, movies, modes = training_movies(
        labels, images, modes, axes, spacing, unit, interval, time_unit, network
    )
    painted, notes = whole_labels(painted, movies, network) if movies else (painted, [])
    model = train(painted, movies, modes, settings)
    return replace(model, notes=(*model.notes, *notes))


def training_movies(
    labels: Any,
    images: Any,
    modes: Any,
    axes: str | None,
    spacing: Sequence[float] | None,
    unit: str | None = None,
    interval: float | None = None,
    time_unit: str | None = None,
    network: SegmentSettings | None = None,
) -> tuple[list[LabelMovie], list[Movie] | None, Any]:
    """The arguments of `fit` as one entry for each training movie. Boxes, points and shapes are outlined."""
    if isinstance(labels, Result):
        images = labels.movie if images is None else images
        labels = seeds_as_labels(trusted_outlines(labels.outlines), labels.movie)
    several = isinstance(labels, list | tuple) and (
        isinstance(images, list | tuple) or not is_prompted(labels)
    )
    painted = list(labels) if several else [labels]
    if labels is None or not painted:
        raise InputError(
            "No labels were given. Paint the object in at least one frame, and pass those labels."
        )
    if isinstance(modes, str):
        modes = [modes] * len(painted)
    elif isinstance(modes, np.integer):
        modes = int(modes)
    elif isinstance(modes, Iterable):
        modes = list(modes)
        modes = [modes] if len(painted) == 1 and len(modes) != 1 else modes
    given = spacing, unit, interval, time_unit
    if images is None:
        if any(map(is_prompted, painted)):
            raise InputError(
                "Boxes, points and shapes need an image to become outlines. Give the images too."
            )
        return (
            [as_labels(data, axes=axes, spacing=spacing).calibrated(*given) for data in painted],
            None,
            modes,
        )
    pictures = list(images) if isinstance(images, list | tuple) else [images]
    if len(pictures) != len(painted):
        raise InputError(
            f"There are {len(painted)} label movies and {len(pictures)} image movies. "
            "Give one image movie for each label movie, or none."
        )
    for number, own in enumerate(painted):
        if isinstance(own, Mapping) or is_prompted(own):
            start = seeded(
                pictures[number], own, None, network or SegmentSettings(), axes=axes, spacing=spacing
            )
            painted[number], pictures[number] = seeds_as_labels(start.seeds, start.movie), start.movie
    pairs = [
        as_training_pair(*pair, axes=axes, spacing=spacing) for pair in zip(painted, pictures, strict=True)
    ]
    return [own.calibrated(*given) for own, _ in pairs], [m.calibrated(*given) for _, m in pairs], modes


def prepare(
    images: Any,
    model: Model | None = None,
    seeds: Any = None,
    *,
    axes: str | None = None,
    spacing: Sequence[float] | None = None,
    unit: str | None = None,
    interval: float | None = None,
    time_unit: str | None = None,
    level: int = 0,
    out: Any = None,
    probability: Any = None,
    candidates: Any = None,
    **options: Any,
) -> Result:
    """A result that holds only the seeds, for a `Run` to fill. The arguments are those of `segment`."""
    if model is not None and not isinstance(model, Model):
        raise InputError(
            f"model is a {type(model).__name__}. Give what `fit` or `load_model` returns, or None."
        )
    settings = SegmentSettings.of(options)
    start = seeded(images, seeds, model, settings, axes=axes, spacing=spacing, level=level)
    movie, painted = start.movie.calibrated(spacing, unit, interval, time_unit), start.seeds
    present = any(not patch.empty for patches in painted.values() for patch in patches.values())
    masks = None if candidates is None else as_labels(candidates, like=movie, name="candidates")
    examples = painted
    if masks is not None and not (present or (examples := some_masks(masks))):
        raise InputError(f"Labels {masks.name!r} are empty. Pick the masks that the other tool made.")
    if model is None:
        if not present and masks is None:
            raise InputError(
                "There is no model and nothing is painted. Paint the object in one frame, or give a model."
            )
        model = train([seeds_as_labels(examples, movie)], [movie], None, FitSettings(), masks is None)
    if model.ndim != movie.ndim:
        raise InputError(
            f"The model is of {model.ndim}D shapes, and {movie.name!r} was read as {movie.ndim}D, with axes "
            f"{movie.axes}. Give the right axes, or fit a model on {movie.ndim}D labels."
        )
    evidence = None if probability is None else as_probability(probability, movie)
    result = Result(movie, model, settings, painted, evidence, out, candidates=masks, searches=not present)
    note_seeding(result, start)
    return result


def note_seeding(result: Result, start: Seeded) -> None:
    """Records in `result` where its seeds came from, and which of them are in doubt."""
    result.inputs = start.files
    result.networks |= start.networks
    for label, frame in start.doubts:
        result.put(label, frame, replace(result.outlines[label][frame], flag=UNSURE_SEED))


def segment(
    images: Any,
    model: Model | None = None,
    seeds: Any = None,
    *,
    frames: Iterable[int] | None = None,
    labels: Iterable[int] | None = None,
    **options: Any,
) -> Result:
    """Outline objects through a movie.

    Parameters
    ----------
    images : (T, [Z,] Y, X) array or layer, with an optional channel axis
    model : Model, optional
        Without one, a model is fitted to the seeds, or else to the candidates.
    seeds : dict, array or layer, optional
        `{frame: labels}`, `{frame: {label: mask or None}}`, or a label movie that is empty where
        nothing is painted. A box, a point or a dict of the prompts of `suggest` may stand in for a mask,
        and a Points or Shapes layer for all. Scribbles, bare contours and single planes are grown to
        their objects. With no seeds, objects like the training ones are searched for.
    frames, labels : iterable of int, optional
        Do only these frames, or only these objects.
    axes, spacing, unit, interval, time_unit : optional
        As in `fit`.
    level : int
        Which level of a multiscale image to use; 0 is full resolution.
    out : array, optional
        Where to write the labels, such as a zarr array of the movie's shape less channels. With `frames`
        or `labels`, everything else in it stays as it is.
    probability : array or layer, optional
        Another tool's chance that each pixel is object, to use in place of the model's appearance.
    candidates : array or layer, optional
        Another tool's objects in each frame, whose ids need not agree between frames. They are linked,
        mended where they are missing, merged or split, and otherwise kept pixel for pixel. With seeds,
        only those objects and their daughters are, unless `find_new`.
    **options
        The fields of `SegmentSettings`.
    """
    return Run.over(prepare(images, model, seeds, **options), frames, labels).finish()


def update(
    result: Result, *, frames: Iterable[int] | None = None, labels: Iterable[int] | None = None
) -> Result:
    """Redo, in place, the stretches round the corrections, or else the chosen frames and labels."""
    chosen = frames is not None or labels is not None
    return (Run.over(result, frames, labels) if chosen else Run.corrections(result)).finish()


def resume(result: Result) -> Result:
    """Finish, in place, what a cancelled or failed run left undone."""
    return Run.remaining(result).finish()
