"""The user's own array, such as a zarr array, as the place where labels are written."""

import os
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import numpy as np

from ..data.movie import LabelMovie, Movie
from ..data.outline import Outline
from ..errors import InputError


class LabelOutput:
    """Changes in `array` only what a run or a correction has changed.

    A frame that is done for all objects is replaced. In any other, only the changed objects are redrawn.
    """

    def __init__(self, array: Any, movie: Movie, inputs: Iterable[Movie | LabelMovie]) -> None:
        if (shape := getattr(array, "shape", None)) != movie.label_shape:
            found = f"has shape {shape}" if shape else f"is a {type(array).__name__}"
            raise InputError(
                f"out {found}. Give an array, such as a zarr array, of shape {movie.label_shape}."
            )
        for source in inputs:
            if _holds(source, array):
                raise InputError(
                    f"out is {source.name!r} itself, which the labels would overwrite. Give another array."
                )
        if getattr(array, "read_only", False) or (
            isinstance(array, np.ndarray) and not array.flags.writeable
        ):
            raise InputError("out is read-only. Open it for writing, or give another array.")
        self.array, self._movie = array, movie
        self.whole: set[int] = set()
        self.changed: dict[int, set[int]] = {}

    def check_label(self, label: int) -> None:
        kind = np.dtype(self.array.dtype)
        if kind.kind not in "iu" or label > np.iinfo(kind).max:
            raise InputError(
                f"out is of type {kind}, which cannot hold label {label}. Use a wider integer type."
            )

    def write(self, frame: int, drawn: np.ndarray, outlines: Mapping[int, Outline]) -> None:
        """Bring one frame up to date, given its `outlines` and the labels that are `drawn` from them."""
        movie = self._movie
        if frame not in self.whole:
            changed = self.changed[frame]
            held = np.empty(movie.shape, self.array.dtype)
            movie.arranged(held)[...] = self.array[movie.index(frame)]
            held[np.isin(held, list(changed))] = 0
            for label in changed & outlines.keys():
                box, painted = outlines[label].patch.box, outlines[label].status == "painted"
                held[box][(drawn[box] == label) & (painted | (held[box] == 0))] = label
            drawn = held
        self.array[movie.index(frame)] = movie.arranged(drawn)
        del self.changed[frame]


def _holds(movie: Movie | LabelMovie, out: Any) -> bool:
    """Whether writing to `out` would change the pixels of `movie`."""
    place = _file_of(out)
    if place and movie.path and (place + os.sep).startswith(os.path.realpath(movie.path) + os.sep):
        # An OME-Zarr image keeps its labels inside its own folder.
        return os.path.relpath(place, os.path.realpath(movie.path)).split(os.sep)[0] != "labels"
    for array in _arrays_behind(movie.data):
        if array is out or (place and place == _file_of(array)):
            return True
        if isinstance(array, np.ndarray) and isinstance(out, np.ndarray) and np.shares_memory(array, out):
            return True
    return False


def _arrays_behind(data: Any) -> Iterator[Any]:
    """`data`, and if it is a dask array, the arrays that it reads from."""
    yield data
    for layer in getattr(getattr(data, "dask", None), "layers", {}).values():
        if layer.is_materialized():
            yield from (value for value in layer.values() if hasattr(value, "shape"))


def _file_of(array: Any) -> str | None:
    """Where a memory map or a zarr array is kept."""
    if isinstance(array, np.memmap) and array.filename:
        return os.path.realpath(array.filename)
    store = getattr(array, "store", None)
    root = getattr(store, "root", None) or getattr(store, "path", None)
    return os.path.realpath(os.path.join(root, array.path)) if root else None
