"""In which frames the pretrained network is asked about an object."""

from dataclasses import dataclass

# It is asked half as often after each answer that left this IoU of the outline as it was.
UNCHANGED_IOU = 0.965
# But it is asked once in this many frames at least, since agreement now says little about later frames.
MAX_INTERVAL = 8
# That is this many while it expects a higher IoU than the priors do, by this much.
MAX_INTERVAL_IN_LEAD, MIN_LEAD = 3, 0.03
# If it has never been sure of an object, it is of no use while it expects this much less than the priors.
MAX_LAG = 0.15
# It is asked at once when the priors' confidence has fallen by this much since its last answer.
MAX_CONFIDENCE_DROP = 0.04
# An object that it knew and cannot find is looked for one frame less often after each so many misses.
PATIENCE = 16


@dataclass(eq=False)
class Schedule:
    """The `interval` in frames between questions, which stays at 1 if the network is `always` to be asked."""

    always: bool
    interval: int = 1
    _waited: int = 0
    _misses: int = 0
    _confidence: float = 0.0

    def due(self) -> bool:
        """Moves on by a frame, and says whether to ask in that one."""
        self._waited = 0 if self.always or self._waited + 1 >= self.interval else self._waited + 1
        return not self._waited

    def answered(self, kept: float, confidence: float, quality: float, known: bool) -> None:
        """An answer of this `quality` has `kept` this IoU of an outline of the priors, of this `confidence`.

        A change counts only if the network has `known` the object, or is about as sure as they.
        """
        longest = MAX_INTERVAL if quality < confidence + MIN_LEAD else MAX_INTERVAL_IN_LEAD
        changed = kept <= UNCHANGED_IOU and (known or quality > confidence - MAX_LAG)
        self.interval = 1 if changed else min(2 * self.interval, longest)
        self._waited, self._misses, self._confidence = 0, 0, confidence

    def missed(self, known: bool) -> None:
        """The network did not find the object, which it may have `known` before."""
        self._misses, self._confidence = self._misses + 1, 0.0
        self.interval = min(1 + self._misses // PATIENCE if known else 2 * self.interval, MAX_INTERVAL)

    def alarmed(self, confidence: float) -> bool:
        """True if the priors' `confidence` in a frame has fallen so far that the network is to be asked."""
        return confidence < self._confidence - MAX_CONFIDENCE_DROP
