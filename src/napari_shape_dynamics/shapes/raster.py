"""Blurring and resampling of 2D and 3D arrays. Objects turn about z only, so 3D is a stack of planes."""

from collections.abc import Callable

import cv2
import numpy as np
from scipy import ndimage

from ..data.patch import Box

# Planes further apart than this many sigmas hardly mix.
_NO_MIXING = 2.5


def in_pixels(spacing: tuple[float, ...]) -> np.ndarray:
    """The spacing in pixel widths, the unit of every length inside fitting and tracking."""
    return np.asarray(spacing, float) / spacing[-1]


def planes(values: np.ndarray) -> np.ndarray:
    """A (Z, Y, X) view of a 2D or 3D array."""
    return values.reshape(-1, *values.shape[-2:])


def flattened(values: np.ndarray) -> np.ndarray:
    """The sum of the planes."""
    return values if values.ndim == 2 else values.sum(0)


def by_plane(operation: Callable[[np.ndarray], np.ndarray], values: np.ndarray) -> np.ndarray:
    """A 2D operation applied to each plane."""
    return operation(values) if values.ndim == 2 else np.stack([operation(plane) for plane in values])


def blur(values: np.ndarray, sigma: float, spacing: np.ndarray) -> np.ndarray:
    """Gaussian blur of a float32 array, `sigma` pixel widths in every direction."""
    sy, sx = sigma / spacing[-2], sigma / spacing[-1]
    size = (2 * int(2.5 * sx + 0.5) + 1, 2 * int(2.5 * sy + 0.5) + 1)
    out = by_plane(lambda p: cv2.GaussianBlur(p, size, sx, sigmaY=sy, borderType=cv2.BORDER_REFLECT), values)
    if values.ndim == 3 and spacing[0] < _NO_MIXING * sigma:
        out = ndimage.gaussian_filter1d(out, sigma / spacing[0], axis=0, truncate=2.5)
    return out


def resize(values: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """Each plane stretched or averaged down to the last two numbers of `shape`."""
    method = cv2.INTER_AREA if shape[-1] < values.shape[-1] else cv2.INTER_LINEAR
    return by_plane(lambda p: cv2.resize(p, (shape[-1], shape[-2]), interpolation=method), values)


def resample(
    values: np.ndarray, matrix: np.ndarray, shape: tuple[int, ...], fill: float | None = None
) -> np.ndarray:
    """`values` at `matrix @ index` for each index of `shape`; beyond them `fill`, or the nearest value."""
    flat = matrix[-2:-4:-1, [-2, -3, -1]]
    border = cv2.BORDER_REPLICATE if fill is None else cv2.BORDER_CONSTANT
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP

    def turn(plane: np.ndarray) -> np.ndarray:
        return cv2.warpAffine(plane, flat, (shape[-1], shape[-2]), None, flags, border, fill or 0.0)

    if values.ndim == 3:
        depth = matrix[0, 0] * np.arange(shape[0]) + matrix[0, 3]
        inside = depth.clip(0, len(values) - 1)
        below = inside.astype(int)
        part = (inside - below).astype(np.float32)[:, None, None]
        values = values[below] * (1 - part) + values[np.minimum(below + 1, len(values) - 1)] * part
        if fill is not None:
            values[np.abs(depth - inside) > 0.5] = fill
    return by_plane(turn, values)


def displace(values: np.ndarray, dy: np.ndarray, dx: np.ndarray) -> np.ndarray:
    """`values` at each pixel's own position plus (dy, dx), which are the same in every plane."""
    rows, columns = (np.arange(n, dtype=np.float32) for n in values.shape[-2:])
    y, x = dy + rows[:, None], dx + columns
    return by_plane(lambda p: cv2.remap(p, x, y, cv2.INTER_LINEAR, None, cv2.BORDER_REPLICATE), values)


def slopes(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Change per pixel along y and along x."""
    return (
        by_plane(
            lambda p: cv2.Sobel(p, cv2.CV_32F, 0, 1, scale=0.125, borderType=cv2.BORDER_REPLICATE), values
        ),
        by_plane(
            lambda p: cv2.Sobel(p, cv2.CV_32F, 1, 0, scale=0.125, borderType=cv2.BORDER_REPLICATE), values
        ),
    )


def sigmoid(logit: np.ndarray) -> np.ndarray:
    return 0.5 + 0.5 * np.tanh(0.5 * logit)


def grow(box: Box, margin: float, spacing: np.ndarray, shape: tuple[int, ...]) -> Box:
    """`box` with `margin` pixel widths more on each side, cut to a frame of `shape`."""
    steps = [int(margin / s) + 1 for s in spacing]
    return tuple(
        slice(min(max(s.start - m, 0), n), max(min(s.stop + m, n), 0))
        for s, m, n in zip(box, steps, shape, strict=True)
    )


def parts(mask: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The connected parts of `mask`, numbered from 1, and the pixel count of each number (0 for 0)."""
    if mask.ndim == 2 and mask.size:  # OpenCV is four times as fast, but only for planes
        count, numbered = cv2.connectedComponents(mask.view(np.uint8))
    else:
        numbered, count = ndimage.label(mask, np.ones((3,) * mask.ndim, bool))
        count += 1
    return numbered, np.bincount(numbered[mask], minlength=count)
