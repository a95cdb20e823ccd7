"""A video of the movie with the outlines drawn in."""

import colorsys
from fractions import Fraction
from typing import TYPE_CHECKING, Any

import numpy as np

from ..data.movie import Movie
from ..data.patch import Patch
from ..storage.atomic import PathLike, atomic
from .rois import borders

if TYPE_CHECKING:
    from ..results.result import Result

# Small pictures are enlarged so that a thin outline survives compression; players fail on very large ones.
SHORTEST_LONG_SIDE, LONGEST_SIDE = 640, 2048
# Frames a second. A movie that was filmed outside these limits plays at the default.
SLOWEST, FASTEST, DEFAULT_RATE = 5, 120, 15
SAMPLED_FRAMES, SAMPLED_VALUES = 8, 100_000
CONTRAST_PERCENTILES = 0.1, 99.9
# Which channel is shown as red, green and blue, by the number of channels: grey, magenta and green, colour.
SHOWN = {1: [0, 0, 0], 2: [0, 1, 0], 3: [0, 1, 2]}
HUE_STEP = 0.618034  # the golden ratio keeps the colours of neighbouring ids apart


def write_video(result: "Result", path: PathLike, *, overwrite: bool = False) -> None:
    """H.264 MP4 with a colour for each object. A 3D movie is shown as its maximum projection."""
    import av
    import cv2

    movie = result.movie
    size, (black, white) = _size(movie), _contrast(movie)
    zoom = np.divide(size, movie.shape[:-3:-1])
    filmed = 1 / movie.interval_s if movie.interval_s else 0
    rate = Fraction(filmed if SLOWEST <= filmed <= FASTEST else DEFAULT_RATE).limit_denominator(1001)
    with atomic(path, overwrite=overwrite) as draft, av.open(str(draft), "w", format="mp4") as container:
        stream = container.add_stream("h264", rate, options={"crf": "18", "preset": "veryfast"})
        codec = stream.codec_context
        codec.width, codec.height, codec.pix_fmt = *size, "yuv420p"
        for t in range(len(movie)):
            levels = np.nan_to_num(((_flat(movie, t) - black) * (255 / (white - black))).clip(0, 255))
            rgb = levels.astype(np.uint8).take(SHOWN[levels.shape[-1]], axis=-1)
            picture: Any = cv2.resize(rgb, size, interpolation=cv2.INTER_AREA)
            for label, outline in result.at(t).items():
                colour = [255 * part for part in colorsys.hsv_to_rgb((label - 1) * HUE_STEP % 1, 0.9, 1)]
                cv2.polylines(picture, _rings(outline.patch, zoom), isClosed=True, color=colour, thickness=2)
            container.mux(stream.encode(av.VideoFrame.from_ndarray(picture, format="rgb24")))
        container.mux(stream.encode())


def _size(movie: Movie) -> tuple[int, int]:
    """Width and height, with square pixels."""
    sides = np.multiply(movie.shape[-2:], movie.spacing[-2:]) / min(movie.spacing[-2:])
    sides *= min(np.ceil(SHORTEST_LONG_SIDE / sides.max()), LONGEST_SIDE / sides.max())
    height, width = (2 * max(1, round(side / 2)) for side in sides)  # H.264 needs even sides
    return width, height


def _rings(patch: Patch, zoom: np.ndarray) -> list[np.ndarray]:
    flat = np.logical_or.reduce(patch.mask) if patch.mask.ndim == 3 else patch.mask
    return [] if patch.empty else [(ring * zoom).astype(np.int32) for ring in borders(flat, patch.box)]


def _flat(movie: Movie, t: int) -> np.ndarray:
    """(Y, X, up to three channels)."""
    frame = movie.frame(t)[:3]
    return np.moveaxis(np.fmax.reduce(frame, axis=1) if movie.ndim == 3 else frame, 0, -1).astype(np.float32)


def _contrast(movie: Movie) -> tuple[np.ndarray, np.ndarray]:
    """Black and white for each channel; shared between those of a colour movie, to keep its hues."""
    samples = []
    for t in np.unique(np.linspace(0, len(movie) - 1, SAMPLED_FRAMES).astype(int)):
        frame = _flat(movie, t)
        samples.append(frame.reshape(-1, frame.shape[-1])[:: 1 + frame.size // SAMPLED_VALUES].copy())
    values = np.concatenate(samples)
    values = values[np.isfinite(values).all(axis=1)]
    axis = None if movie.axes.endswith("C") and movie.channels == 3 else 0
    black, white = np.percentile(values if len(values) else [0, 1], CONTRAST_PERCENTILES, axis=axis)
    return np.asarray(black, np.float32), np.asarray(np.where(white > black, white, black + 1), np.float32)
