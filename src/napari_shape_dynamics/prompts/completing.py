"""Paint that only points at its object: a scribble, a bare contour, or some planes of a volume.

Such paint is grown to the object, or else doubted. It never loses a pixel, and an outline that is painted
whole is left as it is.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, partial
from typing import TYPE_CHECKING

import cv2
import numpy as np
from scipy import ndimage

from ..data.patch import Patch, extent, intersect
from ..shapes.raster import grow
from .by_network import by_network
from .by_walker import by_walker
from .edges import CLEAR, Flanks, depth_of, is_clear
from .finishing import finished
from .prompt import Prompt
from .regions import joined, pixels_of, section_of, without
from .volume import Sections, flat_axis, grown, stacked
from .window import Scores

if TYPE_CHECKING:
    from ..evidence.pretrained.network import Network

MAX_STEP = 0.8  # in spreads: paint that differs less from its surroundings has no edge in the image
MIN_RIDGE = 1.2  # in spreads: a ring that differs more from both its sides may be the object itself
MIN_GROWTH = 1.5  # an object with less than this many times the paint's pixels is the paint itself
MAX_DAB = 7.0  # pixels: the radius of the largest spot that is taken for one touch of the brush
MAX_BRUSH = 0.02  # of the picture's side: the radius of the widest brush, if that is more
# A stroke is at least this many times as long as wide, and its thin parts have this share of its width.
MIN_STROKE_LENGTH, MIN_STROKE_EVENNESS = 1.5, 0.8
MIN_ENCLOSED = 0.7  # share of a scribble's surroundings that its object has to cover
MAX_GAP = 0.2  # of a contour's size: how far short of closing it may stop
MIN_HOLE = 1.0  # a contour holds at least this many times its own pixels
MIN_FLATNESS = 2.5  # how much more the wider surroundings vary than paint in the midst of a plain object

# The frame's other painted objects. They are listed only when needed, so that a crowd costs no more each.
Others = Callable[[], list[Patch]]


@dataclass(frozen=True, eq=False)
class Completion:
    """A seed as it is to be followed. `doubtful` says that it may still not be the whole object."""

    patch: Patch
    doubtful: bool = False


def completed(pixels: np.ndarray, patch: Patch, others: Others, network: "Network | None") -> Completion:
    """`patch` grown to its object in a (C, [Z,] Y, X) frame, over none of the `others` painted there.

    Without a `network` it grows only to an object that is clear. If nothing is to grow,
    the very `patch` comes back.
    """
    found = (_in_plane if patch.mask.ndim == 2 else _in_volume)(pixels, patch, others, network)
    if found.patch is patch:
        return found
    return Completion(joined([without(found.patch, others()), patch]), found.doubtful)


def _in_plane(plane: np.ndarray, patch: Patch, others: Others, network: "Network | None") -> Completion:
    radius = float(depth_of(patch.mask).max())
    if filled := _contour_filled(patch, radius):
        flanks = Flanks.of(plane, patch, 0.7)
        within = filled.within(flanks.box)
        inner, outer = flanks.step(within), flanks.step(~within)
        ridge = (np.minimum(np.abs(inner), np.abs(outer)) * (np.sign(inner) == np.sign(outer))).max()
        if ridge > MIN_RIDGE:  # the ring may be the object, or a stained membrane round it
            return Completion(patch, doubtful=radius < 2 or ridge < CLEAR)
        if _is_mostly(filled, patch, others()):
            return Completion(patch)
        return Completion(filled)
    flanks = Flanks.of(plane, patch, min(radius / 4, 1.5))
    if np.abs(flanks.step()).max() > MAX_STEP:
        return Completion(patch)
    dab = radius <= MAX_DAB and max(patch.mask.shape) <= 3 * radius
    brush = max(MAX_DAB, MAX_BRUSH * min(plane.shape[1:]))
    sketched = dab or (radius <= brush and _is_stroke(patch.mask))
    if not (sketched or _is_amid_plain(plane, patch, flanks)):
        return Completion(patch)
    solve = partial(by_network, network) if network else by_walker
    found = _answered_apart(solve, plane, Prompt(_middle_first(patch), np.empty((0, 2), int)), others())
    if network:  # which is believed if the paint lies well inside its answer
        sure = found.within(flanks.box)[flanks.beside].mean() > MIN_ENCLOSED
    else:
        sure = is_clear(plane, found, others())
    if sure:
        return Completion(found if found.mask.sum() >= MIN_GROWTH * patch.mask.sum() else patch)
    return Completion(patch, doubtful=sketched)


def _answered_apart(
    solve: Callable[[np.ndarray, Prompt], Scores], plane: np.ndarray, prompt: Prompt, others: list[Patch]
) -> Patch:
    """The answer to `prompt`, asked for again with clicks outside if it runs over any of the `others`."""
    found = finished(solve(plane, prompt), prompt)
    if overrun := [
        other for other in _near(found, others) if found.within(other.box)[other.mask].mean() > 0.5
    ]:
        prompt = Prompt(prompt.inside, np.concatenate([pixels_of(other) for other in overrun]))
        found = finished(solve(plane, prompt), prompt)
    return found


def _in_volume(frame: np.ndarray, patch: Patch, others: Others, network: "Network | None") -> Completion:
    axis = flat_axis(patch.mask.shape)
    planes, span = np.moveaxis(frame, axis + 1, 0), patch.box[axis]
    painted = {i: own for i in range(span.start, span.stop) if not (own := section_of(patch, axis, i)).empty}

    def complete(index: int) -> Completion:
        beside = (section_of(other, axis, index) for other in others())
        return completed(
            planes[index], painted[index], cache(lambda: [p for p in beside if not p.empty]), network
        )

    widest = max(painted, key=lambda index: painted[index].mask.sum())
    first = complete(widest)
    # Among objects that are painted in depth, one of a single plane is meant to be that thin.
    flat = len(painted) == 1 and sum(1 if other.mask.shape[axis] > 1 else -1 for other in others()) <= 0
    sparse = 1 < len(painted) <= (span.stop - span.start + 1) / 2
    if first.patch is painted[widest] and not (flat or sparse):
        return Completion(patch, first.doubtful)
    starts = {index: first.patch if index == widest else complete(index).patch for index in painted}
    sections: Sections = {}
    for index, start in starts.items():
        if index not in sections:
            sections |= grown(planes, index, start)
    whole = stacked(sections | starts, axis)
    doubtful = first.doubtful or not is_clear(planes[widest], first.patch)
    return Completion(whole if whole.mask.sum() > patch.mask.sum() else patch, doubtful)


def _contour_filled(patch: Patch, radius: float) -> Patch | None:
    """`patch` with all that it runs round, if it is a line that closes or nearly closes round much."""
    mask = patch.mask
    if (1 + MIN_HOLE) * mask.sum() > mask.size:
        return None
    filled = ndimage.binary_fill_holes(mask)
    if filled.sum() < (1 + MIN_HOLE) * mask.sum() and _is_stroke(mask):
        reach = MAX_GAP / 2 * max(mask.shape)
        margin = int(reach) + 2
        widened = depth_of(~np.pad(mask, margin), 1) <= reach
        if (closed := ndimage.binary_fill_holes(widened)).sum() > widened.sum():
            filled = mask | (depth_of(closed) > reach)[margin:-margin, margin:-margin]
    hole = filled & ~mask
    roomy = hole.sum() >= MIN_HOLE * mask.sum() and depth_of(hole).max() >= 2 * radius
    return Patch(patch.box, filled) if roomy else None


def _is_stroke(mask: np.ndarray) -> bool:
    """Whether `mask` is long and of one width, as a brush draws."""
    depth = depth_of(mask)
    thin, usual = np.percentile(depth[mask & (depth >= cv2.dilate(depth, np.ones((3, 3))) - 0.1)], (15, 60))
    long = mask.sum() >= MIN_STROKE_LENGTH * (2 * usual - 1) ** 2 and depth.max() <= 2 * usual + 1
    return bool(long and thin + 0.5 >= MIN_STROKE_EVENNESS * usual)


def _is_amid_plain(plane: np.ndarray, patch: Patch, flanks: Flanks) -> bool:
    """Whether the paint and what is beside it are plain, and something quite different lies further out."""
    wider = plane[:, *grow(patch.box, max(extent(patch.box)), np.ones(2), plane.shape[1:])]
    spreads = (
        np.nan_to_num(values.reshape(len(plane), -1).astype(float), posinf=0, neginf=0).std(axis=1)
        for values in (wider, plane[:, *patch.box][:, patch.mask])
    )
    return bool((next(spreads) > MIN_FLATNESS * next(spreads)).any()) and flanks.share_alike() > 0.6


def _middle_first(patch: Patch) -> np.ndarray:
    """The pixels of `patch`, the nearest to its centre first."""
    points = pixels_of(patch)
    return points[np.argsort(((points - points.mean(axis=0)) ** 2).sum(axis=1), kind="stable")]


def _near(patch: Patch, others: list[Patch]) -> list[Patch]:
    return [other for other in others if all(extent(intersect(patch.box, other.box)))]


def _is_mostly(filled: Patch, ring: Patch, others: list[Patch]) -> bool:
    """Whether other objects take up most of what `ring` runs round, as a nucleus may of its cell."""
    return 2 * (without(filled, others).mask.sum() - ring.mask.sum()) < filled.mask.sum() - ring.mask.sum()
