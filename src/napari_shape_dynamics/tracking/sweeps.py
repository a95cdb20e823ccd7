"""One pass through the frames in which the object level outlines the spans that are open."""

from collections import deque
from dataclasses import dataclass, field, replace

import numpy as np

from ..data.patch import Box, Patch, hull, intersect
from ..evidence.examples import size_of
from ..runtime.threads import Pool, checkpoint
from ..shapes.binning import Frame
from ..shapes.raster import grow
from .board import ABSENT_CONFIDENCE, Board
from .frames.registration import Registration
from .objects.observation import Rival
from .objects.tracker import ObjectTracker
from .revision import SETTLED_FRAMES, agrees
from .softmask import SoftMask, overlapping
from .spans import Span
from .tracks.lives import lies_in

# Frames are smoothed in blocks of this many, each with at least `LAG` later frames in view. A block
# waits for the end of an occlusion, up to `LONGEST` frames.
BLOCK, LAG, LONGEST = 16, 5, 96
# The picture's shift is measured within this many object sizes of the objects.
SHIFT_MARGIN = 3.0
# A shift that differs from the one before by less than this share of it is steady.
STEADY = 0.5


@dataclass(eq=False)
class Lane:
    """One label's tracker, and the `span` that it is in.

    `times` has the frame of each step that is not settled yet, or None for a known outline. `held` are the
    settled masks that wait for the object to be seen again. `agreed` counts the frames in a row in which
    it has repeated the outlines from before a correction.
    """

    tracker: ObjectTracker
    span: Span | None = None
    times: deque[int | None] = field(default_factory=deque)
    held: list[tuple[int, SoftMask]] = field(default_factory=list)
    agreed: int = 0


class Sweep:
    """All objects, followed together in one direction of time. Call `step` for each frame."""

    def __init__(self, board: Board, spans: list[Span], direction: int, pool: Pool) -> None:
        self.board, self.context, self.direction, self.pool = board, board.context, direction, pool
        self.lanes: dict[int, Lane] = {}
        self.active: dict[int, Lane] = {}
        self.starting: dict[int, list[Span]] = {}
        self.anchors: dict[int, set[int]] = {}
        self.remaining: dict[int, int] = {}
        self.watched: tuple[Registration, Box] | None = None
        self.drift: np.ndarray | None = None
        for span in spans:
            board.owe(span.frames)
            self.starting.setdefault(span.frames[0], []).append(span)
            self.remaining[span.label] = self.remaining.get(span.label, 0) + 1
            for t in *span.run_up, *[span.frames.stop] * span.closed:
                self.anchors.setdefault(t, set()).add(span.label)

    def step(self, t: int) -> dict[int, SoftMask]:
        """Outlines frame `t`. Gives its masks as they are before smoothing."""
        checkpoint()
        for span in self.starting.pop(t, ()):
            self.active[span.label] = lane = self.lanes[span.label]
            lane.span, lane.agreed = span, 0
        if not (self.active or t in self.anchors):
            return {}
        frame, known = self.context.frame(t), self.board.outlines(t)
        fixed = [self.context.binning.patch(patch) for patch in self.board.task.fixed.get(t, {}).values()]
        company = [*known.values(), *fixed]
        anchored = sorted(self.anchors.pop(t, set()) & self.remaining.keys())
        for label in anchored:
            self._lane(label).times.append(None)
        painted, leaps = self.board.task.seeds.get(t, {}), self.board.task.constraints.leaps
        self.pool.map(
            lambda k: self.lanes[k].tracker.paint(
                t,
                known[k],
                company,
                "painted" if k in painted else "seen",
                (k, t + (self.direction < 0)) in leaps,
            ),
            anchored,
        )
        for label in self.active.keys() & anchored:
            self._finish(label, t, seen_again=True)
        shift = self._shift(frame)
        if not self.active:
            return {}
        self._follow(frame, shift, [*company, *(self.board.plan.rivals(t) if self.board.plan else ())])
        masks = {label: lane.tracker.last.draft for label, lane in self.active.items()}
        self._revise_lives(t, masks, known, company)
        for label, lane in list(self.active.items()):
            assert lane.span is not None
            over = t == lane.span.frames[-1] or not self.board.lives.bounds.allows(label, t + self.direction)
            if lane.agreed >= SETTLED_FRAMES or (over and not lane.span.closed):
                self._finish(label, t + self.direction, seen_again=False)
            elif len(lane.times) >= LONGEST or (
                len(lane.times) >= BLOCK + LAG and not lane.tracker.unsettled(LAG)
            ):
                self._settle(label, len(lane.times) - LAG)
        return masks

    def _lane(self, label: int) -> Lane:
        if label not in self.lanes:
            self.lanes[label] = Lane(ObjectTracker(self.context, self.context.filter(self.direction), label))
        return self.lanes[label]

    def _shift(self, frame: Frame) -> np.ndarray | None:
        """By how much the picture round the objects has suddenly moved."""
        context, seen = self.context, [lane.tracker.seen.patch for lane in self.lanes.values()]
        if not seen or not context.inference.searches:
            return None
        around = hull(*(patch.box for patch in seen))
        if self.watched is None or intersect(around, self.watched[1]) != around:
            registration = (
                self.watched[0] if self.watched else Registration(size_of(seen[0].mask, context.spacing))
            )
            self.watched = (
                registration,
                grow(around, SHIFT_MARGIN * registration.size, context.spacing, context.shape),
            )
        # A steady drift is in the objects' own velocities.
        last, self.drift = (
            self.drift,
            self.watched[0].shift(frame, self.watched[1], around if len(seen) == 1 else None),
        )
        steady = (
            last is not None
            and self.drift is not None
            and np.hypot(*(self.drift - last)) < STEADY * np.hypot(*last)
        )
        return None if steady else self.drift

    def _follow(self, frame: Frame, shift: np.ndarray | None, others: list[Patch]) -> None:
        """Predicts every object, and then outlines each among its rivals."""
        t, lanes, erased = frame.number, self.active, self.board.erased.get(frame.number, {})
        labels = sorted(lanes)
        taken = [
            *others,
            *(lanes[label].tracker.seen.patch for label in labels if not lanes[label].tracker.gap),
        ]
        windows = self.pool.map(lambda label: lanes[label].tracker.expect(frame, taken, shift), labels)
        placed = {k: window for k, window in zip(labels, windows, strict=True) if window and k not in erased}
        rivals: list[Rival] = list(placed.values())
        before = self.board.tracked.get(t, {})
        rivals += [
            (mask.box, mask.logit) for label, mask in before.items() if label not in lanes and mask.present
        ]
        boxes = [box for box, _ in rivals] + [patch.box for patch in others]
        near = dict(zip(placed, overlapping(boxes), strict=False))

        def rival(number: int) -> Rival:
            if number < len(rivals):
                return rivals[number]
            patch = others[number - len(rivals)]
            return patch.box, np.where(patch.mask, np.float32(1), np.float32(-np.inf))

        def observe(label: int) -> None:
            lanes[label].times.append(t)
            if label in erased:
                return lanes[label].tracker.skip("painted")
            lanes[label].tracker.observe(t, frame, [rival(number) for number in near.get(label, ())])

        self.pool.map(observe, labels)

    def _revise_lives(
        self, t: int, masks: dict[int, SoftMask], known: dict[int, Patch], company: list[Patch]
    ) -> None:
        """Ends the objects that divide, or that turn out to be one with a label that is painted later."""
        board, lives, context = self.board, self.board.lives, self.context
        spans = {label: lane.span for label, lane in self.active.items() if lane.span}
        unbound = [
            label
            for label, span in spans.items()
            if not span.closed
            and label not in (lives.bounds.last if self.direction > 0 else lives.bounds.first)
        ]
        for label, span in spans.items():
            tracker = self.lanes[label].tracker
            if label in board.task.previous:
                whole = masks[label].in_pixels(context.binning, context.spacing, None)
                same = agrees(Patch(whole.box, whole.logit > 0), board.task.previous[label].get(t))
                self.lanes[label].agreed = (self.lanes[label].agreed + 1) * same
            if not tracker.daughters:
                continue
            if self.direction < 0 or label not in unbound:
                tracker.paint(t, tracker.daughters[0], company, "seen", newborn=True)
                continue
            rest = replace(span, frames=span.frames[span.frames.index(t) :])
            for daughter, patch in zip(lives.divide(label, t), both := tracker.daughters, strict=True):
                self.active[daughter] = lane = self._lane(daughter)
                lane.tracker.paint(t, patch, [*company, *both], "seen", newborn=True)
                lane.times.append(t)
                lane.span, self.remaining[daughter] = replace(rest, label=daughter), 1
                board.owe(rest.frames)
            self._finish(label, t + 1, seen_again=False)
        unbound = [label for label in unbound if label in self.active]
        if self.direction < 0:
            if lives.succeeded:
                now = {k: Patch(masks[k].box, masks[k].logit > 0) for k in unbound if masks[k].present}
                earlier = {k: Patch(m.box, m.logit > 0) for k, m in board.tracked.get(t, {}).items()}
                for label in lives.trace_back(t, now, earlier):
                    self._finish(label, t - 1, seen_again=False)
            return
        heirs = [
            k for k in board.given.get(t, {}) if min(board.known[k]) == t and k not in lives.bounds.first
        ]
        for label in unbound if heirs else ():
            window = self.lanes[label].tracker.expected
            for heir in heirs if window else ():
                if (
                    window
                    and lies_in(known[heir], mine := Patch(window[0], window[1] > 0))
                    and (label in lives.doubtful or lies_in(mine, known[heir]) or len(heirs) > 1)
                ):
                    lives.succeed(label, heir, t)
                    heirs.remove(heir)
                    self._finish(label, t + 1, seen_again=False)
                    break

    def _settle(self, label: int, count: int) -> None:
        """Smooths the oldest `count` steps, and hands in those that wait for nothing more."""
        lane, board = self.lanes[label], self.board
        for mask in lane.tracker.settle(count):
            t = lane.times.popleft()
            if t is None or mask.status == "seen":
                self._release(label, seen_again=True)
            if t is None:
                continue
            if self.direction < 0 and mask.status == "lost":
                # What is lost for good has been predicted for long enough from the other side.
                self._release(label, seen_again=False)
            if (
                self.direction < 0
                and (mask.status == "predicted" or label in board.lives.succeeded)
                or mask.status == "predicted"
                and not mask.covered
            ):
                lane.held.append((t, mask))
            elif mask.status == "lost" and self.direction < 0 and lane.span and not lane.span.closed:
                board.put(t, label, board.nothing("absent", ABSENT_CONFIDENCE))
            else:
                board.put(t, label, mask)

    def _release(self, label: int, seen_again: bool) -> None:
        """Predicted pixels stay only if the object is `seen_again`, or something visibly hid it."""
        lane, board = self.lanes[label], self.board
        if label in board.lives.succeeded and self.direction < 0:
            return
        closed = lane.span is not None and lane.span.closed
        before_start = self.direction < 0 and not closed
        gone = board.nothing("absent", ABSENT_CONFIDENCE) if before_start else board.nothing("lost", 0.0)
        for t, mask in lane.held:
            stays = seen_again or mask.status != "predicted" or (mask.covered and not closed)
            board.put(t, label, mask if stays else gone)
        lane.held.clear()

    def _finish(self, label: int, following: int, seen_again: bool) -> None:
        """Ends a label's span before the frame `following`."""
        lane = self.lanes[label]
        assert lane.span is not None
        self._settle(label, len(lane.times))
        del self.active[label]
        if self.direction < 0:
            self.board.lives.close(label)
        self._release(label, seen_again)
        self.board.owe(range(following, lane.span.frames.stop, self.direction), -1)
        self.remaining[label] -= 1
        if not self.remaining[label]:
            del self.remaining[label], self.lanes[label]
