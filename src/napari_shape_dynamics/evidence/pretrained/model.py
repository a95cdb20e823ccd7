"""What the pretrained network knows of one object: when to ask it, where to look, and which mask to take."""

from typing import TYPE_CHECKING

import numpy as np

from ...data.patch import Patch
from ...shapes.binning import Frame
from ..likelihood import LikelihoodMap
from ..sources import ObservationModel, Window
from .window import Candidate, Placement

if TYPE_CHECKING:
    from .propagation import Answer, Propagator

# In the choice among the network's masks, the weight of the overlap with the prior's outline, beside the
# IoU that the network itself expects.
PRIOR_WEIGHT = 0.1
# A mask of which the network expects a lower IoU than this is not proposed, and stays out of its memory.
MIN_QUALITY = 0.5
# The network is asked half as often after each frame in which it left this much of the outline as it was,
# but at least once in so many frames.
UNCHANGED_IOU, MAX_INTERVAL = 0.95, 8


class NetworkModel(ObservationModel):
    """Finds the whole object by itself in the frames in which it is due. It revises no other evidence.

    Attributes
    ----------
    mask : Candidate or None
        What the network found in the present frame. It is None if it found nothing or was not `asked`.
    agreement : float
        The IoU of its mask with the outline that was found without it, when it was last asked.
    """

    def __init__(self, propagator: "Propagator | None", patch: Patch, always: bool) -> None:
        self._propagator, self._placement, self._always = propagator, Placement.of(patch), always
        self._answer: Answer | None = None
        self._interval, self._waited = 1, 0
        self.mask: Candidate | None = None
        self.agreement = 1.0

    @property
    def asked(self) -> bool:
        return self._answer is not None

    def propose(self, frame: Frame, expected: Patch) -> Patch | None:
        self._answer, self.mask, self._waited = None, None, self._waited + 1
        if self._propagator is None or (self._waited < self._interval and not self._always):
            return None
        self._waited, placement = 0, self._placement.predicted(expected)
        self._ask(frame, placement, expected)
        if self.mask is not None and self.mask.cut_short(frame.binning.shape):
            self._ask(frame, placement.including(self.mask.patch), expected)
        if self.mask is None:
            self._placement = self._placement.widened(frame.binning.shape)
        return self.mask and self.mask.patch

    def _ask(self, frame: Frame, placement: Placement, expected: Patch) -> None:
        assert self._propagator is not None
        self._answer = answer = self._propagator.ask(frame, placement.window(frame.binning))
        best = max(answer.candidates, key=lambda mask: mask.quality + PRIOR_WEIGHT * mask.patch.iou(expected))
        found = answer.presence > 0 and best.quality >= MIN_QUALITY and not best.patch.empty
        self.mask = best if found else None

    def revise(self, window: Window, likelihood: LikelihoodMap) -> LikelihoodMap:
        return likelihood

    def shift(self, offset: np.ndarray) -> None:
        self._placement = self._placement.shifted(offset)

    def conclude(self, outline: Patch, unaided: Patch, in_view: bool) -> None:
        """Takes note of the frame's final `outline`, and of the `unaided` one that the priors gave."""
        if not outline.empty:
            self._placement = self._placement.moved_to(outline, self.mask is not None or not self.asked)
        if self._answer is None or self._propagator is None:
            return
        self._interval = min(2 * self._interval, MAX_INTERVAL) if outline.iou(unaided) > UNCHANGED_IOU else 1
        if self.mask is not None:
            self.agreement = self.mask.patch.iou(unaided)
            if in_view:
                self._propagator.remember(self._answer, self.mask)
        self._answer = None
