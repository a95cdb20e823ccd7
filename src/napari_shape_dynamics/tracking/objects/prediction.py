"""Where an object is expected in the next frame, and the window in which it will be looked for."""

import math
from dataclasses import dataclass, replace

import numpy as np

from ...data.patch import Box, Patch, extent, hull, relative
from ...evidence.examples import MARGIN, margin_of
from ...evidence.sources import AppearanceModel
from ...shapes.binning import Frame
from ...shapes.grid import mapped
from ...shapes.pose import Moments
from ...shapes.raster import grow, positive_patch
from ..context import TrackingContext
from .fitting import Forecast
from .observation import Rival
from .redetection import search
from .state import ObjectState

# Daughters move apart as no training shape did: by about this share of their size in a frame.
NEWBORN_STEP = 0.3
# The least margin in pixels where no classifier needs to see each pixel's surroundings.
MIN_PLAIN_MARGIN = 12.0
# The window grows with the doubt about the object's position, by at most this share of its size.
MAX_EXTRA_MARGIN = 0.3
# An object that is found far from its forecast is there to within this share of its size, plus this share
# of the distance.
JUMP_ERROR, JUMP_ERROR_PER_PIXEL = 0.2, 0.3
# A hidden object is searched for in each frame, but in one of this many if it is lost or its window is blank.
SEARCH_EVERY = 3


@dataclass(frozen=True, eq=False)
class Prediction:
    """The `state` that a frame is met in, the `forecast` for it, and unless the object is expected nowhere,
    its `window` with the distance map of the expected outline."""

    state: ObjectState
    forecast: Forecast
    window: Rival | None = None

    @property
    def outline(self) -> Patch:
        if self.window is None:
            return Patch.nothing(len(self.state.box))
        return positive_patch(self.window[1], self.window[0])


def predict(state: ObjectState) -> Prediction:
    """One frame on, by the dynamics alone."""
    kalman = state.force.filter
    candidates = kalman.predict(state.belief)
    if state.newborn:
        step = np.full(len(state.box), NEWBORN_STEP * state.force.size)
        candidates = [kalman.loosened(hypothesis, step) for hypothesis in candidates]
    return Prediction(
        replace(state, age=state.age + 1, newborn=max(state.newborn - 1, 0)), Forecast(candidates)
    )


def redetected(
    context: TrackingContext,
    prediction: Prediction,
    appearance: AppearanceModel,
    frame: Frame,
    taken: list[Patch],
) -> Prediction:
    """The prediction after a search for an object that is out of sight, anywhere but in `taken`."""
    state = prediction.state
    hopeful = not (state.lost(context.settings.max_gap) or state.obstacles.blank)
    if not state.gap or not (hopeful or state.gap % SEARCH_EVERY == 0):
        return prediction
    expected, frames = prediction.forecast.mean[-len(state.box) - 2 : -2], 0 if state.outside else state.gap
    place, look_alikes = search(
        context, appearance, state.whole, state.look_alikes, state.force.size, frame, frames, expected, taken
    )
    prediction = replace(prediction, state=replace(state, look_alikes=look_alikes))
    return prediction if place is None else _jumped(context, prediction, place)


def _jumped(context: TrackingContext, prediction: Prediction, place: np.ndarray) -> Prediction:
    """The prediction whose fit starts at `place`. A lost object starts afresh there, in its last whole
    shape."""
    state, candidates, ndim = prediction.state, prediction.forecast.candidates, len(place)
    force, kalman, seen = state.force, state.force.filter, state.whole
    expected = kalman.split(candidates[0].mean)[1][:ndim]
    if state.lost(context.settings.max_gap):
        candidates = kalman.start(seen.coefficients, np.concatenate([place, seen.pose[ndim:]])).hypotheses
        contour = force.contour(seen.patch, seen.coefficients, seen.pose, context.shape)
        state, expected = replace(state, contour=contour, box=seen.patch.box), place
    error = JUMP_ERROR * force.size + JUMP_ERROR_PER_PIXEL * np.abs(place - expected)
    candidates = [kalman.loosened(hypothesis, error) for hypothesis in candidates]
    jump = candidates[0].mean.copy()
    kalman.split(jump)[1][:ndim] = place
    return Prediction(state, Forecast(candidates, jump))


def with_window(context: TrackingContext, prediction: Prediction, including: Box | None = None) -> Prediction:
    """The prediction with its window, which takes in the box `including` too."""
    state, forecast, spacing = prediction.state, prediction.forecast, context.spacing
    force, contour = state.force, state.contour
    if state.gap > context.settings.max_gap and forecast.jump is None:
        return prediction
    motion = contour.motion(force.filter.split(forecast.mean)[1])
    around = mapped(relative(state.box, contour.box), motion, spacing)
    doubt = math.sqrt(forecast.candidates[0].covariance.diagonal()[-len(spacing) - 2 : -2].max())
    margin = (
        margin_of(force.size) if force.setup.classified else max(MARGIN * force.size, MIN_PLAIN_MARGIN)
    ) + min(doubt, MAX_EXTRA_MARGIN * force.size)
    box = grow(hull(around, including) if including else around, margin, spacing, context.shape)
    if min(extent(box)[-2:]) <= 2 or not all(extent(box)):
        return prediction
    field = force.field(contour, forecast.mean, box)
    return replace(prediction, window=(box, force.distance(field))) if field.max() > 0 else prediction


def with_proposal(context: TrackingContext, prediction: Prediction, proposal: Patch) -> Prediction:
    """The prediction whose window holds what a source of evidence takes for the whole object."""
    if prediction.window is None:
        prediction = _jumped(
            context, prediction, Moments.of(proposal.mask, proposal.box, context.spacing).centre
        )
    return with_window(context, prediction, proposal.box)
