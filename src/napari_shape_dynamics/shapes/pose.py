"""Pose: centre ([z,] y, x) in pixel widths, angle about z in radians, and log scale."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..data.patch import Box
from ..runtime.kernels import kernel
from .raster import volume


@kernel
def _moments(mass: np.ndarray) -> tuple[float, ...]:
    """The sum of a (Z, Y, X) array, its centre, and its central moments yy, xx and yx, all in indices."""
    total = z = y = x = yy = xx = yx = 0.0
    for k in range(mass.shape[0]):
        for j in range(mass.shape[1]):
            row = first = second = 0.0
            for i in range(mass.shape[2]):
                value, at = np.float64(mass[k, j, i]), np.float64(np.int32(i))
                row, first, second = row + value, first + value * at, second + value * at * at
            total, z, y, x = total + row, z + row * k, y + row * j, x + first
            yy, xx, yx = yy + row * j * j, xx + second, yx + first * j
    total = max(total, 1e-9)
    z, y, x = z / total, y / total, x / total
    return total, z, y, x, yy / total - y * y, xx / total - x * x, yx / total - y * x


@dataclass(frozen=True)
class Moments:
    """Volume, centre of gravity (eq. 8 of Cremers, Osher and Soatto) and second moments in the plane."""

    volume: float
    centre: np.ndarray
    yy: float
    xx: float
    yx: float

    @classmethod
    def of(cls, mass: np.ndarray, box: Box, spacing: np.ndarray) -> "Moments":
        total, z, y, x, yy, xx, yx = _moments(volume(mass))
        steps = spacing.tolist()
        centre = [
            (at + s.start) * step for at, s, step in zip((z, y, x)[-len(box) :], box, steps, strict=True)
        ]
        # A pixel's own extent keeps the radius of a single pixel above zero.
        dy, dx = steps[-2:]
        return cls(
            total * math.prod(steps),
            np.array(centre),
            (yy + 1 / 12) * dy**2,
            (xx + 1 / 12) * dx**2,
            yx * dy * dx,
        )

    @property
    def radius(self) -> float:
        """Root mean square distance from the centre, in the plane."""
        return math.sqrt(self.yy + self.xx)

    @property
    def angle(self) -> float:
        """Direction of the long axis, from y towards x. It is known only up to a half turn."""
        # Rounding must not decide which way a symmetric shape points.
        return 0.5 * math.atan2(2 * self.yx if abs(self.yx) > 1e-8 else 0.0, self.yy - self.xx)


def coordinates(box: Box, spacing: np.ndarray) -> list[np.ndarray]:
    """Positions of the pixels of `box` along each axis."""
    return [np.arange(s.start, s.stop) * step for s, step in zip(box, spacing, strict=True)]


def scaling(steps: Sequence[float], start: Sequence[float]) -> np.ndarray:
    """The homogeneous matrix of `start + steps * index`."""
    return _homogeneous(steps[0], (steps[-2], 0.0, 0.0, steps[-1]), start)


def _homogeneous(depth: float, plane: tuple[float, ...], shift: Sequence[float]) -> np.ndarray:
    """The matrix that stretches z by `depth`, applies a 2 by 2 matrix to y and x, and then shifts."""
    a, b, c, d = plane
    if len(shift) == 2:
        return np.array((a, b, shift[0], c, d, shift[1], 0.0, 0.0, 1.0)).reshape(3, 3)
    return np.array([(depth, 0, 0, shift[0]), (0, a, b, shift[1]), (0, c, d, shift[2]), (0, 0, 0, 1.0)])


def from_box(box: Box, spacing: np.ndarray) -> np.ndarray:
    """From an index into `box` to a position in the frame."""
    steps = spacing.tolist()
    return scaling(steps, [step * s.start for step, s in zip(steps, box, strict=True)])


def to_box(box: Box, spacing: np.ndarray) -> np.ndarray:
    """From a position in the frame to an index into `box`."""
    return scaling([1 / step for step in spacing.tolist()], [-s.start for s in box])


def placing(pose: np.ndarray) -> np.ndarray:
    """From a position on the aligned shape to a position in the frame."""
    *centre, angle, growth = pose.tolist()
    scale = math.exp(growth)
    cos, sin = scale * math.cos(angle), scale * math.sin(angle)
    return _homogeneous(scale, (cos, -sin, sin, cos), centre)


def aligning(pose: np.ndarray) -> np.ndarray:
    """The inverse of `placing`."""
    *depth, y, x, angle, growth = pose.tolist()
    scale = math.exp(-growth)
    cos, sin = scale * math.cos(angle), scale * math.sin(angle)
    shift = [*(-scale * z for z in depth), -cos * y - sin * x, sin * y - cos * x]
    return _homogeneous(scale, (cos, sin, -sin, cos), shift)


def stepping(pose: np.ndarray, radius: float) -> np.ndarray:
    """The matrix that turns an increment (section 2.3 of Cremers, 2007) into a change of `pose`.

    Increments are in the object's own frame, and all in pixels: turning and growth count as the
    way that they move a point at `radius`. So dynamics hold at any place, heading and size.
    """
    matrix = np.eye(len(pose)) / radius
    matrix[:-2, :-2] = placing(pose)[:-1, :-1]
    return matrix


def increments(poses: np.ndarray, radius: float) -> np.ndarray:
    """The increment that leads to each of `poses` but the first."""
    steps = [np.linalg.solve(stepping(a, radius), b - a) for a, b in zip(poses, poses[1:], strict=False)]
    return np.reshape(steps, (-1, poses.shape[1]))
