"""The backward pass: frames that noise or an occluder left in doubt are finished again, with hindsight."""

from dataclasses import dataclass, replace

import numpy as np

from ..softmask import SoftMask
from .confidence import Warnings, with_confidence
from .contour import PreviousContour
from .filter import Belief, Filter
from .forces import ShapeForce
from .observation import Observation


@dataclass(frozen=True, eq=False)
class Doubt:
    """What it takes to finish a frame again. `shown` is the share of the object that was visible."""

    force: ShapeForce
    before: PreviousContour
    observation: Observation
    shown: float
    warnings: Warnings


@dataclass(frozen=True, eq=False)
class Step:
    """One frame as the forward pass left it. `doubt` is None where hindsight has nothing to add."""

    belief: Belief
    contour: PreviousContour
    draft: SoftMask
    doubt: Doubt | None = None


def settled(kalman: Filter, steps: list[Step], count: int, modes: bool) -> list[SoftMask]:
    """The first `count` of `steps`, given all of them. `modes` says if the filter's are to be reported."""
    smoothed = kalman.smooth([step.belief for step in steps])
    later, out = steps[count].contour if count < len(steps) and steps[count].draft.present else None, []
    for step, (mean, weights) in zip(steps[:count][::-1], smoothed[:count][::-1], strict=True):
        draft, contour = step.draft, step.contour
        if step.doubt is not None:
            draft, contour = _again(step, step.doubt, mean, later)
        out.append(replace(draft, weights=weights) if modes else draft)
        later = contour if draft.present else None
    return out[::-1]


def _again(
    step: Step, doubt: Doubt, mean: np.ndarray, later: PreviousContour | None
) -> tuple[SoftMask, PreviousContour]:
    """Finishes a frame from the smoothed state and the detail of the frames on both sides."""
    force, before, box = doubt.force, doubt.before, doubt.observation.box
    coefficients, pose = force.filter.split(mean)
    field, age = force.field(before, mean, box), before.aged(pose, box)
    later_age = age
    if later is not None:
        other, later_age = force.field(later, mean, box), later.aged(pose, box)
        if later.age is not None or before.age is not None:
            # Across a gap the two may be too far apart for their clipped maps to meet.
            field, other = force.distance(field), force.distance(other)
        field += (other - field) * (age / (age + later_age))
    nearest = np.minimum(age, later_age) if isinstance(age + later_age, np.ndarray) else 1.0
    logit = force.finish(field, doubt.observation, pose, nearest)[0]
    if logit.max() <= 0:
        return step.draft, step.contour
    hidden = step.draft.hidden
    ages = None if step.contour.age is None else (hidden * later_age).astype(np.float32)
    contour = PreviousContour(
        force.space, force.spacing, box, force.distance(logit), coefficients, pose, ages
    )
    vector = force.space.project(contour.embedded.ravel())
    draft = replace(step.draft, logit=logit, coefficients=vector, pose=pose)
    return with_confidence(draft, doubt.observation, nearest, doubt.warnings), contour
