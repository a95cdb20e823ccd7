"""Outlines whose pixels are compressed, so that a long movie's fit in memory."""

import math
import zlib
from typing import Any

import numpy as np

from ..data.outline import Outline
from ..data.patch import Patch, extent

# Packing takes time, so it starts after this many pixels of bounding boxes, which take 3 bytes each.
PLAIN_PIXELS = 2**25
_PIXELS = ("patch", "probability", "inferred")


class _Packed(Outline):
    """Unpacks its pixels each time that they are read."""

    def __getattr__(self, name: str) -> Any:
        if name not in _PIXELS:
            raise AttributeError(name)
        box, shape = self._box, extent(self._box)
        values = np.frombuffer(zlib.decompress(self._packed[name]), np.uint8)
        if name == "probability":
            return values.reshape(shape)
        mask = np.unpackbits(values, count=math.prod(shape)).view(bool).reshape(shape)
        return Patch(box, mask) if name == "patch" else mask


def kept(outline: Outline, pixels_held: int) -> Outline:
    """`outline`, or in a large result one that reads the same in a small share of the memory."""
    if pixels_held <= PLAIN_PIXELS:
        return outline
    pixels = np.packbits(outline.patch.mask), outline.probability, np.packbits(outline.inferred)
    out = object.__new__(_Packed)
    vars(out).update(
        {name: value for name, value in vars(outline).items() if name not in _PIXELS},
        _box=outline.patch.box,
        _packed={
            name: zlib.compress(values.tobytes(), 1) for name, values in zip(_PIXELS, pixels, strict=True)
        },
    )
    return out
