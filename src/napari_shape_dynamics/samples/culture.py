"""Cells that touch, push one another and change shape."""

import math

import cv2
import numpy as np

from .drawing import grainy, mottled
from .sample import Sample, painted

SHAPE = (192, 192)
FRAMES, COUNT, RADIUS = 50, 5, 25.0
PAINTED = (0, 24, 49)
# Lobes round the outline, and how far each moves it, as a share of the radius.
LOBES, DEPTHS = np.array([2, 3, 4, 5]), np.array([0.17, 0.1, 0.05, 0.03])


def _centres(rng: np.random.Generator) -> np.ndarray:
    """Paths (T, COUNT, 2) of cells that circle one another in a loose cluster."""
    time = np.arange(FRAMES)[:, None]
    wobble = np.sin(time / rng.uniform(6, 11, (2, 1, COUNT)) + rng.uniform(0, 7, (2, 1, COUNT)))
    angle = 2 * math.pi * np.arange(COUNT) / COUNT + rng.uniform(0, 7) + 0.02 * time + 0.14 * wobble[0]
    distance = RADIUS * (1.55 + 0.25 * wobble[1])
    return np.divide(SHAPE, 2) + distance[..., None] * np.stack([np.sin(angle), np.cos(angle)], axis=-1)


def cells(seed: int = 0) -> Sample:
    """Five touching cells that look alike, with three frames painted."""
    rng = np.random.default_rng(seed)
    sizes, centres = RADIUS * rng.uniform(0.9, 1.1, COUNT), _centres(rng)
    phases, rates = rng.uniform(0, 7, (COUNT, len(LOBES))), rng.normal(0, 0.11, (COUNT, len(LOBES)))
    reach = int(1.6 * RADIUS)
    y, x = np.mgrid[-reach:reach, -reach:reach].astype(np.float32)
    distance, waves = np.hypot(y, x), np.exp(1j * LOBES * np.arctan2(y, x)[..., None])
    nucleus = 45 * np.exp(-((distance / (0.33 * RADIUS)) ** 4))
    looks = [125 + nucleus + 12 * mottled(distance.shape, 1.5, rng) for _ in range(COUNT)]
    ground = 70 + 6 * mottled(SHAPE, 8, rng)
    truth, grey = np.zeros((FRAMES, *SHAPE), np.uint8), np.empty((FRAMES, *SHAPE), np.float32)
    for t in range(FRAMES):
        # Each pixel goes to the cell that it lies deepest in.
        depth, grey[t] = np.zeros(SHAPE), ground
        for i, centre in enumerate(centres[t].round().astype(int)):
            box = tuple(slice(c - reach, c + reach) for c in centre)
            own = (
                sizes[i] * (1 + (waves @ (DEPTHS * np.exp(1j * (phases[i] + rates[i] * t)))).real) - distance
            )
            won = own > depth[box]
            depth[box][won], truth[t][box][won], grey[t][box][won] = own[won], i + 1, looks[i][won]
        seam = cv2.morphologyEx(truth[t], cv2.MORPH_GRADIENT, np.ones((3, 3), np.uint8)) > 0
        grey[t][seam] = 0.4 * grey[t][seam] + 0.6 * 80
        grey[t] = cv2.GaussianBlur(grey[t], (0, 0), 1.0)
    return Sample("cells", grainy(grey, rng), painted(truth, PAINTED), truth)
