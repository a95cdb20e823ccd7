"""The part of a frame that the network is shown, and the way from its pixels to the frame's and back."""

from dataclasses import dataclass

import cv2
import numpy as np

from ...data.patch import Box, extent
from .colours import as_rgb

# A window is this many times its object's box. With less, the network loses objects.
CONTEXT = 1.8
MIN_SIDE = 48  # pixels of the frame: enlarging less than this shows the network nothing but blur
# The most that a picture is stretched along one axis. The network was trained on video squeezed by 16:9.
MAX_STRETCH = 1.8


@dataclass(frozen=True)
class Window:
    """A `box` of a plane, resampled to `shape` pixels for the network."""

    box: Box
    shape: tuple[int, int]

    @classmethod
    def around(
        cls, centre: np.ndarray, sides: np.ndarray, plane: tuple[int, ...], shape: tuple[int, int]
    ) -> "Window":
        """The window for an object whose box has this `centre` and these `sides`, kept inside the `plane`."""
        per_pixel = CONTEXT * np.asarray(sides, float) / shape
        per_pixel = np.maximum(per_pixel, per_pixel.max() / MAX_STRETCH)
        size = np.minimum(np.maximum(per_pixel * shape, MIN_SIDE), plane).round()
        corner = np.clip(centre - size / 2, 0, plane - size).round()
        return cls(tuple(slice(int(a), int(a + n)) for a, n in zip(corner, size, strict=True)), shape)

    def picture(self, plane: np.ndarray) -> np.ndarray:
        """What the window shows of a (C, Y, X) plane, as (H, W, 3) colours from 0 to 1."""
        return resampled(as_rgb(plane[:, *self.box]), self.shape)

    def to_frame(self, values: np.ndarray) -> np.ndarray:
        """A map that covers the window, at any resolution, on the frame's pixels in `box`."""
        return resampled(values, extent(self.box))


def resampled(values: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """`values` with its first two axes brought to `shape`: averaged where it shrinks, else interpolated."""
    smaller = np.minimum(values.shape[:2], shape)[::-1].tolist()
    shrunk = cv2.resize(values.astype(np.float32, copy=False), smaller, interpolation=cv2.INTER_AREA)
    return cv2.resize(shrunk, shape[::-1], interpolation=cv2.INTER_LINEAR)
