"""Decides whether an object moved along with a shift of the whole picture."""

import numpy as np

from ...data.patch import Patch, extent, intersect, relative, translated
from ...shapes.binning import Frame
from .prediction import Prediction

# Share of the template that has to lie within the picture for a match to count.
MIN_OVERLAP = 0.3
# The template is the object with a rim of this share of its size, so that a plain object has edges to match.
RIM = 0.25


def mismatch(before: Frame, now: Frame, template: Patch, offset: np.ndarray) -> float:
    """The mean squared difference between the `template` pixels of `before` and those `offset` away in `now`,
    regardless of a change of brightness. It is infinite if too few of them are in both pictures."""
    whole = tuple(slice(0, n) for n in now.binning.shape)
    target = intersect(translated(intersect(template.box, whole), offset), whole)
    if not all(extent(target)):
        return np.inf
    source = translated(target, -offset)
    mask = template.mask[relative(source, template.box)]
    difference = now[target][:, mask].astype(float) - before[source][:, mask]
    difference = difference[:, np.isfinite(difference).all(0)]
    if difference.shape[1] <= MIN_OVERLAP * np.count_nonzero(template.mask):
        return np.inf
    return float(difference.var(1).sum())


def moved_along(prediction: Prediction, before: Frame, now: Frame, shift: np.ndarray) -> bool:
    """True if the object is matched better after the picture's `shift` and its own predicted motion than
    after that motion alone. One that is out of sight is judged by the place where it was."""
    state = prediction.state
    contour, force = state.contour, state.force
    if state.outside:
        return True
    motion = (
        (force.filter.split(prediction.forecast.mean)[1] - contour.pose)[:-2]
        / force.spacing
        * (not state.gap)
    )
    template = Patch(contour.box, contour.distance > (-np.inf if state.gap else -RIM * force.size))
    stayed, moved = (
        mismatch(before, now, template, np.rint(d).astype(int)) for d in (motion, motion + shift)
    )
    if np.isfinite(moved) or not np.isfinite(stayed):
        return moved <= stayed
    # The shift would take it out of the picture, so it has moved unless it is plainly still in its place.
    box = intersect(template.box, tuple(slice(0, n) for n in now.binning.shape))
    return bool(stayed > 0.5 * np.nanvar(before[box][:, template.within(box)], axis=1).sum())
