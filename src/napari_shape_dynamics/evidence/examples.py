"""Painted objects with the pixels round them: what appearance is learned from."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..data.patch import Box, Patch, extent
from ..runtime.threads import checkpoint
from ..shapes.binning import Frame
from ..shapes.distance import signed_distance
from ..shapes.raster import grow, planes

# How far round an object the tracker looks, as a share of its size, and at least in pixels.
MARGIN = 0.35
MIN_MARGIN = 18.0
# Windows from elsewhere in the frame that an example keeps, to be shown against.
SCENERY = 4


def size_of(mask: np.ndarray, spacing: np.ndarray) -> float:
    """The side, in pixel widths, of a square of the object's largest cross-section."""
    return math.sqrt(max(np.count_nonzero(plane) for plane in planes(mask)) * spacing[-2])


def margin_of(size: float) -> float:
    return max(MARGIN * size, MIN_MARGIN)


@dataclass(frozen=True, eq=False)
class Example:
    """A window round one painted object.

    `pixels` is (C, ...), `distance` the signed distance to the outline, `others` the other painted
    objects, and `known` the pixels whose class is not in doubt. `scenery` holds windows of the same size
    from elsewhere in the frame: their pixels, and which of them may not be background.
    """

    pixels: np.ndarray
    distance: np.ndarray
    others: np.ndarray
    known: np.ndarray
    scenery: tuple[tuple[np.ndarray, np.ndarray], ...]
    spacing: np.ndarray
    size: float
    track: int
    movie: int
    frame: int

    @classmethod
    def cut(
        cls,
        frame: Frame,
        patch: Patch,
        painted: Sequence[Patch],
        spacing: np.ndarray,
        track: int,
        movie: int,
        t: int,
        windows: int = SCENERY,
    ) -> "Example":
        """The example of `patch`, one of the objects `painted` in a frame, with `windows` of scenery."""
        checkpoint()
        size, shape = size_of(patch.mask, spacing), frame.binning.shape
        box = grow(patch.box, margin_of(size), spacing, shape)
        mask, pixels = patch.within(box), np.array(frame[box])
        distance, rng = signed_distance(mask, spacing, margin_of(size)), np.random.default_rng([t, track])
        scenery = []
        for _ in range(windows):
            sizes = zip(shape[-2:], mask.shape[-2:], strict=True)
            there = (*box[:-2], *(slice(a, a + k) for n, k in sizes for a in [int(rng.integers(n - k + 1))]))
            scenery.append((np.array(frame[there]), _covered(painted, there)))
        others, known = _covered(painted, box) & ~mask, np.isfinite(pixels).all(0)
        return cls(pixels, distance, others, known, tuple(scenery), spacing, size, track, movie, t)

    @property
    def inside(self) -> np.ndarray:
        return self.known & (self.distance > 0)

    @property
    def outside(self) -> np.ndarray:
        """The background near the object."""
        return (
            self.known & ~self.others & (self.distance <= 0) & (self.distance > -0.99 * margin_of(self.size))
        )


def _covered(painted: Sequence[Patch], box: Box) -> np.ndarray:
    out = np.zeros(extent(box), bool)
    for patch in painted:
        if all(a.start < b.stop and b.start < a.stop for a, b in zip(patch.box, box, strict=True)):
            out |= patch.within(box)
    return out
