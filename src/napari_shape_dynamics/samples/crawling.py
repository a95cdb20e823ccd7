"""A worm that crawls forwards, reverses and turns, filmed in low light."""

import math
from collections import deque
from collections.abc import Sequence

import numpy as np

from .drawing import mottled, stroke
from .sample import Sample, painted

SHAPE = (192, 192)
# Pixels along the body, and along one wave of it.
LENGTH, WAVELENGTH = 84, 54
HALF_WIDTH = 4.2
# Radians by which the body swings either side of its heading.
SWING = 0.75
# Pixels that the worm covers in a frame.
SPEEDS = {"forward": 2, "reverse": -3, "turn": 3}
# The head bends through these radians over these pixels. The turn lasts until the bend has left the tail.
TURN, BEND = 1.8, 30
PHOTONS = 12.0


def _centre_lines(modes: Sequence[str], rng: np.random.Generator) -> np.ndarray:
    """The body (T, LENGTH, 2), which slides along the track that its leading end lays."""
    # Each point is (y, x, heading, phase of the wave).
    body = deque([np.array([0.0, 0.0, *rng.uniform(0, 2 * math.pi, 2)])], LENGTH)

    def advance(sign: int, bend: float) -> None:
        y, x, heading, phase = body[-1 if sign > 0 else 0]
        heading, phase = heading + bend, phase + sign * 2 * math.pi / WAVELENGTH * rng.normal(1, 0.15)
        angle = heading + SWING * math.sin(phase)
        point = np.array([y + sign * math.sin(angle), x + sign * math.cos(angle), heading, phase])
        (body.append if sign > 0 else body.appendleft)(point)

    for _ in range(LENGTH - 1):
        advance(1, 0.0)
    lines, turned = [], 0
    for mode in modes:
        for _ in range(abs(SPEEDS[mode])):
            turned = turned + 1 if mode == "turn" else 0
            advance(int(np.sign(SPEEDS[mode])), TURN / BEND if 0 < turned <= BEND else 0.0)
        lines.append(np.array(body)[:, :2])
    return np.array(lines)


def _film(
    plan: Sequence[tuple[str, int]], rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray, list[str]]:
    modes = [mode for mode, frames in plan for _ in range(frames)]
    lines = _centre_lines(modes, rng)
    lines += np.divide(SHAPE, 2) - (lines.min((0, 1)) + lines.max((0, 1))) / 2
    radii = HALF_WIDTH * np.interp(
        np.linspace(0, 1, LENGTH), (0, 0.15, 0.4, 0.8, 0.95, 1), (0.15, 0.65, 1, 1, 0.7, 0.4)
    )
    labels = np.zeros((len(modes), *SHAPE), np.uint8)
    for canvas, line in zip(labels, lines, strict=True):
        stroke(canvas, line, radii)
    light = (
        PHOTONS * (1 + 0.06 * mottled(SHAPE, 12, rng)) * np.where(labels > 0, np.float32(0.5), np.float32(1))
    )
    # Shot noise in its Gaussian form, which is several times quicker to draw.
    counts = light + np.sqrt(light) * rng.standard_normal(light.shape, np.float32)
    return (100 + 10 * counts.clip(0)).astype(np.uint16), labels, modes


def worm(seed: int = 0) -> Sample:
    """A dim worm with the modes forward, reverse and turn. The training movie comes with its images."""
    rng = np.random.default_rng(seed)
    escape = [("forward", 26), ("reverse", 20), ("turn", 32)]
    training_images, training, training_modes = _film([*escape * 3, ("forward", 10)], rng)
    images, truth, modes = _film([("forward", 28), ("reverse", 18), ("turn", 32), ("forward", 22)], rng)
    return Sample(
        "worm", images, painted(truth, [0]), truth, modes, training, training_images, training_modes
    )
