"""Hands the movies of a batch to workers, and keeps the summary table."""

import json
import os
from collections.abc import Callable, Generator, Iterable, Sequence
from contextlib import closing, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from .. import io
from ..errors import InputError
from ..io.sheets import write_csv
from ..settings import SegmentSettings
from ..storage.atomic import PathLike, check_writable, refuse_existing, remove_drafts
from .cluster import connected, leave_if_importing_the_script
from .job import JOINED, LOCKS, Job, Row, failure, run_job
from .pairing import find_movies
from .tasks import find_tasks

if TYPE_CHECKING:
    import pandas as pd
    from distributed import Client

SUMMARY = "summary.csv"
COUNTS = ("frames", "objects", "doubtful_frames")
COLUMNS = (
    "name",
    "outcome",
    *COUNTS,
    "frames_to_check",
    "mean_confidence",
    "seconds",
    "error",
    "movie",
    "seeds",
    "series",
    "series_name",
)


def run_batch(
    movies: Iterable[PathLike],
    model: PathLike,
    output: PathLike,
    *,
    seeds: Iterable[PathLike] | None = None,
    workers: int | None = None,
    scheduler: str | None = None,
    formats: Iterable[str] = io.DEFAULT_FORMATS,
    overwrite: bool = False,
    axes: str | None = None,
    spacing: Sequence[float] | None = None,
    unit: str | None = None,
    interval: float | None = None,
    time_unit: str | None = None,
    progress: Callable[[int, int], object] | None = None,
    **options: Any,
) -> "pd.DataFrame":
    """Segment each series of each movie into a folder of its own under `output`, and return the summary.

    A movie is done again only if it, its seeds, the model or the settings have changed. One that fails
    has the outcome "failed" and does not stop the others.

    Parameters
    ----------
    movies : paths
        Movies, or folders of movies.
    model : path
        A saved model.
    seeds : paths, optional
        Files, or folders of them, that are named as their movies are. Without any, objects are searched for.
    workers : int, optional
        How many processes to start on this machine; by default one for each core.
    scheduler : str, optional
        The address of a running dask scheduler to use instead, whose workers see the same paths.
    overwrite : bool
        Do every movie again, and replace its folder whatever is in it.
    axes, spacing, unit, interval, time_unit : optional
        As in `fit`, for every movie.
    progress : callable, optional
        Is told how many movies are finished, and how many there are.
    **options
        The fields of `SegmentSettings`.
    """
    leave_if_importing_the_script()
    from ..evidence.pretrained import fetch_ahead
    from ..model import load_model

    if workers is not None and (scheduler or workers < 1):
        raise InputError(f"workers is {workers}. Give a number from 1, or a scheduler, but not both.")
    # Workers share the cores by movie, so each takes one thread unless told otherwise.
    settings: dict[str, Any] = SegmentSettings.of(options).to_dict() | {"cores": options.get("cores") or 1}
    settings["weights"] = settings["weights"] and os.path.abspath(os.path.expanduser(settings["weights"]))
    given: dict[str, Any] = {"unit": unit, "interval": interval, "time_unit": time_unit}
    given = {"axes": axes, "spacing": spacing} | {name: own for name, own in given.items() if own is not None}
    settings |= json.loads(json.dumps(given, default=lambda values: np.asarray(values).tolist()))
    loaded, folder = load_model(model), Path(os.path.abspath(output))
    check_writable(folder / LOCKS, folder=True)
    formats = tuple(io.output_paths(folder / LOCKS, formats, overwrite=True))
    if not formats:
        raise InputError(f"No formats were given. Choose from: {', '.join(io.FORMATS)}.")
    if not (overwrite or (folder / LOCKS).exists()):
        refuse_existing(folder / SUMMARY)
    for file in () if overwrite else JOINED.values():
        if not _mark(folder, file).exists():
            refuse_existing(folder / file)
    found = [movie for movie in find_movies(_several(movies), loaded.ndim) if movie != folder]
    tasks = find_tasks(found, None if seeds is None else _several(seeds))
    if not tasks:
        raise InputError("No movies were given. Name their files, or the folder that holds them.")
    inputs = [path for task in tasks for path in (task.movie, *(task.seeds or ()))]
    inputs.append(Path(os.path.abspath(model)))
    holders = {holder for path in set(inputs) for holder in (path.resolve(), *path.resolve().parents)}
    rows: dict[str, Row] = {}
    jobs = []
    for name, movie, number, title, own in tasks:
        rows[name] = {"name": name, "outcome": "not run", "movie": str(movie), "series": number}
        rows[name] |= {"series_name": title, "seeds": str(own[0]) if own else ""}
        # What cannot be read goes to a worker all the same, which says why.
        if own is not None and len(own) != 1 and _can_be_read(movie):
            count = f"{len(own)} seed files fit" if own else "No seed file fits"
            problem = f"{count} {movie.name!r}. Give one, named such as '{name}_seeds.tif'."
            rows[name] |= failure(InputError(problem))
        elif (folder / name).resolve() in holders:
            problem = (
                f"{str(folder / name)!r} holds an input, so it cannot take outputs. Choose another folder."
            )
            rows[name] |= failure(InputError(problem))
        else:
            shared = inputs[-1], loaded.fingerprint, settings, formats, overwrite
            jobs.append(Job(movie, own[0] if own else None, folder / name, *shared, number))
    if jobs and not scheduler:  # a cluster's machines each keep their own copy
        fetch_ahead(settings["pretrained"], settings["weights"])
    with connected(workers, scheduler, len(jobs)) as client, closing(_finished(client, jobs)) as finished:
        (folder / LOCKS).mkdir(parents=True, exist_ok=True)
        remove_drafts(folder / SUMMARY)
        summary = _write_summary(rows, folder)
        report = progress or (lambda done, total: None)
        report(len(rows) - len(jobs), len(rows))
        for done, (job, row) in enumerate(finished, len(rows) - len(jobs) + 1):
            rows[job.folder.name] |= row
            if done % (1 + len(rows) // 500) == 0 or done == len(rows):  # so that long batches stay linear
                summary = _write_summary(rows, folder)
            report(done, len(rows))
    _write_joined(rows, folder)
    return summary


def _several(paths: Any) -> list[PathLike]:
    return [paths] if isinstance(paths, str | os.PathLike) else list(paths)


def _can_be_read(movie: Path) -> bool:
    return movie.is_dir() or io.names.has_suffix(movie, io.names.SUFFIXES) or io.names.is_dicom(movie)


def _write_summary(rows: dict[str, Row], folder: Path) -> "pd.DataFrame":
    import pandas as pd

    table = pd.DataFrame(list(rows.values()), columns=list(COLUMNS))
    table = table.astype(dict.fromkeys((*COUNTS, "series"), "Int64"))
    table.attrs["path"] = _write_or_stand_in(table, folder / SUMMARY)
    return table


def _write_or_stand_in(table: "pd.DataFrame", path: Path) -> Path | None:
    """A table that cannot be replaced, as while Excel has it open, gets a stand-in beside it."""
    stand_in = path.with_stem(f"{path.stem}-latest")
    for own in path, stand_in:
        with suppress(InputError, OSError):
            write_csv(table, own, overwrite=True)
            if own == path:
                with suppress(OSError):
                    stand_in.unlink(missing_ok=True)
            return own
    return None


def _mark(folder: Path, file: str) -> Path:
    """The file which says that a batch, and not the user, made `file`."""
    return folder / LOCKS / f".{file}"


def _write_joined(rows: dict[str, Row], folder: Path) -> None:
    """Each of the `JOINED` tables for all the movies that are done, with the movie's `name` in front."""
    import pandas as pd

    for name, file in JOINED.items():
        parts = [
            pd.DataFrame(**json.loads(row["tables"][name])).assign(name=row["name"])
            for row in rows.values()
            if "tables" in row
        ]
        table = pd.concat([part for part in parts if len(part)] or parts or [pd.DataFrame(columns=["name"])])
        _mark(folder, file).touch()
        remove_drafts(folder / file)
        _write_or_stand_in(table[["name", *table.columns.drop("name")]], folder / file)


def _finished(client: "Client", jobs: list[Job]) -> Generator[tuple[Job, Row], None, None]:
    """Each job as it ends.

    No more are handed out than can run: when a job kills its worker, dask blames all that wait there.
    """
    from distributed import KilledWorker, as_completed

    waiting = jobs[::-1]
    running: dict[Any, Job] = {}
    completed = as_completed(loop=client.loop)
    while waiting or running:
        while waiting and len(running) < max(1, sum(client.nthreads().values())):
            job = waiting.pop()
            future = client.submit(run_job, job, pure=False)
            running[future] = job
            completed.add(future)
        future = next(completed)
        try:
            row = future.result()
        except KilledWorker:
            row = failure(InputError("It killed each worker that tried it. It may need more memory."))
        except Exception as error:  # such as a worker that lacks this package
            row = failure(error)
        yield running.pop(future), row
