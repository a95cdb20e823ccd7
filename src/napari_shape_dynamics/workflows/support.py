"""Asks the image whether an odd outline is right, or the one that its neighbours in time predict."""

from collections.abc import Sequence

import numpy as np

from ..data.patch import Box, Patch, hull
from ..evidence.examples import size_of
from ..shapes.distance import signed_distance
from ..shapes.raster import blur, grow

# The ground that an object is told from reaches this many of its sizes beyond it.
GROUND = 0.5
# Values are also pooled over this share of its size, which sees through noise.
POOLING = 0.06
# The least variance of any feature, as a share of its whole variance, for images without noise.
RIDGE = 0.01
# The image bears an outline out if it is this sure, from -1 to 1, of the pixels in dispute. An image that
# shows nothing gives 0.
MIN_SUPPORT = 0.2

# The (C, ...) pixels of a frame, an object's outline in it, and those of all others.
View = tuple[np.ndarray, Patch, Sequence[Patch]]


def support(suspect: View, predicted: Patch, good: Sequence[View], spacing: np.ndarray) -> float:
    """How far the image is for the `suspect` outline (1) or the `predicted` one (-1), where they differ.

    The `good` frames show what the object looks like. What belongs to another object, or looked like this
    one without being part of it, is not this object however it looks.
    """
    pixels, outline, others = suspect
    size = size_of(predicted.mask, spacing)
    box = hull(outline.box, predicted.box, *(patch.box for _, patch, _ in good))
    box = grow(box, GROUND * size, spacing, pixels.shape[1:])
    seen, inside, ground, alike = [], [], [], []
    for frame, patch, company in good:
        mask, taken = patch.within(box), _covered(company, box)
        seen.append(features := _features(frame, box, mask | taken, size, spacing))
        near = signed_distance(mask, spacing, 2 * GROUND * size) > -GROUND * size
        inside.append(features[mask])
        ground.append(features[near & ~mask & ~taken])
        alike.append(~mask & ~taken)
    own, other = np.concatenate(inside), np.concatenate(ground)
    drawn, expected, taken = outline.within(box), predicted.within(box), _covered(others, box)
    if not len(other) or np.array_equal(drawn, expected):
        return float(np.array_equal(drawn, expected))
    # Fisher's linear discriminant, as the chance of object less that of ground.
    spread = np.cov(np.concatenate([own - own.mean(0), other - other.mean(0)]).T)
    spread += np.diag(RIDGE * np.concatenate([own, other]).var(0))
    weights = np.linalg.lstsq(spread, own.mean(0) - other.mean(0))[0]
    middle = (own.mean(0) + other.mean(0)) / 2
    *before, now = (
        np.tanh((features - middle) @ weights / 2)
        for features in (*seen, _features(pixels, box, drawn | expected | taken, size, spacing))
    )
    decoys = np.mean([np.where(free, votes, 0).clip(0) for free, votes in zip(alike, before, strict=True)], 0)
    gained = np.where(taken, -1, now - 2 * decoys).clip(-1)[drawn & ~expected]
    lost = -now[expected & ~drawn & ~taken]
    return float(np.concatenate([gained, lost]).sum() / max(len(gained) + len(lost), 1))


def _covered(patches: Sequence[Patch], box: Box) -> np.ndarray:
    return np.logical_or.reduce([p.within(box) for p in (Patch.nothing(len(box)), *patches)])


def _features(
    pixels: np.ndarray, box: Box, objects: np.ndarray, size: float, spacing: np.ndarray
) -> np.ndarray:
    """(..., features): each channel above its ground, sharp and pooled, and how rough it is."""
    out, radius = [], max(POOLING * size, 1.5)
    for channel in np.nan_to_num(pixels[:, *box].astype(np.float32), posinf=0, neginf=0):
        values = channel - np.median(channel if objects.all() else channel[~objects])
        sharp, pooled = blur(values, 0.7, spacing), blur(values, radius, spacing)
        out += [sharp, pooled, blur(np.abs(values - sharp), radius, spacing)]
    return np.stack(out, -1)
