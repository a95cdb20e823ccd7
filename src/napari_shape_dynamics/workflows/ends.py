"""Where the tracks of a label movie start, end and divide, as edits that bind later runs."""

import numpy as np
from scipy.optimize import linear_sum_assignment
from scipy.spatial.distance import cdist

from ..data.edit import Edit
from ..data.patch import Patch
from ..shapes.pose import Moments

# Daughters are first seen within this many of their mother's radii of her,
REACH = 3.0
# and together have her size within this factor.
SIZE_FACTOR = 2.0


def edits_at_ends(
    lives: dict[int, range], tracks: dict[int, dict[int, Patch]], length: int, spacing: np.ndarray
) -> list[Edit]:
    """The edits that keep each label to its frames in `lives`, in a movie of `length` frames.

    A track that ends just before two begin beside it has divided. `tracks` has each one's outlines.
    """
    ending: dict[int, list[int]] = {}
    starting: dict[int, list[int]] = {}
    for label, life in sorted(lives.items()):
        ending.setdefault(life.stop, []).append(label)
        starting.setdefault(life.start, []).append(label)

    def moments(labels: list[int], side: int) -> dict[int, Moments]:
        ends = {label: tracks[label][sorted(tracks[label])[side]] for label in labels}
        return {label: Moments.of(patch.mask, patch.box, spacing) for label, patch in ends.items()}

    edits = []
    for t in sorted((ending.keys() | starting.keys()) - {0, length}):
        ended, begun = ending.get(t, []), starting.get(t, [])
        families = _families(moments(ended, -1), moments(begun, 0))
        kin = {label for family in families for label in family}
        edits += [Edit("divide", family, t, (), tuple((k, 0) for k in family[1:])) for family in families]
        edits += [Edit("end", (label,), t - 1, (), ()) for label in ended if label not in kin]
        edits += [Edit("start", (label,), t, (), ()) for label in begun if label not in kin]
    return edits


def _families(ended: dict[int, Moments], begun: dict[int, Moments]) -> list[tuple[int, ...]]:
    """The labels of each mother and her two daughters."""
    if not ended or len(begun) < 2:
        return []
    mothers, labels = [*ended] * 2, list(begun)
    ways = cdist([ended[k].centre for k in mothers], [own.centre for own in begun.values()])
    ways /= np.array([[ended[k].radius] for k in mothers])
    daughters: dict[int, list[int]] = {}
    for row, column in zip(*linear_sum_assignment(ways.clip(max=REACH)), strict=True):
        if ways[row, column] < REACH:
            daughters.setdefault(mothers[row], []).append(labels[column])
    return [
        (mother, *sorted(own))
        for mother, own in daughters.items()
        if len(own) == 2
        and 1 / SIZE_FACTOR < sum(begun[k].volume for k in own) / ended[mother].volume < SIZE_FACTOR
    ]
