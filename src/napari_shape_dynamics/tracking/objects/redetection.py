"""Looks for an object that is no longer where it was expected."""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import linear_sum_assignment

from ...data.patch import Box, Patch, extent, translated
from ...evidence.sources import AppearanceModel
from ...shapes.binning import Frame
from ...shapes.pose import Moments
from ...shapes.raster import grow
from ..context import TrackingContext
from .matching import NOWHERE, blobs, matches

# How far it is looked for, in object sizes: at once, more for each frame since it was seen, and at most.
REACH, REACH_PER_FRAME, MAX_REACH = 1.5, 0.25, 9.0
# A match within this many object sizes of a look-alike's last place is that look-alike.
SAME_PLACE = 0.7
# A blob of any shape may be the object if their areas are within this factor.
MAX_AREA_RATIO = 1.5


def reach_after(frames: int) -> float:
    """How far an object may have gone, in object sizes, `frames` frames after it was seen."""
    return min(REACH + REACH_PER_FRAME * frames, MAX_REACH)


@dataclass(frozen=True, eq=False)
class Sighting:
    """A frame in which an object was in full view, and the `shift` of the picture since then, in bins."""

    frame: int
    patch: Patch
    pose: np.ndarray
    coefficients: np.ndarray
    shift: np.ndarray


@dataclass(frozen=True, eq=False)
class LookAlikes:
    """The last centres (N, ndim) of things that resemble an object and were there while it was in view, and
    for how many searches each has been `missed`."""

    places: np.ndarray
    missed: np.ndarray

    def followed(
        self, places: np.ndarray, expected: np.ndarray, size: float
    ) -> tuple["LookAlikes", np.ndarray]:
        """Each moved on to one of `places` if that is near enough, and the places that are left."""
        ways = np.linalg.norm(self.places[:, None] - places, axis=-1) / size
        # One that was missed may have gone further, but then so may the object.
        further = np.minimum.outer(
            REACH_PER_FRAME * self.missed, np.linalg.norm(places - expected, axis=1) / size
        )
        allowed = ways < SAME_PLACE + further
        pairs = np.array(linear_sum_assignment(np.where(allowed, ways, 2 * MAX_REACH)))
        old, new = pairs[:, allowed[*pairs]]
        moved, missed = self.places.copy(), self.missed + 1
        moved[old], missed[old] = places[new], 0
        return LookAlikes(moved, missed), np.delete(places, new, axis=0)


def search(
    context: TrackingContext, appearance: AppearanceModel, seen: Sighting, others: LookAlikes | None,
    size: float, frame: Frame, frames: int, expected: np.ndarray, taken: list[Patch],
) -> tuple[np.ndarray | None, LookAlikes]:  # fmt: skip
    """The centre of the match for what was `seen` that is nearest to `expected`, and the `others` moved on.

    The object has been out of sight for `frames` frames. It is none of `others`, and in none of `taken`.
    """
    spacing = context.spacing

    def places(frame: Frame, around: Box, reach: float) -> np.ndarray:
        box = grow(around, size * reach, spacing, context.shape)
        return _places(appearance, frame, box, seen.patch.mask, size, spacing)

    if others is None:
        before = places(context.frame(seen.frame), seen.patch.box, MAX_REACH)
        before = before[np.linalg.norm(before - seen.pose[:-2], axis=1) > SAME_PLACE * size]
        others = LookAlikes(before + seen.shift * spacing, np.zeros(len(before), int))
    now = places(frame, translated(seen.patch.box, seen.shift), reach_after(frames))
    others, new = others.followed(now, expected, size)
    free = [place for place in new if not any(_holds(other, place / spacing) for other in taken)]
    return min(free, key=lambda place: float(np.linalg.norm(place - expected)), default=None), others


def _places(
    appearance: AppearanceModel, frame: Frame, box: Box, mask: np.ndarray, size: float, spacing: np.ndarray
) -> np.ndarray:
    """The centres (N, ndim), in pixel widths, of all in `box` that has the shape or the area of `mask`."""
    places: list[np.ndarray] = []
    if min(extent(box)[-2:]) > 2 and all(extent(box)):
        likelihood = appearance.read(frame, box, np.full(extent(box), NOWHERE, np.float32))
        area, corner = np.count_nonzero(mask), np.array([s.start for s in box]) * spacing
        free = [
            b for b in blobs(likelihood.logit, area / MAX_AREA_RATIO) if b.mask.sum() < MAX_AREA_RATIO * area
        ]
        for found in [match.patch for match in matches(likelihood, [mask])] + free:
            place = corner + Moments.of(found.mask, found.box, spacing).centre
            if all(np.linalg.norm(place - other) > SAME_PLACE * size for other in places):
                places.append(place)
    return np.reshape(places, (-1, len(box)))


def _holds(patch: Patch, index: np.ndarray) -> bool:
    return bool(patch.within(tuple(slice(round(i), round(i) + 1) for i in index)).any())
