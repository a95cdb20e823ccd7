"""The midline of a thin body, from geodesic distances to its two ends."""

import math
from typing import NamedTuple

import cv2
import numpy as np

from ..runtime.kernels import kernel

POINTS = 11
# Cross-sections whose centres make the line, before it is resampled to even steps.
SECTIONS = 20
# Larger bodies are shrunk to about this many pixels: more do not move the line.
MOST_PIXELS = 1500


class Midline(NamedTuple):
    """`points` (POINTS, 2) in even steps from end to end, as (y, x) from the mask's first pixel.

    `taper` runs from -1 to 1, and is positive if the first end is the blunter one.
    """

    points: np.ndarray
    length: float
    taper: float


def midline(mask: np.ndarray, spacing: np.ndarray) -> Midline:
    """The midline of a 2D mask, in the units of `spacing`. It means nothing if the body closes a loop."""
    steps, shift = np.array(spacing, float), np.zeros(2)
    if (factor := math.sqrt(np.count_nonzero(mask) / MOST_PIXELS)) > 1.5:
        height, width = (max(round(n / factor), 1) for n in mask.shape)
        small = cv2.resize(mask.astype(np.float32), (width, height), interpolation=cv2.INTER_AREA)
        steps = steps * np.divide(mask.shape, small.shape)
        mask, shift = small >= min(0.3, small.max()), (steps - spacing) / 2
    padded = np.zeros((mask.shape[0] + 2, mask.shape[1] + 2), bool)
    padded[1:-1, 1:-1] = mask
    # The deepest pixel is in the body, and not in a speck beside it.
    start = int(cv2.distanceTransform(padded.view(np.uint8), cv2.DIST_L1, 3).argmax())
    line, areas = _sections(padded.ravel(), padded.shape[1], start, steps[0], steps[1])
    along = np.append(0, np.hypot(*np.diff(line, axis=0).T).cumsum())
    even = np.linspace(0, along[-1], POINTS)
    points = np.column_stack([np.interp(even, along, column) for column in line.T]) - steps + shift
    first, last = areas[: SECTIONS // 5].sum(), areas[-(SECTIONS // 5) :].sum()
    return Midline(points, float(along[-1] + steps.mean()), float((first - last) / max(first + last, 1)))


@kernel
def _geodesic(inside: np.ndarray, width: int, start: int, dy: float, dx: float) -> np.ndarray:
    """Each pixel's distance from `start` within a flattened mask with an empty rim; -1 where unreachable."""
    distance, waiting = np.full(len(inside), -1.0), np.zeros(len(inside), np.bool_)
    queue, head, tail = np.empty(len(inside), np.int64), 0, 1
    queue[0], distance[start], diagonal = start, 0.0, math.hypot(dy, dx)
    while head != tail:
        here, head = queue[head], (head + 1) % len(queue)
        waiting[here] = False
        for i in range(-1, 2):
            for j in range(-1, 2):
                there, far = here + i * width + j, distance[here] + (diagonal if i and j else dy if i else dx)
                if inside[there] and (distance[there] < 0 or far < distance[there] - 1e-6):
                    distance[there] = far
                    if not waiting[there]:
                        queue[tail], waiting[there], tail = there, True, (tail + 1) % len(queue)
    return distance


@kernel
def _sections(
    inside: np.ndarray, width: int, start: int, dy: float, dx: float
) -> tuple[np.ndarray, np.ndarray]:
    """One tip, the centres of the cross-sections and the other tip, and the pixels in each section."""
    first = _geodesic(inside, width, start, dy, dx).argmax()
    from_first = _geodesic(inside, width, first, dy, dx)
    last = from_first.argmax()
    from_last, length = _geodesic(inside, width, last, dy, dx), max(from_first[last], 1e-9)
    line, counts = np.zeros((SECTIONS + 2, 2)), np.zeros(SECTIONS + 2)
    for pixel in range(len(inside)):
        if from_first[pixel] >= 0:
            share = (1 + (from_first[pixel] - from_last[pixel]) / length) / 2
            row = 1 + min(max(int(share * SECTIONS), 0), SECTIONS - 1)
            for own in (row, 0 if pixel == first else -2, SECTIONS + 1 if pixel == last else -2):
                if own >= 0:
                    line[own, 0] += pixel // width * dy
                    line[own, 1] += pixel % width * dx
                    counts[own] += 1
    filled = 0
    for row in range(SECTIONS + 2):
        if counts[row]:
            line[filled, 0], line[filled, 1] = line[row, 0] / counts[row], line[row, 1] / counts[row]
            filled += 1
    return line[:filled], counts[1:-1]


def greatest_width(mask: np.ndarray, spacing: np.ndarray) -> float:
    """The diameter of the largest disc that fits in a 2D mask, in the units of `spacing`."""
    # On a grid twice as fine, the middle of the body falls on a pixel whether its width is even or odd.
    step = spacing.min() / 2
    size = np.round(mask.shape * spacing / step).astype(int)[::-1].tolist()
    fine = cv2.resize(mask.astype(np.uint8), size, interpolation=cv2.INTER_NEAREST_EXACT)
    return float(2 * step * cv2.distanceTransform(np.pad(fine, 1), cv2.DIST_L2, cv2.DIST_MASK_PRECISE).max())
