"""Generic smooth deformation, for what the training shapes never did.

The expected shape is registered to the evidence by a smooth field of displacements (Lucas and
Kanade, with a prior). Both sides of a thin part move together, so it bends without wasting away.
"""

import numpy as np

from ...shapes.raster import blur, displace, flattened, resize, slopes

# Radius over which displacements are alike, as a share of the object's size.
RADIUS = 0.2
# The field is solved on a grid with this many cells in that radius.
CELLS = 4.0
ROUNDS = 2
# Variance of the signal that is left however clean the picture, per pixel.
MISFIT = 0.5


def bend(
    expected: np.ndarray, signal: np.ndarray, visible: np.ndarray, variance: float, size: float, spread: float
) -> np.ndarray:
    """The distance map `expected`, moved about `spread` pixels to fit `signal`. All planes move alike."""
    radius, shape = RADIUS * size, expected.shape[-2:]
    factor = max(round(radius / CELLS), 1)
    small = (max(shape[0] // factor, 2), max(shape[1] // factor, 2))
    unit = np.ones(2)

    def shrunk(values: np.ndarray) -> np.ndarray:
        return resize(values, small)

    distance, weight, seen = shrunk(expected), shrunk(visible), shrunk(signal * visible)
    width = max(0.6 * factor, min(spread, 0.05 * size))
    stiffness = (variance + MISFIT) / (2 * np.pi * radius**2 * (spread / factor) ** 2)
    dy, dx = np.zeros((2, *small), np.float32)
    for number in range(ROUNDS):
        moved = displace(distance, dy, dx) if number else distance
        inside = 0.5 + 0.5 * np.tanh(moved * (1 / width))
        gy, gx = slopes(inside)
        error = seen - weight * (inside - gy * dy - gx * dx)
        yy, yx, xx, ey, ex = (
            blur(flattened(term), radius / factor, unit)
            for term in (weight * gy * gy, weight * gy * gx, weight * gx * gx, error * gy, error * gx)
        )
        yy, xx = yy + np.float32(stiffness), xx + np.float32(stiffness)
        volume = yy * xx - yx * yx
        dy, dx = (xx * ey - yx * ex) / volume, (yy * ex - yx * ey) / volume
    full = [resize(d * (n / k), shape) for d, n, k in zip((dy, dx), shape, small, strict=True)]
    return displace(expected, *full)
