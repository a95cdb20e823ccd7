"""Which separate pieces of an outline belong to the object."""

import numpy as np

from ...runtime.kernels import kernel
from ...shapes.distance import signed_distance
from ...shapes.raster import labelled, parts

# A piece of an object that was painted whole is a stray beyond this share of its size from the main one,
MAX_FRAGMENT_DISTANCE = 0.15
# unless it has this share of the area.
MAX_FRAGMENT_AREA = 0.3


@kernel
def _drop_unattached(logit: np.ndarray, numbered: np.ndarray, count: int, near: np.ndarray) -> int:
    keep, kept = np.zeros(count, np.bool_), 0
    for i in range(len(logit)):
        if numbered[i] and near[i] and not keep[numbered[i]]:
            keep[numbered[i]], kept = True, kept + 1
    for i in range(len(logit) if kept < count - 1 else 0):
        if numbered[i] and not keep[numbered[i]]:
            logit[i] = -logit[i]
    return kept


def attached(logit: np.ndarray, near: np.ndarray) -> tuple[np.ndarray, int]:
    """`logit` less the pieces that lie wholly off `near`, and how many are left."""
    (numbered, count), out = labelled(logit > 0), logit.astype(np.float32, order="C")
    return out, _drop_unattached(out.ravel(), numbered.ravel(), count, near.ravel())


def without_strays(logit: np.ndarray, size: float, spacing: np.ndarray) -> np.ndarray:
    """`logit` less the small pieces that are far from the main one."""
    numbered, sizes = parts(logit > 0)
    reach = MAX_FRAGMENT_DISTANCE * size
    near = signed_distance(numbered == sizes.argmax(), spacing, 1.1 * reach) > -reach
    return attached(logit, near | (sizes > MAX_FRAGMENT_AREA * sizes.sum())[numbered])[0]


def has_outliers(mask: np.ndarray, size: float, spacing: np.ndarray) -> bool:
    """Whether `mask` has pieces that `without_strays` would drop."""
    several = labelled(mask)[1] > 2
    return several and bool((mask & (without_strays(mask - np.float32(0.5), size, spacing) < 0)).any())
