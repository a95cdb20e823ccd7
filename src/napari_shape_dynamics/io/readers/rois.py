"""ImageJ's ROIs as labels. They have no picture of their own, so they take the shape of the movie."""

import re
from collections import Counter, defaultdict
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from roifile import ROI_TYPE, ImagejRoi

from ...data import axes as ax
from ...data.geometry import Geometry
from ...data.source import Source
from ...errors import InputError
from ..lazy import LazyArray
from .series import Request, Series, in_order, only

AREAS = (ROI_TYPE.POLYGON, ROI_TYPE.RECT, ROI_TYPE.OVAL, ROI_TYPE.FREEHAND, ROI_TYPE.TRACED)
# The ROI Manager's own names: the slice if there is a stack, then y and x.
AUTOMATIC = re.compile(r"(?:(\d+)-)?\d{4,}-\d{4,}(?:-\d{1,3})?")
# ImageJ fills a pixel whose centre is inside. This decides those whose centre lies on the outline.
NUDGE = 1e-4


def contents(request: Request, entries: list[Any] | None = None) -> list[Series]:
    if not request.labels:
        raise InputError(f"{request.name!r} holds ImageJ ROIs and no pictures. Give it as seeds or labels.")
    rois = []
    for entry in entries or [request.path]:
        roi = ImagejRoi.frombytes(entry.read_bytes())
        roi.name = roi.name or entry.name[: -len(".roi")]
        if roi.roitype not in AREAS:
            raise InputError(
                f"The ROI {roi.name!r} in {request.name!r} is a line or a point. Outline each object, or "
                "turn the line into an area in ImageJ (Edit > Selection > Line to Area)."
            )
        rois.append(roi)
    depth = max(roi.z_position for roi in rois) if any(roi.t_position for roi in rois) else 1
    size = (*[depth] * (depth > 1), max(roi.bottom for roi in rois), max(roi.right for roi in rois))
    alone = _drawn(rois, request.name, None, size, 1)
    return only(replace(alone, place=partial(_on_movie, rois, request.name)))


def _on_movie(rois: list[ImagejRoi], name: str, movie: Geometry) -> Source:
    channels = 1 if movie.axes.endswith("C") else ax.sizes(movie.axes, movie.source_shape)["C"]
    return _drawn(rois, name, len(movie), movie.shape, channels)


def _drawn(rois: list[ImagejRoi], name: str, length: int | None, shape: ax.Shape, channels: int) -> Source:
    depth = shape[0] if len(shape) == 3 else 1
    places = [_place(roi, depth, channels) for roi in rois]
    if length == 1 and len({t for t, _ in places}) == 1:  # given as the seeds of one frame
        places = [(0, z) for _, z in places]
    length = length or max(places)[0] + 1
    frames = defaultdict(list)
    for roi, (t, z), label in zip(rois, places, _ids(rois, places), strict=True):
        if t >= length or z >= depth or roi.top >= shape[-2] or roi.left >= shape[-1]:
            raise InputError(
                f"The ROI {roi.name!r} in {name!r} lies outside the movie, which has {length} frames of "
                f"shape {shape}. Pick the ROIs that were drawn on this movie."
            )
        frames[t].append((roi, z, label))
    dtype = np.min_scalar_type(max(label for own in frames.values() for *_, label in own))

    def read(t: int) -> np.ndarray:
        frame = np.zeros((depth, *shape[-2:]), dtype)
        # An object inside another stays visible.
        for roi, z, label in sorted(
            frames[t], key=lambda own: (own[0].top - own[0].bottom) * (own[0].right - own[0].left)
        ):
            top, left = max(roi.top, 0), max(roi.left, 0)
            window = frame[z, top : max(roi.bottom + 1, 0), left : max(roi.right + 1, 0)]
            window[_filled(roi, top, left, window.shape)] = label
        return frame

    return Source(
        LazyArray.of_blocks(name, in_order((length,)), shape, dtype, read), name, "T" + "ZYX"[-len(shape) :]
    )


def _place(roi: ImagejRoi, depth: int, channels: int) -> tuple[int, int]:
    """The frame and the plane, from 0. ImageJ calls the frames of a plain stack slices."""
    if roi.t_position or roi.z_position:
        t, z = max(roi.t_position - 1, 0), max(roi.z_position - 1, 0)
        return (t, z) if depth > 1 else (t or z, 0)
    named = AUTOMATIC.fullmatch(roi.name)
    return divmod(max((roi.position or int(named and named[1] or 0)) - 1, 0) // channels, depth)


def _ids(rois: list[ImagejRoi], places: list[tuple[int, int]]) -> list[int]:
    """ROIs are one object if they share our `label7-` or a name.

    Any other continues the nearest earlier one whose name differs from its own in numbers only.
    """
    from scipy.optimize import linear_sum_assignment
    from scipy.spatial.distance import cdist

    ours = [re.match(r"label([1-9]\d*)-frame", roi.name) for roi in rois]
    ids = {index: int(match[1]) for index, match in enumerate(ours) if match}
    # ImageJ adds -1, -2 and so on to a name that it has already.
    words = ["" if AUTOMATIC.fullmatch(roi.name) else re.sub(r"-\d+$", "", roi.name) for roi in rois]
    twice = {word for (word, _), n in Counter(zip(words, places, strict=True)).items() if n > 1}
    shared = [word for word, n in Counter(words).items() if n > 1 and word and word not in twice]
    taken = max(ids.values(), default=0)
    named = {word: taken + n for n, word in enumerate(shared, 1)} if len(ids) < len(rois) else {}
    ids = {index: named[word] for index, word in enumerate(words) if word in named} | ids
    taken, pictures = max(ids.values(), default=0), defaultdict(list)
    for index in sorted(set(range(len(rois))) - set(ids)):
        pictures[places[index], re.sub(r"[\W\d_]", "", words[index])].append(index)
    latest: dict[str, dict[int, tuple[float, float]]] = defaultdict(dict)
    for (_, letters), own in sorted(pictures.items()):
        last = latest[letters]
        centres = [((rois[i].top + rois[i].bottom) / 2, (rois[i].left + rois[i].right) / 2) for i in own]
        rows, columns = linear_sum_assignment(
            cdist(centres, np.reshape([*last.values()], (-1, 2)), "sqeuclidean")
        )
        earlier = dict(zip(rows.tolist(), np.array([*last], int)[columns].tolist(), strict=True))
        for row, index in enumerate(own):
            ids[index] = earlier.get(row) or (taken := taken + 1)
            last[ids[index]] = centres[row]
    return [ids[index] for index in range(len(rois))]


def _filled(roi: ImagejRoi, top: int, left: int, shape: ax.Shape) -> np.ndarray:
    """The ROI's pixels in a window of this shape, whose first pixel is at `top` and `left`."""
    from skimage.measure import grid_points_in_poly

    if roi.roitype == ROI_TYPE.OVAL:
        y, x = np.ogrid[top : top + shape[0], left : left + shape[1]]
        down = (2 * y + 1 - roi.top - roi.bottom) / (roi.bottom - roi.top)
        return down**2 + ((2 * x + 1 - roi.left - roi.right) / (roi.right - roi.left)) ** 2 < 1
    inside = np.zeros(shape, bool)
    for ring in roi.coordinates(multi=True):
        inside ^= grid_points_in_poly(shape, ring[:, ::-1] - np.add((top, left), 0.5 + NUDGE))
    return inside
