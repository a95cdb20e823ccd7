"""Each series of each movie of a batch once, with the name of its output folder and its seeds."""

import re
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from ..errors import InputError
from ..io import names
from ..io.readers import series_files
from ..storage.atomic import PathLike
from .pairing import find_seeds, movie_names, seeds_by_name

Listing = list[tuple[str, tuple[Path, ...]]]


class Task(NamedTuple):
    """`seeds` are all that fit it, so one if all is well; None if the batch has no seeds."""

    name: str
    movie: Path
    series: int | None
    series_name: str
    seeds: list[Path] | None


def find_tasks(movies: list[Path], seeds: Iterable[PathLike] | None) -> list[Task]:
    """A file that cannot be read is a task too, so that it gets its row of the summary."""
    seeds = None if seeds is None else list(seeds)
    paired = dict.fromkeys(movies) if seeds is None else find_seeds(seeds, movies)
    by_name = seeds_by_name(seeds or ())
    sets: dict[Path, Listing] = {}  # the files of a set all list the same series
    taken: dict[tuple[int, tuple[Path, ...]], int] = {}
    tasks: list[Task] = []
    for movie, name in movie_names(list(paired)).items():
        listing = sets.get(movie.resolve()) or _listing(movie)
        sets |= {file: listing for _, files in listing for file in files if len(files) > 1}
        own = [n for n, (_, files) in enumerate(listing) if movie.is_dir() or movie.resolve() in files]
        for number in own or range(len(listing)):
            title, files = listing[number]
            task = Task(
                name, movie, number if len(listing) > 1 else None, title * (len(listing) > 1), paired[movie]
            )
            if len(own) != 1:
                task = _of_series(task, listing, by_name)
            if (first := taken.setdefault((number, files), len(tasks))) == len(tasks):
                tasks.append(task)
            elif task.seeds and not tasks[first].seeds:  # they may be named after any file of the set
                tasks[first] = tasks[first]._replace(seeds=task.seeds)
    _refuse_same_names(tasks)
    return tasks


def _listing(path: Path, labels: bool = False) -> Listing:
    with suppress(InputError):
        return [(name, tuple(map(Path.resolve, files))) for name, files in series_files(path, labels=labels)]
    return [("", (path.resolve(),))]


def _of_series(task: Task, listing: Listing, by_name: dict[str, list[Path]]) -> Task:
    """`task` under its series' name, with the seeds of that name, or else those with as many series."""
    if task.series is None:
        return task
    titles = [re.sub(r"[^\w-]+", "_", title).strip("_").casefold() for title, _ in listing]
    endings = [f"series{task.series}"]
    if titles.count(title := titles[task.series]) == 1 and title not in ("", f"series_{task.series}"):
        endings.insert(0, re.sub(r"[^\w-]+", "_", task.series_name).strip("_"))
    seeds = task.seeds
    if seeds is not None:
        keys = [
            f"{start}_{end}".casefold() for start in (task.name, names.stem(task.movie)) for end in endings
        ]
        named = list(dict.fromkeys(path for key in keys for path in by_name.get(key, ())))
        seeds = named or [path for path in seeds if len(_listing(path, labels=True)) == len(listing)]
    return task._replace(name=f"{task.name}_{endings[0]}", seeds=seeds)


def _refuse_same_names(tasks: list[Task]) -> None:
    first: dict[str, Task] = {}
    for task in tasks:
        if (other := first.setdefault(task.name.casefold(), task)) is not task:
            raise InputError(
                f"{str(task.movie)!r} and {str(other.movie)!r} would both be written to {task.name!r}. "
                "Rename one."
            )
