"""Another tool's probability map, on one scale for the whole movie."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from ..errors import InputError
from ..runtime.threads import checkpoint
from .geometry import Geometry
from .movie import Movie, as_movie

# The values that tools write for "certain". The largest value of an integer type is one too.
SCALES = (1, 100, 255, 65_535)
# Cubic resampling takes a map of floats beyond its ends by up to this share of its scale.
OVERSHOOT = 0.25


@dataclass(frozen=True, eq=False)
class ProbabilityMovie(Movie):
    """The chance that each pixel is object, whatever type and scale it was saved in."""

    @classmethod
    def of(cls, movie: Movie) -> "ProbabilityMovie":
        return movie if isinstance(movie, cls) else cls(**vars(movie.geometry), data=movie.data)

    @cached_property
    def scale(self) -> int:
        """The value that stands for certainty: the smallest usual one that holds all the frames."""
        kind = np.dtype(self.data.dtype)
        limit = np.iinfo(kind).max if kind.kind in "iu" else None
        scales = sorted({s for s in (*SCALES, limit) if s and s <= (limit or s)})
        slack, lowest, highest = 0 if limit else OVERSHOOT, 0.0, 0.0
        for t in range(len(self)):
            checkpoint()
            values = self._read(t)[0]
            lowest = min(lowest, float(np.nan_to_num(np.fmin.reduce(values, axis=None))))
            highest = max(highest, float(np.nan_to_num(np.fmax.reduce(values, axis=None))))
            if kind.kind == "u" and highest > scales[-1] / 2 and highest > scales[-2]:
                break  # no later frame can change the answer
        # Only the scale of 1 may be exceeded: just over 100 is more likely to be out of 255.
        scale = next((s for s in scales if highest <= s * (1 + slack * (s != 100))), None)
        if scale is None or lowest < -slack * scale or (scale > 1 and highest < scale / 2):
            raise InputError(
                f"The values of {self.name!r} run from {lowest:g} to {highest:g}, so they are not "
                "probabilities out of 1, 100, 255 or 65,535. Scale them to lie between 0 and 1."
            )
        return scale

    def frame(self, t: int) -> np.ndarray:
        """(1, *shape) as float32 from 0 to 1, and NaN where the map has no value."""
        return np.divide(self._read(t)[:1], self.scale, dtype=np.float32).clip(0, 1)


def as_probability(data: Any, like: Geometry) -> ProbabilityMovie:
    """An array, layer or opened file as the probability map of the movie `like`, with its scale settled."""
    found = ProbabilityMovie.of(as_movie(data, like=like, name="probability"))
    _ = found.scale
    return found
