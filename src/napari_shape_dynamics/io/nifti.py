"""Labels out as NIfTI."""

import json
from typing import TYPE_CHECKING, Any

import numpy as np

from ..data.units import MICROMETRES
from ..storage.atomic import PathLike, atomic
from .names import NIFTIS, has_suffix
from .provenance import provenance

if TYPE_CHECKING:
    from ..results.result import Result

NIFTI1_LONGEST_AXIS = 32_767


def write_nifti(result: "Result", path: PathLike, *, overwrite: bool = False) -> None:
    """On the movie's own affine if it has one. The axes are (X, Y, Z, T), or those of a NIfTI movie."""
    import nibabel

    movie = result.movie
    shape = (*movie.shape[::-1], *[1] * (3 - movie.ndim), len(movie))
    if movie.path and has_suffix(movie.path, NIFTIS) and movie.label_axes in ("YX", "TYX", "ZYX"):
        shape = movie.label_shape[::-1]
    header: Any = nibabel.Nifti1Header() if max(shape) <= NIFTI1_LONGEST_AXIS else nibabel.Nifti2Header()
    header.set_data_shape(shape)
    header.set_data_dtype(result.dtype)
    header.set_intent("label")
    # NIfTI has few units, and its readers expect millimetres and seconds.
    factor = movie.pixel_um / MICROMETRES["millimeter"] if movie.pixel_um else 1.0
    affine = np.eye(4) if movie.affine is None else movie.affine.copy()
    if movie.affine is None and movie.origin:
        affine[: movie.ndim, 3] = np.multiply(movie.origin[::-1], factor)
    steps = nibabel.affines.voxel_sizes(affine)[: movie.ndim]
    wanted = np.multiply(movie.spacing[::-1], factor)
    if not np.allclose(steps, wanted, rtol=1e-5, atol=0):  # it had none, or was calibrated anew
        affine[:3, 3] *= factor if movie.affine is not None and np.allclose(steps, movie.spacing[::-1]) else 1
        affine[:3, : movie.ndim] *= wanted / steps
    header.set_qform(affine, "scanner")
    header.set_sform(affine, "scanner")
    header.set_xyzt_units("mm" if movie.unit else None, "sec" if movie.interval_s else None)
    header["pixdim"][4] = movie.interval_s or 1
    header.extensions.append(
        nibabel.nifti1.Nifti1Extension("comment", json.dumps(provenance(result)).encode())
    )
    with atomic(path, overwrite=overwrite) as draft, nibabel.openers.Opener(str(draft), "wb") as file:
        header.write_to(file)
        for t in range(len(movie)):
            file.write(result.draw(t).tobytes())
