"""Zeiss's CZI. Each scene is a series, with its tiles put together as ZEN shows them."""

from collections import defaultdict
from functools import partial
from typing import Any
from xml.etree import ElementTree

import czifile
import imagecodecs
import numpy as np

from ...data.source import Calibration, Source
from ..lazy import LazyArray
from .series import Request, Series, in_order

ZSTD, ZSTD_WITH_HEADER = 5, 6


def contents(request: Request) -> list[Series]:
    file = request.stack.enter_context(czifile.CziFile(str(request.path)))
    if (
        not 0
        < max(file.header.directory_position, file.header.metadata_position)
        < request.path.stat().st_size
    ):
        raise ValueError("it ends before its last frame")
    scenes = defaultdict(list)
    for tile in file.filtered_subblock_directory:
        if tile.stored_shape[-2] >= tile.shape[-2]:  # the others belong to the pyramid
            # Views, rotations, illuminations and phases are separate movies too.
            scenes[tuple((axis, at) for axis, at in _start(tile).items() if axis not in "TCZYX0")].append(
                tile
            )
    about = ElementTree.fromstring(file.metadata())
    names = {
        int(scene.get("Index", 0)): scene.get("Name", "") for scene in about.iterfind(".//S/Scenes/Scene")
    }
    return [
        Series(names.get(dict(key).get("S", 0), ""), partial(_source, file, about, scenes[key], request.name))
        for key in sorted(scenes)
    ]


def _start(tile: Any) -> dict[str, int]:
    return dict(zip(tile.axes, tile.start, strict=True))


def _source(file: Any, about: Any, tiles: list[Any], name: str) -> Source:
    starts = np.array([[_start(tile).get(axis, 0) for axis in "TCZYX"] for tile in tiles])
    extents = np.array(
        [[dict(zip(tile.axes, tile.shape, strict=True)).get(a, 1) for a in "TCZYX"] for tile in tiles]
    )
    if extents[:, :3].max() > 1:
        raise ValueError("its blocks span several planes, as in line scans, which cannot be read")
    first = int(starts[:, 0].min())
    starts -= starts.min(axis=0)
    sizes = tuple((starts + extents).max(axis=0).tolist())
    numbers, planes = in_order(sizes[:3]), defaultdict(list)
    for tile, (t, c, z, y, x), (*_, height, width) in zip(
        tiles, starts.tolist(), extents.tolist(), strict=True
    ):
        planes[int(numbers[t, c, z])].append((tile, np.s_[y : y + height, x : x + width]))
    samples = max(tile.shape[-1] for tile in tiles)
    dtype = np.result_type(*{np.dtype(tile.dtype).base for tile in tiles})
    block = (*sizes[3:], samples)

    def read(number: int) -> np.ndarray:
        parts = [(_pixels(tile), box) for tile, box in planes[number]]
        if len(parts) == 1 and parts[0][0].shape == block:
            return parts[0][0]
        plane = np.zeros(block, dtype)
        for pixels, box in parts:
            plane[box] = pixels
        return plane

    if samples > 1 and sizes[1] > 1:
        raise ValueError("it has several colour channels of three colours each. Export one of them")
    axes = "".join(axis for axis, n in zip("TCZ", sizes, strict=False) if n > 1)
    data = LazyArray.of_blocks(name, numbers.squeeze(), block if samples > 1 else block[:2], dtype, read)
    calibration: Calibration = {
        str(item.get("Id")): (float(f"{float(item.findtext('Value') or 0) * 1e6:.7g}"), "micrometer")
        for item in about.iterfind(".//Scaling/Items/Distance")
    }
    calibration["T"] = float(about.findtext(".//Dimensions/T/Positions/Interval/Increment") or 0), "second"
    attached = file.attachment_directory if file.header.attachment_directory_position else ()
    stamps = [entry.data_segment().data() for entry in attached if entry.content_file_type == "CZTIMS"]
    times = np.array(stamps[0][first : first + sizes[0]]) if stamps else None
    return Source(data, name, axes + "YX" + "C" * (samples > 1), calibration, times=times)


def _pixels(tile: Any) -> np.ndarray:
    """(Y, X, samples). This release of czifile predates Zstandard, with which ZEN now saves by default."""
    block, shape = tile.data_segment(), tile.shape[-3:]
    if tile.compression not in (ZSTD, ZSTD_WITH_HEADER):
        return block.data().reshape(shape)
    packed = block.data(raw=True)
    header = packed[: packed[0]] if tile.compression == ZSTD_WITH_HEADER else b""
    values = np.frombuffer(imagecodecs.zstd_decode(packed[len(header) :]), np.uint8)
    if header[1:] == b"\1\1":  # all the low bytes come before all the high ones
        values = np.stack(np.split(values, 2), axis=1)
    return values.view(np.dtype(tile.dtype).base).reshape(shape)[..., ::-1]
