"""Which separate pieces of an outline belong to the object."""

import numpy as np

from ...data.patch import bounds
from ...shapes.distance import signed_distance
from ...shapes.raster import parts

# A piece of an object that was painted whole is a stray beyond this share of its size from the main one,
MAX_FRAGMENT_DISTANCE = 0.25
# unless it has this share of the area.
MAX_FRAGMENT_AREA = 0.3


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


def without_strays(logit: np.ndarray, size: float, spacing: np.ndarray) -> np.ndarray:
    """`logit` less the small pieces that are far from the main one."""
    numbered, sizes = parts(logit > 0)
    reach = MAX_FRAGMENT_DISTANCE * size
    near = signed_distance(numbered == sizes.argmax(), spacing, 1.1 * reach) > -reach
    return attached(logit, near | (sizes > MAX_FRAGMENT_AREA * sizes.sum())[numbered])[0]
