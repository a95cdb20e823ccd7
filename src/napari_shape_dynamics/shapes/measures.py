"""The size and proportions of one outline, in the units of its pixels' spacing."""

import math
from functools import cache
from itertools import product
from typing import NamedTuple

import numpy as np

from ..data.patch import Patch
from ..runtime.kernels import kernel


class Measures(NamedTuple):
    """Of an outline in 2D, or in 3D, where `size` is a volume and `boundary` a surface.

    `major_axis` and `minor_axis` are those of the ellipse with the same second moments. `length` and
    `width` are the outline's extents along its longest and its second longest principal axis.
    """

    size: float
    boundary: float
    length: float
    width: float
    major_axis: float
    minor_axis: float
    z: float
    y: float
    x: float


def measures(patch: Patch, spacing: tuple[float, ...]) -> Measures:
    """The measures of a patch that is not empty. The boundary is by Crofton's formula."""
    ndim, mask = patch.mask.ndim, np.ascontiguousarray(patch.mask)
    steps, mask = np.array((0.0, *spacing)[-3:]), mask.reshape(-1, *mask.shape[-2:])
    directions, weights = _crofton(spacing)
    count, centre, covariance, crossings = _sums(mask, steps, directions)
    variances, axes = np.linalg.eigh(covariance[-ndim:, -ndim:])
    principal = np.zeros((2, 3))
    principal[:, -ndim:] = axes.T[:-3:-1]
    minor, major = (2 * math.sqrt((ndim + 2) * max(variance, 0)) for variance in variances[[0, -1]])
    centre += steps * (0, *(s.start for s in patch.box))[-3:]
    length, width = _extents(mask, steps, principal)
    return Measures(count * math.prod(spacing), crossings @ weights, length, width, major, minor, *centre)


@cache
def _crofton(spacing: tuple[float, ...]) -> tuple[np.ndarray, np.ndarray]:
    """The steps (D, 3) from a pixel to half of its neighbours, and the boundary that a crossing means.

    A direction counts for the share of all directions that lie nearest to it, which allows for pixels that
    are not square.
    """
    ndim, samples = len(spacing), 20_000
    # Along the finer side of an oblong pixel, longer steps keep the directions evenly spread.
    reaches = [1] * (ndim - 2) + [min(round(max(spacing[-2:]) / side), 4) for side in spacing[-2:]]
    near = product(*(range(-reach, reach + 1) for reach in reaches))
    steps = np.array([step for step in near if step > (0,) * ndim and math.gcd(*step) == 1])
    lengths = np.linalg.norm(steps * spacing, axis=1)
    even = (np.arange(samples) + 0.5) / samples
    if ndim == 2:
        spread = np.array([np.sin(np.pi * even), np.cos(np.pi * even)])
    else:
        ring = np.sqrt(1 - even**2) * np.exp(1j * np.pi * (3 - math.sqrt(5)) * np.arange(samples))
        spread = np.array([even, ring.real, ring.imag])
    nearest = np.abs(steps * spacing / lengths[:, None] @ spread).argmax(0)
    shares = np.bincount(nearest, minlength=len(steps)) / samples
    weights = (np.pi / 2 if ndim == 2 else 2) * shares * math.prod(spacing) / lengths
    return np.pad(steps, ((0, 0), (3 - ndim, 0))), weights


@kernel
def _sums(
    mask: np.ndarray, steps: np.ndarray, directions: np.ndarray
) -> tuple[float, np.ndarray, np.ndarray, np.ndarray]:
    """The number of pixels, their centre and covariance, and the boundary's crossings in each direction."""
    depth, height, width = mask.shape
    count, centre, covariance = 0.0, np.zeros(3), np.zeros((3, 3))
    crossings = np.zeros(len(directions))
    for z in range(depth):
        for y in range(height):
            for x in range(width):
                if mask[z, y, x]:
                    count += 1
                    place = (z * steps[0], y * steps[1], x * steps[2])
                    for i in range(3):
                        centre[i] += place[i]
                        for j in range(3):
                            covariance[i, j] += place[i] * place[j]
                    for d in range(len(directions)):
                        k, m, n = z + directions[d, 0], y + directions[d, 1], x + directions[d, 2]
                        if not (0 <= k < depth and 0 <= m < height and 0 <= n < width and mask[k, m, n]):
                            crossings[d] += 2  # a line that leaves the object has also entered it
    for i in range(3):
        centre[i] /= count
    for i in range(3):
        for j in range(3):
            covariance[i, j] = covariance[i, j] / count - centre[i] * centre[j]
    return count, centre, covariance, crossings


@kernel
def _extents(mask: np.ndarray, steps: np.ndarray, axes: np.ndarray) -> np.ndarray:
    """The extent of the pixels along each of `axes` (A, 3)."""
    extents = np.zeros(len(axes))
    for a in range(len(axes)):
        dz, dy, dx = axes[a, 0] * steps[0], axes[a, 1] * steps[1], axes[a, 2] * steps[2]
        low, high = 1e300, -1e300
        for z in range(mask.shape[0]):
            for y in range(mask.shape[1]):
                for x in range(mask.shape[2]):
                    if mask[z, y, x]:
                        along = z * dz + y * dy + x * dx
                        low, high = min(low, along), max(high, along)
        # The outermost centres lie within the true edge: by half a pixel along a row, and less on a slant.
        largest = max(abs(dz), abs(dy), abs(dx))
        extents[a] = high - low + largest**2 / (abs(dz) + abs(dy) + abs(dx))
    return extents
