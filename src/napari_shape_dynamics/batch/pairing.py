"""The movies of a batch, the name of each, and the seeds that belong to it."""

import os
import re
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path

from ..errors import InputError
from ..io import names, read_movie
from ..io.marks import MARKS
from ..storage.atomic import PathLike
from .job import LOCKS

# What may follow a movie's name in the name of its seeds.
SEED_ENDING = re.compile(r"[-_. ](seeds?|labels?|masks?|seg|gt|rois?|roiset|points|shapes|boxes)$")
# What lies among movies and is no movie: notes, tables, scripts, and the side files of formats that we read.
# Any other file gets a row of the summary, if only to say that it cannot be read.
NOT_MOVIES = tuple(
    f".{suffix}"
    for suffixes in (
        "txt md rst rtf pdf doc docx odt ppt pptx html log bak tmp lnk svg",
        "csv tsv xls xlsx ods json xml yaml yml toml ini cfg npz",
        "py ipynb r m ijm sh bat",
        "raw zraw raw.gz nd lifext companion.ome",
    )
    for suffix in suffixes.split()
)


def find_movies(paths: Iterable[PathLike], ndim: int) -> list[Path]:
    """`paths`, with each folder of movies replaced by its movies. A folder of frames is one movie."""
    found = []
    for path in (Path(os.path.abspath(path)) for path in paths):
        entries = [] if (path / "DICOMDIR").exists() else _entries(path)
        found += entries if entries and not _are_frames(entries, ndim) else [path]
    return list(dict.fromkeys(found))


def find_seeds(paths: Iterable[PathLike], movies: list[Path]) -> dict[Path, list[Path]]:
    """For each movie, the seeds that fit it best; one, if all is well. Movies that are seeds are left out."""
    by_name = seeds_by_name(paths)
    paired = {}
    for movie, name in movie_names(movies).items():
        own = by_name[name.casefold()] + by_name[_key(movie)]
        own = [seeds for seeds in dict.fromkeys(own) if seeds != movie]
        # Beside a movie's labels, a CSV file of the same name is more likely its measurements.
        own = [seeds for seeds in own if not names.has_suffix(seeds, MARKS)] or own
        if name != names.stem(movie):  # several movies have this name, so the folder has to agree too
            own = [s for s in own if s.parent.name == movie.parent.name or s in by_name[name.casefold()]]
        paired[movie] = own
    marked = {seeds for own in by_name.values() for seeds in own if SEED_ENDING.search(_key(seeds))}
    return {movie: own for movie, own in paired.items() if movie not in marked}


def seeds_by_name(paths: Iterable[PathLike]) -> defaultdict[str, list[Path]]:
    """The seeds at and in `paths`, under the name in small letters that their movie would have."""
    by_name = defaultdict(list)
    for path in (Path(os.path.abspath(path)) for path in paths):
        if not path.exists():
            raise InputError(f"The seeds {str(path)!r} do not exist. Check the path.")
        for seeds in (path, *_entries(path, MARKS)):
            by_name[SEED_ENDING.sub("", _key(seeds))].append(seeds)
    return by_name


def movie_names(movies: list[Path]) -> dict[Path, str]:
    """The name of each movie's output folder: its own, with its folders or suffix where movies share that."""
    groups = defaultdict(list)
    for movie in movies:
        groups[_key(movie)].append(movie)
    named = {}
    for group in groups.values():
        common = os.path.commonpath([movie.parent for movie in group])
        twins = len({movie.parent for movie in group}) < len(group)
        for movie in group:
            last = movie.name.replace(".", "_") if twins else names.stem(movie)
            named[movie] = "_".join([*movie.parent.relative_to(common).parts, last]).lstrip(".") or "movie"
    return {movie: named[movie] for movie in movies}


def _key(path: Path) -> str:
    return (path.stem if names.has_suffix(path, MARKS) else names.stem(path)).casefold()


def _entries(folder: Path, also: tuple[str, ...] = ()) -> list[Path]:
    """What in a folder could be a movie or a frame, or `also` has one of these suffixes."""
    if not folder.is_dir() or names.is_zarr(folder):
        return []
    return [
        e
        for e in names.visible(folder)
        if (
            not _is_output(e)
            if e.is_dir()
            else names.is_dicom(e)
            or names.has_suffix(e, also)
            or (e.suffix and not names.has_suffix(e, NOT_MOVIES))
        )
    ]


def _is_output(folder: Path) -> bool:
    """Whether a batch has written here."""
    return (folder / LOCKS).is_dir()


def _are_frames(entries: list[Path], ndim: int) -> bool:
    pictures = [e for e in entries if names.has_suffix(e, names.PICTURES + names.TIFFS) or names.is_dicom(e)]
    if 2 * len(pictures) <= len(
        {*pictures, *(e for e in entries if e.is_dir() or names.has_suffix(e, names.SUFFIXES))}
    ):
        return False
    for picture in pictures:
        try:
            return len(read_movie(picture, ndim=ndim)) == 1
        except InputError:
            continue  # its own job will report it
    return False
