"""Seeds of every kind as whole outlines, before anything is fitted or tracked."""

import warnings
from collections import defaultdict
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import cache, partial
from itertools import count
from typing import Any

import numpy as np
from scipy.optimize import linear_sum_assignment

from ..data.limits import check_objects
from ..data.movie import LabelMovie, Movie
from ..data.patch import Patch
from ..data.seeds import Seeds, as_seeded_movie, as_seeds, seed_files, seeds_as_labels
from ..errors import InputError, LesserWayWarning
from ..evidence.pretrained import Access, obtain, resolved
from ..model import Model
from ..runtime.threads import checkpoint
from ..settings import SegmentSettings
from ..shapes.binning import thickness_by_track
from ..shapes.raster import in_pixels
from .completing import completed
from .edges import is_clear
from .marks import PROMPT_NAMES, Mark, as_marks, coordinates, keywords, meaning, placed
from .prompt import Prompt
from .regions import pixels_of, section_of, within, without
from .suggesting import note_on, outlined

CROWD = 8  # objects in a frame, beyond which "auto" asks the network only about those that are not clear
# Paint that is at least this share as thick as the thinnest object that a model knows is no scribble.
MIN_THICKNESS = 0.7
ENOUGH_SHAPES = 4  # whole outlines that show what size an object is

# hints[frame][label]. A negative label stands in for one that is yet to be chosen.
Hints = dict[int, dict[int, Prompt | Patch]]


@dataclass(frozen=True, eq=False)
class Seeded:
    """A movie and its seeds. `doubts` are the (label, frame) of those that may not be their whole object.

    `networks` holds the identity of the pretrained weights, if they had a part in the seeds, and `files`
    the paths that the seeds were read from. `note` says so if prompts were outlined in the lesser way.
    """

    movie: Movie
    seeds: Seeds
    doubts: set[tuple[int, int]] = field(default_factory=set)
    networks: set[str] = field(default_factory=set)
    files: tuple[str, ...] = ()
    note: str = ""


def seeded(
    images: Any, seeds: Any, model: Model | None, settings: SegmentSettings, warn: bool = True, **reading: Any
) -> Seeded:
    """`as_seeded_movie`, whose options `reading` are, also for boxes, points, shapes and partial paint."""
    marks, (paint, entries) = as_marks(seeds), _split(seeds)
    ndim = model.ndim if model else _dimensions(entries)
    movie, painted = as_seeded_movie(images, None if marks else paint, ndim=ndim, **reading)
    if marks and not marks.marks:
        raise InputError(f"{marks.name!r} is empty. Draw a box round each object, or put a point in it.")
    hints: Hints = defaultdict(dict)
    groups: dict[tuple[int, int], list[Mark]] = defaultdict(list)
    for number, (t, mark) in enumerate(placed(marks, movie) if marks else [], 1):
        groups[t, mark.label or -number].append(mark)
    for (t, label), own in groups.items():
        hints[t][label] = meaning(own, movie)
    for (t, label), value in entries.items():
        as_seeds({t: {1: None}}, movie)  # checks the frame's number
        hints[int(t)][int(label)] = Prompt.of(movie, **keywords(value, movie.ndim) or {})
    access = cache(lambda: obtain(settings.pretrained, settings.weights))
    found = _with_paint_completed(Seeded(movie, painted), model, access)
    note = _outline(found, hints, model, access, eager=resolved(settings.pretrained) == "on")
    if note and warn:
        warnings.warn(note, LesserWayWarning, stacklevel=2)
    network = access().network if access.cache_info().currsize else None
    files = tuple(filter(None, [marks.path])) if marks else seed_files(paint)
    return replace(
        _labelled(found), networks={network.weights.identity} if network else set(), files=files, note=note
    )


def whole_labels(
    labels: list[LabelMovie], movies: list[Movie], settings: SegmentSettings
) -> tuple[list[LabelMovie], list[str]]:
    """Training labels with their partial paint grown, and notes on what was grown and what is in doubt."""
    access, whole, notes = cache(lambda: obtain(settings.pretrained, settings.weights)), [], []
    for own, movie in zip(labels, movies, strict=True):
        given = {t: objects for t in range(len(own)) if (objects := own.objects(t))}
        found = _with_paint_completed(Seeded(movie, given), None, access)
        whole.append(seeds_as_labels(found.seeds, own))
        grown = {
            (n, t) for t, patches in given.items() for n in patches if found.seeds[t][n] is not patches[n]
        }
        for keys, what in (
            (grown, "was grown to its object"),
            (found.doubts, "may be only part of its object"),
        ):
            if keys:
                (label, t), more = min(keys), f", and so on for {len(keys) - 1} more" * (len(keys) > 1)
                notes.append(f"The paint of label {label} in frame {t} of {own.name!r} {what}{more}.")
    return whole, notes


def is_prompted(seeds: Any) -> bool:
    """Whether `seeds` hold any box, point or shape, which only an image can turn into an outline."""
    return as_marks(seeds) is not None or bool(_split(seeds)[1])


def _with_paint_completed(given: Seeded, model: Model | None, access: Callable[[], Access]) -> Seeded:
    """`given` with each scribble, bare contour and single plane grown to its object, or doubted."""
    found = Seeded(given.movie, {t: dict(patches) for t, patches in given.seeds.items()})
    # Paint about as large as an object that was painted whole several times needs no look at the image.
    areas: dict[int, list[int]] = defaultdict(list)
    for t, patches in found.seeds.items():
        checkpoint()
        pixels = cache(partial(given.movie.frame, t))
        for label, patch in given.seeds[t].items():
            area, known = int(np.count_nonzero(patch.mask)), areas[label]
            if not area or (len(known) >= ENOUGH_SHAPES and 2 * area > known[-1]) or _is_like(patch, model):
                continue
            done = completed(pixels(), patch, partial(_others, patches, label), None)
            patches[label] = done.patch
            if done.doubtful:
                found.doubts.add((label, t))
            elif done.patch is patch:
                known.append(area)
    # One doubtful spot among outlines that were painted whole is more likely a faint object than a scribble.
    if len(found.doubts) > sum(map(len, areas.values())) and (network := access().network):
        for label, t in sorted(found.doubts, key=lambda key: key[::-1]):
            others = partial(_others, found.seeds[t], label)
            done = completed(given.movie.frame(t), given.seeds[t][label], others, network)
            found.seeds[t][label] = done.patch
            if not done.doubtful:
                found.doubts.remove((label, t))
    return found


def _others(patches: dict[int, Patch], label: int) -> list[Patch]:
    return [patch for other, patch in patches.items() if other != label and not patch.empty]


def _is_like(patch: Patch, model: Model | None) -> bool:
    """Whether 2D paint is about as thick as the shapes of a model that has seen enough of them to tell."""
    if model is None or patch.mask.ndim > 2 or len(model.marks) < ENOUGH_SHAPES:
        return False
    return thickness_by_track([(0, patch)])[0] >= MIN_THICKNESS * min(model.thicknesses)


def _split(seeds: Any) -> tuple[Any, dict[tuple[Any, Any], Any]]:
    """A dict of seeds as its masks, in the same form, and its prompts by (frame, label)."""
    if not isinstance(seeds, Mapping):
        return seeds, {}
    paint: dict[Any, Any] = {}
    entries: dict[tuple[Any, Any], Any] = {}
    unnamed = count(-1, -1)
    for t, value in seeds.items():
        if (rows := coordinates(value)) is not None:
            entries |= {(t, next(unnamed)): row.tolist() for row in rows}
        elif not isinstance(value, Mapping):
            paint[t] = value
        elif any(name in PROMPT_NAMES for name in value):
            entries[t, next(unnamed)] = value
        else:
            for label, own in value.items():
                if keywords(own, 2) is None:
                    paint.setdefault(t, {})[label] = own
                elif isinstance(label, int | np.integer) and label >= 1:
                    entries[t, int(label)] = own
                else:
                    raise InputError(f"seeds[{t}] has the label {label!r}. Labels are whole numbers from 1.")
    return paint or (None if entries else seeds), entries


def _dimensions(entries: dict[Any, Any]) -> int | None:
    """Whether the first prompt is in 2D or 3D, which settles axes that are not known."""
    for value in entries.values():
        for own in value.values() if isinstance(value, Mapping) else [value]:
            if (numbers := coordinates(own)) is not None:
                return 3 if numbers.shape[1] % 3 == 0 else 2
    return None


def _outline(
    found: Seeded, hints: Hints, model: Model | None, access: Callable[[], Access], eager: bool
) -> str:
    """Adds an outline for each hint to `found`, and returns a note if that was done in the lesser way.

    Unless `eager`, a crowd first tries without the network.
    """
    movie, spacing, lesser = found.movie, in_pixels(found.movie.spacing), False
    for t, own in sorted(hints.items()):
        check_objects("seeds", t, len(own))
        pixels, patches = movie.frame(t), found.seeds.setdefault(t, {})
        patches |= {label: hint for label, hint in own.items() if isinstance(hint, Patch)}
        prompts = {label: hint for label, hint in own.items() if isinstance(hint, Prompt)}
        clicks = np.concatenate([np.empty((0, movie.ndim), int), *(p.inside for p in prompts.values())])
        owners = np.repeat(list(prompts), [len(p.inside) for p in prompts.values()])
        drawn = {}
        for label, prompt in prompts.items():
            checkpoint()
            for way in ([lambda: Access(None)] if len(own) > CROWD and not eager else []) + [access]:
                patch = outlined(pixels, prompt, way(), model, spacing)
                # A click on another object says that it is not this one.
                rivals = clicks[owners != label]
                near = within(rivals, patch.box)
                if not prompt.box and (taken := patch.mask[tuple(near.T)]).any():
                    taken_at = near[taken] + [s.start for s in patch.box]
                    apart = replace(prompt, outside=np.concatenate([prompt.outside, taken_at]))
                    patch = outlined(pixels, apart, way(), model, spacing)
                if clear := _is_clear(pixels, patch):
                    break
            if way is access and not access().network:
                lesser = True
                if not clear:
                    found.doubts.add((label, t))
            drawn[label] = patch
        # Paint keeps its pixels, and a small object keeps its own from a large one that holds it.
        for label in sorted(drawn, key=lambda label: drawn[label].mask.sum()):
            patches[label] = without(drawn[label], list(patches.values()))
            if patches[label].empty:
                where = ", ".join(f"{s.start}:{s.stop}" for s in prompts[label].bounds)
                raise InputError(
                    f"No object of its own was found at [{where}] in frame {t} of {movie.name!r}. Mark each "
                    "object once, add a click inside it, or paint it."
                )
    return note_on(access()) if lesser else ""


def _is_clear(pixels: np.ndarray, patch: Patch) -> bool:
    if pixels.ndim == 3 or patch.empty:
        return is_clear(pixels, patch)
    widest = patch.box[0].start + int(patch.mask.sum(axis=(1, 2)).argmax())
    return is_clear(pixels[:, widest], section_of(patch, 0, widest))


def _labelled(found: Seeded) -> Seeded:
    """`found` with a label for each object that came without one, in the order of the frames.

    Frames with equally many show the same objects, each the nearest. Otherwise only an overlap tells.
    """
    fresh = count(1 + max((label for own in found.seeds.values() for label in own if label > 0), default=0))
    out, before = Seeded(found.movie, {}), dict[int, Patch]()
    for t, patches in sorted(found.seeds.items()):
        unnamed = sorted((label for label in patches if label < 0), reverse=True)
        names = {}
        if unnamed and before:
            old, new = (
                [pixels_of(p).mean(axis=0) for p in own]
                for own in (before.values(), [patches[n] for n in unnamed])
            )
            for i, j in zip(
                *linear_sum_assignment(((np.array(old)[:, None] - new) ** 2).sum(axis=-1)), strict=True
            ):
                label = list(before)[i]
                if len(before) == len(unnamed) or before[label].iou(patches[unnamed[j]]):
                    names[unnamed[j]] = label
        names |= {label: next(fresh) for label in unnamed if label not in names}
        out.seeds[t] = dict(sorted((names.get(label, label), patch) for label, patch in patches.items()))
        out.doubts.update((names.get(label, label), t) for label in patches if (label, t) in found.doubts)
        before = {names[label]: patches[label] for label in unnamed} or before
    return out
