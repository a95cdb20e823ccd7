"""Cells that touch, push one another, change shape and divide."""

import math
from dataclasses import dataclass

import cv2
import numpy as np

from .drawing import grainy, mottled
from .sample import Sample, painted

SHAPE = (192, 192)
FRAMES, COUNT, RADIUS = 50, 5, 25.0
PAINTED = (0, 24, 49)
# Lobes round the outline, and how far each moves it, as a share of the radius.
LOBES, DEPTHS = np.array([2, 3, 4, 5]), np.array([0.17, 0.1, 0.05, 0.03])
# The frame in which each mother's daughters are first there, and the frames that she takes to round up.
DIVISIONS, ROUNDING = {2: 17, 4: 37}, 5
# The newcomer glides from outside the picture to its corner between these frames.
ARRIVAL = (24, 42)
TIME = np.arange(FRAMES)


@dataclass(frozen=True)
class _Cell:
    """Along time: `centres` (T, 2), `sizes` (0 while it is not there), and `mitosis` from 0 to 1."""

    centres: np.ndarray
    sizes: np.ndarray
    mitosis: np.ndarray


def _centres(rng: np.random.Generator) -> np.ndarray:
    """Paths (T, COUNT, 2) of cells that circle one another in a loose cluster."""
    time = TIME[:, None]
    wobble = np.sin(time / rng.uniform(6, 11, (2, 1, COUNT)) + rng.uniform(0, 7, (2, 1, COUNT)))
    angle = 2 * math.pi * np.arange(COUNT) / COUNT + rng.uniform(0, 7) + 0.02 * time + 0.14 * wobble[0]
    distance = RADIUS * (1.55 + 0.25 * wobble[1])
    return np.divide(SHAPE, 2) + distance[..., None] * np.stack([np.sin(angle), np.cos(angle)], axis=-1)


def _culture(rng: np.random.Generator) -> tuple[dict[int, _Cell], dict[int, int]]:
    """The cells by label, and their parents."""
    sizes, centres = RADIUS * rng.uniform(0.9, 1.1, COUNT), _centres(rng)
    cells = {i + 1: _Cell(centres[:, i], np.full(FRAMES, sizes[i]), np.zeros(FRAMES)) for i in range(COUNT)}
    parents = {}
    for label, birth in DIVISIONS.items():
        path, size, age = cells[label].centres, sizes[label - 1], TIME - birth
        rounded = np.interp(age, (-ROUNDING - 1, -2, 0, 3), (0, 1, 0.8, 0))
        cells[label] = _Cell(path, size * (1 - 0.12 * rounded) * (age < 0), rounded)
        # One daughter moves towards the cluster's middle, and the other away from it.
        outwards = path - np.divide(SHAPE, 2)
        outwards /= np.linalg.norm(outwards, axis=1, keepdims=True)
        grown = size * np.interp(age, (0, 3, 30), (0.62, 0.7, 0.78)) * (age >= 0)
        for ways in (-0.6, -0.6), (0.6, 0.8):
            way = size * np.interp(age, (0, 6), ways)[:, None]
            parents[len(cells) + 1] = label
            cells[len(cells) + 1] = _Cell(path + way * outwards, grown, rounded)
    columns = SHAPE[1] + RADIUS * np.interp(TIME, ARRIVAL, (1.2, -1.2))
    path = np.column_stack([np.full(FRAMES, SHAPE[0] - 1.2 * RADIUS), columns])
    cells[len(cells) + 1] = _Cell(path, np.full(FRAMES, 0.82 * RADIUS), np.zeros(FRAMES))
    return cells, parents


def cells(seed: int = 0) -> Sample:
    """Five touching cells that look alike, with three frames painted.

    Two of them round up, brighten and divide, and a newcomer enters. `true_parents` has the lineage.
    """
    rng = np.random.default_rng(seed)
    culture, parents = _culture(rng)
    phases, rates = (
        rng.uniform(0, 7, (len(culture), len(LOBES))),
        rng.normal(0, 0.11, (len(culture), len(LOBES))),
    )
    reach = int(1.6 * RADIUS)
    y, x = np.mgrid[-reach:reach, -reach:reach].astype(np.float32)
    distance, waves = np.hypot(y, x), np.exp(1j * LOBES * np.arctan2(y, x)[..., None])
    grains = [12 * mottled(distance.shape, 1.5, rng) for _ in culture]
    # The canvas has a margin, in which a cell can lie outside the picture.
    margin = 2 * reach
    ground, picture = np.pad(70 + 6 * mottled(SHAPE, 8, rng), margin), (slice(margin, -margin),) * 2
    truth, grey = np.zeros((FRAMES, *SHAPE), np.uint8), np.empty((FRAMES, *SHAPE), np.float32)
    for t in range(FRAMES):
        # Each pixel goes to the cell that it lies deepest in. A cell in mitosis is stiffer than the others.
        depth, labels, light = np.zeros(ground.shape), np.zeros(ground.shape, np.uint8), ground.copy()
        for i, (label, cell) in enumerate(culture.items()):
            if size := cell.sizes[t]:
                box = tuple(slice(c - reach, c + reach) for c in margin + cell.centres[t].round().astype(int))
                spread = 1 - cell.mitosis[t]
                lobes = (waves @ (DEPTHS * np.exp(1j * (phases[i] + rates[i] * t)))).real
                own = (1 + spread * lobes - distance / size) * (3 - 2 * spread)
                nucleus = 45 * np.exp(-((distance / (0.33 * size)) ** 4))
                look, won = 125 + spread * nucleus + 70 * (1 - spread) + grains[i], own > depth[box]
                depth[box][won], labels[box][won], light[box][won] = own[won], label, look[won]
        seam = cv2.morphologyEx(labels, cv2.MORPH_GRADIENT, np.ones((3, 3), np.uint8)) > 0
        light[seam] = 0.4 * light[seam] + 0.6 * 80
        truth[t], grey[t] = labels[picture], cv2.GaussianBlur(light[picture], (0, 0), 1.0)
    return Sample("cells", grainy(grey, rng), painted(truth, PAINTED), truth, true_parents=parents)
