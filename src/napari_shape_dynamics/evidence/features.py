"""What the learned appearance sees of a pixel: its surroundings at several scales.

The pattern of samples is turned to face across the expected outline. An edge then looks the same
all round the object, and "the membrane is just outside me" differs from "just inside me", which
separates touching cells whose insides look alike.
"""

import cv2
import numpy as np

from ..runtime.kernels import helper, kernel
from ..shapes.raster import blur, planes, slopes, volume
from ..shapes.scalars import F, log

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
# The same as rows of (level, across, along, between planes).
_TAP_ROWS = {
    ndim: np.array([(level, *tap) for level, own in enumerate(taps) for tap in own], np.float32)
    for ndim, taps in TAPS.items()
}
# Floor of the texture channel, in spreads of brightness: below it all flat areas are alike.
FLAT = 0.02


@helper
def _sobel(plane: np.ndarray, y: int, x: int) -> tuple[float, float]:
    """Change per pixel along y and x at one pixel of a plane."""
    up, down = np.uint64(max(y - 1, 0)), np.uint64(min(y + 1, plane.shape[0] - 1))
    left, right = np.uint64(max(x - 1, 0)), np.uint64(min(x + 1, plane.shape[1] - 1))
    rising, falling = plane[down, right] - plane[up, left], plane[down, left] - plane[up, right]
    return (
        F(0.125) * (rising + falling + F(2) * (plane[down, np.uint64(x)] - plane[up, np.uint64(x)])),
        F(0.125) * (rising - falling + F(2) * (plane[np.uint64(y), right] - plane[np.uint64(y), left])),
    )


@kernel
def _texture(dy: np.ndarray, dx: np.ndarray) -> None:
    """Replaces `dy` by the logarithm of the gradient's size."""
    for i in range(len(dy)):
        dy[i] = log(np.sqrt(dy[i] * dy[i] + dx[i] * dx[i]) + F(FLAT))


@kernel
def _sample(
    levels: tuple[np.ndarray, ...],
    taps: np.ndarray,
    distance: np.ndarray,
    depth_step: float,
    indices: np.ndarray,
    out: np.ndarray,
) -> None:
    """Bilinear samples of the (Z, Y, X, C) `levels` round flat `indices`, into `out` (taps * C + ndim, N).

    The last rows get the slopes of `distance`, the one along z only if `depth_step` is not zero.
    """
    count, (depth, height, width, channels) = len(indices), levels[0].shape
    points, normal = np.empty((5, count), np.float32), out[len(taps) * channels :]
    for i in range(count):
        row, x = divmod(np.uint32(indices[i]), np.uint32(width))
        z, y = int(row // np.uint32(height)), int(row % np.uint32(height))
        dy, dx = _sobel(distance[z], y, np.int64(x))
        size = np.sqrt((dy + F(1e-6)) ** 2 + dx * dx) + F(1e-12)
        points[0, i], points[1, i], points[2, i], points[3, i], points[4, i] = (
            z,
            y,
            x,
            (dy + F(1e-6)) / size,
            dx / size,
        )
        normal[0, i], normal[1, i] = dy, dx
        if depth_step:
            below, above = max(z - 1, 0), min(z + 1, depth - 1)
            normal[2, i] = (distance[above, y, x] - distance[below, y, x]) / (
                max(above - below, 1) * depth_step
            )
    at, fy, fx = np.empty(count, np.uint32), np.empty(count, np.float32), np.empty(count, np.float32)
    zs, ys, xs, ny, nx = points[0], points[1], points[2], points[3], points[4]
    for k in range(len(taps)):
        level, across, along, dz = levels[int(taps[k, 0])], taps[k, 1], taps[k, 2], taps[k, 3]
        step, flat, rows, columns = (
            F(1) / F(1 << int(taps[k, 0])),
            level.ravel(),
            np.int32(level.shape[1]),
            np.int32(level.shape[2]),
        )
        for i in range(count):
            v = min(max(ys[i] * step + across * ny[i] - along * nx[i], F(0)), F(rows - 1.001))
            u = min(max(xs[i] * step + across * nx[i] + along * ny[i], F(0)), F(columns - 1.001))
            plane = np.int32(min(max(zs[i] + dz, F(0)), F(depth - 1)))
            at[i] = ((plane * rows + np.int32(v)) * columns + np.int32(u)) * channels
            fy[i], fx[i] = v - F(np.int32(v)), u - F(np.int32(u))
        right, down = np.uint32(channels), np.uint32(columns * channels)
        for c in range(channels):
            values, source = out[k * channels + c], flat[c:]
            for i in range(count):
                a = at[i]
                top = source[a] + fx[i] * (source[a + right] - source[a])
                bottom = source[a + down] + fx[i] * (source[a + down + right] - source[a + down])
                values[i] = top + fy[i] * (bottom - top)


def grey(pixels: np.ndarray) -> np.ndarray:
    return pixels.sum(0) * (1 / len(pixels)) if len(pixels) > 1 else pixels[0]


class Surroundings:
    """A pyramid of a window's colours, texture and histogram evidence, and the direction of its outline."""

    def __init__(
        self, pixels: np.ndarray, ratios: np.ndarray, distance: np.ndarray, spacing: np.ndarray
    ) -> None:
        texture, dx = slopes(grey(pixels))
        _texture(texture.ravel(), dx.ravel())
        channels = [planes(channel) for channel in (*pixels, texture, ratios)]
        level = [cv2.merge(plane) for plane in zip(*channels, strict=True)]
        levels = []
        for _ in range(LEVELS):
            if min(level[0].shape[:2]) < 2:
                level = [cv2.copyMakeBorder(plane, 0, 1, 0, 1, cv2.BORDER_REPLICATE) for plane in level]
            levels.append(level[0][None] if len(level) == 1 else np.stack(level))
            level = [cv2.pyrDown(plane) for plane in level]
        self.levels, self.distance = tuple(levels), volume(blur(distance, 1.5, spacing))
        self.ndim, self.depth_step = distance.ndim, float(spacing[0]) * (distance.ndim == 3)

    def at(self, indices: np.ndarray) -> np.ndarray:
        """Features (F, N) of the pixels with these flat indices. The outline's direction comes last."""
        taps = _TAP_ROWS[self.ndim]
        out = np.empty((len(taps) * self.levels[0].shape[-1] + self.ndim, len(indices)), np.float32)
        _sample(self.levels, taps, self.distance, self.depth_step, indices, out)
        return out
