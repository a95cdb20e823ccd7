"""The slow calls that widgets make in a worker thread. Importing this loads the whole library."""

from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from napari.layers import Labels

from .. import api, io
from ..data.geometry import calibrated_as
from ..data.movie import as_movie
from ..data.seeds import Seeds, as_seeded_movie, as_seeds, seed_files, seeds_as_labels
from ..data.source import as_source
from ..results.result import Result
from ..workflows import measuring, repairing, synthesis
from ..workflows.faults import Fault
from ..workflows.runs import Run
from .courtesy import warm_up
from .overlay import Canvas
from .placement import Placement


class Prepared(NamedTuple):
    """A result and its pixels, ready to become a layer. `given` are the seeds that came from a layer."""

    result: Result
    canvas: Canvas
    given: Seeds
    run: Run
    faults: tuple[Fault, ...] = ()

    def correct(self, corrections: Seeds) -> None:
        """Paint those of `corrections` that the result does not have yet."""
        for frame, patches in corrections.items():
            known = self.result.seeds.get(frame, {})
            if new := {label: patch for label, patch in patches.items() if known.get(label) is not patch}:
                _correct(self.result, {frame: new})
                self.canvas.draw(self.result, frame)


def prepare(
    image: Any,
    model: Any,
    seeds: Any,
    corrections: Seeds,
    *,
    axes: str | None,
    level: int,
    probability: Any,
    frames: range | None,
    labels: list[int] | None,
    options: dict[str, Any],
) -> Prepared:
    """What `segment` does before it tracks, with `corrections` painted over the seeds."""
    movie, given = as_seeded_movie(image, seeds, axes=axes, ndim=model and model.ndim, level=level)
    painted = {t: given.get(t, {}) | corrections.get(t, {}) for t in {*given, *corrections}}
    if probability is not None and probability.multiscale:
        probability = as_source(probability, "probability", level)
    result = api.prepare(movie, model, painted, probability=probability, **options)
    result.inputs = seed_files(seeds)
    result.searches |= model is not None and not given
    _correct(result, corrections)
    run = Run.over(result, frames, labels)
    return Prepared(result, Canvas(result, Placement(movie, image)), given, run)


def diagnose(
    image: Any, labels: Any, corrections: Seeds, axes: str | None, options: dict[str, Any]
) -> Prepared:
    """What `repair` does before it tracks."""
    found = repairing.diagnose(image, labels, axes=axes, **options)
    result, given = found.result, {t: dict(patches) for t, patches in found.result.seeds.items()}
    result.inputs = seed_files(labels)
    _correct(result, corrections)
    canvas = Canvas(result, Placement(result.movie, image))
    return Prepared(result, canvas, given, Run.remaining(result), tuple(found.faults))


def forecast(result: Result, place: Placement, frames: int) -> Any:
    data = place.empty(result.dtype)
    for frame, labels in enumerate(synthesis.forecast(result, frames)):
        place.write(data, frame, labels)
    return data


def labels_on(place: Placement, path: Path | None, series: int | None = None) -> Any:
    """Data for a Labels layer that can be painted on: a file's movie or first frame, or nothing."""
    warm_up(Labels)
    if path is None:
        return place.empty(np.uint16)
    if series is None:
        source = io.open_beside(path, place.movie.series, labels=True)
    else:
        source = io.open_file(path, labels=True, series=series)
    painted = as_seeds(source, place.movie)
    largest = max(map(max, painted.values()), default=0)
    data = place.empty(np.promote_types(np.min_scalar_type(largest), np.uint16))
    labels = seeds_as_labels(painted, place.movie)
    for frame in painted:
        place.write(data, frame, labels.frame(frame))
    return data


def reopen(path: Path, images: list[Any]) -> tuple[Result, Canvas, Any]:
    """A saved result, its pixels, and the one of `images` that shows its movie, if any does."""
    result = io.load_result(path)
    saved, image = result.movie, None
    for layer in images:
        own = as_source(layer, layer.name)
        if own.shape == saved.source_shape and (
            (own.path, own.series) == (saved.path, saved.series) if saved.path else own.name == saved.name
        ):
            image = layer
            result.movie = calibrated_as(as_movie(layer, axes=saved.axes), saved)
            break
    return result, Canvas(result, Placement(result.movie, image)), image


def measure(labels: Any, image: Any, model: Any) -> tuple[Result, Canvas]:
    result = measuring.measure(labels, image, model)
    return result, Canvas(result, Placement(result.movie, labels if image is None else image))


def write_format(result: Result, path: Path, key: str, options: dict[str, Any]) -> None:
    io.FORMATS[key].write(result, path, overwrite=True, **options)


def _correct(result: Result, corrections: Seeds) -> None:
    for frame, patches in corrections.items():
        for label, patch in patches.items():
            result.correct(label, frame, patch)
