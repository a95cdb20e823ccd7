"""The objects that one process follows. All that goes in or out is plain data."""

from collections.abc import Collection
from dataclasses import dataclass

from ..data.patch import Patch
from .context import TrackingContext
from .objects.observation import Rival
from .objects.redetection import Whereabouts
from .objects.tracker import ObjectTracker
from .softmask import SoftMask


@dataclass(frozen=True, eq=False)
class Report:
    """An object after a frame.

    `seen` is its last outline in full view, unless it is out of sight. `unsettled` says that much of it was
    hidden lately, so that later frames will help.
    """

    draft: SoftMask | None
    seen: Patch | None
    unsettled: bool


class Team:
    """Call `turn` for each sweep, then `expect` and `observe` for each frame."""

    def __init__(self, context: TrackingContext) -> None:
        self.context = context

    def turn(self, direction: int) -> None:
        self.filter = self.context.filter(direction)
        self.followers: dict[int, ObjectTracker] = {}

    def expect(
        self,
        t: int,
        starts: dict[int, Patch],
        painted: Collection[int],
        given: list[Patch],
        taken: list[Patch],
    ) -> dict[int, Rival]:
        """Where each object is expected in frame `t`, if anywhere.

        Those of `starts` start afresh there, among the outlines `given`. Those `painted` with no start are
        not there. No object is searched for within `taken`.
        """
        self.moving = {label: follower for label, follower in self.followers.items() if label not in starts}
        out = {
            label: follower.expect(self.context.frame(t), taken) for label, follower in self.moving.items()
        }
        for label, patch in starts.items():
            follower = self.followers.setdefault(label, ObjectTracker(self.context, self.filter, label))
            out[label] = follower.paint(t, patch, given, "painted" if label in painted else "seen")
        self.expected = {
            label: rival
            for label, rival in out.items()
            if rival and (label in starts or label not in painted)
        }
        return self.expected

    def observe(
        self, t: int, painted: Collection[int], rivals: dict[int, list[Rival | int]], lag: int, live: bool
    ) -> dict[int, Report]:
        """Outlines each object among its `rivals`, of which this team's own are given by label.

        Smoothing is to have `lag` later frames in view. The reports have drafts if `live`.
        """
        for label, follower in self.moving.items():
            if label in painted:
                follower.skip("painted")
            else:
                near = [r if isinstance(r, tuple) else self.expected[r] for r in rivals.get(label, [])]
                follower.observe(t, self.context.frame(t), near)
                if follower.daughters:
                    follower.paint(t, follower.daughters[0], list(follower.daughters), "seen", newborn=True)
        return {
            label: Report(
                f.steps[-1].draft if live else None, None if f.gap else f.seen.patch, f.unsettled(lag)
            )
            for label, f in self.followers.items()
        }

    def settle(self, left: int) -> dict[int, list[SoftMask]]:
        """Each object's smoothed drafts, all but the last `left`."""
        return {
            label: f.settle(len(f.steps) - left) for label, f in self.followers.items() if len(f.steps) > left
        }

    def whereabouts(self) -> dict[int, Whereabouts]:
        return {label: follower.whereabouts for label, follower in self.followers.items()}
