"""OME-Zarr images at full resolution, their labels, wells and plates; and plain zarr arrays."""

from collections.abc import Iterator
from functools import partial
from itertools import count, takewhile
from typing import Any

import numpy as np
import zarr

from ...data import axes as ax
from ...data.source import Calibration, Source
from ...data.units import unit_name
from ..lazy import LazyArray
from .series import Request, Series, only


def contents(request: Request) -> list[Series]:
    root: Any = zarr.open(request.path, mode="r")
    if isinstance(root, zarr.Array):
        return only(_array(root, request.name))
    return [
        Series(
            node.path,
            partial(_array if isinstance(node, zarr.Array) else _image, node, request.name),
            _folders(node, request),
        )
        for node in _images(root, request.labels)
    ]


def _about(node: Any) -> Any:
    return node.attrs.get("ome", node.attrs)


def _images(node: Any, labels: bool) -> Iterator[Any]:
    about = _about(node)
    if isinstance(node, zarr.Array):
        inside = None
    elif "multiscales" in about:
        inside = ["labels"] if labels and "labels" in node and _about(node["labels"]).get("labels") else None
    elif "plate" in about:
        inside = [well["path"] for well in about["plate"]["wells"]]
    elif "well" in about:
        inside = [field["path"] for field in about["well"]["images"]]
    elif "bioformats2raw.layout" in about:
        inside = list(takewhile(node.__contains__, map(str, count())))
    else:
        inside = about.get("labels") or sorted(node.keys())
    if inside is None:
        yield node
    for key in inside or ():
        yield from _images(node[key], labels)


def _folders(node: Any, request: Request) -> tuple[Any, ...]:
    """Where the pixels and their description are. Labels that are added later are no change to them."""
    folder = request.path / node.path
    if isinstance(node, zarr.Array):
        return (folder,)
    described = [path for path in (folder / ".zattrs", folder / "zarr.json") if path.exists()]
    return *described, folder / _about(node)["multiscales"][0]["datasets"][0]["path"]


def _array(array: Any, name: str) -> Source:
    names = getattr(array.metadata, "dimension_names", None) or array.attrs.get("_ARRAY_DIMENSIONS", ())
    return Source(LazyArray(name, array.shape, array.dtype, array.__getitem__), name, ax.pattern(names))


def _image(node: Any, name: str) -> Source:
    pyramid = _about(node)["multiscales"][0]
    finest = pyramid["datasets"][0]
    axes = [{"name": a} if isinstance(a, str) else a for a in pyramid.get("axes", "tczyx")]
    steps, origin = np.ones(len(axes)), np.zeros(len(axes))
    for move in (*finest.get("coordinateTransformations", ()), *pyramid.get("coordinateTransformations", ())):
        steps *= move.get("scale", 1)
        origin = origin * move.get("scale", 1) + move.get("translation", 0)
    known = ax.pattern([a["type"] if a.get("type") in ("time", "channel") else a["name"] for a in axes])
    calibration: Calibration = {i: (float(steps[i]), unit_name(a.get("unit"))) for i, a in enumerate(axes)}
    data = _array(node[finest["path"]], name).data
    return Source(data, name, known, calibration, origin=dict(zip(known, origin.tolist(), strict=True)))
