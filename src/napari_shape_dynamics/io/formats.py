"""The formats that a result can be written in, for scripts, the command line and the viewer alike."""

from collections.abc import Callable, Iterable, Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from ..errors import InputError
from ..storage.atomic import PathLike
from .labels import write_tiff, write_zarr
from .names import NIFTIS, has_suffix
from .nifti import write_nifti
from .outputs import check_output, inputs_of
from .overlay import write_video
from .results import save_result
from .rois import write_rois
from .sheets import write_plot, write_table, write_weights
from .tracks import write_ctc, write_geff, write_lineage, write_tree

if TYPE_CHECKING:
    from ..results.result import Result


class Format(NamedTuple):
    """`write(result, path, overwrite=False)` makes a file, or a folder, that is called `file` by default."""

    title: str
    file: str
    suffixes: tuple[str, ...]
    write: Callable[..., None]
    folder: bool = False


FIGURES = (".png", ".svg", ".pdf")
FORMATS = {
    "tiff": Format("Labels as OME-TIFF", "labels.tif", (".tif", ".tiff"), write_tiff),
    "zarr": Format("Labels as OME-Zarr", "labels.ome.zarr", (".zarr",), write_zarr, folder=True),
    "nifti": Format("Labels as NIfTI", "labels.nii.gz", NIFTIS, write_nifti),
    "table": Format("Table as CSV", "table.csv", (".csv",), write_table),
    "weights": Format("Mode weights as CSV", "weights.csv", (".csv",), write_weights),
    "lineage": Format("Lineage as CSV", "lineage.csv", (".csv",), write_lineage),
    "summary": Format(
        "Summary of each object as CSV", "object_summary.csv", (".csv",), partial(write_table, name="summary")
    ),
    "bouts": Format("Bouts as CSV", "bouts.csv", (".csv",), partial(write_table, name="bouts")),
    "budget": Format(
        "Time in each mode as CSV", "budget.csv", (".csv",), partial(write_table, name="budget")
    ),
    "transitions": Format(
        "Changes of mode as CSV", "transitions.csv", (".csv",), partial(write_table, name="transitions")
    ),
    "plot": Format("Plot along time", "weights.png", FIGURES, partial(write_plot, review=True)),
    "figure": Format("Figure for print", "figure.pdf", FIGURES, write_plot),
    "tree": Format("Lineage tree", "lineage.png", FIGURES, write_tree),
    "ctc": Format("Cell Tracking Challenge folder", "ctc", (), write_ctc, folder=True),
    "geff": Format("Tracks as GEFF", "tracks.geff", (".geff",), write_geff, folder=True),
    "rois": Format("ImageJ ROI set", "rois.zip", (".zip",), write_rois),
    "video": Format("Video with outlines", "outlines.mp4", (".mp4",), write_video),
    "result": Format("Result, to reopen later", "result.npz", (".npz",), save_result),
}
# The result comes first: the rest can be made from it if a later writer fails.
DEFAULT_FORMATS = ("result", "tiff", "table", "lineage", "plot")


def write(
    result: "Result", path: PathLike, format: str | None = None, *, overwrite: bool = False, **options: Any
) -> None:
    """Write one output, in the format that the file's name implies unless one of `FORMATS` is named.

    Where formats share a suffix, a name that ends like a default one picks it: `a1_lineage.svg` is the tree.
    """
    if format is None:
        fitting = [key for key, known in FORMATS.items() if has_suffix(path, known.suffixes)]
        named = [key for key in fitting if Path(path).stem.lower().endswith(Path(FORMATS[key].file).stem)]
        format = next(iter(named + fitting), None)
    if format is None:
        raise InputError(
            f"Cannot tell the format from the name {str(path)!r}. Name one of: {', '.join(FORMATS)}."
        )
    check_output(path, inputs_of(result), overwrite=overwrite, folder=_known(format).folder)
    _known(format).write(result, path, overwrite=overwrite, **options)


def output_paths(
    folder: PathLike,
    formats: Iterable[str] = DEFAULT_FORMATS,
    *,
    overwrite: bool = False,
    inputs: Sequence[PathLike | None] = (),
) -> dict[str, Path]:
    """Where each format goes in `folder`. Call it before a long run, to be refused early."""
    if Path(folder).is_file():
        raise InputError(f"{str(folder)!r} is a file. Give a folder for the outputs.")
    paths = {key: Path(folder, _known(key).file) for key in formats}
    for key, path in paths.items():
        check_output(path, inputs, overwrite=overwrite, folder=FORMATS[key].folder)
    return paths


def write_outputs(
    result: "Result", folder: PathLike, formats: Iterable[str] = DEFAULT_FORMATS, *, overwrite: bool = False
) -> list[Path]:
    """Write several formats into a folder under their default names. If one exists, none is written."""
    paths = output_paths(folder, formats, overwrite=overwrite, inputs=inputs_of(result))
    for key, path in paths.items():
        FORMATS[key].write(result, path, overwrite=overwrite)
    return list(paths.values())


def _known(key: str) -> Format:
    if key not in FORMATS:
        raise InputError(f"Unknown format {key!r}. Choose from: {', '.join(FORMATS)}.")
    return FORMATS[key]
