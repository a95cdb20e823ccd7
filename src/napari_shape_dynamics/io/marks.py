"""Seeds in a file: labels, or the CSV file that napari saves a Points or Shapes layer as."""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ..data.source import Source
from ..errors import InputError
from ..storage.atomic import PathLike
from .failures import reading
from .names import has_suffix
from .readers import open_beside

if TYPE_CHECKING:
    from ..prompts.marks import Marks

MARKS = (".csv",)


def open_seeds(path: PathLike, series: Any = None) -> "Source | Marks":
    """The seeds of `segment`, or the labels of `fit`, for one `series` of a movie."""
    return read_marks(path) if has_suffix(path, MARKS) else open_beside(path, series, labels=True)


def read_marks(path: PathLike) -> "Marks":
    """Points or shapes with the columns axis-0, axis-1 and so on, in pixels, and perhaps a column label."""
    import pandas as pd

    from ..prompts.marks import Marks

    name = str(path)
    if not Path(path).is_file():
        raise InputError(f"{name!r} does not exist. Check the path.")
    with reading(name):
        table = pd.read_csv(path, encoding="utf-8-sig", skipinitialspace=True).dropna(how="all")
    table = table.rename(columns=lambda column: column.strip().lower())
    axes = sorted(column for column in table if column.startswith("axis-"))
    if len(axes) < 2 or ("shape-type" in table and "index" not in table):
        raise InputError(
            f"{name!r} has the columns {list(table)}. Save a Points or Shapes layer from napari, or give "
            "a row for each point, under axis-0,axis-1,axis-2 (frame, y, x), separated by commas."
        )
    with reading(name):
        table[axes] = table[axes].astype(float)
    marks = [rows for _, rows in table.groupby(table["index"] if "shape-type" in table else table.index)]
    kinds = [rows["shape-type"].iloc[0] if "shape-type" in table else "point" for rows in marks]
    labels = [rows["label"].iloc[0] for rows in marks] if "label" in table else None
    return replace(
        Marks.of(name, kinds, [rows[axes] for rows in marks], labels), path=str(Path(path).absolute())
    )
