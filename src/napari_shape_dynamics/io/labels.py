"""Label movies out, a frame at a time, as (T, [Z,] Y, X) with the input's calibration."""

import json
import math
from typing import TYPE_CHECKING, Any

import numpy as np

from ..data.units import SYMBOLS
from ..product import PRODUCT
from ..storage.atomic import PathLike, atomic
from .provenance import provenance

if TYPE_CHECKING:
    from ..results.result import Result

# Labels are long runs of one value, which the fastest level of deflate already packs well.
TIFF_COMPRESSION: dict[str, Any] = {"compression": "zlib", "compressionargs": {"level": 1}}
# Classic TIFF ends at 4 GiB. This leaves room for its tags.
CLASSIC_TIFF_BYTES = 2**32 - 2**28
CHUNK_SIDE = 2048


def write_tiff(result: "Result", path: PathLike, *, overwrite: bool = False) -> None:
    """OME-TIFF; or plain TIFF where ids need 64 bits, which OME does not have."""
    import tifffile

    movie, dtype = result.movie, result.dtype
    shape = (len(movie), *movie.shape)
    about: dict[str, Any] = {"axes": "T" + movie.space_axes, "Description": json.dumps(provenance(result))}
    if movie.unit or set(movie.spacing) != {1.0}:
        for axis, step in zip(movie.space_axes, movie.spacing, strict=True):
            about[f"PhysicalSize{axis}"] = step
            about[f"PhysicalSize{axis}Unit"] = SYMBOLS[movie.unit] if movie.unit else "pixel"
    if movie.interval and movie.time_unit:
        about |= {"TimeIncrement": movie.interval, "TimeIncrementUnit": SYMBOLS[movie.time_unit]}
        if movie.times is not None:
            starts = np.repeat(movie.times, math.prod(shape[1:-2])).tolist()
            about["Plane"] = {"DeltaT": starts, "DeltaTUnit": [SYMBOLS[movie.time_unit]] * len(starts)}
    # Programs that do not read OME, such as ImageJ without Bio-Formats, take the size of a pixel from here.
    density = [1e4 / (step * movie.pixel_um) for step in movie.spacing[:-3:-1]] if movie.pixel_um else None
    planes = (plane for t in range(len(movie)) for plane in result.draw(t).reshape(-1, *shape[-2:]))
    big = math.prod(shape) * dtype.itemsize > CLASSIC_TIFF_BYTES
    with (
        atomic(path, overwrite=overwrite) as draft,
        tifffile.TiffWriter(draft, bigtiff=big, ome=dtype.itemsize < 8) as tiff,
    ):
        tiff.write(
            planes,
            shape=shape,
            dtype=dtype,
            photometric="minisblack",
            metadata=about,
            resolution=(density[0], density[1]) if density else None,
            resolutionunit="centimeter" if density else None,
            maxworkers=1,
            **TIFF_COMPRESSION,
        )


def write_zarr(result: "Result", path: PathLike, *, overwrite: bool = False) -> None:
    """OME-Zarr 0.4, the version that most readers take."""
    import zarr

    movie = result.movie
    axes = [{"name": "t", "type": "time", "unit": movie.time_unit}]
    axes += [{"name": axis.lower(), "type": "space", "unit": movie.unit} for axis in movie.space_axes]
    moves = [{"type": "scale", "scale": [movie.interval or 1.0, *movie.spacing]}]
    moves += [{"type": "translation", "translation": [0.0, *movie.origin]}] if movie.origin else []
    pyramid = {
        "version": "0.4",
        "name": "labels",
        "axes": [{key: value for key, value in axis.items() if value} for axis in axes],
        "datasets": [{"path": "0", "coordinateTransformations": moves}],
    }
    about: Any = {"multiscales": [pyramid], "image-label": {"version": "0.4"}, PRODUCT: provenance(result)}
    with atomic(path, overwrite=overwrite, marker=".zgroup") as draft:
        array = zarr.open_group(
            draft, mode="w", zarr_format=2, attributes=about
        ).create_array(
            "0",
            shape=(len(movie), *movie.shape),
            dtype=result.dtype.name,  # zarr knows only one of NumPy's two 64-bit types
            chunks=(*[1] * (movie.ndim - 1), *(min(n, CHUNK_SIDE) for n in movie.shape[-2:])),
            fill_value=0,
            chunk_key_encoding={"name": "v2", "separator": "/"},
        )
        for t in range(len(movie)):
            array[t] = result.draw(t)
