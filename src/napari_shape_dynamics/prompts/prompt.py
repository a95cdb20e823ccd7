"""What a user points at one object with."""

import reprlib
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..data.geometry import Geometry
from ..data.patch import Box, Patch, extent, intersect
from ..data.seeds import as_seeds
from ..errors import InputError
from .regions import box_of, box_round, less, pixels_of, section_of, union


@dataclass(frozen=True, eq=False)
class Prompt:
    """Hints about one object in one frame, in pixels along ([Z,] Y, X).

    Attributes
    ----------
    inside, outside : (N, ndim) integer arrays
        Pixels that are the object's, and that are not. A scribble is many pixels inside.
    box : Box or None
        The object lies within it, and about fills it.
    outline : Patch or None
        An outline that is nearly right.
    """

    inside: np.ndarray
    outside: np.ndarray
    box: Box | None = None
    outline: Patch | None = None

    @classmethod
    def of(
        cls,
        movie: Geometry,
        box: Any = None,
        inside: Any = None,
        outside: Any = None,
        scribble: Any = None,
        outline: Any = None,
    ) -> "Prompt":
        """A checked prompt from the arguments of `suggest`. Masks may also be patches."""
        own, other = _points(inside, movie, "inside"), _points(outside, movie, "outside")
        if stroke := _mask(scribble, movie, "scribble"):
            own = np.concatenate([own, pixels_of(stroke)])
        # A click that takes back an earlier one, or part of a scribble, is on the same pixel.
        own = own[~np.isin(*(np.ravel_multi_index(tuple(p.T), movie.shape) for p in (own, other)))]
        prompt = cls(own, other, _box(box, movie), _mask(outline, movie, "outline"))
        if not (len(own) or prompt.box or prompt.outline):
            raise InputError(
                "Nothing points at an object. Give a box round it, a click or a scribble inside it, or an "
                "outline."
            )
        return prompt

    @property
    def bounds(self) -> Box:
        """The smallest box round all that is said to be the object."""
        boxes = [self.box or (self.outline and self.outline.box), len(self.inside) and box_round(self.inside)]
        return union([box for box in boxes if box])

    def plane(self, axis: int, index: int) -> "Prompt":
        """What a prompt in a volume says about one of its planes."""
        inside, outside = (np.delete(p[p[:, axis] == index], axis, 1) for p in (self.inside, self.outside))
        outline = self.outline and section_of(self.outline, axis, index)
        box = self.box and less(self.box, axis)
        return Prompt(inside, outside, box, outline if outline and not outline.empty else None)


def _numbers(values: Any) -> np.ndarray | None:
    try:
        numbers = np.array(values, float)
    except (TypeError, ValueError):
        return None
    return numbers if np.isfinite(numbers).all() else None


def _points(values: Any, movie: Geometry, name: str) -> np.ndarray:
    points, form = _numbers(() if values is None else values), ", ".join(movie.space_axes.lower())
    if points is None or (points.size and (points.ndim not in (1, 2) or points.shape[-1] != movie.ndim)):
        raise InputError(f"{name} is {reprlib.repr(values)}. Give a list of points, each as ({form}).")
    points = np.floor(points.reshape(-1, movie.ndim) + 0.5)
    if (beyond := ((points < 0) | (points >= movie.shape)).any(axis=1)).any():
        raise InputError(
            f"The point ({', '.join(f'{n:g}' for n in points[beyond][0])}) of {name} is not in the frames of "
            f"{movie.name!r}, of shape {movie.shape}. Give ({form}) in pixels."
        )
    return points.astype(int)


def _box(values: Any, movie: Geometry) -> Box | None:
    if values is None:
        return None
    ends, form = _numbers(values), ", ".join(a + end for end in "01" for a in movie.space_axes.lower())
    if ends is None or ends.size != 2 * movie.ndim:
        raise InputError(f"box is {reprlib.repr(values)}. Give ({form}), half open like a slice.")
    # A box may be dragged from any corner, and beyond the picture.
    ends = np.floor(np.sort(ends.reshape(2, -1), axis=0) + 0.5)
    box = intersect(box_of(*ends), tuple(slice(0, n) for n in movie.shape))
    if not all(extent(box)):
        raise InputError(
            f"The box {reprlib.repr(values)} holds no pixel of the frames of {movie.name!r}, of shape "
            f"{movie.shape}. Give ({form}) in pixels, half open like a slice."
        )
    return box


def _mask(mask: Any, movie: Geometry, name: str) -> Patch | None:
    if mask is None:
        return None
    try:
        patch = as_seeds({0: {1: mask}}, movie)[0][1]
    except InputError as error:
        raise InputError(
            f"{name} is not a mask of one frame of {movie.name!r}, of shape {movie.shape}."
        ) from error
    return None if patch.empty else patch
