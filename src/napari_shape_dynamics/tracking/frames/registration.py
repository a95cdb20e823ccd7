"""Notices when the whole picture moves: a stage that jumps, or a camera that shakes."""

import cv2
import numpy as np

from ...data.patch import Box, extent, intersect, relative
from ...shapes.binning import Frame

# An object is this many pixels wide in the thumbnails that are compared, which have at most this many.
OBJECT_WIDTH, MAX_PIXELS = 6.0, 256**2
# A shift is looked for when two frames correlate by less than this share of what is usual.
SUDDEN = 0.8
# Frames that usually correlate by less than this hold nothing to go by.
MIN_USUAL = 0.15
# It counts if it makes up this share of what the correlation fell short by.
MIN_GAIN = 0.6
# Unrelated pictures reach a correlation of this over the root of their pixels, but not the second.
SIGNIFICANCE, MAX_CHANCE = 20.0, 0.7


class Registration:
    """Compares each frame with the one before. `size` is that of an object, in bins."""

    def __init__(self, size: float) -> None:
        self.size, self.usual = size, 1.0
        self._last: tuple[Frame, Box, np.ndarray] | None = None

    def shift(self, frame: Frame, box: Box, lone: Box | None = None) -> np.ndarray | None:
        """By how many bins along y and x the picture in `box` has moved, if it has done so suddenly.

        What was in the box `lone` does not count: one object on an empty ground says nothing of the stage.
        """
        last, now = self._last, self._thumbnail(frame, box)
        self._last = frame, box, now
        if last is None or abs(last[0].number - frame.number) != 1 or min(now.shape) < 8:
            return None
        before = last[2] if last[1] == box else self._thumbnail(last[0], box)
        if lone is not None:
            # In both frames, or a look-alike elsewhere would be matched with it.
            sides = zip(relative(lone, box)[-2:], np.divide(now.shape, extent(box)[-2:]), strict=True)
            blank = tuple(slice(max(int(s.start * k) - 3, 0), max(int(s.stop * k) + 4, 0)) for s, k in sides)
            before, now = before.copy(), now.copy()
            before[blank] = now[blank] = 0
        plain, usual, steps = _correlation(before, now, (0, 0)), self.usual, None
        if plain < SUDDEN * usual and usual > MIN_USUAL:
            from skimage.registration import phase_cross_correlation  # slow to import

            if before.any() and now.any():
                found = phase_cross_correlation(now, before, normalization=None, upsample_factor=4)[0]
                aligned = _correlation(before, now, tuple(np.rint(found).astype(int)))
                chance = min(SIGNIFICANCE / np.sqrt(np.prod(now.shape - np.abs(found))), MAX_CHANCE)
                if aligned > chance and aligned - plain > MIN_GAIN * (usual - plain):
                    plain, steps = aligned, found * extent(box)[-2:] / now.shape
        self.usual += 0.5 * (plain - usual)
        return steps

    def _thumbnail(self, frame: Frame, box: Box) -> np.ndarray:
        """The middle channel, shrunk and less its shading."""
        pixels, shape = frame.pixels[len(frame.pixels) // 2][frame.binning.pixels(box)], extent(box)[-2:]
        shrink = max(self.size / OBJECT_WIDTH, np.sqrt(shape[0] * shape[1] / MAX_PIXELS), 1)
        step = max(int(shrink * frame.binning.side / 2), 1)
        values = pixels[..., ::step, ::step].astype(np.float32)
        small = [max(round(n / shrink), 1) for n in shape[::-1]]
        out = cv2.resize(
            values if values.ndim == 2 else values.mean(0), small, interpolation=cv2.INTER_LINEAR
        )
        cv2.patchNaNs(out, 0)
        side = 3 * int(OBJECT_WIDTH) + 1
        return cv2.blur(out, (3, 3)) - cv2.blur(out, (side, side))


def _correlation(before: np.ndarray, now: np.ndarray, steps: tuple[int, ...]) -> float:
    whole = tuple(slice(0, n) for n in now.shape)
    moved = tuple(slice(d, d + n) for d, n in zip(steps, now.shape, strict=True))
    shared = intersect(whole, moved)
    a, b = before[relative(shared, moved)].ravel(), now[shared].ravel()
    return float(a @ b) / (float(np.sqrt(a @ a) * np.sqrt(b @ b)) + 1e-30)
