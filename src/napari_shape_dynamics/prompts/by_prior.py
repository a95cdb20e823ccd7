"""What a fitted model adds to the answer to a prompt: where the image is unclear, a shape that it knows."""

import math

import numpy as np

from ..data.patch import Box, Patch, extent
from ..model import Model
from ..shapes.pose import Moments, placing
from .regions import corner
from .window import Scores

MAX_SHAPES = 64  # training shapes that are tried
WEIGHT = 3.5  # the prior's log-odds well inside or outside its shape: a clear image has more
MIN_IOU = 0.4  # between the best shape and what the image shows; under it, the object is of another kind


def with_prior(scores: Scores, model: Model, box: Box | None, spacing: np.ndarray) -> Scores:
    """`scores` plus the log-odds of the training shape that suits them best, laid into the object's `box`."""
    found, space = scores.patch, model.space
    if model.prior == "none" or found.empty:
        return scores
    vectors = np.concatenate([path.coefficients for path in model.paths])
    vectors = vectors[np.unique(np.linspace(0, len(vectors) - 1, MAX_SHAPES).astype(int))]
    heading = Moments.of(found.mask, found.box, spacing).angle
    fields = (
        space.render(vector, pose, scores.box, spacing)
        for vector in vectors
        for angle in ((heading, heading + math.pi) if space.rotates else (0.0,))
        if (pose := _pose_in(box or found.box, model, vector, angle, spacing)) is not None
    )
    best = max(fields, key=lambda field: Patch(scores.box, field > 0).iou(found), default=None)
    if best is None or Patch(scores.box, best > 0).iou(found) < MIN_IOU:
        return scores
    return Scores(scores.box, scores.logits + WEIGHT * np.tanh(2 * best / space.grid.clip))


def _pose_in(
    box: Box, model: Model, vector: np.ndarray, angle: float, spacing: np.ndarray
) -> np.ndarray | None:
    """The pose at `angle` in which a shape fills `box`; None if the shape is empty."""
    grid = model.space.grid
    cells = np.argwhere(model.space.field(vector) > 0) * grid.cell + grid.origin
    if not len(cells):
        return None
    turned = cells @ placing(np.array([*0 * spacing, angle, 0.0]))[:-1, :-1].T
    low, high = turned.min(axis=0), turned.max(axis=0)
    sides = np.array(extent(box)) * spacing
    scale = sides[-2:].sum() / (high - low + grid.cell)[-2:].sum()
    middle = corner(box) * spacing + (sides - spacing) / 2
    return np.array([*(middle - scale * (low + high) / 2), angle, math.log(scale)])
