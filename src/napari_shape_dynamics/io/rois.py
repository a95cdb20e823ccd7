"""Outlines out as an ImageJ ROI set."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import numpy as np

from ..data.patch import Box
from ..storage.atomic import PathLike, atomic

if TYPE_CHECKING:
    from ..results.result import Result

# The path operations of a composite ROI.
MOVE, LINE, CLOSE = 0, 1, 4


def write_rois(result: "Result", path: PathLike, *, overwrite: bool = False) -> None:
    """A zip for the ROI Manager, with a ROI for each object in each plane of each frame.

    Outlines run along the pixels' edges, so filling one gives the object's pixels, holes and all.
    """
    import roifile

    with atomic(path, overwrite=overwrite) as draft:
        roifile.roiwrite(draft, _rois(result), mode="w")


def _rois(result: "Result") -> Iterator[Any]:
    for t in range(len(result.movie)):
        drawn = result.draw(t)
        for label, outline in sorted(result.at(t).items()):
            box, name = outline.patch.box, f"label{label}-frame{t}"
            own = drawn[box] == label
            for z, plane in enumerate(own, box[0].start) if own.ndim == 3 else [(None, own)]:
                if plane.any():
                    roi = _roi(borders(plane, box))
                    if z is None:
                        # With a t_position too, ImageJ would not find the frame in a plain stack.
                        roi.name, roi.position = name, t + 1
                    else:
                        roi.name, roi.z_position, roi.t_position = f"{name}-plane{z}", z + 1, t + 1
                    yield roi


def borders(mask: np.ndarray, box: Box) -> list[np.ndarray]:
    """The borders of the parts and holes of a plane of `box`, as (x, y) of pixel corners."""
    import cv2

    # OpenCV traces pixel centres. At twice the size each centre is nearest to one corner of the original.
    doubled = mask.repeat(2, axis=0).repeat(2, axis=1).astype(np.uint8)
    contours, _ = cv2.findContours(doubled, cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)
    rings = [(contour[:, 0] + 1) // 2 + (box[-1].start, box[-2].start) for contour in contours]
    return [ring[(ring != np.roll(ring, 1, axis=0)).any(axis=1)] for ring in rings]


def _roi(rings: list[np.ndarray]) -> Any:
    from roifile import ROI_TYPE, ImagejRoi

    corners = np.concatenate(rings)
    (left, top), (right, bottom) = corners.min(axis=0).tolist(), corners.max(axis=0).tolist()
    roi = ImagejRoi(roitype=ROI_TYPE.TRACED, left=left, top=top, right=right, bottom=bottom)
    if len(rings) == 1:
        roi.integer_coordinates, roi.n_coordinates = corners - (left, top), len(corners)
        return roi
    steps = [np.column_stack([[MOVE] + [LINE] * (len(ring) - 1), ring]) for ring in rings]
    roi.multi_coordinates = np.concatenate([np.append(ring, CLOSE) for ring in steps]).astype(np.float32)
    roi.roitype, roi.shape_roi_size = ROI_TYPE.RECT, len(roi.multi_coordinates)
    return roi
