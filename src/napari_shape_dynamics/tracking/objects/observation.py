"""What one object sees of one frame."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ...data.patch import Box, extent
from ...evidence.likelihood import LikelihoodMap
from ...shapes.raster import sigmoid

# Another object: its window, and a map over it that is positive where that object is expected.
Rival = tuple[Box, np.ndarray]


@dataclass(frozen=True, eq=False)
class Observation:
    """The evidence of all sources over `box`."""

    box: Box
    likelihood: LikelihoodMap

    @classmethod
    def blind(cls, box: Box) -> "Observation":
        """The observation that says nothing about any pixel."""
        return cls(box, LikelihoodMap.blind(extent(box)))

    @cached_property
    def signal(self) -> np.ndarray:
        """Appearance and guide together, scaled to 1 on the object and 0 off it."""
        likelihood, guide = self.likelihood, self.likelihood.guide
        return likelihood.signal if guide is None else sigmoid(likelihood.logit + guide.logit)

    def without(self, region: np.ndarray) -> "Observation":
        """The observation in which appearance says nothing in `region`."""
        if not region.any():
            return self
        whole, rest = self.likelihood, ~region
        return Observation(self.box, replace(whole, visible=whole.visible * rest, logit=whole.logit * rest))
