"""Follows one object in one direction of time."""

import numpy as np

from ...data.outline import Status
from ...data.patch import Patch
from ...evidence.pretrained.model import NetworkModel
from ...evidence.sources import Anchor, ObjectEvidence, Window
from ...shapes.binning import Frame
from ..context import TrackingContext
from ..softmask import SoftMask
from .filter import Filter
from .fusion import Fusion
from .observation import Observation, Rival
from .prediction import Prediction, predict, redetected, with_proposal, with_window
from .redetection import Sighting
from .shift import moved_along
from .smoothing import Step, settled
from .steps import Outcome, anchored, observed, skipped
from .visibility import IN_VIEW, MOSTLY_SHOWN


class ObjectTracker:
    """Holds an object's state and evidence between the pure steps of `steps`.

    For each frame call `paint`, or `expect` and then `observe` or `skip`. `settle` gives the smoothed masks.
    One thread at a time may use it, and any number of trackers may share a context.
    """

    _prediction: Prediction
    _frame: Frame

    def __init__(self, context: TrackingContext, kalman: Filter, label: int) -> None:
        self.context, self.filter, self.label = context, kalman, label
        self.steps: list[Step] = []
        self._outcome: Outcome | None = None
        self._evidence: ObjectEvidence | None = None
        self._company: list[Patch] = []
        self._t = -1

    @property
    def outcome(self) -> Outcome:
        assert self._outcome is not None, "A tracker starts with `paint`."
        return self._outcome

    @property
    def last(self) -> Step:
        return self.outcome.step

    @property
    def gap(self) -> int:
        """Frames since the object was last seen."""
        return self.outcome.state.gap

    @property
    def seen(self) -> Sighting:
        """The last frame in which it was in full view."""
        return self.outcome.state.seen

    @property
    def daughters(self) -> tuple[Patch, Patch] | None:
        """The larger and the smaller daughter, if it has parted for good in the frame just observed."""
        return self.outcome.daughters

    @property
    def expected(self) -> Rival | None:
        """What `expect` last returned."""
        return self._prediction.window

    def paint(
        self, t: int, patch: Patch, company: list[Patch], status: Status = "painted", newborn: bool = False
    ) -> Rival:
        """Starts afresh from a known outline, among the frame's other known outlines `company`.

        Calls for consecutive frames give the velocity. A call for the frame last observed replaces its step.
        A `newborn` daughter may move as no training shape did for some frames.
        """
        if t == self._t and self.steps:
            self.steps.pop()
        before = self._outcome.state if self._outcome else None
        self._t, self._company = t, company
        self._record(anchored(self.context, self.filter, before, t, patch, status, newborn))
        return self.last.contour.box, self.last.contour.distance

    def expect(self, frame: Frame, taken: list[Patch], shift: np.ndarray | None = None) -> Rival | None:
        """Predicts the next frame. Returns the window and the expected distance map, unless it is nowhere.

        The object is not searched for within `taken`. `shift` is how far the whole picture has moved since
        the last frame, in bins along its last axes.
        """
        context, state = self.context, self.outcome.state
        if not state.age:
            self._set_off()
        assert self._evidence is not None
        prediction = predict(state)
        if shift is not None:
            offset = np.pad(np.rint(shift).astype(int), (len(state.box) - len(shift), 0))
            if moved_along(prediction, self._frame, frame, offset):
                prediction = predict(state.shifted(offset))
                self._evidence.shift(offset)
        if context.inference.searches:
            prediction = redetected(context, prediction, self._evidence.appearance, frame, taken)
        prediction = with_window(context, prediction)
        if proposal := self._evidence.propose(frame, prediction.outline):
            prediction = with_proposal(context, prediction, proposal)
        self._prediction, self._frame = prediction, frame
        return prediction.window

    def _set_off(self) -> None:
        """Sets up the evidence on leaving a known outline. One that is followed by another needs none."""
        state = self.outcome.state
        self._frame = self.context.frame(state.seen.frame)
        window = Window(self._frame, state.contour.box, state.contour.distance)
        anchor = Anchor(self.label, state.seen.patch, window, self._company, state.status == "painted")
        self._evidence = ObjectEvidence.of(self.context.sources, anchor, self._evidence)

    def observe(self, t: int, frame: Frame, rivals: list[Rival]) -> None:
        """Outlines the object in the frame that `expect` predicted. `rivals` are the other objects there."""
        self._t, prediction, evidence = t, self._prediction, self._evidence
        if prediction.window is None or evidence is None:
            return self.skip()
        box, expected = prediction.window
        observation = Observation(box, evidence.read(Window(frame, box, expected)))
        outcome = observed(self.context, prediction, t, observation, rivals)
        if isinstance(network := evidence.models[-1], NetworkModel):
            fusion = Fusion(self.context, prediction, frame, observation, rivals, outcome)
            outcome = fusion.outcome(network, evidence.appearance)
        if outcome is None or outcome.shown is None:
            return self.skip()
        step = outcome.step
        evidence.learn(Window(frame, box, step.contour.distance), ~step.draft.hidden, outcome.shown > IN_VIEW)
        self._record(outcome)

    def skip(self, status: Status | None = None) -> None:
        """Passes the frame that `expect` predicted, in which the object has no outline."""
        self._t = self._frame.number
        self._record(skipped(self.context, self._prediction, self.last.draft, status))

    def _record(self, outcome: Outcome) -> None:
        self._outcome = outcome
        self.steps.append(outcome.step)

    def unsettled(self, frames: int) -> bool:
        """Whether much of the object was hidden in the last `frames` frames, so that later ones will help."""
        return any(step.doubt and step.doubt.shown < MOSTLY_SHOWN for step in self.steps[-frames - 1 :])

    def settle(self, count: int) -> list[SoftMask]:
        """The oldest `count` frames, smoothed with all that has been seen since."""
        steps, self.steps = self.steps, self.steps[count:]
        return settled(self.filter, steps, count, self.context.inference.subspace)
