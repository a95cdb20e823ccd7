"""TIFF in: plain, ImageJ and OME, a page at a time."""

import math
import struct
import weakref
from typing import IO, Any
from xml.etree import ElementTree

import numpy as np
import tifffile

from ..data.axes import FEW
from ..data.source import Calibration, Source
from ..data.units import MICROMETRES, unit_name
from ..errors import InputError
from .lazy import LazyArray

# Micrometres in each value of the ResolutionUnit tag. Inches are left out: they give a printing size.
METRIC_UNITS = {3: 1e4, 4: 1e3, 5: 1.0}
# What programs fill in for a picture that has no real size, some of them converted to centimetres.
PRINTING_DPI = (72, 96, 150, 300, 600)


def open_tiff(file: str | IO[bytes], name: str) -> Source:
    """The file stays open for as long as the source's data is in use."""
    tiff = tifffile.TiffFile(file)
    try:
        source = _source(tiff, name)
    except BaseException:
        tiff.close()
        raise
    weakref.finalize(source.data, tiff.close)
    return source


def _source(tiff: tifffile.TiffFile, name: str) -> Source:
    _check_whole(tiff)
    own = [s for s in tiff.series if s.keyframe.parent is tiff and not s.keyframe.is_reduced] or tiff.series[
        :1
    ]
    series = own[0]
    if len(own) > 1 and (tiff.is_ome or any(other.shape != series.shape for other in own)):
        shapes = " and ".join(map(str, list(dict.fromkeys(other.shape for other in own))[:2]))
        raise InputError(
            f"{name!r} holds {len(own)} separate images, of shape {shapes}. Save each movie as a file of its "
            "own, with frames of one size."
        )
    shape, block = series.shape, tuple(series.keyframe.shape)
    pages = series.size // math.prod(block)
    # The axes inside a page are the last ones, give or take any of length 1.
    split = next(i for i in range(len(shape) + 1) if math.prod(shape[:i]) == pages)
    start: Any = series.dataoffset
    dtype = np.dtype(series.dtype)
    if start is None and any(page is None for page in series):
        raise ValueError("some of its planes are missing")
    if start is not None and start + series.nbytes > tiff.filehandle.size:
        raise ValueError("it ends before its last frame")

    def read(number: int) -> np.ndarray:
        part, page = divmod(number, pages)
        if start is None or part > 0:
            return own[part].asarray(key=page)
        # Large ImageJ files list only their first page.
        tiff.filehandle.seek(start + page * math.prod(block) * dtype.itemsize)
        return tiff.filehandle.read_array(tiff.byteorder + dtype.char, math.prod(block))

    parts = (len(own),) * (len(own) > 1)  # a file that was appended to frame by frame
    data = LazyArray.of_blocks(name, parts + shape[:split], shape[split:], dtype, read)
    letters = series.axes.replace("S", "?" if "C" in series.axes or series.axes[0] == "S" else "C")
    known = "?" * len(parts) + "".join(a if a in "TZCYX" else "?" for a in letters)
    guess = ""
    if series.kind == "imagej" and "T" not in known:
        # ImageJ calls the pages of any stack slices, and writers fill its other axes by position.
        guess = known.replace("Z", "T") if "C" not in known or data.shape[known.index("C")] <= FEW else ""
        known = "?" * known.index("Y") + known[known.index("Y") :]
    elif "T" not in known and "Z" in known:
        guess, known = known, known.replace("Z", "?")
    return Source(data, name, known, _calibration(tiff, series), guess)


def _check_whole(tiff: tifffile.TiffFile) -> None:
    """tifffile reads what it can of a cut file, which would pass for a shorter movie."""
    file, last = tiff.filehandle, tiff.pages[len(tiff.pages) - 1]
    end = max(map(sum, zip(last.dataoffsets, last.databytecounts, strict=True)))
    file.seek(tiff.pages.next_page_offset or 0)
    (following,) = struct.unpack(tiff.tiff.offsetformat, file.read(tiff.tiff.offsetsize))
    promised = (tiff.imagej_metadata or {}).get("images", 1)
    if end > file.size or following or tiff.series[0].size < promised * last.size:
        raise ValueError("it ends before its last frame")


def _calibration(tiff: tifffile.TiffFile, series: Any) -> Calibration:
    if tiff.ome_metadata:
        images = ElementTree.fromstring(tiff.ome_metadata).findall("{*}Image/{*}Pixels")
        pixels = images[min(tiff.series.index(series), len(images) - 1)].attrib
        keys = {"T": "TimeIncrement"} | {a: f"PhysicalSize{a}" for a in "ZYX"}
        return {
            a: (float(pixels[key]), unit_name(pixels.get(f"{key}Unit", "s" if a == "T" else "µm")))
            for a, key in keys.items()
            if key in pixels
        }
    about, found = tiff.imagej_metadata or {}, Calibration()
    densities, unit = series.keyframe.resolution, unit_name(about.get("unit"))
    if not unit and (micrometres := METRIC_UNITS.get(series.keyframe.resolutionunit)):
        densities = [density / micrometres for density in densities]
        unit = None if round(densities[0] * MICROMETRES["inch"]) in PRINTING_DPI else "micrometer"
    if unit:
        for a, density in zip("XY", densities, strict=True):
            step = float(f"{1 / density:.6g}") if density else 0  # the tag holds a rounded fraction
            found[a] = step, unit_name(about.get(f"{a.lower()}unit")) or unit
        found["Z"] = abs(about.get("spacing", 1.0)), unit_name(about.get("zunit")) or unit
    if "finterval" in about:
        found["T"] = about["finterval"], unit_name(about.get("tunit", "sec"))
    return found
