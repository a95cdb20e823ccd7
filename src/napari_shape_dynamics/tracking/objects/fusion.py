"""Joins the outline that the priors gave with the pretrained network's mask, by the trust in each.

The priors outline each frame unaided first. That gives a second opinion, and tells the network how much it
is needed.
"""

from dataclasses import dataclass, replace

import numpy as np

from ...data.patch import Patch, at_edge, extent
from ...evidence.likelihood import Guide
from ...evidence.pretrained.model import NetworkModel
from ...evidence.sources import AppearanceModel
from ...shapes.binning import Frame
from ..context import TrackingContext
from ..softmask import CERTAIN
from .observation import Observation, Rival
from .prediction import Prediction
from .steps import Outcome, anchored, observed, sighted
from .visibility import ALL_IN_VIEW

# Trust in a mask rises from none to full between these IoUs that the network expects of it.
TRUSTED_QUALITY = (0.6, 0.85)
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

    def outcome(self, network: NetworkModel, appearance: AppearanceModel) -> Outcome | None:
        """The frame's outcome with the network's mask, which is told what came of it."""
        box, mask, outcome, covered = self.observation.box, network.mask, self.unaided, False
        own = np.full(extent(box), -CERTAIN, np.float32) if outcome is None else outcome.step.draft.logit
        if mask is not None and (trust := float(np.interp(mask.quality, TRUSTED_QUALITY, (0, 1)))):
            theirs, visible = mask.over(box), self.observation.likelihood.visible
            edge = appearance.read(self.frame, box, self.prediction.state.force.distance(theirs)).logit
            guide = Guide(trust * visible * (theirs + EDGE_WEIGHT * edge), trust * visible)
            covered = bool(visible[own > 0].sum() < ALL_IN_VIEW * np.count_nonzero(own > 0))
            logit = guide.logit + (1 - guide.share) * own
            outcome = self._guided(guide) if covered else self._adopted(logit, mask.quality)
        if outcome is not None and outcome is not self.unaided:
            outcome = replace(
                outcome, step=replace(outcome.step, draft=replace(outcome.step.draft, pretrained=True))
            )
        unaided = Patch.around(own > 0, box)
        network.conclude(
            Patch.around(outcome.step.draft.logit > 0, box) if outcome else unaided, unaided, not covered
        )
        return outcome

    def _guided(self, guide: Guide) -> Outcome | None:
        """The priors lead, since part of the object is hidden, and the network places the part that shows."""
        seen = self.observation.likelihood
        likelihood = replace(seen, logit=seen.logit * (1 - guide.share), guide=guide)
        observation = Observation(self.observation.box, likelihood)
        return observed(self.context, self.prediction, self.frame.number, observation, self.rivals)

    def _adopted(self, logit: np.ndarray, confidence: float) -> Outcome | None:
        """The object is in full view with this `logit`, whatever the priors expected."""
        before, box = self.prediction.state, self.observation.box
        kalman, patch = before.force.filter, Patch.around(logit > 0, box)
        if patch.empty:
            return self.unaided
        fresh = anchored(self.context, kalman, before, self.frame.number, patch, "seen")
        seen, force = fresh.state.seen, fresh.state.force
        known = np.concatenate([seen.coefficients, seen.pose])
        belief = kalman.given(self.prediction.forecast.candidates, known, before.belief)
        contour = replace(fresh.state.contour, box=box, distance=force.distance(logit))
        state = replace(
            fresh.state, belief=belief, contour=contour, age=before.age, newborn=before.newborn,
            whole=before.whole, division=(self.unaided.state if self.unaided else before).division,
        )  # fmt: skip
        draft = replace(
            fresh.step.draft, box=box, logit=logit, hidden=np.zeros(logit.shape, bool), confidence=confidence,
            weights=force.weights(contour, belief), reliance=0.0, age=before.age,
        )  # fmt: skip
        state = sighted(state, seen, not at_edge(patch.box, self.context.shape))
        return Outcome(state, replace(fresh.step, belief=belief, contour=contour, draft=draft), 1.0)
