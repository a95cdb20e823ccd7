"""The one reader that the viewer, the command line and batches share."""

import math
from dataclasses import replace
from pathlib import Path
from typing import Any

from ..data.geometry import Geometry
from ..data.movie import LabelMovie, Movie, as_labels, as_movie
from ..data.source import Source
from ..errors import InputError
from ..storage.atomic import PathLike
from . import names, volumes
from .failures import reading


def open_file(path: PathLike, *, labels: bool = False) -> Source:
    """Open a file or folder without reading its pixels.

    Axes that the file does not name stay open, so that `fit` and `segment` can settle them from the
    labels. With `labels`, a palette picture gives its numbers and not its colours.
    """
    name, path = str(path), Path(path).absolute()
    if not path.exists():
        raise InputError(f"{name!r} does not exist. Check the path.")
    with reading(name):
        source = _open(path, name, labels)
    calibration = {axis: step for axis, step in source.calibration.items() if 0 < step[0] < math.inf}
    return replace(source, calibration=calibration, path=str(path))


def read_movie(
    path: PathLike, *, axes: str | None = None, spacing: Any = None, ndim: int | None = None
) -> Movie:
    """Images with their axes and calibration. `data` is a lazy array. See `as_movie` for the options."""
    return as_movie(open_file(path), axes=axes, spacing=spacing, ndim=ndim)


def read_labels(
    path: PathLike, *, axes: str | None = None, spacing: Any = None, like: Geometry | None = None
) -> LabelMovie:
    """As `read_movie`, for labels. `frame(t)` gives integers however the masks were saved."""
    return as_labels(open_file(path, labels=True), axes=axes, spacing=spacing, like=like)


def _open(path: Path, name: str, labels: bool) -> Source:
    # Each library is imported for its own format only, to keep start-up short.
    if names.is_zarr(path):
        return volumes.open_zarr(str(path), name)
    if path.is_dir():
        from .pictures import open_folder

        return open_folder(path, name, labels)
    if names.has_suffix(path, names.TIFFS):
        from .tiff import open_tiff

        return open_tiff(str(path), name)
    if names.has_suffix(path, names.VIDEOS):
        from .video import open_video

        return open_video(str(path), name)
    if names.has_suffix(path, (*names.PICTURES, ".zip")):
        from .pictures import open_picture, open_zip

        return (open_zip if names.has_suffix(path, ".zip") else open_picture)(str(path), name, labels)
    if names.has_suffix(path, names.NIFTIS):
        return volumes.open_nifti(str(path), name)
    if names.has_suffix(path, ".npy"):
        return volumes.open_npy(str(path), name)
    raise InputError(
        f"{name!r} is not in a format that can be read. Give a folder of numbered frames or one of: "
        f"{', '.join(names.SUFFIXES)}."
    )
