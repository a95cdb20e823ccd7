"""Gives tracks the user's labels. Where paint or an edit contradicts a track, it is cut at its weakest
link."""

from itertools import count, pairwise

import numpy as np

from ...data.edit import Constraints
from ..frames.candidates import Sizes
from .linking import Track
from .selection import Selection

# A family that nobody painted is of the right kind if its usual area is within this factor of the painted
# sizes, and it is at some time at least this share as wide as the narrowest.
AREA_SLACK, MIN_WIDTH = 3.0, 0.45
# One that never comes wholly into the picture needs this many frames, and these mean log-odds.
MIN_SLIVER_FRAMES, MIN_SLIVER_LOGIT = 2, 1.0


def name(
    tracks: list[Track], selection: Selection, sizes: Sizes, rules: Constraints, search: bool, fresh: int
) -> tuple[dict[int, list[Track]], list[Track]]:
    """The tracks of each label in order of time, and those of no label.

    Descendants of the given objects get labels from `fresh` on. In a `search`, so does all else of their
    kind.
    """
    frame, tracks = selection.objects.frame, list(tracks)
    marks = {row: label for (label, _), row in sorted(selection.given.items()) if label > 0}
    owner = {row: track for track in tracks for row in track.rows.tolist() if row in marks}

    def cut(track: Track, after: int, by: int, latest: bool = False) -> None:
        """Cuts at the weakest link into a frame from `after` + 1 to `by`, or else at the first after that."""
        low, high = np.searchsorted(frame[track.rows], (after, by), "right")
        links = np.arange(max(low, 1), min(max(high, low + 1), len(track.rows)))[:: -1 if latest else 1]
        if low and len(links):
            at = links[track.margins[links].argmin()]
            rest = Track(track.rows[at:], np.append(np.inf, track.margins[at + 1 :]))
            track.rows, track.margins = track.rows[:at], track.margins[:at]
            for other in tracks:
                other.parent = rest if other.parent is track else other.parent
            owner.update((row, rest) for row in rest.rows.tolist() if row in marks)
            tracks.append(rest)

    for track in list(tracks):
        for a, b in pairwise([row for row in track.rows.tolist() if row in marks]):
            if marks[a] != marks[b]:
                cut(owner[a], frame[a], frame[b])
    by_label: dict[int, list[int]] = {}
    for row, label in marks.items():
        by_label.setdefault(label, []).append(row)
    for label, rows in by_label.items():
        for a, b in pairwise(rows):
            if owner[a] is not owner[b] and frame[owner[a].rows[-1]] >= frame[b]:
                cut(owner[a], frame[a], frame[b])
            if owner[a] is not owner[b]:
                cut(owner[b], frame[owner[a].rows[-1]], frame[b], latest=True)
        for row, bound in (
            (rows[0], rules.first.get(label, 0) - 1),
            (rows[-1], rules.last.get(label, frame[-1])),
        ):
            cut(owner[row], bound, bound + 1)
    named = {label: list(dict.fromkeys(owner[row] for row in rows)) for label, rows in by_label.items()}
    labels = {track: label for label, own in named.items() for track in own}
    numbers, wanted = count(fresh), _of_the_kind(tracks, selection, sizes) if search else set()
    for track in sorted(tracks, key=lambda track: track.rows[0]):
        mother = labels.get(track.parent) if track.parent else None
        if mother is not None and (named[mother][-1] is not track.parent or mother in rules.last):
            mother = track.parent = None
        if track not in labels and (mother is not None or track in wanted):
            labels[track] = next(numbers)
            named[labels[track]] = [track]
    return named, [track for track in tracks if track not in labels]


def _of_the_kind(tracks: list[Track], selection: Selection, sizes: Sizes) -> set[Track]:
    objects, families = selection.objects, dict[Track, list[Track]]()
    for track in tracks:
        root = track
        while root.parent:
            root = root.parent
        families.setdefault(root, []).append(track)
    found = set()
    for family in families.values():
        own = objects[np.concatenate([track.rows for track in family])]
        whole = own if own.cut.all() else own[~own.cut]
        area = float(np.exp(np.median(whole.looks[:, 0])))
        width = own.radius * np.sqrt(1 - np.hypot(*own.looks[:, 2:].T).clip(max=1))
        fits = np.exp(np.percentile(own.looks[:, 0], 90)) > sizes.smallest / AREA_SLACK
        fits &= width.max() > MIN_WIDTH * sizes.width
        # Of one that stays at the picture's side too little shows, so it counts if it is plain and lasts.
        if own.cut.all() and area < sizes.smallest:
            fits |= len(own) >= MIN_SLIVER_FRAMES and np.median(own.firmness) >= MIN_SLIVER_LOGIT
        if fits and area < AREA_SLACK * sizes.largest:
            found.update(family)
    return found
