"""Motion as evidence: carries the last outline along the optical flow, and says where to trust that."""

import cv2
import numpy as np

from ..shapes.raster import by_plane, displace

# Grey levels per spread of brightness, in the 8-bit pictures that the flow is measured on.
CONTRAST = 40.0
# The flow is measured on windows shrunk to about this many pixels.
PIXELS = 20000
# Side of the neighbourhood in which the carried picture is compared with the new one.
NEIGHBOURHOOD = 9
# Variance of brightness, in squared spreads, under which there is no texture to follow.
FLAT = 0.002
# The flow cannot be measured in a window smaller than this.
LEAST_SIDE = 16
BELIEF = 1.0


def _flow(now: np.ndarray, before: np.ndarray) -> np.ndarray:
    """For each pixel of `now`, where it was in `before`: (Y, X, 2) as (dx, dy). Kroeger et al. (2016)."""
    height, width = now.shape
    shrink = max(np.sqrt(now.size / PIXELS), 1.0)
    size = (max(int(width / shrink), LEAST_SIDE), max(int(height / shrink), LEAST_SIDE))
    pair = [
        cv2.resize(p * CONTRAST + 128, size, interpolation=cv2.INTER_AREA).clip(0, 255) for p in (now, before)
    ]
    estimator = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_FAST)
    estimator.setFinestScale(0)
    estimator.setVariationalRefinementIterations(3)
    flow = estimator.calc(pair[0].astype(np.uint8), pair[1].astype(np.uint8), None)  # type: ignore[call-overload]
    return cv2.resize(flow * np.float32([width / size[0], height / size[1]]), (width, height))


def _mean(values: np.ndarray) -> np.ndarray:
    return by_plane(lambda plane: cv2.blur(plane, (NEIGHBOURHOOD, NEIGHBOURHOOD)), values)


def carried(now: np.ndarray, before: np.ndarray, distance: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """`distance`, which belongs to the picture `before`, moved to the picture `now`; and trust from 0 to 1.

    Trust is the local correlation of the two pictures once aligned. Noise, an occluder or lost focus
    take it to zero.
    """
    flow = by_plane(_flow, now, before)
    dy, dx = flow[..., 1], flow[..., 0]
    moved = displace(before, dy, dx)
    a, b = _mean(now), _mean(moved)
    shared = _mean(now * moved) - a * b
    total = _mean(now * now + moved * moved) - a * a - b * b
    return displace(distance, dy, dx), _mean(((2 * shared + FLAT) / (total + FLAT) * BELIEF).clip(0, 1))
