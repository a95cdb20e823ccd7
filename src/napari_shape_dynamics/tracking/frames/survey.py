"""Goes through a movie once, and notes the candidates and the stage's position in each frame."""

from collections.abc import Generator
from dataclasses import dataclass
from functools import lru_cache
from itertools import count, islice

import numpy as np
from scipy.spatial import KDTree

from ...data.patch import Box, Patch, extent, hull, reframe
from ...data.seeds import Seeds
from ...evidence.likelihood import LikelihoodMap
from ...evidence.observation_models import probable
from ...evidence.sources import Anchor, AppearanceModel, EvidenceSource, ObservationModel
from ...runtime.threads import Pool
from ...shapes.binning import Frame
from ...shapes.raster import grow
from ..context import TrackingContext
from .candidates import AREA, BRIGHTNESS, Candidates, Sizes
from .objectness import Objectness
from .registration import Registration

# Frames that are surveyed side by side, under one gain and in one region.
BLOCK = 4
# The region reaches this many object sizes beyond the objects that matter, and at least this many bins.
MARGIN, MIN_MARGIN = 4.0, 96.0
# The gain follows the objects' brightness once that is off by this factor. It stays within the second.
GAIN_SLACK, MAX_GAIN = 1.15, 20.0
# A shift is the stage's if it brings this share of the objects within this share of their size of another.
MAJORITY, MATCH = 0.6, 0.3


@dataclass(frozen=True, eq=False)
class Survey:
    """By rising frame, the `candidates` and the `stage`'s position (z, y, x), in bin widths."""

    candidates: dict[int, Candidates]
    stage: dict[int, np.ndarray]
    sizes: Sizes
    spacing: np.ndarray


class SurveyedEvidence(AppearanceModel, EvidenceSource):
    """A survey's log-odds, as evidence for the object level. One serves as the model of every object."""

    def __init__(self, found: Survey) -> None:
        self.candidates = found.candidates
        self._logit = lru_cache(2)(lambda t: found.candidates[t].logit())

    def follow(self, anchor: Anchor, previous: ObservationModel | None) -> "SurveyedEvidence":
        return self

    def read(self, frame: Frame, box: Box, distance: np.ndarray) -> LikelihoodMap:
        logit = reframe(self._logit(frame.number), self.candidates[frame.number].box, box, np.nan)
        pixels = frame[box]
        visible = np.isfinite(logit) & np.isfinite(pixels).all(0) & (np.ptp(pixels) != 0)
        return probable(np.nan_to_num(logit), visible.astype(np.float32), None)


def survey(
    context: TrackingContext, objectness: Objectness, frames: range, given: Seeds,
    barred: dict[int, list[Patch]], everywhere: bool, pool: Pool,
) -> Generator[int, None, Survey]:  # fmt: skip
    """Yields the number of each frame that is done. The outlines `given` and `barred` are in bins.

    Unless it looks `everywhere`, it keeps to a region that grows with the paths of the given objects.
    """
    whole, size = tuple(slice(0, n) for n in context.shape), objectness.size
    start = min(given, default=objectness.frame if objectness.frame in frames else frames[0])
    boxes = [patch.box for own in given.values() for patch in own.values()]
    found: dict[int, Candidates] = {}
    stage = {start: np.zeros(3)}

    def widened(box: Box) -> Box:
        box = grow(box, max(MARGIN * size, MIN_MARGIN), context.spacing, context.shape)
        return (
            (*whole[:-2], *box[-2:]) if 2 * np.prod(extent(box)[-2:]) < np.prod(context.shape[-2:]) else whole
        )

    def look(frame: Frame) -> Candidates:
        others = dict(zip(count(-1, -1), barred.get(frame.number, ())))
        return objectness.candidates(frame, region, gain, others | given.get(frame.number, {}))

    for step, stop in (1, frames.stop), (-1, frames.start - 1):
        region, gain = whole if everywhere else widened(hull(*boxes)), 1.0
        registration, followed, todo = Registration(size), np.zeros(0, bool), iter(range(start, stop, step))
        while block := [context.frame(t) for t in islice(todo, BLOCK)]:
            new = [frame for frame in block if frame.number not in found]
            found.update(zip((frame.number for frame in new), pool.map(look, new), strict=True))
            for frame in block:
                t, now = frame.number, found[frame.number]
                shift, places = registration.shift(frame, now.box), now.centres[now.likeliest]
                before = found[t - step].centres[found[t - step].likeliest] if t != start else places[:0]
                if t != start:
                    moved = _confirmed(shift, before, places, size, context.spacing)
                    stage[t], before = stage[t - step] + moved, before + moved
                if region != whole:
                    followed = _heirs(before, followed, places) | np.isin(
                        now.likeliest, [r for k, r in now.given.items() if k > 0]
                    )
                    steps = (places[followed, -len(whole) :] / context.spacing).astype(int).tolist()
                    region = hull(region, *(widened(tuple(slice(i, i + 1) for i in at)) for at in steps))
                if frame in new:
                    yield t
            gain = _gain(gain, now, objectness)
    return Survey(dict(sorted(found.items())), stage, objectness.sizes, context.spacing)


def _confirmed(
    shift: np.ndarray | None, before: np.ndarray, now: np.ndarray, size: float, spacing: np.ndarray
) -> np.ndarray:
    """The picture's `shift`, made exact, if most of several objects have moved by it. Otherwise none."""
    if shift is None or min(len(before), len(now)) < 2:
        return np.zeros(3)
    moved, tree = np.append(0.0, shift * spacing[-2:]), KDTree(now)
    (still, _), (ways, nearest) = tree.query(before), tree.query(before + moved)
    matched = ways < MATCH * size
    if matched.sum() <= MAJORITY * min(len(before), len(now)) or np.median(ways) >= np.median(still):
        return np.zeros(3)
    return np.median((now[nearest] - before)[matched], axis=0)


def _heirs(before: np.ndarray, followed: np.ndarray, now: np.ndarray) -> np.ndarray:
    """Which places `now` have a `followed` one as their nearest among the places `before`."""
    return followed[KDTree(before).query(now)[1]] if len(before) and len(now) else np.zeros(len(now), bool)


def _gain(gain: float, found: Candidates, objectness: Objectness) -> float:
    """The gain under which the objects of the next frames will be as bright as the painted ones."""
    sums = found.sums[found.likeliest]
    sums = sums[sums[:, AREA] > 0.5 * objectness.sizes.smallest]
    if not len(sums) or objectness.brightness < 0.5:  # in DIC, objects are no brighter than the ground
        return gain
    ratio = float(np.median(sums[:, BRIGHTNESS] / sums[:, AREA])) / objectness.brightness
    steady = 1 / GAIN_SLACK < ratio < GAIN_SLACK
    return gain if steady else float(np.clip(gain * np.clip(ratio, 0.6, 1.6), 1 / MAX_GAIN, MAX_GAIN))
