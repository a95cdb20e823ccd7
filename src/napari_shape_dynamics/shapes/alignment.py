"""Alignment of training shapes by their moments, and whether turning and size count as pose."""

from dataclasses import dataclass

import numpy as np

from ..data.patch import extent
from .grid import Grid
from .pose import Moments, aligning, from_box
from .tracks import Shape, runs

# Rotation or scale joins the pose when the aligned shapes keep at most this share of their variance,
GAIN = 0.8
# unless it makes neighbouring frames differ this much more, as the axis of a round shape does.
JITTER = 1.25
# Nor does rotation if the long axis leaps by over an eighth of a turn in this share of the frames. Such a
# shape stretches one way and then the other, and its heading would take its velocity round with it.
LEAPS = 0.06
# Shapes on which those choices are tried.
TRIAL_SHAPES = 120


@dataclass(frozen=True, eq=False)
class Alignment:
    """The aligned embedding functions `fields` (N, cells) of shapes at `poses` (N, ndim + 2)."""

    grid: Grid
    poses: np.ndarray
    fields: np.ndarray
    rotates: bool
    scales: bool

    def spread(self, stretches: list[slice]) -> tuple[float, float]:
        """Mean squared difference from the mean shape and from the frame before, free of grid and size."""
        unit = np.prod(self.grid.cell / self.grid.size) / self.grid.clip**2
        steps = sum(float((np.diff(self.fields[run], axis=0) ** 2).sum()) for run in stretches)
        return float(self.fields.var(0).sum() * unit), float(steps * unit)


def _corners(shape: Shape, pose: np.ndarray) -> np.ndarray:
    """The lowest and highest aligned position of the shape's pixels."""
    matrix = aligning(pose) @ from_box(shape.patch.box, shape.spacing)
    stride = max(min(extent(shape.patch.box)[-2:]) // 16, 1)
    points = np.argwhere(shape.patch.mask[..., ::stride, ::stride])
    if not len(points):
        points, stride = np.argwhere(shape.patch.mask), 1
    points[:, -2:] *= stride
    aligned = matrix[:-1, :-1] @ points.T
    return np.array([aligned.min(1), aligned.max(1)]) + matrix[:-1, -1]


def _aligned(shapes: list[Shape], moments: list[Moments], rotates: bool, scales: bool) -> Alignment:
    radius, stretches = np.median([m.radius for m in moments]), runs(shapes)
    poses = np.array([[*m.centre, rotates * m.angle, scales * np.log(m.radius / radius)] for m in moments])
    for run in stretches:
        poses[run, -2] = np.unwrap(poses[run, -2], period=np.pi)
    corners = np.array([_corners(shape, pose) for shape, pose in zip(shapes, poses, strict=True)])
    low, high = corners[:, 0].min(0), corners[:, 1].max(0)
    if rotates:
        high[-2:] = np.maximum(high, -low)[-2:]
        low[-2:] = -high[-2:]
    size = np.median([m.volume ** (1 / len(low)) for m in moments] / np.exp(poses[:, -1]))
    grid = Grid.covering(low, high, float(size), shapes[0].spacing)

    def embed(run: slice, turn: float = 0.0) -> np.ndarray:
        turned = poses[run] + turn * np.eye(poses.shape[1])[-2]
        pairs = zip(shapes[run], turned, strict=True)
        return np.array([grid.embed(s.patch, pose, s.spacing, s.frame_shape).ravel() for s, pose in pairs])

    fields: list[np.ndarray] = []
    total = np.zeros(np.prod(grid.shape))
    for run in stretches:
        own = embed(run)
        # The long axis has two ends: take the one that agrees with the stretches so far.
        if rotates and fields and (other := embed(run, np.pi)).sum(0) @ total > own.sum(0) @ total:
            own = other
            poses[run, -2] += np.pi
        fields.append(own)
        total += (own + grid.clip).sum(0)
    return Alignment(grid, poses, np.concatenate(fields), rotates, scales)


def align(shapes: list[Shape], moments: list[Moments], rotation: str, scale: str) -> Alignment:
    """Aligns sorted `shapes`. `rotation` and `scale` are "on", "off" or "auto"."""
    # Pairs of neighbours, so that the trial sees both the spread and the steps.
    starts = np.linspace(0, len(shapes) - 1, TRIAL_SHAPES // 2).astype(int)
    picked = np.unique(np.minimum([starts, starts + 1], len(shapes) - 1))
    some, their = [shapes[i] for i in picked], [moments[i] for i in picked]
    choice = {"rotates": rotation == "on", "scales": scale == "on"}
    doubts = [name for name, value in (("scales", scale), ("rotates", rotation)) if value == "auto"]
    turns = np.concatenate([np.diff([m.angle for m in moments[run]]) for run in runs(shapes)])
    if rotation == "auto" and np.count_nonzero(np.cos(2 * turns) < 0) > LEAPS * len(turns):
        doubts.remove("rotates")
    if doubts and len(shapes) > 1:
        spread, steps = _aligned(some, their, **choice).spread(runs(some))
        # Turning can swamp growth, so size gets a second try once rotation has joined the pose.
        for number, name in enumerate(doubts + doubts[:-1]):
            if number == len(doubts) and (choice["scales"] or not choice["rotates"]):
                break
            new_spread, new_steps = _aligned(some, their, **choice | {name: True}).spread(runs(some))
            if new_spread < GAIN * spread and new_steps <= JITTER * steps:
                choice[name], spread, steps = True, new_spread, new_steps
    return _aligned(shapes, moments, **choice)
