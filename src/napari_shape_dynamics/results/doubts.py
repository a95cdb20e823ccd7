"""Seeds that may not be their whole object, and what that means for the outlines that follow from them."""

from collections.abc import Mapping
from dataclasses import replace

from ..data.outline import Outline
from ..data.seeds import Seeds

UNSURE_SEED = "unsure seed"
MAX_CONFIDENCE = 0.4
# A prediction is learned from if it was seen with this confidence.
MIN_TRUSTED_CONFIDENCE = 0.75


def trusted_outlines(outlines: Mapping[int, Mapping[int, Outline]]) -> Seeds:
    """Those of `outlines[label][frame]` that a model may learn from: painted, or surely seen and whole."""
    trusted: Seeds = {}
    for label, track in outlines.items():
        for frame, outline in track.items():
            sure = outline.status == "seen" and outline.confidence >= MIN_TRUSTED_CONFIDENCE
            if (outline.status == "painted" and outline.present) or (sure and not outline.inferred.any()):
                trusted.setdefault(frame, {})[label] = outline.patch
    return dict(sorted(trusted.items()))


class SeedDoubts:
    """Knows which painted outlines have the flag `UNSURE_SEED`, and passes it on."""

    def __init__(self) -> None:
        self._unsure: dict[int, dict[int, bool]] = {}

    def note(self, label: int, frame: int, outline: Outline | None) -> None:
        """Takes in what an object now is in a frame."""
        if outline and outline.status == "painted" and not outline.patch.empty:
            self._unsure.setdefault(label, {})[frame] = outline.flag == UNSURE_SEED
        else:
            self._unsure.get(label, {}).pop(frame, None)

    def applied(self, label: int, frame: int, outline: Outline) -> Outline:
        """A run's `outline`, flagged if it is an unsure seed, or its object has only such seeds."""
        seeds = self._unsure.get(label, {})
        if seeds.get(frame):
            return replace(outline, flag=UNSURE_SEED)
        if not seeds or not all(seeds.values()) or outline.patch.empty:
            return outline
        return replace(
            outline, flag=outline.flag or UNSURE_SEED, confidence=min(outline.confidence, MAX_CONFIDENCE)
        )
