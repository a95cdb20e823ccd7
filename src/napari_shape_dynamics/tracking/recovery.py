"""Looks for an object that is no longer where it was expected."""

from dataclasses import dataclass, field

import numpy as np

from ..evidence.reading import Sensor
from ..patch import Patch, extent
from ..shapes.raster import grow
from .scene import Scene
from .search import matches

# How far it is looked for, in object sizes: at once, and more for each frame since it was seen.
REACH, REACH_PER_FRAME = 1.5, 0.25
# A match within this many object sizes of a look-alike's last place is that look-alike.
SAME_PLACE = 0.7
# Given to a sensor in place of an outline: all is far outside.
NOWHERE = -1e3


@dataclass(eq=False)
class Recovery:
    """The search for `patch`, last seen in frame `seen`. Look-alikes that were there already are not it."""

    scene: Scene
    sensor: Sensor
    patch: Patch
    seen: int
    size: float
    look_alikes: list[np.ndarray] | None = field(default=None)

    def _shifts(self, frame: np.ndarray, frames: int) -> list[np.ndarray]:
        """How far each match lies from the last place, in pixel widths."""
        scene = self.scene
        box = grow(
            self.patch.box, self.size * (REACH + REACH_PER_FRAME * frames), scene.spacing, scene.movie.shape
        )
        reading = self.sensor.read(frame, box, np.full(extent(box), NOWHERE, np.float32))
        offset = np.array([new.start - old.start for new, old in zip(box, self.patch.box, strict=True)])
        return [(offset + match.corner) * scene.spacing for match in matches(reading, [self.patch.mask])]

    def candidates(self, frame: np.ndarray, frames: int) -> list[np.ndarray]:
        """Where the object may have gone, as shifts from its last place, `frames` frames later."""
        near = SAME_PLACE * self.size
        if self.look_alikes is None:
            before = self._shifts(self.scene.frame(self.seen), self.scene.settings.max_gap)
            self.look_alikes = [shift for shift in before if np.linalg.norm(shift) > near]
        new = []
        for shift in self._shifts(frame, frames):
            gaps = [np.linalg.norm(shift - other) for other in self.look_alikes]
            if gaps and min(gaps) < near:
                self.look_alikes[int(np.argmin(gaps))] = shift
            else:
                new.append(shift)
        return new
