"""Repairs another tool's labels: learns from the frames that fit, and redoes those that do not."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from ..data.movie import as_training_pair
from ..data.patch import Patch
from ..data.seeds import Seeds, seeds_as_labels
from ..errors import InputError
from ..results.result import Result
from ..settings import FitSettings, SegmentSettings
from ..shapes.raster import in_pixels
from ..shapes.tracks import SAME_OBJECT, linked
from ..training import train
from .faults import LONGEST_BURST, Fault, by_label, find_faults
from .runs import Run


@dataclass(frozen=True, eq=False)
class Repair:
    """The `faults` that were found, and the `run` that redoes them in `result`.

    In `result` the outlines that fit count as painted, so they stay as they were, pixel for pixel.
    """

    result: Result
    faults: list[Fault]
    run: Run


def repair(images: Any, labels: Any, **options: Any) -> Repair:
    """Find the frames in which an object is missing, merged, cut or has jumped, and redo just those.

    `labels` is not changed: the repaired movie is `.result.labels`. The options are those of `diagnose`.
    """
    found = diagnose(images, labels, **options)
    found.run.finish()
    return found


def diagnose(
    images: Any,
    labels: Any,
    *,
    axes: str | None = None,
    spacing: Sequence[float] | None = None,
    **options: Any,
) -> Repair:
    """The first half of `repair`: the faults and a model, with the run not yet started.

    `options` are the fields of `SegmentSettings`. An object that is gone for more than `max_gap`
    frames is taken to have left.
    """
    settings = SegmentSettings.of(options)
    given, movie = as_training_pair(labels, images, axes=axes, spacing=spacing)
    frames, relinked = linked({t: objects for t in range(len(given)) if (objects := given.objects(t))})
    if not frames:
        raise InputError(f"Labels {given.name!r} are empty. Pick the labels that the other tool made.")
    if relinked:
        frames = _rejoined(frames)
    faults = find_faults(frames, (len(movie), *movie.shape), in_pixels(movie.spacing), settings.max_gap)
    todo = {label: set(track) for label, track in by_label(frames).items()}
    for label, frame, _ in faults:
        frames.get(frame, {}).pop(label, None)
        todo[label].add(frame)
    seeds = {t: objects for t, objects in frames.items() if objects}
    # An id with no good frame was a piece of another object.
    todo = {label: todo[label] for label in by_label(seeds)}
    model = train([seeds_as_labels(seeds, movie)], [movie], None, FitSettings())
    if relinked:
        note = f"The ids in {given.name!r} change from frame to frame, so objects were linked and renumbered."
        model = replace(model, notes=(*model.notes, note))
    # Where a track ends, say so, or the object would be followed beyond it.
    for label, own in todo.items():
        for t in {t + step for t in own for step in (-1, 1) if 0 <= t + step < len(movie)} - own:
            seeds.setdefault(t, {})[label] = Patch.nothing(movie.ndim)
    result = Result(movie, model, settings, seeds)
    return Repair(result, faults, Run(result, todo))


def _rejoined(frames: Seeds) -> Seeds:
    """Linking by overlap breaks a track at each bad frame: continue it where another starts in its place."""
    recent: dict[int, tuple[int, Patch]] = {}
    names: dict[int, int] = {}
    out: Seeds = {}
    for t, objects in sorted(frames.items()):
        recent = {label: last for label, last in recent.items() if t - last[0] <= LONGEST_BURST + 1}
        ended = set(recent) - {names.get(label) for label in objects}
        for label in sorted(objects.keys() - names.keys()):
            iou, earlier = max(
                ((objects[label].iou(recent[old][1]), old) for old in ended), default=(0, label)
            )
            names[label] = earlier if iou >= SAME_OBJECT else label
            ended.discard(names[label])
        out[t] = {names[label]: patch for label, patch in objects.items()}
        recent |= {label: (t, patch) for label, patch in out[t].items()}
    return out
