"""Searches a movie for objects like the training ones, when nothing is painted."""

from collections.abc import Mapping

import numpy as np

from ..evidence.appearance import Appearance, learn_appearance
from ..evidence.exposure import Exposure
from ..evidence.reading import Reading
from ..evidence.sensors import ProbabilitySensor, sensor_for
from ..patch import Patch, at_edge, intersect
from ..shapes.binning import Frame
from ..shapes.pose import Moments
from ..shapes.raster import blur
from .census import Census
from .recovery import Whereabouts
from .scene import Scene
from .search import matches
from .wanted import Wanted

# One frame in this many is searched. The backward sweep supplies the frames between.
EVERY = 5
# An object that the picture's edge cuts is not entering if two searches find it with this IoU.
STAYING = 0.6
# Known objects that the brightness of a frame is measured on.
METERED = 6
# When appearance has to be guessed: the radius of pooling, as a share of the object's size.
POOLING = 0.06


class Scout:
    def __init__(self, scene: Scene, frames: range) -> None:
        self.scene, self.frames, self.whole = scene, frames, tuple(slice(0, n) for n in scene.shape)
        self.size, self.wanted = scene.model.space.grid.size * scene.zoom, Wanted.of(scene)
        known = scene.appearance.exposures if scene.appearance else ()
        self.exposure = known[len(known) // 2] if known else None
        self.entering: list[Patch] = []

    def due(self, t: int) -> bool:
        """Whether frame `t` is one to search."""
        return (t - self.frames[0]) % EVERY == 0 or t == self.frames[-1]

    def look(self, t: int, known: Mapping[int, Whereabouts], fixed: list[Patch]) -> dict[int, Patch]:
        """The objects in frame `t`, by label, that were not in sight in the last and are not `fixed`."""
        scene, frame, ends = self.scene, self.scene.frame(t), (self.frames[0], self.frames[-1])
        taken = [one.patch for one in known.values() if not one.patch.empty]
        if taken and scene.appearance is not None and not scene.probable:
            some = [scene.example(t - 1, patch, taken) for patch in taken[:: len(taken) // METERED + 1]]
            self.exposure = scene.appearance.exposure_of(some)
        found = self._objects(frame, scene.appearance, self.exposure, [*taken, *fixed])
        if not (found or known or scene.probable):
            found = self._guessed(t, frame, fixed)
        # A cut outline is a poor start, so one that is still coming in waits.
        self.entering, earlier = (
            [p for p in found if t not in ends and at_edge(p.box, scene.shape)],
            self.entering,
        )
        waiting = [p for p in self.entering if not any(p.iou(other) > STAYING for other in earlier)]
        return self._labelled([patch for patch in found if patch not in waiting], known)

    def _objects(
        self, frame: Frame, appearance: Appearance | None, exposure: Exposure | None, taken: list[Patch]
    ) -> list[Patch]:
        if self.scene.probable:
            return Census(self.wanted, ProbabilitySensor(), frame, None).beside(taken)
        if appearance is None or exposure is None or appearance.mixing.shape[1] != len(frame.pixels):
            return []
        sensor = sensor_for(appearance, exposure, None, self.size, self.scene.spacing)
        return Census(self.wanted, sensor, frame, appearance.loss if appearance.learned else None).beside(
            taken
        )

    def _labelled(self, found: list[Patch], known: Mapping[int, Whereabouts]) -> dict[int, Patch]:
        """An object within reach of one that went out of sight is that one. The others get new labels."""
        centres = [Moments.of(patch.mask, patch.box, self.scene.spacing).centre for patch in found]
        ways = [
            (way, label, number)
            for label, one in known.items()
            for number, centre in enumerate(centres if one.patch.empty else ())
            if (way := float(np.linalg.norm(centre - one.centre))) < one.reach
        ]
        out: dict[int, Patch] = {}
        for _, label, number in sorted(ways):
            if label not in out and found[number] not in out.values():
                out[label] = found[number]
        return out | dict(enumerate([p for p in found if p not in out.values()], len(known) + 1))

    def _guessed(self, t: int, frame: Frame, taken: list[Patch]) -> list[Patch]:
        """The objects that look like the most striking one, for a model that has no appearance to suit."""
        scene, shape = self.scene, self._striking(frame[self.whole])
        if shape is None:
            return []
        examples, known = [scene.example(t, shape, [])], scene.appearance
        if known is not None and known.mixing.shape[1] == len(frame.pixels):
            # Only the brightness may be other than in training.
            exposure = known.exposure_of(examples)
            if found := self._objects(frame, known, exposure, taken):
                self.exposure = exposure
                return found
        guess = learn_appearance(examples, "histogram")
        if found := self._objects(frame, guess, guess.exposures[0], taken):
            guess = learn_appearance(
                [scene.example(t, patch, found) for patch in found[:METERED]], "histogram"
            )
            scene.appearance, self.exposure = guess, guess.exposures[0]
            found = self._objects(frame, guess, self.exposure, taken) or found
        return found

    def _striking(self, pixels: np.ndarray) -> Patch | None:
        """The bright or dark patch that is most like a training shape, if one stands out."""
        everywhere, masks = np.ones(pixels.shape[1:], bool), self.wanted.masks
        grey = np.nan_to_num(Exposure.measure(pixels, everywhere, everywhere).normalise(pixels)).mean(0)
        radius = max(POOLING * self.size, 1.0)
        smooth = blur(grey, radius, self.scene.spacing)
        share = min(0.25 * float(masks[0].sum()) / grey.size, 0.25)
        dark, ground, bright = np.quantile(smooth, (share, 0.5, 1 - share)).tolist()
        # From the smooth picture, so that texture counts as noise as well as grain does.
        variance = 4 * np.pi * (1.5 * radius * float(np.median(np.abs(smooth - ground)))) ** 2
        found = []
        for side in smooth < (dark + ground) / 2, smooth > (bright + ground) / 2:
            if side.any():
                contrast = float(np.median(smooth[side])) - ground
                signal = (grey - ground) / contrast
                reading = Reading(signal, variance / contrast**2, signal - 0.5, np.ones_like(grey))
                found += matches(reading, masks)[:1]
        if not found:
            return None
        best = max(found, key=lambda match: match.score)
        box = intersect(best.patch.box, self.whole)
        return Patch(box, best.patch.within(box))
