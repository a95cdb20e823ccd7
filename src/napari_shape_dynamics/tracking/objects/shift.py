"""Decides whether an object moved along with a shift of the whole picture."""

import numpy as np

from ...data.patch import Box, Patch, extent, intersect, relative
from ...shapes.binning import Frame

# Share of the template that has to lie within the picture for a match to count.
MIN_OVERLAP = 0.3


def translated(box: Box, offset: np.ndarray) -> Box:
    """`box` moved by a whole number of pixels along each axis."""
    return tuple(slice(s.start + d, s.stop + d) for s, d in zip(box, offset.tolist(), strict=True))


def mismatch(before: Frame, now: Frame, template: Patch, offset: np.ndarray) -> float:
    """The mean squared difference between the `template` pixels of `before` and those `offset` away in `now`,
    regardless of a change of brightness. It is infinite if too few of them are in both pictures."""
    whole = tuple(slice(0, n) for n in now.binning.shape)
    target = intersect(translated(intersect(template.box, whole), offset), whole)
    if not all(extent(target)):
        return np.inf
    source = translated(target, -offset)
    mask = template.mask[relative(source, template.box)]
    difference = now[target][:, mask].astype(float) - before[source][:, mask]
    difference = difference[:, np.isfinite(difference).all(0)]
    if difference.shape[1] <= MIN_OVERLAP * np.count_nonzero(template.mask):
        return np.inf
    return float(difference.var(1).sum())


def moved_along(before: Frame, now: Frame, template: Patch, motion: np.ndarray, shift: np.ndarray) -> bool:
    """True if `template` is matched better after the picture's `shift` and its own expected `motion` than
    after that motion alone. An object that the shift takes out of the picture has moved along unless it is
    plainly still in its place."""
    stayed, moved = (
        mismatch(before, now, template, np.rint(d).astype(int)) for d in (motion, motion + shift)
    )
    if np.isfinite(moved):
        return moved < stayed
    box = intersect(template.box, tuple(slice(0, n) for n in now.binning.shape))
    return bool(
        all(extent(box)) and stayed > 0.5 * np.nanvar(before[box][:, template.within(box)], axis=1).sum()
    )
