"""Turns one stretch of a run into a task for the tracker, and the tracker's updates into the result's."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import takewhile

from ..data.edit import Constraints
from ..data.outline import FrameUpdate, Outline
from ..data.seeds import Seeds
from ..results.lineage import life_of
from ..results.result import UNFOUND, Result
from ..tracking import Task, track
from ..tracking.spans import RUN_UP

Todo = dict[int, set[int]]


@dataclass(frozen=True, eq=False)
class Before:
    """A copy of what a result held when a run began, since the user may go on correcting meanwhile."""

    seeds: Seeds
    outlines: dict[int, dict[int, Outline]]
    parents: dict[int, int]
    rules: Constraints
    replaced: dict[tuple[int, int], Outline]


@dataclass(frozen=True, eq=False)
class Stretch:
    """The unbroken `frames` of a run that has `todo` to do.

    `origins` are the corrections of the labels whose outlines are only revised. Those that `keep_lives`
    begin and end where they did, if they have a family.
    """

    result: Result
    before: Before
    todo: Todo
    frames: range
    origins: Todo
    keep_lives: set[int]

    @cached_property
    def whole(self) -> bool:
        """Whether all objects are redone, so that found ones may come and go."""
        return not self.todo.get(UNFOUND, set()).isdisjoint(self.frames)

    @cached_property
    def marked(self) -> dict[int, set[int]]:
        """The frames in which each label is painted or pinned."""
        out: dict[int, set[int]] = {}
        for t, own in *self.before.seeds.items(), *self.before.rules.pinned.items():
            for label in own:
                out.setdefault(label, set()).add(t)
        return out

    @cached_property
    def starts(self) -> dict[int, set[int]]:
        """The frames that each label to do is followed from. One that has none is dropped, or absent."""
        mothers = set(self.before.parents.values())
        labels = [k for k, frames in self.todo.items() if k != UNFOUND and not frames.isdisjoint(self.frames)]
        return {
            label: self._starts(label, label in mothers or label in self.before.parents) for label in labels
        }

    def _starts(self, label: int, related: bool) -> set[int]:
        """Its marked frames in the stretch, and its finished outlines in it or just beyond."""
        known, frames = self.before.outlines.get(label, {}), self.frames
        present = {t for t, outline in known.items() if outline.present}
        usable = self.marked.get(label, set()) | (present - self.todo[label])
        chosen = usable.intersection(frames)
        for edge, step in (frames[0], -1), (frames[-1], 1):
            chosen.update(
                takewhile(usable.__contains__, range(edge + step, edge + step * (RUN_UP + 1), step))
            )
        over = (
            self.whole
            and (related or self.result.finds_new)
            and any(t in known for t in (frames[0] - 1, frames.stop))
        )
        if chosen & present or over or (self.whole and label not in self.marked):
            return chosen
        if usable & present:
            nearest = min(usable & present, key=lambda t: max(frames[0] - t, t - frames[-1]))
            return chosen | usable.intersection(range(min(nearest, frames[0]), max(nearest, frames[-1]) + 1))
        # An object that a search found has no painted frame.
        return chosen | {max(present, key=lambda t: known[t].confidence)} if present else chosen

    def task(self, fresh: int, live: bool) -> Task:
        before, result, rules = self.before, self.result, self.before.rules
        ends = [self.frames[0], self.frames[-1], *(t for own in self.starts.values() for t in own)]
        frames = range(min(ends), max(ends) + 1)
        # Painted frames beyond the stretch are not tracked, but they show what the objects look like.
        seeds = {t: patches for t, patches in before.seeds.items() if t not in frames}
        bounds = replace(rules, pinned={}, first=dict(rules.first), last=dict(rules.last))
        for label, own in self.starts.items():
            for t in own:
                if label in before.seeds.get(t, {}):
                    seeds.setdefault(t, {})[label] = before.seeds[t][label]
                else:
                    pinned = rules.pinned.get(t, {}).get(label) or before.outlines[label][t].patch
                    bounds.pinned.setdefault(t, {})[label] = pinned
        mothers = set(before.parents.values())
        for label in self.keep_lives & self.starts.keys():
            if life := life_of(before.outlines.get(label, {})):
                if label in before.parents or (result.finds_new and label in self.origins):
                    bounds.first.setdefault(label, life[0])
                if label in mothers or (result.finds_new and label in self.origins):
                    bounds.last.setdefault(label, life[1])
        fixed: Seeds = {}
        for label in before.outlines.keys() - self.starts.keys():
            for t, outline in before.outlines[label].items():
                if t in frames and outline.present:
                    fixed.setdefault(t, {})[label] = outline.patch
        origins = {label: own for label, own in self.origins.items() if label in self.starts}
        previous = {label: dict(before.outlines[label]) for label in origins}
        for (label, t), outline in before.replaced.items():
            previous.get(label, {})[t] = outline
        return Task(
            frames, seeds, bounds, fixed, self.whole and result.finds_new, fresh, result.evidence,
            result.candidates, origins, previous,
            not self.starts.keys() <= origins.keys() & self.keep_lives, live,
        )  # fmt: skip

    def updates(self, fresh: int, live: bool) -> Iterator[FrameUpdate]:
        """The stretch's updates. Daughters and found objects get labels from `fresh` on."""
        result, orphans = self.result, dict.fromkeys(self.dropped, 0)
        for update in track(result.movie, result.model, result.settings, self.task(fresh, live)):
            if update.frame in self.frames:
                yield self._wanted(replace(update, parents=orphans | update.parents), fresh)
                orphans = {}

    @cached_property
    def dropped(self) -> set[int]:
        """The found labels that lie wholly within the stretch. They are found again, perhaps under others."""
        return {
            label
            for label, own in self.starts.items()
            if not own
            and label not in self.marked
            and all(t in self.frames for t in self.before.outlines.get(label, ()))
        }

    def _wanted(self, update: FrameUpdate, fresh: int) -> FrameUpdate:
        """The part of an update that this run is to replace."""
        t, before = update.frame, self.before
        outlines = {label: outline for label, outline in update.outlines.items() if label >= fresh}
        removed = list(update.removed)
        for label, starts in self.starts.items():
            if t not in self.todo[label] or label in outlines:
                continue
            outline = update.outlines.get(label)
            if t in starts and label not in before.seeds.get(t, {}):
                outline = before.outlines[label].get(t, outline)
            elif label not in self.marked and (outline is None or outline.status == "absent"):
                outline = None
                removed += [label] * update.final
            elif outline is None and update.final:
                outline = self.result.absence()
            if outline:
                outlines[label] = outline
        return replace(update, outlines=outlines, removed=tuple(removed))


def stretches(frames: set[int]) -> list[range]:
    """`frames` as unbroken ranges."""
    starts, lasts = (sorted(t for t in frames if t + step not in frames) for step in (-1, 1))
    return [range(start, last + 1) for start, last in zip(starts, lasts, strict=True)]
