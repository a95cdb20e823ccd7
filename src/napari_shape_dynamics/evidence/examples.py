"""Painted objects with the pixels round them: what appearance is learned from."""

from dataclasses import dataclass, replace

import numpy as np

from ..patch import Box, Patch
from ..shapes.distance import signed_distance
from ..shapes.raster import grow

# How far round an object the tracker looks, as a share of its size, and at least in pixels.
MARGIN = 0.35
LEAST_MARGIN = 10.0


def size_of(mask: np.ndarray, spacing: np.ndarray) -> float:
    """The side, in pixel widths, of a square of the object's largest cross-section."""
    return float(np.sqrt(np.count_nonzero(mask, axis=(-2, -1)).max() * spacing[-2]))


def margin_of(size: float) -> float:
    return max(MARGIN * size, LEAST_MARGIN)


@dataclass(frozen=True, eq=False)
class Example:
    """A window round one painted object.

    `pixels` is (C, ...), `distance` the signed distance to the outline, `others` the other painted
    objects, and `known` the pixels whose class is not in doubt.
    """

    box: Box
    pixels: np.ndarray
    distance: np.ndarray
    others: np.ndarray
    known: np.ndarray
    spacing: np.ndarray
    size: float
    track: int

    @classmethod
    def cut(
        cls, frame: np.ndarray, patch: Patch, painted: list[Patch], spacing: np.ndarray, track: int
    ) -> "Example":
        """The example of `patch`, one of the objects `painted` in a (C, ...) frame."""
        size = size_of(patch.mask, spacing)
        box = grow(patch.box, margin_of(size), spacing, frame.shape[1:])
        mask, pixels = patch.within(box), frame[:, *box]
        others = np.zeros_like(mask)
        for other in painted:
            if all(a.start < b.stop and b.start < a.stop for a, b in zip(other.box, box, strict=True)):
                others |= other.within(box)
        distance = signed_distance(mask, spacing, margin_of(size))
        return cls(
            box, np.array(pixels), distance, others & ~mask, np.isfinite(pixels).all(0), spacing, size, track
        )

    @property
    def inside(self) -> np.ndarray:
        return self.known & (self.distance > 0)

    @property
    def outside(self) -> np.ndarray:
        """The background near the object."""
        return (
            self.known & ~self.others & (self.distance <= 0) & (self.distance > -0.99 * margin_of(self.size))
        )

    def with_pixels(self, pixels: np.ndarray) -> "Example":
        return replace(self, pixels=pixels)
