"""A user's edits of tracks, and what they require of any later run."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from .outline import Outline
from .patch import Patch
from .seeds import Seeds

# The target of a move whose outlines are removed.
REMOVED = 0


@dataclass(frozen=True)
class Move:
    """The outlines of label `source`, from frame `first` to frame `last`, go to label `target`."""

    source: int
    target: int
    first: int
    last: int


@dataclass(frozen=True, eq=False)
class Edit:
    """One edit, with all that it takes to enforce it and to take it back.

    Attributes
    ----------
    labels : tuple of int
        The tracks that it is about. For a division, the mother and then the daughters.
    moves : tuple of Move
        What it relabelled, all at once.
    pinned : dict
        `pinned[frame][label]` is an outline by which the edit knows a track, so runs keep it.
    removed : dict
        `removed[label][frame]` is an outline that it removed or replaced.
    parents : tuple of (label, parent)
        The parents that it changed, as they were before it; 0 is none.
    """

    kind: str
    labels: tuple[int, ...]
    frame: int
    moves: tuple[Move, ...]
    parents: tuple[tuple[int, ...], ...]
    pinned: Seeds = field(default_factory=dict)
    removed: dict[int, dict[int, Outline]] = field(default_factory=dict)

    def __str__(self) -> str:
        one, *others = self.labels
        rest = " and ".join(map(str, others))
        return {
            "start": f"{one} starts in frame {self.frame}",
            "end": f"{one} ends in frame {self.frame}",
            "divide": f"{one} divides into {rest} in frame {self.frame}",
            "swap": f"{one} and {rest} are swapped from frame {self.frame}",
            "join": f"{rest} is joined to {one}",
            "delete": f"{one} is deleted",
        }[self.kind]


@dataclass(frozen=True, eq=False)
class Constraints:
    """What a run has to respect beside the paint.

    Attributes
    ----------
    pinned : dict
        `pinned[frame][label]` is an outline that is known, though nobody painted it.
    first, last : dict
        By label, the frames before and after which it has no outline.
    parents : dict
        The mother of each label that is known to have one.
    excluded : dict
        By frame, outlines that are no objects, so that no search finds them again.
    leaps : set of (label, frame)
        Where a swap has put a label in another place than in the frame before. That step is not its speed.
    """

    pinned: Seeds = field(default_factory=dict)
    first: dict[int, int] = field(default_factory=dict)
    last: dict[int, int] = field(default_factory=dict)
    parents: dict[int, int] = field(default_factory=dict)
    excluded: dict[int, list[Patch]] = field(default_factory=dict)
    leaps: set[tuple[int, int]] = field(default_factory=set)

    def allows(self, label: int, frame: int) -> bool:
        """Whether `frame` is within the life of `label`."""
        return self.first.get(label, frame) <= frame <= self.last.get(label, frame)


def label_after(moves: Sequence[Move], label: int, frame: int) -> int:
    """The label that one outline has after moves that happen at once."""
    return next((m.target for m in moves if m.source == label and m.first <= frame <= m.last), label)


def constraints_of(edits: Sequence[Edit], seeds: Seeds) -> Constraints:
    """What `edits` require, under today's labels. Paint and later edits overrule earlier ones."""
    out = Constraints()
    moving = [(number, edit.moves) for number, edit in enumerate(edits) if edit.moves]
    for number, edit in enumerate(edits):

        def now(label: int, frame: int, since: int = number) -> int:
            for later, moves in moving:
                label = label_after(moves, label, frame) if later > since else label
            return label

        for t, patches in edit.pinned.items():
            for label, patch in patches.items():
                if now(label, t) != REMOVED and now(label, t) not in seeds.get(t, {}):
                    out.pinned.setdefault(t, {})[now(label, t)] = patch
        t, (one, *others) = edit.frame, edit.labels
        if edit.kind == "start":
            out.first[now(one, t)] = t
        elif edit.kind == "end":
            out.last[now(one, t)] = t
        elif edit.kind == "divide" and (mother := now(one, t - 1)) != REMOVED:
            out.last[mother] = t - 1
            for daughter in {now(label, t) for label in others} - {REMOVED, mother}:
                out.first[daughter], out.parents[daughter] = t, mother
        elif edit.kind == "swap":
            for label, patch in edit.pinned.get(t, {}).items():
                if not patch.iou(edit.pinned.get(t - 1, {}).get(label, patch)):
                    out.leaps.add((now(label, t), t))
        elif edit.kind == "delete":
            for t, outline in edit.removed.get(one, {}).items():
                out.excluded.setdefault(t, []).append(outline.patch)
    for t, patches in (*seeds.items(), *out.pinned.items()):
        for label in (label for label, patch in patches.items() if not patch.empty):
            if t < out.first.get(label, t):
                del out.first[label]
            if t > out.last.get(label, t):
                del out.last[label]
    for daughter, mother in list(out.parents.items()):
        if daughter not in out.first or mother not in out.last:
            del out.parents[daughter]
    return out
