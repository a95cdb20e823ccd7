"""NIfTI, with its axes reversed from the file's (X, Y, Z, T)."""

from functools import partial
from typing import Any

import nibabel

from ...data.source import Calibration, Source
from ...data.units import unit_name
from ..lazy import LazyArray
from .series import Request, Series, only


def contents(request: Request) -> list[Series]:
    return only(partial(_source, request))


def _source(request: Request) -> Source:
    """A third axis with no fourth may be time, but its step is a distance and gives no frame interval."""
    image: Any = nibabel.load(request.path, mmap=False, keep_file_open=True)
    stored, shape, header = image.dataobj, image.shape[::-1], image.header
    length, duration = map(unit_name, header.get_xyzt_units())
    # The header holds single precision, in which 0.3 would come back as 0.30000001.
    steps = [float(str(step)) for step in header.get_zooms()]
    units = length, length, length, duration
    calibration: Calibration = dict(zip("XYZT", zip(steps, units, strict=False), strict=False))
    last = stored[tuple(slice(-1, None) for _ in shape)]  # fails if the file is cut short
    data = LazyArray(request.name, shape, last.dtype, lambda index: stored[index[::-1]].T)
    known = "?YX" if len(shape) == 3 else "CTZYX"[-len(shape) :]
    affine = image.affine if header["sform_code"] or header["qform_code"] else None
    return Source(data, request.name, known, calibration, affine=affine)


def patient_affine(directions: Any, origin: Any, space: str = "LPS") -> Any:
    """NIfTI's affine, from the step that each voxel axis takes in `space`. ITK and DICOM use LPS."""
    signs = [1 if letter in "RAS" else -1 for letter in space]
    return nibabel.affines.from_matvec((directions * signs).T, origin * signs)
