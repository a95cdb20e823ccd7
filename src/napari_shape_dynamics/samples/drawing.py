"""Draws silhouettes, and turns them into noisy pictures."""

import cv2
import numpy as np

DARK, BRIGHT, GRAIN = 60.0, 190.0, 15.0


def stroke(canvas: np.ndarray, points: np.ndarray, radii: np.ndarray) -> None:
    """Set to 1 the pixels under a line through `points` (y, x) whose half width runs through `radii`."""
    along = np.concatenate([[0], np.linalg.norm(np.diff(points, axis=0), axis=1).cumsum()])
    steps = np.linspace(0, along[-1], int(along[-1]) + 2)
    y, x, radius = (np.interp(steps, along, values)[:, None] for values in (*points.T, radii))
    offsets = np.arange(-int(radii.max()), int(radii.max()) + 2)
    rows, columns = np.floor(y).astype(int) + offsets, np.floor(x).astype(int) + offsets
    dot, row, column = np.nonzero(((columns - x) ** 2)[:, None] <= (radius**2 - (rows - y) ** 2)[..., None])
    canvas[rows[dot, row].clip(0, canvas.shape[0] - 1), columns[dot, column].clip(0, canvas.shape[1] - 1)] = 1


def grainy(grey: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Grey values as 8-bit pictures with camera grain."""
    return (grey + GRAIN * rng.standard_normal(grey.shape, np.float32)).clip(0, 255).astype(np.uint8)


def scrambled(images: np.ndarray, share: float, rng: np.random.Generator) -> np.ndarray:
    """The noise of Cremers (2007): `share` of the pixels are replaced by random values."""
    hit = rng.random(images.shape, np.float32) < share
    return np.where(hit, rng.integers(0, 256, images.shape, np.uint8), images)


def mottled(shape: tuple[int, int], size: float, rng: np.random.Generator) -> np.ndarray:
    """Smooth noise of unit variance, with blotches of about `size` pixels."""
    noise = cv2.GaussianBlur(rng.standard_normal(shape, np.float32), (0, 0), size)
    return (noise - noise.mean()) / noise.std()
