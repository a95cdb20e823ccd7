"""The commands and their options. Those that are settings come from the parameter model."""

import argparse
from dataclasses import fields
from functools import partial
from pathlib import Path
from typing import Any, NoReturn

from ..io import DEFAULT_FORMATS, FORMATS
from ..product import __version__
from ..settings import FitSettings, SegmentSettings, Settings

PROGRAM = "shape-dynamics"
SERIES_HELP = "The position, scene, tile or well, by its number from 0 or its name. info lists them."
NETWORK_SETTINGS = ("pretrained", "weights")
CALIBRATION = ("spacing", "unit", "interval", "time_unit")
EXAMPLES = {
    "demo": ["demo", "demo --output demo"],
    "fit": [
        "fit labels.tif --images movie.tif --output model.npz",
        "fit left.tif right.tif --modes modes.csv --output model.npz",
    ],
    "segment": [
        "segment movie.avi --model model.npz --seeds first.png --output out",
        "segment movie.avi --box 0,40,60,120,110 --output out",
        "segment movie.tif --seeds painted.tif --output out --formats zarr rois",
    ],
    "update": ["update corrected/result.npz --output updated"],
    "batch": [
        "batch movies --model model.npz --seeds seeds --output out --workers 4",
        "batch movies --model model.npz --output out --scheduler tcp://127.0.0.1:8786",
    ],
    "measure": [
        "measure labels.tif --images movie.tif --output out",
        "measure labels.tif --model model.npz --min-bout 5 --output out",
    ],
    "export": [
        "export out/result.npz --output out --formats ctc geff",
        "export out/result.npz --output plot.svg",
        "export out/result.npz --column area --label 3 --output area.pdf",
    ],
    "info": ["info movie.tif", "info model.npz"],
}


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(2, f"{PROGRAM}: error: {message}. See '{self.prog} --help'.\n")


def build_parser() -> argparse.ArgumentParser:
    parser = _Parser(
        PROGRAM,
        description="Outline deforming objects through noisy or occluded movies.",
        **_with_examples([examples[0] for examples in EXAMPLES.values()]),
    )
    parser.add_argument("--version", action="version", version=f"{PROGRAM} {__version__}")
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")

    def command(name: str, summary: str) -> argparse.ArgumentParser:
        own = commands.add_parser(name, help=summary, description=summary, **_with_examples(EXAMPLES[name]))
        own.add_argument("--traceback", action="store_true", help="On an error, show where it arose.")
        return own

    demo = command("demo", "Fit and segment a generated sample, and show it in napari.")
    _add_output(demo, "DIR", "Write the result here instead of showing it.", required=False)

    fit = command("fit", "Learn a model from painted frames.")
    fit.add_argument(
        "labels",
        nargs="+",
        metavar="LABELS",
        help="Label movies, whose empty frames are unknown, or CSV files of points or shapes.",
    )
    fit.add_argument("--images", nargs="+", help="The movies that were painted, in the same order.")
    fit.add_argument(
        "--modes",
        metavar="CSV",
        help="A table of named stretches (columns movie, first, last, mode; frames count from 0), "
        "or the number of modes to discover.",
    )
    _add_output(fit, "FILE", "The model file to write.")
    fit.add_argument("--series", nargs="+", metavar="N", help=f"{SERIES_HELP} One for all, or one for each.")
    _add_reading(fit)
    _add_settings(fit, FitSettings)
    _add_settings(fit, SegmentSettings, NETWORK_SETTINGS, "outlining points, shapes and scribbles")

    segment = command("segment", "Outline the objects in one movie.")
    segment.add_argument("movie", metavar="MOVIE", help="A file, or a folder of numbered frames.")
    segment.add_argument("--model", metavar="FILE", help="Without one, a model is fitted to the seeds.")
    segment.add_argument(
        "--seeds",
        metavar="LABELS",
        help="A label movie, one picture for the first frame, a folder of numbered masks, ImageJ ROIs, "
        "or points or shapes as napari saves them in CSV. Without seeds, objects are searched for.",
    )
    for name, form, about in (
        ("box", "FRAME,Y0,X0,Y1,X1", "A box round one object, in pixels; in 3D, FRAME,Z0,Y0,X0,Z1,Y1,X1"),
        ("point", "FRAME,Y,X", "A pixel inside one object; in 3D, FRAME,Z,Y,X"),
    ):
        segment.add_argument(
            f"--{name}",
            dest="marks",
            action="append",
            type=partial(_mark, name, form),
            metavar=form,
            help=f"{about}. Give it once for each object.",
        )
    segment.add_argument(
        "--probability", metavar="MOVIE", help="Another tool's probabilities, as the evidence."
    )
    segment.add_argument(
        "--candidates", metavar="LABELS", help="Another tool's masks in each frame, to link and mend."
    )
    segment.add_argument("--series", metavar="N", help=SERIES_HELP)
    _add_output(segment, "DIR", "The folder to write to.")

    update = command("update", "Track the frames that a saved result's corrections and edits left open.")
    update.add_argument("result", metavar="RESULT", help="A result.npz. An unfinished one is finished too.")
    update.add_argument("--movie", help="The movie, if it has moved.")
    _add_output(update, "DIR", "The folder to write to.")
    _add_formats(update, DEFAULT_FORMATS)

    batch = command("batch", "Segment many movies in parallel. Run it again to resume.")
    batch.add_argument("movies", nargs="+", metavar="MOVIES", help="Movies, or folders of movies.")
    batch.add_argument("--model", metavar="FILE", required=True, help="The model for every movie.")
    batch.add_argument(
        "--seeds",
        nargs="+",
        metavar="LABELS",
        help="Files, or folders of them. a.png and a_seeds.tif both pair with the movie a.avi.",
    )
    _add_output(batch, "DIR", "Gets a folder for each movie, and summary.csv.")
    cluster = batch.add_mutually_exclusive_group()
    cluster.add_argument(
        "--workers", type=int, metavar="N", help="Processes to start. Default: one for each core."
    )
    cluster.add_argument("--scheduler", metavar="ADDRESS", help="A running dask scheduler to use instead.")
    for own in segment, batch:
        _add_formats(own, DEFAULT_FORMATS)
        _add_reading(own)
        _add_settings(own, SegmentSettings)

    measure = command("measure", "Measure finished labels and read their modes, with nothing segmented.")
    measure.add_argument("labels", metavar="LABELS", help="A label movie from any tool.")
    measure.add_argument("--images", metavar="MOVIE", help="Its movie, for intensities and calibration.")
    measure.add_argument("--model", metavar="FILE", help="The model whose modes are read.")
    measure.add_argument("--series", metavar="N", help=SERIES_HELP)
    _add_output(measure, "DIR", "The folder to write to.")
    _add_formats(measure, ("result", "table", "summary", "bouts", "plot"))
    _add_reading(measure)

    export = command("export", "Write a saved result in other formats.")
    export.add_argument("result", metavar="RESULT", help="A result.npz from segment, batch or the viewer.")
    export.add_argument("--movie", help="The movie, if it has moved. Only the video needs it.")
    _add_output(export, "PATH", "A folder for --formats, or else one file whose suffix gives its format.")
    _add_formats(export, None)
    _add_calibration(export)
    export.add_argument("--column", help="What a figure shows: weights, or a column such as area.")
    export.add_argument(
        "--label", type=int, metavar="N", help="The object that a figure shows. Default: all."
    )
    export.add_argument(
        "--name",
        nargs=4,
        action="append",
        metavar=("LABEL", "FIRST", "LAST", "MODE"),
        help="Name or correct the mode of these frames first, and learn from them. May be repeated.",
    )
    for own in measure, export:
        own.add_argument("--min-bout", type=int, metavar="N", help="The fewest frames that a bout may have.")

    info = command("info", "Describe a movie, a model or a saved result.")
    info.add_argument("file", metavar="FILE")
    info.add_argument("--series", metavar="N", help=SERIES_HELP)
    return parser


def settings_given(options: argparse.Namespace, kind: type[Settings]) -> dict[str, Any]:
    """The values of the options that `kind` added, checked before any file is read."""
    return kind.of({item.name: getattr(options, item.name) for item in fields(kind)}).to_dict()


def _mark(name: str, form: str, text: str) -> tuple[int, dict[str, list[float]]]:
    """The value of --box or --point as a frame and a prompt."""
    try:
        frame, *rest = text.split(",")
        if len(rest) in ((4, 6) if name == "box" else (2, 3)):
            return int(frame), {"box" if name == "box" else "inside": [float(number) for number in rest]}
    except ValueError:
        pass
    raise argparse.ArgumentTypeError(f"{text!r} is not {form}")


def _with_examples(examples: list[str]) -> dict[str, Any]:
    lines = "".join(f"\n  {PROGRAM} {example}" for example in examples)
    return {"epilog": f"examples:{lines}", "formatter_class": argparse.RawDescriptionHelpFormatter}


def _add_output(parser: argparse.ArgumentParser, metavar: str, help: str, required: bool = True) -> None:
    parser.add_argument("-o", "--output", type=Path, metavar=metavar, required=required, help=help)
    parser.add_argument("--overwrite", action="store_true", help="Replace outputs that exist.")


def _add_formats(parser: argparse.ArgumentParser, default: tuple[str, ...] | None) -> None:
    listed = ", ".join(f"{key} ({known.file})" for key, known in FORMATS.items())
    help = f"What to write: {listed}." + (f" Default: {' '.join(default)}." if default else "")
    parser.add_argument("--formats", nargs="+", choices=FORMATS, default=default, metavar="FORMAT", help=help)


def _add_reading(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--axes", help="The axes of the movies, such as TZYX or TYXC, if the files' are wrong."
    )
    _add_calibration(parser)


def _add_calibration(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--spacing",
        nargs="+",
        type=float,
        metavar="SIZE",
        help="Pixel size along [Z] Y X, if the files' is wrong.",
    )
    parser.add_argument("--unit", help="The unit of --spacing, such as um. Alone, the unit to convert to.")
    parser.add_argument("--interval", type=float, metavar="TIME", help="The time from one frame to the next.")
    parser.add_argument(
        "--time-unit",
        metavar="UNIT",
        help="The unit of --interval, such as min. Alone, the unit to convert to.",
    )


def _add_settings(
    parser: argparse.ArgumentParser, kind: type[Settings], only: tuple[str, ...] = (), title: str = "settings"
) -> None:
    group = parser.add_argument_group(title)
    for item in (item for item in fields(kind) if item.name in only or not only):
        default, choices = item.default, item.metadata["choices"]
        how: dict[str, Any] = {"type": type(default), "choices": choices, "metavar": None if choices else "N"}
        shown = default
        if isinstance(default, bool):
            how, shown = {"action": argparse.BooleanOptionalAction}, "on" if default else "off"
        elif default == "":
            how, shown = {"metavar": "DIR"}, "none"
        help = f"{item.metadata['help']} Default: {shown}.".replace("%", "%%")
        group.add_argument(f"--{item.name.replace('_', '-')}", default=default, help=help, **how)
