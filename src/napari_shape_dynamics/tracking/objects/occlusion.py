"""Finds an occluder that looks like the background or like the object itself.

Appearance cannot see such an occluder, but geometry can: over a region with straight sides, the
picture is all background where the object should be, or all object where it should not. The region
is the common part of two strips at right angles, so it can be a post, a wall or a block.
"""

import math
from dataclasses import dataclass

import numpy as np

from ...runtime.kernels import helper, kernel
from ...shapes.blurring import blurred
from ...shapes.raster import volume
from ...shapes.scalars import F
from .observation import Observation

DIRECTIONS = 16
# The window is shrunk to about this many pixels for the search.
SEARCH_PIXELS = 3000
# Gain per pixel that lets a strip spread over pixels that say nothing either way.
SPREAD = 0.02
# The price of an occluder: what it must explain, as a share of the object's area, and in standard
# deviations of the noise. It is cheaper by a factor when the frame before had one.
PRICE, SIGNIFICANCE, RECENT_DISCOUNT = 0.05, 2.5, 0.4
# An occluder removes or adds area, whereas a wrong prediction only moves it. This share of the
# misfit must show as a change of area.
AREA_CHANGE = 0.5
# Log-odds from which a pixel is plainly on one side.
MIN_PLAIN_LOGIT = 1.0
# Share of its price that an occluder must still earn once the shape has been fitted with and without it.
PRICE_AFTER_FIT = 0.3


@helper
def _inside(distance: float) -> float:
    return min(max(F(0.5) + F(0.5) * distance, F(0)), F(1))


@kernel
def _areas(expected: np.ndarray, logit: np.ndarray, visible: np.ndarray) -> tuple[float, float, float]:
    area = shown = growth = F(0)
    for i in range(len(expected)):
        inside = _inside(expected[i])
        area, shown = area + inside, shown + inside * visible[i]
        # Only plain pixels are counted: a slight bias of the signal would add up over the background.
        growth += (F(1) - inside) * F(logit[i] > F(MIN_PLAIN_LOGIT)) - inside * F(
            logit[i] < F(-MIN_PLAIN_LOGIT)
        )
    return area, shown, growth


def areas(observation: Observation, expected: np.ndarray) -> tuple[float, float, float]:
    """The area of the `expected` outline, its visible part, and by how much the evidence is larger."""
    likelihood = observation.likelihood
    return _areas(expected.ravel(), likelihood.logit.ravel(), likelihood.visible.ravel())


@kernel
def _best_strip(gain: np.ndarray, angle: float) -> tuple[float, float, float]:
    """The greatest sum of `gain` between two lines whose normal is at `angle`, and their offsets."""
    height, width = gain.shape
    cos, sin, middle = math.cos(angle), math.sin(angle), height + width
    profile = np.zeros((2, 2 * middle + 1), np.float32)
    for y in range(height):
        at, step = np.int64((y * cos + middle + 0.5) * 65536), np.int64(sin * 65536)
        for x in range(width):
            profile[x & 1, np.uint64((at + x * step) >> 16)] += gain[y, x]
    best, low, high, run, start = 0.0, 0, 0, 0.0, 0
    for i in range(2 * middle + 1):
        if run < 0:
            run, start = 0.0, i
        run += profile[0, i] + profile[1, i]
        if run >= best:
            best, low, high = run, start, i
    return best, low - middle - 0.5, high - middle + 0.5


@kernel
def _keep_strip(values: np.ndarray, factor: int, angle: float, low: float, high: float) -> None:
    """Zeroes `values` outside a strip, which is given on a grid that is coarser by `factor`."""
    cos, sin = math.cos(angle) / factor, math.sin(angle) / factor
    for y in range(values.shape[0]):
        row, start = values[y], F(y * cos - (factor - 1) / 2 * (cos + sin))
        for x in range(len(row)):
            offset = start + F(np.int32(x)) * F(sin)
            row[x] *= F((offset >= F(low)) & (offset <= F(high)))


@kernel
def _best_region(
    signal: np.ndarray, visible: np.ndarray, expected: np.ndarray, level: int, factor: int, region: np.ndarray
) -> tuple[float, float]:
    """Cuts `region`, which is all ones, to the occluder of this `level` that explains most of the misfit.

    Returns the pixels that it explains, and the visible ones that had a say.
    """
    depth, height, width = signal.shape
    small = (height + factor - 1) // factor, (width + factor - 1) // factor
    sums, rows = np.zeros((3, small[0], small[1]), np.float32), np.zeros((3, small[1] * factor), np.float32)
    sign, (favour, against, counted) = F(2 * level - 1), (rows[0], rows[1], rows[2])
    for j in range(small[0]):
        for z in range(depth):
            for y in range(j * factor, min(j * factor + factor, height)):
                own, seen, distance = signal[z, y], visible[z, y], expected[z, y]
                for x in range(width):
                    # An occluder shows where it differs from what is expected, and must agree elsewhere.
                    vote, differs = sign * (F(2) * own[x] - F(1)) * seen[x], _inside(-sign * distance[x])
                    favour[x] += vote * differs
                    against[x] += vote * (F(1) - differs)
                    counted[x] += seen[x] * differs
        for k in range(3):
            for i in range(small[1]):
                for x in range(i * factor, i * factor + factor):
                    sums[k, j, i] += rows[k, np.uint64(x)]
                    rows[k, np.uint64(x)] = 0
    denied, gain, bonus = blurred(sums[1:2], np.float64(1.5), np.ones(2))[0], sums[0], F(SPREAD * factor**2)
    for j in range(small[0]):
        for i in range(small[1]):
            gain[j, i] += min(denied[j, i], F(0)) + bonus
    best, angle, low, high = -1.0, 0.0, 0.0, 0.0
    for k in range(DIRECTIONS):
        total, start, stop = _best_strip(gain, k * math.pi / DIRECTIONS)
        if total >= best:
            best, angle, low, high = total, k * math.pi / DIRECTIONS, start, stop
    kept, one = np.ones(small, np.float32), np.int64(1)
    _keep_strip(gain, one, angle, low, high)
    _, start, stop = _best_strip(gain, angle + math.pi / 2)
    for turn, a, b in (0.0, low, high), (math.pi / 2, start, stop):
        _keep_strip(kept, one, angle + turn, a, b)
        _keep_strip(region, factor, angle + turn, a - 0.5, b + 0.5)
    explained = weighed = 0.0
    for j in range(small[0]):
        for i in range(small[1]):
            explained, weighed = (
                explained + kept[j, i] * (gain[j, i] - bonus),
                weighed + kept[j, i] * sums[2, j, i],
            )
    return explained, weighed


@dataclass(frozen=True, eq=False)
class Occluder:
    """A `region` of the window in which the signal is `level`, whatever lies behind. `price` is in pixels."""

    region: np.ndarray
    level: float
    price: float

    def pays(self, observation: Observation, gain: float) -> bool:
        """True if it is worth its price, given the `gain` in pixels of the fit that leaves `region` out."""
        against = ((1 - 2 * observation.signal) * observation.likelihood.visible)[self.region].sum()
        return gain - self.level * float(against) > PRICE_AFTER_FIT * self.price


def find_occluder(
    observation: Observation, expected: np.ndarray, area: float, growth: float, recent: bool
) -> Occluder | None:
    """The occluder that explains the misfit of `observation` to the `expected` outline, if one pays its
    price.

    The evidence has `growth` more pixels than the object should, whose outline has this `area`.
    """
    price, likelihood = PRICE * area * (RECENT_DISCOUNT if recent else 1), observation.likelihood
    if abs(growth) < AREA_CHANGE * price:
        return None
    level, region = int(growth > 0), np.ones(expected.shape[-2:], np.float32)
    factor = max(round(math.sqrt(region.size / SEARCH_PIXELS)), 1)
    explained, weighed = _best_region(
        volume(observation.signal), volume(likelihood.visible), volume(expected), level, factor, region
    )
    cost = price + SIGNIFICANCE * 2 * math.sqrt(likelihood.variance * weighed)
    if not cost < explained < abs(growth) / AREA_CHANGE:
        return None
    return Occluder(np.broadcast_to(region > 0, expected.shape), level, price)
