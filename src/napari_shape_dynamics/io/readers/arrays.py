"""Plain arrays: the datasets of an HDF5 file, and NumPy's files."""

import json
from functools import partial
from typing import Any

import numpy as np

from ...data import axes as ax
from ...data.source import Calibration, Source
from ..lazy import LazyArray
from ..names import has_suffix
from .series import Request, Series, only


def contents(request: Request) -> list[Series]:
    if has_suffix(request.path, ".npy"):
        return only(Source(np.load(request.path, mmap_mode="r", allow_pickle=False), request.name))
    import h5py

    found = []

    def visit(key: str, node: Any) -> None:
        # Small tables, such as times and stage positions, are often stored beside the pictures.
        if (
            isinstance(node, h5py.Dataset)
            and node.dtype.kind in "biuf"
            and sum(n > ax.FEW for n in node.shape or ()) > 1
        ):
            found.append(Series(key, partial(_dataset, node, request.name)))

    request.stack.enter_context(h5py.File(request.path, "r")).visititems(visit)
    return found


def _dataset(node: Any, name: str) -> Source:
    """With the axes and the pixel size that h5py, ilastik or Fiji have recorded."""
    about, names = node.attrs, [axis.label for axis in node.dims]
    if "axistags" in about:
        names = [axis["key"] for axis in json.loads(about["axistags"])["axes"]]
    elif isinstance(about.get("axes"), str):
        names = list(about["axes"])
    steps = np.ravel(about.get("element_size_um", ()))[::-1]
    calibration: Calibration = {
        a: (float(str(step)), "micrometer") for a, step in zip("XYZ", steps, strict=False)
    }
    known = ax.pattern(names) if len(names) == node.ndim else ""
    return Source(LazyArray(name, node.shape, node.dtype, node.__getitem__), name, known, calibration)
