"""Looks for an object that is no longer where it was expected."""

from dataclasses import dataclass, field

import numpy as np

from ...data.patch import Patch, extent
from ...evidence.likelihood import ObservationModel
from ...shapes.binning import Frame
from ...shapes.pose import Moments
from ...shapes.raster import grow
from ..context import TrackingContext
from .matching import NOWHERE, blobs, matches

# How far it is looked for, in object sizes: at once, more for each frame since it was seen, and at most.
REACH, REACH_PER_FRAME, MOST_REACH = 1.5, 0.25, 9.0
# A match within this many object sizes of a look-alike's last place is that look-alike.
SAME_PLACE = 0.7
# A blob of any shape may be the object if their areas are within this factor.
AREA_SLACK = 1.5


def reach_after(frames: int) -> float:
    """How far an object may have gone, in object sizes, `frames` frames after it was seen."""
    return min(REACH + REACH_PER_FRAME * frames, MOST_REACH)


@dataclass(frozen=True, eq=False)
class Sighting:
    """A frame in which an object was in full view."""

    frame: int
    patch: Patch
    pose: np.ndarray
    coefficients: np.ndarray


@dataclass(frozen=True, eq=False)
class Whereabouts:
    """An object's last outline. If it is out of sight that is empty, and it is within `reach` of `centre`."""

    patch: Patch
    centre: np.ndarray
    reach: float


@dataclass(eq=False)
class Redetection:
    """The search for an object since it was `seen`. Look-alikes that were there already are not it."""

    context: TrackingContext
    sensor: ObservationModel
    seen: Sighting
    size: float
    # The last centre of each look-alike, and for how many searches it has been missed.
    look_alikes: list[tuple[np.ndarray, int]] = field(init=False)

    def __post_init__(self) -> None:
        before = self._places(self.context.frame(self.seen.frame), MOST_REACH)
        own = self.seen.pose[:-2]
        self.look_alikes = [(p, 0) for p in before if np.linalg.norm(p - own) > SAME_PLACE * self.size]

    def nearest(
        self, frame: Frame, frames: int, expected: np.ndarray, taken: list[Patch]
    ) -> np.ndarray | None:
        """The centre of the match nearest to `expected`, `frames` frames on, that is in none of `taken`."""
        places = self._places(frame, reach_after(frames))
        free = [
            place
            for place in self._new(places, expected)
            if not any(_holds(other, place / self.context.spacing) for other in taken)
        ]
        return min(free, key=lambda place: float(np.linalg.norm(place - expected)), default=None)

    def _places(self, frame: Frame, reach: float) -> list[np.ndarray]:
        """The centre of each match within `reach` object sizes, in pixel widths."""
        context, patch = self.context, self.seen.patch
        box = grow(patch.box, self.size * reach, context.spacing, context.shape)
        reading = self.sensor.read(frame, box, np.full(extent(box), NOWHERE, np.float32))
        area, scale = np.count_nonzero(patch.mask), context.spacing
        free = [b for b in blobs(reading.logit, area / AREA_SLACK) if b.mask.sum() < AREA_SLACK * area]
        corner = np.array([s.start for s in box]) * scale
        places: list[np.ndarray] = []
        for found in [match.patch for match in matches(reading, [patch.mask])] + free:
            place = corner + Moments.of(found.mask, found.box, scale).centre
            if all(np.linalg.norm(place - other) > SAME_PLACE * self.size for other in places):
                places.append(place)
        return places

    def _new(self, places: list[np.ndarray], expected: np.ndarray) -> list[np.ndarray]:
        """The places that are left once each look-alike has moved on to one, the shortest moves first."""
        moves = sorted(
            (float(np.linalg.norm(place - last)) / self.size, k, n)
            for k, (last, _) in enumerate(self.look_alikes)
            for n, place in enumerate(places)
        )
        moved: dict[int, int] = {}
        for way, k, n in moves:
            # One that was missed may have gone further, but then so may the object.
            further = min(
                REACH_PER_FRAME * self.look_alikes[k][1], np.linalg.norm(places[n] - expected) / self.size
            )
            if way < SAME_PLACE + further and k not in moved and n not in moved.values():
                moved[k] = n
        self.look_alikes = [
            (places[moved[k]], 0) if k in moved else (last, missed + 1)
            for k, (last, missed) in enumerate(self.look_alikes)
        ]
        return [place for n, place in enumerate(places) if n not in moved.values()]


def _holds(patch: Patch, index: np.ndarray) -> bool:
    return bool(patch.within(tuple(slice(round(i), round(i) + 1) for i in index)).any())
