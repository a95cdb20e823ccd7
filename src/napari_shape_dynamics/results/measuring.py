"""What is measured on each outline. It is worked out when first asked for, and kept with the outline."""

from collections.abc import Callable, Hashable, Mapping
from contextlib import suppress
from typing import Any

import numpy as np

from ..behaviour.descriptors import LENGTH, LOG_SIZE, descriptors, is_thin
from ..behaviour.midline import greatest_width
from ..behaviour.series import Series, Units
from ..data.movie import Movie
from ..data.outline import Outline
from ..errors import InputError
from ..runtime.threads import checkpoint
from ..shapes.measures import Measures, measures
from ..shapes.raster import in_pixels
from .columns import channel_count

Track = Mapping[int, Outline]
Outlines = Mapping[int, Track]

INTENSITY = "intensity"
_NOTHING = Measures(0.0, *[np.nan] * (len(Measures._fields) - 1))


def _kept(outline: Outline, key: Hashable, make: Callable[..., Any], *arguments: Any) -> Any:
    if key not in outline.derived:
        checkpoint()
        outline.derived[key] = make(outline.patch, *arguments)
    return outline.derived[key]


def present(track: Track) -> dict[int, Outline]:
    """The outlines that have pixels, by rising frame."""
    return {t: track[t] for t in sorted(track) if not _kept(track[t], "empty", lambda patch: patch.empty)}


def thin_track(track: Track, movie: Movie) -> bool:
    """Whether the object is a long body without limbs, whose length and posture follow its midline."""
    outlines = list(present(track).values())
    return is_thin(
        [outline.patch for outline in outlines[:: len(outlines) // 7 + 1]], in_pixels(movie.spacing)
    )


def series(track: Track, movie: Movie, thin: bool, units: Units | None = None) -> Series:
    """The descriptors of an object that has pixels in some frame; by default in its own pixels and frames."""
    outlines, spacing = present(track), in_pixels(movie.spacing)
    key, frames = ("descriptors", thin, *spacing.tolist()), np.array(list(outlines))
    rows = [_kept(outline, key, descriptors, spacing, movie.shape, thin) for outline in outlines.values()]
    return Series.of(frames, np.array(rows), movie, units or Units())


def track_measures(track: Track, movie: Movie) -> np.ndarray:
    """A row of `Measures` for each outline by rising frame, in the movie's units.

    A thin body in 2D has the length of its midline and its greatest width. Both are NaN where it closes a
    loop, since its ends cannot be seen there.
    """
    outlines, frames, spacing = present(track), sorted(track), tuple(movie.spacing)
    rows = np.array(
        [
            _kept(track[t], ("measures", *spacing), measures, spacing) if t in outlines else _NOTHING
            for t in frames
        ]
    ).reshape(-1, len(_NOTHING))
    if movie.ndim == 2 and thin_track(track, movie):
        body, where = series(track, movie, True).rows, np.isin(frames, list(outlines))
        lengths = body[:, LENGTH] * np.exp(body[:, LOG_SIZE]) * spacing[-1]
        widths = [
            _kept(outline, ("width", *spacing), lambda patch: greatest_width(patch.mask, np.array(spacing)))
            for outline in outlines.values()
        ]
        for name, values in ("length", lengths), ("width", widths):
            rows[where, Measures._fields.index(name)] = np.where(lengths > 0, values, np.nan)
    return rows


def intensities(outlines: Outlines, movie: Movie) -> np.ndarray:
    """The mean of each channel in each outline, (N, C), by label and then frame. NaN pixels are left out.

    Each frame is read once. If the movie can no longer be read, what was not measured before is NaN.
    """
    waiting: dict[int, list[Outline]] = {}
    for track in outlines.values():
        for t, outline in present(track).items():
            if INTENSITY not in outline.derived:
                waiting.setdefault(t, []).append(outline)
    rows = in_order(outlines)
    with suppress(InputError):
        for t in sorted(waiting):
            checkpoint()
            _measure_frame(movie.frame(t), waiting[t])
    found = [outline.derived.get(INTENSITY) for outline in rows]
    unknown = np.full(next((len(own) for own in found if own is not None), channel_count(movie)), np.nan)
    return np.reshape([unknown if own is None else own for own in found], (len(rows), len(unknown)))


def restore_intensities(outlines: Outlines, means: np.ndarray) -> None:
    """The inverse of `intensities`, so that a reopened result needs no movie for its table."""
    if means.ndim != 2 or means.dtype.kind != "f":
        raise ValueError("its intensities are no table of numbers")
    for outline, own, known in zip(in_order(outlines), means, np.isfinite(means).any(1), strict=True):
        if known:
            outline.derived[INTENSITY] = own


def in_order(outlines: Outlines) -> list[Outline]:
    """The outlines by label and then frame, as the rows of a table are."""
    return [outlines[label][t] for label in sorted(outlines) for t in sorted(outlines[label])]


def _measure_frame(frame: np.ndarray, outlines: list[Outline]) -> None:
    pixels = [frame[(slice(None), *patch.box)][:, patch.mask] for patch in (own.patch for own in outlines)]
    starts, values = np.cumsum([0, *(own.shape[1] for own in pixels[:-1])]), np.hstack(pixels)
    known = np.isfinite(values)
    sums = np.add.reduceat(np.where(known, values, 0), starts, axis=1, dtype=float)
    counts = np.add.reduceat(known, starts, axis=1, dtype=float)
    for outline, means in zip(outlines, (sums / np.where(counts > 0, counts, np.nan)).T, strict=True):
        outline.derived[INTENSITY] = means
