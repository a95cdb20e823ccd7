"""What an object carries from frame to frame beyond its shape vector: the detail that PCA misses."""

import math
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ...data.patch import Box, extent
from ...runtime.kernels import helper, kernel
from ...shapes.pose import aligning, from_box, placing, to_box
from ...shapes.raster import resample, volume
from ...shapes.scalars import F, bilinear, tanh
from ...shapes.space import ShapeSpace

# The embedding function is first computed at the corners of tiles of this side. A tile is filled in only if
# one of its corners may be within `TILE_REACH` pixels of the outline.
TILE, TILE_REACH = 4, 3.4


@helper
def _along(
    values: np.ndarray, matrix: np.ndarray, z: int, y: int, x: int, step: int, fill: float, out: np.ndarray
) -> None:
    """`values` at `matrix @ (z, y, x)` for every `step`-th x. Beyond them it is `fill`, or if that is
    positive the nearest value."""
    n, (depth, height, width) = len(matrix), values.shape
    at = F(matrix[0, 0] * z + matrix[0, 3]) if n == 4 else F(0)
    plane = min(max(at, F(0)), F(depth - 1))
    below, part, beyond = int(plane), plane - np.floor(plane), abs(plane - at) > 0.5
    row, column = matrix[n - 3], matrix[n - 2]
    v0, dv = F(row[n - 3] * y + row[n - 2] * x + row[n - 1]), F(row[n - 2] * step)
    u0, du = F(column[n - 3] * y + column[n - 2] * x + column[n - 1]), F(column[n - 2] * step)
    for i in range(len(out)):
        v, u = v0 + F(i) * dv, u0 + F(i) * du
        if fill <= 0 and (beyond or v < F(-0.5) or u < F(-0.5) or v > F(height) or u > F(width)):
            out[i] = fill
        else:
            out[i] = bilinear(values, below, v, u)
            if part > 1e-3:
                out[i] += part * (bilinear(values, below + 1, v, u) - out[i])


@kernel
def _field_row(
    change: np.ndarray, to_grid: np.ndarray, distance: np.ndarray, to_contour: np.ndarray, keep: float,
    clip: float, scale: float, z: int, y: int, x: int, step: int, spare: np.ndarray, out: np.ndarray,
) -> None:  # fmt: skip
    _along(change, to_grid, z, y, x, step, F((keep - 1) * clip), out)
    _along(distance, to_contour, z, y, x, step, F(1), spare[: len(out)])
    for i in range(len(out)):
        out[i] += F(keep * clip) * tanh(spare[i] * F(1 / (clip * scale)))


@kernel
def _field(
    change: np.ndarray, to_grid: np.ndarray, distance: np.ndarray, to_contour: np.ndarray, keep: float,
    clip: float, scale: float, out: np.ndarray,
) -> None:  # fmt: skip
    """`change` plus `keep` of the softened `distance`, each through its matrix. Exact only near its zeros."""
    depth, height, width = out.shape
    down, across = (height + TILE - 1) // TILE, (width + TILE - 1) // TILE
    corners, spare = np.empty((down + 1, across + 1), np.float32), np.empty(width + 2, np.float32)
    far, zero, one = clip * math.tanh(TILE_REACH / (clip * scale)), np.int64(0), np.int64(1)
    for z in range(depth):
        for j in range(down + 1):
            _field_row(
                change,
                to_grid,
                distance,
                to_contour,
                keep,
                clip,
                scale,
                z,
                j * TILE,
                zero,
                one * TILE,
                spare,
                corners[j],
            )
        for j in range(down):
            start = zero
            for i in range(across + 1):
                if i < across:
                    a, b, c, d = corners[j, i], corners[j, i + 1], corners[j + 1, i], corners[j + 1, i + 1]
                    if min(a, b, c, d) < far and max(a, b, c, d) > -far:
                        continue
                else:
                    a = b = c = d = F(0)
                for y in range(j * TILE, min(j * TILE + TILE, height)):
                    if start < i:
                        run = out[z, y, start * TILE : i * TILE]
                        _field_row(
                            change,
                            to_grid,
                            distance,
                            to_contour,
                            keep,
                            clip,
                            scale,
                            z,
                            y,
                            start * TILE,
                            one,
                            spare,
                            run,
                        )
                    for x in range(i * TILE, min(i * TILE + TILE, width)):
                        out[np.uint64(z), np.uint64(y), np.uint64(x)] = F(0.25) * (a + b + c + d)
                start = one + i


@dataclass(frozen=True, eq=False)
class PreviousContour:
    """An outline's distance map over `box`, and the shape vector and pose in `space` that it goes with.

    `age` counts the frames since each pixel was seen; it is None if all were.
    """

    space: ShapeSpace
    spacing: np.ndarray
    box: Box
    distance: np.ndarray
    coefficients: np.ndarray
    pose: np.ndarray
    age: np.ndarray | None = None

    @cached_property
    def _from_aligned(self) -> np.ndarray:
        """From a position on the aligned shape to an index into `box`."""
        return to_box(self.box, self.spacing) @ placing(self.pose)

    @cached_property
    def embedded(self) -> np.ndarray:
        """The outline's embedding function on the aligned grid."""
        grid = self.space.grid
        return grid.soften(
            resample(self.distance, self._from_aligned @ grid.from_cells, grid.shape), self.pose
        )

    def explained(self, coefficients: np.ndarray) -> "PreviousContour":
        """The same outline with another shape vector, and so with other detail."""
        other = replace(self, coefficients=coefficients)
        vars(other)["embedded"] = self.embedded
        return other

    def motion(self, pose: np.ndarray) -> np.ndarray:
        """From an index into `box` to its position once the object is at `pose`."""
        return placing(pose) @ aligning(self.pose) @ from_box(self.box, self.spacing)

    def aged(self, pose: np.ndarray, box: Box) -> np.ndarray | float:
        """`age` one frame on, over `box` once the object is at `pose`."""
        if self.age is None:
            return 1.0
        return (
            resample(self.age, self._from_aligned @ aligning(pose) @ from_box(box, self.spacing), extent(box))
            + 1
        )

    def template(self, keep: float) -> np.ndarray:
        """The mean shape plus `keep` of the detail, on the aligned grid."""
        return self.space.mean + keep * (self.embedded - self.space.field(self.coefficients))

    def field(self, keep: float, coefficients: np.ndarray, pose: np.ndarray, box: Box) -> np.ndarray:
        """The embedding function of a shape vector at `pose` plus `keep` of the detail, over `box`.

        A few pixels from the outline it is only roughly right.
        """
        space, out = self.space, np.empty(extent(box), np.float32)
        change = space.field(coefficients - keep * self.coefficients) - keep * space.mean
        aligned = aligning(pose) @ from_box(box, self.spacing)
        to_grid, to_contour, scale = (
            space.grid.to_cells @ aligned,
            self._from_aligned @ aligned,
            math.exp(self.pose[-1]),
        )
        _field(
            volume(change),
            to_grid,
            volume(self.distance),
            to_contour,
            keep,
            space.grid.clip,
            scale,
            volume(out),
        )
        return out
