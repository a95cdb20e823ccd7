"""What each command does: it opens files, calls the function that a script would, and reports."""

import glob
import os
import sys
from argparse import Namespace
from collections import Counter
from itertools import cycle
from pathlib import Path
from typing import TYPE_CHECKING, Any

from tqdm import tqdm

from .. import io
from ..errors import InputError
from ..io.marks import MARKS
from ..io.outputs import check_output, inputs_of, refuse_inputs, rescuing
from ..io.results import saved_header
from ..settings import FitSettings, SegmentSettings
from .describe import describe
from .parser import CALIBRATION, NETWORK_SETTINGS, settings_given

if TYPE_CHECKING:
    from ..results.result import Result
    from ..workflows.runs import Run


def demo(options: Namespace) -> None:
    from ..demo import run_demo

    if options.output:
        io.output_paths(options.output, overwrite=options.overwrite)
    run_demo(options.output, options.overwrite)


def fit(options: Namespace) -> None:
    settings, paths = settings_given(options, FitSettings), _expanded(options.labels)
    pictures = _expanded(options.images or [])
    check_output(options.output, [*paths, *pictures, options.modes], overwrite=options.overwrite)
    series = options.series or [None]
    if len(series) not in (1, len(paths)):
        raise InputError(
            f"--series has {len(series)} values for {len(paths)} movies. Give one, or one for each."
        )
    images = [io.open_file(path, series=own) for path, own in zip(pictures, cycle(series))] or None
    labels = [
        io.open_seeds(path, own)
        if images or io.names.has_suffix(path, MARKS)
        else io.open_file(path, labels=True, series=own)
        for path, own in zip(paths, cycle(series))
    ]
    from .. import api
    from ..io.modes import read_modes

    network = {name: getattr(options, name) for name in NETWORK_SETTINGS}
    painted, movies, modes = api.training_movies(
        labels, images, None, options.axes, **_calibration(options), network=SegmentSettings(**network)
    )
    if options.modes:
        lengths = [len(movie) for movie in painted]
        modes = int(options.modes) if options.modes.isdecimal() else read_modes(options.modes, paths, lengths)
    with _bar("Fitting", "model", 1) as bar:
        model = api.fit(painted, movies, modes=modes, **network, **settings)
        bar.update()
    model.save(options.output, overwrite=options.overwrite)
    print(f"{model.describe()}\nWrote {options.output}")


def segment(options: Namespace) -> None:
    settings = settings_given(options, SegmentSettings)
    given = [options.movie, options.seeds, options.model, options.probability, options.candidates]
    io.output_paths(options.output, options.formats, overwrite=options.overwrite, inputs=given)
    from ..batch.job import prepare_files
    from ..model import load_model
    from ..workflows.runs import Run

    result = prepare_files(
        options.movie,
        load_model(options.model) if options.model else None,
        _seeds(options),
        axes=options.axes,
        series=options.series,
        probability=options.probability,
        candidates=options.candidates,
        **_calibration(options),
        **settings,
    )
    with rescuing(result, options.output):
        _finish("Segmenting", Run.over(result))
        _write_and_report(result, options)


def update(options: Namespace) -> None:
    given = [options.result, options.movie]
    io.output_paths(options.output, options.formats, overwrite=options.overwrite, inputs=given)
    from ..workflows.runs import Run

    result = _reopened(options)
    io.output_paths(options.output, options.formats, overwrite=options.overwrite, inputs=inputs_of(result))
    with rescuing(result, options.output):
        frames = _finish("Resuming", Run.remaining(result)) + _finish("Updating", Run.corrections(result))
        written = io.write_outputs(result, options.output, options.formats, overwrite=options.overwrite)
    print(f"Frames tracked: {frames}. Objects: {len(result.outlines)}. Edits kept: {len(result.edits)}.")
    for note in result.notes:
        print(note)
    print("Wrote", ", ".join(map(str, written)))


def batch(options: Namespace) -> None:
    from ..batch.driver import run_batch

    shared = ("workers", "scheduler", "formats", "overwrite", "axes", *CALIBRATION)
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
    if not summary.attrs["path"]:
        raise InputError(
            f"{counts}, but no summary can be written in {str(options.output)!r}. Free some space."
        )
    print(f"{counts}. Wrote {options.output / summary.attrs['path'].name}")
    if len(failed):
        raise InputError(f"{len(failed)} of {len(summary)} movies failed. Mend them and run this again.")


def measure(options: Namespace) -> None:
    given = [options.labels, options.images, options.model]
    io.output_paths(options.output, options.formats, overwrite=options.overwrite, inputs=given)
    from ..model import load_model
    from ..workflows import measuring

    model = load_model(options.model) if options.model else None
    if images := options.images and io.open_file(options.images, series=options.series):
        labels = io.open_beside(options.labels, images.series, labels=True)
    else:
        labels = io.open_file(options.labels, labels=True, series=options.series)
    shortest = 1 if options.min_bout is None else options.min_bout
    result = measuring.measure(labels, images, model, axes=options.axes, min_bout=shortest)
    result.calibrate(**_calibration(options))
    for note in result.model.notes[len(model.notes) if model else 0 :]:
        print(note)
    _write_and_report(result, options)


def export(options: Namespace) -> None:
    plotted = {name: value for name in ("column", "label") if (value := getattr(options, name)) is not None}
    if plotted and (options.formats or not io.names.has_suffix(options.output, io.formats.FIGURES)):
        raise InputError(
            "--column and --label are for one figure. Give an --output ending in .png, .svg or .pdf."
        )
    for *numbers, _ in options.name or ():
        if not all(number.isdecimal() for number in numbers):
            raise InputError(
                f"--name starts with {' '.join(numbers)}. Give a label and two frames as numbers."
            )
    given = [options.result, options.movie]
    if options.formats:
        io.output_paths(options.output, options.formats, overwrite=True, inputs=given)
    else:
        refuse_inputs(options.output, given)
    result = _reopened(options)
    result.calibrate(**_calibration(options))
    for label, first, last, mode in options.name or ():
        result.correct_mode(int(label), range(int(first), int(last) + 1), mode)
    if options.name and result.model.reader:
        print(result.model.reader.describe())
    if options.min_bout is not None:
        result.min_bout = options.min_bout
    written = [options.output]
    if plotted:
        io.sheets.write_plot(result, options.output, overwrite=options.overwrite, **plotted)
    elif options.formats:
        written = io.write_outputs(result, options.output, options.formats, overwrite=options.overwrite)
    else:
        io.write(result, options.output, overwrite=options.overwrite)
    print("Wrote", ", ".join(map(str, written)))


def info(options: Namespace) -> None:
    print(describe(Path(options.file), options.series))


def _calibration(options: Namespace) -> dict[str, Any]:
    return {name: getattr(options, name) for name in CALIBRATION}


def _reopened(options: Namespace) -> "Result":
    """The saved result, on the movie that was named if it has moved."""
    if not options.movie:
        return io.load_result(options.result)
    series = saved_header(options.result).get("movie", {}).get("series")
    return io.load_result(options.result, io.open_beside(options.movie, series))


def _write_and_report(result: "Result", options: Namespace) -> None:
    written = io.write_outputs(result, options.output, options.formats, overwrite=options.overwrite)
    print(f"Read as {result.movie.axes}. Frames: {len(result.movie)}. Objects: {len(result.outlines)}.")
    for note in (*result.movie.notes, *result.notes):
        print(note)
    print("Wrote", ", ".join(map(str, written)))


def _seeds(options: Namespace) -> Any:
    """The file of --seeds, or else the objects of --box and --point, numbered in the order given."""
    if not options.marks:
        return options.seeds
    if options.seeds:
        raise InputError("Give either --seeds, or --box and --point.")
    seeds: dict[int, dict[int, Any]] = {}
    for label, (frame, prompt) in enumerate(options.marks, 1):
        seeds.setdefault(frame, {})[label] = prompt
    return seeds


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
