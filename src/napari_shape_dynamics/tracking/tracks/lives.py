"""The beginnings and ends of tracks that only show while objects are followed one by one."""

from dataclasses import dataclass, field

import numpy as np

from ...data.edit import Constraints
from ...data.patch import Patch

# One outline lies in another from this share of its pixels.
INSIDE = 0.5


def lies_in(part: Patch, whole: Patch) -> bool:
    return bool(np.count_nonzero(part.mask & whole.within(part.box)) > INSIDE * np.count_nonzero(part.mask))


@dataclass(eq=False)
class Lives:
    """The `bounds` of every label as they stand. New labels are given out from `fresh` on.

    A label that was followed up to the first paint of another has been `succeeded` by it: the two are one
    object, or mother and daughter. `doubtful` are the births that a person should look at.
    """

    bounds: Constraints
    fresh: int
    succeeded: dict[int, int] = field(default_factory=dict)
    doubtful: set[int] = field(default_factory=set)

    def divide(self, mother: int, t: int, daughters: tuple[int, ...] = ()) -> tuple[int, ...]:
        """Ends `mother` before frame `t`, and begins `daughters`, by default two new labels, in it."""
        if not daughters:
            daughters, self.fresh = (self.fresh, self.fresh + 1), self.fresh + 2
        self.bounds.last[mother] = t - 1
        for label in daughters:
            self.bounds.first[label], self.bounds.parents[label] = t, mother
        self.doubtful.update(daughters)
        return daughters

    def succeed(self, label: int, heir: int, t: int) -> None:
        """`label` has run into the first paint of `heir`, in frame `t`."""
        bounds = self.bounds
        bounds.last[label] = t - 1
        if label in self.doubtful:  # a daughter that was found, and has now been given a name
            bounds.first[heir], bounds.parents[heir] = bounds.first[label], bounds.parents.pop(label)
            bounds.last[label] = -1
            self.doubtful.remove(label)
        else:
            self.succeeded[heir] = label

    def trace_back(self, t: int, now: dict[int, Patch], earlier: dict[int, Patch]) -> set[int]:
        """The labels that, going backwards, have run into their mother in frame `t`, and so stop there.

        `now` are the outlines that go backwards from their first paint, and `earlier` those that came
        forwards.
        """
        born: set[int] = set()
        for heir, mother in list(self.succeeded.items()):
            if heir in now and mother in earlier:
                sisters = [k for k, patch in now.items() if k != heir and lies_in(patch, earlier[mother])]
                if sisters:
                    born.update(self.divide(mother, t + 1, (heir, sisters[0])))
                    self.succeeded = {k: v for k, v in self.succeeded.items() if k not in born}
        return born

    def close(self, label: int) -> None:
        """`label` has been followed back to its start. An heir that met no sister begins at its first
        paint."""
        if label in self.succeeded:
            self.bounds.first[label] = self.bounds.last[self.succeeded.pop(label)] + 1
