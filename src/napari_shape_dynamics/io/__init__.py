"""Files in and out. Importing this loads no format's library until that format is used."""

from ..storage.archive import archive_kind
from . import names
from .formats import DEFAULT_FORMATS, FORMATS, output_paths, write, write_outputs
from .marks import open_seeds
from .readers import SeveralSeries, list_series, open_beside, open_file, read_labels, read_movie
from .results import has_pixels, load_result, save_result

__all__ = [
    "DEFAULT_FORMATS",
    "FORMATS",
    "SeveralSeries",
    "archive_kind",
    "has_pixels",
    "list_series",
    "load_result",
    "names",
    "open_beside",
    "open_file",
    "open_seeds",
    "output_paths",
    "read_labels",
    "read_movie",
    "save_result",
    "write",
    "write_outputs",
]
