"""Movies of deforming blobs, at any size, number and length."""

import math

import numpy as np

from napari_shape_dynamics.samples import Sample
from napari_shape_dynamics.samples.drawing import BRIGHT, DARK, grainy
from napari_shape_dynamics.samples.sample import painted

# Frames after which the movie repeats, if its `drift` is 0.
CYCLE = 40


def blob_labels(frames, size=100, count=1, side=0, depth=0, drift=0.0):
    """`count` blobs, `size` pixels across, on a grid in frames of at least `side`; volumes if `depth`.

    `drift` takes the lobes out of step, so that no two shapes are the same.
    """
    columns, cell = math.ceil(math.sqrt(count)), int(1.6 * size)
    side = max(side, columns * cell)
    corner = (side - columns * cell) // 2
    labels = np.zeros((frames, *[depth] * bool(depth), side, side), np.uint8)
    y, x = np.mgrid[:cell, :cell].astype(np.float32) - cell / 2
    section = np.sqrt((1 - np.linspace(-1.3, 1.3, depth) ** 2).clip(0))[:, None, None] if depth else 1
    for t in range(frames):
        phase = 2 * math.pi * t / CYCLE
        offset = (y - 0.1 * size * math.sin(phase)) * 1j + x - 0.1 * size * math.cos(phase)
        angle = np.angle(offset)
        lobes = 0.15 * np.cos(2 * angle) * math.sin(2 * phase) + 0.1 * np.cos(3 * angle - (3 + drift) * phase)
        mask = np.abs(offset) < size / 2 * (1 + lobes) * section
        for number in range(count):
            top, left = (corner + cell * at for at in divmod(number, columns))
            labels[t, ..., top : top + cell, left : left + cell][mask] = number + 1
    return labels


def blobs(frames=CYCLE, **layout):
    """A noisy movie of `blob_labels`, with its first frame painted."""
    truth, rng = blob_labels(frames, **layout), np.random.default_rng(0)
    images = np.stack([grainy(np.where(frame, np.float32(BRIGHT), np.float32(DARK)), rng) for frame in truth])
    return Sample("blobs", images, painted(truth, [0]), truth)
