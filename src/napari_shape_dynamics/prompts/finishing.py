"""From log-odds to an outline that does what the prompt says."""

import numpy as np
from scipy import ndimage

from ..data.patch import Patch, extent
from ..shapes.raster import parts
from .prompt import Prompt
from .regions import union, within
from .window import SURE, Scores

STRAY = 0.05  # share of the largest part under which another is dropped, unless it was clicked
PINHOLE = 0.01  # share of the object under which a hole is filled, unless it was clicked
DAB = 0.08  # of the object's size: how far a click reaches that the image gives no support


def finished(scores: Scores, prompt: Prompt) -> Patch:
    """The outline that `scores` give, within the prompt's box, and true to every click."""
    box = prompt.bounds if prompt.box else union([scores.box, prompt.bounds])
    inside, outside = (tuple(within(points, box).T) for points in (prompt.inside, prompt.outside))
    logits = scores.over(box).clip(-SURE, SURE)
    size = np.prod(extent(prompt.box or scores.patch.box)[-2:]) ** 0.5
    for sign, points in (1, inside), (-1, outside):
        logits = sign * _raised(sign * logits, points, max(DAB * size, 1))
    mask = logits > 0
    mask[inside], mask[outside] = True, False
    mask = _without_small(mask, STRAY * parts(mask)[1].max(), inside)
    mask = ~_without_small(
        np.pad(~mask, 1, constant_values=True), PINHOLE * mask.sum(), tuple(np.add(outside, 1))
    )
    mask = mask[(slice(1, -1),) * mask.ndim]
    if prompt.outline:
        mask = _mended(prompt.outline.within(box), mask, inside, outside)
    return Patch.around(mask, box)


def _raised(logits: np.ndarray, points: tuple[np.ndarray, ...], radius: float) -> np.ndarray:
    """`logits` with a smooth hill wherever one of `points` is not yet above zero."""
    wrong = logits[points] <= 0
    if not wrong.any():
        return logits
    free = np.ones(logits.shape, bool)
    free[tuple(own[wrong] for own in points)] = False
    # A click in a volume is made in one plane, and reaches no other.
    apart, nearest = ndimage.distance_transform_edt(free, (1e3, 1, 1)[-free.ndim :], return_indices=True)
    return logits + (2 - 1.2 * logits[tuple(nearest)]) * np.exp(-0.5 * (apart / radius) ** 2)


def _without_small(mask: np.ndarray, least: float, spared: tuple[np.ndarray, ...]) -> np.ndarray:
    numbered, sizes = parts(mask)
    kept = sizes >= least
    kept[numbered[spared]], kept[0] = True, False
    return kept[numbered]


def _mended(
    old: np.ndarray, new: np.ndarray, inside: tuple[np.ndarray, ...], outside: tuple[np.ndarray, ...]
) -> np.ndarray:
    """`old` with just those changes towards `new` that a click asks for; `new` if none asks for any."""
    asked = np.zeros_like(old)
    asked[inside] |= ~old[inside]
    asked[outside] |= old[outside]
    if not asked.any():
        return new
    square, out = np.ones((1, 3, 3)[-old.ndim :], bool), old.copy()
    for change in new & ~old, old & ~new:
        # Two outlines differ by slivers all the way round, which must not pass a click on.
        solid = ndimage.binary_opening(change, square) | (asked & change)
        clicked = ndimage.binary_propagation(asked & change, mask=solid)
        out ^= ndimage.binary_dilation(clicked, square, iterations=2, mask=change)
    return out
