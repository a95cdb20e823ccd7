"""Which separate pieces of an outline belong to the object: not specks, strays, or a second daughter."""

import numpy as np

from ...data.patch import Patch, bounds
from ...evidence.examples import size_of
from ...shapes.distance import signed_distance
from ...shapes.pose import Moments
from ...shapes.raster import parts
from .matching import FIRM
from .observation import Observation

# A division leaves two parts of at least this share each, with this share of the area kept, for this
# many frames.
DAUGHTER, AREA_KEPT, DIVISION_FRAMES = 0.3, 0.8, 2
# Parts that an occluder could explain are daughters once they are this many times as far apart as at first.
PARTED = 1.3
# Pixels of a part that are within this many of the nearest to the other part face it.
FACING = 0.9
# A piece of an object that was painted whole is a stray beyond this share of its size from the main one.
MAX_FRAGMENT_DISTANCE = 0.25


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

    def __init__(self, mask: np.ndarray, spacing: np.ndarray) -> None:
        sizes = parts(mask)[1]
        self.area, self.spacing = float(sizes.sum()), spacing
        self.whole = sizes.max() > 0.9 * self.area
        # While the evidence is in two parts: how far apart they were in each frame, and their last pixels.
        self.apart: list[float] = []
        self.both = Patch.nothing(mask.ndim)

    def daughters(
        self, observation: Observation, logit: np.ndarray, last: np.ndarray, pieces: int, open_: bool
    ) -> tuple[Patch, Patch] | None:
        """The daughters, the larger first, if the object has now divided.

        `logit` is its outline in `pieces`, which is in the `open_` if nothing was taken to hide it. The
        outline may bridge the daughters or have dropped one, so they are looked for in the evidence.
        """
        apart, self.apart, box = self.apart, [], observation.box
        backed = np.count_nonzero((logit > 0) & (observation.reading.logit > 0))
        usual = pieces < 2 and open_ and backed > AREA_KEPT * self.area
        if not self.whole or (usual and not apart):
            return None
        numbered, sizes = parts(observation.reading.logit > 0)
        sizes *= np.bincount(numbered[self.both.within(box) if apart else last], minlength=len(sizes)) > 0
        pair = np.argsort(-sizes)[:2]
        if (
            len(sizes) < 3
            or sizes[pair[1]] < DAUGHTER * sizes.sum()
            or not AREA_KEPT < sizes.sum() / self.area < 1 / AREA_KEPT**2
        ):
            return None
        first, second = (numbered == number for number in pair)
        if observation.reading.logit[first | second].mean() < FIRM:
            return None
        centres = [Moments.of(mask, box, self.spacing).centre for mask in (first, second)]
        self.apart = [*apart, float(np.linalg.norm(centres[0] - centres[1]))]
        self.both = Patch.around(first | second, box)
        plain = open_ and pieces > 1 and len(self.apart) >= DIVISION_FRAMES
        divided = self.apart[-1] > PARTED * self.apart[0] or (plain and not self._slit(first, second))
        return (Patch.around(first, box), Patch.around(second, box)) if divided else None

    def _slit(self, first: np.ndarray, second: np.ndarray) -> bool:
        """Whether two parts face each other all along, as beside a pole. Daughters round off."""
        size = size_of(first, self.spacing)
        distance = signed_distance(second, self.spacing, size)
        facing = first & (distance > distance[first].max() - FACING)
        return bool(np.count_nonzero(facing, axis=(-2, -1)).max() > size)

    def without_strays(self, logit: np.ndarray, pieces: int, size: float) -> np.ndarray:
        """The log-odds of a fully seen frame less the small pieces that are far from the main one."""
        mask, before = logit > 0, self.area
        if not self.apart:
            self.area = 0.8 * self.area + 0.2 * np.count_nonzero(mask)
        if pieces < 2 or not self.whole or np.count_nonzero(mask) < AREA_KEPT * before:
            return logit
        numbered, sizes = parts(mask)
        near = (
            signed_distance(numbered == sizes.argmax(), self.spacing, 1.1 * MAX_FRAGMENT_DISTANCE * size)
            > -MAX_FRAGMENT_DISTANCE * size
        )
        return attached(logit, near | (sizes > DAUGHTER * sizes.sum())[numbered])[0]
