"""A result with its model, settings and painted frames, saved so that work on it can go on."""

import math
import os
from collections.abc import Iterable, Iterator
from dataclasses import fields, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, NoReturn

import numpy as np

from ..data.geometry import Geometry, calibrated_as, check_same_grid
from ..data.limits import MAX_RESULT_BYTES
from ..data.movie import Movie, as_movie, source_of
from ..data.outline import Outline
from ..data.patch import Box, Patch, extent
from ..errors import InputError
from ..results.packing import kept
from ..settings import SegmentSettings
from ..storage.archive import Joined, damaged, read_archive, write_archive
from ..storage.atomic import PathLike
from .lazy import LazyArray
from .provenance import provenance
from .readers import open_file

if TYPE_CHECKING:
    from ..results.result import Result

KIND, FORMAT = "result", 1
# The fields of an outline that are stored as one array each, with a row for each outline.
COLUMNS = ("status", "confidence", "weights", "coefficients", "pose", "reliance", "flag")


def save_result(result: "Result", path: PathLike, *, overwrite: bool = False) -> None:
    """Everything but the movie's pixels, for which the file notes where the movie was."""
    model_meta, model_arrays = result.model.pack()
    rows = [
        (label, t, o) for label, track in sorted(result.outlines.items()) for t, o in sorted(track.items())
    ]
    seeds = [
        (label, t, patch)
        for t, patches in sorted(result.seeds.items())
        for label, patch in sorted(patches.items())
    ]
    ndim, outlines = result.movie.ndim, [outline for *_, outline in rows]
    boxes = [outline.patch.box for outline in outlines]
    arrays = {
        **{f"model/{name}": array for name, array in model_arrays.items()},
        **_pack_patches("seeds", seeds, [p.box for *_, p in seeds], (p.mask for *_, p in seeds), ndim),
        **_pack_patches("outlines", rows, boxes, (outline.patch.mask for outline in outlines), ndim),
        **{name: np.array([getattr(outline, name) for outline in outlines]) for name in COLUMNS},
        "probability": _joined(boxes, (outline.probability for outline in outlines), bits=False),
        "inferred": _joined(boxes, (outline.inferred for outline in outlines), bits=True),
        "pending": _pairs([(label, t) for label, frames in result.pending.items() for t in frames]),
        "corrected": _pairs(result.corrected),
    }
    folder = Path(path).absolute().parent
    meta = {
        **provenance(result),
        "model_header": model_meta,
        "searches": result.searches,
        "movie": _pack_movie(result.movie, folder),
        "evidence": None if result.evidence is None else _pack_movie(result.evidence, folder),
    }
    write_archive(path, KIND, FORMAT, meta, arrays, overwrite=overwrite, limit=MAX_RESULT_BYTES)


def load_result(path: PathLike, images: Any = None, *, probability: Any = None) -> "Result":
    """Reopen a saved result.

    Parameters
    ----------
    images, probability : array or layer, optional
        The movie, and another tool's probabilities if those were used. By default they are opened from
        where they were. If that fails, all works but tracking and video: see `has_pixels`.
    """
    from ..model import Model
    from ..results.result import Result

    meta, arrays = read_archive(path, KIND, FORMAT, limit=MAX_RESULT_BYTES)
    folder = Path(path).absolute().parent
    with damaged(path, KIND):
        own = {
            name.removeprefix("model/"): array for name, array in arrays.items() if name.startswith("model/")
        }
        movie = _reopen(meta["movie"], folder, images, "images")
        evidence = meta["evidence"] and _reopen(meta["evidence"], folder, probability, "probability")
        seeds: dict[int, dict[int, Patch]] = {}
        for label, t, patch in _unpack_patches("seeds", arrays, movie):
            seeds.setdefault(t, {})[label] = patch
        pending: dict[int, set[int]] = {}
        for label, t in arrays["pending"].tolist():
            pending.setdefault(label, set()).add(t)
        return Result(
            movie,
            Model.unpack(meta["model_header"], own, repr(str(path))),
            SegmentSettings.of(meta["settings"]),
            seeds,
            evidence,
            searches=meta["searches"],
            outlines=_unpack_outlines(arrays, movie),
            pending=pending,
            corrected={(label, t) for label, t in arrays["corrected"].tolist()},
        )


def saved_version(path: PathLike) -> str:
    """The version of the package that saved a result."""
    return str(read_archive(path, KIND, FORMAT, limit=MAX_RESULT_BYTES, header_only=True)[0].get("version"))


def has_pixels(movie: Movie) -> bool:
    """False for the movie of a reopened result whose file was not found."""
    return not isinstance(movie.data, _Missing)


class _Missing(LazyArray):
    def __init__(self, movie: Geometry, argument: str) -> None:
        def refuse(_: object) -> NoReturn:
            raise InputError(
                f"The movie {movie.name!r} is not where it was when this result was saved. Open it, and "
                f"reopen the result with load_result(path, {argument}=...) (--movie on the command line)."
            )

        super().__init__(movie.name, movie.source_shape, np.uint8, refuse)


def _pack_movie(movie: Movie, folder: Path) -> dict[str, Any]:
    about = vars(movie.geometry) | {
        "transform": None if movie.transform is None else movie.transform.tolist()
    }
    same_drive = movie.path and Path(movie.path).absolute().anchor == folder.anchor
    return about | {
        "relative_path": os.path.relpath(movie.path, folder) if movie.path and same_drive else None
    }


def _reopen(about: dict[str, Any], folder: Path, data: Any, argument: str) -> Movie:
    values: dict[str, Any] = {item.name: about[item.name] for item in fields(Geometry)}
    values |= {"source_shape": tuple(about["source_shape"]), "spacing": tuple(about["spacing"])}
    values["transform"] = about["transform"] and np.array(about["transform"], float)
    saved = Geometry(**values)
    if data is not None:
        same = source_of(data, argument).shape == saved.source_shape
        given = as_movie(data, axes=saved.axes if same else None, ndim=saved.ndim, name=argument)
        check_same_grid(replace(saved, transform=None), given)
        return calibrated_as(given, saved)
    # The relative path comes first, so that a copy of a whole project uses its own movie.
    for place in (about["relative_path"] and os.path.normpath(folder / about["relative_path"]), saved.path):
        try:
            source = open_file(place) if place else None
        except InputError:
            continue
        if source and source.shape == saved.source_shape:
            return Movie(**vars(replace(saved, path=source.path)), data=source.data)
    return Movie(**vars(saved), data=_Missing(saved, argument))


def _bytes(box: Box, bits: bool) -> int:
    size = math.prod(extent(box))
    return (size + 7) // 8 if bits else size


def _joined(boxes: list[Box], parts: Iterable[np.ndarray], bits: bool) -> Joined:
    """Arrays that cover `boxes` in a row, each starting on a new byte."""
    return Joined(sum(_bytes(box, bits) for box in boxes), map(np.packbits, parts) if bits else parts)


def _pairs(pairs: Any) -> np.ndarray:
    return np.array(sorted(pairs), np.uint64).reshape(-1, 2)


def _pack_patches(
    prefix: str, rows: list[tuple[int, int, Any]], boxes: list[Box], masks: Iterable[np.ndarray], ndim: int
) -> dict[str, np.ndarray | Joined]:
    ends = [[(s.start, s.stop) for s in box] for box in boxes]
    return {
        f"{prefix}/keys": np.array([row[:2] for row in rows], np.uint64).reshape(-1, 2),
        f"{prefix}/boxes": np.array(ends, np.int64).reshape(-1, ndim, 2),
        f"{prefix}/masks": _joined(boxes, masks, bits=True),
    }


def _unpack_patches(
    prefix: str, arrays: dict[str, np.ndarray], movie: Movie
) -> Iterator[tuple[int, int, Patch]]:
    keys, boxes = arrays[f"{prefix}/keys"], _boxes(arrays[f"{prefix}/boxes"], movie)
    if (keys[:, 1] >= len(movie)).any():
        raise ValueError("an outline lies after the movie's end")
    masks = _split(arrays[f"{prefix}/masks"], boxes, bits=True)
    for (label, t), box, mask in zip(keys.tolist(), boxes, masks, strict=True):
        yield label, t, Patch(box, mask)


def _boxes(ends: np.ndarray, movie: Movie) -> list[Box]:
    if (ends < 0).any() or (ends[..., 1] > movie.shape).any():
        raise ValueError("an outline lies outside the movie")
    return [tuple(slice(*pair) for pair in row) for row in ends.tolist()]


def _unpack_outlines(arrays: dict[str, np.ndarray], movie: Movie) -> dict[int, dict[int, Outline]]:
    rows, boxes = _unpack_patches("outlines", arrays, movie), _boxes(arrays["outlines/boxes"], movie)
    columns = {name: arrays[name].tolist() if arrays[name].ndim == 1 else arrays[name] for name in COLUMNS}
    columns["probability"] = _split(arrays["probability"], boxes, bits=False)
    columns["inferred"] = _split(arrays["inferred"], boxes, bits=True)
    outlines: dict[int, dict[int, Outline]] = {}
    for (label, t, patch), *values in zip(rows, *columns.values(), strict=True):
        outline = Outline(patch, **dict(zip(columns, values, strict=True)))
        outlines.setdefault(label, {})[t] = kept(outline, arrays["probability"].size)
    return outlines


def _split(joined: np.ndarray, boxes: list[Box], bits: bool) -> Iterator[np.ndarray]:
    """The inverse of `_joined`."""
    start = 0
    for box in boxes:
        part, shape = joined[start : (start := start + _bytes(box, bits))], extent(box)
        yield (np.unpackbits(part)[: math.prod(shape)].view(bool) if bits else part).reshape(shape)
