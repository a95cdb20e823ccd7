"""How the detail that PCA misses behaves over time, measured on shapes that the PCA has not seen."""

import numpy as np

from ..shapes.alignment import Alignment
from ..shapes.space import ShapeSpace, principal_axes
from .dynamics import LEAST_STEPS

# Assumed where no frames follow one another: the detail is the object's own and stays, and an
# outline strays by this share of the object's size.
ASSUMED_KEEP, ASSUMED_SLACK = 1.0, 0.03
# Pairs of neighbouring frames that are looked at.
MOST_PAIRS = 200


def detail_dynamics(aligned: Alignment, space: ShapeSpace, stretches: list[slice]) -> tuple[float, float]:
    """The share of the detail that lasts a frame, and how far in pixels the rest moves the outline."""
    fields, grid = aligned.fields, aligned.grid
    starts = np.concatenate([np.arange(run.start, run.stop - 1) for run in stretches])
    if len(starts) < LEAST_STEPS:
        return ASSUMED_KEEP, ASSUMED_SLACK * grid.size
    starts = starts[:: len(starts) // MOST_PAIRS + 1]
    before: list[np.ndarray] = []
    after: list[np.ndarray] = []
    for tested, taught in (halves := np.array_split(starts, 2)), halves[::-1]:
        mean = fields[taught].mean(0)
        axes = principal_axes(fields[taught] - mean, max(min(len(space.variances), len(taught) - 1), 1))[1]
        for out, rows in (before, tested), (after, tested + 1):
            out.append(fields[rows] - mean - (fields[rows] - mean) @ axes.T @ axes)
    old, new = np.concatenate(before), np.concatenate(after)
    keep = float(np.clip(((old * new).sum() + 1e-6) / ((old * old).sum() + 1e-6), 0, 1))
    band = (1 - (fields[starts] / grid.clip) ** 2).sum()
    return keep, float(np.sqrt(((new - keep * old) ** 2).sum() / max(band, 1)))
