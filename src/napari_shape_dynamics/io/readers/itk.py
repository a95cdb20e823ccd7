"""NRRD and MetaImage, as 3D Slicer and ITK write them, with their axes reversed as for NIfTI."""

import bz2
import gzip
import math
import shutil
import tempfile
from functools import cache, partial
from pathlib import Path
from typing import Any

import nrrd
import numpy as np

from ...data.source import Calibration, Source
from ...data.units import MICROMETRES, SECONDS, unit_name
from ..lazy import Index, LazyArray
from ..names import has_suffix
from .nifti import patient_affine
from .series import Request, Series, only

UNPACKERS: dict[str, Any] = {"gzip": gzip.open, "gz": gzip.open, "bzip2": bz2.open, "bz2": bz2.open}
PATIENT_SPACES = {"right-anterior-superior": "RAS", "left-anterior-superior": "LAS"}
PATIENT_SPACES |= {"left-posterior-superior": "LPS", "ras": "RAS", "las": "LAS", "lps": "LPS"}
SPATIAL_KINDS = ("domain", "space", "???", "none")


def contents(request: Request) -> list[Series]:
    """The pixels follow the header, or are in a file that it names."""
    if has_suffix(request.path, (".nrrd", ".nhdr")):
        with request.path.open("rb") as file:
            header, start = nrrd.read_header(file), file.tell()
        detached = header.get("data file") or header.get("datafile")
        path = request.path.parent / (detached or request.path.name)
        source = partial(_nrrd, request, header, path, 0 if detached else start)
    else:
        header = _metaimage_header(request)
        path, source = request.path.parent / header["ElementDataFile"], partial(_metaimage, request, header)
    return only(source, [own for own in dict.fromkeys([request.path, path]) if own.is_file()])


def _nrrd(request: Request, header: Any, path: Path, start: int) -> Source:
    count = header["dimension"]
    directions = np.asarray(header.get("space directions", np.full((count, 3), np.nan)), float)
    spatial = np.isfinite(directions).all(axis=1)
    steps = np.where(spatial, np.linalg.norm(directions, axis=1), header.get("spacings", np.nan))
    kinds = [kind.lower() for kind in header.get("kinds", ["domain"] * count)]
    # In 3D Slicer a list is the frames of a sequence, or the layers of a segmentation.
    space, timed = iter("XYZT"), ("time",) if "Segment0_ID" in header else ("time", "list")
    known = "".join(next(space) if kind in SPATIAL_KINDS else "T" if kind in timed else "C" for kind in kinds)
    if "T" not in known:
        known = known.replace("Z", "?")  # a third axis with no fourth may be time
    # An anatomical space is in millimetres unless the file says otherwise.
    letters = PATIENT_SPACES.get(header.get("space", "").lower().removesuffix("-time"), "")
    length = unit_name(header.get("space units", ["mm" if letters else ""])[0])
    units = [unit_name(unit) or length for unit in header.get("units", [""] * count)]
    calibration: Calibration = {}
    for letter, step, unit in zip(known, steps.tolist(), units, strict=True):
        if letter == "T":
            calibration["T"] = step, unit if unit in SECONDS else None
        elif letter != "C":
            calibration[letter.replace("?", "Z")] = (
                float(f"{step:.10g}"),
                unit if unit in MICROMETRES else None,
            )
    affine = None
    if letters and spatial[:3].sum() == 3 == spatial.sum() == directions.shape[1]:
        affine = patient_affine(directions[:3], header.get("space origin", np.zeros(3)), letters)
    data = _nrrd_pixels(request, header, path, start)
    return Source(data, request.name, known[::-1], calibration, affine=affine)


def _nrrd_pixels(request: Request, header: Any, path: Path, start: int) -> LazyArray:
    """pynrrd reads all or nothing, so plain data is mapped, and packed data is first unpacked to disk."""
    encoding, shape = header["encoding"], tuple(header["sizes"][::-1].tolist())
    dtype = nrrd.reader._determine_datatype(header)
    skips = any(header.get(key) for key in ("line skip", "lineskip", "byte skip", "byteskip"))
    if skips or encoding not in ("raw", *UNPACKERS):
        pixels = nrrd.read(str(request.path), index_order="C")[0]
        return LazyArray(request.name, shape, dtype, pixels.__getitem__)
    file: Any = request.stack.enter_context(path.open("rb"))
    if encoding in UNPACKERS:
        file.seek(start)
        packed, file, start = file, request.stack.enter_context(tempfile.TemporaryFile()), 0  # noqa: SIM115
        with UNPACKERS[encoding](packed) as stream:
            shutil.copyfileobj(stream, file)
    if file.seek(0, 2) < start + math.prod(shape) * dtype.itemsize:
        raise ValueError("it ends before its last frame")
    mapped = np.memmap(file, dtype, "r", start, shape)
    return LazyArray(request.name, shape, dtype, lambda index: np.array(mapped[index]))


def _metaimage(request: Request, header: dict[str, str]) -> Source:
    import SimpleITK

    reader = SimpleITK.ImageFileReader()
    reader.SetImageIO("MetaImageIO")
    reader.SetFileName(str(request.path))
    reader.ReadImageInformation()
    sizes, steps, channels = reader.GetSize(), reader.GetSpacing(), reader.GetNumberOfComponents()
    # ITK cannot read part of a compressed file.
    whole = cache(lambda: SimpleITK.GetArrayFromImage(reader.Execute()))

    def fetch(index: Index) -> np.ndarray:
        if header.get("CompressedData", "").lower() == "true":
            return whole()[index].copy()
        outer = list(zip(index, sizes[::-1], strict=False))
        reader.SetExtractIndex([0 if isinstance(at, slice) else at for at, _ in outer[::-1]])
        reader.SetExtractSize([n if isinstance(at, slice) else 1 for at, n in outer[::-1]])
        return SimpleITK.GetArrayFromImage(reader.Execute())[
            tuple(at if isinstance(at, slice) else 0 for at in index)
        ]

    shape = (*sizes[::-1], *[channels] * (channels > 1))
    last = fetch(tuple(n - 1 for n in shape))  # fails if the file is cut short
    # The format has no units. Lengths are in millimetres by ITK's convention, unless they are its default.
    unit = None if set(steps[:2]) == {1.0} else "millimeter"
    calibration: Calibration = {
        a: (float(f"{step:.7g}"), unit) for a, step in zip("XYZ", steps, strict=False)
    }
    affine = None
    if len(sizes) > 2 and channels == 1:
        directions = np.reshape(reader.GetDirection(), (len(sizes), -1))[:3, :3] * steps[:3]
        affine = patient_affine(directions.T, np.array(reader.GetOrigin()[:3]))
    known = ("?YX" if len(sizes) == 3 else "CTZYX"[-len(sizes) :]) + "C" * (channels > 1)
    data = LazyArray(request.name, shape, last.dtype, fetch)
    return Source(data, request.name, known, calibration, affine=affine)


def _metaimage_header(request: Request) -> dict[str, str]:
    """SimpleITK does not tell how or where the pixels are stored. The header's last line is the latter."""
    header = {}
    with request.path.open("rb") as file:
        while "ElementDataFile" not in header:
            key, _, value = next(file).decode(errors="replace").partition("=")
            header[key.strip()] = value.strip()
    return header
