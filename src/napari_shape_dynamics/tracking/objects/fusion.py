"""Joins the outline that the priors gave with the pretrained network's mask, by the trust in each.

The priors outline each frame unaided first. That gives a second opinion, and tells the network how much it
is needed.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from ...data.patch import Patch, extent, reframe
from ...evidence.likelihood import Guide, LikelihoodMap
from ...evidence.pretrained.model import NetworkModel
from ...evidence.pretrained.window import Candidate
from ...evidence.sources import AppearanceModel
from ...shapes.binning import Frame
from ...shapes.raster import parts
from ..context import TrackingContext
from ..softmask import CERTAIN
from .adoption import adopted
from .observation import Observation, Rival
from .prediction import Prediction
from .steps import Outcome, observed
from .visibility import ALL_IN_VIEW

# Trust in a mask rises from none to full as the IoU that the network expects of it, less the priors'
# confidence in their own outline, goes from the first of these to the second.
TRUSTED_LEAD = (-0.25, 0.0)
# The least weight of the priors' log-odds. They then still decide where they are very sure, as in tissue that
# the optical flow follows.
MIN_PRIOR_WEIGHT = 0.15
# The priors keep hidden pixels if their outlines have agreed with the network's masks to this IoU. Those that
# cannot follow the object in full view mostly take its new looks for an occluder.
MIN_AGREEMENT = 0.85
# Factor on the confidence in an outline where the network, which knows the object, does not find it.
UNCONFIRMED = 0.6
# Confidence that a fused outline loses for each unit of IoU by which its two sources differ.
DISAGREEMENT = 0.3
# The share of the confidence that the network's own estimate has, however little its mask is trusted.
MIN_SAY = 0.25
# Beside an occluder, a mask has a say within this share of the object's size. The network often misses a part
# that shows on the other side.
REACH = 0.1
# The network's masks differ by this much at their edges alone. More ambiguity comes off its estimate.
USUAL_AMBIGUITY = 0.05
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
        outcome, dividing = self.unaided, bool(self.unaided and self.unaided.daughters)
        network.check(self.frame, self.prediction.outline, 0.0 if dividing else self._confidence)
        if network.mask is not None and self._is_rival(network.mask):
            network.reject()
        mask, able = network.mask, network.agreement >= MIN_AGREEMENT
        covered = able and self._is_covered(mask if network.as_sure_as_usual else None)
        if mask is not None and covered:
            outcome, network.correction = self._guided(mask, appearance), 1.0
        elif mask is not None:
            outcome = self._joined(mask, appearance)
            if outcome is not None and outcome.step.draft.pretrained:
                network.improve(self.observation.box, outcome.step.draft.logit)
            if outcome is not None and self._confidence:
                network.ceiling = outcome.step.draft.confidence
                network.correction = network.ceiling / self._confidence
        elif outcome is not None and not outcome.state.gap and not (covered and network.asked):
            outcome = self._unconfirmed(outcome, network, able)
        found = Patch.around(outcome.step.draft.logit > 0, self.observation.box) if outcome else self._patch
        network.conclude(found, self._patch, self._confidence, in_view=not covered)
        if (
            outcome
            and outcome.daughters
            and mask
            and network.knows
            and not _parts(mask.patch, outcome.daughters)
        ):
            return replace(outcome, daughters=None)
        return outcome

    def _is_covered(self, seen: Candidate | None) -> bool:
        """True if the appearance takes part of the priors' outline for hidden, and it is not in `seen`."""
        inside = self._logit > 0
        hidden = inside & (self.observation.likelihood.visible == 0)
        if seen is not None:
            hidden &= seen.over(self.observation.box) < 0
        return bool(hidden.sum() > (1 - ALL_IN_VIEW) * inside.sum())

    def _is_rival(self, mask: Candidate) -> bool:
        """True if most of `mask` lies where only other objects are expected."""
        assert self.prediction.window is not None
        patch, (box, expected) = mask.patch, self.prediction.window
        claimed = np.zeros_like(patch.mask)
        for other, distance in self.rivals:
            claimed |= reframe(distance > 0, other, patch.box, False)
        claimed &= patch.mask & ~reframe(expected > 0, box, patch.box, False)
        return bool(2 * claimed.sum() > patch.mask.sum())

    def _trust(self, mask: Candidate) -> float:
        return float(np.interp(mask.quality - self._confidence, TRUSTED_LEAD, (0, 1)))

    def _sharpened(self, mask: Candidate, appearance: AppearanceModel) -> np.ndarray:
        """The log-odds of `mask` over the window, with those of the appearance as read along its edge."""
        box = self.observation.box
        logit = mask.over(box)
        edge = appearance.read(self.frame, box, self.prediction.state.force.distance(logit))
        return logit + EDGE_WEIGHT * edge.logit

    def _joined(self, mask: Candidate, appearance: AppearanceModel) -> Outcome | None:
        """The outcome for an object in full view: the two sources' log-odds, weighed by the trust."""
        trust, outcome = self._trust(mask), self.unaided
        own = max(1 - trust, MIN_PRIOR_WEIGHT * (outcome is not None)) * self._logit
        logit = trust * self._sharpened(mask, appearance) + own if trust else None
        if logit is not None and logit.max() > 0:
            reliance = (1 - trust) * outcome.step.draft.reliance if outcome else 0.0
            outcome = adopted(self.context, self.prediction, self.frame.number, logit, outcome)
            outcome = _revised(outcome, reliance=reliance, pretrained=True)
        say, theirs = max(trust, MIN_SAY), mask.quality - max(mask.ambiguity - USUAL_AMBIGUITY, 0)
        confidence = say * theirs + (1 - say) * self._confidence
        return _revised(
            outcome, confidence=confidence * (1 - trust * DISAGREEMENT * (1 - mask.patch.iou(self._patch)))
        )

    def _guided(self, mask: Candidate, appearance: AppearanceModel) -> Outcome | None:
        """The priors lead, since part of the object is hidden, and `mask` places the part that shows."""
        seen = self.observation.likelihood
        force, logit = self.prediction.state.force, mask.over(self.observation.box)
        share = self._trust(mask) * seen.visible * (force.distance(logit) > -REACH * force.size)
        if not share[logit > 0].any():
            return self.unaided
        guide = Guide(share * self._sharpened(mask, appearance), share)
        return self._observed(replace(seen, logit=seen.logit * (1 - share), guide=guide))

    def _unconfirmed(self, outcome: Outcome, network: NetworkModel, able: bool) -> Outcome | None:
        """The priors see the object, and the network was not asked or does not see it."""
        if network.asked and network.knows:
            if network.absent and not able:
                return self._observed(LikelihoodMap.blind(self._logit.shape))
            network.correction = UNCONFIRMED
        most = max(self._confidence, network.ceiling)
        return _revised(outcome, confidence=min(network.correction * self._confidence, most))

    def _observed(self, likelihood: LikelihoodMap) -> Outcome | None:
        """What the priors find on evidence that the network has revised."""
        observation = Observation(self.observation.box, likelihood)
        outcome = observed(self.context, self.prediction, self.frame.number, observation, self.rivals)
        return _revised(outcome, pretrained=True)


def _parts(patch: Patch, daughters: tuple[Patch, Patch]) -> bool:
    """True if each of the `daughters` lies mostly in a piece of `patch` of its own."""
    numbered = parts(patch.mask)[0]
    first, second = (
        np.bincount(reframe(numbered, patch.box, daughter.box, 0)[daughter.mask]).argmax()
        for daughter in daughters
    )
    return bool(0 != first != second != 0)


def _revised(outcome: Outcome | None, **changes: Any) -> Outcome | None:
    """`outcome` with `changes` to the fields of its mask."""
    return outcome and replace(
        outcome, step=replace(outcome.step, draft=replace(outcome.step.draft, **changes))
    )
