"""One object's pixels in one frame, stored at the object's size and not the frame's."""

import zlib
from dataclasses import dataclass

import numpy as np

Box = tuple[slice, ...]


@dataclass(frozen=True, eq=False)
class Patch:
    """A boolean `mask` that covers `box` of a frame. An empty mask says "not here"."""

    box: Box
    mask: np.ndarray

    @classmethod
    def around(cls, mask: np.ndarray, box: Box | None = None) -> "Patch":
        """The tight patch round the true pixels of `mask`, which covers `box` (or the whole frame)."""
        tight = bounds(mask)
        start = [0] * mask.ndim if box is None else [s.start for s in box]
        moved = tuple(slice(s.start + a, s.stop + a) for s, a in zip(tight, start, strict=True))
        return cls(moved, mask[tight].astype(bool))

    @classmethod
    def nothing(cls, ndim: int) -> "Patch":
        """The patch of an object that is not in the frame."""
        return cls((slice(0, 0),) * ndim, np.zeros((0,) * ndim, bool))

    @property
    def empty(self) -> bool:
        return self.mask.size == 0

    @property
    def mark(self) -> int:
        """A checksum by which a painted object is known again."""
        ends = np.array([(s.start, s.stop) for s in self.box], "<i8")
        return zlib.crc32(ends.tobytes() + np.packbits(self.mask).tobytes())

    def within(self, box: Box) -> np.ndarray:
        """The mask as seen through another box."""
        return reframe(self.mask, self.box, box, False)

    def iou(self, other: "Patch") -> float:
        """Intersection over union; 1 when both are empty."""
        shared = np.count_nonzero(self.mask & other.within(self.box))
        union = np.count_nonzero(self.mask) + np.count_nonzero(other.mask) - shared
        return float(shared / union) if union else 1.0


def bounds(mask: np.ndarray) -> Box:
    """The smallest box that holds the true pixels; of size zero if there are none."""
    box = []
    for axis in range(mask.ndim):
        hit = np.logical_or.reduce(mask, tuple(a for a in range(mask.ndim) if a != axis)).nonzero()[0]
        box.append(slice(int(hit[0]), int(hit[-1]) + 1) if hit.size else slice(0, 0))
    return tuple(box)


def at_edge(box: Box, shape: tuple[int, ...]) -> bool:
    """Whether `box` reaches a side of a picture of `shape`. The first and last planes are no sides."""
    return any(s.start <= 0 or s.stop >= n for s, n in zip(box[-2:], shape[-2:], strict=True))


def extent(box: Box) -> tuple[int, ...]:
    """The shape of an array that covers `box`."""
    return tuple([s.stop - s.start for s in box])


def intersect(first: Box, second: Box) -> Box:
    """The part that two boxes share; of size zero on some axis if there is none."""
    starts = [max(a.start, b.start) for a, b in zip(first, second, strict=True)]
    return tuple(slice(s, max(s, min(a.stop, b.stop))) for s, a, b in zip(starts, first, second, strict=True))


def hull(*boxes: Box) -> Box:
    """The smallest box that holds all of `boxes`."""
    return tuple(
        slice(min(s.start for s in axis), max(s.stop for s in axis)) for axis in zip(*boxes, strict=True)
    )


def translated(box: Box, offset: np.ndarray) -> Box:
    """`box` moved by a whole number of pixels along each axis."""
    return tuple(slice(s.start + d, s.stop + d) for s, d in zip(box, offset.tolist(), strict=True))


def relative(box: Box, outer: Box) -> Box:
    """`box` as an index into an array that covers `outer`."""
    return tuple(slice(s.start - o.start, s.stop - o.start) for s, o in zip(box, outer, strict=True))


def reframe(values: np.ndarray, source: Box, target: Box, fill: float) -> np.ndarray:
    """`values`, which cover `source`, copied into an array that covers `target`."""
    out = np.full(extent(target), fill, values.dtype)
    shared = intersect(source, target)
    if all(extent(shared)):
        out[relative(shared, target)] = values[relative(shared, source)]
    return out
