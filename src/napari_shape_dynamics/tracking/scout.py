"""Searches a movie for objects like the training ones, when nothing is painted."""

from collections.abc import Mapping

import numpy as np

from ..data.patch import Patch, at_edge
from ..evidence.appearance import Appearance, learn_appearance
from ..evidence.examples import Example
from ..evidence.exposure import Exposure
from ..evidence.observation_models import ProbabilityModel, sensor_for
from ..shapes.binning import Frame
from ..shapes.pose import Moments
from .census import Census, Find
from .context import TrackingContext
from .guesses import exposures_for, striking
from .objects.redetection import Whereabouts
from .wanted import Wanted

# One frame in this many is searched. The backward sweep supplies the frames between.
EVERY = 5
# An object that the picture's edge cuts is not entering if two searches find it with this IoU.
STAYING = 0.6
# Known objects that the brightness of a frame is measured on.
METERED = 6
# The contrast from which a training shape is believed though the model's appearance denies it.
OVERRULES = 0.7


class Scout:
    """Call `look` for each frame that is `due`. It may set the appearance of `context`."""

    exposure: Exposure

    def __init__(self, context: TrackingContext, frames: range) -> None:
        self.context, self.frames, self.whole = context, frames, tuple(slice(0, n) for n in context.shape)
        self.size, self.wanted = context.model.space.grid.size * context.zoom, Wanted.of(context)
        # What the picture's edge cut in the last search.
        self.cut: list[Patch] = []

    def due(self, t: int) -> bool:
        """Whether frame `t` is one to search."""
        return (t - self.frames[0]) % EVERY == 0 or t == self.frames[-1]

    def look(self, t: int, known: Mapping[int, Whereabouts], fixed: list[Patch]) -> dict[int, Patch]:
        """The objects in frame `t`, by label, that were not in sight in the last and are not `fixed`."""
        context, frame, ends = self.context, self.context.frame(t), (self.frames[0], self.frames[-1])
        taken = [one.patch for one in known.values() if not one.patch.empty]
        if context.probable:
            finds = Census(self.wanted, ProbabilityModel(), frame, None).beside([*taken, *fixed])
        elif known and context.appearance is not None:
            if taken:
                self.exposure = context.appearance.exposure_of(self._examples(t - 1, taken))
            finds = self._finds(frame, context.appearance, self.exposure, [*taken, *fixed])
        else:
            finds = self._first(t, frame, fixed)
        found = [find.patch for find in finds]
        # A cut outline is a poor start, so one that is still coming in waits.
        cut = [patch for patch in found if t not in ends and at_edge(patch.box, context.shape)]
        waiting = [patch for patch in cut if not any(patch.iou(other) > STAYING for other in self.cut)]
        self.cut = cut
        return self._labelled([patch for patch in found if patch not in waiting], known)

    def _examples(self, t: int, patches: list[Patch]) -> list[Example]:
        return [self.context.example(t, patch, patches) for patch in patches[:: len(patches) // METERED + 1]]

    def _finds(
        self, frame: Frame, appearance: Appearance, exposure: Exposure, taken: list[Patch]
    ) -> list[Find]:
        sensor = sensor_for(appearance, exposure, None, self.size, self.context.spacing)
        loss = appearance.loss if appearance.learned else None
        return Census(self.wanted, sensor, frame, loss).beside(taken)

    def _labelled(self, found: list[Patch], known: Mapping[int, Whereabouts]) -> dict[int, Patch]:
        """An object within reach of one that went out of sight is that one. The others get new labels."""
        centres = [Moments.of(patch.mask, patch.box, self.context.spacing).centre for patch in found]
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

    def _first(self, t: int, frame: Frame, taken: list[Patch]) -> list[Find]:
        """The first objects of a movie, whose brightness or whole appearance may not be that of training."""
        context, pixels, appearance = self.context, frame[self.whole], self.context.model.appearance
        finds: list[Find] = []
        if appearance is not None and appearance.mixing.shape[1] != len(pixels):
            appearance = None
        if appearance is not None:
            tried = (self._finds(frame, appearance, x, taken) for x in exposures_for(pixels, appearance))
            finds = max(tried, key=lambda some: max((find.margin for find in some), default=0))
        if not finds and (match := striking(pixels, self.wanted.masks, self.size, context.spacing)):
            hint = self._examples(t, [match.patch])
            if appearance is not None:
                finds = self._finds(frame, appearance, appearance.exposure_of(hint), taken)
            if appearance is None or (not finds and match.score > OVERRULES):
                appearance = learn_appearance(hint, "histogram")
                finds = self._finds(frame, appearance, appearance.exposures[0], taken)
        if appearance is None or not finds:
            return []
        # Once more, now that there are outlines to measure.
        examples = self._examples(t, [find.patch for find in finds])
        if appearance is not context.model.appearance:
            appearance = learn_appearance(examples, "histogram")
        self.context, self.exposure = context.with_appearance(appearance), appearance.exposure_of(examples)
        return self._finds(frame, appearance, self.exposure, taken) or finds
