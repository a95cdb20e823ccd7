"""Posture and motion at one time scale, from descriptors on an even clock. NaN stands for unknown."""

from typing import NamedTuple

import numpy as np
from scipy.ndimage import gaussian_filter1d

from . import descriptors as d

# What a reader looks at. Each view holds those before it, and carries over less well to other movies.
VIEWS = (
    "posture and motion",
    "posture, motion and direction in the picture",
    "posture, motion, direction and size",
)


class Features(NamedTuple):
    """Two descriptions of each time, as a block of columns for each of `VIEWS`.

    `states` are what the dynamics are modelled on: the increments of posture and of pose. With posture
    itself, a pause in a new posture would fit no mode. `summaries` say what the object is like and does at
    about that time, at any phase of its cycle.
    """

    states: tuple[np.ndarray, ...]
    summaries: tuple[np.ndarray, ...]


def reach(scale: int) -> int:
    """The number of unknown rows across which no feature at this `scale` looks."""
    return 2 * scale + 1


def features(rows: np.ndarray, scale: int) -> Features:
    """The features of `rows` (N, COLUMNS), with changes taken over `scale` rows."""

    def change(values: np.ndarray) -> np.ndarray:
        return _smooth(_change(values, scale), scale / 2)

    lines, size = d.midlines(rows), np.exp(rows[:, d.LOG_SIZE, None])
    moments = rows[:, d.AXIS.start : d.LOBES.stop]
    heading = _unit(lines[:, :1] - lines[:, -1:])
    posture = np.column_stack(
        [
            rows[:, [d.SPREAD, d.ROUGHNESS, d.SOLIDITY, d.DEPTH]],
            np.hypot(moments[:, ::2], moments[:, 1::2]),
            np.abs(lines[:, 0] - lines[:, -1]) / rows[:, d.LENGTH],
        ]
    )
    loop = np.minimum(rows[:, d.ENCLOSED, None] / (4 * d.LOOP), 1)
    bends, wave = bend_angles(rows), wave_states(rows, scale)[:, -1:]
    velocity = change(rows[:, d.CENTRE]) / size
    own = (velocity[:, 1:] @ [[1], [1j]]) * heading.conj()
    turning = (change(heading) * heading.conj()).imag
    growth, deforming, bending = change(rows[:, d.LOG_SIZE, None]), change(posture), change(bends)
    tangents = _unit(lines[:, :-2] - lines[:, 2:])
    sliding = ((change(lines[:, 1:-1]) + velocity[:, 1:] @ [[1], [1j]]) * tangents.conj()).real.mean(1)
    signed = np.column_stack([own.real, own.imag, turning, growth, wave, sliding])
    rates = np.column_stack(
        [_norm(velocity), np.abs(signed), _norm(deforming[:, :-1]), _norm(bending), _norm(change(moments))]
    )
    thirds = np.abs(bends).reshape(len(rows), 3, -1).mean(2)
    shape = np.column_stack([posture, loop, thirds, np.abs(bends.sum(1)), rows[:, d.LENGTH]])
    # Square roots keep a burst of speed from outweighing the difference between slow and still.
    motion = np.column_stack(
        [np.sign(signed) * np.sqrt(np.abs(signed)), np.sqrt(rates), deforming[:, [0, 4]]]
    )
    body = np.column_stack([_smooth(shape, scale / 2), _smooth(motion, scale)])
    picture = np.column_stack([velocity, _smooth(moments, scale / 2)])
    sizes = _smooth(rows[:, d.LOG_SIZE, None], scale / 2)
    state = np.column_stack([deforming, bending, signed])
    # Growth is already among the increments, so the view of size adds no state.
    return Features(
        (state, np.hstack([velocity, change(moments)]), growth[:, :0]), (body, _smooth(picture, scale), sizes)
    )


def wave_states(rows: np.ndarray, scale: int) -> np.ndarray:
    """The smoothed bends, and in a last column the points of the midline that they travel towards the tail.

    That is how a worm's crawling shows, wherever the camera goes.
    """
    bends = bend_angles(rows)
    steady, bending = _smooth(bends, scale / 2), _smooth(_change(bends, scale), scale / 2)
    slope = np.gradient(steady, axis=1)
    return np.column_stack([steady, -(bending * slope).sum(1) / ((slope**2).sum(1) + 1e-3)])


def bend_angles(rows: np.ndarray) -> np.ndarray:
    """The angle in radians by which the midline turns at each of its inner points."""
    steps = np.diff(d.midlines(rows), axis=1)
    # Rounded, so that a straight line stays straight in single precision.
    return np.angle(steps[:, 1:] * steps[:, :-1].conj()).round(4)


def _unit(vectors: np.ndarray) -> np.ndarray:
    return vectors * (1 / (np.abs(vectors) + 1e-9))


def _norm(values: np.ndarray) -> np.ndarray:
    return np.sqrt((values**2).sum(1))


def _change(values: np.ndarray, lag: int) -> np.ndarray:
    """The mean of the changes over the `lag` rows before and after, or the one of them that is known."""
    before, after = np.full_like(values, np.nan), np.full_like(values, np.nan)
    before[lag:] = after[:-lag] = values[lag:] - values[:-lag]
    return np.where(np.isnan(before), after, np.where(np.isnan(after), before, (before + after) / 2))


def _smooth(values: np.ndarray, sigma: float) -> np.ndarray:
    """A Gaussian average along time of the values that are known."""
    known = ~np.isnan(values)
    total, weight = (
        gaussian_filter1d(part, sigma, axis=0, mode="constant", truncate=2)
        for part in (np.where(known, values, 0), known.astype(float))
    )
    return total * (1 / np.where(weight > 0, weight, np.nan))
