"""A video of the movie with the outlines drawn in."""

import colorsys
from fractions import Fraction
from typing import TYPE_CHECKING

import numpy as np

from ..atomic import PathLike, atomic
from ..movie import Movie

if TYPE_CHECKING:
    from ..result import Result

# Small pictures are enlarged so that a thin outline survives compression; players fail on very large ones.
SHORTEST_LONG_SIDE, LONGEST_SIDE = 640, 2048
# Frames a second. A movie that was filmed outside these limits plays at the default.
SLOWEST, FASTEST, DEFAULT_RATE = 5, 120, 15
SAMPLED_FRAMES = 8
CONTRAST_PERCENTILES = 0.1, 99.9
GOLDEN_RATIO = 0.618034  # hue steps that keep neighbouring ids apart


def write_video(result: "Result", path: PathLike, *, overwrite: bool = False) -> None:
    """H.264 MP4 with a colour for each object. A 3D movie is shown as its maximum projection."""
    import av
    import cv2

    movie = result.movie
    sides = np.multiply(movie.shape[-2:], movie.spacing[-2:]) / min(movie.spacing[-2:])
    sides *= min(np.ceil(SHORTEST_LONG_SIDE / sides.max()), LONGEST_SIDE / sides.max())
    height, width = (2 * max(1, round(side / 2)) for side in sides)  # H.264 needs even sides
    zoom = np.divide((width, height), movie.shape[:-3:-1])
    low, high = _contrast(movie)
    filmed = 1 / movie.interval_s if movie.interval_s else 0
    rate = Fraction(filmed if SLOWEST <= filmed <= FASTEST else DEFAULT_RATE).limit_denominator(1001)
    with atomic(path, overwrite=overwrite) as draft, av.open(str(draft), "w", format="mp4") as container:
        stream = container.add_stream("h264", rate, options={"crf": "18", "preset": "veryfast"})
        stream.width, stream.height, stream.pix_fmt = width, height, "yuv420p"
        for t in range(len(movie)):
            levels = (
                np.nan_to_num((_flat(movie, t) - low) * (255 / (high - low))).clip(0, 255).astype(np.uint8)
            )
            rgb = levels[..., {1: [0, 0, 0], 2: [0, 1, 0], 3: [0, 1, 2]}[levels.shape[-1]]]
            picture = cv2.resize(np.ascontiguousarray(rgb), (width, height), interpolation=cv2.INTER_AREA)
            for label, outline in result.at(t).items():
                if not outline.patch.empty:
                    mask, box = outline.patch.mask, outline.patch.box
                    flat = mask.any(axis=0) if mask.ndim == 3 else mask
                    found, _ = cv2.findContours(flat.astype(np.uint8), cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)
                    rings = [
                        ((ring + (box[-1].start, box[-2].start) + 0.5) * zoom).astype(np.int32)
                        for ring in found
                    ]
                    colour = [
                        255 * part
                        for part in colorsys.hsv_to_rgb((label - 1) % 1000 * GOLDEN_RATIO % 1, 0.9, 1)
                    ]
                    cv2.polylines(picture, rings, isClosed=True, color=colour, thickness=2)
            container.mux(stream.encode(av.VideoFrame.from_ndarray(picture, format="rgb24")))
        container.mux(stream.encode())


def _flat(movie: Movie, t: int) -> np.ndarray:
    """(Y, X, up to three channels)."""
    frame = movie.frame(t)[:3]
    return np.moveaxis(np.fmax.reduce(frame, axis=1) if movie.ndim == 3 else frame, 0, -1).astype(np.float32)


def _contrast(movie: Movie) -> tuple[np.ndarray, np.ndarray]:
    """Black and white for each channel; shared between those of a colour movie, to keep its hues."""
    frames = (_flat(movie, t) for t in np.unique(np.linspace(0, len(movie) - 1, SAMPLED_FRAMES).astype(int)))
    values = np.concatenate([f.reshape(-1, f.shape[-1])[:: max(1, f.size // 100_000)].copy() for f in frames])
    values = values[np.isfinite(values).all(axis=1)]
    shared = movie.axes.endswith("C") and movie.channels == 3
    low, high = np.percentile(
        values if len(values) else [0, 1], CONTRAST_PERCENTILES, axis=None if shared else 0
    )
    return np.float32(low), np.float32(np.where(high > low, high, low + 1))
