"""After a correction: where a new outline replaces the one from before, and where tracking can stop."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ..data.outline import Outline, redrawn
from ..data.patch import Patch, hull, reframe
from ..evidence.examples import size_of
from ..shapes.distance import signed_distance
from ..shapes.raster import grow
from .softmask import SoftMask, fuse
from .task import Task

# Two outlines with this IoU are the same for all that a correction can add.
SAME = 0.95
# Tracking stops after this many such frames in a row, if the old outlines are at least this sure.
SETTLED_FRAMES, SURE = 3, 0.8
# Differences of IoU and of confidence up to this say nothing.
SLACK = 0.05
# Log-odds for each pixel of distance from a joined outline.
SHARPNESS = 2.0


def agrees(new: Patch, old: Outline | None) -> bool:
    """Whether a new outline, in pixels, repeats a sure one from before."""
    return old is not None and old.confidence >= SURE and not new.empty and new.iou(old.patch) >= SAME


class Standing(NamedTuple):
    """An old outline's `age` in frames from its own paint, and the `iou` that its track had with the nearest
    correction; 0 if that is not known."""

    age: int
    iou: float


def standing(task: Task, label: int, t: int) -> Standing:
    corrected, old = task.origins[label], task.previous[label]
    ways = [abs(t - s) for s, own in task.seeds.items() if label in own and s not in corrected]
    at = min(corrected, key=lambda s: abs(s - t), default=t)
    known = label in task.seeds.get(at, {}) and at in old and old[at].status != "painted"
    return Standing(
        min(ways, default=len(task.frames)), old[at].patch.iou(task.seeds[at][label]) if known else 0.0
    )


def _worse(mask: SoftMask, outline: Outline, standing: Standing) -> bool:
    """Whether a new mask departs from an old outline by more than the correction did, and is not surer."""
    if not (mask.logit > 0).any():
        return outline.present and outline.confidence >= SURE
    agreement = outline.patch.iou(Patch(mask.box, mask.logit > 0))
    return agreement < standing.iou - SLACK and mask.confidence < outline.confidence + SLACK


def revised(
    new: dict[int, SoftMask], old: dict[int, Outline], standings: dict[int, Standing], spacing: np.ndarray,
    shape: tuple[int, ...],
) -> tuple[dict[int, SoftMask], dict[int, Outline]]:  # fmt: skip
    """The masks that replace the `old` outlines of a frame, and the old ones that stay. All is in pixels.

    An old outline and a `new` mask are joined as those from two painted frames are.
    So the outlines pass smoothly from the correction to what was there.
    """
    masks, kept = dict(new), {}
    for label, outline in old.items():
        mask = new.get(label)
        if mask is None or _worse(mask, outline, standings[label]):
            kept[label] = outline
            masks.pop(label, None)
        elif outline.present and (mask.logit > 0).any():
            box = grow(hull(mask.box, outline.patch.box), 1, spacing, shape)
            reach = 0.5 * size_of(outline.patch.mask, spacing) + 1
            before, after = (
                signed_distance(v, spacing, reach) for v in (outline.patch.within(box), mask.over(box))
            )
            mask = replace(mask, box=box, logit=after, hidden=reframe(mask.hidden, mask.box, box, False))
            earlier = replace(
                mask, logit=before, hidden=reframe(outline.inferred, outline.patch.box, box, False),
                status=outline.status, confidence=outline.confidence, age=standings[label].age, flag="",
                pretrained=outline.pretrained,
            )  # fmt: skip
            joined = fuse(mask, earlier)
            logit = joined.logit * SHARPNESS
            masks[label] = replace(
                joined, logit=logit, coefficients=mask.coefficients * np.nan, pose=mask.pose * np.nan
            )
    return masks, kept


def less(outline: Outline, painted: list[Patch]) -> Outline:
    """An outline from before, without the pixels that others have been `painted` on."""
    patch = outline.patch
    mask = np.logical_and.reduce([patch.mask, *(~other.within(patch.box) for other in painted)])
    return (
        outline
        if np.array_equal(mask, patch.mask)
        else redrawn(outline, Patch.around(mask, patch.box), [outline])
    )
