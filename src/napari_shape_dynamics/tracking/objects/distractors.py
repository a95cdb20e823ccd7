"""Distractors: unpainted look-alikes and scenery that were there before the object came.

Their pixels say nothing about the object until they clear.
"""

import numpy as np

from ...runtime.kernels import kernel
from ...shapes.distance import signed_distance
from ...shapes.raster import blur, flattened, labelled, planes, volume
from .matching import MIN_MEAN_LOGIT

# A separate piece of evidence is a distractor from this share of the object's area, or from the lesser one
# if it goes on beyond the window. Anything smaller may be a limb that the outline missed.
MIN_AREA, MIN_AREA_IF_CUT = 0.5, 0.05
# How far a distractor may move in a frame, as a share of the object's size.
MAX_STEP = 0.4
# Radius over which evidence is pooled to tell that it has gone, as a share of the object's size.
POOLING = 0.1
# It is forgotten when hardly any of it has shown outside the object for this many frames.
MAX_UNSEEN_FRAMES = 6
# An occluder has not explained a distractor if the outline still gains this share of its area from it.
MAX_TAKEN_IN = 0.03


def claimed(
    before: np.ndarray, logit: np.ndarray, expected: np.ndarray, size: float, spacing: np.ndarray
) -> np.ndarray:
    """The object-like pixels that are in the last frame's distractors `before`, or nearer to those than to
    the `expected` outline."""
    if not before.any():
        return before
    distance = signed_distance(before, spacing, MAX_STEP * size + 1)
    # Pooled, so that noise does not wear away what the object covers.
    still = before & (blur(logit, POOLING * size, spacing) >= 0)
    return still | (logit > 0) & (distance > expected.clip(-MAX_STEP * size, 0))


def outlasts_occluder(claim: np.ndarray, mask: np.ndarray, expected: np.ndarray, visible: np.ndarray) -> bool:
    """True if the outline `mask` takes in distractors although an occluder has been taken out of
    `visible`."""
    flat = flattened(claim)
    if any(side[0].any() and side[-1].any() for side in (flat, flat.T)):
        # It runs through the window from side to side, so it has an occluder's shape.
        return False
    taken_in = claim & mask & (expected < 0) & (visible > 0)
    return bool(np.count_nonzero(taken_in) > MAX_TAKEN_IN * np.count_nonzero(mask))


def surviving(before: np.ndarray, claim: np.ndarray, mask: np.ndarray, unseen: int) -> tuple[np.ndarray, int]:
    """What remains of `claim` beside the outline `mask`, and for how many frames little of it has shown."""
    if not claim.any():
        return claim, unseen + 1
    kept = claim & (before | ~mask)
    unseen = 0 if np.count_nonzero(kept & ~mask) > MIN_AREA_IF_CUT * np.count_nonzero(mask) else unseen + 1
    return kept & (unseen <= MAX_UNSEEN_FRAMES), unseen


@kernel
def _separate(numbered: np.ndarray, count: int, logit: np.ndarray, own: np.ndarray, area: int) -> np.ndarray:
    """For each number of a part, whether it is large and firm, and nowhere in `own`."""
    (depth, height, width), tally = numbered.shape, np.zeros((count, 4))
    for z in range(depth):
        for y in range(height):
            for x in range(width):
                if numbered[z, y, x]:
                    part = tally[numbered[z, y, x]]
                    part[0], part[1], part[2] = part[0] + 1, part[1] + logit[z, y, x], part[2] + own[z, y, x]
                    part[3] += x == 0 or y == 0 or x == width - 1 or y == height - 1
    out = np.zeros(count, np.bool_)
    for n in range(1, count):
        size, total, shared, cut = tally[n, 0], tally[n, 1], tally[n, 2], tally[n, 3]
        out[n] = (
            not shared
            and size > (MIN_AREA_IF_CUT if cut else MIN_AREA) * area
            and total > MIN_MEAN_LOGIT * size
        )
    return out


def newcomers(logit: np.ndarray, known: np.ndarray, mask: np.ndarray, own: np.ndarray) -> np.ndarray | None:
    """The large pieces of evidence that are not `known` already and touch neither `mask` nor `own`, if
    any."""
    area, alike = np.count_nonzero(mask), (logit > 0) & ~known
    if np.count_nonzero(alike & ~mask) <= MIN_AREA_IF_CUT * area:
        return None
    numbered, count = labelled(alike)
    new = _separate(planes(numbered), count, volume(logit), planes(mask | own), int(area))
    return new.take(numbered) if new.any() else None
