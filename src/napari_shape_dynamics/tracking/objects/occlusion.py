"""Finds an occluder that looks like the background or like the object itself.

Appearance cannot see such an occluder, but geometry can: over a region with straight sides, the
picture is all background where the object should be, or all object where it should not. The region
is the common part of two strips at right angles, so it can be a post, a wall or a block.
"""

from dataclasses import dataclass

import numpy as np

from ...runtime.kernels import kernel
from ...shapes.raster import blur, flattened, resize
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


@kernel
def _best_strip(gain: np.ndarray, angle: float) -> tuple[float, float, float]:
    """The greatest sum of `gain` between two lines whose normal is at `angle`, and their offsets."""
    height, width = gain.shape
    cos, sin, middle = np.cos(angle), np.sin(angle), height + width
    profile = np.zeros(2 * middle + 1)
    for y in range(height):
        for x in range(width):
            profile[int(y * cos + x * sin + middle + 0.5)] += gain[y, x]
    best, low, high, run, start = 0.0, 0, 0, 0.0, 0
    for i in range(len(profile)):
        if run < 0:
            run, start = 0.0, i
        run += profile[i]
        if run >= best:
            best, low, high = run, start, i
    return best, low - middle - 0.5, high - middle + 0.5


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


def _strip(shape: tuple[int, ...], factor: float, angle: float, low: float, high: float) -> np.ndarray:
    y, x = ((np.arange(n, dtype=np.float32) + 0.5) / factor - 0.5 for n in shape)
    offset = y[:, None] * np.float32(np.cos(angle)) + x * np.float32(np.sin(angle))
    return (offset >= low) & (offset <= high)


def find_occluder(
    observation: Observation, inside: np.ndarray, shortfall: float, recent: bool
) -> Occluder | None:
    """The occluder that explains the misfit of `observation` to the expected `inside`, if one pays its price.

    `shortfall` is by how many pixels `inside` is smaller than the object has been.
    """
    signal, visible, variance = (
        observation.signal,
        observation.likelihood.visible,
        observation.likelihood.variance,
    )
    price = PRICE * float(inside.sum()) * (RECENT_DISCOUNT if recent else 1)
    # Only plain pixels are counted: a slight bias of the signal would add up over the background.
    logit = observation.likelihood.logit
    growth = (
        float((1 - inside)[logit > MIN_PLAIN_LOGIT].sum() - inside[logit < -MIN_PLAIN_LOGIT].sum())
        - shortfall
    )
    if abs(growth) < AREA_CHANGE * price:
        return None
    level = int(growth > 0)
    shape = signal.shape[-2:]
    factor = max(round(np.sqrt(shape[0] * shape[1] / SEARCH_PIXELS)), 1)
    small = (max(shape[0] // factor, 1), max(shape[1] // factor, 1))
    pixels = shape[0] * shape[1] / (small[0] * small[1])

    def shrunk(values: np.ndarray) -> np.ndarray:
        return resize(flattened(values), small) * pixels

    vote = (2 * signal - 1) * visible
    within, beyond = shrunk(vote * inside), shrunk(vote * (1 - inside))
    # Against each kind speaks object where a background-like occluder should be, and the reverse.
    if level:
        gain = beyond + blur(within, 1.5, np.ones(2)).clip(None, 0)
    else:
        gain = -within - blur(beyond, 1.5, np.ones(2)).clip(0)
    spread, angles = gain + np.float32(SPREAD * pixels), np.arange(DIRECTIONS) * np.pi / DIRECTIONS
    (_, *sides), angle = max((_best_strip(spread, angle), angle) for angle in angles)
    strip = _strip(small, 1, angle, *sides)
    _, *ends = _best_strip(spread * strip, angle + np.pi / 2)
    strip &= _strip(small, 1, angle + np.pi / 2, *ends)
    explained = float(gain[strip].sum())
    weighed = float(shrunk(visible * (1 - inside if level else inside))[strip].sum())
    cost = price + SIGNIFICANCE * 2 * np.sqrt(variance * weighed)
    if not cost < explained < abs(growth) / AREA_CHANGE:
        return None
    region = _strip(shape, shape[1] / small[1], angle, sides[0] - 0.5, sides[1] + 0.5)
    region &= _strip(shape, shape[1] / small[1], angle + np.pi / 2, ends[0] - 0.5, ends[1] + 0.5)
    return Occluder(np.broadcast_to(region, signal.shape), level, price)
