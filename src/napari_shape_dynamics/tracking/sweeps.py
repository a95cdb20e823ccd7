"""Tracking as one generator: a sweep forwards from the seeds, then one backwards."""

import os
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np

from ..model import Model
from ..movie import Movie
from ..outline import FrameUpdate
from ..patch import Patch
from ..seeds import Seeds
from ..settings import SegmentSettings
from ..threads import one_blas_thread
from .draft import Draft, compete, fuse, overlapping
from .follower import Follower
from .scene import Scene
from .scout import Scout
from .sight import Rival

# Frames are smoothed in blocks of this many, each with at least `LAG` later frames in view. A block
# waits for the end of an occlusion, up to `LONGEST` frames.
BLOCK, LAG, LONGEST = 16, 5, 96

Drafts = dict[int, Draft]


class Sweep:
    """All objects, followed together in one direction of time."""

    def __init__(
        self, scene: Scene, direction: int, seeds: Seeds, fixed: Seeds, spread: Callable[..., Iterator]
    ) -> None:
        self.scene, self.seeds, self.fixed, self.spread = scene, seeds, fixed, spread
        self.filter = scene.filter(direction)
        self.followers: dict[int, Follower] = {}
        self.waiting: list[int] = []

    def step(self, t: int, others: Drafts, found: dict[int, Patch]) -> Drafts:
        """Outlines frame `t`. `others` are objects known from the other sweep, and `found` new ones."""
        painted, fixed = self.seeds.get(t, {}), list(self.fixed.get(t, {}).values())
        starts = {label: patch for label, patch in (found | painted).items() if not patch.empty}
        moving = {label: follower for label, follower in self.followers.items() if label not in starts}
        given = [*starts.values(), *fixed]
        taken = [*given, *(f.seen.patch for f in moving.values() if not f.gap)]
        frames = [self.scene.frame(t)] if moving else []
        for label in starts.keys() - self.followers.keys():
            self.followers[label] = Follower(self.scene, self.filter, label)

        def expect(label: int) -> Rival | None:
            if label in starts:
                return self.followers[label].paint(
                    t, starts[label], given, "painted" if label in painted else "seen"
                )
            return moving[label].expect(frames[0], taken)

        labels = sorted(self.followers)
        expected = dict(zip(labels, self.spread(expect, labels), strict=True))
        placed = [
            label
            for label in labels
            if expected[label] is not None and (label in starts or label not in painted)
        ]
        rivals = [expected[label] for label in placed]
        rivals += [
            (d.box, d.logit) for label, d in others.items() if label not in self.followers and d.present
        ]
        rivals += [(patch.box, np.where(patch.mask, 1.0, -np.inf)) for patch in fixed if not patch.empty]
        near = dict(zip(placed, overlapping([box for box, _ in rivals]), strict=False))

        def observe(label: int) -> None:
            if label in painted:
                moving[label].skip("painted")
            else:
                moving[label].observe(t, frames[0], [rivals[number] for number in near.get(label, ())])

        list(self.spread(observe, list(moving)))
        self.waiting.append(t)
        return {label: follower.steps[-1].draft for label, follower in self.followers.items()}

    def settle(self, last: bool) -> Iterator[tuple[int, Drafts]]:
        """The frames that smoothing has passed; all of them if this is the `last` call."""
        waiting, followers = len(self.waiting), self.followers
        if not last:
            hidden = any(f.unsettled(LAG) for f in followers.values()) if waiting >= BLOCK + LAG else True
            if hidden and waiting < LONGEST:
                return
        left = 0 if last else LAG
        frames, self.waiting = self.waiting[: waiting - left], self.waiting[waiting - left :]
        labels = [label for label, follower in followers.items() if len(follower.steps) > left]
        settled = list(
            self.spread(lambda label: followers[label].settle(len(followers[label].steps) - left), labels)
        )
        for back, t in zip(range(-len(frames), 0), frames, strict=True):
            yield (
                t,
                {label: own[back] for label, own in zip(labels, settled, strict=True) if len(own) >= -back},
            )


def track(
    movie: Movie,
    model: Model,
    seeds: Seeds,
    settings: SegmentSettings,
    *,
    frames: range | None = None,
    probability: Movie | None = None,
    fixed: Seeds | None = None,
) -> Iterator[FrameUpdate]:
    """Follows each label of `seeds` both ways through `frames`, or searches for objects if there are none.

    Each frame comes as provisional and later once as final. Seeds outside `frames` teach appearance
    only. The pixels of `fixed` belong to other objects, which are not reported.
    """
    scene = Scene(movie, model, settings, probability, seeds)
    threads = settings.threads or os.cpu_count() or 1
    with ThreadPoolExecutor(threads) as pool, one_blas_thread():

        def spread(job: Callable, labels: list[int]) -> Iterator:
            return pool.map(job, labels) if min(threads, len(labels)) > 1 else map(job, labels)

        yield from _both_ways(
            scene, seeds, range(len(movie)) if frames is None else frames, fixed or {}, spread
        )


def _both_ways(
    scene: Scene, every_seed: Seeds, frames: range, fixed: Seeds, spread: Callable[..., Iterator]
) -> Iterator[FrameUpdate]:
    exact, exact_fixed, every_seed, fixed = every_seed, fixed, scene.binned(every_seed), scene.binned(fixed)
    seeds = {t: painted for t, painted in every_seed.items() if t in frames}
    starts = sorted(t for t, painted in seeds.items() if any(not patch.empty for patch in painted.values()))
    scene.choose_appearance(every_seed)
    scout = None if seeds else Scout(scene, frames)
    labels = {label for painted in seeds.values() for label in painted}
    model, ndim = scene.model, scene.movie.ndim
    even = np.full(len(model.modes), 1 / len(model.modes))
    absent = Draft.of(Patch.nothing(ndim), "absent", 0.5, even, 0 * model.space.variances, np.zeros(ndim + 2))

    def update(t: int, drafts: Drafts, final: bool) -> FrameUpdate:
        erased = {
            label: replace(absent, status="painted", confidence=1.0)
            for label, p in seeds.get(t, {}).items()
            if p.empty
        }
        drafts = dict.fromkeys(labels if final else (), absent) | drafts | erased
        drafts = {
            label: d.in_pixels(scene.binning, scene.spacing, exact.get(t, {}).get(label))
            for label, d in drafts.items()
        }
        return FrameUpdate(
            t, compete(drafts, list(exact_fixed.get(t, {}).values()), scene.movie.spacing[-1]), final
        )

    first = frames.start if scout else starts[0] if starts else frames.stop
    # Up to here a later seed has a say, so the forward drafts wait for the backward sweep.
    turn = frames.stop if scout else starts[-1] if starts else frames.stop
    ahead: dict[int, Drafts] = {}
    found: Seeds = {}
    sweep = Sweep(scene, 1, seeds, fixed, spread)
    for t in range(first, frames.stop):
        if scout is not None and scout.due(t):
            known = {label: follower.whereabouts for label, follower in sweep.followers.items()}
            found[t] = scout.look(t, known, list(fixed.get(t, {}).values()))
            labels |= found[t].keys()
        yield update(t, sweep.step(t, {}, found.get(t, {})), False)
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

    sweep = Sweep(scene, -1, seeds, fixed, spread)
    for t in range(min(turn, frames.stop - 1), frames.start - 1, -1):
        drafts = sweep.step(t, ahead.get(t, {}), found.get(t, {}))
        if t < turn and drafts.keys() - ahead.get(t, {}).keys():
            yield update(t, joined(t, drafts, ahead.get(t, {})), False)
        for done, drafts in sweep.settle(t == frames.start):
            if done < turn:
                yield update(done, joined(done, drafts, ahead.pop(done, {})), True)
