"""Cuts an outline that holds two objects."""

import numpy as np

from ..data.patch import Patch
from .pose import Moments, coordinates
from .raster import parts

# A separate part is one of the two objects if it has at least this share of the pixels.
LEAST_SHARE = 0.2


def halves(patch: Patch, spacing: np.ndarray) -> tuple[Patch, Patch]:
    """The largest part of `patch` and the rest, or if it is in one piece, the sides of its short axis."""
    numbered, sizes = parts(patch.mask)
    one = numbered == sizes.argmax()
    if sizes.max() > (1 - LEAST_SHARE) * sizes.sum():
        moments = Moments.of(patch.mask, patch.box, spacing)
        y, x = (a - c for a, c in zip(coordinates(patch.box, spacing)[-2:], moments.centre[-2:], strict=True))
        one = y[:, None] * np.cos(moments.angle) + x * np.sin(moments.angle) > 0
    return Patch.around(patch.mask & one, patch.box), Patch.around(patch.mask & ~one, patch.box)
