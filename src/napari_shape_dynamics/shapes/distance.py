"""Signed distance maps: the embedding function of both papers. Positive is inside."""

import numpy as np

from ..runtime.kernels import helper, kernel
from .raster import volume
from .scalars import F

# Keeps the sign of a squared distance of zero.
TINY = F(1e-12)


@helper
def _along_row(field: np.ndarray, reach: float, out: np.ndarray) -> None:
    """Signed squared distance to the nearest zero crossing in a row."""
    width, start, last, inside = len(field), 0, -reach, np.int32(0)
    for x in range(width):
        inside |= field[x] > 0
    while start < width:
        positive, stop = field[start] > 0, start + 1 if inside else width
        while stop < width and (field[np.uint64(stop)] > 0) == positive:
            stop += 1
        x = stop
        crossing = F(width) + reach if x == width else F(x) - field[x] / (field[x] - field[x - 1])
        run, sign = out[start:x], F(1) if positive else F(-1)
        for i in range(x - start):
            at = F(np.int32(start + i))
            run[i] = sign * (min(at - last, crossing - at, reach) ** 2 + TINY)
        start, last = x, crossing


@helper
def _via(sign: float, first: float, second: float, apart: float, edge: float) -> float:
    """The squared distance of a pixel by way of two others, from their signed squared distances."""
    nearer = min(sign * first, sign * second)
    return nearer + apart if nearer > 0 else edge


@kernel
def _across(field: np.ndarray, padded: np.ndarray, stride: int, step: float, out: np.ndarray) -> None:
    """Extends signed squared distances along an axis whose pixels are `stride` apart, and `step` in space.

    They are in the middle of `padded`, which has room at both ends for as far as they are to reach. Flat
    arrays make the inner loops long enough to vectorise well. Each `abs` keeps the compiler from storing
    under a mask, which is slow.
    """
    count = len(out)
    room = (len(padded) - count) // 2
    own, last = padded[room:], padded[room + count - stride :]
    for start in range(0, room, stride):
        before, after = padded[start:], padded[room + count + start :]
        for i in range(stride):
            before[i], after[i] = own[i], last[i]
    for i in range(count):
        out[i] = abs(own[i])
    for way in range(2):
        here, there = way * stride, stride - way * stride
        f, g, s, o = field[here:], field[there:], own[there:], out[here:]
        for i in range(count - stride):
            crossing = F(step * step) * (f[i] / (f[i] - g[i])) ** 2
            o[i] = abs(min(o[i], _via(F(1) if f[i] > 0 else F(-1), s[i], s[i], F(step * step), crossing)))
    for k in range(2, room // stride, 2):
        a, b = padded[room - k * stride :], padded[room + k * stride :]
        c, d = padded[room - (k + 1) * stride :], padded[room + (k + 1) * stride :]
        near, near_edge = F(k * step) ** 2, F((k - 0.5) * step) ** 2
        far, far_edge = F((k + 1) * step) ** 2, F((k + 0.5) * step) ** 2
        for i in range(count):
            sign = F(1) if own[i] > 0 else F(-1)
            out[i] = abs(
                min(out[i], _via(sign, a[i], b[i], near, near_edge), _via(sign, c[i], d[i], far, far_edge))
            )


@helper
def _room(length: int, step: float, reach: float) -> int:
    """The pixels that `_across` needs at each end of an axis: an odd number."""
    return min(int(reach / step + 0.5), length) | 1


@kernel
def distances(field: np.ndarray, spacing: np.ndarray, reach: float) -> np.ndarray:
    """`signed_distance` of a (Z, Y, X) array."""
    depth, height, width = field.shape
    f, out, plane = field.ravel(), np.empty(field.size, np.float32), height * width
    room = _room(height, spacing[-2], reach) * width
    padded = np.empty(plane + 2 * room, np.float32)
    for start in range(0, len(f), max(plane, 1)):
        for row in range(0, plane, width):
            _along_row(f[start + row : start + row + width], F(reach), padded[room + row :])
        _across(f[start:], padded, width, spacing[-2], out[start : start + plane])
    if depth > 1:
        room = _room(depth, spacing[0], reach) * plane
        padded = np.empty(len(f) + 2 * room, np.float32)
        own = padded[room:]
        for i in range(len(f)):
            own[i] = out[i] + TINY if f[i] > 0 else -out[i] - TINY
        _across(f, padded, plane, spacing[0], out)
    for i in range(len(f)):
        out[i] = np.sqrt(out[i]) + F(1e-6) if f[i] > 0 else -np.sqrt(out[i])
    return out.reshape(field.shape)


def signed_distance(field: np.ndarray, spacing: np.ndarray, reach: float) -> np.ndarray:
    """Distance in pixel widths to the zero level of `field` (or the edge of a mask), cut at `reach`.

    The array's own border is no edge, so a shape that the picture cuts off has no outline there.
    """
    if field.dtype == bool:
        field = field - np.float32(0.5)
    return distances(volume(field), np.asarray(spacing, float), float(reach)).reshape(field.shape)


def heaviside(distance: np.ndarray) -> np.ndarray:
    """The Heaviside function of a distance map, smoothed over a pixel to each side."""
    return (0.5 + 0.5 * distance).clip(0, 1)
