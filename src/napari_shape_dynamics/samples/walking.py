"""An articulated figure that walks both ways and turns round."""

import math
from collections.abc import Sequence

import numpy as np
from scipy.ndimage import map_coordinates

from .drawing import BRIGHT, DARK, grainy, scrambled, stroke
from .sample import Sample, painted

SHAPE = (140, 320)
GROUND = 124
TURN_FRAMES = 7
# Degrees of hip, knee and foot at each tenth of a stride, from one heel strike to the next.
GAIT = np.radians(
    [
        [26, 23, 13, 2, -8, -15, -8, 12, 26, 30],
        [4, 16, 15, 8, 5, 12, 38, 62, 52, 20],
        [20, 2, 0, 0, -3, -18, -55, -52, -22, 8],
    ]
)


def _limb(start: Sequence[float], *segments: tuple[float, float]) -> np.ndarray:
    """Joints (down, forwards) of segments given by length and by angle from straight down."""
    steps = [(length * math.cos(angle), length * math.sin(angle)) for length, angle in segments]
    return np.cumsum([start, *steps], axis=0)


def _body(phase: float, swing: float, facing: float) -> list[tuple[np.ndarray, np.ndarray]]:
    """Strokes of a figure 100 high with its hips at zero. `facing` runs from -1 (left) to 1 (right)."""
    front = math.sqrt(1 - facing**2)
    parts = [
        (
            [(0, -0.5), (-10, 0.5), (-21, 1.5), (-26, 1)],
            [6.3 + front, 5.2 + front, 6.3 + 2 * front, 5 + front],
            0.0,
        ),
        ([(-28, 1), (-37, 2.5)], [2.6, 2.3], 0.0),
        ([(-42, 2.8), (-38, 4.6)], [5.2, 3.4], 0.0),
        ([(-41, 6), (-39.5, 8.6)], [1.5, 0.7], 0.0),
    ]
    strokes = [(np.array(points), radii, side) for points, radii, side in parts]
    for side, lag in (-1, 0.0), (1, 0.5):
        tenths = (phase + lag) % 1 * GAIT.shape[1]
        hip, knee, foot = swing * map_coordinates(GAIT, [range(3), [tenths] * 3], mode="grid-wrap")
        leg = _limb((0, 0), (24, hip), (8, hip - knee), (16, hip - knee))
        heel = _limb(leg[-1], (2.4, foot - 0.5))[-1]
        shoulder = -0.42 * swing * math.cos(2 * math.pi * (phase + lag)) - 0.05
        elbow = 1.4 * shoulder + 0.4
        arm = _limb((-26, 0.5), (16, shoulder), (13, elbow), (5, elbow + 0.15))
        strokes += [
            (leg, [5.6, 3.4, 3.5, 1.9], 4.0 * side),
            (_limb(heel, (10, foot + math.pi / 2 - 0.05)), [2.2, 1.3], 4.0 * side),
            (arm, [3.2, 2.4, 1.6, 1.9], 9.0 * side),
        ]
    return [(points * (1, facing) + (0, side * front), np.array(radii)) for points, radii, side in strokes]


def walk(
    stretches: Sequence[int], start: float, *, heading: int = 1, stride: float = 22.0, seed: int = 0
) -> tuple[np.ndarray, list[str]]:
    """Silhouettes of a walk from column `start`, and the mode of each frame.

    The figure turns round after each of `stretches` (in frames), and takes `stride` frames for two steps.
    """
    rng = np.random.default_rng(seed)
    way = np.repeat(heading * (-1.0) ** np.arange(len(stretches)), stretches)
    eased = np.convolve(np.pad(way, TURN_FRAMES // 2, "edge"), np.full(TURN_FRAMES, 1 / TURN_FRAMES), "valid")
    # No two strides are quite alike.
    pace, reach = 1 + 0.05 * np.sin(np.arange(len(way)) / [[9.0], [13.0]] + rng.uniform(0, 7, (2, 1)))
    facing, phases = np.sin(eased * math.pi / 2), rng.random() + np.cumsum(pace / stride)
    columns = start + np.cumsum(facing * pace * reach * 76 / stride)
    labels = np.zeros((len(way), *SHAPE), np.uint8)
    for t, canvas in enumerate(labels):
        strokes = _body(phases[t], reach[t] * (0.5 + 0.5 * abs(facing[t])), facing[t])
        lowest = max((points[:, 0] + radii).max() for points, radii in strokes)
        for points, radii in strokes:
            stroke(canvas, points + (GROUND - lowest, columns[t]), radii)
    return labels, ["right" if step > 0 else "left" for step in way]


def walker(seed: int = 0, *, noise: float = 0.5, bar: int = 24) -> Sample:
    """A person walks behind a bar, turns and comes back. The training labels show another walk.

    `noise` is the share of pixels that are random, and `bar` the width of the bar, which has the
    walker's own grey.
    """
    rng = np.random.default_rng(seed)
    training, training_modes = walk((60, 60, 30), 50, seed=2 * seed + 1)
    truth, modes = walk((55, 45), 260, heading=-1, stride=21, seed=2 * seed)
    dark = truth > 0
    dark[..., (SHAPE[1] - bar) // 2 : (SHAPE[1] + bar) // 2] = True
    images = scrambled(grainy(np.where(dark, np.float32(DARK), np.float32(BRIGHT)), rng), noise, rng)
    return Sample("walker", images, painted(truth, [0]), truth, modes, training, None, training_modes)
