"""Nikon's ND2. Each stage position is a series."""

import math
from functools import partial
from typing import Any

import nd2
import numpy as np

from ...data.source import Calibration, Source
from ..lazy import LazyArray
from .series import Request, Series, first_planes, in_order, positions


def contents(request: Request) -> list[Series]:
    file = request.stack.enter_context(nd2.ND2File(request.path))
    loops = {axis: n for axis, n in file.sizes.items() if axis not in "CYXS"}
    if next(iter(loops), "") == "T":  # a run that was stopped has fewer frames than were planned
        loops["T"] = min(
            loops["T"], file.attributes.sequenceCount // (math.prod(loops.values()) // loops["T"])
        )
    found = list(positions(list(loops), in_order(tuple(loops.values())), [a for a in loops if a not in "TZ"]))
    points = [
        point.name for loop in file.experiment if loop.type == "XYPosLoop" for point in loop.parameters.points
    ]
    names = points if len(points) == len(found) else [""] * len(found)
    return [
        Series(name or "", partial(_source, file, *position, request.name))
        for name, position in zip(names, found, strict=True)
    ]


def _source(file: Any, axes: list[str], numbers: np.ndarray, name: str) -> Source:
    inner = {axis: n for axis, n in file.sizes.items() if axis in "CYXS"}
    both = "C" in inner and "S" in inner

    def read(number: int) -> np.ndarray:
        frame = file.read_frame(number)  # a view of the mapped file, which must not outlive it
        return np.array(np.moveaxis(frame, -1, 1) if both else frame)

    if both:
        inner["C"] *= inner.pop("S")
    data = LazyArray.of_blocks(name, numbers, tuple(inner.values()), file.dtype, read)
    calibration, times = Calibration(), None
    # Files from before 2010 give no per-channel metadata, and a size of 1 where they have none.
    channels = None if file.is_legacy else file.metadata.channels
    sized = channels[0].volume.axesCalibrated if channels else [step != 1 for step in file.voxel_size()]
    for axis, step, known in zip("XYZ", file.voxel_size(), sized, strict=True):
        if known:
            calibration[axis] = step, "micrometer"
    if channels and "T" in axes:
        stamps = [file.frame_metadata(int(n)).channels[0].time for n in first_planes(axes, numbers)]
        times = np.array([stamp.relativeTimeMs for stamp in stamps]) / 1000
    planned = [loop.parameters.periodMs for loop in file.experiment if loop.type == "TimeLoop"]
    calibration["T"] = sum(planned) / 1000, "second"
    return Source(data, name, "".join([*axes, *inner]).replace("S", "C"), calibration, times=times)
