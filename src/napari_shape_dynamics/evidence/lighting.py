"""Brings whole frames to one scale, on which the ground is 0 and a usual object is 1."""

from dataclasses import dataclass

import numpy as np

from ..data.patch import Patch
from ..shapes.binning import Frame
from .exposure import channel_mixing

# The ground is this quantile of a frame, counted from the side away from the objects.
GROUND_QUANTILE = 0.25
# Pixels of a frame that its ground is measured on, so that its size costs nothing.
SAMPLES = 20_000


@dataclass(frozen=True, eq=False)
class PaintedFrame:
    """A frame and the objects that are painted in it, in bins."""

    frame: Frame
    patches: list[Patch]
    spacing: np.ndarray


@dataclass(frozen=True, eq=False)
class Lighting:
    """How painted objects stand out from their ground.

    Attributes
    ----------
    mixing : (at most 3, C) np.ndarray
        From a pixel less the ground to channels in which the objects are the brighter side, by about 1.
    brighter : (C,) np.ndarray
        Whether the objects are brighter than the ground in each of the movie's channels.
    """

    mixing: np.ndarray
    brighter: np.ndarray

    @classmethod
    def of(cls, painted: list[PaintedFrame]) -> "Lighting":
        insides = [np.hstack([one.frame[p.box][:, p.mask] for p in one.patches]) for one in painted]
        insides = [_finite(values[:, :: values.shape[1] // SAMPLES + 1]) for values in insides]
        grounds = [_sample(one.frame.pixels) for one in painted]
        inside, outside = (
            np.hstack(
                [own - np.median(ground, axis=1)[:, None] for own, ground in zip(side, grounds, strict=True)]
            )
            for side in (insides, grounds)
        )
        # The spread, not the mean: in DIC an object is as much darker than the ground as it is brighter.
        scale = np.sqrt(np.median(inside**2, axis=1)) + 1e-6 * np.abs(inside).max(1) + 1e-12
        scale = np.maximum(scale, np.median(np.abs(outside), axis=1))
        mixing = channel_mixing(inside / scale[:, None], outside / scale[:, None]) / scale
        return cls(mixing.astype(np.float32), inside.mean(1) >= 0)

    @classmethod
    def plain(cls, channels: int) -> "Lighting":
        """The lighting of objects that nothing is known about."""
        return cls(np.full((1, channels), 1 / channels, np.float32), np.ones(channels, bool))

    def ground(self, pixels: np.ndarray) -> np.ndarray:
        """The ground's value in each channel of a (C, ...) frame."""
        low, high = np.quantile(_sample(pixels), (GROUND_QUANTILE, 1 - GROUND_QUANTILE), axis=1)
        return np.asarray(np.where(self.brighter, low, high))

    def normalise(self, window: np.ndarray, ground: np.ndarray, gain: float = 1.0) -> np.ndarray:
        """A (C, ...) window on the scale, where objects have `gain` times the painted contrast. NaN is 0."""
        flat = (window.reshape(len(window), -1) - ground[:, None]).astype(np.float32)
        mixing = self.mixing / np.float32(gain)
        out = mixing * flat if mixing.shape == (1, 1) else mixing @ flat
        return np.nan_to_num(out, False, 0, 0, 0).reshape(-1, *window.shape[1:])


def _sample(pixels: np.ndarray) -> np.ndarray:
    step = int(np.sqrt(pixels[0].size / SAMPLES)) + 1
    return _finite(pixels[..., ::step, ::step].reshape(len(pixels), -1))


def _finite(values: np.ndarray) -> np.ndarray:
    """The (C, N) pixels that have all their values, or one black pixel if none has."""
    values = values[:, np.isfinite(values).all(0)].astype(float)
    return values if values.size else np.zeros((len(values), 1))
