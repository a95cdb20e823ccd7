"""Follows one object in one direction of time: predict, fit and finish each frame."""

import math
from dataclasses import replace

import numpy as np

from ...data.outline import Status
from ...data.patch import Patch, at_edge, bounds, extent, reframe, relative
from ...evidence.examples import margin_of
from ...evidence.flow import FlowPropagator
from ...shapes.binning import Frame
from ...shapes.grid import mapped
from ...shapes.pose import Moments
from ...shapes.raster import grow
from ...shapes.tracks import without_specks
from ..context import TrackingContext
from ..softmask import SoftMask
from .confidence import judged
from .contour import PreviousContour
from .distractors import Distractors
from .filter import Belief, Filter
from .fitting import Fitter, Forecast
from .forces import Finished, force_for
from .observation import Observation, Rival
from .pieces import Lineage
from .redetection import Redetection, Sighting, Whereabouts, reach_after
from .shift import moved_along, translated
from .smoothing import Doubt, Step, settled

# An object is predicted, not seen, when less than this share of it is visible. From `IN_VIEW` on it
# teaches what it looks like, and from `ALL_IN_VIEW` on later frames have nothing to add.
LEAST_VISIBLE, IN_VIEW, ALL_IN_VIEW = 0.3, 0.9, 0.95
# It is gone from where it was expected when less than this share of its area is found.
LEAST_FOUND = 0.25
# A hidden object is searched for in each frame. It is in one frame of this many if it is lost, or if
# appearance finds this share of its window blank.
SEARCH_EVERY, BLANK = 3, 0.9
# An object at the picture's edge is leaving once less than this share of its area is left.
LEAVING = 0.8
# Daughters move apart as no training shape did: for this many frames, by about this share of their size.
PARTING_FRAMES, PARTING_STEP = 10, 0.3


class ObjectTracker:
    """Call `expect` and then `observe` for each frame, or `paint`; `settle` gives the smoothed drafts."""

    last: Step
    age: int
    frame: Frame | None

    def __init__(self, context: TrackingContext, kalman: Filter, label: int) -> None:
        self.context, self.filter, self.label, self.spacing = context, kalman, label, context.spacing
        self.steps: list[Step] = []
        self.begun, self.blank, self.gap, self.t = False, False, 0, -1
        self.daughters: tuple[Patch, Patch] | None = None

    def paint(
        self, t: int, patch: Patch, company: list[Patch], status: Status = "painted", newborn: bool = False
    ) -> Rival:
        """Starts afresh from a known outline, among the frame's other known outlines `company`.

        Calls for consecutive frames give the velocity. A call for the frame last observed replaces its step.
        A `newborn` daughter may move as no training shape did for some frames.
        """
        if t == self.t and self.steps:
            self.steps.pop()
        consecutive = self.begun and not self.age and t != self.t and not newborn
        self.t, self.daughters, self.frame = t, None, None
        whole, patch = patch, without_specks(patch)
        context, near = self.context, self.last.memory.pose if self.begun else None
        shown, pose = context.model.space.locate(patch, self.spacing, context.shape, near, context.zoom)
        coefficients = shown[: self.filter.count]
        if consecutive:
            before = self.last.belief
            belief = self.filter.given(
                self.filter.predict(before), np.concatenate([coefficients, pose]), before
            )
        else:
            belief = self.filter.start(coefficients, pose)
        self.force = force_for(context, self.filter, patch, pose)
        self.fitter = Fitter(self.filter, self.spacing, float(patch.mask.sum()))
        self.seen, self.tight, self.company = Sighting(t, patch, pose, coefficients), patch.box, company
        # The last sighting from before it began to leave the picture: what to search for.
        self.entire, self.distractors = self.seen, Distractors(len(self.spacing))
        self.begun, self.age, self.gap, self.parting = True, 0, 0, PARTING_FRAMES * newborn
        self.recovery: Redetection | None = None
        memory = self.force.remember(patch, coefficients, pose)
        weights = self.force.weights(memory.box, memory.distance, pose)
        draft = SoftMask.of(whole, status, 1.0, belief.weights if weights is None else weights, shown, pose)
        self._record(Step(belief, memory, replace(draft, flag="divides") if newborn else draft))
        return memory.box, memory.distance

    def _record(self, step: Step) -> None:
        self.steps.append(step)
        self.last = step

    def _set_off(self) -> None:
        """What it takes to leave a painted frame. One that is followed by another needs none of it."""
        context, seen, memory = self.context, self.seen, self.last.memory
        self.sensor, self.lineage = (
            context.sensor(seen.frame, self.label, seen.patch, self.company),
            Lineage(seen.patch.mask, self.spacing),
        )
        texture = self.sensor.texture(context.frame(seen.frame), memory.box, memory.distance)
        self.carrier = None
        if texture is not None and context.appearance is not None and not context.paper:
            self.carrier = FlowPropagator(memory.box, texture, context.appearance.loss)

    @property
    def outside(self) -> bool:
        return self.last.draft.status == "absent"

    @property
    def lost(self) -> bool:
        return self.gap > self.context.settings.max_gap or self.outside

    @property
    def whereabouts(self) -> Whereabouts:
        memory, reach = self.last.memory, reach_after(0 if self.outside else self.gap)
        patch = (
            Patch.nothing(len(self.spacing)) if self.gap else Patch.around(memory.distance > 0, memory.box)
        )
        return Whereabouts(patch, self.entire.pose[:-2], reach * self.force.size)

    def expect(self, frame: Frame, taken: list[Patch], shift: np.ndarray | None = None) -> Rival | None:
        """Predicts the next frame. Returns the window and the expected distance map, unless it is nowhere.

        `shift` is how far the whole picture has moved since the last frame, in bins along its last axes.
        """
        if not self.age:
            self._set_off()
        self.age += 1
        self.forecast = Forecast(self.filter.predict(self.last.belief))
        if shift is not None:
            self._shift(frame, np.pad(np.rint(shift).astype(int), (len(self.spacing) - len(shift), 0)))
        self.frame = frame
        if self.parting:
            self.parting, way = self.parting - 1, np.full(len(self.spacing), PARTING_STEP * self.force.size)
            self.forecast = Forecast([self.filter.loosened(h, way) for h in self.forecast.candidates])
        hopeful = not (self.lost or self.blank)
        if self.gap and (hopeful or self.gap % SEARCH_EVERY == 0) and not self.context.paper:
            self._search(frame, taken)
        mean, memory, size = self.forecast.mean, self.last.memory, self.force.size
        unsure = self.forecast.candidates[0].covariance.diagonal()[-len(self.spacing) - 2 : -2]
        around = mapped(
            relative(self.tight, memory.box),
            memory.motion(self.filter.split(mean)[1], self.spacing),
            self.spacing,
        )
        box = grow(
            around,
            margin_of(size) + min(math.sqrt(unsure.max()), 0.3 * size),
            self.spacing,
            self.context.shape,
        )
        self.window: Rival | None = None
        inside = min(extent(box)[-2:]) > 2 and min(extent(box)) > 0
        if inside and (self.gap <= self.context.settings.max_gap or self.forecast.jump is not None):
            field = self.force.field(memory, mean, box)
            if (field > 0).any():
                self.window = box, self.force.distance(field)
        return self.window

    def _shift(self, frame: Frame, shift: np.ndarray) -> None:
        """Moves all that is known of the object's place by `shift`, if it has moved with the picture."""
        memory, ndim = self.last.memory, len(shift)
        motion = (self.filter.split(self.forecast.mean)[1] - memory.pose)[:ndim] / self.spacing
        template = Patch.around(
            memory.distance > (-np.inf if self.gap else -0.25 * self.force.size), memory.box
        )
        if not moved_along(
            self.frame or self.context.frame(self.t), frame, template, motion * (not self.gap), shift
        ):
            return
        way = np.pad(shift * self.spacing, (0, 2))

        def along(patch: Patch) -> Patch:
            return Patch(translated(patch.box, shift), patch.mask)

        offset = np.pad(way, (self.filter.past, 0))
        self.forecast = Forecast([replace(h, mean=h.mean + offset) for h in self.forecast.candidates])
        memory = replace(memory, box=translated(memory.box, shift), pose=memory.pose + way)
        self.last, self.tight = replace(self.last, memory=memory), translated(self.tight, shift)
        self.distractors.patch, self.lineage.both = along(self.distractors.patch), along(self.lineage.both)
        if self.carrier:
            self.carrier.box = translated(self.carrier.box, shift)

    def _search(self, frame: Frame, taken: list[Patch]) -> None:
        """If the object is found far from where it is expected, lets the hypotheses jump there."""
        seen, size, ndim = self.entire, self.force.size, len(self.spacing)
        candidates = self.forecast.candidates
        self.recovery = self.recovery or Redetection(self.context, self.sensor, seen, size)
        expected = self.filter.split(self.forecast.mean)[1][:ndim]
        place = self.recovery.nearest(frame, 0 if self.outside else self.gap, expected, taken)
        if place is None:
            return
        if self.lost:
            coefficients = seen.coefficients
            candidates = self.filter.start(coefficients, np.concatenate([place, seen.pose[ndim:]])).hypotheses
            self.last = replace(self.last, memory=self.force.remember(seen.patch, coefficients, seen.pose))
            self.tight, expected = seen.patch.box, place
        candidates = [
            self.filter.loosened(h, 0.2 * size + 0.3 * np.abs(place - expected)) for h in candidates
        ]
        jump = candidates[0].mean.copy()
        self.filter.split(jump)[1][:ndim] = place
        self.forecast = Forecast(candidates, jump)

    def skip(self, status: Status | None = None) -> None:
        """Passes a frame in which the object has no outline."""
        last, belief = self.last, self.filter.select(self.forecast.candidates)
        beyond = at_edge(self.tight, self.context.shape) and last.draft.status != "lost"
        status = status or ("absent" if beyond or self.outside else "lost")
        self.gap += 1
        confidence = {"painted": 1.0, "absent": 0.5}.get(status, 0.0)
        nothing, pose = Patch.nothing(len(self.spacing)), self.filter.split(belief.hypotheses[0].mean)[1]
        draft = SoftMask.of(nothing, status, confidence, last.draft.weights, last.draft.coefficients, pose)
        self._record(Step(belief, last.memory, draft))

    def observe(self, t: int, frame: Frame, rivals: list[Rival]) -> None:
        """Outlines the object in the frame that `expect` predicted. `rivals` are the other objects there."""
        self.t, self.daughters = t, None
        if self.window is None:
            return self.skip()
        (box, expected), context, force, before = self.window, self.context, self.force, self.last.memory
        reading = self.sensor.read(frame, box, expected)
        self.blank = bool(reading.visible.mean() < 1 - BLANK)
        flow = self.carrier.carry(box, reading, before.box, before.distance) if self.carrier else None
        observation = Observation(box, reading, flow).unclaimed(expected, rivals)
        evidence, claimed = (
            observation,
            self.distractors.claim(observation, expected, force.size, self.spacing),
        )
        belief, observation, found, age = self._outline(evidence, expected)
        if self.distractors.intrude(found.logit > 0, observation, self.fitter.occluded):
            # No occluder explains the contact, so the distractor is not of an occluder's simple shape.
            belief, observation, found, age = self._outline(evidence.without(claimed), expected)
        mask, hidden = found.logit > 0, observation.reading.visible == 0
        area = int(np.count_nonzero(mask))
        shown = 1 - int(np.count_nonzero(mask & hidden)) / max(area, 1)
        left = self.seen is not self.entire and (
            shown < LEAST_VISIBLE or observation.reading.logit[mask].sum() < 0
        )
        if not area or left or (shown < LEAST_VISIBLE and self.gap >= context.settings.max_gap):
            return self.skip()
        logit, last = found.logit, reframe(before.distance > 0, before.box, box, False)
        evidence = evidence.without(claimed) if claimed.any() else evidence
        self.daughters = self.lineage.daughters(evidence, logit, last, found.pieces, shown > ALL_IN_VIEW)
        if shown > ALL_IN_VIEW:
            logit = self.lineage.without_strays(logit, found.pieces, force.size)
        if context.settings.occlusion and not context.paper:
            self.distractors.follow(logit > 0, last, shown > IN_VIEW)
        unseen = mask & hidden
        explained = unseen & ((reading.visible == 0) | (reading.logit > 0))
        covered = bool(np.count_nonzero(explained) > 0.5 * np.count_nonzero(unseen))
        self._accept(t, belief, observation, logit, age, shown, covered)

    def _accept(
        self,
        t: int,
        belief: Belief,
        observation: Observation,
        logit: np.ndarray,
        age: np.ndarray | float,
        shown: float,
        covered: bool,
    ) -> None:
        """Records an outline of which the share `shown` was visible, and learns from it."""
        context, force, box, hidden = (
            self.context,
            self.force,
            observation.box,
            observation.reading.visible == 0,
        )
        distance, patch = force.distance(logit), Patch.around(logit > 0, box)
        clear, whole = (
            shown > ALL_IN_VIEW and not observation.reading.noisy,
            not at_edge(patch.box, context.shape),
        )
        pose = self.filter.split(belief.hypotheses[0].mean)[1]
        # Shape and heading trade off, and drift, and a template that can only move may lag behind the
        # outline. Take the pose from the outline as training did, or the dynamics mislead.
        # Without occlusion, that outline may hold clutter.
        drifts = force.space.rotates if context.subspace else context.settings.occlusion
        if measures := drifts and clear and whole and not context.paper:
            pose = force.space.pose_of(Moments.of(patch.mask, patch.box, self.spacing), pose)
        vector = context.model.space.vector(distance, box, pose, self.spacing)
        if measures:
            measured = np.concatenate([vector[: self.filter.count], pose])
            belief = self.filter.given(self.forecast.candidates, measured, self.last.belief)
        ages = (hidden * age).astype(np.float32) if hidden.any() else None
        memory = PreviousContour(box, distance, *self.filter.split(belief.hypotheses[0].mean), ages)
        self.tight, self.gap = patch.box, self.gap + 1 if shown < LEAST_VISIBLE else 0
        if not self.gap:
            self.recovery = None
        if shown > IN_VIEW:
            self.sensor.learn(distance, ~hidden)
            self._sighted(Sighting(t, patch, pose, memory.coefficients), whole)
        own = force.weights(box, distance, pose)
        weights = belief.weights if own is None else own
        status: Status = "predicted" if self.gap else "seen"
        draft = SoftMask(
            box, logit, hidden, status, 0.0, weights, vector, pose, 0.0, self.age, covered=covered
        )
        doubtful = not clear and context.subspace and not context.paper
        doubt = Doubt(force, self.last.memory, observation, shown) if doubtful else None
        self._record(Step(belief, memory, judged(draft, observation, age), doubt))

    def _sighted(self, seen: Sighting, whole: bool) -> None:
        """Takes note of an outline in full view, which is `whole` unless the picture's edge cuts it."""
        self.seen = seen
        if whole or np.count_nonzero(seen.patch.mask) > LEAVING * np.count_nonzero(self.entire.patch.mask):
            self.entire = seen
        if whole:
            self.force.resize(seen.patch, seen.pose)

    def _outline(
        self, observation: Observation, expected: np.ndarray
    ) -> tuple[Belief, Observation, Finished, np.ndarray | float]:
        """Both stages: the belief, what was not hidden, the outline, and the age of each pixel."""
        force, box, last = self.force, observation.box, self.last
        start = force.suggest(last.memory, observation, expected, self.filter.split(self.forecast.mean)[1])
        template = start.template(force.space, force.keep, self.spacing)
        fits, observation = self.fitter.fit(
            self.forecast, template, observation, expected if self.context.settings.occlusion else None
        )
        belief = self.filter.select(fits, last.belief)
        mean = belief.hypotheses[0].mean
        field, pose = force.field(start, mean, box), self.filter.split(mean)[1]
        age = last.memory.aged(pose, box, self.spacing)
        found, inside = force.finish(field, observation, pose, age), field > 0
        if np.count_nonzero(found.logit > 0) < LEAST_FOUND * np.count_nonzero(inside) and not at_edge(
            bounds(inside), extent(box)
        ):
            belief, observation = self.filter.select(self.forecast.candidates), Observation.blind(box)
            mean = belief.hypotheses[0].mean
            found = force.finish(force.field(last.memory, mean, box), observation, self.filter.split(mean)[1])
        return belief, observation, found, age

    def unsettled(self, frames: int) -> bool:
        """Whether much of the object was hidden in the last `frames` frames, so that later ones will help."""
        return any(step.doubt is not None and step.doubt.shown < 0.8 for step in self.steps[-frames - 1 :])

    def settle(self, count: int) -> list[SoftMask]:
        """The oldest `count` frames, smoothed with all that has been seen since."""
        steps, self.steps = self.steps, self.steps[count:]
        return settled(self.filter, steps, count, self.context.subspace)
