"""Which separate pieces of an outline belong to the object: not specks, strays, or a second daughter."""

import numpy as np

from ..patch import bounds
from ..shapes.distance import signed_distance
from ..shapes.raster import parts

# A division leaves two parts of at least this share each, with this share of the area kept, for this
# many frames.
DAUGHTER, AREA_KEPT, DIVISION_FRAMES = 0.3, 0.8, 2
# A piece of an object that was painted whole is a stray beyond this share of its size from the main one.
STRAY = 0.25


def attached(logit: np.ndarray, near: np.ndarray) -> tuple[np.ndarray, int]:
    """`logit` less the pieces that lie wholly off `near`, and how many are left."""
    tight = bounds(logit > 0)
    own = logit[tight]
    mask = own > 0
    numbered, sizes = parts(mask)
    keep = np.bincount(numbered[mask & near[tight]], minlength=len(sizes)) > 0
    if not keep[1:].all():
        own[mask & ~keep[numbered]] *= -1
    return logit, int(keep.sum())


class Lineage:
    """Watches an object that was painted in one piece for strays and for division."""

    def __init__(self, mask: np.ndarray) -> None:
        sizes = parts(mask)[1]
        self.area, self.split = float(sizes.sum()), 0
        self.whole = sizes.max() > 0.9 * self.area

    def follow(
        self, logit: np.ndarray, pieces: int, size: float, spacing: np.ndarray
    ) -> tuple[np.ndarray, str]:
        """The log-odds of a fully seen frame less strays or the smaller daughter, and the frame's flag."""
        mask, split, self.split = logit > 0, self.split, 0
        before, self.area = self.area, 0.8 * self.area + 0.2 * np.count_nonzero(mask)
        if pieces < 2 or not self.whole:
            return logit, ""
        numbered, sizes = parts(mask)
        main, large = numbered == sizes.argmax(), sizes > DAUGHTER * sizes.sum()
        if large.sum() > 1 and sizes.sum() > AREA_KEPT * before:
            self.split = split + 1
        if self.split >= DIVISION_FRAMES:
            self.split, self.area = 0, float(sizes.max())
            return np.where(mask & ~main, -logit, logit), "divides"
        if sizes.sum() < AREA_KEPT * before:
            return logit, ""
        near = signed_distance(main, spacing, 1.1 * STRAY * size) > -STRAY * size
        return attached(logit, near | large[numbered])[0], ""
