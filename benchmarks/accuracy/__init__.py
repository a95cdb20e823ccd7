"""Scores a set in the DAVIS or the Cell Tracking Challenge layout, from each first frame's annotation."""

import argparse
import sys
from fnmatch import fnmatchcase
from pathlib import Path

import numpy as np
import pandas as pd

from napari_shape_dynamics import InputError

from . import ctc, davis


def build_parser():
    parser = argparse.ArgumentParser(prog="python run.py benchmark accuracy", description=__doc__)
    parser.add_argument("folder", type=Path, help="holds JPEGImages, or 01 and 01_GT, or several such sets")
    parser.add_argument("--sequences", nargs="+", metavar="NAME", help="only these; * stands for any text")
    parser.add_argument("--pretrained", choices=("auto", "on", "off"), default="auto", help="default: auto")
    own = parser.add_argument_group("DAVIS")
    own.add_argument("--split", help="a list in ImageSets, such as 2016/val; default: the newest val")
    own.add_argument("--resolution", help="a folder in JPEGImages; default: 480p")
    own.add_argument("--shrink", type=int, metavar="N", help="segment and score at 1/N of the size")
    own = parser.add_argument_group("Cell Tracking Challenge")
    own.add_argument("--spacing", nargs="+", type=float, metavar="SIZE", help="pixel size along [Z] Y X")
    return parser


def main(arguments):
    parser = build_parser()
    options = parser.parse_args(arguments)
    try:
        rows = []
        for sequence in sequences(options):
            for row in sequence.score(pretrained=options.pretrained):
                if not rows:
                    print(_line(row), "|---" * len(row) + "|", sep="\n")
                rows.append(row)
                print(_line(row.values()), flush=True)
    except InputError as error:
        print(f"{parser.prog}: error: {error}", file=sys.stderr)
        return 1
    means = pd.DataFrame(rows).select_dtypes(float).mean()
    print(_line(["Mean", *(means.get(column, "") for column in list(rows[0])[1:])]))
    return 0


def sequences(options):
    """The sequences that the options pick. Each has a `name`, and a `score` that gives rows of figures."""
    folder, for_davis = options.folder, {n: getattr(options, n) for n in ("split", "resolution", "shrink")}
    for_davis = {name: value for name, value in for_davis.items() if value is not None}
    if root := next(
        (at.parent for pattern in ("", "*/") for at in folder.glob(f"{pattern}JPEGImages")), None
    ):
        found, unused = davis.sequences(root, **for_davis), ["spacing"] * bool(options.spacing)
    else:
        found, unused = ctc.sequences(folder, options.spacing), list(for_davis)
    if not found:
        raise InputError(
            f"{str(folder)!r} has no sequence to score. Give a folder that holds JPEGImages, Annotations and "
            "ImageSets, or one that holds 01 and 01_GT."
        )
    if unused:
        raise InputError(f"--{unused[0]} does not apply to the layout of {str(folder)!r}. Leave it out.")
    names, patterns = [sequence.name for sequence in found], options.sequences or ["*"]
    for pattern in patterns:
        if not any(fnmatchcase(name, pattern) for name in names):
            raise InputError(f"There is no sequence {pattern!r}. Choose from: {', '.join(names)}.")
    return [one for one in found if any(fnmatchcase(one.name, pattern) for pattern in patterns)]


def _line(cells):
    def text(cell):
        if not isinstance(cell, float):
            return str(cell)
        # Cut off, so that no figure is rounded up.
        return "" if np.isnan(cell) else f"{np.floor(cell * 1000 + 1e-9) / 1000:.3f}"

    return f"| {' | '.join(map(text, cells))} |"
