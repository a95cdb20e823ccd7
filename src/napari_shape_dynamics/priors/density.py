"""The kernel-density prior with intrinsic alignment (Cremers, Osher and Soatto, 2004).

Two things depart from the paper as printed. Eq. 7 shifts the training shape by the centre of
gravity, since it is not invariant otherwise, which gives the second term of eq. 15 a plus sign.
And the alignment extends to size and heading, through the second moments.
"""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.spatial import KDTree

from ..data.patch import Box
from ..shapes.grid import Grid
from ..shapes.pose import Moments, coordinates
from ..shapes.space import ShapeSpace, principal_axes

# Training shapes are stored by this many principal coordinates, so a further shape costs next to nothing.
RANK = 96
# Share of the shape's volume. The kernels keep a width when all training shapes are alike.
LEAST_WIDTH = 0.01


@dataclass(frozen=True, eq=False)
class Pull:
    """The prior at one shape: its energy (eq. 11), kernel weights (eq. 14) and gradient (eq. 13).

    `misfit` is the gradient times the kernels' width: about 1 for a pixel that no near shape has.
    """

    energy: float
    weights: np.ndarray
    gradient: np.ndarray
    misfit: np.ndarray


@dataclass(frozen=True, eq=False)
class KernelDensity:
    """Eq. 5 over the aligned training shapes `mean + points @ axes`. `width` is sigma squared, in cells."""

    mean: np.ndarray
    axes: np.ndarray
    points: np.ndarray
    modes: np.ndarray
    width: float

    @classmethod
    def of(cls, grid: Grid, fields: np.ndarray, modes: np.ndarray) -> "KernelDensity":
        shapes = (0.5 + fields / np.float32(grid.cell[-1])).clip(0, 1)
        mean = shapes.mean(0)
        values, axes = principal_axes(shapes - mean, RANK)
        axes = axes[: max(int(np.sum(values > 1e-3)), 1)] * (values[0] > 1e-3)
        points = (shapes - mean) @ axes.T
        # Eq. 6: the mean squared distance to the nearest neighbour.
        nearest = KDTree(points).query(points, 2)[0][:, 1] if len(points) > 1 else np.zeros(1)
        width = max(float(np.mean(nearest**2)), LEAST_WIDTH * float(mean.sum()))
        return cls(mean.reshape(grid.shape), axes, points, modes, width)

    @cached_property
    def shapes(self) -> np.ndarray:
        """The aligned training shapes (N, *grid), from 0 outside to 1 inside."""
        return (self.mean + (self.points @ self.axes).reshape(-1, *self.mean.shape)).clip(0, 1)

    def weigh(self, aligned: np.ndarray, sharpness: float = 1.0) -> tuple[float, np.ndarray, np.ndarray]:
        """Energy (eq. 11) and kernel weights (eq. 14) of an aligned shape, and the weighted mean shape."""
        offset = (aligned - self.mean).ravel()
        own = self.axes @ offset
        distances = self._squares - 2 * (self.points @ own).astype(float) + offset @ offset  # eq. 7
        exponents = -sharpness * distances / (2 * self.width)
        weights = np.exp(exponents - exponents.max())
        energy = -float(exponents.max() + math.log(weights.mean()))
        weights /= weights.sum()
        mean = self.mean + (weights.astype(np.float32) @ self.points @ self.axes).reshape(self.mean.shape)
        return energy, weights, mean

    @cached_property
    def _squares(self) -> np.ndarray:
        return (self.points**2).sum(1, dtype=float)

    def pull(
        self,
        inside: np.ndarray,
        box: Box,
        spacing: np.ndarray,
        space: ShapeSpace,
        near: np.ndarray,
        moment_terms: bool = True,
    ) -> Pull:
        """The prior at the smoothed Heaviside function `inside`, which covers `box`.

        The gradient is with respect to `inside`; times the delta function it is eq. 13. `near` is
        as in `ShapeSpace.pose_of`. Without `moment_terms` the second term of eq. 15 is left out.
        """
        grid, moments = space.grid, Moments.of(inside, box, spacing)
        pose = space.pose_of(moments, near)
        energy, weights, template = self.weigh(grid.align(inside, box, pose, spacing, 0.0))
        misfit = inside - grid.place(template, box, pose, spacing, 0.0)
        if moment_terms:
            misfit += _moment_terms(inside, misfit, box, spacing, moments, space)
        cells_per_pixel = np.prod(spacing / (grid.cell * math.exp(pose[-1])))
        return Pull(energy, weights, misfit * float(cells_per_pixel / self.width), misfit)


def _moment_terms(
    inside: np.ndarray, misfit: np.ndarray, box: Box, spacing: np.ndarray, moments: Moments, space: ShapeSpace
) -> np.ndarray:
    """The second term of eq. 15: a pixel also moves the centre, size and heading that align the shape."""
    axes = np.ix_(
        *[(a - c).astype(np.float32) for a, c in zip(coordinates(box, spacing), moments.centre, strict=True)]
    )
    forces = [
        misfit * np.gradient(inside, float(step), axis=axis)
        if inside.shape[axis] > 1
        else np.zeros_like(misfit)
        for axis, step in enumerate(spacing)
    ]
    pixels = moments.volume / float(np.prod(spacing))
    out = np.zeros_like(misfit)
    for axis, force in zip(axes, forces, strict=True):
        out += axis * float(force.sum() / pixels)
    y, x = axes[-2:]
    if space.scales:
        outward = sum(float((axis * force).sum()) for axis, force in zip(axes, forces, strict=True))
        out += (y**2 + x**2 - moments.radius**2) * (outward / (2 * moments.radius**2 * pixels))
    if space.rotates:
        torque, long, skew = (
            float((y * forces[-1] - x * forces[-2]).sum()),
            moments.yy - moments.xx,
            moments.yx,
        )
        # The heading of a round shape is arbitrary, and so is this term: keep it bounded.
        elongation = max(long**2 + 4 * skew**2, (0.1 * moments.radius**2) ** 2)
        out += (long * x * y - skew * (y**2 - x**2)) * float(torque / (elongation * pixels))
    return out
