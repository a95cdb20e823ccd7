"""Looks for an object that is no longer where it was expected."""

from dataclasses import dataclass

import numpy as np

from ..evidence.reading import Sensor
from ..patch import Patch, extent
from ..shapes.binning import Frame
from ..shapes.raster import grow
from .scene import Scene
from .search import matches

# How far it is looked for, in object sizes: at once, and more for each frame since it was seen.
REACH, REACH_PER_FRAME = 1.5, 0.25
# A match within this many object sizes of a look-alike's last place is that look-alike.
SAME_PLACE = 0.7
# Given to a sensor in place of an outline: all is far outside.
NOWHERE = -1e3


@dataclass(frozen=True, eq=False)
class Sighting:
    """The last frame in which an object was in full view."""

    frame: int
    patch: Patch
    pose: np.ndarray


@dataclass(eq=False)
class Recovery:
    """The search for an object since it was `seen`. Look-alikes that were there already are not it."""

    scene: Scene
    sensor: Sensor
    seen: Sighting
    size: float
    look_alikes: list[np.ndarray] | None = None

    def nearest(
        self, frame: Frame, frames: int, expected: np.ndarray, taken: list[Patch]
    ) -> np.ndarray | None:
        """The centre of the match nearest to `expected`, `frames` frames on, that is in none of `taken`."""
        places = [self.seen.pose[:-2] + shift for shift in self._candidates(frame, frames)]
        free = [p for p in places if not any(_holds(other, p / self.scene.spacing) for other in taken)]
        return min(free, key=lambda place: float(np.linalg.norm(place - expected)), default=None)

    def _shifts(self, frame: Frame, frames: int) -> list[np.ndarray]:
        """How far each match lies from the last place, in pixel widths."""
        scene, patch = self.scene, self.seen.patch
        box = grow(patch.box, self.size * (REACH + REACH_PER_FRAME * frames), scene.spacing, scene.shape)
        reading = self.sensor.read(frame, box, np.full(extent(box), NOWHERE, np.float32))
        offset = np.array([new.start - old.start for new, old in zip(box, patch.box, strict=True)])
        return [(offset + match.corner) * scene.spacing for match in matches(reading, [patch.mask])]

    def _candidates(self, frame: Frame, frames: int) -> list[np.ndarray]:
        near = SAME_PLACE * self.size
        if self.look_alikes is None:
            before = self._shifts(self.scene.frame(self.seen.frame), self.scene.settings.max_gap)
            self.look_alikes = [shift for shift in before if np.linalg.norm(shift) > near]
        new = []
        for shift in self._shifts(frame, frames):
            gaps = [np.linalg.norm(shift - other) for other in self.look_alikes]
            if gaps and min(gaps) < near:
                self.look_alikes[int(np.argmin(gaps))] = shift
            else:
                new.append(shift)
        return new


def _holds(patch: Patch, index: np.ndarray) -> bool:
    return bool(patch.within(tuple(slice(round(i), round(i) + 1) for i in index)).any())
