"""The stretches of frames that the object level has to outline: those between and beyond known outlines."""

from dataclasses import dataclass
from itertools import pairwise

from ..data.edit import Constraints

# Known outlines before a span that the tracker is shown, so that it sets off at speed.
RUN_UP = 3


@dataclass(frozen=True, eq=False)
class Span:
    """`frames` of one label in the order of tracking, after the known frames `run_up`.

    It is `closed` if a known outline follows.
    """

    label: int
    run_up: tuple[int, ...]
    frames: range
    closed: bool


def spans_of(
    known: dict[int, set[int]], bounds: Constraints, frames: range, direction: int,
    origins: dict[int, set[int]],
) -> list[Span]:  # fmt: skip
    """The spans in one direction of time, given the `known` frames of each label.

    Of a label that has `origins`, only the spans that set off from one of those frames.
    """
    out = []
    for label, own in known.items():
        ends = max(bounds.first.get(label, 0), frames[0]), min(bounds.last.get(label, frames[-1]), frames[-1])
        order = [*sorted(own, reverse=direction < 0), ends[direction > 0] + direction]
        for origin, stop in pairwise(order):
            between = range(origin + direction, stop, direction)
            if between and origin in origins.get(label, own):
                run_up = [origin]
                while len(run_up) < RUN_UP and run_up[0] - direction in own:
                    run_up.insert(0, run_up[0] - direction)
                out.append(Span(label, tuple(run_up), between, stop in own))
    return out
