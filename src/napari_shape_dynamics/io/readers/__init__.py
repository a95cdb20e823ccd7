"""The one reader that the viewer, the command line and batches share.

Each module here reads one family of formats, by a function `contents(request) -> list[Series]`.
"""

import math
import reprlib
import weakref
from contextlib import ExitStack
from dataclasses import replace
from importlib import import_module
from numbers import Integral
from pathlib import Path
from typing import Any

from ...data.geometry import Geometry
from ...data.movie import LabelMovie, Movie, as_labels, as_movie
from ...data.source import Source
from ...errors import InputError
from ...storage.atomic import PathLike
from .. import names
from ..failures import reading
from .placing import placeable
from .series import Request, Series

NAMED_SERIES = 6  # in an error


class SeveralSeries(InputError):
    """A file holds several movies, and none was picked. `names` are theirs."""

    names: list[str]


def open_file(path: PathLike, *, labels: bool = False, series: int | str | None = None) -> Source:
    """Open a file or folder without reading its pixels.

    Axes that the file does not name stay open, so that `fit` and `segment` can settle them from the
    labels. With `labels`, a palette picture gives its numbers and not its colours.
    """
    with ExitStack() as stack, reading(path):
        request = Request(Path(path).absolute(), str(path), labels, stack)
        found = _contents(request)
        number = _picked(found, series, request)
        source = found[number].open()
        weakref.finalize(source.data, stack.pop_all().close)
    calibration = {
        axis: step
        for axis, step in source.calibration.items()
        if 0 < step[0] < math.inf or (axis == "T" and step[0] == 0)
    }
    source = replace(source, calibration=calibration, path=str(request.path))
    source = replace(source, series=number) if len(found) > 1 else source
    return placeable(source) if labels else source


def open_beside(path: PathLike, series: int | str | None, *, labels: bool = False) -> Source:
    """`open_file` for what goes with a movie. It takes the movie's `series` if it has several itself."""
    try:
        return open_file(path, labels=labels)
    except SeveralSeries:
        if labels and names.has_suffix(path, names.HDF5S):  # its datasets are not positions
            raise
        return open_file(path, labels=labels, series=series)


def series_files(path: PathLike, *, labels: bool = False) -> list[tuple[str, tuple[Path, ...]]]:
    """The name of each series in a file or folder, and the files or folders that it is read from."""
    with ExitStack() as stack, reading(path):
        request = Request(Path(path).absolute(), str(path), labels, stack)
        found = _contents(request)
        return [(name, own.files or (request.path,)) for name, own in zip(_names(found), found, strict=True)]


def list_series(path: PathLike) -> list[str]:
    """The names of the positions, scenes, tiles or wells in a file or folder, in the order of `series`."""
    return [name for name, _ in series_files(path)]


def read_movie(
    path: PathLike,
    *,
    series: int | str | None = None,
    axes: str | None = None,
    spacing: Any = None,
    unit: str | None = None,
    interval: float | None = None,
    time_unit: str | None = None,
    ndim: int | None = None,
) -> Movie:
    """Images with their axes and calibration. `data` is a lazy array.

    Parameters
    ----------
    series : int or str, optional
        Which position, scene, tile or well, by its number from 0 or its name in `list_series`.
    axes, spacing, unit, interval, time_unit : optional
        As in `fit`, where the file does not say or says wrongly.
    ndim : int, optional
        Whether frames are expected to be 2D or 3D.
    """
    movie = as_movie(open_file(path, series=series), axes=axes, spacing=spacing, ndim=ndim)
    return movie.calibrated(spacing, unit, interval, time_unit)


def read_labels(
    path: PathLike,
    *,
    series: int | str | None = None,
    axes: str | None = None,
    spacing: Any = None,
    like: Geometry | None = None,
) -> LabelMovie:
    """As `read_movie`, for labels. `frame(t)` gives integers however the masks were saved.

    With the movie that they were drawn on as `like`, they are laid on its frames and its grid.
    """
    return as_labels(open_file(path, labels=True, series=series), axes=axes, spacing=spacing, like=like)


def _contents(request: Request) -> list[Series]:
    path = request.path
    if not path.exists():
        # As ilastik names a dataset: file.h5/volume/data.
        for file in (parent for parent in path.parents if names.has_suffix(parent, names.HDF5S)):
            inside, wanted = _contents(request._replace(path=file)), path.relative_to(file).as_posix()
            if found := [own._replace(files=(file,)) for own in inside if own.name == wanted]:
                return found
        raise InputError(f"{request.name!r} does not exist. Check the path.")
    if path.is_dir():
        module = "ngff" if names.is_zarr(path) else "folders"
    else:
        module = next(
            (key for key, suffixes in names.READERS.items() if names.has_suffix(path, suffixes)), ""
        )
    if not (module or names.is_dicom(path)):
        raise InputError(
            f"{request.name!r} is not in a format that can be read. Give a folder of numbered frames or one "
            f"of: {', '.join(names.SUFFIXES)}."
        )
    # Each library is imported for its own format only, to keep start-up short.
    found = import_module(f".{module or 'dicom'}", __name__).contents(request)
    if not found:
        raise InputError(f"{request.name!r} holds no pictures. Give a movie.")
    return found


def _names(found: list[Series]) -> list[str]:
    return [own.name or f"series {number}" for number, own in enumerate(found)]


def _picked(found: list[Series], series: int | str | None, request: Request) -> int:
    known = _names(found)
    if series is None:
        # Of a set with a file for each position, a file stands for its own position.
        fitting = [n for n, own in enumerate(found) if not own.files or request.path in own.files]
        fitting = fitting or list(range(len(found)))
    elif isinstance(series, Integral) or (isinstance(series, str) and series.isdecimal()):
        fitting = [int(series)] if 0 <= int(series) < len(found) else []
    else:
        fitting = [n for n, name in enumerate(known) if name == series]
    if len(fitting) == 1:
        return fitting[0]
    listed = ", ".join(f"{n}: {name!r}" for n, name in enumerate(known[:NAMED_SERIES]))
    listed += f", and so on to {len(known) - 1}" * (len(known) > NAMED_SERIES)
    advice = "Pick one by its number with series= (--series on the command line)."
    if names.has_suffix(request.path, names.HDF5S):
        advice = (
            f"Add its name to the path, as in {request.path.name}/{known[-1]}, or use series= (--series)."
        )
    if series is None:
        error = SeveralSeries(f"{request.name!r} holds several series ({listed}). {advice}")
        error.names = known
        raise error
    raise InputError(
        f"{reprlib.repr(series)} fits {len(fitting)} of the series in {request.name!r} ({listed}). {advice}"
    )
