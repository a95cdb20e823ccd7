"""The part of a plane in which a prompt is answered, and the answer there."""

from dataclasses import dataclass

import cv2
import numpy as np

from ..data.patch import Box, Patch, extent, reframe
from ..evidence.pretrained import Contrast, as_rgb
from .regions import box_of, corner

SURE = 12.0  # log-odds of a pixel that is beyond doubt
# A window is blurred until its noise is at most this share of the spread of what remains.
MAX_NOISE = 0.15
MAX_BLUR = 0.025  # of the window's side


@dataclass(frozen=True, eq=False)
class Scores:
    """The log-odds that each pixel of `box` is the object. Beyond `box` there is none of it."""

    box: Box
    logits: np.ndarray

    @property
    def patch(self) -> Patch:
        return Patch.around(self.logits > 0, self.box)

    def over(self, box: Box) -> np.ndarray:
        """The log-odds as seen through another box."""
        return reframe(self.logits, self.box, box, -SURE)


def window_round(box: Box, sides: np.ndarray | float, shape: tuple[int, ...]) -> Box:
    """A window with these `sides`, centred on `box` but moved and cut to lie in a plane of `shape`."""
    sides = np.minimum(np.ceil(sides).astype(int), shape)
    start = np.clip(corner(box) + (np.array(extent(box)) - sides) // 2, 0, shape - sides)
    return box_of(start, start + sides)


def is_cut(patch: Patch, window: Box, shape: tuple[int, ...]) -> bool:
    """Whether `patch` reaches a side of `window` beyond which the plane goes on."""
    ends = zip(patch.box, window, shape, strict=True)
    return not patch.empty and any(0 < w.start >= s.start or s.stop >= w.stop < n for s, w, n in ends)


def resized(values: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """(Y, X) or (Y, X, C) floats, averaged down or smoothly enlarged."""
    shrinks = shape[0] * shape[1] < values.shape[0] * values.shape[1]
    return cv2.resize(values, shape[::-1], interpolation=cv2.INTER_AREA if shrinks else cv2.INTER_LINEAR)


def rescaled(points: np.ndarray, source: tuple[int, ...], target: tuple[int, ...]) -> np.ndarray:
    """Where `points` of an array of shape `source` are once it is resized to `target`."""
    return (points + 0.5) * np.divide(target, source) - 0.5


def picture(plane: np.ndarray, window: Box, most: int, contrast: Contrast | None = None) -> np.ndarray:
    """`window` of a (C, Y, X) plane as (Y, X, 3) colours from 0 to 1, with no side over `most` pixels."""
    step = max(max(extent(window)) // (4 * most), 1)  # bounds the work on a huge window
    rgb = as_rgb(plane[:, *window][:, ::step, ::step], contrast)
    return resized(rgb, tuple(min(n, most) for n in rgb.shape[:2]))


def noise_blur(rgb: np.ndarray) -> float:
    """The sigma, in pixels, of the blur that a picture needs for its objects to stand out from its noise."""
    grey = rgb.mean(axis=-1)
    if min(grey.shape) < 3:
        return 0.0
    # The second difference along both axes multiplies white noise by 6, and hardly sees the scene.
    noise = np.median(np.abs(np.diff(np.diff(grey, 2, axis=0), 2, axis=1))) / (6 * 0.6745)
    signal = np.sqrt(max(grey.var() - noise**2, 1e-8))
    sigma = min(noise / (MAX_NOISE * signal) / (2 * np.sqrt(np.pi)), MAX_BLUR * max(grey.shape))
    return float(sigma) if sigma > 0.5 else 0.0


def blurred(values: np.ndarray, sigma: float) -> np.ndarray:
    return cv2.GaussianBlur(values, (0, 0), sigma, borderType=cv2.BORDER_REFLECT) if sigma else values
