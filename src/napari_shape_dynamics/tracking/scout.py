"""Searches a movie for objects like the training ones, when nothing is painted."""

import cv2
import numpy as np

from ..evidence.appearance import learn_appearance
from ..evidence.exposure import Exposure
from ..evidence.reading import Reading
from ..evidence.sensors import ProbabilitySensor, probable, sensor_for
from ..patch import Patch, extent, intersect, relative
from ..shapes.distance import signed_distance
from ..shapes.raster import blur, grow
from .freeform import finish
from .pieces import attached
from .scene import Scene
from .search import NOWHERE, Match, matches
from .sight import Sight

# One frame in this many is searched. The backward sweep supplies the frames between.
EVERY = 5
# Training shapes that are looked for, and headings of each if objects turn.
EXEMPLARS, HEADINGS = 8, 8
# A new object may share this much of its area with known ones.
OVERLAP = 0.25
# Its outline, once free, keeps at least this IoU with the training shape that found it.
LIKENESS = 0.45


class Scout:
    def __init__(self, scene: Scene, frames: range) -> None:
        self.scene, self.frames, self.whole = scene, frames, tuple(slice(0, n) for n in scene.shape)
        self.size = scene.model.space.grid.size * scene.zoom
        self.masks = _exemplars(scene)
        # Whether the model's appearance has found anything in this movie.
        self.trusted = False

    def look(self, t: int, taken: list[Patch], first_label: int) -> dict[int, Patch]:
        """The objects in frame `t` that are none of `taken`, numbered from `first_label`."""
        if (t - self.frames.start) % EVERY and t != self.frames[-1]:
            return {}
        reading, found = self._read(t), []
        if reading is not None:
            claimed = np.zeros(self.scene.shape, bool)
            for known in taken:
                claimed[known.box] |= known.mask
            for match in matches(reading, self.masks):
                if (patch := self._outline(match, reading, claimed)) is not None:
                    claimed[patch.box] |= patch.mask
                    found.append(patch)
        return dict(enumerate(found, first_label))

    def _read(self, t: int) -> Reading | None:
        """The evidence of a whole frame; None while it is not known what objects look like."""
        scene, frame = self.scene, self.scene.frame(t)
        nowhere = np.full(scene.shape, NOWHERE, np.float32)
        if scene.probability is not None:
            return ProbabilitySensor().read(frame, self.whole, nowhere)
        if scene.appearance is not None and scene.appearance.mixing.shape[1] == len(frame.pixels):
            usual = scene.appearance.exposures[len(scene.appearance.exposures) // 2]
            reading = sensor_for(scene.appearance, usual, None, self.size, scene.spacing).read(
                frame, self.whole, nowhere
            )
            if scene.appearance is not scene.model.appearance or self.trusted or matches(reading, self.masks):
                self.trusted = True
                return reading
        return self._read(t) if self._guess_appearance(t, frame[self.whole]) else None

    def _guess_appearance(self, t: int, frame: np.ndarray) -> bool:
        """Learns appearance from the bright or dark patch that is most like a training shape."""
        scene, everywhere = self.scene, np.ones(frame.shape[1:], bool)
        grey = np.nan_to_num(Exposure.measure(frame, everywhere, everywhere).normalise(frame)).mean(0)
        grey = blur(grey, max(0.04 * self.size, 1.0), scene.spacing)
        levels = (255 * (grey - grey.min()) / (np.ptp(grey) + 1e-9)).astype(np.uint8)
        threshold = cv2.threshold(levels.reshape(-1, 1), 0, 255, cv2.THRESH_OTSU)[0]
        best = None
        for sign in 1, -1:
            reading = probable(
                sign * (levels - np.float32(threshold + 0.5)) / 4, everywhere.astype(np.float32), None
            )
            for match in matches(reading, self.masks)[:1]:
                patch = self._outline(match, reading, ~everywhere)
                if patch is not None and (best is None or match.score > best[0]):
                    best = match.score, patch
        if best is not None:
            scene.appearance = learn_appearance([scene.example(t, best[1], [])], "histogram")
        return best is not None

    def _outline(self, match: Match, reading: Reading, claimed: np.ndarray) -> Patch | None:
        """The match with its outline set free, unless it is a known object or turns out unlike its shape."""
        scene, shape = self.scene, match.patch
        box = grow(intersect(shape.box, self.whole), 0.5 * self.size, scene.spacing, scene.shape)
        inside, here = shape.within(box), relative(box, self.whole)
        if not all(extent(box)) or (inside & claimed[here]).sum() > OVERLAP * inside.sum():
            return None
        window = Reading(reading.signal[here], reading.variance, reading.logit[here], reading.visible[here])
        expected = signed_distance(inside, scene.spacing, 0.5 * self.size)
        logit = finish(expected, 0.08 * self.size, Sight(box, window), scene.spacing)
        patch = Patch.around(attached(np.where(claimed[here], -1, logit), expected > -1)[0] > 0, box)
        return patch if patch.iou(Patch(box, inside)) >= LIKENESS else None


def _exemplars(scene: Scene) -> list[np.ndarray]:
    """Masks of training shapes that differ most from one another, at their own size and at each heading."""
    space, paths = scene.model.space, scene.model.paths
    coefficients, poses = (
        np.concatenate([getattr(p, name) for p in paths]) for name in ("coefficients", "poses")
    )
    points = np.hstack([coefficients, space.radius * poses[:, -1:]])
    chosen = [int(np.argmin(((points - points.mean(0)) ** 2).sum(1)))]
    while len(chosen) < min(EXEMPLARS, len(points)):
        chosen.append(int(np.argmax(((points[:, None] - points[chosen]) ** 2).sum(2).min(1))))
    masks, room = [], (1 << 20,) * scene.movie.ndim
    for number in dict.fromkeys(chosen):
        for angle in np.arange(HEADINGS if space.rotates else 1) * 2 * np.pi / HEADINGS:
            pose = np.array([*(scene.spacing * room // 2), angle, poses[number, -1] + np.log(scene.zoom)])
            masks.append(space.draw(coefficients[number], pose, room, tuple(scene.spacing)).mask)
    return [mask for mask in masks if mask.size] or [np.ones((1,) * len(room), bool)]
