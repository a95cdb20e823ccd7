"""Another tool's masks on their way into the tracker's bins, and back out on their own pixels."""

from itertools import count

import numpy as np
from scipy.ndimage import distance_transform_edt

from ..data.movie import LabelMovie
from ..data.patch import Box, Patch, hull, reframe
from ..data.seeds import Seeds
from ..shapes.binning import Binning

# Examples are taken from at least the first and at most the second number of frames, until there are this
# many.
FEWEST_FRAMES, MOST_FRAMES, ENOUGH_EXAMPLES = 3, 12, 60
# A mask holds another object, which is not followed, if more than this share of it is nobody's.
UNCLAIMED = 0.25


def some_masks(masks: LabelMovie) -> Seeds:
    """The objects of a few frames that lie far apart. Each has an id of its own."""
    # The golden ratio's multiples leave no large gap, however few of them are taken.
    places = np.arange(len(masks)) * (5**0.5 - 1) / 2 % 1
    ids, out = count(1), Seeds()
    for t in places.argsort().argsort().tolist():
        if objects := masks.objects(t):
            out[t] = {next(ids): patch for patch in objects.values()}
        if len(out) >= (FEWEST_FRAMES if sum(map(len, out.values())) >= ENOUGH_EXAMPLES else MOST_FRAMES):
            break
    return dict(sorted(out.items()))


def at_bin_centres(values: np.ndarray, side: int) -> np.ndarray:
    """The value in the middle of each square of `side` pixels."""
    rows, columns = ((np.arange(0, n, side) + side // 2).clip(max=n - 1) for n in values.shape[-2:])
    return values[..., rows[:, None], columns]


def as_drawn(objects: list[Patch], chosen: dict[int, Patch], binning: Binning) -> dict[int, Patch]:
    """The outlines `chosen`, which are in bins, made of the very pixels of the tool's `objects`.

    A mask goes whole to the one outline that claims it. One that holds several objects is shared out.
    """
    labels, side, owners = [0, *chosen], binning.side, np.zeros(binning.shape, np.int32)
    for number, patch in enumerate(chosen.values(), 1):
        owners[patch.box][patch.mask] = number
    areas, pieces = np.bincount(owners.ravel(), minlength=len(labels)), dict[int, list[Patch]]()
    for patch in objects:
        bins = (*patch.box[:-2], *(slice(s.start // side, -(-s.stop // side)) for s in patch.box[-2:]))
        pixels = _within(binning.pixels(bins), binning.full)
        mine, around = at_bin_centres(patch.within(pixels), side), owners[bins]
        numbers, shared = np.unique(around[mine], return_counts=True)
        least = np.where(numbers, np.minimum(areas[numbers], shared.sum()) / 2, UNCLAIMED * shared.sum())
        claims = numbers[shared > least].tolist()
        if len(claims) == 1:
            pieces.setdefault(claims[0], []).append(patch)
        elif claims:
            nearest = distance_transform_edt(
                ~(mine & np.isin(around, claims)), return_distances=False, return_indices=True
            )
            spread = around[tuple(nearest)].repeat(side, -1).repeat(side, -2)
            spread = reframe(spread, binning.pixels(bins), patch.box, 0)
            for number in claims:
                pieces.setdefault(number, []).append(Patch.around(patch.mask & (spread == number), patch.box))
    return {labels[number]: _united(own) for number, own in pieces.items() if number}


def _within(box: Box, shape: tuple[int, ...]) -> Box:
    return tuple(slice(s.start, min(s.stop, n)) for s, n in zip(box, shape, strict=True))


def _united(patches: list[Patch]) -> Patch:
    box = hull(*(patch.box for patch in patches))
    return Patch(box, np.logical_or.reduce([patch.within(box) for patch in patches]))
