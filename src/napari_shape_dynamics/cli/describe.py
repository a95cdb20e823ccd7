"""A movie, model or result file in a few lines."""

from collections import Counter
from pathlib import Path

from .. import io
from ..data.geometry import Geometry
from ..data.movie import as_movie
from ..io.names import has_suffix
from ..io.results import saved_header


def describe(path: Path, series: str | None = None) -> str:
    kind = io.archive_kind(path)
    if kind == "result":
        return _result(path)
    if kind or has_suffix(path, ".npz"):
        from ..model import load_model

        model = load_model(path)
        return f"Model of {model.ndim}D shapes, fingerprint {model.fingerprint}\n{model.describe()}"
    try:
        source = io.open_file(path, series=series)
    except io.SeveralSeries as several:
        listed = (f"  {number}: {name}" for number, name in enumerate(several.names))
        return "\n".join([f"Series in {path}:", *listed, "Pick one with --series."])
    movie = as_movie(source, ndim=None if source.guess or "Z" in source.known else 2)
    lines = [*_geometry(movie), f"Channels: {movie.channels}", f"Type: {movie.frame(0).dtype}"]
    if len(source.readings) > 1:
        lines.append("The file does not settle its axes. Labels or a model can, and --axes overrides them.")
    return "\n".join(lines)


def _geometry(movie: Geometry) -> list[str]:
    size = " x ".join(f"{step:g}" for step in movie.spacing)
    interval = f"{movie.interval:g} {movie.time_unit}" if movie.interval else "unknown"
    uneven = "" if movie.times is None else f" (uneven: the last frame is at {movie.times[-1]:g})"
    return [
        f"Movie: {movie.path or movie.name}" + ("" if movie.series is None else f", series {movie.series}"),
        f"Axes: {movie.axes} {movie.source_shape}",
        f"Frames: {len(movie)}",
        f"Pixel size: {size} {movie.unit or '(no unit)'}",
        f"Frame interval: {interval}{uneven}",
        *movie.notes,
    ]


def _result(path: Path) -> str:
    result, version = io.load_result(path), saved_header(path).get("version")
    statuses = Counter(outline.status for track in result.outlines.values() for outline in track.values())
    return "\n".join(
        [
            f"Result saved by version {version}{'' if result.complete else ', unfinished'}",
            *_geometry(result.movie),
            f"Objects: {len(result.outlines)}",
            "Outlines: "
            + (", ".join(f"{count} {status}" for status, count in statuses.most_common()) or "none"),
            "Settings: " + ", ".join(f"{name}={value}" for name, value in result.settings.to_dict().items()),
            *(f"Pretrained network: {name}" for name in sorted(result.networks)),
            *result.notes,
            f"Model: fingerprint {result.model.fingerprint}",
            result.model.describe(),
        ]
    )
