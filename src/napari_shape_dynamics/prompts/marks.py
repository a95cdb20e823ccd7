"""Boxes, points and shapes that stand for objects in a movie, in the forms that users give them."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import cv2
import numpy as np
from skimage.draw import polygon2mask

from ..data.geometry import Geometry
from ..data.patch import Patch
from ..errors import InputError
from .prompt import Prompt
from .regions import box_of, joined, pixels_of, union

KINDS = ("point", "rectangle", "ellipse", "polygon", "line", "path")
PROMPT_NAMES = ("box", "inside", "outside", "scribble", "outline")
MAX_COLUMNS = 6  # an array that is no wider than this holds coordinates, and is no picture


@dataclass(frozen=True, eq=False)
class Mark:
    """A point or a shape, as in napari. `vertices` is (V, D), along the movie's axes. Label 0 is none."""

    kind: str
    vertices: np.ndarray
    label: int = 0


@dataclass(frozen=True, eq=False)
class Marks:
    """The marks of one layer or file. `to_world` is a layer's own, which places them on an image layer."""

    name: str
    marks: tuple[Mark, ...]
    to_world: Any = None
    path: str | None = None

    @classmethod
    def of(cls, name: str, kinds: Any, vertices: Any, labels: Any = None, to_world: Any = None) -> "Marks":
        """Checked marks, from a kind, the vertices and perhaps a label for each."""
        marks = []
        for kind, own, label in zip(
            kinds, vertices, [0] * len(kinds) if labels is None else labels, strict=True
        ):
            corners = np.array(own, float, ndmin=2)
            if kind not in KINDS or not np.isfinite(corners).all():
                raise InputError(
                    f"{name!r} has a {kind!r} at {corners.tolist()}. Give numbers, and one of the kinds "
                    f"{', '.join(KINDS)}."
                )
            marks.append(Mark(kind, corners, 0 if labels is None else _label(label, name)))
        return cls(name, tuple(marks), to_world)


def as_marks(seeds: Any) -> Marks | None:
    """A Points or Shapes layer, or the `data` of one, as marks. None if `seeds` are of another kind."""
    if isinstance(seeds, Marks):
        return seeds
    if hasattr(seeds, "data_to_world"):
        if not (hasattr(seeds, "shape_type") or hasattr(seeds, "symbol")):
            return None
        kinds = getattr(seeds, "shape_type", ["point"] * len(seeds.data))
        return Marks.of(seeds.name, kinds, seeds.data, seeds.features.get("label"), seeds.data_to_world)
    if (points := coordinates(seeds)) is not None:
        return Marks.of("seeds", ["point"] * len(points), points)
    if isinstance(seeds, list | tuple) and seeds and all(coordinates(own) is not None for own in seeds):
        return Marks.of("seeds", [_kind_of(np.array(own, ndmin=2)) for own in seeds], seeds)
    return None


def coordinates(value: Any) -> np.ndarray | None:
    """`value` as (N, D) numbers, if it is one or more points or boxes and not a mask."""
    if not isinstance(value, list | tuple | np.ndarray) or not len(value):
        return None
    if np.ndim(value[0]) > 1 or not 2 <= len(value[0] if np.ndim(value[0]) else value) <= MAX_COLUMNS:
        return None
    try:
        array = np.array(value, ndmin=2)
    except ValueError:
        return None
    return array.astype(float) if array.dtype.kind in "iuf" else None


def keywords(value: Any, ndim: int) -> dict[str, Any] | None:
    """The arguments of `suggest` that one entry of a dict of seeds stands for; None if it is a mask."""
    if isinstance(value, Mapping):
        if unknown := [name for name in value if name not in PROMPT_NAMES]:
            raise InputError(f"A seed has the key {unknown[0]!r}. Its keys are: {', '.join(PROMPT_NAMES)}.")
        return dict(value)
    if (numbers := coordinates(value)) is None:
        return None
    return {"box": value} if numbers.shape[1] >= 2 * ndim else {"inside": value}


def placed(marks: Marks, movie: Geometry) -> list[tuple[int, Mark]]:
    """Each mark's frame, and the mark with its vertices in pixels along ([Z,] Y, X)."""
    found = []
    for mark in marks.marks:
        columns = _by_axis(mark.vertices, marks, movie)
        frames = np.unique(np.floor(columns.get("T", np.zeros(1)) + 0.5))
        if len(frames) > 1 or not 0 <= frames[0] < len(movie):
            raise InputError(
                f"{marks.name!r} has a {mark.kind} in frame {' and '.join(f'{t:g}' for t in frames)}, and "
                f"{movie.name!r} (axes {movie.axes}) has frames 0 to {len(movie) - 1}. "
                "Draw it in one of those."
            )
        found.append(
            (int(frames[0]), replace(mark, vertices=np.transpose([columns[a] for a in movie.space_axes])))
        )
    return found


def meaning(marks: list[Mark], movie: Geometry) -> Prompt | Patch:
    """What the placed marks of one object in one frame say. Polygons alone are its outline as they stand."""
    boxes = [_box(mark.vertices) for mark in marks if mark.kind in ("rectangle", "ellipse")]
    polygons = [_drawn(mark, movie) for mark in marks if mark.kind == "polygon"]
    points = [mark.vertices for mark in marks if mark.kind == "point"]
    points += [pixels_of(_drawn(mark, movie)) for mark in marks if mark.kind in ("line", "path")]
    outline = joined(polygons) if polygons else None
    if outline and not outline.empty and not boxes and not points:
        return outline
    box = [[s.start for s in union(boxes)], [s.stop for s in union(boxes)]] if boxes else None
    return Prompt.of(movie, box, np.concatenate(points) if points else None, outline=outline)


def _label(value: Any, name: str) -> int:
    try:
        if float(value).is_integer() and float(value) >= 1:
            return int(float(value))
    except (TypeError, ValueError):
        pass
    raise InputError(f"{name!r} has the label {str(value)!r}. Labels are whole numbers from 1.")


def _kind_of(vertices: np.ndarray) -> str:
    """The kind of a shape that is given by its vertices alone. As in napari, two make a rectangle."""
    upright = len(vertices) == 4 and all(len(np.unique(column)) <= 2 for column in vertices.T)
    return "point" if len(vertices) == 1 else "rectangle" if len(vertices) == 2 or upright else "polygon"


def _by_axis(vertices: np.ndarray, marks: Marks, movie: Geometry) -> dict[str, np.ndarray]:
    """The columns of `vertices` as indices, by the movie's letters. As in napari, the last axes line up."""
    on_layer = marks.to_world is not None and movie.transform is not None
    values = np.array([marks.to_world(vertex) for vertex in vertices]) if on_layer else vertices
    count, own = values.shape[1], movie.label_axes
    plain = [
        axes
        for axes in (own, own.replace("_", ""), "T" + movie.space_axes, movie.space_axes)
        if len(axes) == count
    ]
    # A layer that napari makes on a movie has an axis for its channels too, unless those are RGB.
    axes = (
        movie.axes
        if count == len(movie.axes) and not (plain and movie.axes.endswith("C"))
        else next(iter(plain), "")
    )
    if not set(movie.space_axes) <= set(axes):
        raise InputError(
            f"{marks.name!r} has {count} coordinates for each point, and {movie.name!r} has axes "
            f"{movie.axes}. Give (frame, {', '.join(movie.space_axes.lower())})."
        )
    columns = dict(zip(axes, values.T, strict=True))
    if movie.transform is not None and on_layer:
        letters = [a for a in own if a in columns and a != "_"]
        kept = [*(own.index(a) for a in letters), -1]
        world = np.array([*(columns[a] for a in letters), np.ones(len(values))])
        columns |= zip(
            letters, np.linalg.solve(movie.transform[np.ix_(kept, kept)], world).round(6), strict=False
        )
    return columns


def _box(vertices: np.ndarray) -> tuple[slice, ...]:
    """The pixels whose centres lie between the vertices, or else the nearest."""
    low, high = vertices.min(axis=0), vertices.max(axis=0)
    nearest = np.floor((low + high) / 2 + 0.5)
    return box_of(np.minimum(np.ceil(low), nearest), np.maximum(np.floor(high), nearest) + 1)


def _drawn(mark: Mark, movie: Geometry) -> Patch:
    """The pixels of a polygon or a path that lies in one plane."""
    at = np.floor(mark.vertices + 0.5).astype(int)
    flat = [axis for axis in range(movie.ndim) if not np.ptp(at[:, axis])][: movie.ndim - 2]
    if len(flat) < movie.ndim - 2:
        raise InputError(f"A {mark.kind} runs through several planes of {movie.name!r}. Draw it in one.")
    start, stop = np.clip([at.min(axis=0), at.max(axis=0) + 1], 0, movie.shape)
    corners, shape = np.delete(mark.vertices - start, flat, axis=1), np.delete(stop - start, flat)
    if not (stop > start).all():
        return Patch.nothing(movie.ndim)
    if mark.kind == "polygon":
        mask = polygon2mask(shape, corners)
    else:
        mask = (
            cv2.polylines(np.zeros(shape, np.uint8), [corners[:, ::-1].round().astype(np.int32)], False, [1])
            > 0
        )
    return Patch.around(np.expand_dims(mask, tuple(flat)), box_of(start, stop))
