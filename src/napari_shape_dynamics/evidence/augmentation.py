"""Turns painted examples into training pixels, as the tracker will meet them: under a wrong outline,
in other light, and now and then behind an occluder or out of focus."""

from dataclasses import dataclass, replace

import numpy as np

from ..runtime.threads import checkpoint
from ..shapes.distance import signed_distance
from ..shapes.raster import blur, displace, resize
from .examples import Example, margin_of
from .exposure import LIMIT
from .features import Surroundings
from .histogram import Histogram

# How wrong the expected outline is, as a share of the object's size.
OUTLINE_ERROR = 0.1
# Shares of the views that have no expected outline (as in a search), an occluder, and lost focus.
UNGUIDED, OCCLUDED, DEFOCUSED = 0.08, 0.22, 0.06
# Standard deviation of changes of gain and offset, in spreads of brightness, and their share of the views.
LIGHT, RELIT = 0.08, 0.5
# Samples favour pixels near the outline, as a share of the object's size, and on its edge, in pixels.
NEAR, EDGE = 0.05, 1.0
# Share of the views that show the object against other scenery, and the widest rim that comes along.
MOVED, FEATHER = 0.3, 6.0


@dataclass(frozen=True, eq=False)
class Augmented:
    """Features (F, N) of the pixels `indices` of an example, and for each whether it is inside and hidden."""

    features: np.ndarray
    indices: np.ndarray
    inside: np.ndarray
    hidden: np.ndarray


def surroundings(
    pixels: np.ndarray, histogram: Histogram, distance: np.ndarray, spacing: np.ndarray
) -> Surroundings:
    return Surroundings(pixels, histogram.ratios.take(histogram.bins(pixels)), distance, spacing)


def _smooth_noise(shape: tuple[int, ...], cell: float, rng: np.random.Generator) -> np.ndarray:
    """Unit noise that varies over about `cell` pixels, the same in every plane."""
    coarse = rng.standard_normal([min(int(n / cell) + 2, n) for n in shape[-2:]], np.float32)
    return np.broadcast_to(resize(coarse, shape), shape)


def _occluder(shape: tuple[int, ...], size: float, rng: np.random.Generator) -> np.ndarray:
    """A rectangle of any heading and proportions."""
    y, x = (np.arange(n, dtype=np.float32) - rng.uniform(0.15, 0.85) * n for n in shape[-2:])
    cos, sin = (float(f(angle)) for angle in [rng.uniform(0, np.pi)] for f in (np.cos, np.sin))
    across, along = np.abs(cos * y[:, None] + sin * x), np.abs(cos * x - sin * y[:, None])
    return np.broadcast_to(
        (across < size * rng.uniform(0.15, 0.6)) & (along < size * rng.uniform(0.4, 3)), shape
    )


def _surface(example: Example, region: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """The pixels of an occluder: any colour or one from the picture, with some shading and grain."""
    channels = len(example.pixels)
    colour = rng.laplace(0, 2) + rng.normal(0, 0.7 * rng.random(), channels) * (channels > 1)
    if rng.random() < 0.5:
        colour = rng.choice(
            example.pixels[:, example.inside if rng.random() < 0.5 else example.outside], axis=1
        )
    grain = rng.standard_normal((channels, int(region.sum())), np.float32) * rng.random() ** 2
    shading = _smooth_noise(region.shape, rng.uniform(3, 30), rng)[region] * rng.uniform(0, 0.6) ** 2
    return (colour[:, None] + grain + shading).clip(-LIMIT, LIMIT)


def _moved(example: Example, rng: np.random.Generator) -> Example:
    """The object in front of another part of its frame. Its rim comes along, since it may have a halo."""
    pixels, doubtful = example.scenery[rng.integers(len(example.scenery))]
    flip = slice(None, None, rng.choice((1, -1)))
    own = (1 + example.distance / np.float32(rng.uniform(1, FEATHER))).clip(0, 1)
    known = example.known & ~(doubtful[..., flip] & (own < 1))
    pixels = pixels[..., flip] + own * (example.pixels - pixels[..., flip])
    moved = replace(example, pixels=pixels, known=known, others=example.others & (own > 0))
    return moved if moved.outside.any() else example


def _damaged(example: Example, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """The example's pixels in other light and perhaps damaged, and which of them are hidden."""
    shape, channels = example.distance.shape, len(example.pixels)
    column = (channels,) + (1,) * len(shape)
    change = LIGHT * rng.exponential() * (rng.random() < RELIT)
    light = change * (rng.standard_normal(2) + 0.5 * rng.standard_normal((*column, 2))).astype(np.float32)
    pixels = example.pixels * (1 + light[..., 0]) + light[..., 1]
    hidden, lot = np.zeros(shape, bool), rng.random()
    if lot < OCCLUDED:
        hidden = _occluder(shape, example.size, rng)
        pixels[:, hidden] = _surface(example, hidden, rng)
    elif lot < OCCLUDED + DEFOCUSED:
        sigma = max(example.size * rng.uniform(0.05, 0.15), 4)
        pixels, hidden = np.array([blur(channel, sigma, example.spacing) for channel in pixels]), ~hidden
    return pixels, hidden


def choose_pixels(
    distance: np.ndarray,
    usable: np.ndarray,
    size: float,
    count: int,
    rng: np.random.Generator,
    edge: bool = False,
) -> np.ndarray:
    """Flat indices of `count` usable pixels: as many near the outline as far, and as many on its `edge`."""
    near = np.abs(distance) < max(NEAR * size, 2.5)
    sides = [near, ~near] + [np.abs(distance) < EDGE] * edge
    pools = [pool for side in sides if len(pool := np.flatnonzero(usable & side))]
    return np.concatenate([rng.choice(pool, count // len(pools)) for pool in pools] or [np.zeros(0, int)])


def augment(
    example: Example, histogram: Histogram, count: int, rng: np.random.Generator, damage: bool
) -> Augmented:
    """`count` training pixels from an example whose pixels are normalised."""
    checkpoint()
    if damage and example.scenery and rng.random() < MOVED:
        example = _moved(example, rng)
    shape, usable = example.distance.shape, example.known
    pixels, hidden = _damaged(example, rng) if damage else (example.pixels, np.zeros(shape, bool))
    if damage and rng.random() < UNGUIDED:
        expected, usable = np.zeros(shape, np.float32), usable & ~example.others
    else:
        error = OUTLINE_ERROR * example.size * rng.uniform(0.2, 1.5)
        shift = [error * _smooth_noise(shape[-2:], 0.5 * example.size, rng) for _ in range(2)]
        expected = signed_distance(
            displace(example.distance, *shift), example.spacing, margin_of(example.size)
        )
        usable = usable & ~(example.others & (expected < -0.9 * margin_of(example.size)))
    indices = choose_pixels(example.distance, usable, example.size, count, rng, edge=damage)
    features = surroundings(pixels, histogram, expected, example.spacing).at(indices)
    return Augmented(features, indices, example.distance.ravel()[indices] > 0, hidden.ravel()[indices])
