"""Single pictures, with the values that they store."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import IO, Any

import numpy as np
from PIL import Image

from ...data.source import Source
from ..failures import reading
from ..lazy import Index, LazyArray
from ..names import TIFFS, has_suffix
from .series import Request, Series, only
from .tiff import only_tiff


def contents(request: Request) -> list[Series]:
    with opened(request.path, request.name, request.labels) as source:
        return only(replace(source, data=np.asarray(source.data)))


@contextmanager
def opened(entry: Any, name: str, labels: bool) -> Iterator[Source]:
    """A picture or TIFF, on disk or in a zip file, of which only the header has been read."""
    with reading(name), entry.open("rb") as file:
        yield only_tiff(file, name) if has_suffix(entry.name, TIFFS) else _picture(file, name, labels)


def _picture(file: IO[bytes], name: str, labels: bool) -> Source:
    image: Any = Image.open(file)
    # In labels, the numbers of a palette are the ids.
    palette = "P" if labels else "RGB"
    mode = {"P": palette, "PA": palette, "1": "L", "LA": "L", "CMYK": "RGB"}.get(image.mode, image.mode)
    decoder, _, _, layout = image.tile[0]
    # Pillow cuts 16-bit colour to 8 bits, and stretches a PGM's values to the range of their type.
    deep = (
        {"RGB;16B": "RGB", "RGBA;16B": "RGBA", "LA;16B": "L"}.get(layout) if image.format == "PNG" else None
    )
    largest = layout[-1] if decoder.startswith("ppm") and image.mode != "1" else None
    pixel = np.asarray(Image.new(deep or mode, (1, 1)))

    def fetch(index: Index) -> np.ndarray:
        if deep:
            from imagecodecs import png_decode

            file.seek(0)
            return png_decode(file.read())[(*index, 0)[:3]]
        values = np.asarray(image if mode == image.mode else image.convert(mode))[index]
        return np.rint(values * (largest / (255 if largest < 256 else 65_535))) if largest else values

    shape = (image.height, image.width, *pixel.shape[2:])
    return Source(
        LazyArray(name, shape, np.uint16 if deep else pixel.dtype, fetch), name, "YXC"[: len(shape)]
    )
