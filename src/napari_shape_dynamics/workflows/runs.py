"""Runs of the tracker over part of a result. Scripts, widgets and the command line all consume these."""

import reprlib
from bisect import bisect_left, bisect_right
from collections.abc import Container, Generator, Iterable
from contextlib import closing
from numbers import Integral

from ..data.edit import constraints_of
from ..data.outline import FrameUpdate
from ..errors import InputError
from ..results.result import UNFOUND, Result
from ..runtime.threads import checkpoint
from ..tracking.tracks.lives import lies_in
from .stretches import Before, Stretch, Todo, stretches

# A correction mends an outline, and does not move it to another object, from this IoU with a neighbour in
# time.
MENDS = 0.2


class Run:
    """Some labels and frames of a result, about to be tracked.

    Iterating tracks them and records each update in `result`. Stopping early is cancelling: the
    frames done are kept, and `Run.remaining` does the rest. `total` is the number of final updates, and
    `progress` the share of the work that is done.

    `origins` are the corrections of the labels that are only revised. A label that has `strayed` was
    corrected on to another object, so its family may change.
    """

    def __init__(
        self, result: Result, todo: Todo, origins: Todo | None = None, strayed: Iterable[int] = ()
    ) -> None:
        self.result, self._live, self.progress = result, True, 0.0
        self._origins = origins or {}
        self._keep_lives = set() if UNFOUND in todo else todo.keys() - set(strayed)
        self.todo = {label: frames for label, frames in todo.items() if frames}
        self.total = len(set().union(*self.todo.values()))
        for label, frames in self.todo.items():
            result.pending.setdefault(label, set()).update(frames)
        result.corrected -= {(label, t) for label, t in result.corrected if t in self.todo.get(label, ())}
        self._before = Before(
            {frame: dict(patches) for frame, patches in result.seeds.items()},
            {label: dict(outlines) for label, outlines in result.outlines.items()},
            dict(result.parents),
            constraints_of(result.edits, result.seeds),
            result.replaced(),
        )

    @classmethod
    def over(
        cls, result: Result, frames: Iterable[int] | None = None, labels: Iterable[int] | None = None
    ) -> "Run":
        """The chosen frames of the chosen labels; by default all."""
        every = range(len(result.movie))
        chosen = _chosen("frames", every if frames is None else frames, every, f"0 to {every[-1]}")
        if labels is None:
            result.take_over(chosen)
            return cls(result, dict.fromkeys([*result.outlines, UNFOUND], chosen))
        known = "the painted or found labels: " + (", ".join(map(str, sorted(result.outlines))) or "none")
        return cls(result, dict.fromkeys(_chosen("labels", labels, result.outlines, known), chosen))

    @classmethod
    def remaining(cls, result: Result) -> "Run":
        """What cancelled runs have left undone."""
        todo = {label: set(frames) for label, frames in result.pending.items()}
        for label, outlines in result.outlines.items():
            # A run that was cut short had yet to follow the daughters and other objects that it had found.
            todo.setdefault(label, set()).update(result.pending.get(UNFOUND, set()) - outlines.keys())
        return cls(result, todo)

    @classmethod
    def corrections(cls, result: Result) -> "Run":
        """Each corrected object, and any that it was painted over, up to its neighbouring painted frames.

        From a painted correction the outlines are only revised: they change where the new ones are surer.
        """
        begun = {
            t for outlines in result.outlines.values() for t, o in outlines.items() if o.status != "painted"
        }
        begun.update(result.seeds if begun else ())
        touched: Todo = {}
        redone, strayed, todo = set(), set(), Todo()
        for label, frame in result.corrected:
            touched.setdefault(label, set()).add(frame)
            patch, track = result.seeds.get(frame, {}).get(label), result.outlines.get(label, {})
            if patch is None or patch.empty or all(outline.status == "painted" for outline in track.values()):
                redone.add(label)
            elif not any(t in track and track[t].patch.iou(patch) > MENDS for t in (frame - 1, frame + 1)):
                strayed.add(label)
            for other, own in result.at(frame).items() if patch and not patch.empty else ():
                if patch and other != label and own.patch.iou(patch):
                    todo.setdefault(other, set()).add(frame)
                    if lies_in(own.patch, patch):
                        touched.setdefault(other, set()).add(frame)
                        redone.add(other)
                        strayed.add(other)
        for label, frames in touched.items():
            ends = [-1, *sorted(t for t, own in result.seeds.items() if label in own), len(result.movie)]
            spans = {range(ends[bisect_left(ends, t) - 1] + 1, ends[bisect_right(ends, t)]) for t in frames}
            todo.setdefault(label, set()).update(
                frames, (t for span in spans for t in span if t in begun or not begun)
            )
        origins = {label: touched.get(label, set()) for label in todo.keys() - redone}
        return cls(result, todo, origins, strayed)

    def __iter__(self) -> Generator[FrameUpdate, None, None]:
        try:
            with closing(self.updates()) as updates:
                for update in updates:
                    checkpoint()
                    if update.outlines or update.final:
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
        todo, done = stretches(set().union(*self.todo.values())), 0
        parts = [
            Stretch(self.result, self._before, self.todo, own, self._origins, self._keep_lives)
            for own in todo
        ]
        # One stretch alone can give out the labels that it drops. Of several, each would do so.
        used = self._before.outlines.keys() - (parts[0].dropped if len(parts) == 1 else set())
        fresh = max([*used, *(label for edit in self.result.edits for label in edit.labels)], default=0) + 1
        for part in parts:
            for update in part.updates(fresh, self._live):
                self.progress = (done + update.progress * len(part.frames)) / self.total
                fresh = max(fresh, max(update.outlines, default=0) + 1)
                yield update
            done += len(part.frames)
        self.progress = 1.0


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
