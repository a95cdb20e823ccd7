"""Thick objects are tracked on binned pixels, so time grows with their diameter and not their area.

The log-odds are interpolated back, which places the outline between the binned pixels.
"""

import math
from collections.abc import Hashable, Sequence
from dataclasses import dataclass

import numpy as np

from ..data.patch import Box, Patch, extent, reframe
from .raster import resize
from .tracks import without_specks

# The bin's side is the square root of an object's thickness in units of this many pixels,
THICKNESS = 4.5
# but the thinnest object keeps a thickness of this many bins.
LEAST_THICKNESS = 2.5


def thickness(patch: Patch) -> float:
    """Area over perimeter, in the plane. An outline that is one pixel off costs its inverse in IoU."""
    edges = sum(np.count_nonzero(np.diff(patch.mask, axis=a, prepend=False, append=False)) for a in (-2, -1))
    return np.count_nonzero(patch.mask) / (edges * math.pi / 4)


def thickness_by_track(patches: Sequence[tuple[Hashable, Patch]]) -> list[float]:
    """The typical thickness of each track, from (track, patch) pairs."""
    tracks: dict[Hashable, list[Patch]] = {}
    for track, patch in patches:
        tracks.setdefault(track, []).append(patch)
    return [
        float(np.median([thickness(without_specks(p)) for p in own[:: len(own) // 9 + 1]]))
        for own in tracks.values()
    ]


def bin_size(thicknesses: list[float]) -> int:
    """The side of a bin in pixels, for objects of these thicknesses."""
    return max(int(min(math.sqrt(np.median(thicknesses) / THICKNESS), min(thicknesses) / LEAST_THICKNESS)), 1)


@dataclass(frozen=True)
class Binning:
    """Squares of `side` pixels in each plane of a frame of `full` shape."""

    side: int
    full: tuple[int, ...]

    @property
    def shape(self) -> tuple[int, ...]:
        return (*self.full[:-2], *(-(-n // self.side) for n in self.full[-2:]))

    def spacing(self, spacing: np.ndarray) -> np.ndarray:
        """A spacing in pixel widths, in bin widths."""
        return np.concatenate([spacing[:-2] / self.side, spacing[-2:]])

    def pixels(self, box: Box) -> Box:
        """The pixels of a box of bins. They may reach past the frame."""
        return (*box[:-2], *(slice(s.start * self.side, s.stop * self.side) for s in box[-2:]))

    def window(self, frame: np.ndarray, box: Box) -> np.ndarray:
        """A box of bins of a (C, ...) frame."""
        values = np.ascontiguousarray(frame[:, *self.pixels(box)])  # files keep colours last
        if self.side == 1:
            return values
        values = values.astype(np.result_type(values.dtype, np.float32))
        if any(short := [-n % self.side for n in values.shape[-2:]]):
            values = np.pad(values, [(0, 0)] * (values.ndim - 2) + [(0, n) for n in short], mode="edge")
        return np.stack([resize(channel, extent(box)) for channel in values])

    def patch(self, patch: Patch) -> Patch:
        """The bins that `patch` mostly covers; at least one."""
        if self.side == 1 or patch.empty:
            return patch
        side = self.side
        box = (*patch.box[:-2], *(slice(s.start // side, -(-s.stop // side)) for s in patch.box[-2:]))
        cover = resize(patch.within(self.pixels(box)).astype(np.float32), extent(box))
        # Bins that are half covered take turns, so that the area stays.
        cover += 1e-3 * (np.indices(cover.shape).sum(0) % 2 - 0.5)
        return Patch.around(cover >= min(0.5, cover.max()), box)

    def spread(self, values: np.ndarray, box: Box) -> tuple[np.ndarray, Box]:
        """Float32 `values` over a box of bins, interpolated at each pixel of the frame, and their box."""
        wide = self.pixels(box)
        cut = tuple(slice(s.start, min(s.stop, n)) for s, n in zip(wide, self.full, strict=True))
        values = resize(values, extent(wide))
        return values if cut == wide else reframe(values, wide, cut, 0), cut

    def pose(self, pose: np.ndarray, spacing: np.ndarray) -> np.ndarray:
        """A pose in bin widths, in pixel widths."""
        out = np.array([*(pose[:-2] * self.side), pose[-2], pose[-1] + math.log(self.side)])
        out[-4:-2] += (self.side - 1) / 2 * spacing[-2:]
        return out


@dataclass(frozen=True, eq=False)
class Frame:
    """A (C, ...) frame that is binned one window at a time, so that its size costs nothing."""

    pixels: np.ndarray
    binning: Binning
    number: int = 0

    def __getitem__(self, box: Box) -> np.ndarray:
        return self.binning.window(self.pixels, box)
