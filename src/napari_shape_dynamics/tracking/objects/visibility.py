"""The one stage that decides which pixels of a window say anything about an object.

A pixel is left to the prior for one of five causes, which are tried in this order:

1. It is missing, or looks like neither object nor background. The evidence says so itself.
2. It looks like the object because a rival, another tracked object, is expected there.
3. It lies in an occluder of the object's or the background's colour, which the fit is better with.
4. It looks like the object because of a distractor that the outline would otherwise take in.
5. Hardly any of the object is found, so the whole window is set aside.
"""

from dataclasses import dataclass, replace

import numpy as np

from ...data.patch import Patch, at_edge, extent, intersect, relative
from ...shapes.raster import positive_bounds
from . import distractors
from .fitting import Fitted, FrameFit, Outlined
from .observation import Observation, Rival
from .occlusion import areas, find_occluder

# Shares of an outline that are visible. Under the first it is predicted, not seen. Under the second it is
# plainly behind something, so no further occluder is looked for and later frames are waited for. From the
# third it teaches what the object looks like, and from the fourth later frames have nothing to add.
MIN_SHOWN, MOSTLY_SHOWN, IN_VIEW, ALL_IN_VIEW = 0.3, 0.8, 0.9, 0.95
# The object is gone from where it was expected when less than this share of its area is found.
MIN_FOUND = 0.25
# A rival looks like the object if this share of its expected pixels do.
MIN_RIVAL_LIKENESS = 0.35
# A window is blank when less than this share of it says anything.
MIN_WINDOW_VISIBLE = 0.1
# The usual area follows the expected one at this rate per frame, and agrees with it to within this share.
# Without it an outline that has lost a part would take that part for an occluder from then on.
AREA_RATE, AREA_TOLERANCE = 0.05, 0.1


@dataclass(frozen=True, eq=False)
class Obstacles:
    """What the last frames showed to be in an object's way.

    `area` is the object's usual one, `occluded` true if an occluder was fitted in the last frame, and `blank`
    true if its window said nothing. `unseen` counts the frames since the `distractors` showed.
    """

    area: float
    distractors: Patch
    unseen: int = 0
    occluded: bool = False
    blank: bool = False


@dataclass(frozen=True, eq=False)
class Visibility:
    """The decision about one frame.

    Attributes
    ----------
    outlined : Outlined
        The outline, and the observation less all that hides it.
    own : Observation
        The observation less other objects, but with no occluder taken out.
    hidden : np.ndarray
        The pixels that were left to the prior.
    shown : float
        The share of the outline that was not.
    covered : bool
        True if most of its hidden part can be seen to be hidden, and is not merely missing from the picture.
    """

    outlined: Outlined
    own: Observation
    hidden: np.ndarray
    shown: float
    covered: bool
    obstacles: Obstacles


def decide(
    fit: FrameFit, observation: Observation, rivals: list[Rival], before: Obstacles, occlusion: bool
) -> Visibility:
    """Outlines the object from what is visible of it. Without `occlusion`, causes 3 and 4 are not tried."""
    raw, box, expected, force = observation.likelihood, observation.box, fit.expected, fit.force
    free = observation.without(claimed_by(rivals, observation, expected)) if rivals else observation
    known = before.distractors.within(box)
    claim = distractors.claimed(known, free.likelihood.logit, expected, force.size, force.spacing)
    own = free.without(claim)
    outlined, after = _outline(fit, free, before, occlusion)
    if own is not free and (
        # Where no occluder explains the contact, the distractor is not of an occluder's simple shape.
        distractors.outlasts_occluder(claim, outlined.mask, expected, outlined.observation.likelihood.visible)
        if after.occluded
        else (claim & outlined.mask).any()
    ):
        outlined, after = _outline(fit, own, after, occlusion)
    mask, hidden = outlined.mask, outlined.observation.likelihood.visible == 0
    unseen = mask & hidden
    count = int(np.count_nonzero(unseen))
    shown = 1 - count / max(int(np.count_nonzero(mask)), 1)
    covered = count > 0 and 2 * int(np.count_nonzero(unseen & ((raw.visible == 0) | (raw.logit > 0)))) > count
    after = replace(after, blank=shown < MIN_SHOWN and bool(raw.visible.mean() < MIN_WINDOW_VISIBLE))
    if occlusion:
        kept, frames = distractors.surviving(known, claim, mask, before.unseen)
        if shown > IN_VIEW:
            new = distractors.newcomers(free.likelihood.logit, kept, mask, fit.last | (expected > 0))
            kept, frames = (kept, frames) if new is None else (kept | new, 0)
        patch = Patch.around(kept, box) if kept.any() else Patch.nothing(len(box))
        after = replace(after, distractors=patch, unseen=frames)
    return Visibility(outlined, own, hidden, shown, covered, after)


def claimed_by(rivals: list[Rival], observation: Observation, expected: np.ndarray) -> np.ndarray:
    """The object-like pixels that one of `rivals` explains at least as well as the `expected` outline.

    A rival that does not look like the object explains none.
    """
    box, claimed, alike = observation.box, np.zeros(expected.shape, bool), observation.likelihood.logit > 0
    for other, distance in rivals:
        shared = intersect(box, other)
        here, theirs = relative(shared, box), distance[relative(shared, other)]
        core = theirs > np.maximum(expected[here], 0)
        if np.count_nonzero(core & alike[here]) >= MIN_RIVAL_LIKENESS * np.count_nonzero(core):
            claimed[here] |= theirs > expected[here].clip(-1, 0)
    return claimed & alike


def _outline(
    fit: FrameFit, observation: Observation, before: Obstacles, occlusion: bool
) -> tuple[Outlined, Obstacles]:
    """Both stages, behind an occluder if there is one, or from the forecast alone if nothing is found."""
    fitted, after = fit.first_stage(observation, cluttered=not occlusion), before
    if occlusion:
        fitted, after = _behind_occluder(fit, fitted, before)
    outlined = fit.second_stage(fitted)
    found = np.count_nonzero(outlined.mask) >= MIN_FOUND * np.count_nonzero(outlined.field > 0)
    return outlined if found or at_edge(
        positive_bounds(outlined.field), extent(observation.box)
    ) else fit.blind(), after


def _behind_occluder(fit: FrameFit, plain: Fitted, before: Obstacles) -> tuple[Fitted, Obstacles]:
    """The fit with an occluder if that is better than the `plain` one by the occluder's price."""
    observation = plain.observation
    area, shown, growth = areas(observation, fit.expected)
    if shown < MOSTLY_SHOWN * area and not before.occluded:
        return plain, before
    usual = min(max(before.area, area * (1 - AREA_TOLERANCE)), area * (1 + AREA_TOLERANCE))
    occluder = find_occluder(observation, fit.expected, area, growth - (before.area - usual), before.occluded)
    if occluder is None:
        return plain, replace(before, area=before.area + (area - before.area) * AREA_RATE, occluded=False)
    behind = fit.without(plain, occluder.region)
    wins = occluder.pays(observation, 2 * plain.variance * (behind.log_weight - plain.log_weight))
    return behind if wins else plain, replace(before, occluded=wins)
