"""What the pretrained network knows of one object: when to ask it, where to look, and which mask to take."""

from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np
from scipy.special import softmax

from ...data.patch import Box, Patch, reframe
from ...shapes.binning import Frame
from ..likelihood import LikelihoodMap
from ..sources import ObservationModel, Window
from .schedule import Schedule
from .window import MAX_LOGIT, Candidate, Placement

if TYPE_CHECKING:
    from .propagation import Answer, Propagator

# In the choice among the network's masks, the weight of the overlap with the prior's outline, beside the
# IoU that the network itself expects.
PRIOR_WEIGHT = 0.1
# A mask that scores this much under the best counts 1/e as much.
SCORE_TEMPERATURE = 0.15
# A mask of which the network expects a lower IoU than this is not proposed, and stays out of its memory.
MIN_QUALITY = 0.4
# Nor does it remember a mask if it finds plausible another that is this many times as large. It would
# soon take the part for the whole.
MAX_LARGER = 1.2
# The network knows an object once it has expected this IoU of a mask of it.
KNOWN_QUALITY = 0.85
# It expects less of a mask by this much when it can hardly see the object, as out of focus.
MAX_QUALITY_DROP = 0.04
# Rate per answer at which `agreement` and the usual quality follow the latest ones.
AGREEMENT_RATE = 0.3


class NetworkModel(ObservationModel):
    """Finds the whole object by itself in the frames in which it is due. It revises no other evidence.

    Without a `propagator` it is never asked.

    Attributes
    ----------
    mask : Candidate or None
        What the network found in the present frame. It is None if it found nothing or was not `asked`.
    agreement : float
        The recent IoU of its masks with the outlines that the priors found without it.
    correction, ceiling : float
        The factor by which its last answer changed the priors' confidence, and the most that it made of it.
        They hold until the next.
    knows : bool
        True if it has been sure of this object, so that it means something when it finds none.
    """

    def __init__(self, propagator: "Propagator | None", patch: Patch, always: bool) -> None:
        self._propagator, self._placement, self._schedule = propagator, Placement.of(patch), Schedule(always)
        self._answer: Answer | None = None
        self.mask: Candidate | None = None
        self._improved: Candidate | None = None
        self.agreement, self.knows, self._quality = 1.0, False, 0.0
        self.correction, self.ceiling = 1.0, 1.0

    def succeed(self, previous: "NetworkModel") -> None:
        """Carries on from the object's model before this anchor. One that it never knew is not asked anew."""
        if not previous.knows:
            self._schedule = previous._schedule

    @property
    def asked(self) -> bool:
        return self._answer is not None

    @property
    def absent(self) -> bool:
        """True if the network holds that the object does not show in the present frame."""
        return self._answer is not None and self._answer.presence < 0

    @property
    def as_sure_as_usual(self) -> bool:
        """True if it expects as much of the present mask as of those of the object in full view."""
        return self.mask is not None and self.mask.quality > self._quality - MAX_QUALITY_DROP

    @property
    def _partial(self) -> bool:
        """True if the present mask may be just a part: another of the network's is much larger."""
        assert self._answer is not None and self.mask is not None
        area = np.count_nonzero(self.mask.patch.mask)
        return any(
            mask.quality >= MIN_QUALITY and np.count_nonzero(mask.patch.mask) > MAX_LARGER * area
            for mask in self._answer.candidates
        )

    def propose(self, frame: Frame, expected: Patch) -> Patch | None:
        self._answer, self.mask, self._improved = None, None, None
        if self._schedule.due():
            self._ask(frame, expected)
        return self.mask.patch if self.mask else None

    def check(self, frame: Frame, expected: Patch, confidence: float) -> None:
        """Asks after all, if the priors have outlined the frame with less `confidence` than they had."""
        if not self.asked and self._schedule.alarmed(confidence):
            self._ask(frame, expected)

    def _ask(self, frame: Frame, expected: Patch) -> None:
        if self._propagator is None:
            return
        placement = self._placement.predicted(expected)
        self._answer = self._propagator.ask(frame, placement.window(frame.binning))
        if (mask := _best(self._answer, expected)) and mask.cut_short(frame.binning.shape):
            self._answer = self._propagator.ask(frame, placement.including(mask.patch).window(frame.binning))
            mask = _best(self._answer, expected)
        self.mask = mask
        if mask is None:
            self._placement = self._placement.widened(frame.binning.shape)
            self._schedule.missed(self.knows)

    def revise(self, window: Window, likelihood: LikelihoodMap) -> LikelihoodMap:
        return likelihood

    def shift(self, offset: np.ndarray) -> None:
        self._placement = self._placement.shifted(offset)

    def reject(self) -> None:
        """Drops the present `mask`, which is of another object."""
        self.mask = None
        self._schedule.missed(self.knows)

    def improve(self, box: Box, logit: np.ndarray) -> None:
        """Has the network remember this outline, which was made from its `mask`, in place of that."""
        assert self.mask is not None
        self._improved = replace(self.mask, logit=reframe(logit, box, self.mask.box, -MAX_LOGIT))

    def conclude(self, outline: Patch, unaided: Patch, confidence: float, in_view: bool) -> None:
        """Takes note of the frame's final `outline`, and of the `unaided` one that the priors gave with this
        `confidence`. The network remembers the frame only if the object was `in_view`."""
        if not outline.empty:
            self._placement = self._placement.moved_to(outline, self.mask is not None or not self.asked)
        if self._answer is not None and self.mask is not None and self._propagator is not None:
            quality = self.mask.quality
            self.knows |= quality >= KNOWN_QUALITY
            self._schedule.answered(outline.iou(unaided), confidence, quality, self.knows)
            if in_view:
                self._quality += (AGREEMENT_RATE if self._quality else 1) * (quality - self._quality)
                self.agreement += AGREEMENT_RATE * (self.mask.patch.iou(unaided) - self.agreement)
            if in_view and not self._partial:
                self._propagator.remember(self._answer, self._improved or self.mask)
        self._answer = None


def _best(answer: "Answer", expected: Patch) -> Candidate | None:
    """The network's masks, averaged by how likely each is given the outline that the prior has `expected`."""
    masks = answer.candidates
    scores = np.array([mask.quality + PRIOR_WEIGHT * mask.patch.iou(expected) for mask in masks])
    weights, best = softmax(scores / SCORE_TEMPERATURE).astype(np.float32), masks[scores.argmax()]
    mean = replace(
        best,
        logit=np.tensordot(weights, [mask.logit for mask in masks], 1),
        ambiguity=max(mask.quality * (1 - mask.patch.iou(best.patch)) for mask in masks),
    )
    return mean if answer.presence > 0 and mean.quality >= MIN_QUALITY and not mean.patch.empty else None
