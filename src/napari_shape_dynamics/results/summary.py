"""One row for each object: how large it was, how it pulsed, and how far it went."""

import numpy as np
import pandas as pd
from scipy.fft import irfft, next_fast_len, rfft

from ..behaviour.features import bend_angles
from ..data.movie import Movie
from ..shapes.measures import Measures
from .columns import SHAPE_NAMES
from .measuring import Outlines, Track, series, thin_track, track_measures
from .tables import units

# A shape repeats after a time if it then differs by under this share of its mean difference until then.
REPEATS = 0.4
# Changes of size or of bend under this share, or these radians, are those of the pixel grid.
LEAST_CHANGE = 0.02
# A shorter track is not searched for a period: two cycles of noise would often look like one.
LEAST_FRAMES = 12


def summary_table(outlines: Outlines, movie: Movie) -> pd.DataFrame:
    """A row for each label that has pixels in some frame, from those frames."""
    size, rows = SHAPE_NAMES[movie.ndim][0], []
    for label in sorted(outlines):
        found = track_measures(outlines[label], movie)
        frames, found = np.array(sorted(outlines[label]))[found[:, 0] > 0], found[found[:, 0] > 0]
        if len(frames):
            own = Measures(*found.T)
            sizes, centres, times = np.array(own.size), found[:, -movie.ndim :], movie.frame_times[frames]
            path, duration = np.linalg.norm(np.diff(centres, axis=0), axis=1).sum(), times[-1] - times[0]
            rows.append(
                (
                    *(label, frames[0], frames[-1], len(frames), duration),
                    *(sizes.min(), sizes.max(), sizes.mean(), 1 - sizes.min() / sizes.max()),
                    period(times, _cycling(outlines[label], own, movie)),
                    *(
                        path,
                        np.linalg.norm(centres[-1] - centres[0]),
                        path / duration if duration else np.nan,
                    ),
                )
            )
    columns = ["label", "first", "last", "frames", "duration", f"min_{size}", f"max_{size}", f"mean_{size}"]
    columns += [f"fractional_{size}_change", "period", "path_length", "displacement", "mean_speed"]
    return pd.DataFrame(rows, columns=columns).assign(**units(movie, len(rows)))


def _cycling(track: Track, own: Measures, movie: Movie) -> np.ndarray:
    """What the period is read from, (N, d): size and proportions, and a thin body's bends."""
    signals = np.log(np.column_stack([own.size, np.maximum([own.major_axis, own.minor_axis], 1e-9).T]))
    if len(signals) < LEAST_FRAMES or not thin_track(track, movie):
        return signals
    body = series(track, movie, True)
    return np.hstack([signals[:, :1], bend_angles(body.resampled(1, True)[body.ticks])])


def period(times: np.ndarray, signals: np.ndarray) -> float:
    """The shortest time after which `signals` (N, d) repeat; NaN unless they go through two cycles.

    This is the cumulative mean normalised difference of YIN, after a straight trend is taken out.
    Rows with a NaN are left out.
    """
    known = np.isfinite(signals).all(1)
    if known.sum() < LEAST_FRAMES:
        return np.nan
    times, signals = times[known], signals[known]
    step = max(np.median(np.diff(times)), np.ptp(times) / (16 * len(times)))
    clock = np.arange(times[0], times[-1] + step / 2, step)
    trend = np.column_stack([np.ones(len(times)), times - times.mean()])
    signals = signals - trend @ np.linalg.lstsq(trend, signals, rcond=None)[0]
    if signals.std(0).max() < LEAST_CHANGE:
        return np.nan
    seen = (np.abs(times[np.interp(clock, times, range(len(times))).round().astype(int)] - clock) < step)[
        :, None
    ]
    values = seen * np.column_stack([np.interp(clock, times, column) for column in signals.T])
    length, lags = next_fast_len(2 * len(clock)), len(clock) // 2 + 2

    def lagged(a: np.ndarray, b: np.ndarray) -> np.ndarray:
        return irfft((rfft(a, length, 0).conj() * rfft(b, length, 0)).sum(1), length)[:lags]

    squares, pairs = values**2, lagged(seen, seen)
    differences = (lagged(squares, seen) + lagged(seen, squares) - 2 * lagged(values, values)) / pairs.clip(
        0.5
    )
    differences = np.where(pairs > known.sum() / 4, differences, 2 * signals.var(0).sum())
    usual = differences.cumsum() / np.arange(lags).clip(1)
    before, at, after = differences[1:-2], differences[2:-1], differences[3:]
    dips = np.flatnonzero((at <= before) & (at < after) & (at < REPEATS * usual[2:-1]))
    if not len(dips):
        return np.nan
    # Noise makes several dips in one trough.
    n = min(dips[dips + 2 < 1.5 * (dips[0] + 2)], key=lambda dip: at[dip])
    return float(step * (n + 2 + (before[n] - after[n]) / (2 * (before[n] - 2 * at[n] + after[n]))))
