"""Tracking as one generator: a sweep forwards from the seeds, then one backwards."""

from collections.abc import Iterator
from contextlib import closing
from dataclasses import replace

import numpy as np

from ..data.movie import Movie
from ..data.outline import FrameUpdate
from ..data.patch import Patch
from ..data.seeds import Seeds
from ..model import Model
from ..runtime.threads import checkpoint, single_threaded
from ..settings import SegmentSettings
from .context import TrackingContext
from .crew import Crew
from .scout import Scout
from .softmask import SoftMask, compete, fuse, overlapping
from .team import Report

# Frames are smoothed in blocks of this many, each with at least `LAG` later frames in view. A block
# waits for the end of an occlusion, up to `LONGEST` frames.
BLOCK, LAG, LONGEST = 16, 5, 96

Drafts = dict[int, SoftMask]


class Sweep:
    """All objects, followed together in one direction of time."""

    def __init__(self, crew: Crew, direction: int, seeds: Seeds, fixed: Seeds, live: bool) -> None:
        self.crew, self.seeds, self.fixed, self.live = crew, seeds, fixed, live
        self.reports: dict[int, Report] = {}
        self.waiting: list[int] = []
        crew.ask("turn", lambda k: (direction,))

    def step(self, t: int, others: Drafts, found: dict[int, Patch]) -> Drafts:
        """Outlines frame `t`, and gives its drafts if `live`.

        `others` are objects known from the other sweep, and `found` new ones.
        """
        checkpoint()
        crew, painted, fixed = self.crew, self.seeds.get(t, {}), list(self.fixed.get(t, {}).values())
        starts = {label: patch for label, patch in (found | painted).items() if not patch.empty}
        moving = [report for label, report in self.reports.items() if label not in starts]
        given, marked = [*starts.values(), *fixed], set(painted)
        taken = [*given, *(report.seen for report in moving if report.seen)]
        crew.take_on(starts)
        placed = crew.ask("expect", lambda k: (t, crew.share(starts, k), marked, given, taken), t)
        rivals, followed = list(placed.values()), self.reports.keys() | starts.keys()
        rivals += [(d.box, d.logit) for label, d in others.items() if label not in followed and d.present]
        rivals += [(patch.box, np.where(patch.mask, 1.0, -np.inf)) for patch in fixed if not patch.empty]
        meeting = zip(placed, overlapping([box for box, _ in rivals]), strict=False)
        near, labels = {label: numbers.tolist() for label, numbers in meeting}, list(placed)

        def orders(team: int) -> tuple:
            """A team has its own objects' maps already, and is sent only their labels."""
            own = crew.share(near, team)
            sent = [labels[n] if n < len(labels) and labels[n] in own else r for n, r in enumerate(rivals)]
            return t, marked, {label: [sent[n] for n in own[label]] for label in own}, LAG, self.live

        self.reports = crew.ask("observe", orders)
        self.waiting.append(t)
        return {label: report.draft for label, report in self.reports.items() if report.draft}

    def settle(self, last: bool) -> Iterator[tuple[int, Drafts]]:
        """The frames that smoothing has passed; all of them if this is the `last` call."""
        waiting, left = len(self.waiting), 0 if last else LAG
        early = waiting < BLOCK + LAG or any(report.unsettled for report in self.reports.values())
        if early and waiting < LONGEST and not last:
            return
        frames, self.waiting = self.waiting[: waiting - left], self.waiting[waiting - left :]
        settled = self.crew.ask("settle", lambda k: (left,))
        for back, t in zip(range(-len(frames), 0), frames, strict=True):
            yield t, {label: own[back] for label, own in settled.items() if len(own) >= -back}


def track(
    movie: Movie,
    model: Model,
    seeds: Seeds,
    settings: SegmentSettings,
    *,
    frames: range | None = None,
    probability: Movie | None = None,
    fixed: Seeds | None = None,
    live: bool = True,
) -> Iterator[FrameUpdate]:
    """Follows each label of `seeds` both ways through `frames`, or searches for objects if there are none.

    Each frame comes once as final, and if `live` as provisional before that. Seeds outside `frames` teach
    appearance only. The pixels of `fixed` belong to other objects, which are not reported.
    """
    frames = range(len(movie)) if frames is None else frames
    context = TrackingContext.of(movie, probability, seeds, model, settings)
    with closing(Crew(context)) as crew, single_threaded():
        yield from map(context.network.noted, _both_ways(crew, seeds, frames, fixed or {}, live))


def _both_ways(
    crew: Crew, every_seed: Seeds, frames: range, fixed: Seeds, live: bool
) -> Iterator[FrameUpdate]:
    context = crew.context
    exact, exact_fixed, every_seed, fixed = (
        every_seed,
        fixed,
        context.binned(every_seed),
        context.binned(fixed),
    )
    seeds = {t: painted for t, painted in every_seed.items() if t in frames}
    starts = sorted(t for t, painted in seeds.items() if any(not patch.empty for patch in painted.values()))
    scout = None if seeds else Scout(context, frames)
    labels = {label for painted in seeds.values() for label in painted}
    model, ndim = context.model, len(context.shape)
    even = np.full(len(model.modes), 1 / len(model.modes))
    absent = SoftMask.of(
        Patch.nothing(ndim), "absent", 0.5, even, 0 * model.space.variances, np.zeros(ndim + 2)
    )

    def update(t: int, drafts: Drafts, final: bool) -> FrameUpdate:
        erased = {
            label: replace(absent, status="painted", confidence=1.0)
            for label, p in seeds.get(t, {}).items()
            if p.empty
        }
        drafts = dict.fromkeys(labels if final else (), absent) | drafts | erased
        drafts = {
            label: d.in_pixels(context.binning, context.spacing, exact.get(t, {}).get(label))
            for label, d in drafts.items()
        }
        return FrameUpdate(t, compete(drafts, list(exact_fixed.get(t, {}).values()), context.pixel), final)

    first = frames.start if scout else starts[0] if starts else frames.stop
    # Up to here a later seed has a say, so the forward drafts wait for the backward sweep.
    turn = frames.stop if scout else starts[-1] if starts else frames.stop
    ahead: dict[int, Drafts] = {}
    found: Seeds = {}
    sweep = Sweep(crew, 1, seeds, fixed, live)
    for t in range(first, frames.stop):
        if scout is not None and scout.due(t):
            known = crew.ask("whereabouts", lambda k: ())
            found[t] = scout.look(t, known, list(fixed.get(t, {}).values()))
            labels |= found[t].keys()
            crew.own.context = scout.context
        drafts = sweep.step(t, {}, found.get(t, {}))
        if live:
            yield update(t, drafts, False)
        for done, drafts in sweep.settle(t == frames.stop - 1):
            if done < turn:
                ahead[done] = {label: draft.compact() for label, draft in drafts.items()}
            else:
                yield update(done, drafts, True)
    if turn == frames.start:
        return

    def joined(t: int, drafts: Drafts, before: Drafts) -> Drafts:
        if scout is not None:
            drafts = {label: d for label, d in drafts.items() if d.status == "seen" and label not in before}
        return before | {
            label: fuse(before[label], d) if label in before else d for label, d in drafts.items()
        }

    sweep = Sweep(crew, -1, seeds, fixed, live)
    for t in range(min(turn, frames.stop - 1), frames.start - 1, -1):
        drafts = sweep.step(t, ahead.get(t, {}), found.get(t, {}))
        if t < turn and drafts.keys() - ahead.get(t, {}).keys():
            yield update(t, joined(t, drafts, ahead.get(t, {})), False)
        for done, drafts in sweep.settle(t == frames.start):
            if done < turn:
                yield update(done, joined(done, drafts, ahead.pop(done, {})), True)
