"""After a correction: where a new outline replaces the one from before, and where tracking can stop."""

import numpy as np

from ..data.outline import Outline, redrawn
from ..data.patch import Patch
from .softmask import SoftMask

# Two outlines with this IoU are the same for all that a correction can add.
SAME = 0.9
# Tracking stops after this many such frames in a row, if the old outlines are at least this sure.
SETTLED_FRAMES, SURE = 3, 0.8
# A different outline replaces the old one if its confidence is not lower by more than this.
TOLERANCE = 0.0


def agrees(new: Patch, old: Outline | None) -> bool:
    """Whether a new outline, in pixels, repeats a sure one from before."""
    return old is not None and old.confidence >= SURE and not new.empty and new.iou(old.patch) >= SAME


def revised(
    new: dict[int, SoftMask], old: dict[int, Outline]
) -> tuple[dict[int, SoftMask], dict[int, Outline]]:
    """The `new` masks that replace the `old` outlines of a frame, and the old ones that stay."""
    kept = {
        label: outline
        for label, outline in old.items()
        if label not in new or (outline.present and new[label].confidence < outline.confidence - TOLERANCE)
    }
    return {label: mask for label, mask in new.items() if label not in kept}, kept


def less(outline: Outline, painted: list[Patch]) -> Outline:
    """An outline from before, without the pixels that others have been `painted` on."""
    patch = outline.patch
    mask = np.logical_and.reduce([patch.mask, *(~other.within(patch.box) for other in painted)])
    return (
        outline
        if np.array_equal(mask, patch.mask)
        else redrawn(outline, Patch.around(mask, patch.box), [outline])
    )
