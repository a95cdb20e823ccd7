"""The kind of inference, chosen once for a run from the prior and the `inference` setting."""

import math
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ...data.patch import Patch
from ...model import Model
from ...priors.dynamics import fit_dynamics
from ...settings import SegmentSettings
from ...shapes.pooling import SAME_RATE
from .filter import Filter, PointFilter
from .forces import DensityForce, DescentForce, ForceSetup, RigidForce, ShapeForce, SubspaceForce

# The second stage under the priors that have no subspace, and under those that have.
FORCES: dict[str, tuple[dict[str, type[ShapeForce]], type[ShapeForce]]] = {
    "smoothed": ({"kde": DensityForce, "none": RigidForce}, ShapeForce),
    "paper": ({"kde": DescentForce, "none": RigidForce}, SubspaceForce),
}


@dataclass(frozen=True, eq=False)
class Inference:
    """The filter and the second stage of a run.

    `step` is the movie's frame interval in those of training. `searches` is true if lost objects are looked
    for, and `motion` if optical flow is evidence.
    """

    setup: ForceSetup
    step: float
    filter_type: type[Filter]
    force_type: type[ShapeForce]
    searches: bool
    motion: bool

    @classmethod
    def of(
        cls,
        model: Model,
        settings: SegmentSettings,
        spacing: np.ndarray,
        interval_s: float | None,
        classified: bool,
    ) -> "Inference":
        """`classified` is true if the evidence comes from a classifier: a network, or another tool."""
        step = interval_s / model.interval_s if interval_s and model.interval_s else 1.0
        step = step if abs(math.log(step)) > math.log(SAME_RATE) else 1.0
        setup, (special, usual) = (
            ForceSetup(model, spacing, classified, settings.occlusion),
            FORCES[settings.inference],
        )
        force = special.get(model.prior, usual)
        if settings.inference == "paper":
            return cls(setup, step, PointFilter, force, searches=False, motion=False)
        return cls(setup, step, Filter, force, searches=True, motion=True)

    @property
    def subspace(self) -> bool:
        """True if the first stage fits shape as well as pose."""
        return not issubclass(self.force_type, RigidForce)

    @cached_property
    def forwards(self) -> Filter:
        return self._filter(self.step)

    @cached_property
    def backwards(self) -> Filter:
        return self._filter(-self.step)

    def _filter(self, step: float) -> Filter:
        """The filter whose frames are `step` frames of training apart."""
        model = self.setup.model
        space, dynamics = model.space, model.dynamics
        if step != 1 or not self.subspace:
            paths = tuple(path.retimed(step) for path in model.paths)
            if not self.subspace:
                space = replace(space, components=space.components[:0], variances=space.variances[:0])
                paths = tuple(replace(path, coefficients=path.coefficients[:, :0]) for path in paths)
            dynamics = fit_dynamics(model.prior, space, paths, model.settings, len(dynamics.models))[0]
        return self.filter_type(dynamics, space)

    def force(self, kalman: Filter, patch: Patch, pose: np.ndarray) -> ShapeForce:
        """The second stage of an object that is known to be `patch`, at `pose`."""
        return self.force_type.of(self.setup, kalman, patch, pose)
