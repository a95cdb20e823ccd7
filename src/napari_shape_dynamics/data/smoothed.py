"""Masks whose edges were smoothed, by resizing, blurring or lossy compression, so that each grey is an id."""

import numpy as np

from ..errors import InputError
from .patch import bounds

# It takes this many ids that only line others' edges, and most of the ids, to tell smoothing from objects.
MIN_FRINGE_IDS = 3
# Even patches within this share of white or of black are ripples in the object or in the background.
RIPPLE = 0.1


def sharpened(ids: np.ndarray, colours: bool, where: str) -> np.ndarray:
    """`ids` as they are; or, if they are a black and white mask with smoothed edges, that one object.

    Several objects with smoothed edges are refused: their blends cannot be told from other objects.
    """
    highest = int(ids.max())
    if not (colours or 2**7 <= highest < 2**8 or 2**15 <= highest < 2**16) or not highest:
        return ids
    own = np.pad(ids[bounds(ids)], [(0, 0)] * (ids.ndim - 2) + [(0, 1)] * 2)
    here, right, below = own[..., :-1, :-1], own[..., :-1, 1:], own[..., 1:, :-1]
    touching = set()
    for other in right, below:
        meet = (here != other) & (here > 0) & (other > 0)
        touching |= set(np.unique([here[meet], other[meet]]).tolist())
    if len(touching) < MIN_FRINGE_IDS:
        return ids
    even = (here > 0) & (here == right) & (here == below) & (here == own[..., 1:, 1:])
    solid, areas = np.unique(here[even], return_counts=True)
    fringe = touching.difference(solid.tolist())
    noise = not solid.size and np.count_nonzero(ids) > ids.size / 2
    if noise or len(fringe) < max(MIN_FRINGE_IDS, len(solid) + 1):
        return ids
    white = solid >= (1 - RIPPLE) * highest
    if highest < 2**16 and white.any() and (white | (solid <= RIPPLE * highest)).all():
        return (ids > highest / 2) * solid[white][areas[white].argmax()]
    raise InputError(
        f"{where} has {len(fringe)} ids that only line the edges of others, so the mask was smoothed, "
        "resized or saved as JPEG. Save it again without smoothing, as PNG or TIFF."
    )
