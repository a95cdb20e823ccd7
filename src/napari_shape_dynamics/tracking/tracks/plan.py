"""What the track level has settled: each label's life, and the outlines that need no further work.

The frames that it leaves open, where an object is missed, merged or oddly sized, go to the object level.
"""

from dataclasses import dataclass, field
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from scipy import ndimage
from scipy.special import expit

from ...data.edit import Constraints
from ...data.patch import Box, Patch
from ...data.seeds import Seeds
from ..frames.candidates import AREA, DOUBT
from ..frames.objectness import Objectness
from ..frames.survey import Survey
from .costs import Objects
from .linking import Track, link
from .naming import name
from .selection import Selection, select

# Gaps up to this many frames are bridged, however short `max_gap` is.
MIN_REACH = 30
# An area is odd if it is off that of the frames round it by this factor, or this many usual changes.
AREA_FRAMES, ODD_AREA, ODD_CHANGES = 21, 1.12, 3.0
# An area that is off by this factor from the marked one, or from the last, may be that of a part.
OBSCURED = 1.25
# An object at the side has left, and is not merely missed, if it was down to this share of its area.
LEAVING = 0.7
# Beside an open frame, this many more are left open: an object is already touching what is about to hide it.
FRINGE = 2
# The IoU lost for each share of doubtful pixels, and for each unit by which log area is off.
DOUBT_COST, AREA_COST = 1.6, 0.6
# A link or a division that wins by fewer nats than this is flagged.
CLOSE_CALL = 2.0


class Detection(NamedTuple):
    """One of a frame's candidates, as the outline of a label."""

    row: int
    confidence: float


@dataclass(eq=False)
class Plan:
    """`detections[frame][label]`, the `lives` of the labels, and `flags[frame][label]` for a person to check.

    `others` are the objects that have no label, as (frame, row, offset in bins) for each frame. `away`
    has, by frame, the labels that are outside the picture between two visits.
    """

    survey: Survey
    lives: Constraints
    detections: dict[int, dict[int, Detection]] = field(default_factory=dict)
    flags: dict[int, dict[int, str]] = field(default_factory=dict)
    others: dict[int, list[tuple[int, int, np.ndarray]]] = field(default_factory=dict)

    away: dict[int, set[int]] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self.windows = lru_cache(2)(self._windows)

    def _windows(self, t: int) -> dict[int, tuple[Box, np.ndarray]]:
        """The box and the log-odds of each detection in a frame."""
        own = self.detections.get(t, {})
        return dict(zip(own, self.survey.candidates[t].windows([d.row for d in own.values()]), strict=True))

    def rivals(self, t: int) -> list[Patch]:
        """Where the objects without a label are in a frame."""
        out = []
        for source in {source for source, _, _ in self.others.get(t, ())}:
            own = [(row, offset) for at, row, offset in self.others[t] if at == source]
            windows = self.survey.candidates[source].windows([row for row, _ in own])
            for (box, logit), (_, offset) in zip(windows, own, strict=True):
                steps = offset[-len(box) :].tolist()
                out.append(
                    Patch(
                        tuple(slice(s.start + d, s.stop + d) for s, d in zip(box, steps, strict=True)),
                        logit > 0,
                    )
                )
        return out


def make_plan(
    survey: Survey, objectness: Objectness, erased: Seeds, rules: Constraints, max_gap: int, search: bool,
    fresh: int,
) -> Plan:  # fmt: skip
    """Links the candidates of a survey. A label has no detection in a frame where it is in `erased`."""
    lives = Constraints(rules.pinned, dict(rules.first), dict(rules.last), dict(rules.parents))
    plan, frames = Plan(survey, lives), range(min(survey.candidates), max(survey.candidates) + 1)
    if not any(len(found.sums) for found in survey.candidates.values()):
        return plan
    selection = select(survey)
    objects, given = selection.objects, set(selection.given.values())
    tracks = link(selection, frames, max(max_gap, MIN_REACH), _families(selection, rules))
    named, others = name(tracks, selection, survey.sizes, rules, search, fresh)
    labels = {own[-1]: label for label, own in named.items()}
    sums = np.concatenate([found.sums[:, [AREA, DOUBT]] for found in survey.candidates.values()])
    local = np.arange(len(objects)) - np.searchsorted(objects.frame, objects.frame)
    shared, mothers = _shared(selection, tracks), {track.parent for track in tracks}
    open_ends = []
    for label, own in named.items():
        rows, margins = (
            np.concatenate([getattr(track, part) for track in own]) for part in ("rows", "margins")
        )
        times, marked = objects.frame[rows], np.array([row in given for row in rows.tolist()])
        # An end needs no explaining at a division, at the picture's side, or where the user put it.
        born = own[0].parent is not None or label in rules.first or times[0] == frames[0]
        ends = own[-1] in mothers or label in rules.last or times[-1] == frames[-1]
        explained = born or objects.cut[rows[0]], ends or objects.cut[rows[-1]]
        closed = [sure or (objectness.learned and search) or not marked.any() for sure in explained]
        related = own[0].parent is not None or own[-1] in mothers
        if (
            marked.any()
            and not (search or objectness.learned or related)
            and _obscured(objects[rows], shared[rows], marked, closed)
        ):
            others = []  # what hides it may have been taken for one of them
            continue
        for bounds, t, shut in (lives.first, times[0], closed[0]), (lives.last, times[-1], closed[1]):
            if shut:
                bounds.setdefault(label, int(t))
        if own[0].parent in labels:
            lives.parents.setdefault(label, labels[own[0].parent])
        off = _area_offsets(objects.looks[rows, 0])
        kept = ~shared[rows] if objectness.learned else _regular(selection, rows, off, shared[rows], closed)
        kept[[0, -1]] |= np.array(closed) & objectness.exact
        for at in np.flatnonzero((np.diff(times) > 1) & objects.cut[rows[1:]] & objects.cut[rows[:-1]]):
            if _leaves(objects.looks[rows, 0], int(at)) and objectness.exact:
                kept[at : at + 2] = True
                for t in range(times[at] + 1, times[at + 1]):
                    plan.away.setdefault(t, set()).add(label)
        if not objectness.exact or not (kept | marked).any():
            kept = (
                np.arange(len(rows)) == (sums[rows, 1] / sums[rows, 0] + off + objects.cut[rows]).argmin()
            ) & ~marked.any()
        open_ends += [
            times[kept | marked][side] * way
            for side, way, shut in ((0, -1, closed[0]), (-1, 1, closed[1]))
            if not shut
        ]
        off[objects.cut[rows]] = 0
        confidence = np.exp(-DOUBT_COST * sums[rows, 1] / sums[rows, 0] - AREA_COST * off) * _identity(
            margins, marked
        )
        for t, row, sure in zip(
            *(values[kept & ~marked].tolist() for values in (times, local[rows], confidence)), strict=True
        ):
            if label not in erased.get(t, {}):
                plan.detections.setdefault(t, {})[label] = Detection(row, sure)
        flags = dict.fromkeys(times[1:][margins[1:] < CLOSE_CALL].tolist(), "doubtful link")
        if margins[0] < CLOSE_CALL:
            flags[times[0]] = "doubtful division"
        for t, flag, sure, shut in zip(
            times[[0, -1]], ("appears", "vanishes"), explained, closed, strict=True
        ):
            if shut and not sure:
                flags[t] = flag
        for t, flag in flags.items():
            plan.flags.setdefault(int(t), {})[label] = flag
    _add_others(plan, objects, others, shared, open_ends)
    return plan


def _add_others(
    plan: Plan, objects: Objects, others: list[Track], shared: np.ndarray, open_ends: list[int]
) -> None:
    """Notes the tracks that have no label. `open_ends` are the frames after which a labelled object is
    missing, and, negated, those before which one is."""
    survey = plan.survey
    for track in others:
        times, ends = objects.frame[track.rows], objects.cut[track.rows[[0, -1]]]
        # One that turns up in the open, while a labelled object is missing, may be that object.
        if any(0 <= t < times[0] and not ends[0] or times[-1] < -t and not ends[1] for t in open_ends):
            continue
        rows = track.rows if shared[track.rows].all() else track.rows[~shared[track.rows]]
        every, known = np.arange(times[0], times[-1] + 1), objects.frame[rows]
        nearest = rows[np.interp(every, known, np.arange(len(rows))).round().astype(int)]
        path = np.c_[*(np.interp(every, known, axis) for axis in objects.centre[rows].T)]
        for t, row, place in zip(every.tolist(), nearest.tolist(), path, strict=True):
            source = int(objects.frame[row])
            way = place - objects.centre[row] + survey.stage[t] - survey.stage[source]
            plan.others.setdefault(t, []).append(
                (
                    source,
                    row - int(np.searchsorted(objects.frame, source)),
                    np.rint(way / np.append(1.0, survey.spacing)[-3:]).astype(int),
                )
            )


def _obscured(track: Objects, shared: np.ndarray, marked: np.ndarray, closed: list[bool]) -> bool:
    """Whether a track breaks off somewhere, and is far from its marked area though no other object is on it.

    Something then hides it bit by bit, or clings to it. Only the object level can tell how much.
    """
    alone, areas = ~ndimage.binary_dilation(shared, iterations=2 * FRINGE), track.looks[:, 0]
    # To leave the picture, an object only gets smaller.
    off = np.where(
        track.cut, (areas - np.median(areas[marked])).clip(0), np.abs(areas - np.median(areas[marked]))
    )
    steps = (np.diff(track.frame) > 1) | (np.abs(np.diff(areas)) > np.log(OBSCURED))
    breaks = (steps & alone[1:] & ~(track.cut[1:] & track.cut[:-1])).any() or not all(closed)
    return bool(breaks and (off[alone] > np.log(OBSCURED)).any())


def _families(selection: Selection, rules: Constraints) -> np.ndarray:
    """The rows of the mother and both daughters of each division that the user has marked."""
    families: dict[int, list[int | None]] = {}
    for daughter, mother in rules.parents.items():
        rows = families.setdefault(mother, [selection.given.get((mother, rules.last.get(mother, -1)))])
        rows.append(selection.given.get((daughter, rules.first.get(daughter, -1))))
    return np.array([rows for rows in families.values() if len(rows) == 3 and None not in rows], int).reshape(
        -1, 3
    )


def _shared(selection: Selection, tracks: list[Track]) -> np.ndarray:
    """The rows through which another track passes in one of its gaps, so that they hold two objects."""
    objects, out = selection.objects, np.zeros(len(selection.objects), bool)
    picked = np.flatnonzero(selection.picked)
    starts = np.searchsorted(objects.frame[picked], np.arange(objects.frame[-1] + 2))
    for track in tracks:
        for at in np.flatnonzero(np.diff(objects.frame[track.rows]) > 1):
            before, after = objects[track.rows[at]], objects[track.rows[at + 1]]
            for t in () if before.cut and after.cut else range(before.frame + 1, after.frame):
                rows, share = (
                    picked[starts[t] : starts[t + 1]],
                    (t - before.frame) / (after.frame - before.frame),
                )
                way = before.centre + share * (after.centre - before.centre) - objects.centre[rows]
                out[rows[np.linalg.norm(way, axis=1) < objects[rows].reach(way) + 0.5 * before.radius]] = True
    return out


def _leaves(log_areas: np.ndarray, at: int) -> bool:
    """Whether an object at the picture's side has dwindled on both sides of the gap after row `at`."""
    return bool(log_areas[at : at + 2].max() < np.percentile(log_areas, 80) + np.log(LEAVING))


def _area_offsets(log_areas: np.ndarray) -> np.ndarray:
    return np.abs(
        log_areas - ndimage.median_filter(log_areas, min(AREA_FRAMES, len(log_areas) | 1), mode="mirror")
    )


def _regular(
    selection: Selection, rows: np.ndarray, off: np.ndarray, shared: np.ndarray, closed: list[bool]
) -> np.ndarray:
    """The rows of a track that show the object whole and alone, as far as its area can tell."""
    objects = selection.objects[rows]
    odd = shared | (off > max(np.log(ODD_AREA), ODD_CHANGES * selection.motion.change[0])) & ~objects.cut
    gaps = np.append(np.diff(objects.frame) > 1, not closed[1])
    odd |= (gaps | np.append(not closed[0], gaps[:-1])) & ~objects.cut
    # What hides an object takes it bit by bit, so the doubt spreads for as long as the area is off at all.
    usual = ndimage.median_filter(objects.looks[:, 0], min(4 * AREA_FRAMES, len(rows)) | 1, mode="mirror")
    odd = ndimage.binary_propagation(
        odd, mask=odd | (np.abs(objects.looks[:, 0] - usual) > np.log(ODD_AREA) / 2) & ~objects.cut
    )
    return ~ndimage.binary_dilation(odd, iterations=FRINGE)


def _identity(margins: np.ndarray, marked: np.ndarray) -> np.ndarray:
    """The chance that each row is still the object that was marked: that of all links from the nearest
    mark."""
    if not marked.any():
        return expit(margins + CLOSE_CALL)
    way = np.cumsum(np.append(0, -np.log(expit(margins[1:].clip(-20) + CLOSE_CALL))))
    marks = way[marked]
    after = np.searchsorted(marks, way).clip(max=len(marks) - 1)
    return np.exp(-np.minimum(np.abs(way - marks[after]), np.abs(way - marks[(after - 1).clip(0)])))
