"""What looks like an object but was there before it came: unpainted look-alikes, and scenery."""

import numpy as np

from ...data.patch import Patch
from ...shapes.distance import signed_distance
from ...shapes.raster import blur, flattened, parts
from .matching import firm_parts
from .observation import Observation

# A separate piece of evidence is a distractor from this share of the object's area, or from the lesser one
# if it goes on beyond the window. Anything smaller may be a limb that the outline missed.
LARGE, LARGE_IF_CUT = 0.5, 0.05
# How far a distractor may move in a frame, as a share of the object's size.
STEP = 0.4
# Radius over which evidence is pooled to tell that it has gone, as a share of the object's size.
POOLING = 0.1
# It is forgotten when hardly any of it has shown outside the object for this many frames.
PATIENCE = 6
# An occluder has not explained a distractor if the outline still gains this share of its area from it.
TAKEN_IN = 0.03


class Distractors:
    """The pixels near one object that others fill. They say nothing about the object until they clear."""

    def __init__(self, ndim: int) -> None:
        self.patch, self.covered = Patch.nothing(ndim), 0

    def claim(
        self, observation: Observation, expected: np.ndarray, size: float, spacing: np.ndarray
    ) -> np.ndarray:
        """The object-like pixels that are in a distractor, or nearer to one than to `expected`."""
        self.box, self.logit, self.expected = observation.box, observation.reading.logit, expected
        self.alike = self.logit > 0
        self.claimed = self.before = self.patch.within(observation.box)
        if not self.before.any():
            return self.claimed
        distance = signed_distance(self.before, spacing, STEP * size + 1)
        # Pooled, so that noise does not wear away what the object covers.
        still = self.before & (blur(observation.reading.logit, POOLING * size, spacing) >= 0)
        self.claimed = still | self.alike & (distance > expected.clip(-STEP * size, 0))
        return self.claimed

    def intrude(self, mask: np.ndarray, observation: Observation, occluded: bool) -> bool:
        """True if distractors overlap the outline `mask`, beyond what a fitted occluder explains."""
        if not occluded:
            return bool((self.claimed & mask).any())
        flat = flattened(self.claimed)
        if any(side[0].any() and side[-1].any() for side in (flat, flat.T)):
            # It runs through the window from side to side, so it has an occluder's shape.
            return False
        taken_in = self.claimed & mask & (self.expected < 0) & (observation.reading.visible > 0)
        return bool(np.count_nonzero(taken_in) > TAKEN_IN * np.count_nonzero(mask))

    def follow(self, mask: np.ndarray, last: np.ndarray, seen: bool) -> None:
        """Moves on, given the object's `mask` and its `last` one. New distractors need it to be `seen`."""
        area, kept = np.count_nonzero(mask), self.claimed & (self.before | ~mask)
        self.covered = 0 if np.count_nonzero(kept & ~mask) > LARGE_IF_CUT * area else self.covered + 1
        if self.covered > PATIENCE:
            kept[:] = False
        if seen and np.count_nonzero(self.alike & ~mask & ~kept) > LARGE_IF_CUT * area:
            numbered, sizes = parts(self.alike & ~kept)
            new = sizes > LARGE * area
            for side in numbered[..., [0, -1]], numbered[..., [0, -1], :]:
                new[side] |= sizes[side] > LARGE_IF_CUT * area
            new[numbered[mask | last | (self.expected > 0)]] = False
            if new.any():
                new &= firm_parts(numbered, sizes, self.logit)
                kept, self.covered = kept | new[numbered], 0 if new.any() else self.covered
        self.patch = Patch.around(kept, self.box)
