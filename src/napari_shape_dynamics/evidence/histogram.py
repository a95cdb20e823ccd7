"""Evidence from the colours of single pixels: histograms, or the papers' two Gaussians."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy import ndimage

from ..runtime.kernels import kernel
from ..shapes.raster import blur
from ..shapes.scalars import F
from .examples import Example
from .likelihood import LikelihoodMap

# Bins along each channel, by number of channels.
BINS = {1: 64, 2: 32, 3: 20}
# Widths of the smoothing, in bins, that held-out pixels choose from.
SMOOTHINGS = (0.5, 1.0, 2.0, 3.5)
# Share of each class that may have any colour. It bounds the ratio that one pixel can give.
OUTLIERS = 0.01
# Pixels are pooled until object and background are this many standard deviations apart,
SEPARATION = 4.0
# but over no more than this share of the object's size.
MAX_POOLING = 0.07
# A radius that pools nothing. In a clear picture any more would wear away parts that are one pixel wide.
MIN_POOLING = 0.28
# Share of the pooled log-likelihood ratio that counts: at an outline, pooling mixes both sides.
TEMPER = 0.36
# Log-odds that clear evidence is worth.
MAX_LOGIT = 8.0
# Radius in pixels over which the correlation of errors is measured.
CORRELATION_RADIUS = 2.0
# An object has colours of its own if its histogram shares less than this with that of its neighbours.
MAX_OVERLAP = 0.2
# The signal is scaled to be right within this share of the object's size from the outline.
RIM = 0.06


@kernel
def _bins(pixels: np.ndarray, low: np.ndarray, high: np.ndarray, count: int) -> np.ndarray:
    out = np.zeros(pixels.shape[1], np.int32)
    for c in range(len(pixels)):
        start, scale, own = F(low[c]), F(count / (high[c] - low[c])), pixels[c]
        for i in range(len(out)):
            out[i] = out[i] * np.int32(count) + np.int32(
                min(max((own[i] - start) * scale, F(0)), F(count - 1))
            )
    return out


# Where the painted frames' signal has less variance than the first, a window with more than the second is a
# burst of noise. It keeps at least the third of its contrast.
MAX_CLEAN_NOISE, MIN_BURST, MIN_BURST_CONTRAST = 0.02, 0.07, 0.25


@dataclass(frozen=True, eq=False)
class Histogram:
    """`counts[0]` of the background and `counts[1]` of the object, in bins from `low` to `high`.

    `correlation` is how many neighbouring pixels are worth one independent pixel.
    """

    low: np.ndarray
    high: np.ndarray
    counts: np.ndarray
    gaussian: bool
    smoothing: float = 1.0
    correlation: float = 1.0
    rim: float = 1.0

    @classmethod
    def of(cls, examples: list[Example], gaussian: bool) -> "Histogram":
        """From examples whose pixels are normalised."""
        sides = [np.hstack([e.pixels[:, e.inside if k else e.outside] for e in examples]) for k in (0, 1)]
        ends = np.hstack(
            [np.percentile(s[:, :: s.size // 50000 + 1], (0.5, 99.5), axis=1).T for s in sides if s.size]
        )
        shape = (2,) + (BINS[len(ends)],) * len(ends)
        empty = cls(ends.min(1) - 1e-3, ends.max(1) + 1e-3, np.zeros(shape), gaussian)
        outside, inside = (empty.bins(side) for side in sides)
        # Halves of each side, not alternate pixels: neighbours are too alike to test one another.
        halves = list(map(empty.adding, np.array_split(outside, 2), np.array_split(inside, 2)))

        def likelihood(smoothing: float) -> float:
            return sum(
                float((np.log(replace(a, smoothing=smoothing).densities) * b.counts).sum())
                for a, b in (halves, halves[::-1])
            )

        found = replace(empty.adding(outside, inside), smoothing=max(SMOOTHINGS, key=likelihood))
        alike = correlation(examples, lambda pixels: found._scaled[0][found.bins(pixels)])
        return replace(found, correlation=alike, rim=found._rim(examples))

    def bins(self, pixels: np.ndarray) -> np.ndarray:
        """The flat bin number of each of (C, ...) pixels."""
        flat = np.ascontiguousarray(pixels, np.float32).reshape(len(pixels), -1)
        ends = (np.asarray(end, float) for end in (self.low, self.high))
        return _bins(flat, *ends, self.counts.shape[1]).reshape(pixels.shape[1:])

    def adding(self, outside: np.ndarray, inside: np.ndarray, keep: float = 1.0) -> "Histogram":
        """With further pixels, given as bin numbers, and `keep` of the weight of the earlier ones."""
        new = [np.bincount(side, minlength=self.counts[0].size) for side in (outside, inside)]
        return replace(self, counts=keep * self.counts + np.reshape(new, self.counts.shape))

    def apart_from(self, own: np.ndarray, others: np.ndarray, outside: np.ndarray) -> "Histogram | None":
        """The histogram of one object against its surroundings and its neighbours, all as bin numbers, if it
        has colours of its own. A nucleus within its cell has."""
        empty = replace(self, counts=0 * self.counts)
        if not len(others) or empty.adding(others, own).densities.min(0).sum() > MAX_OVERLAP:
            return None
        # The training background stays, at the weight of this one's.
        usual = self.counts * np.reshape([len(others) / self.counts[0].sum(), 0], (2,) + (1,) * len(self.low))
        return replace(self, counts=usual).adding(np.concatenate([outside, others]), own)

    @cached_property
    def densities(self) -> np.ndarray:
        axes = tuple(range(1, self.counts.ndim))
        if self.gaussian:
            smooth = np.array([_gaussian_like(side) for side in self.counts])
        else:
            smooth = ndimage.gaussian_filter(self.counts, self.smoothing, axes=axes, truncate=3)
        smooth /= smooth.sum(axes, keepdims=True) + 1e-12
        return (1 - OUTLIERS) * smooth + OUTLIERS / smooth[0].size

    @cached_property
    def log_densities(self) -> np.ndarray:
        return np.log(self.densities).reshape(2, -1)

    @property
    def log_floor(self) -> float:
        """The log density of a colour that training never showed."""
        return float(np.log(OUTLIERS / self.counts[0].size))

    @cached_property
    def ratios(self) -> np.ndarray:
        """The log-likelihood ratio of each bin (the bracket of eq. 14 of Cremers, 2007, negated)."""
        return (self.log_densities[1] - self.log_densities[0]).astype(np.float32)

    @cached_property
    def _scaled(self) -> tuple[np.ndarray, float]:
        """The signal of each bin, and its variance in one pixel."""
        shares = self.counts.reshape(2, -1) / (self.counts.reshape(2, -1).sum(1, keepdims=True) + 1e-12)
        means = shares @ self.ratios
        signal = (self.ratios - means[0]) / max(means[1] - means[0], 1e-3)
        variance = (shares * (signal - np.array([[0], [1]])) ** 2).sum() / 2
        return signal.astype(np.float32), float(variance)

    @cached_property
    def _familiar(self) -> np.ndarray:
        """Whether either class has the colour of each bin. If neither has, something else is in the way."""
        return (self.densities.max(0) > 1.5 * OUTLIERS / self.densities[0].size).ravel().astype(np.float32)

    def _rim(self, examples: list[Example]) -> float:
        signal, variance = self._scaled
        excess, inside, count = 0.0, 1e-9, 0
        for example in examples[:: len(examples) // 16 + 1]:
            band = (example.inside | example.outside) & (
                np.abs(example.distance) < max(RIM * example.size, 2)
            )
            own = np.count_nonzero(band & example.inside)
            excess += float(signal[self.bins(example.pixels[:, band])].sum()) - own
            inside, count = inside + own, count + int(band.sum())
        # Shrunk towards 1 where the pixels are too few or too noisy to tell.
        return float(np.clip(1 + excess * inside / (inside**2 + variance * count / 0.1**2), 0.5, 1.5))

    @property
    def variance(self) -> float:
        """That of a likelihood map of a window which is as noisy as the ones learned from."""
        return self._scaled[1] / self.rim**2 * self.correlation

    def read_example(self, example: Example, present: np.ndarray | None = None) -> LikelihoodMap:
        present = example.known if present is None else present
        return self.read(self.bins(example.pixels), present, example.size, example.spacing)

    def read(self, bins: np.ndarray, present: np.ndarray, size: float, spacing: np.ndarray) -> LikelihoodMap:
        table, noise = self._scaled
        visible = present.astype(np.float32)
        if not self.gaussian and not self._familiar.all() and not (known := self._familiar.take(bins)).all():
            visible *= blur(known, 1.5, spacing) > 0.5
        table, noise = table / np.float32(self.rim), noise / self.rim**2
        signal = table.take(bins)
        if noise < MAX_CLEAN_NOISE and (grain := _grain(signal)) > MIN_BURST:
            # A clean movie's signal is 0 or 1, so noise flips pixels, which also takes away contrast.
            contrast = math.sqrt(max(1 - 4 * grain, MIN_BURST_CONTRAST**2))
            signal, noise = (signal - 0.5) / contrast + 0.5, grain / contrast**2
        variance = noise * self.correlation
        radius = min(
            max(SEPARATION * math.sqrt(noise / (4 * math.pi)), MIN_POOLING), max(MAX_POOLING * size, 1.0)
        )
        pooled = 4 * np.pi * radius**2
        gain = float(min(TEMPER * pooled / (noise * min(self.correlation, pooled) + 1e-6), 2 * MAX_LOGIT))
        logit = gain * blur((signal - 0.5) * visible, radius, spacing)
        return LikelihoodMap(
            signal, variance, logit.clip(-MAX_LOGIT, MAX_LOGIT, out=logit), visible, radius, gain
        )


def _grain(signal: np.ndarray) -> float:
    """The variance of one pixel's signal, from its differences with the next, in some of the rows."""
    steps = np.diff(signal[..., ::4, :]).ravel()
    return float(steps @ steps) / max(2 * len(steps), 1)


def correlation(examples: list[Example], measure: Callable[[np.ndarray], np.ndarray]) -> float:
    """How many neighbouring pixels are worth one independent pixel, in a `measure` of them less the mean
    of their class."""
    pooled, single = 0.0, 1e-6
    for example in examples[:: len(examples) // 8 + 1]:
        values, error = measure(example.pixels), np.zeros_like(example.distance)
        for side in example.inside, example.outside:
            error[side] = values[side] - values[side].sum() / max(side.sum(), 1)
        pooled += float((blur(error, CORRELATION_RADIUS, _flat(example.spacing)) ** 2).sum())
        single += float((error**2).sum())
    return max(pooled / single * 4 * np.pi * CORRELATION_RADIUS**2, 1.0)


def _flat(spacing: np.ndarray) -> np.ndarray:
    """A spacing under which planes do not mix."""
    return np.concatenate([np.full(len(spacing) - 2, np.inf), spacing[-2:]])


def _gaussian_like(counts: np.ndarray) -> np.ndarray:
    """The Gaussian with the mean and covariance of a histogram, on the same bins."""
    centres, weights = np.indices(counts.shape).reshape(counts.ndim, -1), counts.ravel() + 1e-9
    offsets = centres - np.average(centres, axis=1, weights=weights)[:, None]
    covariance = offsets * weights @ offsets.T / weights.sum() + np.eye(counts.ndim) / 12
    return np.exp(-0.5 * np.sum(offsets * np.linalg.solve(covariance, offsets), axis=0)).reshape(counts.shape)
