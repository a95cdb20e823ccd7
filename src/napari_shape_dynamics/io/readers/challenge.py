"""The reference folders of the Cell Tracking Challenge as labels.

SEG has outlines for a few frames, or for single planes, with ids that hold for one picture only. TRA has a
marker in each cell, with the id of its track.
"""

import re
from collections import defaultdict
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from ...data.geometry import Geometry
from ...data.source import Source
from ...errors import InputError
from .. import names
from ..lazy import LazyArray
from .pictures import opened
from .placing import frames_of
from .series import Request, Series, only

OUTLINES = re.compile(r"man_seg_?(\d+)(?:_(\d+))?\.tiff?")
MARKERS = re.compile(r"man_track(\d+)\.tiff?")
MAX_TRACK_ID = 65_535


def contents(folder: Any, request: Request, plain: Callable[[Any, Request], list[Series]]) -> list[Series]:
    """Those of a folder such as 01_GT or 01_GT/SEG; none if it is not one. `plain` reads other folders."""
    inner = {entry.name: entry for entry in names.visible(folder) if entry.is_dir()}
    if "TRA" in inner and "SEG" not in inner:
        return plain(inner["TRA"], request)
    folder = inner.get("SEG", folder)
    drawn: dict[int, dict[int | None, Any]] = defaultdict(dict)
    for match, entry in _matching(OUTLINES, folder):
        drawn[int(match[1])][match[2] and int(match[2])] = entry
    if not drawn:
        return []
    tracked = folder.parent / "TRA"
    markers = (
        {int(match[1]): entry for match, entry in _matching(MARKERS, tracked)} if tracked.is_dir() else {}
    )
    source = _source(dict(sorted(drawn.items())), markers, request)
    files = [*(entry for planes in drawn.values() for entry in planes.values()), *markers.values()]
    return only(source, files if isinstance(folder, Path) else ())


def _matching(pattern: re.Pattern[str], folder: Any) -> list[tuple[Any, Any]]:
    return [(match, entry) for entry in names.visible(folder) if (match := pattern.fullmatch(entry.name))]


def _source(drawn: dict[int, dict[int | None, Any]], markers: dict[int, Any], request: Request) -> Source:
    def pixels(entry: Any) -> np.ndarray:
        with opened(entry, str(Path(request.name, entry.name)), labels=True) as source:
            return np.asarray(source.data)

    numbers = np.array(list(drawn))
    planes = [z for own in drawn.values() for z in own if z is not None]
    first = pixels(next(iter(drawn[numbers[0]].values())))
    size = first.shape[-2:] if planes else first.shape

    def laid_out(frames: np.ndarray, length: int, depth: int) -> Source:
        shape = (depth, *size) if planes else size
        table = np.full(length, -1)
        table[frames] = numbers

        def read(number: int) -> np.ndarray:
            frame = np.zeros(shape, np.uint32)
            for z, entry in drawn.get(number, {}).items():
                if (own := pixels(entry)).shape != frame[... if z is None else z].shape:
                    raise ValueError(f"{entry.name} differs in size from the other masks")
                if number in markers:
                    own = _by_marker(own, pixels(markers[number]), z)
                frame[... if z is None else z] = own
            return frame

        data = LazyArray.of_blocks(request.name, table, shape, np.uint32, read)
        return Source(data, request.name, "T" + "ZYX"[-len(shape) :], path=str(request.path))

    def place(movie: Geometry) -> Source:
        depth = movie.shape[0] if movie.ndim == 3 else 0
        if planes and max(planes) >= depth:
            raise InputError(
                f"{request.name!r} has a mask for plane {max(planes)}, which {movie.name!r} (axes "
                f"{movie.axes}) does not have. Pick the masks of this movie."
            )
        return laid_out(frames_of(numbers, movie, request.name), len(movie), depth)

    return replace(laid_out(numbers, numbers[-1] + 1, max([1, *planes]) + 1), place=place)


def _by_marker(outlines: np.ndarray, markers: np.ndarray, z: int | None) -> np.ndarray:
    """Each outline with the id of the marker that it covers most. One with none gets an id beyond theirs."""
    if z is not None:
        # A plane that misses a cell's marker has it above or below.
        markers = np.where(markers[z] > 0, markers[z], markers.max(axis=0))
    ids = MAX_TRACK_ID + np.arange(int(outlines.max()) + 1, dtype=np.uint32)
    both = (outlines > 0) & (markers > 0)
    pairs, counts = np.unique([outlines[both], markers[both]], axis=1, return_counts=True)
    ids[0], free, unnamed = 0, set(pairs[1].tolist()), set(pairs[0].tolist())
    for outline, marker in pairs[:, np.argsort(-counts, kind="stable")].T.tolist():
        if outline in unnamed and marker in free:
            ids[outline] = marker
            unnamed.remove(outline)
            free.remove(marker)
    return ids[outlines]
