"""The slow calls that widgets make in a worker thread. Importing this loads the whole library."""

from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from napari.layers import Image, Labels

from .. import api, io
from ..data.geometry import Geometry, calibrated_as
from ..data.movie import Movie, as_movie
from ..data.seeds import Seeds, as_seeds, seed_files, seeds_as_labels
from ..data.source import as_source
from ..errors import InputError
from ..evidence import pretrained
from ..io.recovery import Unsaved
from ..prompts import Prompt, Suggestion, suggestion
from ..prompts.seeding import seeded
from ..results.result import Result
from ..settings import SegmentSettings
from ..workflows import measuring, repairing, synthesis
from ..workflows.faults import Fault
from ..workflows.runs import Run
from .canvas import Canvas
from .placement import Placement
from .readers import LayerData, read_layer
from .tasks import warm_up


class Prepared(NamedTuple):
    """A result and its pixels, ready to become a layer. `given` are the seeds that came from a layer."""

    result: Result
    canvas: Canvas
    given: Seeds
    run: Run
    faults: tuple[Fault, ...] = ()
    note: str = ""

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
    calibration: Geometry,
    level: int,
    probability: Any,
    candidates: Any,
    frames: range | None,
    labels: list[int] | None,
    options: dict[str, Any],
) -> Prepared:
    """What `segment` does before it tracks, with `corrections` painted over the seeds."""
    start = seeded(
        image, seeds, model, SegmentSettings.of(options), warn=False, axes=calibration.axes, level=level
    )
    movie, given = calibrated_as(start.movie, calibration), start.seeds
    if candidates is not None:
        options = options | {"candidates": candidates}
    painted = {t: given.get(t, {}) | corrections.get(t, {}) for t in {*given, *corrections}}
    if probability is not None and probability.multiscale:
        probability = as_source(probability, "probability", level)
    result = api.prepare(movie, model, painted, probability=probability, **options)
    api.note_seeding(result, start)
    result.searches |= model is not None and not given
    _correct(result, corrections)
    run = Run.over(result, frames, labels)
    return Prepared(result, Canvas(result, Placement(movie, image)), given, run, note=start.note)


def diagnose(
    image: Any,
    labels: Any,
    corrections: Seeds,
    axes: str | None,
    calibration: Geometry,
    options: dict[str, Any],
) -> Prepared:
    """What `repair` does before it tracks."""
    movie = calibrated_as(as_movie(image, axes=axes or calibration.axes), calibration)
    found = repairing.diagnose(movie, labels, **options)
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


def labels_on(place: Placement, source: Any, series: int | None = None) -> Any:
    """Data for a Labels layer that can be painted on: the seeds in a file or a layer, or nothing."""
    warm_up(Labels)
    if source is None:
        return place.empty(np.uint16)
    if isinstance(source, Path) and series is None:
        source = io.open_beside(source, place.movie.series, labels=True)
    elif isinstance(source, Path):
        source = io.open_file(source, labels=True, series=series)
    painted = as_seeds(source, place.movie)
    largest = max(map(max, painted.values()), default=0)
    data = place.empty(np.promote_types(np.min_scalar_type(largest), np.uint16))
    labels = seeds_as_labels(painted, place.movie)
    for frame in painted:
        place.write(data, frame, labels.frame(frame))
    return data


def reopen(path: Path | Unsaved, images: list[Any]) -> tuple[Result, Canvas, Any]:
    """A saved result, its pixels, and the one of `images` that shows its movie, if any does."""
    result = path.result() if isinstance(path, Unsaved) else io.load_result(path)
    saved = result.movie
    if image := _layer_of(images, saved.name, saved.path, saved.series, saved.source_shape):
        result.movie = calibrated_as(as_movie(image, axes=saved.axes), saved)
    return result, Canvas(result, Placement(result.movie, image)), image


class PaintedAgain(NamedTuple):
    """Restored `frames` as a layer's `data`, for the layer `image` or else for the one that was `opened`."""

    data: Any
    frames: set[int]
    place: Placement
    movie: Movie
    image: Any
    opened: LayerData


def repaint(unsaved: Unsaved, images: list[Any]) -> PaintedAgain:
    """Painted frames that were kept, on the one of `images` that shows their movie or else on its file."""
    about, opened = unsaved.about["movie"], tuple[Any, ...]()
    image = _layer_of(images, **{key: about[key] for key in ("name", "path", "series", "shape")})
    if image is None:
        if not about["path"]:
            raise InputError(f"These frames were painted on {about['name']!r}. Open that, and press Restore.")
        opened = read_layer(about["path"], about["series"])
    layer = image or Image(opened[0], **opened[1])
    movie = as_movie(layer, axes=about["axes"])
    place, frames = Placement(movie, layer), dict(unsaved.painted())
    return PaintedAgain(labels_on(place, frames), set(frames), place, movie, image, opened)


def load_network(choice: str, weights: str) -> str:
    """Have the pretrained network at hand if the settings allow. Returns why it cannot be had, or nothing."""
    return pretrained.obtain(choice, weights).problem


def suggest(
    movie: Movie, frame: int, said: dict[str, Any], model: Any, choice: str, weights: str
) -> Suggestion:
    return suggestion(movie, frame, Prompt.of(movie, **said), model=model, pretrained=choice, weights=weights)


def measure(labels: Any, image: Any, model: Any) -> tuple[Result, Canvas]:
    result = measuring.measure(labels, image, model)
    return result, Canvas(result, Placement(result.movie, labels if image is None else image))


def write_format(result: Result, path: Path, key: str, options: dict[str, Any]) -> None:
    io.FORMATS[key].write(result, path, overwrite=True, **options)


def _layer_of(images: list[Any], name: str, path: str | None, series: int | None, shape: Any) -> Any:
    """The one of `images` that shows a movie, if any does. A movie that is no file is known by its name."""
    for layer in images:
        own = as_source(layer, layer.name)
        if own.shape == tuple(shape) and (
            (own.path, own.series) == (path, series) if path else own.name == name
        ):
            return layer
    return None


def _correct(result: Result, corrections: Seeds) -> None:
    for frame, patches in corrections.items():
        for label, patch in patches.items():
            result.correct(label, frame, patch)
