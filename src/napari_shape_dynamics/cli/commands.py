"""What each command does: it opens files, calls the function that a script would, and reports."""

import glob
import os
import sys
from argparse import Namespace
from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING, Any

from tqdm import tqdm

from .. import io
from ..errors import InputError
from ..settings import FitSettings, SegmentSettings
from ..storage.atomic import refuse_existing
from .describe import describe
from .parser import settings_given

if TYPE_CHECKING:
    from ..workflows.runs import Run


def demo(options: Namespace) -> None:
    from ..demo import run_demo

    if options.output:
        io.output_paths(options.output, overwrite=options.overwrite)
    run_demo(options.output, options.overwrite)


def fit(options: Namespace) -> None:
    settings, paths = settings_given(options, FitSettings), _expanded(options.labels)
    if not options.overwrite:
        refuse_existing(options.output)
    labels = [io.open_file(path, labels=True) for path in paths]
    images = options.images and [io.open_file(path) for path in _expanded(options.images)]
    from .. import api
    from ..io.modes import read_modes

    painted, movies, modes = api.training_movies(labels, images, None, options.axes, options.spacing)
    if options.modes:
        lengths = [len(movie) for movie in painted]
        modes = int(options.modes) if options.modes.isdecimal() else read_modes(options.modes, paths, lengths)
    with _bar("Fitting", "model", 1) as bar:
        model = api.fit(painted, movies, modes=modes, **settings)
        bar.update()
    model.save(options.output, overwrite=options.overwrite)
    print(f"{model.describe()}\nWrote {options.output}")


def segment(options: Namespace) -> None:
    settings = settings_given(options, SegmentSettings)
    io.output_paths(options.output, options.formats, overwrite=options.overwrite)
    from ..batch.job import prepare_files
    from ..model import load_model
    from ..workflows.runs import Run

    result = prepare_files(
        options.movie,
        load_model(options.model) if options.model else None,
        options.seeds,
        axes=options.axes,
        spacing=options.spacing,
        probability=io.open_file(options.probability) if options.probability else None,
        **settings,
    )
    _finish("Segmenting", Run.over(result))
    written = io.write_outputs(result, options.output, options.formats, overwrite=options.overwrite)
    print(f"Read as {result.movie.axes}. Frames: {len(result.movie)}. Objects: {len(result.outlines)}.")
    for note in result.notes:
        print(note)
    print("Wrote", ", ".join(map(str, written)))


def update(options: Namespace) -> None:
    paths = io.output_paths(options.output, options.formats, overwrite=options.overwrite)
    if Path(options.result).resolve() in [path.resolve() for path in paths.values()]:
        raise InputError(
            f"{options.result!r} is both the input and an output. Give another folder as --output."
        )
    from ..workflows.runs import Run

    result = io.load_result(options.result, options.movie and io.open_file(options.movie))
    frames = _finish("Resuming", Run.remaining(result)) + _finish("Updating", Run.corrections(result))
    written = io.write_outputs(result, options.output, options.formats, overwrite=options.overwrite)
    print(f"Frames tracked: {frames}. Objects: {len(result.outlines)}. Edits kept: {len(result.edits)}.")
    for note in result.notes:
        print(note)
    print("Wrote", ", ".join(map(str, written)))


def batch(options: Namespace) -> None:
    from ..batch.driver import SUMMARY, run_batch

    shared = ("workers", "scheduler", "formats", "overwrite", "axes", "spacing")
    with _bar("Segmenting", "movie", None) as bar:

        def progress(done: int, total: int) -> None:
            bar.total = total
            bar.update(done - bar.n)

        summary = run_batch(
            _expanded(options.movies),
            options.model,
            options.output,
            seeds=options.seeds and _expanded(options.seeds),
            progress=progress,
            **{name: getattr(options, name) for name in shared},
            **settings_given(options, SegmentSettings),
        )
    failed = summary[summary["outcome"] == "failed"]
    for name, error in zip(failed["name"], failed["error"], strict=True):
        print(f"{name}: {error}")
    counts = ", ".join(f"{count} {outcome}" for outcome, count in Counter(summary["outcome"]).items())
    print(f"{counts}. Wrote {options.output / SUMMARY}")
    if len(failed):
        raise InputError(f"{len(failed)} of {len(summary)} movies failed. Mend them and run this again.")


def export(options: Namespace) -> None:
    result = io.load_result(options.result, options.movie and io.open_file(options.movie))
    written = [options.output]
    if options.formats:
        written = io.write_outputs(result, options.output, options.formats, overwrite=options.overwrite)
    else:
        io.write(result, options.output, overwrite=options.overwrite)
    print("Wrote", ", ".join(map(str, written)))


def info(options: Namespace) -> None:
    print(describe(Path(options.file)))


def _expanded(paths: list[str]) -> list[str]:
    """Windows shells leave wildcards to the program."""
    return [
        found for path in paths for found in (not os.path.exists(path) and sorted(glob.glob(path))) or [path]
    ]


def _finish(title: str, run: "Run") -> int:
    """Do a run under a progress bar. Returns its number of frames."""
    with _bar(title, "frame", run.total) as bar:
        for step in run:
            bar.update(step.final)
    return run.total


def _bar(title: str, unit: str, total: int | None) -> Any:
    """A progress bar on a terminal. A log file gets none, so that an error there stays one line."""
    return tqdm(desc=title, unit=unit, total=total, leave=False, disable=not sys.stderr.isatty())
