"""Training tracks from label movies."""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from ..data.movie import LabelMovie
from ..data.patch import Patch, at_edge
from .raster import in_pixels, parts

# Share of the largest part below which a separate part, or a hole, is a slip of the brush.
SPECK = 0.02
SPECK_HOLE = 0.002
# So is a part below this share that lies further from the largest than this many times its size.
FAR_SPECK, FAR = 0.2, 1.5
# IoU from which two outlines in neighbouring frames are plainly one object.
SAME_OBJECT = 0.3
# Ids mean nothing if this share of such pairs differ in theirs.
CHANGING = 0.2
# A shape is cut when it meets the picture's edge over this share of its own cross-section.
CUT = 0.2


@dataclass(frozen=True, eq=False)
class Shape:
    """One painted object. `track` is its label, or its number where ids had to be linked."""

    movie: int
    track: int
    frame: int
    patch: Patch
    spacing: np.ndarray
    frame_shape: tuple[int, ...]
    mark: int

    @property
    def cut(self) -> bool:
        """Whether the side of the picture hides part of it."""
        return is_cut(self.patch, self.frame_shape)


def is_cut(patch: Patch, frame_shape: tuple[int, ...]) -> bool:
    """Whether a side of a picture of `frame_shape` hides part of the object."""
    mask, box = patch.mask, patch.box
    for axis in (-2, -1) if at_edge(box, frame_shape) else ():
        widths = mask.sum(tuple(a for a in range(mask.ndim) if a != axis % mask.ndim))
        ends = widths[0] * (box[axis].start == 0), widths[-1] * (box[axis].stop == frame_shape[axis])
        if max(ends) > CUT * widths.max():
            return True
    return False


def without_specks(patch: Patch) -> Patch:
    """`patch` less stray dots and pinholes. Real parts and holes stay."""
    numbered, sizes = parts(patch.mask)
    if len(sizes) > 2:
        ends = np.array([[(s.start, s.stop) for s in box[-2:]] for box in ndimage.find_objects(numbered)])
        main = ends[sizes.argmax() - 1]
        apart = np.hypot(*np.maximum(ends[..., 0] - main[:, 1], main[:, 0] - ends[..., 1]).clip(0).T)
        size = np.sqrt(np.count_nonzero(numbered == sizes.argmax(), axis=(-2, -1)).max())
        least = np.where(apart > FAR * size, FAR_SPECK, SPECK) * sizes.max()
        patch = Patch.around(np.append(False, sizes[1:] >= least)[numbered], patch.box)
    gaps, gap_sizes = parts(np.pad(~patch.mask, 1, constant_values=True))
    filled = gap_sizes < SPECK_HOLE * sizes.max()
    filled[gaps.flat[0]] = False
    return Patch(patch.box, filled[gaps[(slice(1, -1),) * patch.mask.ndim]])


def matches(before: dict[int, Patch], after: dict[int, Patch]) -> dict[int, int]:
    """For each label of `after` the label of `before` that it plainly continues, for most overlap in all."""
    if not before or not after:
        return {}
    from scipy.optimize import linear_sum_assignment  # slow to import

    ends = np.array([[(s.start, s.stop) for s in patch.box] for patch in before.values()])
    earlier, later, ious = list(before), list(after), np.zeros((len(after), len(before)), np.float32)
    for row, patch in zip(ious, after.values(), strict=True):
        own = np.array([(s.start, s.stop) for s in patch.box])
        for i in np.flatnonzero(((ends[..., 0] < own[:, 1]) & (ends[..., 1] > own[:, 0])).all(1)):
            row[i] = iou if (iou := patch.iou(before[earlier[i]])) >= SAME_OBJECT else 0
    pairs = zip(*linear_sum_assignment(ious, maximize=True), strict=True)
    return {later[row]: earlier[column] for row, column in pairs if ious[row, column]}


def linked(frames: dict[int, dict[int, Patch]]) -> tuple[dict[int, dict[int, Patch]], bool]:
    """Objects by frame and track, and whether ids changed so often that they were linked by overlap."""
    links = {t: matches(frames.get(t - 1, {}), objects) for t, objects in frames.items()}
    changed = [label != earlier for found in links.values() for label, earlier in found.items()]
    # An id that leaps on to another object, in more than one frame, was given by order and not by identity.
    leaps = {
        t
        for t, found in links.items()
        for label, earlier in found.items()
        if label != earlier and label in frames[t - 1] and not frames[t][label].iou(frames[t - 1][label])
    }
    if not changed or (np.mean(changed) < CHANGING and len(leaps) < 2):
        return frames, False
    out: dict[int, dict[int, Patch]] = {}
    tracks: dict[int, int] = {}
    fresh = iter(range(1, 1 + sum(map(len, frames.values()))))
    for t, objects in sorted(frames.items()):
        tracks = {label: tracks[links[t][label]] if label in links[t] else next(fresh) for label in objects}
        out[t] = {tracks[label]: patch for label, patch in objects.items()}
    return out, True


def read_shapes(movies: list[LabelMovie]) -> tuple[list[Shape], list[str]]:
    """Every painted shape, sorted by movie, track and frame, and notes for the user."""
    shapes, notes = [], []
    for number, movie in enumerate(movies):
        frames, relinked = linked({t: objects for t in range(len(movie)) if (objects := movie.objects(t))})
        if relinked:
            notes.append(
                f"The ids in {movie.name!r} change from frame to frame, so they were linked by overlap."
            )
        spacing = in_pixels(movie.spacing)
        shapes += [
            Shape(number, track, t, without_specks(patch), spacing, movie.shape, patch.mark)
            for t, objects in frames.items()
            for track, patch in objects.items()
        ]
    return sorted(shapes, key=lambda s: (s.movie, s.track, s.frame)), notes


def runs(shapes: list[Shape]) -> list[slice]:
    """The stretches of sorted `shapes` that follow one object without a gap."""
    keys = [(s.movie, s.track, s.frame - i) for i, s in enumerate(shapes)]
    starts = [i for i, key in enumerate(keys) if i == 0 or key != keys[i - 1]]
    return [slice(a, b) for a, b in zip(starts, [*starts[1:], len(shapes)], strict=True)]
