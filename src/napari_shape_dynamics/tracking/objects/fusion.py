"""Joins the outline that the priors gave with the pretrained network's mask, by the trust in each.

The priors outline each frame unaided first. That gives a second opinion, and tells the network how much it
is needed.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from ...data.patch import Patch, at_edge, extent, reframe
from ...evidence.likelihood import Guide
from ...evidence.pretrained.model import NetworkModel
from ...evidence.pretrained.window import Candidate
from ...evidence.sources import AppearanceModel
from ...shapes.binning import Frame
from ...shapes.raster import parts
from ..context import TrackingContext
from ..softmask import CERTAIN
from .observation import Observation, Rival
from .prediction import Prediction
from .redetection import Sighting
from .smoothing import Step
from .steps import Outcome, anchored, observed, sighted
from .visibility import ALL_IN_VIEW

# Trust in a mask rises from none to full as the IoU that the network expects of it, less the priors'
# confidence in their own outline, goes from the first of these to the second.
TRUSTED_LEAD = (-0.25, 0.0)
# The priors keep hidden pixels if their outlines have agreed with the network's masks to this IoU. Those that
# cannot follow the object in full view mostly take its new looks for an occluder.
MIN_AGREEMENT = 0.85
# Factor on the confidence in an outline where the network, which knows the object, does not find it.
UNCONFIRMED = 0.6
# Confidence that a fused outline loses for each unit of IoU by which its two sources differ.
DISAGREEMENT = 0.3
# Weight of the appearance's log-odds beside the network's, whose masks are four times coarser than its input.
EDGE_WEIGHT = 0.5


@dataclass(frozen=True, eq=False)
class Fusion:
    """One object in one `frame`, and the outcome that the priors reached `unaided`, if they found it."""

    context: TrackingContext
    prediction: Prediction
    frame: Frame
    observation: Observation
    rivals: list[Rival]
    unaided: Outcome | None

    @cached_property
    def _logit(self) -> np.ndarray:
        """The log-odds that the priors gave."""
        if self.unaided is None:
            return np.full(extent(self.observation.box), -CERTAIN, np.float32)
        return self.unaided.step.draft.logit

    @cached_property
    def _patch(self) -> Patch:
        return Patch.around(self._logit > 0, self.observation.box)

    @property
    def _confidence(self) -> float:
        return self.unaided.step.draft.confidence if self.unaided else 0.0

    def outcome(self, network: NetworkModel, appearance: AppearanceModel) -> Outcome | None:
        """The frame's outcome with what the network found, which is told what came of it."""
        if network.mask is not None and self._is_rival(network.mask):
            network.reject()
        inside, able = self._logit > 0, network.agreement >= MIN_AGREEMENT
        covered = able and self.observation.likelihood.visible[inside].sum() < ALL_IN_VIEW * inside.sum()
        outcome = self.unaided
        if network.mask is not None:
            outcome = self._joined(network.mask, appearance, covered)
        elif (
            network.asked and network.knows and outcome is not None and not covered and not outcome.state.gap
        ):
            outcome = self._unconfirmed(outcome, network.absent and not able)
        found = Patch.around(outcome.step.draft.logit > 0, self.observation.box) if outcome else self._patch
        network.conclude(found, self._patch, self._confidence, in_view=not covered)
        return outcome

    def _is_rival(self, mask: Candidate) -> bool:
        """True if most of `mask` lies where only other objects are expected."""
        assert self.prediction.window is not None
        patch, (box, expected) = mask.patch, self.prediction.window
        claimed = np.zeros_like(patch.mask)
        for other, distance in self.rivals:
            claimed |= reframe(distance > 0, other, patch.box, False)
        claimed &= patch.mask & ~reframe(expected > 0, box, patch.box, False)
        return bool(2 * claimed.sum() > patch.mask.sum())

    def _joined(self, mask: Candidate, appearance: AppearanceModel, covered: bool) -> Outcome | None:
        """The outcome with `mask`. If part of the object is `covered`, the mask has no say there."""
        trust = float(np.interp(mask.quality - self._confidence, TRUSTED_LEAD, (0, 1)))
        if not trust:
            return self.unaided
        box, visible = self.observation.box, self.observation.likelihood.visible
        theirs, share = mask.over(box), trust * (visible if covered else np.ones_like(visible))
        edge = appearance.read(self.frame, box, self.prediction.state.force.distance(theirs)).logit
        guide = Guide(share * (theirs + EDGE_WEIGHT * edge), share)
        if covered:
            return _revised(self._guided(guide), pretrained=True)
        logit = guide.logit + (1 - trust) * self._logit
        if logit.max() <= 0:
            return self.unaided
        confidence = trust * mask.quality + (1 - trust) * self._confidence
        confidence *= 1 - DISAGREEMENT * (1 - mask.patch.iou(self._patch))
        reliance = (1 - trust) * self.unaided.step.draft.reliance if self.unaided else 0.0
        return _revised(self._adopted(logit), confidence=confidence, reliance=reliance, pretrained=True)

    def _unconfirmed(self, outcome: Outcome, hidden: bool) -> Outcome | None:
        """The priors see the object and the network does not. If it is `hidden`, it is only predicted."""
        if hidden:
            blind = Observation.blind(self.observation.box)
            return _revised(
                observed(self.context, self.prediction, self.frame.number, blind, []), pretrained=True
            )
        return _revised(outcome, confidence=UNCONFIRMED * self._confidence)

    def _guided(self, guide: Guide) -> Outcome | None:
        """The priors lead, since part of the object is hidden, and the network places the part that shows."""
        seen = self.observation.likelihood
        likelihood = replace(seen, logit=seen.logit * (1 - guide.share), guide=guide)
        observation = Observation(self.observation.box, likelihood)
        return observed(self.context, self.prediction, self.frame.number, observation, self.rivals)

    def _adopted(self, logit: np.ndarray) -> Outcome:
        """The object is in full view with this `logit`, whatever the priors expected."""
        before, box, t = self.prediction.state, self.observation.box, self.frame.number
        kalman, patch = before.force.filter, Patch.around(logit > 0, box)
        if self.unaided is not None and not self.unaided.state.gap and patch.iou(self._patch) > MIN_AGREEMENT:
            state, draft = self.unaided.state, self.unaided.step.draft
            belief, pose = state.belief, draft.pose
        else:
            fresh = anchored(self.context, kalman, before, t, patch, "seen")
            draft, pose, known = fresh.step.draft, fresh.state.seen.pose, fresh.state.seen.coefficients
            belief = kalman.given(self.prediction.forecast.candidates, np.append(known, pose), before.belief)
            state = replace(
                fresh.state, age=before.age, newborn=before.newborn, whole=before.whole,
                division=(self.unaided.state if self.unaided else before).division,
            )  # fmt: skip
        force = state.force
        contour = replace(state.contour, box=box, distance=force.distance(logit), age=None)
        draft = replace(
            draft, box=box, logit=logit, hidden=np.zeros(logit.shape, bool), covered=False, age=before.age,
            coefficients=self.context.model.space.vector(contour.distance, box, pose, force.spacing),
            weights=force.weights(contour, belief),
        )  # fmt: skip
        seen = Sighting(t, patch, pose, contour.coefficients, np.zeros(len(box), int))
        state = replace(state, belief=belief, contour=contour, box=patch.box)
        state, step = (
            sighted(state, seen, not at_edge(patch.box, self.context.shape)),
            Step(belief, contour, draft),
        )
        daughters = self.unaided.daughters if self.unaided else None
        return Outcome(state, step, 1.0, None if daughters and _joins(patch, daughters) else daughters)


def _joins(patch: Patch, daughters: tuple[Patch, Patch]) -> bool:
    """True if one piece of `patch` covers most of both `daughters`, which are then parts of one body."""
    numbered = parts(patch.mask)[0]
    first, second = (
        np.bincount(reframe(numbered, patch.box, daughter.box, 0)[daughter.mask]).argmax()
        for daughter in daughters
    )
    return bool(first == second != 0)


def _revised(outcome: Outcome | None, **changes: Any) -> Outcome | None:
    """`outcome` with `changes` to the fields of its mask."""
    return outcome and replace(
        outcome, step=replace(outcome.step, draft=replace(outcome.step.draft, **changes))
    )
