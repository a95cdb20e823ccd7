"""The shape forces of the second stage: the first stage's shape, the kernel density, or length alone."""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import ClassVar, Self

import numpy as np

from ...data.patch import Box, Patch
from ...evidence.examples import margin_of, size_of
from ...model import Model
from ...priors.density import KernelDensity
from ...shapes.distance import heaviside, signed_distance
from ...shapes.raster import grow
from ...shapes.space import ShapeSpace
from .contour import PreviousContour
from .filter import Belief, Filter
from .freeform import finish
from .observation import Observation
from .pieces import attached

# Distance maps are cut at this many slacks, within the window's margin and this share of it. Their cost grows
# with the reach.
REACH_SLACKS, MIN_REACH_SHARE = 3.0, 0.6
# The slack of a new movie as a multiple of that in training, and at least in pixels.
SLACK_FACTOR, MIN_SLACK = 1.5, 1.5
# The same under a classifier, which has weighed each pixel's surroundings already.
CLASSIFIED_SLACK_FACTOR = 4.0
# The slack of "no prior", as a share of the object's size.
NO_PRIOR_SLACK = 0.1
# The slack of a pixel grows with this power of the frames since it was seen.
STALENESS_POWER = 0.5
# Log-odds against a pixel where no training shape had one. A classifier errs alike in each frame, so a
# leak into scenery would otherwise hold itself up as carried detail.
NOVELTY_LOGIT = 2.0
# The kernel density: the share of the slack that it allows when alone, and how much more sharply the
# evidence picks among the training shapes than their kernels would.
DENSITY_SLACK_SHARE, KERNEL_SHARPNESS = 0.4, 3.0
# The paper's descent: its steps, their greatest length in pixels, and the log-odds that a pixel pays for
# differing from the training shapes.
DESCENT_STEPS, MAX_DESCENT_STEP, SHAPE_WEIGHT = 10, 2.5, 11.0

Age = np.ndarray | float


def _reach(size: float, slack: float, space: ShapeSpace, pose: np.ndarray) -> float:
    margin = max(margin_of(size), space.grid.reach(pose))
    return min(max(REACH_SLACKS * slack, MIN_REACH_SHARE * margin), margin)


@dataclass(frozen=True, eq=False)
class ForceSetup:
    """What the forces of a run share. `classified` is true if the evidence comes from a classifier, and
    `occlusion` if occluders and distractors are explained away."""

    model: Model
    spacing: np.ndarray
    classified: bool
    occlusion: bool

    @cached_property
    def uneven(self) -> bool:
        """True if there were enough training shapes to show where the outline strays, and where it never
        goes."""
        return bool(np.ptp(self.model.detail.looseness))


@dataclass(frozen=True, eq=False)
class ShapeForce:
    """Pulls one object's outline towards the first stage's shape plus the detail that it carries.

    `size` is the object's, `reach` the distance at which its distance maps are cut, and `slack` how far its
    outline may lie from the first stage's, all in pixels.
    """

    setup: ForceSetup
    filter: Filter
    size: float
    reach: float
    slack: float

    # True if the first stage fits a shape and the second departs from it. Only then can hindsight help.
    two_stages: ClassVar[bool] = True

    @classmethod
    def of(cls, setup: ForceSetup, kalman: Filter, patch: Patch, pose: np.ndarray) -> Self:
        """The force for an object that is known to be `patch`, at `pose`."""
        factor = CLASSIFIED_SLACK_FACTOR if setup.classified and cls.two_stages else SLACK_FACTOR
        slack, size = (
            factor * setup.model.detail.slack * math.exp(pose[-1]),
            size_of(patch.mask, setup.spacing),
        )
        slack = max(NO_PRIOR_SLACK * size if setup.model.prior == "none" else slack, MIN_SLACK)
        return cls(setup, kalman, size, _reach(size, slack, kalman.space, pose), slack)

    def resized(self, patch: Patch, pose: np.ndarray) -> Self:
        size = size_of(patch.mask, self.spacing)
        return replace(self, size=size, reach=_reach(size, self.slack, self.space, pose))

    @property
    def space(self) -> ShapeSpace:
        return self.filter.space

    @property
    def spacing(self) -> np.ndarray:
        return self.setup.spacing

    @property
    def keep(self) -> float:
        """The share of an outline's detail that is carried to the next frame."""
        return self.setup.model.detail.keep

    @property
    def measures_pose(self) -> bool:
        """True if the pose of a clear outline is to be taken from its moments, as in training.

        Shape and heading trade off in the fit, and would drift until the dynamics mislead.
        """
        return self.space.rotates

    def distance(self, field: np.ndarray) -> np.ndarray:
        return signed_distance(field, self.spacing, self.reach)

    def contour(
        self, patch: Patch, coefficients: np.ndarray, pose: np.ndarray, shape: tuple[int, ...]
    ) -> PreviousContour:
        """The contour of a known outline in a frame of `shape`."""
        box = grow(patch.box, margin_of(self.size), self.spacing, shape)
        return PreviousContour(
            self.space, self.spacing, box, self.distance(patch.within(box)), coefficients, pose
        )

    def field(self, contour: PreviousContour, mean: np.ndarray, box: Box) -> np.ndarray:
        """The embedding function of the state `mean` with the detail of `contour`, over `box`."""
        return contour.field(self.keep, *self.filter.split(mean), box)

    def suggest(
        self, contour: PreviousContour, observation: Observation, expected: np.ndarray, pose: np.ndarray
    ) -> PreviousContour:
        """The outline that the first stage is to move and deform."""
        return contour

    def weights(self, contour: PreviousContour, belief: Belief) -> np.ndarray:
        """The mode weights of an outline."""
        return belief.weights

    def finish(
        self, field: np.ndarray, observation: Observation, pose: np.ndarray, age: Age = 1.0
    ) -> tuple[np.ndarray, int]:
        """The object's log-odds and its number of pieces, from the first stage's `field`.

        `age` counts the frames since each pixel was seen.
        """
        expected, likelihood = self.distance(field), observation.likelihood
        stale, detail = age**STALENESS_POWER, self.setup.model.detail

        def placed(values: np.ndarray) -> np.ndarray:
            return self.space.grid.place(values, observation.box, pose, self.spacing, 1.0)

        # While part of the object is hidden, its pose is too unsure to say where training never went.
        if self.setup.classified and self.two_stages and self.setup.uneven and isinstance(age, float):
            doubted = likelihood.logit - NOVELTY_LOGIT * placed(detail.novelty) * likelihood.visible
            observation = replace(observation, likelihood=replace(likelihood, logit=doubted))
        spread = self.slack / math.sqrt(1 - self.keep**2 + 1e-9)
        looseness = placed(detail.looseness) * stale if self.setup.uneven else stale
        logit = finish(expected, self.slack, observation, self.spacing, looseness, detail=spread)
        return attached(logit, expected > -1 - 2 * self.slack * (stale - 1))


class SubspaceForce(ShapeForce):
    """The outline is the first stage's shape and nothing more, as in Cremers (2007)."""

    two_stages = False
    keep = 0.0
    measures_pose = False

    def finish(
        self, field: np.ndarray, observation: Observation, pose: np.ndarray, age: Age = 1.0
    ) -> tuple[np.ndarray, int]:
        return 2 * self.distance(field), 1


class RigidForce(ShapeForce):
    """With no subspace, the first stage only moves the last outline. This pulls loosely towards that."""

    two_stages = False
    keep = 1.0

    @property
    def measures_pose(self) -> bool:
        """A template that can only move may lag behind the outline, unless clutter is what it lags behind."""
        return self.setup.occlusion


class DensityForce(RigidForce):
    """Pulls the outline towards the training shapes that it is nearest to (eq. 13 to 15 of 2004)."""

    @property
    def density(self) -> KernelDensity:
        assert self.setup.model.density is not None
        return self.setup.model.density

    def suggest(
        self, contour: PreviousContour, observation: Observation, expected: np.ndarray, pose: np.ndarray
    ) -> PreviousContour:
        """The training shapes as weighed by the evidence. A descent from the last outline would stop at the
        first shape that noise or clutter supports."""
        last = heaviside(expected)
        seen = last + observation.likelihood.visible * (observation.signal - last)
        return self._nearest(contour, seen, observation.box, pose)

    def _nearest(
        self, contour: PreviousContour, inside: np.ndarray, box: Box, pose: np.ndarray
    ) -> PreviousContour:
        """The kernel-weighted mean of the training shapes for `inside`, or `contour` if that is empty."""
        grid = self.space.grid
        mean = self.density.weigh(grid.align(inside, box, pose, self.spacing, 0.0), KERNEL_SHARPNESS)[2]
        placed = grid.place(mean - 0.5, box, pose, self.spacing, -0.5)
        if not (placed > 0).any():
            return contour
        return PreviousContour(
            self.space, self.spacing, box, self.distance(placed), contour.coefficients, pose
        )

    def weights(self, contour: PreviousContour, belief: Belief) -> np.ndarray:
        inside = heaviside(contour.distance)
        pull = self.density.pull(
            inside, contour.box, self.spacing, self.space, contour.pose, moment_terms=False
        )
        return np.bincount(self.density.modes, pull.weights, len(self.setup.model.modes))

    def finish(
        self, field: np.ndarray, observation: Observation, pose: np.ndarray, age: Age = 1.0
    ) -> tuple[np.ndarray, int]:
        # Where no hypothesis of an occluder explains clutter away, the prior alone has to hold it off.
        target, yields = self.distance(field), self.setup.occlusion
        slack = self.slack * (1 if yields else DENSITY_SLACK_SHARE)
        return attached(finish(target, slack, observation, self.spacing, yields=yields), target > -1)


class DescentForce(DensityForce):
    """Gradient descent on the sum of the Chan-Vese and shape energies (eq. 12 to 15 of 2004)."""

    measures_pose = False

    def suggest(
        self, contour: PreviousContour, observation: Observation, expected: np.ndarray, pose: np.ndarray
    ) -> PreviousContour:
        """The training shapes as weighed by the last outline. Were the descent to start from that outline
        itself, what it took in of a post would stay, and hold the object back."""
        return self._nearest(contour, heaviside(expected), observation.box, pose)

    def finish(
        self, field: np.ndarray, observation: Observation, pose: np.ndarray, age: Age = 1.0
    ) -> tuple[np.ndarray, int]:
        distance = start = self.distance(field)
        for _ in range(DESCENT_STEPS):
            pull = self.density.pull(heaviside(distance), observation.box, self.spacing, self.space, pose)
            force = observation.likelihood.logit - SHAPE_WEIGHT * pull.misfit
            moved = distance + MAX_DESCENT_STEP * np.tanh(force * (2 / SHAPE_WEIGHT))
            distance = self.distance(moved) if (moved > 0).any() else distance
        return attached(2 * distance, start > -1)
