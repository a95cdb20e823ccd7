"""Gaussian blur of 2D and 3D arrays, for Python and for other kernels."""

import math

import numpy as np

from ..runtime.kernels import helper, kernel

# The Gaussian is cut at this many sigmas. Planes that are further apart than that do not mix.
TRUNCATE = 2.5


@helper
def _mirrored(index: int, length: int) -> int:
    """The index within an axis that one beyond it is the mirror image of."""
    index %= 2 * length
    return index if index < length else 2 * length - 1 - index


@kernel
def _convolve(padded: np.ndarray, stride: int, radius: int, sigma: float, out: np.ndarray) -> None:
    """Along an axis of a flat array whose pixels are `stride` apart, and which has `radius` more at each end.

    A flat array makes the inner loops long enough to vectorise well.
    """
    total, count, middle = 1.0, len(padded) - 2 * radius * stride, padded[radius * stride :]
    for k in range(1, radius + 1):
        total += 2 * math.exp(-0.5 * (k / sigma) ** 2)
    for i in range(count):
        out[i] = np.float32(1 / total) * middle[i]
    for k in range(1, radius + 1, 2):
        far = min(k + 1, radius)
        u, v = (
            np.float32(math.exp(-0.5 * (k / sigma) ** 2) / total),
            np.float32(math.exp(-0.5 * (far / sigma) ** 2) / total * (far > k)),
        )
        a, b = padded[(radius - k) * stride :], padded[(radius + k) * stride :]
        c, d = padded[(radius - far) * stride :], padded[(radius + far) * stride :]
        for i in range(count):
            out[i] += u * (a[i] + b[i]) + v * (c[i] + d[i])


@kernel
def blurred(values: np.ndarray, sigma: float, spacing: np.ndarray) -> np.ndarray:
    """`blur` of a (Z, Y, X) array."""
    depth, height, width = values.shape
    sz, sy, sx = sigma / spacing[0], sigma / spacing[-2], sigma / spacing[-1]
    rz = int(TRUNCATE * sz + 0.5) if depth > 1 and TRUNCATE * sz > 1 else 0
    ry, rx = int(TRUNCATE * sy + 0.5), int(TRUNCATE * sx + 0.5)
    row, out = width + 2 * rx, np.empty((depth + 2 * rz, height, width), np.float32)
    padded, rows = np.empty((height + 2 * ry) * row, np.float32), np.empty(height * row, np.float32)
    for z in range(depth + 2 * rz):
        for y in range(height + 2 * ry):
            source, target = (
                values[_mirrored(z - rz, depth), _mirrored(y - ry, height)],
                padded[y * row + rx :],
            )
            for x in range(width):
                target[x] = source[x]
            for x in range(rx):
                mirror = x if x < width else _mirrored(x, width)
                padded[y * row + rx - 1 - x], target[width + x] = source[mirror], source[width - 1 - mirror]
        _convolve(padded, row, ry, sy, rows)
        _convolve(rows, np.int64(1), rx, sx, padded)
        for y in range(height):
            source, target = padded[y * row :], out[z, y]
            for x in range(width):
                target[x] = source[x]
    if not rz:
        return out
    across = np.empty((depth, height, width), np.float32)
    _convolve(out.ravel(), height * width, rz, sz, across.ravel())
    return across
