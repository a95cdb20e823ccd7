"""The part of a frame that the network is shown, and the way from its pixels to the frame's and back."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import cv2
import numpy as np

from ...data.patch import Box, Patch, bounds, extent, reframe
from ...shapes.binning import Binning, Frame
from .colours import as_rgb

# Pixels along each side of what the network is shown. With fewer it is faster, and loses thin parts.
SIDE = 416
# A window is this many times its object's box. With less, the network loses objects.
CONTEXT = 1.7
# Pixels of the frame along a window's side, at least: enlarging fewer shows the network nothing but blur.
MIN_SIDE = 48
# The most that a window is narrower than it is long, unless the frame is. A thin object needs room too.
MAX_STRETCH = 1.2
# Factors on the room that an object gets: the least in any frame, and that after one in which it is missed.
SHRINKING, WIDENING = 0.98, 1.25
# The network's log-odds are cut here before they are interpolated, and taken to be this beyond its window.
MAX_LOGIT = 20.0


@dataclass(frozen=True)
class Window:
    """A `box` of a frame, in bins, which is resampled to `shape` pixels for the network."""

    box: Box
    shape: tuple[int, int] = (SIDE, SIDE)

    def picture(self, frame: Frame) -> np.ndarray:
        """What the window shows, from the frame's own pixels, as (H, W, 3) colours from 0 to 1.

        Each window has its own contrast, so bleaching and flicker do not reach the network.
        """
        box = frame.binning.pixels(self.box)
        colours = as_rgb(frame.pixels[:, *box])
        beyond = [(0, n - found) for n, found in zip(extent(box), colours.shape, strict=False)]
        return resampled(np.pad(colours, [*beyond, (0, 0)], mode="edge"), self.shape)

    def to_bins(self, values: np.ndarray) -> np.ndarray:
        """A coarse map that covers the window, on the bins of `box`."""
        return resampled(
            cv2.resize(values, self.shape[::-1], interpolation=cv2.INTER_CUBIC), extent(self.box)
        )


@dataclass(frozen=True, eq=False)
class Placement:
    """The `centre` and the `sides` of an object's box, and how far it moves in a frame, all in bins."""

    centre: np.ndarray
    sides: np.ndarray
    velocity: np.ndarray

    @classmethod
    def of(cls, patch: Patch) -> "Placement":
        centre = np.array([(s.start + s.stop) / 2 for s in patch.box])
        return cls(centre, np.array(patch.mask.shape, float), np.zeros(len(centre)))

    def predicted(self, expected: Patch) -> "Placement":
        """One frame on, with room for the outline that the filter has `expected` too."""
        return self.shifted(self.velocity).including(expected)

    def shifted(self, offset: np.ndarray) -> "Placement":
        return replace(self, centre=self.centre + offset)

    def including(self, patch: Patch) -> "Placement":
        if patch.empty:
            return self
        low = np.minimum(self.centre - self.sides / 2, [s.start for s in patch.box])
        high = np.maximum(self.centre + self.sides / 2, [s.stop for s in patch.box])
        return replace(self, centre=(low + high) / 2, sides=high - low)

    def moved_to(self, patch: Patch, shrinks: bool) -> "Placement":
        """After a frame in which the object was `patch`. The box gives up room only if it `shrinks`."""
        found = Placement.of(patch)
        sides = np.maximum(found.sides, (SHRINKING if shrinks else 1) * self.sides)
        return Placement(found.centre, sides, 0.5 * self.velocity + 0.3 * (found.centre - self.centre))

    def widened(self, plane: tuple[int, ...]) -> "Placement":
        """After a frame in which the object was not found."""
        return Placement(self.centre, np.minimum(WIDENING * self.sides, plane), 0 * self.velocity)

    def window(self, binning: Binning) -> Window:
        """The window round the box, kept inside the frame."""
        least = max(CONTEXT * self.sides.max() / MAX_STRETCH, MIN_SIDE / binning.side)
        size = np.minimum(np.maximum(CONTEXT * self.sides, least), binning.shape).round()
        corner = np.clip(self.centre - size / 2, 0, binning.shape - size).round()
        return Window(tuple(slice(int(a), int(a + n)) for a, n in zip(corner, size, strict=True)))


@dataclass(frozen=True, eq=False)
class Candidate:
    """One of the network's masks: its `logit` over `box`, in bins, and the IoU that it expects of it.

    `token` is what the network points at it with. `ambiguity` is how far its other masks differ from this
    one, in IoU, times what it expects of them.
    """

    box: Box
    logit: np.ndarray
    quality: float
    token: Any = None
    ambiguity: float = 0.0

    @cached_property
    def patch(self) -> Patch:
        return Patch.around(self.logit > 0, self.box)

    def over(self, box: Box) -> np.ndarray:
        return reframe(self.logit, self.box, box, -MAX_LOGIT)

    def cut_short(self, plane: tuple[int, ...]) -> bool:
        """True if the mask reaches a side of its window that is not a side of the `plane`."""
        sides = zip(bounds(self.logit > 0), extent(self.box), self.box, plane, strict=True)
        return any(
            (own.start == 0 < own.stop and box.start > 0) or (own.stop == size and box.stop < n)
            for own, size, box, n in sides
        )


def resampled(values: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """`values` with its first two axes brought to `shape`: averaged where it shrinks, else interpolated."""
    smaller = np.minimum(values.shape[:2], shape)[::-1].tolist()
    shrunk = cv2.resize(values.astype(np.float32, copy=False), smaller, interpolation=cv2.INTER_AREA)
    return cv2.resize(shrunk, shape[::-1], interpolation=cv2.INTER_LINEAR)
