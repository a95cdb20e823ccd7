"""Sums and differences of boxes, patches and lists of pixels."""

from collections.abc import Iterable

import numpy as np
from scipy import ndimage

from ..data.patch import Box, Patch, extent, intersect


def pixels_of(patch: Patch) -> np.ndarray:
    """The (N, ndim) positions in the frame of a patch's pixels."""
    return np.argwhere(patch.mask) + corner(patch.box)


def section_of(patch: Patch, axis: int, index: int) -> Patch:
    """The part of a patch in a volume that lies in one plane across `axis`."""
    span = patch.box[axis]
    if not span.start <= index < span.stop:
        return Patch.nothing(2)
    return Patch.around(patch.mask.take(index - span.start, axis), less(patch.box, axis))


def joined(patches: list[Patch]) -> Patch:
    """The pixels that are in any of `patches`."""
    box = union([patch.box for patch in patches if not patch.empty] or [patches[0].box])
    return Patch(box, np.logical_or.reduce([patch.within(box) for patch in patches]))


def without(patch: Patch, others: Iterable[Patch]) -> Patch:
    """`patch` less the pixels of the `others`."""
    mask = patch.mask.copy()
    for other in others:
        if all(extent(intersect(patch.box, other.box))):
            mask &= ~other.within(patch.box)
    return Patch.around(mask, patch.box)


def corner(box: Box) -> np.ndarray:
    """The first pixel of `box`."""
    return np.array([s.start for s in box])


def box_of(start: np.ndarray, stop: np.ndarray) -> Box:
    return tuple(slice(int(a), int(b)) for a, b in zip(start, stop, strict=True))


def box_round(points: np.ndarray) -> Box:
    """The smallest box that holds the (N, ndim) pixels `points`."""
    return box_of(points.min(axis=0), points.max(axis=0) + 1)


def union(boxes: list[Box]) -> Box:
    """The smallest box that holds all of `boxes`."""
    return tuple(
        slice(min(s.start for s in own), max(s.stop for s in own)) for own in zip(*boxes, strict=True)
    )


def less(box: Box, axis: int) -> Box:
    """`box` without one of its axes."""
    return box[:axis] + box[axis + 1 :]


def within(points: np.ndarray, box: Box) -> np.ndarray:
    """Those of `points` that lie in `box`, as positions in an array that covers it."""
    moved = points - corner(box)
    return moved[((moved >= 0) & (moved < extent(box))).all(axis=1)]


def distance_to(points: tuple[np.ndarray, ...], shape: tuple[int, ...]) -> np.ndarray:
    """For each pixel of an array of `shape`, how far it is to the nearest of those that `points` index."""
    free = np.ones(shape, bool)
    free[points] = False
    return ndimage.distance_transform_edt(free)
