"""Leica's LIF. Each image, and each tile or position of one, is a series."""

from functools import partial
from typing import Any

import liffile
import numpy as np

from ...data.source import Calibration, Source
from ..lazy import LazyArray
from .series import Request, Series, first_planes, in_order, positions


def contents(request: Request) -> list[Series]:
    file = request.stack.enter_context(liffile.LifFile(request.path))
    found = []
    for image in file.images:
        if image.is_flim or not {"Y", "X"} <= set(image.sizes):
            continue
        outer = {axis: n for axis, n in image.sizes.items() if axis not in image.frames.frame_dims}
        apart = [axis for axis in outer if axis not in ("T", "Z", "Y", "X", "C")]
        tiles = list(positions(list(outer), in_order(tuple(outer.values())), apart))
        for number, tile in enumerate(tiles):
            name = f"{image.path} {number}" if len(tiles) > 1 else image.path
            found.append(Series(name, partial(_source, image, outer, *tile, request)))
    return found


def _source(
    image: Any, outer: dict[str, int], axes: list[str], numbers: np.ndarray, request: Request
) -> Source:
    if image.memory_block.offset + image.memory_block.size > request.path.stat().st_size:
        raise ValueError("it ends before its last frame")

    def read(number: int) -> np.ndarray:
        at = {}
        for axis in reversed(outer):
            number, at[axis] = divmod(number, outer[axis])
        return image.frame(**at)

    data = LazyArray.of_blocks(request.name, numbers, image.frames.frame_shape, image.dtype, read)
    steps = {
        axis: abs(along[1] - along[0]) for axis, along in image.coords.items() if axis in ("T", "Z", "Y", "X")
    }
    calibration: Calibration = {
        axis: (float(f"{step:.7g}"), "second") if axis == "T" else (float(f"{step * 1e6:.7g}"), "micrometer")
        for axis, step in steps.items()
    }
    stamps, times = image.timestamps, None
    if stamps is not None and len(stamps) == len(image.frames):
        times = (stamps - stamps[0])[first_planes(axes, numbers)] / np.timedelta64(1, "s")
        calibration.setdefault("T", (0, "second"))
    known = "".join([*axes, *image.frames.frame_dims]).replace("S", "C")
    return Source(data, request.name, known, calibration, times=times)
