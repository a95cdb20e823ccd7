"""Runs of the tracker over part of a result. Scripts, widgets and the command line all consume these."""

import reprlib
from bisect import bisect_left, bisect_right
from collections.abc import Container, Generator, Iterable, Iterator
from contextlib import closing
from dataclasses import replace
from itertools import takewhile
from numbers import Integral

from ..data.outline import FrameUpdate, Outline
from ..data.patch import Patch
from ..data.seeds import Seeds
from ..errors import InputError
from ..results.result import UNFOUND, Result
from ..runtime.threads import checkpoint
from ..tracking import track

# Finished frames either side of a stretch that the tracker is shown, so that it sets off at speed.
RUN_UP = 3

Todo = dict[int, set[int]]


class Run:
    """Some labels and frames of a result, about to be tracked.

    Iterating tracks them and records each update in `result`. Stopping early is cancelling: the
    frames done are kept, and `Run.remaining` does the rest. `total` is the number of final updates.
    """

    def __init__(self, result: Result, todo: Todo) -> None:
        self.result, self._live = result, True
        self.todo = {label: frames for label, frames in todo.items() if frames}
        self.total = len(set().union(*self.todo.values()))
        for label, frames in self.todo.items():
            result.pending.setdefault(label, set()).update(frames)
        result.corrected -= {(label, t) for label, t in result.corrected if t in self.todo.get(label, ())}
        # Copies, since the user may go on correcting while another thread tracks.
        self._seeds = {frame: dict(patches) for frame, patches in result.seeds.items()}
        self._known = {label: dict(outlines) for label, outlines in result.outlines.items()}

    @classmethod
    def over(
        cls, result: Result, frames: Iterable[int] | None = None, labels: Iterable[int] | None = None
    ) -> "Run":
        """The chosen frames of the chosen labels; by default all."""
        every = range(len(result.movie))
        chosen = _chosen("frames", every if frames is None else frames, every, f"0 to {every[-1]}")
        if labels is None:
            result.take_over(chosen)
            return cls(result, dict.fromkeys([*result.outlines, *[UNFOUND] * result.searches], chosen))
        known = "the painted or found labels: " + (", ".join(map(str, sorted(result.outlines))) or "none")
        return cls(result, dict.fromkeys(_chosen("labels", labels, result.outlines, known), chosen))

    @classmethod
    def remaining(cls, result: Result) -> "Run":
        """What cancelled runs have left undone."""
        todo = {label: set(frames) for label, frames in result.pending.items()}
        for label, outlines in result.outlines.items():
            # A search that was cut short had yet to follow the objects that it had found.
            todo.setdefault(label, set()).update(result.pending.get(UNFOUND, set()) - outlines.keys())
        return cls(result, todo)

    @classmethod
    def corrections(cls, result: Result) -> "Run":
        """Each corrected object, and any that it was painted over, up to its neighbouring painted frames."""
        begun = {
            t for outlines in result.outlines.values() for t, o in outlines.items() if o.status != "painted"
        }
        touched: Todo = {}
        for label, frame in result.corrected:
            patch = result.seeds.get(frame, {}).get(label, Patch.nothing(result.movie.ndim))
            others = {} if patch.empty else result.at(frame)
            for affected in label, *(other for other, own in others.items() if own.patch.iou(patch)):
                touched.setdefault(affected, set()).add(frame)
        todo: Todo = {}
        for label, frames in touched.items():
            ends = [-1, *sorted(t for t, own in result.seeds.items() if label in own), len(result.movie)]
            spans = {range(ends[bisect_left(ends, t) - 1] + 1, ends[bisect_right(ends, t)]) for t in frames}
            todo[label] = frames.union(t for span in spans for t in span if t in begun or not begun)
        return cls(result, todo)

    def __iter__(self) -> Generator[FrameUpdate, None, None]:
        try:
            with closing(self.updates()) as updates:
                for update in updates:
                    checkpoint()
                    self.result.record(update)
                    yield update
        finally:
            self.result.flush()

    def finish(self) -> Result:
        """Do the whole run. Nobody watches it, so it leaves out the provisional updates."""
        self._live = False
        try:
            for _ in self:
                pass
        except BaseException as error:
            # `segment` has not returned the result yet, so this is the caller's only way to it.
            vars(error)["result"] = self.result
            error.add_note("The frames done so far are in this error's `result`. `resume` finishes it.")
            raise
        return self.result

    def updates(self) -> Generator[FrameUpdate, None, None]:
        """The updates, leaving `result` untouched: for a caller that records them on another thread."""
        for stretch in stretches(set().union(*self.todo.values())):
            labels = [
                label
                for label, frames in self.todo.items()
                if label != UNFOUND and frames.intersection(stretch)
            ]
            if self.todo.get(UNFOUND, set()).isdisjoint(stretch):
                yield from self._follow(labels, stretch)
            else:
                yield from self._search(labels, stretch)

    def _follow(self, labels: list[int], stretch: range) -> Iterator[FrameUpdate]:
        starts = {label: self._starts(label, stretch) for label in labels}
        ends = [stretch[0], stretch[-1], *(t for patches in starts.values() for t in patches)]
        frames = range(min(ends), max(ends) + 1)
        # Painted frames beyond the stretch are not tracked, but they show what the objects look like.
        seeds = {t: patches for t, patches in self._seeds.items() if t not in frames}
        for label, patches in starts.items():
            for t, patch in patches.items():
                seeds.setdefault(t, {})[label] = patch
        lost = [label for label, patches in starts.items() if all(patch.empty for patch in patches.values())]
        if len(lost) == len(labels):
            updates: Iterable[FrameUpdate] = (FrameUpdate(t, {}, True) for t in stretch)
        else:
            updates = self._track(seeds, frames, [label for label in self._known if label not in labels])
        for update in updates:
            if update.frame in stretch:
                yield replace(update, outlines=self._wanted(update, labels, lost))

    def _wanted(self, update: FrameUpdate, labels: list[int], lost: list[int]) -> dict[int, Outline]:
        """The outlines of an update that this run is to replace."""
        t, out = update.frame, {}
        for label in labels:
            if t not in self.todo[label]:
                continue
            outline, painted = update.outlines.get(label), label in self._seeds.get(t, {})
            if label in lost and not painted:
                outline = self.result.absence()
            elif outline is None or (outline.status == "painted" and not painted):
                outline = self._known.get(label, {}).get(t)
            if outline:
                out[label] = outline
        return out

    def _starts(self, label: int, stretch: range) -> dict[int, Patch]:
        """What one object is followed from: its painted frames, and finished outlines near the stretch."""
        known = self._known.get(label, {})
        present = {t for t, outline in known.items() if not outline.patch.empty}
        usable = {t for t, patches in self._seeds.items() if label in patches} | (present - self.todo[label])
        chosen = usable.intersection(stretch)
        for edge, step in (stretch[0], -1), (stretch[-1], 1):
            chosen.update(
                takewhile(usable.__contains__, range(edge + step, edge + step * (RUN_UP + 1), step))
            )
        if not chosen & present and usable & present:
            nearest = min(usable & present, key=lambda t: max(stretch[0] - t, t - stretch[-1]))
            chosen |= usable.intersection(range(min(nearest, stretch[0]), max(nearest, stretch[-1]) + 1))
        elif not chosen & present and present:
            # An object that a search found has no painted frame.
            chosen.add(max(present, key=lambda t: known[t].confidence))
        return {t: known[t].patch for t in chosen}

    def _search(self, labels: list[int], stretch: range) -> Iterator[FrameUpdate]:
        """Follow the objects that are known, then look for others, which get labels of their own."""
        followed: dict[int, dict[int, Outline]] = {}
        for update in self._follow(labels, stretch) if labels else ():
            followed[update.frame] = update.outlines
            yield replace(update, final=False)
            for label, outline in update.outlines.items():
                self._known.setdefault(label, {})[update.frame] = outline
        taken = max(self._known, default=0)
        for update in self._track({}, stretch, list(self._known)):
            found = {taken + number: outline for number, outline in update.outlines.items()}
            yield replace(update, outlines=followed.get(update.frame, {}) | found)
            for label in found:
                self._known.setdefault(label, {})

    def _track(self, seeds: Seeds, frames: range, held: list[int]) -> Iterator[FrameUpdate]:
        fixed: Seeds = {}
        for label in held:
            for t, outline in self._known[label].items():
                if t in frames and not outline.patch.empty:
                    fixed.setdefault(t, {})[label] = outline.patch
        result = self.result
        return track(
            result.movie,
            result.model,
            seeds,
            result.settings,
            frames=frames,
            probability=result.evidence,
            fixed=fixed,
            live=self._live,
        )


def _chosen(name: str, values: Iterable[int], allowed: Container[int], choices: str) -> set[int]:
    """`values` as a set, refused at the first that is not allowed."""
    chosen: set[int] = set()
    for value in values if isinstance(values, Iterable) else ():
        if not (isinstance(value, Integral) and int(value) in allowed):
            break
        chosen.add(int(value))
    else:
        if chosen:
            return chosen
    raise InputError(f"{name} is {reprlib.repr(values)}. Give a list or range from {choices}.")


def stretches(frames: set[int]) -> list[range]:
    """`frames` as unbroken ranges."""
    starts, lasts = (sorted(t for t in frames if t + step not in frames) for step in (-1, 1))
    return [range(start, last + 1) for start, last in zip(starts, lasts, strict=True)]
