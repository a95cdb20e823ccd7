"""The tracks that modes are learned from, and how one is known again when its movie is outlined afresh."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from ..data.patch import Patch
from ..runtime.threads import checkpoint
from .descriptors import AXIS, CENTRE, LOBES, LOG_SIZE, descriptors
from .series import Series

# Copies of each outline are blurred over this share of its size, and at least 3 pixels. They are cut
# at these levels, one thicker and one thinner, with this much noise in the level along the outline.
BLUR, LEVELS, RAGGED = 1 / 15, (0.35, 0.65), 0.2
# Beyond this many outlines in all, no copies are made: they would slow a fit and add little.
MOST_COPIED = 3000
# Two outlines of one object in one frame have centres within these shares of its size: always, and mostly.
NEAR, CLOSE = 0.5, 0.15
# Their shapes mostly differ by under this share of the difference between any two of its frames.
ALIKE = 0.4
# Frames over which two tracks must agree, unless they are the same to the pixel.
LEAST_ALIKE = 8


@dataclass(frozen=True, eq=False)
class Example:
    """One object's track with what is known of its modes.

    Attributes
    ----------
    frames, times, width
        As in `Series`.
    rows : (V, N, COLUMNS) array
        The descriptors of its outlines, and then of copies with errors such as a tracker makes.
    modes : (N,) array
        The number of each frame's mode, or -1.
    named : (N,) array of bool
        Whether the user gave that mode. If not, it was discovered or assumed.
    """

    frames: np.ndarray
    times: np.ndarray
    rows: np.ndarray
    width: float
    modes: np.ndarray
    named: np.ndarray

    @property
    def versions(self) -> list[Series]:
        return [Series(self.frames, self.times, rows, self.width) for rows in self.rows]

    def shared(self, series: Series) -> tuple[np.ndarray, np.ndarray]:
        """Which rows of this example and of `series` show the same object in the same frame of one movie.

        They do if the two are in the same places, and go through the same shapes, for a stretch of frames.
        """
        _, mine, theirs = np.intersect1d(self.frames, series.frames, True, True)
        own, other = self.rows[0][mine], series.rows[theirs]
        # The same movie may have been enlarged for the fit, or given another pixel size since.
        other[:, CENTRE] *= self.width / series.width
        other[:, LOG_SIZE] += math.log(self.width / series.width)
        apart = np.linalg.norm(own[:, CENTRE] - other[:, CENTRE], axis=1) / np.exp(own[:, LOG_SIZE])
        near = apart < NEAR
        if not near.any():
            return mine[:0], theirs[:0]
        shape = slice(AXIS.start, LOBES.stop)
        differs = np.linalg.norm(own[:, shape] - other[:, shape], axis=1)
        usual = math.sqrt(2 * self.rows[0][:, shape].var(0).sum())
        exact = apart + differs + np.abs(own[:, LOG_SIZE] - other[:, LOG_SIZE]) < 1e-4
        alike = exact | ((apart < CLOSE) & (differs < ALIKE * usual))
        run = np.cumsum(np.diff(near, prepend=False))
        counts, lengths = np.bincount(run, alike)[run], np.bincount(run)[run]
        same = near & (2 * counts > lengths) & ((counts >= LEAST_ALIKE) | exact.all())
        return mine[same], theirs[same]


def described(
    patches: Sequence[Patch], spacing: np.ndarray, frame_shape: tuple[int, ...], thin: bool, copies: bool
) -> np.ndarray:
    """The `rows` of an example with these outlines, none of them empty."""
    rng, rows = np.random.default_rng(0), []
    for patch in patches:
        checkpoint()
        versions = [patch, *(_roughened(patch, frame_shape, rng) if copies else ())]
        rows.append([descriptors(version, spacing, frame_shape, thin) for version in versions])
    return np.array(rows, np.float32).swapaxes(0, 1).copy()


def _roughened(patch: Patch, frame_shape: tuple[int, ...], rng: np.random.Generator) -> list[Patch]:
    """A thicker and a thinner copy with ragged edges. Volumes are changed plane by plane."""
    area = np.count_nonzero(patch.mask) / math.prod(patch.mask.shape[:-2])
    rim = max(int(BLUR * math.sqrt(area) / 2), 1)
    box = (*patch.box[:-2], *(slice(s.start - rim, s.stop + rim) for s in patch.box[-2:]))
    inside = tuple(slice(max(s.start, 0), min(s.stop, n)) for s, n in zip(box, frame_shape, strict=True))
    mask = patch.within(box)
    blurred = cv2.blur(mask.reshape(-1, mask.shape[-1]).astype(np.float32), (2 * rim + 1,) * 2)
    copies = []
    for level in LEVELS:
        coarse = rng.normal(level, RAGGED, [n // (4 * rim) + 2 for n in blurred.shape]).astype(np.float32)
        rough = blurred > cv2.resize(coarse.clip(0.05, 0.95), blurred.shape[::-1])
        copy = Patch.around(Patch(box, rough.reshape(mask.shape)).within(inside), inside)
        # A line one pixel wide would vanish, and no tracker's error is as large as that.
        copies.append(copy if 2 * np.count_nonzero(copy.mask) > np.count_nonzero(patch.mask) else patch)
    return copies
