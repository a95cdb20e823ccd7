"""Single pictures, and folders or zip files of numbered ones."""

import re
import weakref
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

import numpy as np
from PIL import Image

from ..data.source import Source
from ..errors import InputError
from .failures import reading
from .lazy import LazyArray
from .names import PICTURES, TIFFS, has_suffix, visible
from .tiff import open_tiff

Entry = Path | zipfile.Path


def open_picture(path: str, name: str, labels: bool) -> Source:
    with _opened(Path(path), name, labels) as source:
        return Source(np.asarray(source.data), name, source.known)


def open_zip(path: str, name: str, labels: bool) -> Source:
    archive = zipfile.ZipFile(path)
    source = open_folder(zipfile.Path(archive), name, labels)
    weakref.finalize(source.data, archive.close)
    return source


def open_folder(folder: Entry, name: str, labels: bool) -> Source:
    """A frame from each numbered picture, in the order of the numbers. Other files are left alone."""
    frames = _numbered(folder, name)
    names = [str(Path(name, frame.name)) for frame in frames]
    types = set()
    for number, frame in enumerate(frames):
        with _opened(frame, names[number], labels) as source:
            if number == 0:
                first = source
            if source.shape != first.shape:
                raise InputError(
                    f"{names[number]!r} has shape {source.shape} and {frames[0].name!r} has {first.shape}. "
                    "Pad or crop the frames to one size."
                )
            types.add(source.data.dtype)
    if "T" in first.known:
        raise InputError(
            f"{name!r} holds movies, such as {frames[0].name!r}, and not frames. Give one of them."
        )

    def read(t: int) -> np.ndarray:
        with _opened(frames[t], names[t], labels) as source:
            return np.asarray(source.data)

    data = LazyArray.of_blocks(name, (len(frames),), first.shape, np.result_type(*types), read)
    guess = first.guess and "T" + first.guess.replace("T", "Z")
    return Source(data, name, "T" + first.known, first.calibration, guess)


def _numbered(folder: Entry, name: str) -> list[Any]:
    entries = visible(folder)
    frames = [e for e in entries if has_suffix(e.name, PICTURES + TIFFS) and re.search(r"\d", e.stem)]
    inner = [entry for entry in entries if entry.is_dir()]
    if not frames and len(inner) == 1:  # as a zip file unpacks
        return _numbered(inner[0], name)
    if not frames:
        raise InputError(
            f"{name!r} has no numbered pictures, such as t001.tif. Give a movie or its frames' folder."
        )
    # A number after c, ch, w or z that changes along with another one counts channels or planes.
    series = {re.sub(r"\d+", "#", frame.name.lower()): frame.name for frame in frames}
    if len(series) == 1:
        series = {
            re.sub(r"(?<![a-z])((?:c|ch|channel|w|z)\d+)|\d+", r"\1", f.name.lower()): f.name for f in frames
        }
        series = {} if len(series) == len(frames) else series
    if len(series) > 1:
        one, other = list(series.values())[:2]
        raise InputError(
            f"{name!r} holds several series, such as {one!r} and {other!r}. Give each its own folder."
        )
    return frames


@contextmanager
def _opened(entry: Entry, name: str, labels: bool) -> Iterator[Source]:
    """One file, of which only the header has been read."""
    with reading(name), entry.open("rb") as file:
        yield open_tiff(file, name) if has_suffix(entry.name, TIFFS) else _picture(file, name, labels)


def _picture(file: IO[bytes], name: str, labels: bool) -> Source:
    image = Image.open(file)
    # In labels, the numbers of a palette are the ids.
    palette = "P" if labels else "RGB"
    mode = {"P": palette, "PA": palette, "1": "L", "LA": "L", "CMYK": "RGB"}.get(image.mode, image.mode)
    pixel = np.asarray(Image.new(mode, (1, 1)))
    shape = (image.height, image.width, *pixel.shape[2:])
    data = LazyArray(
        name,
        shape,
        pixel.dtype,
        lambda index: np.asarray(image if mode == image.mode else image.convert(mode))[index],
    )
    return Source(data, name, "YXC"[: len(shape)])
