"""The names under which a result is stored. Released names never change, whatever the code calls them.

For a new field of `Result`, `Outline`, `Geometry` or `SegmentSettings`, add to its layout
`name=Stored(since=RESULT_FORMAT, before=value)`, with the value that older results get. Saving fails
until a field is listed. A field of `Result` that is not to be kept is `APART`.
"""

import math
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import fields
from typing import Any

import numpy as np

from ..data.geometry import Geometry
from ..data.outline import Outline
from ..data.patch import Box, Patch, extent
from ..data.seeds import Seeds
from .archive import Joined
from .records import APART, Record, Stored, check_layout, flatten, layout, rebuild

RESULT_FORMAT = 2

MOVIE = layout(
    "name axes source_shape spacing unit interval time_unit transform path",
    world_units=Stored(since=2, before=()),
    times=Stored(since=2),
    numbers=Stored(since=2),
    origin=Stored(since=2),
    affine=Stored(since=2),
    series=Stored(since=2),
    notes=Stored(since=2, before=()),
)
SETTINGS = layout(
    "inference occlusion max_gap cores",
    pretrained=Stored(since=2, before="off"),
    min_bout=Stored(since=2, before=1),
    weights=Stored(since=2, before=""),
    find_new=Stored(since=2, before=False),
)
# Each is one array with a row for each outline, so it is text, a number, or an array of one shape in all.
OUTLINE = layout(
    "status confidence weights coefficients pose reliance flag",
    pretrained=Stored(since=2, before=False),
    patch=APART,
    probability=APART,
    inferred=APART,
    derived=APART,
)
EDIT = layout(
    "kind labels frame parents", moves=layout("source target first last"), pinned=APART, removed=APART
)
RESULT = layout(
    "searches",
    settings=SETTINGS,
    inputs=Stored(since=2, before=()),
    parents=Stored(since=2, before={}),
    confirmed=Stored(since=2, before={}),
    edits=Stored(EDIT, since=2, before=[]),
    networks=Stored(since=2, before=set()),
    network_problem=Stored(since=2, before=""),
    **dict.fromkeys(
        ["movie", "evidence", "candidates", "model", "seeds", "outlines", "pending", "corrected", "out"],
        APART,
    ),
)

Arrays = dict[str, np.ndarray]


def pack_result(result: Any) -> tuple[dict[str, Any], dict[str, np.ndarray | Joined]]:
    """All of a result but the pixels of its movies, as JSON and named arrays."""
    meta, own = flatten(result, RESULT)
    arrays: dict[str, np.ndarray | Joined] = {**_prefixed("result", own)}
    meta["model_header"], own = result.model.pack()
    arrays |= _prefixed("model", own)
    for name, movie in (
        ("movie", result.movie),
        ("evidence", result.evidence),
        ("candidates", result.candidates),
    ):
        meta[name], own = (None, {}) if movie is None else flatten(movie.geometry, MOVIE)
        arrays |= _prefixed(name, own)
    ndim = result.movie.ndim
    arrays |= _pack_seeds("seeds", result.seeds, ndim) | _pack_outlines(result.outlines, ndim)
    for number, edit in enumerate(result.edits):
        pixels = _pack_seeds("pinned", edit.pinned, ndim) | _pack_outlines(edit.removed, ndim)
        arrays |= _prefixed(f"edits/{number}", pixels)
    arrays["pending"] = _pairs(sorted((label, t) for label, own in result.pending.items() for t in own))
    arrays["corrected"] = _pairs(sorted(result.corrected))
    return meta, arrays


def unpack_geometry(name: str, version: int, meta: dict[str, Any], arrays: Arrays) -> Geometry | None:
    """That of the "movie", the "evidence" or the "candidates"."""
    about, own = meta.get(name), within(name, arrays)
    if about is None:
        return None
    if version == 1 and about["transform"] is not None:  # it was a list of lists
        about, own = about | {"transform": "transform"}, {"transform": np.array(about["transform"], float)}
    geometry = rebuild(Geometry, MOVIE, version, about, own)
    if any(
        each is not None and each.shape != (len(geometry),) for each in (geometry.times, geometry.numbers)
    ):
        raise ValueError("its frame times do not fit its frames")
    return geometry


def unpack_result(
    kind: type[Record], version: int, meta: dict[str, Any], arrays: Arrays, **parts: Any
) -> Record:
    """The inverse of `pack_result`, given as `parts` the movies, the `model` and the `outlines`."""
    movie = parts["movie"]
    seeds = _unpack_seeds("seeds", arrays, movie)
    pending: dict[int, set[int]] = {}
    for label, t in arrays["pending"].tolist():
        pending.setdefault(label, set()).add(t)
    corrected = {(label, t) for label, t in arrays["corrected"].tolist()}
    parts |= {"seeds": seeds, "pending": pending, "corrected": corrected}
    result: Any = rebuild(kind, RESULT, version, meta, within("result", arrays), parts)
    for number, edit in enumerate(result.edits):
        own = within(f"edits/{number}", arrays)
        edit.pinned.update(_unpack_seeds("pinned", own, movie))
        for label, t, outline in unpack_outlines(version, own, movie):
            edit.removed.setdefault(label, {})[t] = outline
    return result


def unpack_outlines(version: int, arrays: Arrays, movie: Geometry) -> Iterator[tuple[int, int, Outline]]:
    """Each outline with its label and frame."""
    rows, boxes = _unpack_patches("outlines", arrays, movie), _boxes(arrays["outlines/boxes"], movie)
    columns: dict[str, Any] = {
        "probability": _split(arrays["probability"], boxes, bits=False),
        "inferred": _split(arrays["inferred"], boxes, bits=True),
    }
    for name, how in OUTLINE.items():
        if version < how.since:
            columns[how.attribute or name] = [how.before] * len(boxes)
        elif not how.apart:
            columns[how.attribute or name] = arrays[name].tolist() if arrays[name].ndim == 1 else arrays[name]
    for (label, t, patch), *values in zip(rows, *columns.values(), strict=True):
        yield label, t, Outline(patch, **dict(zip(columns, values, strict=True)))


def within(prefix: str, arrays: Arrays) -> Arrays:
    """The arrays of one part of a result, under the names that they have in that part."""
    return {name[len(prefix) + 1 :]: array for name, array in arrays.items() if name.startswith(f"{prefix}/")}


def _prefixed(prefix: str, arrays: Mapping[str, Any]) -> dict[str, Any]:
    return {f"{prefix}/{name}": array for name, array in arrays.items()}


def _pack_seeds(prefix: str, seeds: Seeds, ndim: int) -> dict[str, np.ndarray | Joined]:
    rows = {(label, t): p for t, own in sorted(seeds.items()) for label, p in sorted(own.items())}
    return _pack_patches(prefix, rows, [p.box for p in rows.values()], (p.mask for p in rows.values()), ndim)


def _unpack_seeds(prefix: str, arrays: Arrays, movie: Geometry) -> Seeds:
    seeds: Seeds = {}
    for label, t, patch in _unpack_patches(prefix, arrays, movie):
        seeds.setdefault(t, {})[label] = patch
    return seeds


def _pack_outlines(tracks: Mapping[int, Mapping[int, Outline]], ndim: int) -> dict[str, np.ndarray | Joined]:
    check_layout(Outline.__name__, [item.name for item in fields(Outline)], OUTLINE)
    rows = {(label, t): o for label, track in sorted(tracks.items()) for t, o in sorted(track.items())}
    outlines = rows.values()
    boxes = [outline.patch.box for outline in outlines]
    return {
        **_pack_patches("outlines", rows, boxes, (outline.patch.mask for outline in outlines), ndim),
        **{
            name: np.array([getattr(outline, how.attribute or name) for outline in outlines])
            for name, how in OUTLINE.items()
            if not how.apart
        },
        "probability": _joined(boxes, (outline.probability for outline in outlines), bits=False),
        "inferred": _joined(boxes, (outline.inferred for outline in outlines), bits=True),
    }


def _bytes(box: Box, bits: bool) -> int:
    size = math.prod(extent(box))
    return (size + 7) // 8 if bits else size


def _joined(boxes: list[Box], parts: Iterable[np.ndarray], bits: bool) -> Joined:
    """Arrays that cover `boxes` in a row, each starting on a new byte."""
    return Joined(sum(_bytes(box, bits) for box in boxes), map(np.packbits, parts) if bits else parts)


def _split(joined: np.ndarray, boxes: list[Box], bits: bool) -> Iterator[np.ndarray]:
    """The inverse of `_joined`."""
    start = 0
    for box in boxes:
        part, shape = joined[start : (start := start + _bytes(box, bits))], extent(box)
        yield (np.unpackbits(part)[: math.prod(shape)].view(bool) if bits else part).reshape(shape)


def _pairs(pairs: Iterable[tuple[int, int]]) -> np.ndarray:
    return np.array(list(pairs), np.uint64).reshape(-1, 2)


def _pack_patches(
    prefix: str, keys: Iterable[tuple[int, int]], boxes: list[Box], masks: Iterable[np.ndarray], ndim: int
) -> dict[str, np.ndarray | Joined]:
    ends = [[(s.start, s.stop) for s in box] for box in boxes]
    return {
        f"{prefix}/keys": _pairs(keys),
        f"{prefix}/boxes": np.array(ends, np.int64).reshape(-1, ndim, 2),
        f"{prefix}/masks": _joined(boxes, masks, bits=True),
    }


def _unpack_patches(prefix: str, arrays: Arrays, movie: Geometry) -> Iterator[tuple[int, int, Patch]]:
    keys, boxes = arrays[f"{prefix}/keys"], _boxes(arrays[f"{prefix}/boxes"], movie)
    if (keys[:, 1] >= len(movie)).any():
        raise ValueError("an outline lies after the movie's end")
    masks = _split(arrays[f"{prefix}/masks"], boxes, bits=True)
    for (label, t), box, mask in zip(keys.tolist(), boxes, masks, strict=True):
        yield label, t, Patch(box, mask)


def _boxes(ends: np.ndarray, movie: Geometry) -> list[Box]:
    if (ends < 0).any() or (ends[..., 1] > movie.shape).any():
        raise ValueError("an outline lies outside the movie")
    return [tuple(slice(*pair) for pair in row) for row in ends.tolist()]
