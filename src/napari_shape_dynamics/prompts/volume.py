"""An outline in one plane of a volume, grown into the planes on both sides."""

from collections.abc import Callable

import numpy as np

from ..data.patch import Patch, extent
from .by_walker import look_of, next_plane
from .finishing import finished
from .prompt import Prompt
from .regions import union
from .window import Scores

MIN_OVERLAP = 0.5  # share of the smaller of two neighbouring sections that lies on the other
# A section this many times the smallest since the widest is the next object, beyond a waist.
MAX_REGROWTH = 2.0

Sections = dict[int, Patch]


def in_volume(frame: np.ndarray, prompt: Prompt, solve: Callable[[np.ndarray, Prompt], Scores]) -> Patch:
    """The object that `prompt` points at in a (C, Z, Y, X) frame. `solve` answers a prompt in a plane."""
    axis = flat_axis(extent(prompt.bounds))
    planes, span = np.moveaxis(frame, axis + 1, 0), prompt.bounds[axis]
    sections: Sections = {}
    if prompt.outline:
        own = {index: prompt.plane(axis, index) for index in range(span.start, span.stop)}
        sections = {i: finished(solve(planes[i], p), p) for i, p in own.items() if p.outline}
        sections = {index: patch for index, patch in sections.items() if not patch.empty}
        if extent(prompt.outline.box)[axis] == 1:
            for index, patch in list(sections.items()):
                sections |= grown(planes, index, patch, prompt, axis)
    middle = [(span.start + span.stop - 1) // 2] * bool(prompt.box and not prompt.outline)
    for index in dict.fromkeys([*middle, *prompt.inside[:, axis].tolist()]):
        if index not in sections:
            own_prompt = prompt.plane(axis, index)
            if not (patch := finished(solve(planes[index], own_prompt), own_prompt)).empty:
                sections = grown(planes, index, patch, prompt, axis) | sections
    return stacked(sections, axis)


def flat_axis(sides: tuple[int, ...]) -> int:
    """The axis across the plane in which a thing with these `sides` was drawn: Z, unless another is flat."""
    return sides.index(1) if sides.count(1) == 1 else 0


def grown(
    planes: np.ndarray, start: int, patch: Patch, prompt: Prompt | None = None, axis: int = 0
) -> Sections:
    """`patch`, in plane `start` of (N, C, Y, X) `planes`, and the sections that continue it on both sides.

    They obey the clicks of `prompt`, whose `axis` runs across the planes, and its box if that has depth.
    """
    prompt = prompt or Prompt(*np.empty((2, 0, 3), int))
    box = prompt.box if prompt.box and extent(prompt.box)[axis] > 1 else None
    limits = range(box[axis].start, box[axis].stop) if box else range(len(planes))
    look, sections = look_of(planes[start], patch), {start: patch}
    for step in -1, 1:
        before, index = patch, start + step
        widest = narrowest = int(patch.mask.sum())
        while index in limits:
            own, scores = (
                prompt.plane(axis, index),
                next_plane(planes[index], planes[index - step], before, look),
            )
            section = finished(scores, Prompt(own.inside, own.outside, own.box if box else scores.box))
            area, shared = int(section.mask.sum()), int((section.mask & before.within(section.box)).sum())
            beyond_waist = MAX_REGROWTH * narrowest < min(area, widest)
            if not len(own.inside) and (beyond_waist or shared <= MIN_OVERLAP * min(area, before.mask.sum())):
                break
            widest, narrowest = max(widest, area), area if area >= widest else min(narrowest, area)
            sections[index] = before = section
            index += step
    return sections


def stacked(sections: Sections, axis: int) -> Patch:
    """Patches in planes across `axis` as one in the volume."""
    if not sections:
        return Patch.nothing(3)
    flat, span = union([patch.box for patch in sections.values()]), slice(min(sections), max(sections) + 1)
    masks = [sections.get(index, Patch.nothing(2)).within(flat) for index in range(span.start, span.stop)]
    return Patch((*flat[:axis], span, *flat[axis:]), np.stack(masks, axis))
