"""The shape forces of the second stage: the first stage's shape, the kernel density, or length alone."""

import math
from dataclasses import dataclass, replace

import numpy as np

from ...data.patch import Box, Patch
from ...evidence.examples import margin_of, size_of
from ...shapes.binning import thickness
from ...shapes.distance import heaviside, signed_distance
from ...shapes.raster import grow
from ..context import TrackingContext
from .bending import bend
from .contour import PreviousContour
from .filter import Filter
from .freeform import finish
from .observation import Observation
from .pieces import attached

# The slack of a new movie as a multiple of that in training, and at least in pixels.
SLACK_FACTOR, LEAST_SLACK = 1.5, 1.3
# The same under a classifier, which has weighed each pixel's surroundings already.
CLASSIFIED_SLACK = 4.0
# The slack of "no prior", as a share of the object's size.
LOOSE = 0.1
# The slack of a pixel grows with this power of the frames since it was seen.
STALE = 0.5
# Log-odds against a pixel where no training shape had one. A classifier errs alike in each frame, so a
# leak into scenery would otherwise hold itself up as carried detail.
NOVELTY = 2.0
# In noise, an object that strays by more than this share of its thickness is bent as a whole first.
# Each side alone would not find its edge.
BENDS_FROM = 0.3
# The kernel density: the share of the slack that it allows when alone, and how much more sharply the
# evidence picks among the training shapes than their kernels would.
TIGHT, SHARPNESS = 0.4, 3.0
# The paper's descent: its steps, their greatest length in pixels, and the log-odds that a pixel pays for
# differing from the training shapes.
DESCENT_STEPS, STEP, SHAPE_WEIGHT = 10, 2.5, 8.0


@dataclass(frozen=True, eq=False)
class Finished:
    """The object's log-odds, and its number of pieces."""

    logit: np.ndarray
    pieces: int = 1


class ShapeForce:
    """Pulls one object's outline towards the first stage's shape plus the detail that it carries."""

    def __init__(self, context: TrackingContext, kalman: Filter, patch: Patch, pose: np.ndarray) -> None:
        self.context, self.filter, self.space, self.spacing = context, kalman, kalman.space, context.spacing
        detail = context.model.detail
        self.classified = context.subspace and not context.paper and context.classified
        self.keep = 1.0 if not context.subspace else 0.0 if context.paper else detail.keep
        self.resize(patch, pose)
        slack = (CLASSIFIED_SLACK if self.classified else SLACK_FACTOR) * detail.slack * math.exp(pose[-1])
        self.slack = max(LOOSE * self.size if context.model.prior == "none" else slack, LEAST_SLACK)
        self.detail = self.slack / math.sqrt(1 - self.keep**2 + 1e-9)
        self.bends = context.subspace and slack > BENDS_FROM * thickness(patch)

    def resize(self, patch: Patch, pose: np.ndarray) -> None:
        self.size = size_of(patch.mask, self.spacing)
        self.reach = max(margin_of(self.size), self.space.grid.reach(pose))

    def distance(self, field: np.ndarray) -> np.ndarray:
        return signed_distance(field, self.spacing, self.reach)

    def remember(self, patch: Patch, coefficients: np.ndarray, pose: np.ndarray) -> PreviousContour:
        box = grow(patch.box, margin_of(self.size), self.spacing, self.context.shape)
        return PreviousContour(box, self.distance(patch.within(box)), coefficients, pose)

    def field(self, memory: PreviousContour, mean: np.ndarray, box: Box) -> np.ndarray:
        """The embedding function of the state `mean` with the detail of `memory`, over `box`."""
        return memory.field(self.space, self.keep, *self.filter.split(mean), box, self.spacing)

    def suggest(
        self, memory: PreviousContour, observation: Observation, expected: np.ndarray, pose: np.ndarray
    ) -> PreviousContour:
        """The outline that the first stage is to move and deform."""
        return memory

    def weights(self, box: Box, field: np.ndarray, pose: np.ndarray) -> np.ndarray | None:
        """The mode weights of an outline, if they are not the filter's."""
        return None

    def finish(
        self, field: np.ndarray, observation: Observation, pose: np.ndarray, age: np.ndarray | float = 1.0
    ) -> Finished:
        """The outline, from the first stage's `field`. `age` counts the frames since each pixel was seen."""
        expected, reading = self.distance(field), observation.reading
        if self.context.subspace and self.context.paper:
            return Finished(2 * expected)
        if self.bends and reading.noisy:
            expected = bend(
                expected, observation.signal, reading.visible, reading.variance, self.size, self.slack
            )
        stale, detail = age**STALE, self.context.model.detail

        def placed(values: np.ndarray) -> np.ndarray:
            return self.space.grid.place(values, observation.box, pose, self.spacing, 1.0)

        if self.classified:
            doubted = reading.logit - NOVELTY * placed(detail.novelty) * reading.visible
            observation = replace(observation, reading=replace(reading, logit=doubted))
        logit = finish(
            expected,
            self.slack,
            observation,
            self.spacing,
            placed(detail.looseness) * stale,
            detail=self.detail,
        )
        return Finished(*attached(logit, expected > -1 - 2 * self.slack * (stale - 1)))


class DensityForce(ShapeForce):
    """Pulls the outline towards the training shapes that it is nearest to (eq. 13 to 15 of 2004)."""

    def __init__(self, context: TrackingContext, kalman: Filter, patch: Patch, pose: np.ndarray) -> None:
        super().__init__(context, kalman, patch, pose)
        assert context.model.density is not None
        self.density = context.model.density

    def suggest(
        self, memory: PreviousContour, observation: Observation, expected: np.ndarray, pose: np.ndarray
    ) -> PreviousContour:
        """The training shapes as weighed by the evidence. A descent from the last outline, which is the
        paper's way, stops at the first shape that noise or clutter supports."""
        if self.context.paper:
            return memory
        grid, last = self.space.grid, heaviside(expected)
        seen = grid.align(
            last + observation.reading.visible * (observation.signal - last),
            observation.box,
            pose,
            self.spacing,
            0.0,
        )
        placed = grid.place(
            self.density.weigh(seen, SHARPNESS)[2] - 0.5, observation.box, pose, self.spacing, -0.5
        )
        return (
            PreviousContour(observation.box, self.distance(placed), memory.coefficients, pose)
            if (placed > 0).any()
            else memory
        )

    def weights(self, box: Box, field: np.ndarray, pose: np.ndarray) -> np.ndarray:
        pull = self.density.pull(heaviside(field), box, self.spacing, self.space, pose, moment_terms=False)
        return np.bincount(self.density.modes, pull.weights, len(self.context.model.modes))

    def finish(
        self, field: np.ndarray, observation: Observation, pose: np.ndarray, age: np.ndarray | float = 1.0
    ) -> Finished:
        target = self.distance(field)
        if self.context.paper:
            logit = 2 * self._descended(target, observation, pose)
        else:
            # Where no hypothesis of an occluder explains clutter away, the prior alone has to hold it off.
            yields = self.context.settings.occlusion
            logit = finish(
                target, self.slack * (1 if yields else TIGHT), observation, self.spacing, yields=yields
            )
        return Finished(*attached(logit, target > -1))

    def _descended(self, distance: np.ndarray, observation: Observation, pose: np.ndarray) -> np.ndarray:
        """Gradient descent on the sum of the Chan-Vese and shape energies (eq. 12 to 15)."""
        for _ in range(DESCENT_STEPS):
            pull = self.density.pull(heaviside(distance), observation.box, self.spacing, self.space, pose)
            force = observation.reading.logit - SHAPE_WEIGHT * pull.misfit
            moved = distance + STEP * np.tanh(force * (2 / SHAPE_WEIGHT))
            distance = self.distance(moved) if (moved > 0).any() else distance
        return distance


def force_for(context: TrackingContext, kalman: Filter, patch: Patch, pose: np.ndarray) -> ShapeForce:
    """The force of the model's prior, for an object that was painted as `patch`."""
    return (DensityForce if context.model.prior == "kde" else ShapeForce)(context, kalman, patch, pose)
