"""Finds shapes in the evidence: objects that were lost, and objects that nobody painted.

There are two ways. Correlation with a known shape sees through noise and clutter, and a blob of firm
evidence may have any shape.
"""

from dataclasses import dataclass

import cv2
import numpy as np
from scipy import ndimage

from ...data.patch import Patch, reframe
from ...evidence.likelihood import LikelihoodMap
from ...shapes.raster import blur, parts, planes, resize

# Shapes are shrunk until their widest part is about this many pixels wide.
MATCH_WIDTH = 6.0
# A match is this much brighter in signal than the rim round it, by this many standard deviations.
MIN_CONTRAST, SIGNIFICANCE = 0.5, 6.0
# Mean log-odds from which a piece of evidence is a thing, and not the work of noise.
MIN_MEAN_LOGIT = 1.5
# Given to an observation model in place of an outline: all is far outside.
NOWHERE = -1e3


@dataclass(frozen=True)
class Match:
    """A shape laid over the window. Its `patch` may reach beyond it."""

    score: float
    patch: Patch


def depth_of(mask: np.ndarray) -> np.ndarray:
    """The distance of each pixel from the background in its own plane."""
    padded = np.pad(planes(mask), [(0, 0), (1, 1), (1, 1)]).astype(np.uint8)
    return np.reshape([cv2.distanceTransform(p, cv2.DIST_L2, 5)[1:-1, 1:-1] for p in padded], mask.shape)


def _correlate(values: np.ndarray, kernel: np.ndarray) -> np.ndarray:
    """The sum of `kernel` times `values` with the kernel's middle on each pixel; both are (Z, Y, X)."""
    out = np.zeros_like(values)
    for z, layer in enumerate(kernel):
        shift = z - len(kernel) // 2
        for plane in range(max(-shift, 0), min(len(values) - shift, len(values))):
            out[plane] += cv2.filter2D(values[plane + shift], -1, layer, borderType=cv2.BORDER_CONSTANT)
    return out


def _box(corner: np.ndarray, shape: tuple[int, ...]) -> tuple[slice, ...]:
    return tuple(slice(c, c + n) for c, n in zip(corner.tolist()[-len(shape) :], shape, strict=True))


def matches(likelihood: LikelihoodMap, masks: list[np.ndarray]) -> list[Match]:
    """Where in a window one of `masks` stands out from its surroundings, best first."""
    width = 2 * float(depth_of(masks[0]).max())
    factor = max(int(width / MATCH_WIDTH), 1)
    rim = max(round(0.25 * width / factor), 2)

    def shrunk(values: np.ndarray) -> np.ndarray:
        values = np.pad(planes(values), [(0, 0), *((0, -n % factor) for n in values.shape[-2:])])
        return resize(values, tuple(n // factor for n in values.shape[-2:]))

    signal, visible = shrunk(likelihood.signal * likelihood.visible), shrunk(likelihood.visible)
    best, which, kernels = np.zeros_like(signal), np.zeros(signal.shape, int), []
    for number, mask in enumerate(masks):
        body = np.pad(shrunk(mask.astype(np.float32)), [(0, 0), (rim, rim), (rim, rim)])
        round_it = (blur(body, 0.5 * rim, np.array([np.inf, 1, 1])) > 0.02) * (1 - body)
        score = _correlate(signal, body / body.sum() - round_it / round_it.sum())
        noise = np.sqrt(likelihood.variance * (1 / body.sum() + 1 / round_it.sum())) / factor
        score[score < SIGNIFICANCE * noise] = 0
        which[score > best], best = number, np.maximum(best, score)
        kernels.append((body, round_it, noise))
    found, whole = [], tuple(slice(0, n) for n in signal.shape)
    for peak in np.argwhere((best > MIN_CONTRAST) & (best == ndimage.maximum_filter(best, 2 * rim + 1))):
        mask, (body, round_it, noise) = masks[which[*peak]], kernels[which[*peak]]
        corner = peak - np.array(body.shape) // 2
        here, shown = (reframe(values, whole, _box(corner, body.shape), 0) for values in (signal, visible))
        # What is hidden or beyond the picture counts against the body, and is left out of the rim. To be
        # brighter than the object, or darker than the ground, counts for nothing.
        inside = float((here * body).sum() / body.sum())
        outside = max(float((here * round_it).sum() / ((shown + 0.05) * round_it).sum()), 0.0)
        contrast = min(inside, 1.0) - outside
        if contrast > MIN_CONTRAST and inside - outside > SIGNIFICANCE * noise:
            corner = (corner + (0, rim, rim)) * (1, factor, factor)
            found.append(Match(float(contrast), Patch(_box(corner, mask.shape), mask)))
    return sorted(found, key=lambda match: -match.score)


def blobs(logit: np.ndarray, least: float) -> list[Patch]:
    """The connected pieces of firm evidence that have at least `least` pixels."""
    numbered, sizes = parts(logit > 0)
    firm = (sizes >= least) & (np.bincount(numbered.ravel(), logit.ravel()) > MIN_MEAN_LOGIT * sizes)
    boxes = enumerate(ndimage.find_objects(numbered), 1)
    return [Patch(box, numbered[box] == number) for number, box in boxes if firm[number]]
