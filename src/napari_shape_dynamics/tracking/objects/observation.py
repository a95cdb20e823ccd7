"""What one object sees of one frame."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ...data.patch import Box, extent, intersect, relative
from ...evidence.flow import Flow
from ...evidence.likelihood import LikelihoodMap
from ...shapes.raster import sigmoid

# Another object: its window, and a map over it that is positive where that object is expected.
Rival = tuple[Box, np.ndarray]


@dataclass(frozen=True, eq=False)
class Observation:
    """The evidence of appearance and of motion over `box`."""

    box: Box
    reading: LikelihoodMap
    flow: Flow | None = None

    @classmethod
    def blind(cls, box: Box) -> "Observation":
        nothing = np.zeros(extent(box), np.float32)
        return cls(box, LikelihoodMap(nothing, 1.0, nothing, nothing))

    @cached_property
    def signal(self) -> np.ndarray:
        """Both kinds of evidence, scaled to 1 on the object and 0 off it."""
        return self.reading.signal if self.flow is None else sigmoid(self.reading.logit + self.flow.logit)

    def without(self, region: np.ndarray) -> "Observation":
        """The observation in which appearance says nothing in `region`."""
        reading, rest = self.reading, ~region
        return replace(
            self, reading=replace(reading, visible=reading.visible * rest, logit=reading.logit * rest)
        )

    def unclaimed(self, expected: np.ndarray, rivals: list[Rival]) -> "Observation":
        """The observation less what looks like the object only because another object is there."""
        if not rivals:
            return self
        claimed = np.zeros(extent(self.box), bool)
        for other, distance in rivals:
            shared = intersect(self.box, other)
            here = relative(shared, self.box)
            claimed[here] |= distance[relative(shared, other)] > expected[here].clip(-1, 0)
        return self.without(claimed & (self.reading.logit > 0))
