import numpy as np
import pytest

from napari_shape_dynamics.samples.drawing import stroke

# Body lengths that the worm covers in a unit of time.
SPEEDS = {"forward": 0.06, "reverse": -0.06, "rest": 0.0}


@pytest.fixture(scope="session")
def crawl():
    """Films a worm that follows a `plan` of (mode, duration), with `rate` frames in a unit of time.

    The camera follows it, and each outline has an error of its own. Returns the labels and each frame's mode.
    """

    def film(plan, rate=1, heading=0.0, seed=0, length=60):
        rng, along = np.random.default_rng(seed), np.linspace(0, 1, 20)
        modes = [mode for mode, duration in plan for _ in range(duration * rate)]
        travelled = rng.random() + np.cumsum([SPEEDS[mode] / rate for mode in modes])
        radii = length / 18 * np.interp(along, (0, 0.1, 0.6, 1), (0.7, 1, 1, 0.3))
        labels = np.zeros((len(modes), length + 20, length + 20), np.uint8)
        for canvas, place in zip(labels, travelled, strict=True):
            angles = heading + 0.3 * place + 0.8 * np.sin(2 * np.pi * (along - place) / 0.7)
            line = np.cumsum(np.column_stack([np.sin(angles), np.cos(angles)]), axis=0) * length / len(along)
            stroke(canvas, line - line.mean(0) + len(canvas) / 2 + rng.normal(0, 0.3, line.shape), radii)
        return labels, modes

    return film
