"""A movie, model or result file in a few lines."""

from collections import Counter
from pathlib import Path

from .. import io
from ..data.geometry import Geometry
from ..data.movie import as_movie
from ..io.names import has_suffix
from ..io.results import saved_version


def describe(path: Path) -> str:
    kind = io.archive_kind(path)
    if kind == "result":
        return _result(path)
    if kind or has_suffix(path, ".npz"):
        from ..model import load_model

        model = load_model(path)
        return f"Model of {model.ndim}D shapes, fingerprint {model.fingerprint}\n{model.describe()}"
    source = io.open_file(path)
    movie = as_movie(source, ndim=None if source.guess or "Z" in source.known else 2)
    lines = [*_geometry(movie), f"Channels: {movie.channels}", f"Type: {movie.frame(0).dtype}"]
    if len(source.readings) > 1:
        lines.append("The file does not settle its axes. Labels or a model can, and --axes overrides them.")
    return "\n".join(lines)


def _geometry(movie: Geometry) -> list[str]:
    size = " x ".join(f"{step:g}" for step in movie.spacing)
    return [
        f"Movie: {movie.path or movie.name}",
        f"Axes: {movie.axes} {movie.source_shape}",
        f"Frames: {len(movie)}",
        f"Pixel size: {size} {movie.unit or '(no unit)'}",
        f"Frame interval: {f'{movie.interval:g} {movie.time_unit}' if movie.interval else 'unknown'}",
    ]


def _result(path: Path) -> str:
    result = io.load_result(path)
    statuses = Counter(outline.status for track in result.outlines.values() for outline in track.values())
    return "\n".join(
        [
            f"Result saved by version {saved_version(path)}{'' if result.complete else ', unfinished'}",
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
