"""Edits of whole tracks: where they start, end and divide, and which is which."""

from collections.abc import Sequence
from dataclasses import replace
from numbers import Integral
from typing import TYPE_CHECKING

import numpy as np

from ..data.edit import REMOVED, Edit, Move, label_after
from ..data.outline import Outline, redrawn
from ..data.patch import Patch, hull
from ..data.seeds import Seeds
from ..errors import InputError
from ..shapes.halving import halves
from ..shapes.pose import Moments
from ..shapes.raster import in_pixels
from .lineage import life_of

if TYPE_CHECKING:
    from .result import Result

# A track may be the missing daughter if it starts within this many frames of the division, and within
# this many radii of the mother.
SISTER_FRAMES, SISTER_RADII = 3, 6.0
# An outline that kept less than this share of the mother's area is one daughter, and not both.
ONE_DAUGHTER = 0.7


class TrackEditor:
    """What `Result.edit` gives. Each edit shows at once, is saved with the result, and binds later runs.

    `update` outlines the frames that an edit leaves open, such as the gap between two joined tracks.
    """

    def __init__(self, result: "Result") -> None:
        self.result, self.final = result, len(result.movie) - 1

    def start(self, label: int, frame: int) -> Edit:
        """The object is first there in `frame`. Its earlier outlines go."""
        self._outlined(label, frame)
        return self._apply("start", (label,), frame, [Move(label, REMOVED, 0, frame - 1)], [(label, frame)])

    def end(self, label: int, frame: int) -> Edit:
        """The object is last there in `frame`. Its later outlines go."""
        self._outlined(label, frame)
        moves = [Move(label, REMOVED, frame + 1, self.final)]
        return self._apply("end", (label,), frame, moves, [(label, frame)])

    def delete(self, label: int) -> Edit:
        """It is no object. No search finds it again."""
        first, _ = self._life(label)
        return self._apply("delete", (label,), first, [Move(label, REMOVED, 0, self.final)], [])

    def swap(self, label: int, other: int, frame: int) -> Edit:
        """The two objects have each other's label from `frame` on."""
        self._two(label, other)
        self._frame(frame)
        moves = [Move(label, other, frame, self.final), Move(other, label, frame, self.final)]
        pins = [(one, t) for one in (label, other) for t in (frame - 1, frame)]
        return self._apply("swap", (label, other), frame, moves, pins)

    def join(self, label: int, other: int) -> Edit:
        """The two tracks are one object, which keeps `label`. Where both have an outline, it gets both."""
        (first, last), (other_first, other_last) = self._two(label, other)
        before, after = min(last, other_last), max(first, other_first)
        moves = [Move(other, label, other_first, other_last)]
        edit = self._apply("join", (label, other), after, moves, [(label, before), (label, after)])
        if after > before + 1:
            self.result.corrected.add((label, before))
        return edit

    def divide(self, label: int, frame: int, daughters: Sequence[int] = ()) -> Edit:
        """The object ends before `frame`, in which its two daughters are first there.

        `daughters` are the labels of any that have one already. Where they are fewer than two, the mother's
        own outlines from `frame` on are one daughter, and a track that starts beside her is another.
        Failing that, her outline in `frame` is cut in two. If she divides a few frames later already, that
        division is moved to `frame`.
        """
        self._frame(frame, 1)
        mother = self._outlined(label, frame - 1)
        found = [one for one in dict.fromkeys(daughters) if one != label]
        hers = [one for one, parent in self.result.parents.items() if parent == label]
        if not found and len(hers) == 2 and self._life(label)[1] < frame + SISTER_FRAMES:
            found = hers
        if len(found) > 2 or any(self._life(one)[1] < frame for one in found):
            raise InputError(
                f"daughters is {list(daughters)}. Give at most two labels that have an outline in frame "
                f"{frame} or later."
            )
        fresh, goes_on = max(self.result.outlines) + 1, self._life(label)[1] >= frame
        found += self._sisters(label, mother, frame, found)[: max(2 - goes_on - len(found), 0)]
        moves = [Move(one, REMOVED, 0, frame - 1) for one in found]
        heir, drawn = REMOVED, {}
        if len(found) == 1 and goes_on:
            heir = fresh
        elif len(found) < 2:
            drawn = dict(enumerate(self._halved(label, mother, frame), fresh))
        firsts = {one: max(self._life(one)[0], frame) for one in found}
        found += [*drawn, *[heir] * (heir != REMOVED)]
        moves += [Move(label, heir, frame, self.final), *(Move(REMOVED, new, 0, self.final) for new in drawn)]
        pins = [(label, frame - 1), *((one, firsts.get(one, frame)) for one in found)]
        edit = self._apply("divide", (label, *found), frame, moves, pins, drawn)
        late = {(one, self._life(one)[0]) for one in found}
        self.result.corrected |= {(one, t) for one, t in late if t > frame or one in drawn}
        return edit

    def take_back(self, edit: Edit | None = None) -> Edit:
        """Undo `edit`, by default the latest. What has been painted since then stays."""
        result, edits = self.result, self.result.edits
        if not edits or (edit is not None and edit not in edits):
            raise InputError("There is no such edit to take back. `result.edits` lists those in force.")
        edit = edit or edits[-1]
        if later := [one for one in edits[edits.index(edit) + 1 :] if set(one.labels) & set(edit.labels)]:
            raise InputError(f"A later edit rests on this one: {later[-1]}. Take that back first.")
        back = [Move(m.target, m.source, m.first, m.last) for m in edit.moves if m.target != REMOVED]
        gone = self._move(back)
        for label, track in edit.removed.items():
            for t, outline in track.items():
                now = result.outlines.get(label, {}).get(t)
                if now is None or now.status != "painted" or outline.status == "painted":
                    result.put(label, t, outline)
        for label, track in gone.items():
            for t, outline in track.items():
                if outline.status == "painted" and t not in edit.removed.get(label, {}):
                    result.put(label, t, outline)
        for label, parent in edit.parents:
            result.parents[label] = parent
        result.parents = {label: parent for label, parent in result.parents.items() if parent}
        edits.remove(edit)
        result.forget_empty(edit.labels)
        return edit

    def _apply(
        self,
        kind: str,
        labels: tuple[int, ...],
        frame: int,
        moves: list[Move],
        pins: list[tuple[int, int]],
        drawn: dict[int, Outline] | None = None,
    ) -> Edit:
        result, before = self.result, dict(self.result.parents)
        # Each birth as the daughter's first outline and the mother's last, which may be about to move.
        births = [
            ((daughter, own[0]), (mother, hers[1]))
            for daughter, mother in before.items()
            if daughter in labels or mother in labels
            if (own := life_of(result.outlines.get(daughter, {})))
            and (hers := life_of(result.outlines.get(mother, {})))
        ]
        removed = self._move(moves)
        for label, outline in (drawn or {}).items():
            result.put(label, frame, outline)
        for (daughter, _), _ in births:
            result.parents.pop(daughter, None)
        for (daughter, first), (mother, last) in births:
            daughter, mother = label_after(moves, daughter, first), label_after(moves, mother, last)
            own, hers = (life_of(result.outlines.get(one, {})) for one in (daughter, mother))
            if own and hers and (own[0], hers[1]) == (first, last):
                result.parents[daughter] = mother
        if kind == "divide":
            result.parents.update(dict.fromkeys(labels[1:], labels[0]))
        pinned: Seeds = {}
        for label, t in pins:
            if (kept := result.outlines.get(label, {}).get(t)) and not kept.patch.empty:
                pinned.setdefault(t, {})[label] = kept.patch
                result.put(label, t, replace(kept, flag=""))
        result.forget_empty(labels)
        changed = sorted(k for k in before | result.parents if before.get(k) != result.parents.get(k))
        parents = tuple((label, before.get(label, 0)) for label in changed)
        labels, moves = tuple(map(int, labels)), [Move(*map(int, vars(move).values())) for move in moves]
        result.edits.append(Edit(kind, labels, int(frame), tuple(moves), parents, pinned, removed))
        return result.edits[-1]

    def _move(self, moves: list[Move]) -> dict[int, dict[int, Outline]]:
        """Relabels outlines with their paint. Returns those that were removed or merged, as they were."""
        result, lost = self.result, dict[int, dict[int, Outline]]()
        lifted = [
            (move, t, outline)
            for move in moves
            for t, outline in list(result.outlines.get(move.source, {}).items())
            if move.first <= t <= move.last and outline.status != "absent"
        ]
        corrected = {(move.target, t) for move, t, _ in lifted if (move.source, t) in result.corrected}
        for move, t, _ in lifted:
            result.put(move.source, t, result.absence())
            result.corrected.discard((move.source, t))
        for move, t, outline in lifted:
            there = result.outlines.get(move.target, {}).get(t)
            if move.target == REMOVED:
                lost.setdefault(move.source, {})[t] = outline
            elif there is None or there.patch.empty:
                result.put(move.target, t, outline)
            elif not outline.patch.empty:
                lost.setdefault(move.source, {})[t], lost.setdefault(move.target, {})[t] = outline, there
                result.put(move.target, t, _united(there, outline))
        result.corrected |= {(label, t) for label, t in corrected if label != REMOVED}
        return lost

    def _sisters(self, label: int, mother: Outline, frame: int, known: list[int]) -> list[int]:
        """The tracks that start beside `mother` about `frame`, nearest first."""
        result, spacing = self.result, in_pixels(self.result.movie.spacing)
        hers, near = Moments.of(mother.patch.mask, mother.patch.box, spacing), []
        for other, track in result.outlines.items():
            life = life_of(track)
            if other in (label, *known) or result.parents.get(other, label) != label or life is None:
                continue
            if life[0] > 0 and abs(life[0] - frame) <= SISTER_FRAMES and life[1] >= frame:
                patch = track[life[0]].patch
                way = np.linalg.norm(Moments.of(patch.mask, patch.box, spacing).centre - hers.centre)
                near.append((float(way), other))
        return [other for way, other in sorted(near) if way < SISTER_RADII * hers.radius]

    def _halved(self, label: int, mother: Outline, frame: int) -> list[Outline]:
        both = self.result.outlines[label].get(frame)
        if both is None or both.patch.mask.sum() < max(ONE_DAUGHTER * mother.patch.mask.sum(), 2):
            raise InputError(
                f"Label {label} does not cover two daughters in frame {frame}, and no track starts beside "
                "it. Outline the missing daughter under a new label, and give that label as a daughter."
            )
        return [
            redrawn(replace(both, status="seen"), half, [both])
            for half in halves(both.patch, in_pixels(self.result.movie.spacing))
        ]

    def _frame(self, frame: int, least: int = 0) -> None:
        if not (isinstance(frame, Integral) and least <= frame <= self.final):
            raise InputError(f"frame is {frame!r}. Give a whole number from {least} to {self.final}.")

    def _life(self, label: int) -> tuple[int, int]:
        life = life_of(self.result.outlines.get(label, {})) if isinstance(label, Integral) else None
        if life is None:
            raise InputError(f"Label {label!r} has no outline in any frame. Pick one from `result.lineage`.")
        return life

    def _two(self, label: int, other: int) -> tuple[tuple[int, int], tuple[int, int]]:
        if label == other:
            raise InputError(f"Both labels are {label}. Give two different ones.")
        return self._life(label), self._life(other)

    def _outlined(self, label: int, frame: int) -> Outline:
        first, last = self._life(label)
        self._frame(frame)
        outline = self.result.outlines[label].get(frame)
        if outline is None or outline.patch.empty:
            raise InputError(
                f"Label {label} has no outline in frame {frame}; it is there from frame {first} to {last}. "
                "Pick a frame in which it has one, or paint it."
            )
        return outline


def _united(first: Outline, second: Outline) -> Outline:
    """One outline with the pixels of both. It counts as painted if either was."""
    box = hull(first.patch.box, second.patch.box)
    main = max(first, second, key=lambda outline: outline.status == "painted")
    return redrawn(main, Patch(box, first.patch.within(box) | second.patch.within(box)), [first, second])
