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
from ..shapes.tracks import linked, matches
from ..training import train
from .ends import edits_at_ends
from .faults import LONGEST_BURST, Fault, by_label, find_faults
from .runs import Run


@dataclass(frozen=True, eq=False)
class Repair:
    """The `faults` that were found, and the `run` that redoes them in `result`.

    In `result` the outlines that fit count as painted, so they stay as they were, pixel for pixel.
    Its `edits` say where tracks start, end and divide.
    """

    result: Result
    faults: list[Fault]
    run: Run


def repair(images: Any, labels: Any, **options: Any) -> Repair:
    """Find the frames in which an object is missing, merged, cut or has jumped, and redo just those.

    An odd outline that the image bears out, such as a sudden beat, is no fault.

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
    steps = in_pixels(movie.spacing)
    faults = find_faults(frames, (len(movie), *movie.shape), steps, settings.max_gap, movie)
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
    lives = {label: range(min(own), max(own) + 1) for label, own in todo.items()}
    edits = edits_at_ends(lives, by_label(seeds), len(movie), steps)
    parents = {label: edit.labels[0] for edit in edits for label in edit.labels[1:]}
    # In a long gap an object is away, and is not to be followed.
    for label, own in todo.items():
        for t in set(lives[label]) - own:
            seeds.setdefault(t, {})[label] = Patch.nothing(movie.ndim)
    result = Result(movie, model, settings, seeds, parents=parents, edits=edits)
    return Repair(result, faults, Run(result, todo))


def _rejoined(frames: Seeds) -> Seeds:
    """Linking by overlap breaks a track at each bad frame: continue it where another starts in its place."""
    recent: dict[int, tuple[int, Patch]] = {}
    names: dict[int, int] = {}
    out: Seeds = {}
    for t, objects in sorted(frames.items()):
        recent = {label: last for label, last in recent.items() if t - last[0] <= LONGEST_BURST + 1}
        going = {names.get(label) for label in objects}
        new = {label: patch for label, patch in objects.items() if label not in names}
        ended = {label: patch for label, (_, patch) in recent.items() if label not in going}
        names |= {label: label for label in new} | matches(ended, new)
        out[t] = {names[label]: patch for label, patch in objects.items()}
        recent |= {label: (t, patch) for label, patch in out[t].items()}
    return out
