"""Evaluates the small network on few of a window's pixels: on a lattice, and ever more finely where in
doubt."""

from collections.abc import Callable

import numpy as np

from ..runtime.kernels import kernel
from ..shapes.raster import resample
from ..shapes.scalars import F

# The strides of the lattices, in pixels. The first is left out when no outline is expected.
STRIDES = (8, 4, 2, 1)
# Log-odds are capped at this for interpolation, so that one sure pixel does not decide for its neighbours.
MAX_UNSURE_LOGIT = 3.0
# For each stride but the first, when a new pixel is evaluated: if its interpolated log-odds are within the
# first number of zero while those round it differ by the second, or if it is within the third number of
# pixels from the expected outline.
DOUBTS = {4: (2.7, 0.0, 4.0), 2: (2.0, 1.5, 1.0), 1: (1.0, 2.5, 0.0)}


@kernel
def _lattice(shape: tuple[int, int, int], stride: int) -> np.ndarray:
    depth, height, width = shape
    out, count = np.empty(depth * ((height - 1) // stride + 1) * ((width - 1) // stride + 1), np.int64), 0
    for z in range(depth):
        for y in range(0, height, stride):
            for x in range(0, width, stride):
                out[count], count = (z * height + y) * width + x, count + 1
    return out


@kernel
def _halve(
    logit: np.ndarray, distance: np.ndarray, stride: int, doubt: float, change: float, near: float, far: float
) -> np.ndarray:
    """Interpolates `logit` from twice the `stride`. Returns the flat indices of the new pixels in doubt.

    None that is further than `far` from the outline of `distance` is.
    """
    depth, height, width = logit.shape
    out, count, cap = (
        np.empty(logit.size // stride**2 + depth * (height + width + 1), np.int64),
        0,
        F(MAX_UNSURE_LOGIT),
    )
    step, last = np.uint64(stride), np.uint64((width - 1) // (2 * stride) * 2 * stride)
    for z in range(depth):
        for y in range(0, height, stride):
            between = y // stride % 2
            above = logit[z, y - between * stride]
            below = logit[z, y + stride] if between and y + stride < height else above
            row, way = logit[z, y], distance[z, y]
            for x in range(
                np.uint64(0 if between else stride), np.uint64(width), step * np.uint64(2 - between)
            ):
                left = x - (x & step)
                right = min(x + (x & step), last)
                a, b, c, d = above[left], above[right], below[left], below[right]
                row[x] = F(0.25) * (a + b + c + d)
                if abs(way[x]) >= near and (min(a, b, c, d) >= cap or max(a, b, c, d) <= -cap):
                    continue
                capped = (
                    min(max(a, -cap), cap)
                    + min(max(b, -cap), cap)
                    + min(max(c, -cap), cap)
                    + min(max(d, -cap), cap)
                )
                low, high = min(a, b, c, d), max(a, b, c, d)
                unsure = high - low > change and (abs(capped) < 4 * doubt or low < 0 < high)
                if abs(way[x]) < near or (unsure and abs(way[x]) < far):
                    out[count], count = (z * height + y) * width + np.int64(x), count + 1
    return out[:count]


def spread(values: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """`values` on the second lattice, interpolated at each pixel of a window of `shape`."""
    matrix = np.diag([1.0] * (len(shape) - 2) + [1 / STRIDES[1]] * 2 + [1.0])
    return resample(values if len(shape) == 3 else values[0], matrix, shape)


def refined(
    evaluate: Callable[[np.ndarray], np.ndarray], distance: np.ndarray, reach: float, hidden: float
) -> tuple[np.ndarray, np.ndarray | None]:
    """The log-odds of the object at each pixel of a (Z, Y, X) window, and those of an occluder if there is
    one.

    `evaluate` gives both (2, N) for flat indices. Beyond `reach` from the expected outline, whose map is
    `distance`, no pixel is looked at more finely than the second stride. An occluder is looked for at that
    stride, if its log-odds on the first lattice anywhere exceed `hidden`.
    """
    logit, shape = np.empty(distance.shape, np.float32), distance.shape
    flat, strides = logit.ravel(), STRIDES if distance.max() > 0 else STRIDES[1:]
    indices = _lattice(shape, strides[0])
    values = evaluate(indices)
    occluded = values[1].max() > hidden
    if occluded and strides is STRIDES:
        strides, indices = STRIDES[1:], _lattice(shape, STRIDES[1])
        values = evaluate(indices)
    flat[indices] = values[0]
    for stride in strides[1:]:
        indices = _halve(logit, distance, stride, *DOUBTS[stride], 1e9 if stride > 2 else reach)
        flat[indices] = evaluate(indices)[0]
    return logit, values[1].reshape(shape[0], -1, (shape[2] - 1) // strides[0] + 1) if occluded else None
