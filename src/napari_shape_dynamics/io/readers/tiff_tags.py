"""The pixel size and the frame times that each kind of TIFF records."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any
from xml.etree import ElementTree

import numpy as np

from ...data.source import Calibration, Source
from ...data.units import MICROMETRES, SECONDS, unit_name

# Micrometres in each value of the ResolutionUnit tag. Inches are left out: they give a printing size.
METRIC_UNITS = {3: 1e4, 4: 1e3, 5: 1.0}
# What programs fill in for a picture that has no real size. Others then convert it to their own units.
PRINTING_DPI, DPI_TOLERANCE = (72, 96, 150, 300, 600), 2e-3

Timed = tuple[Calibration, np.ndarray | None]


class OmeImages:
    """The images of a file's OME-XML; none if it has none."""

    def __init__(self, tiff: Any) -> None:
        self.images = (
            ElementTree.fromstring(tiff.ome_metadata).findall("{*}Image") if tiff.ome_metadata else []
        )

    def name(self, number: int) -> str:
        if number >= len(self.images):
            return ""
        stage = self.images[number].find("{*}StageLabel")
        return (self.images[number] if stage is None else stage).get("Name", "")

    def calibration(self, number: int) -> Timed:
        (pixels,) = self.images[min(number, len(self.images) - 1)].findall("{*}Pixels")
        keys = {"T": "TimeIncrement"} | {a: f"PhysicalSize{a}" for a in "ZYX"}
        found: Calibration = {
            a: (float(pixels.get(key, 0)), unit_name(pixels.get(f"{key}Unit", "s" if a == "T" else "µm")))
            for a, key in keys.items()
        }
        starts: dict[int, float] = {}
        for plane in pixels.iterfind("{*}Plane[@DeltaT]"):
            factor = SECONDS.get(unit_name(plane.get("DeltaTUnit", "s")) or "", np.nan)
            t, seconds = int(plane.get("TheT", 0)), float(plane.attrib["DeltaT"]) * factor
            starts[t] = min(seconds, starts.get(t, seconds))
        return found, np.array([starts[t] for t in sorted(starts)]) / SECONDS.get(found["T"][1] or "", np.nan)


def calibrated(opened: Callable[[], Source], tiff: Any, series: Any, ome: OmeImages, image: int) -> Source:
    """The source that `opened` gives, with the calibration of this series, which is `image` in `ome`."""
    if ome.images:
        found, times = ome.calibration(image)
    elif tiff.is_lsm:
        found, times = _lsm(tiff.lsm_metadata)
    elif tiff.is_stk:
        found, times = _stk(tiff.stk_metadata)
    elif tiff.is_metaseries:
        found, times = _metaseries(tiff.metaseries_metadata.get("PlaneInfo", {})), None
    else:
        found, times = _imagej(tiff.imagej_metadata or {}, series.keyframe), None
    source, (step, unit) = opened(), found.get("X", (0, None))
    dpi = MICROMETRES["inch"] / (step * MICROMETRES[unit]) if step and unit in MICROMETRES else 0
    if any(abs(dpi / usual - 1) < DPI_TOLERANCE for usual in PRINTING_DPI):
        note = f"Its pixel size is a printer's {dpi:.0f} dpi, so lengths are in pixels."
        source, found = replace(source, notes=(note,)), {"T": found.get("T", (0, None))}
    return replace(source, calibration=found, times=times)


def _lsm(about: dict[str, Any]) -> Timed:
    found: Calibration = {a: (float(f"{about[f'VoxelSize{a}'] * 1e6:.7g}"), "micrometer") for a in "XYZ"}
    return found | {"T": (float(about.get("TimeIntervall", 0)), "second")}, about.get("TimeStamps")


def _stk(about: dict[str, Any]) -> Timed:
    found: Calibration = {"T": (0, "second")}
    if about.get("SpatialCalibration"):
        unit = unit_name(about.get("CalibrationUnits"))
        found |= {a: (float(about.get(f"{a}Calibration", 0)), unit) for a in "XY"}
        found["Z"] = abs(float(np.median(about.get("ZDistance", 0)))), unit
    dates = about.get("DatetimeCreated")
    return found, None if dates is None else (dates - dates[0]) / np.timedelta64(1, "s")


def _metaseries(about: dict[str, Any]) -> Calibration:
    unit = unit_name(about.get("spatial-calibration-units"))
    axes = "XY" if about.get("spatial-calibration-state") else ""
    return {a: (float(about.get(f"spatial-calibration-{a.lower()}", 0)), unit) for a in axes}


def _imagej(about: dict[str, Any], page: Any) -> Calibration:
    """Also for a plain TIFF, which has the resolution tags alone."""
    found, densities, unit = Calibration(), page.resolution, unit_name(about.get("unit"))
    if not unit and (micrometres := METRIC_UNITS.get(page.resolutionunit)):
        densities, unit = [density / micrometres for density in densities], "micrometer"
    if unit:
        for a, density in zip("XY", densities, strict=True):
            step = float(f"{1 / density:.6g}") if density else 0  # the tag holds a rounded fraction
            found[a] = step, unit_name(about.get(f"{a.lower()}unit")) or unit
        found["Z"] = abs(about.get("spacing", 0)), unit_name(about.get("zunit")) or unit
    elif all(densities):
        found["Y"] = float(f"{densities[0] / densities[1]:.6g}"), None  # pixels need not be square
    if "finterval" in about:
        found["T"] = about["finterval"], unit_name(about.get("tunit", "sec"))
    return found
