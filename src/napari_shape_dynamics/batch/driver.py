"""Hands the movies of a batch to workers, and keeps the summary table."""

import json
import logging
import os
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

from .. import io
from ..errors import InputError
from ..io.sheets import write_csv
from ..settings import SegmentSettings
from ..storage.atomic import PathLike, refuse_existing, remove_drafts
from .job import LOCKS, Job, Row, failure, run_job
from .pairing import find_movies, find_seeds, movie_names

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
)
CONNECT_SECONDS, WORKER_SECONDS = 10, 600
# dask's workers would hand each freed array back to the system, and interrupt the job to watch themselves.
LEAN = {
    "distributed.nanny.pre-spawn-environ.MALLOC_TRIM_THRESHOLD_": None,
    "distributed.worker.profile.enabled": False,
    "distributed.admin.tick.interval": "500ms",
}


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
    progress: Callable[[int, int], object] | None = None,
    **options: Any,
) -> "pd.DataFrame":
    """Segment each movie into a folder of its own under `output`, and return the summary table.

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
    progress : callable, optional
        Is told how many movies are finished, and how many there are.
    **options
        The fields of `SegmentSettings`.
    """
    from ..model import load_model

    if workers is not None and (scheduler or workers < 1):
        raise InputError(f"workers is {workers}. Give a number from 1, or a scheduler, but not both.")
    # Workers share the cores by movie, so each takes one thread unless told otherwise.
    settings = SegmentSettings.of(options).to_dict() | {"cores": options.get("cores") or 1}
    settings |= json.loads(json.dumps({"axes": axes, "spacing": spacing}, default=list))
    loaded, folder = load_model(model), Path(os.path.abspath(output))
    formats = tuple(io.output_paths(folder, formats, overwrite=True))
    if not formats:
        raise InputError(f"No formats were given. Choose from: {', '.join(io.FORMATS)}.")
    if not (overwrite or (folder / LOCKS).exists()):
        refuse_existing(folder / SUMMARY)
    found = [movie for movie in find_movies(_several(movies), loaded.ndim) if movie != folder]
    paired = dict.fromkeys(found) if seeds is None else find_seeds(_several(seeds), found)
    if not paired:
        raise InputError("No movies were given. Name their files, or the folder that holds them.")
    inputs = [*paired, *(path for own in paired.values() for path in own or ()), Path(os.path.abspath(model))]
    holders = {holder for path in inputs for holder in (path, *path.parents)}
    rows: dict[Path, Row] = {}
    jobs = []
    for movie, name in movie_names(list(paired)).items():
        own = paired[movie]
        rows[movie] = {
            "name": name,
            "outcome": "not run",
            "movie": str(movie),
            "seeds": str(own[0]) if own else "",
        }
        if own is not None and len(own) != 1:
            count = f"{len(own)} seed files fit" if own else "No seed file fits"
            problem = f"{count} {movie.name!r}. Give one, named such as '{name}_seeds.tif'."
            rows[movie] |= failure(InputError(problem))
        elif folder / name in holders:
            problem = (
                f"{str(folder / name)!r} holds an input, so it cannot take outputs. Choose another folder."
            )
            rows[movie] |= failure(InputError(problem))
        else:
            job = Job(
                movie,
                own[0] if own else None,
                folder / name,
                inputs[-1],
                loaded.fingerprint,
                settings,
                formats,
                overwrite,
            )
            jobs.append(job)
    with _client(workers, scheduler, len(jobs)) as client, closing(_finished(client, jobs)) as finished:
        (folder / LOCKS).mkdir(parents=True, exist_ok=True)
        remove_drafts(folder / SUMMARY)
        summary = _write_summary(rows, folder)
        report = progress or (lambda done, total: None)
        report(len(rows) - len(jobs), len(rows))
        for done, (job, row) in enumerate(finished, len(rows) - len(jobs) + 1):
            rows[job.movie] |= row
            if done % (1 + len(rows) // 500) == 0 or done == len(rows):  # so that long batches stay linear
                summary = _write_summary(rows, folder)
            report(done, len(rows))
    return summary


def _several(paths: Any) -> list[PathLike]:
    return [paths] if isinstance(paths, str | os.PathLike) else list(paths)


def _write_summary(rows: dict[Path, Row], folder: Path) -> "pd.DataFrame":
    import pandas as pd

    table = pd.DataFrame(list(rows.values()), columns=list(COLUMNS)).astype(dict.fromkeys(COUNTS, "Int64"))
    write_csv(table, folder / SUMMARY, overwrite=True)
    return table


@contextmanager
def _client(workers: int | None, scheduler: str | None, jobs: int) -> Iterator["Client"]:
    import dask.config
    from dask.system import CPU_COUNT
    from distributed import Client, LocalCluster

    with ExitStack() as stack:
        stack.enter_context(dask.config.set(LEAN))
        address: Any = scheduler or stack.enter_context(
            LocalCluster(
                n_workers=max(1, min(workers or CPU_COUNT, jobs)),
                threads_per_worker=1,
                host="127.0.0.1",
                dashboard_address=None,
                scheduler_kwargs={"dashboard_address": "127.0.0.1:0"},
                memory_limit=0,  # an equal share would kill a large movie while memory is free
                silence_logs=logging.CRITICAL,
                preload=[f"{__package__}.worker"],
            )
        )
        try:
            client = stack.enter_context(Client(address, timeout=CONNECT_SECONDS, set_as_default=False))
            client.wait_for_workers(1, timeout=WORKER_SECONDS)
        except (OSError, ValueError) as error:
            raise InputError(
                f"No dask scheduler with a worker answers at {scheduler or 'this machine'} ({error}). "
                "Start them, or check the address."
            ) from error
        yield client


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
