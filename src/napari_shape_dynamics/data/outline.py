"""What tracking reports: one record for each object and frame."""

from dataclasses import dataclass, field, replace
from typing import Any, Literal

import numpy as np

from .patch import Patch, reframe

Status = Literal["painted", "seen", "predicted", "lost", "absent"]


@dataclass(frozen=True, eq=False)
class Outline:
    """One object in one frame.

    Attributes
    ----------
    patch : Patch
        Its pixels; empty when `status` is lost or absent.
    probability, inferred : np.ndarray
        Over `patch.box`: the chance that a pixel is the object (uint8, 255 is certain), and the
        object's pixels that come from the prior because the image did not show them (bool).
    weights : np.ndarray
        One for each of `model.modes`; they sum to 1.
    coefficients : np.ndarray
        The shape vector in `model.space`.
    pose : np.ndarray
        Centre ([z,] y, x) in the movie's physical units, then angle in radians, then log scale.
    reliance : float
        From 0 (the image decided the outline) to 1 (the prior did).
    flag : str
        Why a person should look at this frame, such as "doubtful link"; mostly empty.
    pretrained : bool
        Whether the pretrained network had a part in it.
    derived : dict
        What `results.measuring` has worked out from its pixels so far. `replace` starts it afresh.
    """

    patch: Patch
    probability: np.ndarray
    inferred: np.ndarray
    status: Status
    confidence: float
    weights: np.ndarray
    coefficients: np.ndarray
    pose: np.ndarray
    reliance: float
    flag: str = ""
    pretrained: bool = False
    derived: dict[Any, Any] = field(default_factory=dict, init=False, repr=False)

    @property
    def present(self) -> bool:
        """Whether it has pixels."""
        return self.status in ("seen", "predicted") or not self.patch.empty


@dataclass(frozen=True, eq=False)
class FrameUpdate:
    """The outlines of one frame by label. Each replaces any earlier one of that label and frame.

    Their patches do not overlap. A provisional update is followed by a `final` one. `parents` has the
    mother of each label that is born in this frame, and `removed` the labels that no longer have a row in it.
    `network` names the pretrained weights that the run has loaded; `network_problem` says why it has none.
    `progress` is the share of the work that is done.
    """

    frame: int
    outlines: dict[int, Outline]
    final: bool
    parents: dict[int, int] = field(default_factory=dict)
    removed: tuple[int, ...] = ()
    network: str = ""
    network_problem: str = ""
    progress: float = 0.0


def redrawn(like: Outline, patch: Patch, sources: list[Outline]) -> Outline:
    """An outline of `patch` whose pixels keep what `sources` said of them. Its shape is not described yet."""

    def over(name: str) -> np.ndarray:
        return np.maximum.reduce([reframe(getattr(o, name), o.patch.box, patch.box, 0) for o in sources])

    return replace(
        like,
        patch=patch,
        probability=over("probability") * patch.mask,
        inferred=over("inferred") & patch.mask,
        coefficients=np.full_like(like.coefficients, np.nan),
        pose=np.full_like(like.pose, np.nan),
    )
