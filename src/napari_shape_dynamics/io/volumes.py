"""Formats whose libraries slice lazily themselves: OME-Zarr, NIfTI and NumPy."""

from typing import Any

import numpy as np

from ..data import axes as ax
from ..data.source import Calibration, Source
from ..data.units import unit_name
from ..errors import InputError
from .lazy import LazyArray


def open_zarr(path: str, name: str) -> Source:
    """An OME-Zarr image at full resolution, or a plain zarr array."""
    import zarr

    node: Any = zarr.open(path, mode="r")
    if isinstance(node, zarr.Array):
        known = ax.pattern(getattr(node.metadata, "dimension_names", None) or ())
        return Source(LazyArray(name, node.shape, node.dtype, node.__getitem__), name, known)
    if "bioformats2raw.layout" in node.attrs.get("ome", node.attrs) and "1" not in node:
        node = node["0"]
    pyramids = node.attrs.get("ome", node.attrs).get("multiscales")
    if not pyramids:
        raise InputError(
            f"{name!r} is a zarr group and not one image. Give the folder of an image inside it."
        )
    pyramid, finest = pyramids[0], pyramids[0]["datasets"][0]
    array = node[finest["path"]]
    axes = [{"name": a} if isinstance(a, str) else a for a in pyramid.get("axes", "tczyx")]
    steps = np.ones(len(axes))
    for move in (*finest.get("coordinateTransformations", ()), *pyramid.get("coordinateTransformations", ())):
        steps *= move.get("scale", 1)
    known = ax.pattern([a["type"] if a.get("type") in ("time", "channel") else a["name"] for a in axes])
    calibration: Calibration = {i: (float(steps[i]), unit_name(a.get("unit"))) for i, a in enumerate(axes)}
    return Source(LazyArray(name, array.shape, array.dtype, array.__getitem__), name, known, calibration)


def open_nifti(path: str, name: str) -> Source:
    """With its axes reversed, from the file's (X, Y, Z, T). A third axis with no fourth may be time."""
    import nibabel

    image: Any = nibabel.load(path, mmap=False, keep_file_open=True)
    stored, shape = image.dataobj, image.shape[::-1]
    length, duration = map(unit_name, image.header.get_xyzt_units())
    # The header holds single precision, in which 0.3 would come back as 0.30000001.
    steps = [float(str(step)) for step in image.header.get_zooms()]
    units = length, length, length, duration
    calibration: Calibration = dict(zip("XYZT", zip(steps, units, strict=False), strict=False))
    if len(shape) == 3 and duration:
        calibration["T"] = steps[2], duration
    last = stored[tuple(slice(-1, None) for _ in shape)]  # fails if the file is cut short
    data = LazyArray(name, shape, last.dtype, lambda index: stored[index[::-1]].T)
    return Source(data, name, "?YX" if len(shape) == 3 else "CTZYX"[-len(shape) :], calibration)


def open_npy(path: str, name: str) -> Source:
    return Source(np.load(path, mmap_mode="r", allow_pickle=False), name)
