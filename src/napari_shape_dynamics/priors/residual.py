"""How the detail that PCA misses behaves over time, measured on shapes that the PCA has not seen."""

from dataclasses import dataclass

import numpy as np

from ..shapes.alignment import Alignment
from ..shapes.raster import blur
from ..shapes.space import ShapeSpace, principal_axes
from .dynamics import LEAST_STEPS

# Assumed where no frames follow one another: the detail is the object's own and stays, and an
# outline strays by this share of the object's size.
ASSUMED_KEEP, ASSUMED_SLACK = 1.0, 0.03
# Pairs of neighbouring frames that are looked at.
MOST_PAIRS = 200
# The slack of a place is averaged over this share of the object's size, and drawn towards that of the
# whole by this share of a typical place's data.
RADIUS, SHRINKAGE = 0.12, 0.1
# It grows with this power of the place's variance: errors in the wide places are rare and large.
POWER = 0.75


@dataclass(frozen=True, eq=False)
class ResidualModel:
    """`keep` is the share of the detail that lasts a frame, and `slack` how far in pixels the rest moves
    the outline. `looseness` is a factor on that for each cell of the grid: feet stray more than a head.
    `novelty` runs from 0 in the cells that a training shape covered to 1 far from them all."""

    keep: float
    slack: float
    looseness: np.ndarray
    novelty: np.ndarray

    @classmethod
    def of(cls, aligned: Alignment, space: ShapeSpace, stretches: list[slice]) -> "ResidualModel":
        fields, grid = aligned.fields, aligned.grid
        starts = np.concatenate([np.arange(run.start, run.stop - 1) for run in stretches])
        novelty = (fields.max(0) / -grid.clip).clip(0).reshape(grid.shape) ** 3
        if len(starts) < LEAST_STEPS:
            return cls(ASSUMED_KEEP, ASSUMED_SLACK * grid.size, np.ones_like(novelty), novelty)
        starts = starts[:: len(starts) // MOST_PAIRS + 1]
        old, new = _unexplained(fields, starts, len(space.variances))
        keep = float(np.clip(((old * new).sum() + 1e-6) / ((old * old).sum() + 1e-6), 0, 1))
        errors, band = (
            blur(values.sum(0).reshape(grid.shape), RADIUS * grid.size, grid.cell) + np.float32(1e-6)
            for values in ((new - keep * old) ** 2, 1 - (fields[starts] / grid.clip) ** 2)
        )
        variance, usual = errors.sum() / band.sum(), SHRINKAGE * (band**2).sum() / band.sum()
        looseness = ((errors / variance + usual) / (band + usual)) ** POWER
        return cls(keep, float(np.sqrt(variance)), looseness, novelty)


def _unexplained(fields: np.ndarray, starts: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """What a PCA of the other half leaves of the `fields` numbered `starts`, and of the next ones."""
    before: list[np.ndarray] = []
    after: list[np.ndarray] = []
    for tested, taught in (halves := np.array_split(starts, 2)), halves[::-1]:
        mean = fields[taught].mean(0)
        axes = principal_axes(fields[taught] - mean, max(min(count, len(taught) - 1), 1))[1]
        for out, rows in (before, tested), (after, tested + 1):
            out.append(fields[rows] - mean - (fields[rows] - mean) @ axes.T @ axes)
    return np.concatenate(before), np.concatenate(after)
