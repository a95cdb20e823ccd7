"""Finds the frames of a label movie that do not fit the rest.

Each object's steps in size, place and outline are measured against its own usual steps, by medians
that bad frames do not move. The frames to keep are the cheapest chain through the track, where a
strange step has a cost and so has leaving a frame out. The image has the last word on those left out.
"""

from collections.abc import Callable
from functools import lru_cache
from typing import Literal, NamedTuple

import numpy as np
from scipy.ndimage import median_filter

from ..data.movie import Movie
from ..data.patch import Patch, at_edge, translated
from ..data.seeds import Seeds
from ..runtime.threads import checkpoint
from ..shapes.pose import Moments
from .support import MIN_SUPPORT, support

# The most bad frames in a row that a chain can step over.
LONGEST_BURST = 6
# Costs are in nats. A frame at the end of a track has one neighbour to speak against it and not two.
LEAVING_OUT, LEAVING_OUT_AT_END = 16.0, 12.0
# Degrees of freedom of Student's t: real objects make a sudden move now and then.
TAILS = 5.0
# The smallest usual step in log size, in place (radii) and in outline (1 - IoU). Less is no fault.
LEAST_STEP = np.array([0.025, 0.03, 0.03])
# Steps of the other objects count as this many of an object's own, which steadies short tracks.
SHARED_STEPS = 10
# An outline within this factor of its neighbours' size has the right size.
SAME_SIZE = 1.15
# Frames that may be missing at either end of the movie before the object is taken not to be there.
MISSING_AT_END = 3
# An outline lies in another from this share of its pixels. It is under half because objects move.
INSIDE = 0.3

Kind = Literal["missing", "merged", "cut", "jumped"]


class Fault(NamedTuple):
    """One object in one frame that does not fit, and in what way."""

    label: int
    frame: int
    kind: Kind


def by_label(frames: Seeds) -> dict[int, dict[int, Patch]]:
    """Patches by label and rising frame."""
    tracks: dict[int, dict[int, Patch]] = {}
    for t in sorted(frames):
        for label, patch in frames[t].items():
            tracks.setdefault(label, {})[t] = patch
    return tracks


def find_faults(
    frames: Seeds, shape: tuple[int, ...], spacing: np.ndarray, longest_gap: int, images: Movie | None = None
) -> list[Fault]:
    """The faults in `frames`, the objects of a movie of `shape` (T, [Z,] Y, X), sorted by frame."""
    tracks = by_label(frames)
    judged = {label: _without_entry_and_exit(track, shape) for label, track in tracks.items()}
    steps = {label: _steps(track, spacing) for label, track in judged.items()}
    shared = _usual(np.concatenate(list(steps.values())), np.tile(LEAST_STEP, (LONGEST_BURST + 1, 1)), 0)
    faults: list[Fault] = []
    expected: Seeds = {}
    neighbours: dict[Fault, list[int]] = {}
    for label, track in tracks.items():
        times = np.array(list(judged[label]))
        scaled = steps[label] / _usual(steps[label], shared, SHARED_STEPS)
        good = times[_cheapest_chain((TAILS + 1) / 2 * np.log1p(scaled**2 / TAILS).sum(-1))]
        for t in *np.setdiff1d(times, good).tolist(), *_missing(frames, track, shape, longest_gap):
            nearest = track[good[np.abs(good - t).argmin()]]
            faults.append(Fault(label, t, _kind(track[t], nearest) if t in track else "missing"))
            expected.setdefault(t, {})[label] = nearest
            at = np.searchsorted(good, t)
            neighbours[faults[-1]] = good[max(at - 1, 0) : at + 1].tolist()
    if images is not None:
        read = lru_cache(LONGEST_BURST + 2)(images.frame)
        for fault in sorted(faults, key=lambda fault: fault.frame):
            if _is_borne_out(fault, neighbours[fault], frames, expected, read, spacing):
                del expected[fault.frame][fault.label]
        faults = [fault for fault in faults if fault.label in expected[fault.frame]]
    for label, track in tracks.items():
        if _is_fragment(label, track, expected):
            faults = [fault for fault in faults if fault.label != label]
            faults += [Fault(label, t, "cut") for t in track]
    return sorted(faults, key=lambda fault: (fault.frame, fault.label))


def _is_borne_out(
    fault: Fault, good: list[int], frames: Seeds, expected: Seeds, read: Callable[[int], np.ndarray],
    spacing: np.ndarray,
) -> bool:  # fmt: skip
    """Whether the image supports a suspect outline against that of the `good` frames beside it."""
    label, t, kind = fault
    if kind == "missing":
        return False
    checkpoint()
    views = [(read(s), frames[s][label], [p for k, p in frames[s].items() if k != label]) for s in good]
    centres = np.array([Moments.of(patch.mask, patch.box, spacing).centre for _, patch, _ in views])
    nearest = int(np.abs(np.subtract(good, t)).argmin())
    way = [np.interp(t, good, axis) for axis in centres.T] - centres[nearest]
    patch = views[nearest][1]
    predicted = Patch(translated(patch.box, np.rint(way / spacing).astype(int)), patch.mask)
    # An id that is in neither good frame may be a piece of this object, so it is no other object.
    now = expected[t] | frames[t]
    others = [p for k, p in now.items() if k != label and any(k in frames[s] for s in good)]
    return support((read(t), frames[t][label], others), predicted, views, spacing) > MIN_SUPPORT


def _without_entry_and_exit(track: dict[int, Patch], shape: tuple[int, ...]) -> dict[int, Patch]:
    """A track less the frames at its ends in which the object grows into the picture or shrinks out of it."""

    def partly_outside(patch: Patch, inner: Patch) -> bool:
        return at_edge(patch.box, shape) and int(patch.mask.sum()) < int(inner.mask.sum())

    patches, first, last = list(track.values()), 0, len(track) - 1
    while first < last and partly_outside(patches[first], patches[first + 1]):
        first += 1
    while first < last and partly_outside(patches[last], patches[last - 1]):
        last -= 1
    return dict(list(track.items())[first : last + 1])


def _steps(track: dict[int, Patch], spacing: np.ndarray) -> np.ndarray:
    """The three sizes of the step to each outline from each of those before it: (N, lags, 3)."""
    times, patches = np.array(list(track)), list(track.values())
    moments = [Moments.of(patch.mask, patch.box, spacing) for patch in patches]
    centres, sizes = np.array([m.centre for m in moments]), np.log([m.volume for m in moments])
    gaps = np.diff(times)[:, None]
    speeds = median_filter(np.diff(centres, axis=0) / gaps, (4 * LONGEST_BURST + 1, 1), mode="mirror")
    unexpected = centres - np.cumsum([centres[0], *(speeds * gaps)], axis=0)
    radius = np.median([m.radius for m in moments])
    steps = np.full((len(times), LONGEST_BURST + 1, 3), np.nan)
    for i, patch in enumerate(patches):
        for lag, j in enumerate(range(i - 1, max(i - LONGEST_BURST - 2, -1), -1)):
            shift = ((centres[i] - centres[j]) / spacing).round().astype(int).tolist()
            box = tuple(slice(s.start + d, s.stop + d) for s, d in zip(patches[j].box, shift, strict=True))
            moved = np.linalg.norm(unexpected[i] - unexpected[j]) / radius
            steps[i, lag] = abs(sizes[i] - sizes[j]), moved, 1 - patch.iou(Patch(box, patches[j].mask))
            # A step over missing frames may be longer, as that of a random walk is.
            steps[i, lag] /= np.sqrt((times[i] - times[j]) / (lag + 1))
    return steps


def _usual(steps: np.ndarray, fallback: np.ndarray, weight: int) -> np.ndarray:
    """The usual step at each lag, with `fallback` counting as `weight` further steps."""
    usual = fallback.copy()
    for lag in range(len(usual)):
        if len(seen := steps[~np.isnan(steps[:, lag, 0]), lag]):
            usual[lag] += (np.median(seen, axis=0) - fallback[lag]) * len(seen) / (len(seen) + weight)
    return np.maximum.accumulate(np.maximum(usual, LEAST_STEP))


def _cheapest_chain(costs: np.ndarray) -> list[int]:
    """The outlines to keep. `costs[i, lag]` is that of stepping to outline i over `lag` others."""
    count = len(costs)
    at_end = np.where(np.arange(count) > LONGEST_BURST, np.inf, LEAVING_OUT * np.arange(count))
    at_end[1:] += LEAVING_OUT_AT_END - LEAVING_OUT
    total, before = at_end.copy(), np.full(count, -1)
    for i in range(1, count):
        lags = np.arange(min(i, costs.shape[1]))
        ways = total[i - 1 - lags] + costs[i, lags] + LEAVING_OUT * lags
        if ways.min() <= total[i]:
            total[i], before[i] = ways.min(), i - 1 - ways.argmin()
    chain = [int((total + at_end[::-1]).argmin())]
    while before[chain[-1]] >= 0:
        chain.append(int(before[chain[-1]]))
    return chain[::-1]


def _kind(patch: Patch, neighbour: Patch) -> Kind:
    ratio = np.count_nonzero(patch.mask) / np.count_nonzero(neighbour.mask)
    if 1 / SAME_SIZE < ratio < SAME_SIZE or not patch.iou(neighbour):
        return "jumped"
    return "merged" if ratio > 1 else "cut"


def _is_fragment(label: int, track: dict[int, Patch], expected: Seeds) -> bool:
    """Whether this id only ever stands, briefly, where a faulty object with another id should be."""
    return len(track) <= LONGEST_BURST and all(
        any(other != label and _lies_in(patch, place) for other, place in expected.get(t, {}).items())
        for t, patch in track.items()
    )


def _lies_in(part: Patch, whole: Patch) -> bool:
    return bool(np.count_nonzero(part.mask & whole.within(part.box)) >= INSIDE * np.count_nonzero(part.mask))


def _missing(frames: Seeds, track: dict[int, Patch], shape: tuple[int, ...], longest_gap: int) -> list[int]:
    """Frames of short gaps in a track, and of its ends where it stops just short of the movie's."""

    def divides(t: int, beyond: int) -> bool:
        """Whether a mother or daughter has its place in the next frame."""
        kin = (patch for other, patch in frames.get(beyond, {}).items() if other not in frames[t])
        return any(_lies_in(patch, track[t]) or _lies_in(track[t], patch) for patch in kin)

    times = list(track)
    gaps = [range(a + 1, b) for a, b in zip(times, times[1:], strict=False) if b - a - 1 <= longest_gap]
    for end, gap in (times[0], range(times[0] - 1, -1, -1)), (times[-1], range(times[-1] + 1, shape[0])):
        leaves = at_edge(track[end].box, shape) and len(gap) > 1
        if len(gap) <= MISSING_AT_END < len(times) and not (leaves or divides(end, gap.start)):
            gaps.append(gap)
    return [t for gap in gaps for t in gap]
