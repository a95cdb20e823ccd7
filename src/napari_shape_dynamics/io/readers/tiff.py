"""TIFF in: plain, ImageJ, OME, Micro-Manager, LSM and STK, a page at a time."""

import math
import re
import struct
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import IO, Any

import numpy as np
import tifffile

from ...data.axes import FEW
from ...data.source import Source
from ...errors import InputError
from ..failures import reading
from ..lazy import LazyArray
from .series import Request, Series, in_order, only, positions
from .tiff_tags import OmeImages, calibrated

# tifffile's letters for a region or position, and a tile. In LSM, P is a position too.
POSITIONS = "RM"


def contents(request: Request) -> list[Series]:
    tiff = request.stack.enter_context(tifffile.TiffFile(request.path))
    found = _contents(tiff, request.name)
    # The Cell Tracking Challenge names each of its masks after its frame.
    if request.labels and (match := re.fullmatch(r"man_(?:seg|track)(\d+)\.tiff?", request.path.name)):
        return only(replace(found[0].open(), numbers=np.array([int(match[1])])))
    return found


def only_tiff(file: IO[bytes], name: str) -> Source:
    """A file that is one frame of a folder."""
    found = _contents(tifffile.TiffFile(file), name)
    if len(found) > 1:
        raise InputError(f"{name!r} holds several series, so it is not a frame. Give that file alone.")
    return found[0].open()


def is_one_of_a_set(path: Path) -> bool:
    """Whether this is an OME-TIFF that has other planes or positions in other files."""
    with reading(path), tifffile.TiffFile(path) as tiff:
        return tiff.is_ome and any(series.is_multifile for series in tiff.series)


def _contents(tiff: tifffile.TiffFile, name: str) -> list[Series]:
    _check_whole(tiff)
    every = [series for series in tiff.series if not series.keyframe.is_reduced] or tiff.series[:1]
    if tiff.is_ome or tiff.is_lsm:
        groups = [[series] for series in every]
    elif len(shapes := list(dict.fromkeys(series.shape for series in every))) > 1:
        if all(len(series) == 1 for series in every) or len(shapes) < len(every):
            raise InputError(
                f"{name!r} holds pictures of different shapes, such as {shapes[0]} and {shapes[1]}. Pad or "
                "crop the frames to one size."
            )
        groups = [[series] for series in every]
    else:
        groups = [every]  # more than one if the file was appended to frame by frame
    found: list[Series] = []
    images = OmeImages(tiff)
    for parts in groups:
        series = parts[0]
        pages = series.size // series.keyframe.size
        # The axes inside a page are the last ones, give or take any of length 1.
        split = next(i for i in range(series.ndim + 1) if math.prod(series.shape[:i]) == pages)
        axes = "?" * (len(parts) > 1) + series.axes[:split]
        numbers = in_order((len(parts),) * (len(parts) > 1) + series.shape[:split])
        for own, table in positions(axes, numbers, POSITIONS + "P" * tiff.is_lsm):
            image = len(found) if series.kind == "mmstack" else tiff.series.index(series)
            source = partial(_source, tiff, parts, "".join(own) + series.axes[split:], table, name)
            opened = partial(calibrated, source, tiff, series, images, image)
            found.append(Series(images.name(image), opened, _files(series, table)))
    return found


def _files(series: Any, numbers: np.ndarray) -> tuple[Path, ...]:
    if not series.is_multifile:
        return ()
    pages = (series[number] for number in numbers.ravel().tolist())
    return tuple(map(Path, dict.fromkeys(page.parent.filehandle.path for page in pages if page is not None)))


def _source(
    tiff: tifffile.TiffFile, parts: list[Any], letters: str, numbers: np.ndarray, name: str
) -> Source:
    series = parts[0]
    size, dtype = series.keyframe.size, np.dtype(series.dtype)
    pages = series.size // size
    start: Any = series.dataoffset if series.keyframe.parent is tiff else None
    if series.dataoffset is None and any(series[n] is None for n in numbers.ravel().tolist() if n < pages):
        raise ValueError("some of its planes, or the files that hold them, are missing")
    if start is not None and start + series.nbytes > tiff.filehandle.size:
        raise ValueError("it ends before its last frame")

    def read(number: int) -> np.ndarray:
        part, page = divmod(number, pages)
        if series.is_multifile and (other := series[page].parent.filehandle).closed:
            other.open()  # one at a time, as there may be thousands
            with other:
                return series.asarray(key=page)
        if start is None or part > 0:
            return parts[part].asarray(key=page)
        # Large ImageJ files list only their first page.
        tiff.filehandle.seek(start + page * size * dtype.itemsize)
        return tiff.filehandle.read_array(tiff.byteorder + dtype.char, size)

    block = series.shape[series.ndim - (len(letters) - numbers.ndim) :]
    data = LazyArray.of_blocks(name, numbers, block, dtype, read)
    letters = letters.replace("S", "?" if "C" in letters or series.axes[0] == "S" else "C")
    known, guess = "".join(a if a in "TZCYX" else "?" for a in letters), ""
    if series.kind == "imagej" and "T" not in known:
        # ImageJ calls the pages of any stack slices, and writers fill its other axes by position.
        guess = known.replace("Z", "T") if "C" not in known or data.shape[known.index("C")] <= FEW else ""
        known = "?" * known.index("Y") + known[known.index("Y") :]
    elif "T" not in known and "Z" in known:
        guess, known = known, known.replace("Z", "?")
    return Source(data, name, known, guess=guess)


def _check_whole(tiff: tifffile.TiffFile) -> None:
    """tifffile reads what it can of a cut file, which would pass for a shorter movie."""
    file, last = tiff.filehandle, tiff.pages[len(tiff.pages) - 1]
    end = max(map(sum, zip(last.dataoffsets, last.databytecounts, strict=True)))
    file.seek(tiff.pages.next_page_offset or 0)
    (following,) = struct.unpack(tiff.tiff.offsetformat, file.read(tiff.tiff.offsetsize))
    promised = (tiff.imagej_metadata or {}).get("images", 1)
    if end > file.size or following or sum(series.size for series in tiff.series) < promised * last.size:
        raise ValueError("it ends before its last frame")
