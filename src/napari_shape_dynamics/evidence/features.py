"""What the learned appearance sees of a pixel: its surroundings at several scales.

The pattern of samples is turned to face across the expected outline. An edge then looks the same
all round the object, and "the membrane is just outside me" differs from "just inside me", which
separates touching cells whose insides look alike.
"""

import cv2
import numpy as np

from ..runtime.kernels import kernel
from ..shapes.raster import blur, planes, slopes

LEVELS = 6
# The samples at each level of the pyramid, as steps across the outline, along it, and between planes.
_ACROSS, _ALONG, _DEEP = (
    [(0, 0, 0), (1.5, 0, 0), (-1.5, 0, 0)],
    [(0, 1.5, 0), (0, -1.5, 0)],
    [(0, 0, 1), (0, 0, -1)],
)
TAPS = {
    ndim: [
        np.array(_ACROSS + _ALONG * (1 <= level <= 3) + _DEEP * (ndim == 3 and level in (1, 3)), np.float32)
        for level in range(LEVELS)
    ]
    for ndim in (2, 3)
}
# Floor of the texture channel, in spreads of brightness: below it all flat areas are alike.
FLAT = 0.02


@kernel
def _sample(
    image: np.ndarray, scale: float, points: np.ndarray, facing: np.ndarray, taps: np.ndarray, out: np.ndarray
) -> None:
    """Bilinear samples of a (Z, Y, X, C) level, into `out` (taps * C, N)."""
    depth, height, width, channels = image.shape
    flat, count = image.ravel(), points.shape[1]
    at, fy, fx = np.empty(count, np.uint32), np.empty(count, np.float32), np.empty(count, np.float32)
    right, down = np.uint32(channels), np.uint32(width * channels)
    zero, step = np.float32(0), np.float32(scale)
    for k in range(len(taps)):
        across, along, dz = taps[k, 0], taps[k, 1], taps[k, 2]
        for i in range(count):
            y = points[1, i] * step + across * facing[0, i] - along * facing[1, i]
            x = points[2, i] * step + across * facing[1, i] + along * facing[0, i]
            y, x = min(max(y, zero), np.float32(height - 1.001)), min(max(x, zero), np.float32(width - 1.001))
            z = np.int32(min(max(points[0, i] + dz, zero), np.float32(depth - 1)))
            at[i] = ((z * height + np.int32(y)) * width + np.int32(x)) * channels
            fy[i], fx[i] = y - np.float32(np.int32(y)), x - np.float32(np.int32(x))
        for c in range(channels):
            row, source = out[k * channels + c], flat[c:]
            for i in range(count):
                a = at[i]
                top = source[a] + fx[i] * (source[a + right] - source[a])
                bottom = source[a + down] + fx[i] * (source[a + down + right] - source[a + down])
                row[i] = top + fy[i] * (bottom - top)


def grey(pixels: np.ndarray) -> np.ndarray:
    return pixels.mean(0) if len(pixels) > 1 else pixels[0]


class Surroundings:
    """A pyramid of a window's colours, texture and histogram evidence, and the direction of its outline."""

    def __init__(
        self, pixels: np.ndarray, ratios: np.ndarray, distance: np.ndarray, spacing: np.ndarray
    ) -> None:
        dy, dx = slopes(grey(pixels))
        texture = np.log(np.sqrt(dy * dy + dx * dx) + np.float32(FLAT))
        channels = [planes(channel) for channel in (*pixels, texture, ratios)]
        level = [cv2.merge(plane) for plane in zip(*channels, strict=True)]
        self.levels = []
        for _ in range(LEVELS):
            if min(level[0].shape[:2]) < 2:
                level = [cv2.copyMakeBorder(plane, 0, 1, 0, 1, cv2.BORDER_REPLICATE) for plane in level]
            self.levels.append(level[0][None] if len(level) == 1 else np.stack(level))
            level = [cv2.pyrDown(plane) for plane in level]
        smooth = blur(distance, 1.5, spacing)
        self.slopes = [*slopes(smooth)]
        if distance.ndim == 3:
            self.slopes.append(np.gradient(smooth, float(spacing[0]), axis=0))
        self.shape, self.taps = planes(distance).shape, TAPS[distance.ndim]

    def at(self, indices: np.ndarray) -> np.ndarray:
        """Features (F, N) of the pixels with these flat indices. The outline's direction comes last."""
        channels = self.levels[0].shape[-1]
        out = np.empty((sum(map(len, self.taps)) * channels + len(self.slopes), len(indices)), np.float32)
        normal = out[-len(self.slopes) :]
        for row, slope in zip(normal, self.slopes, strict=True):
            slope.take(indices, out=row)
        facing = normal[:2] + np.array([[1e-6], [0]], np.float32)
        facing /= np.sqrt((facing**2).sum(0)) + np.float32(1e-12)
        points, row = np.array(np.unravel_index(indices, self.shape), np.float32), 0
        for number, (level, taps) in enumerate(zip(self.levels, self.taps, strict=True)):
            _sample(level, 0.5**number, points, facing, taps, out[row : row + len(taps) * channels])
            row += len(taps) * channels
        return out
