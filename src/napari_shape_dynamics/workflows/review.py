"""Which frames a person should look at first."""

from collections.abc import Iterable, Iterator, Mapping
from itertools import groupby
from typing import NamedTuple

from ..data.outline import Outline
from ..results.doubts import UNSURE_SEED
from ..results.result import Result

# A correction also mends the frames round it, so these wait until every other doubt has been listed.
NEIGHBOURHOOD = 3
# An outline whose confidence is under this is in the review list.
SURE = 0.7
# A frame that was found right vouches for those beside it, unless their confidence is lower by this much.
CONFIDENCE_SLACK = 0.05
STATUS_REASONS = {"lost": "lost", "predicted": "hidden, so its outline is inferred"}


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


def review_list(result: Result, faults: Iterable[tuple[int, int, str]] = ()) -> list[Doubt]:
    """What is left to check, with the reason in plain words. It is empty when all is sure or confirmed.

    A stretch of frames that are doubtful for one reason has one row: its least sure frame. Flags lead.
    A row goes when its frame is corrected, or found right with `Result.confirm`.

    Parameters
    ----------
    faults : iterable of (label, frame, kind)
        What `repair` redid, to list too.
    """
    redone: dict[int, dict[int, str]] = {}
    for label, frame, kind in faults:
        redone.setdefault(label, {})[frame] = f"redone ({kind})"
    rows = [
        row
        for label, track in list(result.outlines.items())
        for row in _stretches(label, dict(track), redone.get(label, {}), result.confirmed.get(label, {}))
    ]
    return [doubt for _, doubt in sorted(rows, key=lambda row: (not row[0], row[1].confidence, row[1]))]


def _stretches(
    label: int, track: Mapping[int, Outline], redone: Mapping[int, str], confirmed: Mapping[int, float]
) -> Iterator[tuple[bool, Doubt]]:
    """The rows of one object, each with whether it is flagged."""

    def reason(frame: int) -> str:
        outline = track[frame]
        if outline.status == "painted":
            return outline.flag * (outline.flag == UNSURE_SEED)
        unsure = "unsure of its outline" * (outline.status == "seen" and outline.confidence < SURE)
        return redone.get(frame) or outline.flag or STATUS_REASONS.get(outline.status, unsure)

    # Along an unbroken stretch, a frame's number less its place in the list stays the same.
    for (why, _), stretch in groupby(enumerate(sorted(track)), lambda at: (reason(at[1]), at[1] - at[0])):
        if not why:
            continue
        frames = [frame for _, frame in stretch]
        worst = min(frames, key=lambda t: (track[t].status != "painted", track[t].confidence))
        confidence, flagged = float(track[worst].confidence), bool(track[worst].flag or worst in redone)
        beside = [t for t in (frames[0] - 1, frames[-1] + 1) if t in track and track[t].status == "painted"]
        if flagged or all(confirmed.get(t, 2.0) > confidence + CONFIDENCE_SLACK for t in beside):
            yield flagged, Doubt(label, worst, confidence, why)
