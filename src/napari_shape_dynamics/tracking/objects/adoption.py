"""The step that takes over an outline which the priors did not find themselves."""

from dataclasses import replace

import numpy as np

from ...data.patch import Patch, at_edge
from ..context import TrackingContext
from .prediction import Prediction
from .redetection import Sighting
from .smoothing import Step
from .steps import Outcome, anchored, sighted

# The priors' shape vector and pose stand if their own outline has this IoU with the new one. They are
# steadier than those measured on an outline, and so carry the object better once it is hidden.
MIN_FIT_IOU = 0.85


def adopted(
    context: TrackingContext, prediction: Prediction, t: int, logit: np.ndarray, unaided: Outcome | None
) -> Outcome:
    """The object is in full view, with this `logit` over its window. `unaided` is what the priors found."""
    assert prediction.window is not None
    before, box = prediction.state, prediction.window[0]
    kalman, patch = before.force.filter, Patch.around(logit > 0, box)
    if (
        unaided
        and not unaided.state.gap
        and patch.iou(Patch(box, unaided.step.draft.logit > 0)) > MIN_FIT_IOU
    ):
        state, draft = unaided.state, unaided.step.draft
    else:
        fresh = anchored(context, kalman, before, t, patch, "seen")
        draft, known = fresh.step.draft, np.append(fresh.state.seen.coefficients, fresh.state.seen.pose)
        state = replace(
            fresh.state, belief=kalman.given(prediction.forecast.candidates, known, before.belief),
            age=before.age, newborn=before.newborn, whole=before.whole,
            division=(unaided.state if unaided else before).division,
        )  # fmt: skip
    force, belief = state.force, state.belief
    contour = replace(state.contour, box=box, distance=force.distance(logit), age=None)
    draft = replace(
        draft, box=box, logit=logit, hidden=np.zeros(logit.shape, bool), covered=False, age=before.age,
        coefficients=context.model.space.vector(contour.distance, box, draft.pose, force.spacing),
        weights=force.weights(contour, belief), flag="",
    )  # fmt: skip
    seen = Sighting(t, patch, draft.pose, contour.coefficients, np.zeros(len(box), int))
    state = sighted(
        replace(state, contour=contour, box=patch.box), seen, not at_edge(patch.box, context.shape)
    )
    return Outcome(state, Step(belief, contour, draft), 1.0, unaided.daughters if unaided else None)
