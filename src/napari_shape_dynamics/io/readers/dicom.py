"""DICOM: a cine loop in one file, or a series with a file for each plane and time."""

from collections import defaultdict
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import imagecodecs
import numpy as np
import pydicom
from pydicom import uid
from pydicom.pixels import apply_color_lut, pixel_array
from pydicom.valuerep import TM

from ...data.source import Calibration, Source
from ...errors import InputError
from ..failures import reading
from ..lazy import LazyArray
from .nifti import patient_affine
from .series import Request, Series, in_order

# pydicom leaves these to plug-ins under the GPL. Hospital archives use them a great deal.
DECODERS: dict[str, Any] = dict.fromkeys(
    [uid.JPEGLossless, uid.JPEGLosslessSV1, uid.JPEGExtended12Bit], imagecodecs.jpeg8_decode
)
DECODERS |= dict.fromkeys(uid.JPEGLSTransferSyntaxes, imagecodecs.jpegls_decode)
CENTIMETRES, TWO_DIMENSIONAL = 3, 1  # the codes of an ultrasound region's unit and format
SAME_SLICE = 2  # decimals of a millimetre


class _Plane(NamedTuple):
    """One picture. `groups` hold its attributes, the most specific first."""

    path: Path
    number: int
    header: Any
    groups: list[Any]

    def get(self, keyword: str, default: Any = None) -> Any:
        values = (group.get(keyword) for group in (*self.groups, self.header))
        return next((value for value in values if value not in (None, "")), default)


def contents(request: Request, files: list[Path] | None = None) -> list[Series]:
    """The series in `files`, or in the one file of the request. Each cine loop is one."""
    found: dict[Any, list[_Plane]] = defaultdict(list)
    for path in files or [request.path]:
        with reading(path if files else request.name):
            header = pydicom.dcmread(path, stop_before_pixels=True)
        planes = _planes(path, header) if "Rows" in header else []
        for plane in planes:
            facing = tuple(np.round(np.array(plane.get("ImageOrientationPatient", ()), float), 3))
            kind = header.get("EchoNumbers"), header.get("ImageType")
            found[path if len(planes) > 1 else header.get("SeriesInstanceUID"), facing, str(kind)].append(
                plane
            )
    return [
        Series(
            str(planes[0].get("SeriesDescription", planes[0].path.name)),
            partial(_source, planes, request.name),
            tuple(dict.fromkeys(plane.path for plane in planes)),
        )
        for planes in found.values()
    ]


def _planes(path: Path, header: Any) -> list[_Plane]:
    def items(groups: Any) -> list[Any]:
        return [item for group in groups for each in group if each.VR == "SQ" for item in each.value]

    shared, own = (
        items(header.get("SharedFunctionalGroupsSequence", ())),
        header.get("PerFrameFunctionalGroupsSequence", []),
    )
    count = len(in_order((int(header.get("NumberOfFrames") or 1),)))
    return [_Plane(path, n, header, items(own[n : n + 1]) + shared) for n in range(count)]


def _source(planes: list[_Plane], name: str) -> Source:
    facing = np.array(planes[0].get("ImageOrientationPatient", (1, 0, 0, 0, 1, 0)), float).reshape(2, 3)
    places = np.array([plane.get("ImagePositionPatient", (0, 0, 0)) for plane in planes], float)
    depths, slices = np.unique((places @ np.cross(*facing)).round(SAME_SLICE), return_inverse=True)
    counts = np.bincount(slices)
    if counts.min() < counts.max():
        raise InputError(
            f"The slices of {name!r} have from {counts.min()} to {counts.max()} frames. Some files are "
            "missing: copy or export the series again."
        )
    seconds = _seconds(planes, slices)
    instances = np.array([int(plane.get("InstanceNumber", 0)) for plane in planes])
    order = np.lexsort((instances, np.zeros(len(planes)) if seconds is None else seconds, slices))
    numbers = order.reshape(len(depths), -1).T
    scales = np.array([(p.get("RescaleSlope", 1), p.get("RescaleIntercept", 0)) for p in planes], np.float32)
    rescale = np.ptp(scales, axis=0).any()  # stored values that each file scales differently do not compare

    def read(number: int) -> np.ndarray:
        with reading(planes[number].path):
            pixels = _pixels(planes[number])
        if (pixels.shape[0], pixels.shape[1]) != (planes[0].header.Rows, planes[0].header.Columns):
            raise ValueError(f"{planes[number].path.name} differs in size from {planes[0].path.name}")
        return pixels.astype(np.float32) * scales[number, 0] + scales[number, 1] if rescale else pixels

    last = read(len(planes) - 1)  # fails if the file is cut short
    calibration, notes = _pixel_size(planes[0])
    gaps = np.diff(depths)
    if len(gaps) and np.ptp(gaps) < gaps.mean() / 10:
        calibration["Z"] = float(f"{gaps.mean():.6g}"), "millimeter"
    affine = None
    if planes[0].get("ImagePositionPatient") and "X" in calibration:
        steps = [[calibration.get(axis, (1, None))[0]] for axis in "XYZ"]
        affine = patient_affine(np.array([*facing, np.cross(*facing)]) * steps, places[numbers[0, 0]])
    calibration["T"] = 0, "second"
    data = LazyArray.of_blocks(name, numbers if len(gaps) else numbers[:, 0], last.shape, last.dtype, read)
    known = "T" + "Z" * (len(gaps) > 0) + "YXC"[: last.ndim]
    times = None if seconds is None else seconds[numbers[:, 0]]
    return Source(data, name, known, calibration, times=times, affine=affine, notes=notes)


def _seconds(planes: list[_Plane], slices: np.ndarray) -> np.ndarray | None:
    """When each plane was taken, by the first kind of time that tells the frames of a slice apart."""
    header = planes[0].header
    if planes[-1].number and not planes[0].get("ImagePositionPatient"):
        if len(steps := np.array(header.get("FrameTimeVector") or (), float, ndmin=1)) == len(planes):
            return steps.cumsum() / 1000
        rate = float(header.get("CineRate") or header.get("RecommendedDisplayFrameRate") or 0)
        if step := float(header.get("FrameTime") or 0) / 1000 or (rate and 1 / rate):
            return step * np.arange(len(planes))
    for keyword in "TriggerTime", "NominalCardiacTriggerDelayTime", "FrameReferenceTime", "AcquisitionTime":
        values = [plane.get(keyword) for plane in planes]
        if None not in values and len(set(zip(slices, values, strict=True))) == len(planes):
            if keyword != "AcquisitionTime":
                return np.array(values, float) / 1000
            return np.array(
                [3600 * t.hour + 60 * t.minute + t.second + t.microsecond / 1e6 for t in map(TM, values)]
            )
    return None


def _pixel_size(plane: _Plane) -> tuple[Calibration, tuple[str, ...]]:
    if steps := plane.get("PixelSpacing"):
        return {"Y": (float(steps[0]), "millimeter"), "X": (float(steps[1]), "millimeter")}, ()
    sizes = {
        (abs(region.PhysicalDeltaY), abs(region.PhysicalDeltaX))
        for region in plane.get("SequenceOfUltrasoundRegions", ())
        if region.get("RegionSpatialFormat") == TWO_DIMENSIONAL
        and region.get("PhysicalUnitsXDirection") == region.get("PhysicalUnitsYDirection") == CENTIMETRES
    }
    if len(sizes) == 1:
        return {axis: (10 * step, "millimeter") for axis, step in zip("YX", sizes.pop(), strict=True)}, ()
    notes = ("Its regions differ in scale, so lengths are in pixels.",) if sizes else ()
    height, width = plane.get("PixelAspectRatio", (1, 1))
    return {"Y": (float(height) / float(width), None)}, notes


def _pixels(plane: _Plane) -> np.ndarray:
    """Grey as it is stored, and colour as RGB."""
    header = plane.header
    if decode := DECODERS.get(header.file_meta.TransferSyntaxUID):
        with plane.path.open("rb") as file:
            pydicom.dcmread(file, stop_before_pixels=True)
            file.seek(12, 1)  # the tag, type and length of the pixel data
            pixels = decode(
                pydicom.encaps.get_frame(
                    file, plane.number, number_of_frames=int(header.get("NumberOfFrames") or 1)
                )
            )
        if header.PixelRepresentation:
            spare = 8 * pixels.itemsize - header.BitsStored
            pixels = pixels.view(f"i{pixels.itemsize}") << spare >> spare
    else:
        deflated = header.file_meta.TransferSyntaxUID == uid.DeflatedExplicitVRLittleEndian
        pixels = pixel_array(pydicom.dcmread(plane.path) if deflated else plane.path, index=plane.number)
    return apply_color_lut(pixels, header) if header.PhotometricInterpretation == "PALETTE COLOR" else pixels
