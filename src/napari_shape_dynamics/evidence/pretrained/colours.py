"""Pixels of any type and any number of channels, as the colour picture that the network was trained on."""

from dataclasses import dataclass

import numpy as np

CLIPPED_PERCENT = 0.1  # at each end of the range, so that a few hot pixels do not set the contrast
MAX_SAMPLES = 65_536  # pixels from which a contrast is estimated
# Three channels are a photograph if no channel's range is this many times narrower than their common one.
MAX_COLOUR_IMBALANCE = 3.0


@dataclass(frozen=True, eq=False)
class Contrast:
    """How channels become colours. One contrast for all frames keeps an object's look the same.

    Attributes
    ----------
    low, high : (C,) np.ndarray
        The values of each channel that are shown as black and at full brightness.
    mixing : (C, 3) np.ndarray
        Each channel's share in red, green and blue.
    """

    low: np.ndarray
    high: np.ndarray
    mixing: np.ndarray


def contrast_of(window: np.ndarray) -> Contrast:
    """The contrast that spreads `window`, (C, ...) in any type, from black to white. NaN is left out."""
    values = window.reshape(len(window), -1)
    values = values[:, :: values.shape[1] // MAX_SAMPLES | 1].astype(np.float64)
    low, high = np.array([_range(channel[np.isfinite(channel)]) for channel in values]).T
    varied = high > low
    common = high.max() - low.min()
    if len(values) == 3 and common > 0 and (high - low).min() * MAX_COLOUR_IMBALANCE >= common:
        return Contrast(np.full(3, low.min()), np.full(3, high.max()), np.eye(3))
    mixing = np.zeros((len(values), 3))
    mixing[varied] = _palette(int(varied.sum()))
    high = np.where(varied, high, low + np.maximum(np.abs(low), 1))
    if varied.sum() > 3:  # channels that share a colour seldom light up together, which leaves it dim
        mixing /= _range(as_rgb(values[:, None], Contrast(low, high, mixing)).max(axis=-1))[1]
    return Contrast(low, high, mixing)


def as_rgb(window: np.ndarray, contrast: Contrast | None = None) -> np.ndarray:
    """A (C, Y, X) window of a frame as (Y, X, 3) float32 from 0 to 1.

    Without a `contrast`, the window's own is used. NaN pixels take their channel's median, so that
    they look like neither an edge nor an object.
    """
    contrast = contrast or contrast_of(window)
    kind = np.result_type(window.dtype, np.float32)
    low, span = (a.astype(kind)[:, None, None] for a in (contrast.low, contrast.high - contrast.low))
    levels = np.clip((window - low) / span, 0, 1).astype(np.float32, copy=False)
    if window.dtype.kind == "f":
        for channel in levels:
            if (missing := np.isnan(channel)).any():
                channel[missing] = 0.5 if missing.all() else np.median(channel[~missing])
    return np.minimum(np.tensordot(levels, contrast.mixing.astype(np.float32), (0, 0)), 1)


def _range(values: np.ndarray) -> tuple[float, float]:
    if not values.size:
        return 0.0, 0.0
    low, high = np.percentile(values, (CLIPPED_PERCENT, 100 - CLIPPED_PERCENT))
    return (low, high) if high > low else (values.min(), values.max())


def _palette(count: int) -> np.ndarray:
    """(count, 3) colours that add up to white: grey for one channel, and else evenly spaced hues."""
    if count < 2:
        return np.ones((count, 3))
    apart = np.abs((np.arange(count)[:, None] / count - np.arange(3) / 3 + 0.5) % 1 - 0.5)
    shares = np.maximum(1 - 3 * apart, 0)
    return shares / shares.sum(axis=0)
