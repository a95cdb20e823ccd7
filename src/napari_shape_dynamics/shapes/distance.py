"""Signed distance maps: the embedding function of both papers. Positive is inside."""

import numpy as np

from ..kernels import kernel
from .raster import planes


@kernel
def _along_rows(field: np.ndarray, reach: float, out: np.ndarray) -> None:
    """Squared distance to the nearest zero crossing in the same row."""
    width = field.shape[1]
    for row in range(field.shape[0]):
        f, o = field[row], out[row]
        start, last = 0, np.float32(-reach)
        for x in range(1, width + 1):
            if x == width or (f[x] > 0) != (f[x - 1] > 0):
                crossing = np.float32(width + reach if x == width else x - f[x] / (f[x] - f[x - 1]))
                run = o[start:x]
                for i in range(x - start):
                    at = np.float32(start + i)
                    run[i] = min(at - last, crossing - at, np.float32(reach)) ** 2
                start, last = x, crossing


@kernel
def _across(field: np.ndarray, squared: np.ndarray, step: float, reach: float, out: np.ndarray) -> None:
    """Extends squared distances along the middle axis, whose pixels are `step` apart."""
    length, most = field.shape[1], int(reach / step) + 1
    for a in range(field.shape[0]):
        for i in range(length):
            f, o = field[a, i], out[a, i]
            for x in range(len(o)):
                o[x] = squared[a, i, x]
            for j in range(max(i - most, 0), min(i + most + 1, length)):
                g, s = field[a, j], squared[a, j]
                apart, edge = np.float32((i - j) * step) ** 2, np.float32((abs(i - j) - 0.5) * step) ** 2
                if abs(i - j) == 1:
                    for x in range(len(o)):
                        crossing = apart * (f[x] / (f[x] - g[x])) ** 2
                        o[x] = min(o[x], s[x] + apart if (f[x] > 0) == (g[x] > 0) else crossing)
                else:
                    for x in range(len(o)):
                        o[x] = min(o[x], s[x] + apart if (f[x] > 0) == (g[x] > 0) else edge)


def signed_distance(field: np.ndarray, spacing: np.ndarray, reach: float) -> np.ndarray:
    """Distance in pixel widths to the zero level of `field` (or the edge of a mask), cut at `reach`.

    The array's own border is no edge, so a shape that the picture cuts off has no outline there.
    """
    if field.dtype == bool:
        field = field - np.float32(0.5)
    volume = planes(np.ascontiguousarray(field, np.float32))
    width, reach = volume.shape[2], float(reach)
    rows, out = np.empty_like(volume), np.empty_like(volume)
    _along_rows(volume.reshape(-1, width), reach, rows.reshape(-1, width))
    _across(volume, rows, float(spacing[-2]), reach, out)
    if field.ndim == 3:
        stack = (1, len(volume), -1)
        _across(volume.reshape(stack), out.reshape(stack), float(spacing[0]), reach, rows.reshape(stack))
        out = rows
    np.sqrt(out, out=out)
    return np.where(volume > 0, out + np.float32(1e-6), -out).reshape(field.shape)


def heaviside(distance: np.ndarray) -> np.ndarray:
    """The Heaviside function of a distance map, smoothed over a pixel to each side."""
    return (0.5 + 0.5 * distance).clip(0, 1)
