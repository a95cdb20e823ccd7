"""Labels that say where they belong, by their frames' numbers or by an affine, laid on a movie."""

import itertools
from dataclasses import replace
from functools import partial

import numpy as np

from ...data.geometry import GRID_TOLERANCE, Geometry
from ...data.limits import MAX_FRAMES
from ...data.source import Source
from ...errors import InputError
from ..lazy import ALL, Index, LazyArray

# What NIfTI and ITK writers put where they were told nothing. It says "on the movie's own grid".
DEFAULT_AFFINES = np.eye(4), np.diag([-1, -1, 1, 1])


def placeable(labels: Source) -> Source:
    """`labels` with a `place` if they need one. Until then, numbers with gaps count frames from 0."""
    numbers = labels.numbers
    if labels.affine is not None:
        return replace(labels, place=partial(_reoriented, labels))
    if numbers is None or labels.place:
        return labels
    gaps = (np.diff(numbers) > 1).any() and numbers[-1] < MAX_FRAMES
    alone = _spread(labels, numbers, int(numbers[-1]) + 1) if gaps else labels
    return replace(alone, place=partial(_on_frames, labels))


def frames_of(numbers: np.ndarray, movie: Geometry, name: str) -> np.ndarray:
    """The frames of `movie` that the files with these numbers in their names belong to."""
    own = np.arange(len(movie)) if movie.numbers is None else movie.numbers
    if np.isin(numbers, own).all():
        return np.searchsorted(own, numbers)
    # One for each frame needs no numbers in common, as where one tool counts from 0 and another from 1.
    if len(numbers) == len(own) and (movie.numbers is None or np.array_equal(np.diff(numbers), np.diff(own))):
        return np.arange(len(own))
    raise InputError(
        f"{name!r} has a mask numbered {numbers[~np.isin(numbers, own)][0]}, and {movie.name!r} has no such "
        f"frame: its {len(own)} frames run from {own[0]} to {own[-1]}. Number each mask as its frame is."
    )


def _on_frames(labels: Source, movie: Geometry) -> Source:
    assert labels.numbers is not None
    return _spread(labels, frames_of(labels.numbers, movie, labels.name), len(movie))


def _spread(labels: Source, frames: np.ndarray, length: int) -> Source:
    """A movie of this length that is empty but for `frames`, which are those of `labels`."""
    data, several = labels.data, labels.known.startswith("T")
    shape, numbers = labels.shape[several:], np.full(length, -1)
    numbers[frames] = range(len(frames))

    def read(number: int) -> np.ndarray:
        return np.zeros(shape, data.dtype) if number < 0 else np.asarray(data[number] if several else data)

    spread = LazyArray.of_blocks(labels.name, numbers, shape, data.dtype, read)
    known = labels.known if several else "T" + labels.known
    return replace(labels, data=spread, known=known, guess=labels.guess * several, numbers=None, times=None)


def _reoriented(labels: Source, movie: Geometry) -> Source:
    """`labels` with their axes swapped and flipped to run as the movie's do."""
    from nibabel.orientations import inv_ornt_aff, io_orientation, ornt_transform

    assert labels.affine is not None
    if movie.affine is None:
        return labels
    turn = ornt_transform(io_orientation(labels.affine), io_orientation(movie.affine))
    count = min(3, len(labels.shape))  # the voxel axes, which are the last ones in reverse
    targets, flipped = turn[:count, 0].astype(int), turn[:count, 1] < 0
    if np.array_equal(targets, range(count)) and not flipped.any():
        return labels
    sizes = (*labels.shape[: -count - 1 : -1], 1)[:3]
    turned = labels.affine @ inv_ornt_aff(turn, sizes)
    ends = np.array(sizes)[np.argsort(turn[:, 0])] - 1
    corners = np.transpose([(*corner, 1) for corner in itertools.product(*((0, end) for end in ends))])
    # A single plane may have been cut from anywhere along the third axis.
    off = np.abs(np.linalg.solve(movie.affine, turned @ corners) - corners)[:3][ends > 0]
    if targets.max() >= count or off.max() > GRID_TOLERANCE:
        if any(np.array_equal(labels.affine, default) for default in DEFAULT_AFFINES):
            return labels
        raise InputError(
            f"{labels.name!r} is in another orientation than {movie.name!r}, and does not cover the same "
            "voxels when it is turned. Resample it onto the movie, or save it with the movie's affine."
        )
    lead = len(labels.shape) - count
    # For each axis of the file's array, the axis that it becomes and whether it runs backwards.
    becomes = [*range(lead), *(len(labels.shape) - 1 - targets[::-1])]
    backwards = [*[False] * lead, *flipped[::-1]]

    def fetch(index: Index) -> np.ndarray:
        wanted = [
            range(n)[:: -1 if back else 1][index[to]]
            for n, to, back in zip(labels.shape, becomes, backwards, strict=True)
        ]
        values = np.asarray(labels.data[tuple(at if isinstance(at, int) else ALL for at in wanted)])
        kept = [(to, at) for to, at in zip(becomes, wanted, strict=True) if isinstance(at, range)]
        return values[np.ix_(*(at for _, at in kept))].transpose(np.argsort([to for to, _ in kept]))

    shape = tuple(labels.shape[axis] for axis in np.argsort(becomes))
    data = LazyArray(labels.name, shape, labels.data.dtype, fetch)
    return replace(labels, data=data, affine=movie.affine, calibration={})
