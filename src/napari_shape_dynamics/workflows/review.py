"""Which frames a person should look at first."""

from typing import NamedTuple

from ..data.outline import Outline
from ..results.result import Result

# A correction also mends the frames round it, so these wait until every other doubt has been listed.
NEIGHBOURHOOD = 3


class Doubt(NamedTuple):
    """One object in one frame that is worth a look, and why."""

    label: int
    frame: int
    confidence: float
    reason: str


def _reason(outline: Outline) -> str:
    return outline.flag or {"lost": "lost", "predicted": "hidden"}.get(outline.status, "seen")


def frames_to_check(result: Result, label: int | None = None, count: int | None = None) -> list[Doubt]:
    """The unpainted frames of one object, or of all, with the most doubtful first.

    Flagged frames lead. Each doubtful spot is named once before its neighbouring frames are, and of a
    stretch in which an object is lost only the first frame is listed.
    """
    ranked = []
    for own, track in list(result.outlines.items()):
        if label not in (None, own):
            continue
        for frame, outline in list(track.items()):
            still_lost = outline.status == "lost" and frame - 1 in track and track[frame - 1].status == "lost"
            if outline.status != "painted" and (
                outline.flag or not (still_lost or outline.status == "absent")
            ):
                ranked.append((not outline.flag, outline.confidence, own, frame, _reason(outline)))
    first: list[Doubt] = []
    later: list[Doubt] = []
    covered: set[tuple[int, int]] = set()
    for _, confidence, own, frame, reason in sorted(ranked):
        (later if (own, frame) in covered else first).append(Doubt(own, frame, float(confidence), reason))
        if (own, frame) not in covered:
            covered.update((own, frame + step) for step in range(-NEIGHBOURHOOD, NEIGHBOURHOOD + 1))
    return (first + later)[:count]
