"""Signed distance maps: the embedding function of both papers. Positive is inside."""

import numpy as np

from ..runtime.kernels import kernel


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
def _across(
    field: np.ndarray, squared: np.ndarray, stride: int, step: float, reach: float, out: np.ndarray
) -> None:
    """Extends squared distances along an axis whose pixels are `stride` apart in a row, and `step` in space.

    A row holds a whole plane or volume, which makes the inner loops long enough to vectorise well.
    """
    for row in range(len(field)):
        for x in range(field.shape[1]):
            out[row, x] = squared[row, x]
        for k in range(1, min(int(reach / step) + 2, field.shape[1] // stride)):
            apart, edge, count = (
                np.float32(k * step) ** 2,
                np.float32((k - 0.5) * step) ** 2,
                field.shape[1] - k * stride,
            )
            for here, there in (0, k * stride), (k * stride, 0):
                f, o, g, s = field[row, here:], out[row, here:], field[row, there:], squared[row, there:]
                if k == 1:
                    for x in range(count):
                        crossing = apart * (f[x] / (f[x] - g[x])) ** 2
                        o[x] = min(o[x], s[x] + apart if (f[x] > 0) == (g[x] > 0) else crossing)
                else:
                    for x in range(count):
                        o[x] = min(o[x], s[x] + apart if (f[x] > 0) == (g[x] > 0) else edge)


def signed_distance(field: np.ndarray, spacing: np.ndarray, reach: float) -> np.ndarray:
    """Distance in pixel widths to the zero level of `field` (or the edge of a mask), cut at `reach`.

    The array's own border is no edge, so a shape that the picture cuts off has no outline there.
    """
    if field.dtype == bool:
        field = field - np.float32(0.5)
    width, reach = field.shape[-1], float(reach)
    volume = np.ascontiguousarray(field, np.float32).reshape(-1, field.shape[-2] * width)
    rows, out = np.empty_like(volume), np.empty_like(volume)
    _along_rows(volume.reshape(-1, width), reach, rows.reshape(-1, width))
    _across(volume, rows, width, float(spacing[-2]), reach, out)
    if field.ndim == 3:
        _across(
            volume.reshape(1, -1),
            out.reshape(1, -1),
            volume.shape[1],
            float(spacing[0]),
            reach,
            rows.reshape(1, -1),
        )
        out = rows
    np.sqrt(out, out=out)
    return np.where(volume > 0, out + np.float32(1e-6), -out).reshape(field.shape)


def heaviside(distance: np.ndarray) -> np.ndarray:
    """The Heaviside function of a distance map, smoothed over a pixel to each side."""
    return (0.5 + 0.5 * distance).clip(0, 1)
