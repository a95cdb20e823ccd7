"""The grid on which aligned shapes are compared."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..data.patch import Box, Patch, extent
from ..runtime.threads import checkpoint
from .distance import signed_distance
from .pose import aligning, from_box, placing, scaling, to_box
from .raster import grow, resample, squashed

# Distances are clipped softly at this share of the object's size, so that PCA describes the outline
# and not the empty space round it.
CLIP = 0.075
# Cells in the grid, by number of dimensions. Finer detail is left to the free-form step.
CELLS = {2: 3000, 3: 12000}


@dataclass(frozen=True, eq=False)
class Grid:
    """Cells of `cell` pixel widths from `origin`, round a shape whose centre is at zero.

    `size` is the side of a square (or cube) of the typical shape's volume.
    """

    shape: tuple[int, ...]
    origin: np.ndarray
    cell: np.ndarray
    size: float

    @classmethod
    def covering(cls, low: np.ndarray, high: np.ndarray, size: float, spacing: np.ndarray) -> "Grid":
        """A grid that holds everything between two corners, with room to deform."""
        margin = np.maximum(2.5 * CLIP * size, 1.5 * spacing)
        span, cell = high - low + 2 * margin, 1.0
        while np.prod(span / np.maximum(cell, spacing)) > CELLS[len(span)]:
            cell *= 1.05
        cells = np.maximum(cell, spacing)
        return cls(tuple(int(n) + 2 for n in span / cells), low - margin, cells, size)

    @cached_property
    def clip(self) -> float:
        return max(CLIP * self.size, 1.5 * float(self.cell[-1]))

    @cached_property
    def from_cells(self) -> np.ndarray:
        return scaling(self.cell.tolist(), self.origin.tolist())

    @cached_property
    def to_cells(self) -> np.ndarray:
        return np.linalg.inv(self.from_cells)

    def soften(self, distance: np.ndarray, pose: np.ndarray) -> np.ndarray:
        """A distance map in the frame as an embedding function, in the units of the aligned shape."""
        return squashed(distance, 1 / (self.clip * math.exp(pose[-1])), self.clip)

    def reach(self, pose: np.ndarray) -> float:
        """The distance in the frame beyond which the embedding function is flat."""
        return 3 * self.clip * math.exp(pose[-1])

    def sampling(self, pose: np.ndarray, box: Box, spacing: np.ndarray) -> np.ndarray:
        """From a cell's index to an index into `box`."""
        return to_box(box, spacing) @ placing(pose) @ self.from_cells

    def align(
        self, values: np.ndarray, box: Box, pose: np.ndarray, spacing: np.ndarray, fill: float | None = None
    ) -> np.ndarray:
        """`values`, which cover `box` of a frame, on this grid."""
        return resample(values, self.sampling(pose, box, spacing), self.shape, fill)

    def place(
        self, values: np.ndarray, box: Box, pose: np.ndarray, spacing: np.ndarray, fill: float
    ) -> np.ndarray:
        """`values` on this grid, drawn into `box` of a frame."""
        return resample(values, self.to_cells @ aligning(pose) @ from_box(box, spacing), extent(box), fill)

    def embed(
        self, patch: Patch, pose: np.ndarray, spacing: np.ndarray, frame_shape: tuple[int, ...]
    ) -> np.ndarray:
        """The aligned embedding function of a painted shape."""
        checkpoint()
        box = grow(patch.box, self.reach(pose), spacing, frame_shape)
        field = self.soften(signed_distance(patch.within(box), spacing, self.reach(pose)), pose)
        return self.align(field, box, pose, spacing, -self.clip)

    def footprint(self, pose: np.ndarray, spacing: np.ndarray, frame_shape: tuple[int, ...]) -> Box:
        """The box of a frame that the grid covers at `pose`."""
        whole = tuple(slice(0, n) for n in self.shape)
        return grow(mapped(whole, placing(pose) @ self.from_cells, spacing), 0, spacing, frame_shape)


def mapped(box: Box, matrix: np.ndarray, spacing: np.ndarray) -> Box:
    """The box of pixels round `box` after `matrix` has taken its indices to positions."""
    middle = matrix[:-1] @ [*((s.start + s.stop - 1) / 2 for s in box), 1]
    half = np.abs(matrix[:-1, :-1]) @ extent(box) / 2
    return tuple(
        slice(math.floor(a), math.ceil(b) + 1)
        for a, b in zip((middle - half) / spacing, (middle + half) / spacing, strict=True)
    )
