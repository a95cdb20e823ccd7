"""Blurring and resampling of 2D and 3D arrays. Objects turn about z only, so 3D is a stack of planes."""

from collections.abc import Callable

import cv2
import numpy as np
from scipy import ndimage

from ..data.patch import Box, Patch
from ..runtime.kernels import kernel
from .blurring import blurred
from .scalars import F, tanh

# Where the entries of OpenCV's matrix, which has x first, are in a homogeneous one of each size.
_OPENCV_ORDER = {n: np.arange(n * n).reshape(n, n)[-2:-4:-1, [-2, -3, -1]] for n in (3, 4)}


def in_pixels(spacing: tuple[float, ...]) -> np.ndarray:
    """The spacing in pixel widths, the unit of every length inside fitting and tracking."""
    return np.asarray(spacing, float) / spacing[-1]


def planes(values: np.ndarray) -> np.ndarray:
    """A (Z, Y, X) view of a 2D or 3D array."""
    return values.reshape(-1, *values.shape[-2:])


def volume(values: np.ndarray) -> np.ndarray:
    """A 2D or 3D array as kernels take it: (Z, Y, X), float32 and contiguous."""
    values = np.ascontiguousarray(values, np.float32)
    return values if values.ndim == 3 else values[None]


def flattened(values: np.ndarray) -> np.ndarray:
    """The sum of the planes."""
    return values if values.ndim == 2 else values.sum(0)


def by_plane(operation: Callable[[np.ndarray], np.ndarray], values: np.ndarray) -> np.ndarray:
    """A 2D operation applied to each plane."""
    return operation(values) if values.ndim == 2 else np.stack([operation(plane) for plane in values])


def blur(values: np.ndarray, sigma: float, spacing: np.ndarray) -> np.ndarray:
    """Gaussian blur, `sigma` pixel widths in every direction, as float32. The borders are mirrors."""
    return blurred(volume(values), float(sigma), np.asarray(spacing, float)).reshape(values.shape)


def resize(values: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """Each plane stretched or averaged down to the last two numbers of `shape`."""
    method = cv2.INTER_AREA if shape[-1] < values.shape[-1] else cv2.INTER_LINEAR
    return by_plane(lambda p: cv2.resize(p, (shape[-1], shape[-2]), interpolation=method), values)


def resample(
    values: np.ndarray, matrix: np.ndarray, shape: tuple[int, ...], fill: float | None = None
) -> np.ndarray:
    """`values` at `matrix @ index` for each index of `shape`; beyond them `fill`, or the nearest value."""
    flat = matrix.take(_OPENCV_ORDER[len(matrix)])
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


@kernel
def _tanh(values: np.ndarray, inner: float, outer: float, offset: float, out: np.ndarray) -> None:
    for i in range(len(out)):
        out[i] = F(offset) + F(outer) * tanh(F(inner) * values[i])


def squashed(values: np.ndarray, inner: float, outer: float, offset: float = 0.0) -> np.ndarray:
    """`offset + outer * tanh(inner * values)` as float32, in one pass."""
    out = np.empty(values.shape, np.float32)
    _tanh(np.ascontiguousarray(values, np.float32).ravel(), float(inner), float(outer), offset, out.ravel())
    return out


def sigmoid(logit: np.ndarray) -> np.ndarray:
    return squashed(logit, 0.5, 0.5, 0.5)


def grow(box: Box, margin: float, spacing: np.ndarray, shape: tuple[int, ...]) -> Box:
    """`box` with `margin` pixel widths more on each side, cut to a frame of `shape`."""
    steps = [int(margin / s) + 1 for s in spacing]
    return tuple(
        slice(min(max(s.start - m, 0), n), max(min(s.stop + m, n), 0))
        for s, m, n in zip(box, steps, shape, strict=True)
    )


@kernel
def _positive_bounds(values: np.ndarray) -> tuple[int, int, int, int, int, int]:
    depth, height, width = values.shape
    z0, z1, y0, y1, x0, x1, columns = depth, 0, height, 0, width, 0, np.zeros(width, np.int32)
    for z in range(depth):
        for y in range(height):
            row, count = values[z, y], np.int32(0)
            for x in range(width):
                columns[x] |= row[x] > 0
                count |= row[x] > 0
            if count:
                z0, z1, y0, y1 = min(z0, z), z + 1, min(y0, y), max(y1, y + 1)
    for x in range(width):
        if columns[x]:
            x0, x1 = min(x0, x), x + 1
    return min(z0, z1), z1, min(y0, y1), y1, min(x0, x1), x1


def positive_bounds(values: np.ndarray) -> Box:
    """The smallest box that holds the positive `values`; of size zero if there are none."""
    z0, z1, y0, y1, x0, x1 = _positive_bounds(volume(values))
    return (slice(z0, z1), slice(y0, y1), slice(x0, x1))[-values.ndim :]


def positive_patch(values: np.ndarray, box: Box) -> Patch:
    """The tight patch of the positive `values`, which cover `box`."""
    tight = positive_bounds(values)
    moved = tuple([slice(s.start + b.start, s.stop + b.start) for s, b in zip(tight, box, strict=True)])
    return Patch(moved, values[tight] > 0)


def labelled(mask: np.ndarray) -> tuple[np.ndarray, int]:
    """The connected parts of `mask`, numbered from 1, and how many numbers there are with 0."""
    if mask.ndim == 2 and mask.size:  # OpenCV is four times as fast, but only for planes
        count, numbered = cv2.connectedComponents(mask.view(np.uint8))
        return numbered, count
    numbered, count = ndimage.label(mask, np.ones((3,) * mask.ndim, bool))
    return numbered, count + 1


def parts(mask: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The connected parts of `mask`, numbered from 1, and the pixel count of each number (0 for 0)."""
    numbered, count = labelled(mask)
    if count == 2:
        return numbered, np.array([0, np.count_nonzero(mask)])
    return numbered, np.bincount(numbered[mask], minlength=count)
