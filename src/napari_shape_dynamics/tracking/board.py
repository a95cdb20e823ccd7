"""Gathers the outlines of each frame from the paint, the track level and both sweeps, until it is final."""

from collections.abc import Iterator
from dataclasses import replace
from functools import lru_cache

import numpy as np

from ..data.edit import Constraints
from ..data.outline import FrameUpdate, Status
from ..data.patch import Patch
from .context import TrackingContext
from .masks import as_drawn
from .revision import less, revised, standing
from .softmask import CERTAIN, SoftMask, compete, fuse
from .task import Task
from .tracks.lives import Lives
from .tracks.plan import Plan

# The confidence that an object without an outline is not there.
ABSENT_CONFIDENCE = 0.5
# The log-odds of another tool's pixels: above those of any tracked outline, and below those of paint.
DRAWN_LOGIT = 1.5 * CERTAIN


class Board:
    """`known` has the frames in which each label is given or detected. `owed` counts, for each frame, the
    masks that the sweeps have yet to `put`."""

    def __init__(self, context: TrackingContext, task: Task, plan: Plan | None) -> None:
        self.context, self.task, self.plan = context, task, plan
        self.given, self.erased = task.given, task.within(task.seeds, empty=True)
        self.labels = {label for own in (*self.given.values(), *self.erased.values()) for label in own}
        self.away = plan.away if plan else {}
        self.known: dict[int, set[int]] = {}
        for t, own in *self.given.items(), *(plan.detections.items() if plan else ()):
            for label in own:
                self.known.setdefault(label, set()).add(t)
        rules = plan.lives if plan else task.constraints
        bounds = Constraints({}, dict(rules.first), dict(rules.last), dict(rules.parents))
        self.lives = Lives(bounds, max(task.fresh, max(self.known, default=0) + 1))
        self.owed = np.zeros(task.frames.stop, int)
        self.tracked: dict[int, dict[int, SoftMask]] = {}
        self.outlines = lru_cache(2)(self._outlines)
        # The frames that the backward sweep has a say in.
        self.waits: set[int] = set()
        self._shown: dict[int, set[int]] = {}
        self._touched: set[int] = set()
        self._final: set[int] = set()
        model = context.model
        self._undescribed = (
            np.full(len(model.modes), 1 / len(model.modes)),
            np.full(len(model.space.variances), np.nan),
            np.full(len(context.shape) + 2, np.nan),
        )

    def _outlines(self, t: int) -> dict[int, Patch]:
        """The known outlines of a frame, in bins."""
        windows = self.plan.windows(t) if self.plan else {}
        detected = {label: Patch.around(logit > 0, box) for label, (box, logit) in windows.items()}
        return detected | {label: self.context.binning.patch(p) for label, p in self.given.get(t, {}).items()}

    def _as_drawn(self, t: int) -> dict[int, Patch]:
        """The detections of a frame on the pixels that another tool gave them, if they come from one."""
        if self.plan is None or self.task.candidates is None:
            return {}
        chosen = {label: self.outlines(t)[label] for label in self.plan.detections.get(t, {})}
        return as_drawn(list(self.task.candidates.objects(t).values()), chosen, self.context.binning)

    def nothing(self, status: Status, confidence: float) -> SoftMask:
        return SoftMask.of(Patch.nothing(len(self.context.shape)), status, confidence, *self._undescribed)

    def owe(self, frames: range, count: int = 1) -> None:
        """Notes `count` more masks to come for each of `frames`."""
        self.owed[frames] += count
        if count < 0:
            self._touched.update(frames)

    def put(self, t: int, label: int, mask: SoftMask) -> None:
        own = self.tracked.setdefault(t, {})
        own[label] = fuse(own[label], mask) if label in own else mask
        self.owed[t] -= 1
        self._touched.add(t)
        if self.owed[t] and t in self.waits:
            own[label] = own[label].compact()

    def finals(self, passed: int) -> Iterator[FrameUpdate]:
        """The frames that have become final, now that a sweep has `passed` one more."""
        touched, self._touched = sorted((self._touched | {passed}) - self._final), set()
        for t in touched:
            if not self.owed[t]:
                self._final.add(t)
                yield self.update(t, self.tracked.pop(t, {}), True)

    def update(self, t: int, tracked: dict[int, SoftMask], final: bool) -> FrameUpdate:
        """Frame `t` on the movie's own pixels, with the `tracked` masks."""
        context, task, bounds = self.context, self.task, self.lives.bounds
        masks = {label: mask for label, mask in tracked.items() if bounds.allows(label, t)}
        flags = dict(self.plan.flags.get(t, {})) if self.plan else {}
        flags |= {label: "doubtful division" for label in self.lives.doubtful if bounds.first[label] == t}
        for label, (box, logit) in self.plan.windows(t).items() if self.plan else ():
            confidence = self.plan.detections[t][label].confidence if self.plan else 0.0
            masks[label] = SoftMask(
                box, logit, np.zeros(logit.shape, bool), "seen", confidence, *self._undescribed, 0.0
            )
        masks = {
            label: mask.in_pixels(context.binning, context.spacing, None) for label, mask in masks.items()
        }
        for label, patch in self._as_drawn(t).items():
            logit = np.where(patch.mask, np.float32(DRAWN_LOGIT), np.float32(-CERTAIN))
            masks[label] = replace(masks[label], box=patch.box, logit=logit, hidden=np.zeros_like(patch.mask))
        for label in flags.keys() & masks.keys():
            masks[label] = replace(masks[label], flag=flags[label])
        old = {label: own[t] for label, own in task.previous.items() if t in own and bounds.allows(label, t)}
        spacing = np.append(context.spacing[:-2] * context.binning.side, context.spacing[-2:])
        masks, kept = revised(
            masks,
            old,
            {k: standing(task, k, t) for k in old.keys() & masks.keys()},
            spacing,
            context.binning.full,
        )
        for label, patch in (self.given.get(t, {}) | self.erased.get(t, {})).items():
            status: Status = "painted" if label in task.seeds.get(t, {}) else "seen"
            masks[label] = SoftMask.of(patch, status, 1.0, *self._undescribed)
            kept.pop(label, None)
        if final:
            absent = self.nothing("absent", ABSENT_CONFIDENCE)
            masks = dict.fromkeys((self.labels | self.away.get(t, set())) - kept.keys(), absent) | masks
        drawn = [*self.given.get(t, {}).values()]
        kept = {label: less(outline, drawn) for label, outline in kept.items()}
        taken = [
            *task.fixed.get(t, {}).values(),
            *(outline.patch for outline in kept.values() if outline.present),
        ]
        outlines = compete(masks, taken, context.pixel) | kept
        shown = self._shown.pop(t, set())
        if not final:
            self._shown[t] = shown | outlines.keys()
        parents = {k: bounds.parents[k] for k in outlines if k in bounds.parents and bounds.first.get(k) == t}
        return FrameUpdate(
            t, outlines, final, parents if final else {}, tuple(shown - outlines.keys()) if final else ()
        )
