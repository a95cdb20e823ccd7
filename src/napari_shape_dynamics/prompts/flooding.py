"""How far an object reaches round the clicks in it, without the network: as far as their colour does."""

import cv2
import numpy as np
from scipy import ndimage

from ..data.patch import Box, Patch, extent
from ..runtime.threads import checkpoint
from ..shapes.raster import parts
from .prompt import Prompt
from .regions import distance_to, within
from .window import blurred, is_cut, noise_blur, picture, rescaled, resized, window_round

SIZE = 160  # the longest side of the picture that is flooded
FIRST_SEARCH = 48  # pixels: the side of the first window. Each next one is twice as large.


def flooded(plane: np.ndarray, prompt: Prompt) -> Patch:
    """A first guess from clicks alone: of the regions that are about their colour, the best bounded."""
    shape, side = plane.shape[1:], max(FIRST_SEARCH, 2 * max(extent(prompt.bounds)))
    best, best_merit = Patch(prompt.bounds, np.ones(extent(prompt.bounds), bool)), 0.0
    while True:
        checkpoint()
        window = window_round(prompt.bounds, side, shape)
        patch, merit = _flood(plane, prompt, window)
        if merit > 1.25 * best_merit:
            best, best_merit = patch, merit
        if side >= max(shape) or (best_merit and side > 6 * max(extent(best.box))):
            return best
        side *= 2


def _flood(plane: np.ndarray, prompt: Prompt, window: Box) -> tuple[Patch, float]:
    """The best region in one window, and how much steeper the picture is on its edge than inside it."""
    rgb = picture(plane, window, SIZE)
    rgb = blurred(rgb, max(noise_blur(rgb), 1.0))
    inside, outside = (
        tuple(rescaled(within(p, window), extent(window), rgb.shape[:2]).round().astype(int).T)
        for p in (prompt.inside, prompt.outside)
    )
    unlike = np.linalg.norm(rgb - np.median(rgb[inside], axis=0), axis=-1)
    steepness = np.linalg.norm(cv2.morphologyEx(rgb, cv2.MORPH_GRADIENT, np.ones((3, 3))), axis=-1)
    unlike[inside] = 0
    steepness[[0, -1]] = steepness[:, [0, -1]] = 0  # so that the picture's own border bounds nothing
    best, best_merit = Patch.nothing(2), 0.0
    for tolerance in np.linspace(0, unlike.max(), 18)[1:-1]:
        numbered = parts(unlike <= tolerance)[0]
        mask = ndimage.binary_fill_holes(np.isin(numbered, numbered[inside]))
        if mask[outside].any():  # it runs on into a neighbour, which gets what is nearer to its click
            mask &= distance_to(inside, mask.shape) < distance_to(outside, mask.shape)
        patch = Patch.around(resized(mask.astype(np.float32), extent(window)) >= 0.5, window)
        if not mask.any() or mask.all() or is_cut(patch, window, plane.shape[1:]):
            break
        core = cv2.erode(mask.view(np.uint8), np.ones((3, 3)), borderValue=0) > 0
        usual = np.median(steepness[core]) if core.any() else np.inf
        merit = np.percentile(steepness[mask & ~core], 30) / (usual + np.median(steepness) + 0.02)
        if merit > best_merit:
            best, best_merit = patch, float(merit)
    return best, best_merit
