"""One object's descriptors along time: head told from tail, on an even clock."""

from dataclasses import astuple, dataclass

import numpy as np

from ..data.geometry import Geometry
from .descriptors import CENTRE, COLUMNS, CUT, LENGTH, LOG_SIZE, MIDLINE, TAPER, midlines
from .midline import POINTS

# An end is followed from one midline to the next over at most this many frames, and only if the other
# pairing of the ends is this many times as far off.
LONGEST_GAP, CLEARLY = 5, 2.0
# Always moving towards an end counts for as much as this taper, so it decides only if the ends are alike.
LEADING = 0.02
# A longer step from one frame to the next says no more, and would only take memory.
LONGEST_STEP = 128.0


@dataclass(frozen=True)
class Units:
    """The frame interval and the pixel width of the movie that modes were first learned on, where known."""

    interval_s: float | None = None
    pixel_um: float | None = None

    @classmethod
    def of(cls, movie: Geometry) -> "Units":
        return cls(movie.interval_s, movie.pixel_um and movie.pixel_um * movie.spacing[-1])

    def factors(self, movie: Geometry) -> tuple[float, float]:
        """The movie's frame interval and pixel width in these units; 1 where either is unknown."""
        rate, zoom = (
            own / unit if own and unit else 1.0
            for own, unit in zip(astuple(Units.of(movie)), astuple(self), strict=True)
        )
        return rate, zoom


@dataclass(frozen=True, eq=False)
class Series:
    """The descriptors `rows` (N, COLUMNS) of one object at rising `frames`, and their `times`.

    Times and lengths, such as the `width` of the picture, are in a reader's `Units`.
    """

    frames: np.ndarray
    times: np.ndarray
    rows: np.ndarray
    width: float

    @classmethod
    def of(cls, frames: np.ndarray, rows: np.ndarray, movie: Geometry, units: Units) -> "Series":
        """From `rows` (..., N, COLUMNS) in the pixels of `movie`."""
        (rate, zoom), rows = units.factors(movie), rows.copy()
        steps = np.diff(movie.frame_times, prepend=0) / (movie.interval or 1.0) * rate
        rows[..., CENTRE] *= zoom
        rows[..., LOG_SIZE] += np.log(zoom)
        times = steps.clip(1 / LONGEST_STEP, LONGEST_STEP).cumsum()
        return cls(frames, times[frames], rows, zoom * movie.shape[-1])

    @property
    def ticks(self) -> np.ndarray:
        """For each frame its nearest row of `resampled`."""
        return (self.times - self.times[0]).round().astype(int)

    def resampled(self, bridge: int, with_cut: bool) -> np.ndarray:
        """A row for each whole time from the first, with the head first.

        Rows are NaN in gaps of over `bridge` times, and so are midlines that are not known.
        Outlines that the picture's edge cuts count as missing, unless `with_cut`.
        """
        clock = self.times[0] + np.arange(self.ticks[-1] + 1)
        kept = (self.rows[:, CUT] == 0) | with_cut
        if not kept.any():
            return np.full((len(clock), COLUMNS), np.nan)
        frames, times = self.frames[kept], self.times[kept]
        rows = head_first(self.rows[kept].astype(float), frames)
        rows[rows[:, LENGTH] == 0, TAPER:] = np.nan
        place = np.interp(clock, times, np.arange(len(times)))
        before, after = np.floor(place + 1e-6).astype(int), np.ceil(place - 1e-6).astype(int)
        out = rows[before] + (place - before)[:, None] * (rows[after] - rows[before])
        gap = (frames[after] - frames[before] > 1) & (times[after] - times[before] > bridge)
        out[gap | (clock < times[0] - 0.5) | (clock > times[-1] + 0.5)] = np.nan
        return out


def head_first(rows: np.ndarray, frames: np.ndarray) -> np.ndarray:
    """A copy of `rows` whose midlines all start at the same end of the body.

    The ends are followed from frame to frame. Where that fails, as through a coil, the head is the end
    that is blunter over the whole of the next stretch, or else the one that mostly leads.
    """
    known = np.flatnonzero(rows[:, LENGTH] > 0)
    lines = midlines(rows[known])
    same, swapped = (np.abs(lines[1:] - earlier).sum(1) for earlier in (lines[:-1], lines[:-1, ::-1]))
    followed = np.maximum(same, swapped) > CLEARLY * np.minimum(same, swapped)
    followed &= np.diff(frames[known]) <= LONGEST_GAP
    stretch = np.append(0, np.cumsum(~followed))[: len(known)]
    sign = np.append(1, np.cumprod(np.where(swapped < same, -1, 1)))[: len(known)]
    centres = rows[known, CENTRE][:, 1:] @ [1, 1j]
    steps = np.diff(centres, prepend=centres[:1]) / np.exp(rows[known, LOG_SIZE])
    steps[1:] *= followed
    ahead = sign * (steps * (lines[:, 0] - lines[:, -1]).conj()).real
    leads = np.bincount(stretch, ahead) / (np.bincount(stretch, np.abs(ahead)) + 1e-9)
    taper = np.bincount(stretch, sign * rows[known, TAPER]) / np.bincount(stretch)
    turned = known[sign * np.where(taper + LEADING * leads < 0, -1, 1)[stretch] < 0]
    out = rows.copy()
    out[turned, TAPER] *= -1
    out[turned, MIDLINE] = rows[turned, MIDLINE].reshape(-1, POINTS, 2)[:, ::-1].reshape(-1, 2 * POINTS)
    return out
