"""A result with its model, settings and painted frames, saved so that work on it can go on."""

import os
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, NoReturn

import numpy as np

from ..data.geometry import Geometry, calibrated_as, check_same_grid
from ..data.limits import MAX_RESULT_BYTES
from ..data.movie import LabelMovie, Movie, as_labels, as_movie, source_of
from ..data.outline import Outline
from ..data.probability import ProbabilityMovie
from ..errors import InputError
from ..results.packing import kept
from ..storage.archive import archive_format, damaged, read_archive, write_archive
from ..storage.atomic import PathLike, destination
from ..storage.result_format import (
    RESULT_FORMAT,
    pack_result,
    unpack_geometry,
    unpack_outlines,
    unpack_result,
    within,
)
from .lazy import LazyArray
from .provenance import provenance
from .readers import open_beside, open_file

if TYPE_CHECKING:
    from ..results.result import Result

KIND = "result"


def save_result(result: "Result", path: PathLike, *, overwrite: bool = False) -> None:
    """Everything but the movie's pixels, for which the file notes where the movie was."""
    from ..results.measuring import INTENSITY, intensities  # slow to import

    meta, arrays = pack_result(result)
    arrays[INTENSITY] = intensities(result.outlines, result.movie)
    folder = destination(path).parent
    for about in filter(None, (meta["movie"], meta["evidence"], meta["candidates"])):
        place = about["path"] and Path(about["path"]).resolve()
        same_drive = place and place.anchor == folder.anchor
        about["relative_path"] = Path(os.path.relpath(place, folder)).as_posix() if same_drive else None
    meta = provenance(result) | meta
    write_archive(path, KIND, RESULT_FORMAT, meta, arrays, overwrite=overwrite, limit=MAX_RESULT_BYTES)


def load_result(
    path: PathLike, images: Any = None, *, probability: Any = None, candidates: Any = None
) -> "Result":
    """Reopen a saved result.

    Parameters
    ----------
    images, probability, candidates : array or layer, optional
        The movie, and another tool's probabilities or masks if those were used. By default they are opened
        from where they were. If that fails, all works but tracking and video: see `has_pixels`.
    """
    from ..model import Model
    from ..results.measuring import INTENSITY, restore_intensities
    from ..results.result import Result

    meta, arrays = read_archive(path, KIND, RESULT_FORMAT, limit=MAX_RESULT_BYTES)
    version, folder = archive_format(path), Path(path).resolve().parent

    def reopened(name: str, data: Any, argument: str) -> Movie | None:
        saved = unpack_geometry(name, version, meta, arrays)
        return None if saved is None else _reopen(saved, meta[name]["relative_path"], folder, data, argument)

    with damaged(path, KIND):
        movie, evidence = (
            reopened("movie", images, "images"),
            reopened("evidence", probability, "probability"),
        )
        if movie is None:
            raise ValueError("it has no movie")
        masks = None
        if saved := unpack_geometry("candidates", version, meta, arrays):
            masks = _reopen_masks(saved, meta["candidates"]["relative_path"], folder, candidates, movie)
        outlines: dict[int, dict[int, Outline]] = {}
        for label, t, outline in unpack_outlines(version, arrays, movie):
            outlines.setdefault(label, {})[t] = kept(outline, arrays["probability"].size)
        if version > 1:
            restore_intensities(outlines, arrays[INTENSITY])
        return unpack_result(
            Result,
            version,
            meta,
            arrays,
            movie=movie,
            evidence=None if evidence is None else ProbabilityMovie.of(evidence),
            candidates=masks,
            model=Model.unpack(meta["model_header"], within("model", arrays), repr(str(path))),
            outlines=outlines,
        )


def saved_header(path: PathLike) -> dict[str, Any]:
    """What a result's file says of itself, such as the `version` that saved it and its `movie`."""
    return read_archive(path, KIND, RESULT_FORMAT, limit=MAX_RESULT_BYTES, header_only=True)[0]


def has_pixels(movie: Movie) -> bool:
    """False for the movie of a reopened result whose file was not found."""
    return not isinstance(movie.data, _Missing)


class _Missing(LazyArray):
    def __init__(self, movie: Geometry, argument: str) -> None:
        def refuse(_: object) -> NoReturn:
            flag = " (--movie on the command line)" * (argument == "images")
            raise InputError(
                f"The movie {movie.name!r} is not where it was when this result was saved. Open it, and "
                f"reopen the result with load_result(path, {argument}=...){flag}."
            )

        super().__init__(movie.name, movie.source_shape, np.uint8, refuse)


def _reopen(saved: Geometry, relative_path: str | None, folder: Path, data: Any, argument: str) -> Movie:
    if data is not None:
        same = source_of(data, argument).shape == saved.source_shape
        given = as_movie(data, axes=saved.axes if same else None, ndim=saved.ndim, name=argument)
        check_same_grid(replace(saved, transform=None), given)
        return calibrated_as(given, saved)
    for place in _places(saved, relative_path, folder):
        with suppress(InputError):
            if (source := open_file(place, series=saved.series)).shape == saved.source_shape:
                return Movie(**vars(replace(saved, path=source.path)), data=source.data)
    return Movie(**vars(saved), data=_Missing(saved, argument))


def _reopen_masks(
    saved: Geometry, relative_path: str | None, folder: Path, data: Any, movie: Movie
) -> LabelMovie:
    if data is not None:
        return as_labels(data, like=movie, name="candidates")
    for place in _places(saved, relative_path, folder):
        with suppress(InputError):
            return as_labels(open_beside(place, movie.series, labels=True), like=movie)
    return LabelMovie(**vars(saved), data=_Missing(saved, "candidates"))


def _places(saved: Geometry, relative_path: str | None, folder: Path) -> list[str]:
    """Where a file may be. The relative path comes first, so that a copy of a project uses its own."""
    return [*filter(None, (relative_path and os.path.normpath(folder / relative_path), saved.path))]
