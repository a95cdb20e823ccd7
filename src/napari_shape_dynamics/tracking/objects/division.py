"""Notices when an object that was given in one piece has parted in two for good."""

from dataclasses import dataclass, replace

import numpy as np

from ...data.patch import Patch
from ...evidence.examples import size_of
from ...shapes.distance import signed_distance
from ...shapes.pose import Moments
from ...shapes.raster import flattened, parts
from .matching import MIN_MEAN_LOGIT
from .observation import Observation

# An object is in one piece if its largest has this share of its area.
ONE_PIECE = 0.9
# A division leaves two parts of at least this share each, with this share of the area kept, for this
# many frames.
MIN_DAUGHTER_SHARE, MIN_AREA_KEPT, DIVISION_FRAMES = 0.3, 0.8, 2
# Parts that an occluder could explain are daughters once they are this many times as far apart as at first.
MIN_SEPARATION = 1.3
# A mother and her daughters fill at least this share of their ellipses.
MIN_FILL = 0.88
# Pixels of a part that are within this many of the nearest to the other part face it.
FACING = 0.9
# Rate per frame at which the usual area follows that of the outline.
AREA_RATE = 0.2


@dataclass(frozen=True, eq=False)
class DivisionWatch:
    """An object's usual `area`, whether it was given in `one_piece`, and whether it is compact enough
    that it `may_divide`.

    While its evidence is in two parts, `both` has their last pixels and `apart` their distance in each frame.
    """

    area: float
    one_piece: bool
    may_divide: bool
    both: Patch
    apart: tuple[float, ...] = ()

    @classmethod
    def of(cls, mask: np.ndarray) -> "DivisionWatch":
        sizes = parts(mask)[1]
        one_piece = bool(sizes.max() > ONE_PIECE * sizes.sum())
        return cls(float(sizes.sum()), one_piece, one_piece and _compact(mask), Patch.nothing(mask.ndim))

    def intact(self, area: int) -> bool:
        """True if an outline of this `area` holds the whole of an object that should be in one piece."""
        return self.one_piece and area >= MIN_AREA_KEPT * self.area

    def watched(
        self, observation: Observation, mask: np.ndarray, last: np.ndarray, pieces: int, in_view: bool,
        spacing: np.ndarray,
    ) -> tuple["DivisionWatch", tuple[Patch, Patch] | None]:  # fmt: skip
        """The watch after a frame, and the daughters, the larger first, if the object has now divided.

        `mask` is its outline in `pieces`, and `last` the one before. The outline may bridge the daughters or
        have dropped one, so they are looked for in the evidence.
        """
        box, logit = observation.box, observation.likelihood.logit
        usual = pieces < 2 and in_view and np.count_nonzero(mask & (logit > 0)) > MIN_AREA_KEPT * self.area
        pair = None
        if self.may_divide and (self.apart or not usual):
            pair = _two_parts(logit, self.both.within(box) if self.apart else last, self.area)
        if pair is None:
            area = self.area + in_view * AREA_RATE * (int(np.count_nonzero(mask)) - self.area)
            return replace(self, area=area, apart=()), None
        first, second = pair
        way = Moments.of(first, box, spacing).centre - Moments.of(second, box, spacing).centre
        apart = (*self.apart, float(np.linalg.norm(way)))
        # Where appearance needs a guide, a gap in its evidence shows little until the parts move apart.
        plain = (
            observation.likelihood.guide is None and in_view and pieces > 1 and len(apart) >= DIVISION_FRAMES
        )
        divided = apart[-1] > MIN_SEPARATION * apart[0] or (plain and not _slit(first, second, spacing))
        daughters = (Patch.around(first, box), Patch.around(second, box)) if divided else None
        return replace(self, both=Patch.around(first | second, box), apart=apart), daughters


def _two_parts(logit: np.ndarray, where: np.ndarray, area: float) -> tuple[np.ndarray, np.ndarray] | None:
    """The two firm pieces of evidence that touch `where` and make up about `area`, if there are such."""
    numbered, sizes = parts(logit > 0)
    sizes *= np.bincount(numbered[where], minlength=len(sizes)) > 0
    larger = np.argsort(-sizes)
    if len(sizes) < 3 or sizes[larger[1]] < MIN_DAUGHTER_SHARE * sizes.sum():
        return None
    if not MIN_AREA_KEPT < sizes.sum() / area < 1 / MIN_AREA_KEPT**2:
        return None
    first, second = numbered == larger[0], numbered == larger[1]
    firm = logit[first | second].mean() >= MIN_MEAN_LOGIT
    return (first, second) if firm and _compact(first) and _compact(second) else None


def _compact(mask: np.ndarray) -> bool:
    """True if an outline, seen from above, nearly fills the ellipse of its own moments. One with limbs does
    not."""
    flat = flattened(mask) > 0
    moments = Moments.of(flat, tuple(slice(0, n) for n in flat.shape), np.ones(2))
    return bool(moments.volume > MIN_FILL * 4 * np.pi * np.sqrt(moments.yy * moments.xx - moments.yx**2))


def _slit(first: np.ndarray, second: np.ndarray, spacing: np.ndarray) -> bool:
    """True if two parts face each other all along, as beside a pole. Daughters round off."""
    size = size_of(first, spacing)
    distance = signed_distance(second, spacing, size)
    facing = first & (distance > distance[first].max() - FACING)
    return bool(np.count_nonzero(facing, axis=(-2, -1)).max() > size)
