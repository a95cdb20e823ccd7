"""Finds shapes in the evidence by correlation: objects that were lost, and objects that nobody painted."""

from dataclasses import dataclass

import cv2
import numpy as np
from scipy import ndimage

from ..evidence.reading import Reading
from ..shapes.raster import blur, planes, resize

# Shapes are shrunk until their narrow parts are about this many pixels wide.
THICKNESS = 4.0
# A match is this much brighter in signal than the rim round it, by this many standard deviations.
CONTRAST, SIGNIFICANCE = 0.5, 6.0


@dataclass(frozen=True)
class Match:
    """Shape number `shape` with its array's first pixel at index `corner` of the window."""

    score: float
    shape: int
    corner: tuple[int, ...]


def _correlate(values: np.ndarray, kernel: np.ndarray) -> np.ndarray:
    """The sum of `kernel` times `values` with the kernel's middle on each pixel; both are (Z, Y, X)."""
    out = np.zeros_like(values)
    for z, layer in enumerate(kernel):
        shift = z - len(kernel) // 2
        for plane in range(max(-shift, 0), min(len(values) - shift, len(values))):
            out[plane] += cv2.filter2D(values[plane + shift], -1, layer, borderType=cv2.BORDER_CONSTANT)
    return out


def matches(reading: Reading, masks: list[np.ndarray]) -> list[Match]:
    """Where in a window one of `masks` stands out from its surroundings, best first."""
    flat = planes(masks[0]).any(0).astype(np.uint8)
    width = 2 * cv2.distanceTransform(np.pad(flat, 1), cv2.DIST_L2, 3).max()
    factor = max(int(width / (2 * THICKNESS)), 1)
    rim = max(round(0.25 * width / factor), 2)

    def shrunk(values: np.ndarray) -> np.ndarray:
        values = np.pad(planes(values), [(0, 0), *((0, -n % factor) for n in values.shape[-2:])])
        return resize(values, tuple(n // factor for n in values.shape[-2:]))

    signal, visible = shrunk(reading.signal * reading.visible), shrunk(reading.visible)
    best, which, middles = np.zeros_like(signal), np.zeros(signal.shape, int), []
    for number, mask in enumerate(masks):
        body = np.pad(shrunk(mask.astype(np.float32)), [(0, 0), (rim, rim), (rim, rim)])
        round_it = (blur(body, 0.5 * rim, np.array([np.inf, 1, 1])) > 0.02) * (1 - body)
        # What is hidden or beyond the picture counts against the body, and is left out of the rim.
        score = _correlate(signal, body / body.sum())
        score -= _correlate(signal, round_it) / (_correlate(visible, round_it) + 0.05 * round_it.sum())
        noise = np.sqrt(reading.variance * (1 / body.sum() + 1 / round_it.sum())) / factor
        score[score < SIGNIFICANCE * noise] = 0
        which[score > best], best = number, np.maximum(best, score)
        middles.append(np.array(body.shape) // 2 - (0, rim, rim))
    found = []
    for peak in np.argwhere((best > CONTRAST) & (best == ndimage.maximum_filter(best, 2 * rim + 1))):
        number = int(which[*peak])
        corner = (peak - middles[number]) * (1, factor, factor)
        found.append(Match(float(best[*peak]), number, tuple(corner[-masks[0].ndim :].tolist())))
    return sorted(found, key=lambda match: -match.score)
