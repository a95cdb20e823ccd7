"""Keeps one object's pixels on the scale of its painted frame, through bleaching and flicker."""

import cv2
import numpy as np

from ..data.patch import Box
from ..shapes.binning import Frame
from .appearance import Appearance
from .examples import Example
from .exposure import Exposure, mixed

# Pixels looked at on each side of the outline, and how far from it they must be.
SAMPLES, EDGE_MARGIN = 300, 2.0
# A change of brightness is considered when it moves the quartiles by this much, in spreads.
NOTICEABLE = 0.15
# Nor is it looked for until the window's mean or spread has moved by this much.
STEADY = 0.07
# It is followed when the pixels become this much more likely, in nats each. An occluder or new scenery
# moves the quartiles too, but the pixels that it leaves alone then fit worse.
GAIN = 0.08
# Less than this share of the contrast is a dropout, not a dimmer light.
MIN_CONTRAST = 0.15
# A change of log contrast from this size on, in one frame, must show in the whole frame by this share.
MAX_LOCAL_CHANGE, MIN_FRAME_SHARE, FRAME_SAMPLES = 0.15, 0.25, 10_000
# Spreads over which the density dies away beyond the histogram. Without that, more contrast always pays.
TAIL = 0.05

Sides = list[np.ndarray]


class ExposureTracker:
    """`seed` is the painted object in `frame`, whose exposure is `exposure`. Without one, that never
    changes."""

    def __init__(
        self, appearance: Appearance, exposure: Exposure, seed: Example | None, frame: Frame | None = None
    ) -> None:
        self.frame = self.kept_frame = frame
        self.mixing, self.histogram = appearance.mixing, appearance.histogram
        self.exposure = self.first = self.kept = exposure
        # The mean and spread of the window when the exposure was last found right.
        self.steady: np.ndarray | None = None
        self.doubt = EDGE_MARGIN if seed is None else min(EDGE_MARGIN, 0.5 * float(seed.distance.max()))
        sides = None if seed is None else self._sides(seed.pixels, seed.distance)
        self.reference = None if sides is None else exposure.normalise(_quartiles(sides))

    def look(self, frame: Frame, box: Box, distance: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Normalised pixels, and where they are present."""
        pixels, self.exposure, self.frame = frame[box], self.kept, frame
        normalised = self.kept.normalise(pixels)
        summary = np.array([cv2.meanStdDev(channel.reshape(len(channel), -1)) for channel in normalised])
        steady = self.steady is not None and np.abs(summary - self.steady).max() < STEADY
        if not steady and self.reference is not None and (sides := self._sides(pixels, distance)) is not None:
            self._follow(sides, self.reference, frame)
            self.steady = summary if self.exposure is self.kept else None
        if self.exposure is not self.kept:
            normalised = self.exposure.normalise(pixels)
        return mixed(normalised, self.mixing)

    def keep(self) -> None:
        """Holds on to the last exposure. One that was measured on an occluder must not outlast it."""
        self.kept, self.kept_frame = self.exposure, self.frame

    def _plausible(self, log_gain: float, frame: Frame) -> bool:
        """True if a change of contrast is slow, or shows in the whole frame. An object that has left its
        expected outline looks like a sudden loss of contrast too."""
        if abs(log_gain) < MAX_LOCAL_CHANGE or self.kept_frame is None:
            return True
        return (_log_spread(frame) - _log_spread(self.kept_frame)) / log_gain > MIN_FRAME_SHARE

    def _sides(self, pixels: np.ndarray, distance: np.ndarray) -> Sides | None:
        """Some (C, N) pixels outside and inside; None if a side has too few."""
        step = int(np.sqrt(distance.size / (16 * SAMPLES))) + 1
        flat, distance, sides = (
            pixels[..., ::step, ::step].reshape(len(pixels), -1),
            distance[..., ::step, ::step].ravel(),
            [],
        )
        for side in distance < -EDGE_MARGIN, distance > self.doubt:
            indices = np.flatnonzero(side)
            values = flat.take(indices[:: len(indices) // SAMPLES + 1], axis=1)
            sides.append(values if np.isfinite(values).all() else values[:, np.isfinite(values).all(0)])
        return sides if min(side.shape[1] for side in sides) >= 8 else None

    def _follow(self, sides: Sides, reference: np.ndarray, frame: Frame) -> None:
        now, exposure = self.exposure.normalise(_quartiles(sides)), self.exposure
        # Each with what it has to gain. The first exposure is preferred, so that none wanders off.
        options = [(self.first, -0.5 * GAIN)] * (exposure is not self.first)
        if ((now - reference) ** 2).mean(1).max() > NOTICEABLE**2:
            a, b = reference - reference.mean(1, keepdims=True), now - now.mean(1, keepdims=True)
            gain = ((a * b).sum(1) + 1e-3) / ((a * a).sum(1) + 1e-3)
            if gain.min() > MIN_CONTRAST and self._plausible(float(np.log(gain).mean()), frame):
                offset = now.mean(1) - gain * reference.mean(1)
                options.append(
                    (Exposure(exposure.centre + offset * exposure.spread, exposure.spread * gain), GAIN)
                )
        if options:
            self.exposure = max([(exposure, 0.0), *options], key=lambda o: self._fit(o[0], sides) - o[1])[0]

    def _fit(self, exposure: Exposure, sides: Sides) -> float:
        """The mean log-likelihood of the pixels under an exposure."""
        total, histogram = 0.0, self.histogram
        for table, side in zip(histogram.log_densities, sides, strict=True):
            pixels = self.mixing @ exposure.normalise(side)
            beyond = np.maximum(histogram.low[:, None] - pixels, pixels - histogram.high[:, None]).clip(0)
            own = table[histogram.bins(pixels)] - beyond.sum(0) / TAIL
            total += float(np.maximum(own, histogram.log_floor).mean())
        return total / 2 - len(self.mixing) * float(np.log(exposure.spread).mean())


def _log_spread(frame: Frame) -> float:
    step = int(np.sqrt(frame.pixels[0].size / FRAME_SAMPLES)) + 1
    some = frame.pixels[..., ::step, ::step].reshape(len(frame.pixels), -1).astype(float)
    some = some[:, np.isfinite(some).all(0)]
    return float(np.log(some.std(1) + 1e-30).mean()) if some.size else 0.0


def _quartiles(sides: Sides) -> np.ndarray:
    return np.hstack([np.sort(side)[:, side.shape[1] * np.arange(1, 4) // 4] for side in sides])
