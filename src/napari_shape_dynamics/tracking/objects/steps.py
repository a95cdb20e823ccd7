"""The steps that take an object from one state to the next. None of them changes what it is given."""

from dataclasses import dataclass, replace

import numpy as np

from ...data.outline import Status
from ...data.patch import Patch, at_edge
from ...shapes.pose import Moments
from ...shapes.raster import positive_patch
from ...shapes.tracks import without_specks
from ..context import TrackingContext
from ..softmask import SoftMask
from .confidence import with_confidence
from .contour import PreviousContour
from .division import DivisionWatch
from .filter import Belief, Filter
from .fitting import FrameFit
from .observation import Observation, Rival
from .pieces import has_outliers, without_strays
from .prediction import Prediction
from .redetection import Sighting
from .smoothing import Doubt, Step
from .state import ObjectState
from .visibility import ALL_IN_VIEW, IN_VIEW, MIN_SHOWN, Obstacles, Visibility, decide

# An object at the picture's edge is leaving once less than this share of its area is left.
MIN_AREA_INSIDE = 0.8
# Frames for which a daughter may move as no training shape did.
NEWBORN_FRAMES = 10
# The confidence in a daughter's first outline, which nobody has checked.
NEWBORN_CONFIDENCE = 0.5


@dataclass(frozen=True, eq=False)
class Outcome:
    """The `state` after a frame and what smoothing needs of it.

    `shown` is the share of the outline that was visible, and None if there is none or it was given.
    `daughters` are set if the object has just divided.
    """

    state: ObjectState
    step: Step
    shown: float | None = None
    daughters: tuple[Patch, Patch] | None = None


def anchored(
    context: TrackingContext, kalman: Filter, before: ObjectState | None, t: int, patch: Patch,
    status: Status, newborn: bool = False,
) -> Outcome:  # fmt: skip
    """Starts afresh from a known outline. If that of the frame `before` was known too, they give the
    speed."""
    clean, spacing, ndim = without_specks(patch), context.spacing, len(context.spacing)
    near = before.contour.pose if before else None
    vector, pose = context.model.space.locate(clean, spacing, context.shape, near, context.zoom)
    coefficients = vector[: kalman.count]
    if before is not None and not before.age and before.seen.frame != t and not newborn:
        belief = kalman.given(
            kalman.predict(before.belief), np.concatenate([coefficients, pose]), before.belief
        )
    else:
        belief = kalman.start(coefficients, pose)
    force = context.inference.force(kalman, clean, pose)
    contour = force.contour(clean, coefficients, pose, context.shape)
    seen, division = Sighting(t, clean, pose, coefficients, np.zeros(ndim, int)), DivisionWatch.of(clean.mask)
    if has_outliers(clean.mask, force.size, spacing):  # they were painted, so they are no strays
        division = replace(division, one_piece=False)
    obstacles = Obstacles(division.area, Patch.nothing(ndim))
    state = ObjectState(
        belief, contour, clean.box, force, status, seen, seen, obstacles, division,
        newborn=NEWBORN_FRAMES * newborn,
    )  # fmt: skip
    draft = SoftMask.of(patch, status, 1.0, force.weights(contour, belief), vector, pose)
    return Outcome(
        state,
        Step(
            belief,
            contour,
            replace(draft, flag="parts in two", confidence=NEWBORN_CONFIDENCE) if newborn else draft,
        ),
    )


def skipped(
    context: TrackingContext, prediction: Prediction, last: SoftMask, status: Status | None
) -> Outcome:
    """Passes a frame in which the object has no outline. `last` is its mask of the frame before."""
    state, kalman = prediction.state, prediction.state.force.filter
    belief = kalman.select(prediction.forecast.candidates)
    beyond = state.outside or (at_edge(state.box, context.shape) and state.status != "lost")
    status = status or ("absent" if beyond else "lost")
    confidence, pose = (
        {"painted": 1.0, "absent": 0.5}.get(status, 0.0),
        kalman.split(belief.hypotheses[0].mean)[1],
    )
    draft = SoftMask.of(
        Patch.nothing(len(state.box)), status, confidence, last.weights, last.coefficients, pose
    )
    state = replace(state, belief=belief, status=status, gap=state.gap + 1)
    return Outcome(state, Step(belief, state.contour, draft))


def observed(
    context: TrackingContext, prediction: Prediction, t: int, observation: Observation, rivals: list[Rival]
) -> Outcome | None:
    """Outlines the object in the window of `prediction`. Returns None if it is not there."""
    assert prediction.window is not None
    state, force = prediction.state, prediction.state.force
    fit = FrameFit(force, state.belief, state.contour, prediction.forecast, *prediction.window)
    view = decide(fit, observation, rivals, state.obstacles, context.settings.occlusion)
    outlined, out_of_sight, clear = view.outlined, view.shown < MIN_SHOWN, view.shown > ALL_IN_VIEW
    area = int(np.count_nonzero(outlined.mask))
    leaving = state.seen is not state.whole
    left = leaving and (out_of_sight or outlined.observation.likelihood.logit[outlined.mask].sum() < 0)
    if not area or left or (out_of_sight and state.gap >= context.settings.max_gap):
        return None
    division, daughters = state.division.watched(
        view.own, outlined.mask, fit.last, outlined.pieces, clear, force.spacing
    )
    logit = outlined.logit
    if clear and outlined.pieces > 1 and state.division.intact(area):
        logit = without_strays(logit, force.size, force.spacing)
    state = replace(state, obstacles=view.obstacles, division=division)
    return replace(_accepted(context, replace(prediction, state=state), t, view, logit), daughters=daughters)


def _accepted(
    context: TrackingContext, prediction: Prediction, t: int, view: Visibility, logit: np.ndarray
) -> Outcome:
    """The state in which the outline is `logit`."""
    before, outlined, hidden = prediction.state, view.outlined, view.hidden
    force, kalman, observation = before.force, before.force.filter, outlined.observation
    box = observation.box
    distance, patch = force.distance(logit), positive_patch(logit, box)
    clear = view.shown > ALL_IN_VIEW and not observation.likelihood.noisy
    uncut = not at_edge(patch.box, context.shape)
    expected = prediction.window[1] if prediction.window and force.setup.classified else None
    warnings = before.warnings.after(
        observation, distance, expected, outlined.pieces * before.division.one_piece
    )
    belief: Belief = outlined.belief
    coefficients, pose = kalman.split(belief.hypotheses[0].mean)
    if measured := force.measures_pose and clear and uncut:
        pose = force.space.pose_of(Moments.of(patch.mask, patch.box, force.spacing), pose)
    ages = (hidden * outlined.age).astype(np.float32) if hidden.any() else None
    contour = PreviousContour(force.space, force.spacing, box, distance, coefficients, pose, ages)
    vector = context.model.space.project(contour.embedded.ravel())
    if measured:
        belief = kalman.given(
            prediction.forecast.candidates, np.concatenate([vector[: kalman.count], pose]), before.belief
        )
        contour = contour.explained(kalman.split(belief.hypotheses[0].mean)[0])
    gap = before.gap + 1 if view.shown < MIN_SHOWN else 0
    state = replace(
        before, belief=belief, contour=contour, box=patch.box, status="predicted" if gap else "seen", gap=gap,
        look_alikes=before.look_alikes if gap else None, warnings=warnings,
    )  # fmt: skip
    if view.shown > IN_VIEW:
        state = sighted(state, Sighting(t, patch, pose, contour.coefficients, np.zeros(len(box), int)), uncut)
    draft = SoftMask(
        box, logit, hidden, state.status, 0.0, force.weights(contour, belief), vector, pose, 0.0, state.age,
        covered=view.covered,
    )  # fmt: skip
    doubt = (
        Doubt(force, before.contour, observation, view.shown, warnings)
        if force.two_stages and not clear
        else None
    )
    step = Step(belief, contour, with_confidence(draft, observation, outlined.age, warnings), doubt)
    return Outcome(state, step, view.shown)


def sighted(state: ObjectState, seen: Sighting, uncut: bool) -> ObjectState:
    """The state after an outline in full view, which the picture's edge may cut."""
    if uncut:
        return replace(state, seen=seen, whole=seen, force=state.force.resized(seen.patch, seen.pose))
    inside = np.count_nonzero(seen.patch.mask) > MIN_AREA_INSIDE * np.count_nonzero(state.whole.patch.mask)
    return replace(state, seen=seen, whole=seen if inside else state.whole)
