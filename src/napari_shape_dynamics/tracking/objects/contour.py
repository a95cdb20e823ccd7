"""What an object carries from frame to frame beyond its shape vector: the detail that PCA misses."""

from dataclasses import dataclass

import numpy as np

from ...data.patch import Box, extent
from ...shapes.pose import aligning, from_box, placing, to_box
from ...shapes.raster import resample
from ...shapes.space import ShapeSpace


@dataclass(frozen=True, eq=False)
class PreviousContour:
    """An outline's distance map over `box`, and the shape vector and pose that it goes with.

    `age` counts the frames since each pixel was seen; it is None if all were.
    """

    box: Box
    distance: np.ndarray
    coefficients: np.ndarray
    pose: np.ndarray
    age: np.ndarray | None = None

    def motion(self, pose: np.ndarray, spacing: np.ndarray) -> np.ndarray:
        """From an index into `box` to its position once the object is at `pose`."""
        return placing(pose) @ aligning(self.pose) @ from_box(self.box, spacing)

    def moved(self, values: np.ndarray, pose: np.ndarray, box: Box, spacing: np.ndarray) -> np.ndarray:
        """`values`, which lie as `distance` does, over `box` once the object is at `pose`."""
        matrix = to_box(self.box, spacing) @ placing(self.pose) @ aligning(pose) @ from_box(box, spacing)
        return resample(values, matrix, extent(box))

    def aged(self, pose: np.ndarray, box: Box, spacing: np.ndarray) -> np.ndarray | float:
        """`age` one frame on."""
        return 1.0 if self.age is None else self.moved(self.age, pose, box, spacing) + 1

    def template(self, space: ShapeSpace, keep: float, spacing: np.ndarray) -> np.ndarray:
        """The mean shape plus `keep` of the detail, on the aligned grid."""
        own = space.grid.soften(space.grid.align(self.distance, self.box, self.pose, spacing), self.pose)
        return space.mean + keep * (own - space.field(self.coefficients))

    def field(
        self,
        space: ShapeSpace,
        keep: float,
        coefficients: np.ndarray,
        pose: np.ndarray,
        box: Box,
        spacing: np.ndarray,
    ) -> np.ndarray:
        """The embedding function of a shape vector at `pose` plus `keep` of the detail, over `box`."""
        grid = space.grid
        change = space.field(coefficients - keep * self.coefficients) - keep * space.mean
        out = grid.place(change, box, pose, spacing, -(1 - keep) * grid.clip)
        return out + keep * grid.soften(self.moved(self.distance, pose, box, spacing), self.pose)
