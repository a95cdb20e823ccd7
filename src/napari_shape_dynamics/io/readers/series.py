"""What each format's reader takes and gives. A file holds one series, or several, such as positions."""

import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ...data.axes import Shape
from ...data.limits import MAX_PLANES
from ...data.source import Source


class Request(NamedTuple):
    """A file or folder to read.

    `name` is the path as the user gave it, and `labels` says that it is to hold ids and not intensities.
    What is entered on `stack` stays open for as long as the pixels are in use.
    """

    path: Path
    name: str
    labels: bool
    stack: ExitStack


class Series(NamedTuple):
    """One movie, of which `open` reads the header.

    `files` are what it is read from, where that is more, or less, than the file or folder that was named.
    """

    name: str
    open: Callable[[], Source]
    files: tuple[Path, ...] = ()


def only(source: Source | Callable[[], Source], files: Sequence[Path] = ()) -> list[Series]:
    """The contents of a file that holds one movie. Give a function where opening it takes time."""
    return [Series("", source if callable(source) else lambda: source, tuple(files))]


def in_order(shape: Shape) -> np.ndarray:
    """The numbers of blocks that are stored one after another."""
    if math.prod(shape) > MAX_PLANES:
        raise ValueError(f"it has {math.prod(shape):,} planes, over the limit of {MAX_PLANES:,}")
    return np.arange(math.prod(shape)).reshape(shape)


def positions(
    axes: Sequence[str], numbers: np.ndarray, apart: Sequence[str]
) -> Iterator[tuple[list[str], np.ndarray]]:
    """For each place along the axes `apart`, the other axes and that place's part of `numbers`."""
    split = [i for i, axis in enumerate(axes) if axis in apart]
    moved = np.moveaxis(numbers, split, range(len(split)))
    for place in np.ndindex(moved.shape[: len(split)]):
        yield [axis for axis in axes if axis not in apart], moved[(*place, ...)]


def first_planes(axes: Sequence[str], numbers: np.ndarray) -> np.ndarray:
    """The number of the first block of each frame."""
    return np.ravel(numbers[tuple(slice(None) if axis == "T" else 0 for axis in axes)])
