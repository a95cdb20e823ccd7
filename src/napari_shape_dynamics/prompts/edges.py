"""Whether the image has an edge where a mask has one."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import cv2
import numpy as np

from ..data.patch import Box, Patch
from ..shapes.raster import grow
from .regions import without
from .window import blurred

FLANK = 4  # pixels: how far from a mask its surroundings are sampled
CLEAR = 4.0  # a step of this many spreads is one that anybody would draw in the same place


@dataclass(frozen=True, eq=False)
class Flanks:
    """A mask in its surroundings: `values` is (Y, X, C) over `box`, and the others are masks over it."""

    box: Box
    values: np.ndarray
    own: np.ndarray
    beside: np.ndarray

    @classmethod
    def of(cls, plane: np.ndarray, patch: Patch, blur: float = 0.0) -> "Flanks":
        """`patch` in a (C, Y, X) plane. The pixels that touch it may be of either side, so are left out."""
        box = grow(patch.box, FLANK, np.ones(2), plane.shape[1:])
        values = np.ascontiguousarray(plane[:, *box].transpose(1, 2, 0), np.float32)
        if not (finite := np.isfinite(values)).all():
            values = np.where(finite, values, np.median(values[finite]) if finite.any() else 0)
        own = patch.within(box)
        apart = depth_of(~own, 1)
        return cls(box, blurred(values, blur).reshape(values.shape), own, (apart > 1.5) & (apart <= FLANK))

    def step(self, side: np.ndarray | bool = True) -> np.ndarray:
        """For each channel, how far the mask stands above its surroundings on `side`, in its own spreads."""
        own, beside = self.values[self.own], self.values[self.beside & side]
        if not len(beside):
            return np.full(own.shape[1], np.inf)
        level, spread = _level(own)
        other, other_spread = _level(beside)
        # A few pixels say little of their own spread, so those beside them stand in.
        spread = spread if len(own) > 16 else np.maximum(spread, other_spread)
        return (level - other) / np.maximum(spread, 1e-6 * np.abs(level) + 1e-30)

    def share_alike(self) -> float:
        """The share of the surroundings that could pass for the mask's own pixels."""
        level, spread = _level(self.values[self.own])
        alike = (np.abs(self.values[self.beside] - level) <= CLEAR / 2 * spread).all(axis=1)
        return float(alike.mean()) if alike.size else 1.0


def is_clear(plane: np.ndarray, patch: Patch, others: Sequence[Patch] = ()) -> bool:
    """Whether `patch` stands out from nearly all that is round it in a (C, Y, X) plane, `others` apart."""
    if patch.empty:
        return False
    flanks = Flanks.of(plane, patch, 0.7)
    flanks = replace(flanks, beside=without(Patch(flanks.box, flanks.beside), others).within(flanks.box))
    return bool(np.abs(flanks.step()).max() >= CLEAR and flanks.share_alike() < 0.25)


def depth_of(mask: np.ndarray, beyond: int = 0) -> np.ndarray:
    """Each pixel's distance to the nearest one off a 2D `mask`, which is `beyond` outside its array."""
    padded = cv2.copyMakeBorder(mask.astype(np.uint8), 1, 1, 1, 1, cv2.BORDER_CONSTANT, value=beyond)
    return cv2.distanceTransform(padded, cv2.DIST_L2, 5)[1:-1, 1:-1]


def _level(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The median of (N, C) values, and the standard deviation that their quartiles imply."""
    low, middle, high = np.sort(values, axis=0)[[len(values) * k // 4 for k in (1, 2, 3)]]
    return middle, (high - low) / 1.349
