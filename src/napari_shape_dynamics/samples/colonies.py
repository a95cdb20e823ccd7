"""Cultures of any size with their true lineage: round cells, rods or buds, flat or in volumes."""

import math

import cv2
import numpy as np

from ..runtime.kernels import kernel
from .growth import Kind, Population
from .sample import Sample, painted

# Grey values of the ground, and of a cell above it.
GROUND, CONTRAST = 40.0, 100.0
# How much brighter a cell is in mitosis, and how much of its brightness is left at its rim.
MITOTIC_GAIN, RIM = 0.6, 0.55
# How far the waves in a round cell's outline move it, in radii.
WAVES = 0.09
# A volume's depth, in radii.
DEPTH = 6.0


def colony(
    count: int = 12,
    frames: int = 30,
    *,
    kind: Kind = "round",
    ndim: int = 2,
    radius: float = 8.0,
    cycle: float = 40.0,
    steady: bool = False,
    newcomers: int = 0,
    leavers: int = 0,
    crowding: float = 0.2,
    speed: float = 0.1,
    noise: float = 0.1,
    bleaching: float = 0.0,
    seed: int = 0,
) -> Sample:
    """Dividing cells, with all of the first frame painted. `true_parents` has the lineage.

    Parameters
    ----------
    count : int
        Cells in the first frame.
    kind : {"round", "rod", "bud"}
        Round cells round up and brighten before they divide, rods grow and part in the middle, and a
        bud is part of its mother until they part. In each case the mother ends and two daughters begin.
    ndim : {2, 3}
        3 gives volumes, with cubic voxels.
    radius : float
        Of a typical cell, in pixels.
    cycle : float
        Frames from birth to division, give or take 15%. With `math.inf` no cell divides.
    steady : bool
        Whether a cell vanishes for each that is born, so that there are always about `count`.
    newcomers, leavers : int
        How many cells enter the picture, and how many of the first frame's leave it.
    crowding : float
        The share of the picture that cells cover when there are most.
    speed : float
        Radii that a cell wanders in a frame.
    noise : float
        The noise's standard deviation, as a share of a cell's contrast in the first frame.
    bleaching : float
        The share of that contrast which is lost by the last frame.
    """
    rng = np.random.default_rng(seed)
    most = (count + newcomers) * (1 if steady else 2 ** (frames / cycle))
    area = most * (math.pi if ndim == 2 else 4 / 3 * math.pi / DEPTH) / crowding
    side = max(math.sqrt(area), 9.0)
    room = np.array([DEPTH * (ndim == 3), side, side])
    shape = tuple(max(round(length * radius), 1) for length in room)
    population = Population(kind, room, cycle, speed, rng)
    population.scatter(count)
    outermost = np.argsort(-np.abs(population.cells["centre"][:, 2] - side / 2))[:leavers]
    population.cells["leaves"][outermost] = rng.uniform(0.1, 0.4, len(outermost)) * frames
    population.cells["cycle"][outermost] = math.inf
    arrivals = np.linspace(0, 0.7 * frames, newcomers + 2)[1:-1].round()
    images = np.empty((frames, *shape), np.uint8)
    truth = np.zeros((frames, *shape), np.uint16 if most * (1 + 2 * frames / cycle) < 5e4 else np.uint32)
    for t in range(frames):
        for _ in range(np.count_nonzero(arrivals == t)):
            population.admit()
        if t:
            population.step(t, count if steady else math.inf)
        light = _drawn(population, radius, truth[t])
        contrast = CONTRAST * (1 - bleaching) ** (t / max(frames - 1, 1))
        grain = rng.standard_normal(shape, np.float32) * np.float32(noise * CONTRAST)
        images[t] = (GROUND + np.float32(contrast) * light + grain).clip(0, 255)
    if ndim == 2:
        images, truth = images[:, 0], truth[:, 0]
    return Sample("colony", images, painted(truth, [0]), truth, true_parents=population.parents)


def _drawn(population: Population, radius: float, labels: np.ndarray) -> np.ndarray:
    """Fills `labels` (Z, Y, X), and returns the light that the cells give, about 1 in their middle."""
    cells, bodies = population.cells, population.bodies()
    light, depth = np.zeros((2, *labels.shape), np.float32)
    waves = WAVES * radius * (1 - bodies.mitosis) * (population.kind == "round")
    looks = np.column_stack([cells["shade"] * (1 + MITOTIC_GAIN * bodies.mitosis), waves, cells["phase"]])
    _draw(bodies.ends * radius, bodies.radii * radius, looks, cells["label"].copy(), labels, light, depth)
    return np.stack([cv2.GaussianBlur(plane, (0, 0), 0.7) for plane in light])


@kernel
def _draw(
    ends: np.ndarray,
    radii: np.ndarray,
    looks: np.ndarray,
    ids: np.ndarray,
    labels: np.ndarray,
    light: np.ndarray,
    depth: np.ndarray,
) -> None:
    """Gives each pixel to the cell that it lies deepest in. `looks` is (brightness, wave height, phase)."""
    for i in range(len(ids)):
        (az, ay, ax), (bz, by, bx) = ends[i, 0], ends[i, 1]
        brightness, wave, phase = looks[i]
        size = radii[i, 0]
        reach, length = size + 2 * wave + 1, max((bz - az) ** 2 + (by - ay) ** 2 + (bx - ax) ** 2, 1e-9)
        for z in range(max(int(min(az, bz) - reach), 0), min(int(max(az, bz) + reach) + 1, light.shape[0])):
            for y in range(
                max(int(min(ay, by) - reach), 0), min(int(max(ay, by) + reach) + 1, light.shape[1])
            ):
                for x in range(
                    max(int(min(ax, bx) - reach), 0), min(int(max(ax, bx) + reach) + 1, light.shape[2])
                ):
                    dz, dy, dx = z - az, y - ay, x - ax
                    first, along = dz**2 + dy**2 + dx**2, dz * (bz - az) + dy * (by - ay) + dx * (bx - ax)
                    share = min(max(along / length, 0.0), 1.0)
                    inside = max(
                        size - math.sqrt(first),
                        radii[i, 1] - math.sqrt(max(first - 2 * along + length, 0.0)),
                        radii[i, 2] - math.sqrt(max(first - 2 * share * along + share**2 * length, 0.0)),
                    )
                    if inside > -2 * wave:
                        inside += wave * (
                            math.sin(2.2 * (dy + dz) / size + phase) + math.sin(2.6 * dx / size - 0.8 * phase)
                        )
                    if inside > depth[z, y, x]:
                        depth[z, y, x], labels[z, y, x] = inside, ids[i]
                        light[z, y, x] = brightness * (RIM + (1 - RIM) * min(2.5 * inside / size, 1.0))
