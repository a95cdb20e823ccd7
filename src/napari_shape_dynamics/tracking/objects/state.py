"""All that is carried from one frame of an object to the next, apart from what it looks like."""

from dataclasses import dataclass, replace

import numpy as np

from ...data.outline import Status
from ...data.patch import Box, Patch, translated
from .confidence import Warnings
from .contour import PreviousContour
from .division import DivisionWatch
from .filter import Belief
from .forces import ShapeForce
from .redetection import LookAlikes, Sighting
from .visibility import Obstacles


@dataclass(frozen=True, eq=False)
class ObjectState:
    """An object after a frame. Each step of the tracker makes a new one from the last.

    Attributes
    ----------
    belief : Belief
        The filter's hypotheses about shape vector and pose.
    contour, box
        Its last outline, seen or predicted, and the tight box round that.
    force : ShapeForce
        The second stage, at the object's present size.
    seen, whole : Sighting
        Its last outline in full view, and the last from before it began to leave the picture.
    obstacles : Obstacles
        What has been hiding it.
    division : DivisionWatch
        Whether it has been parting in two.
    look_alikes : LookAlikes or None
        While it is out of sight, the places of others that the search must not take for it.
    age, gap : int
        Frames since its outline was last given, and since it was last seen.
    newborn : int
        Frames for which it may still move as a daughter does.
    warnings : Warnings
        What speaks against its last outline.
    """

    belief: Belief
    contour: PreviousContour
    box: Box
    force: ShapeForce
    status: Status
    seen: Sighting
    whole: Sighting
    obstacles: Obstacles
    division: DivisionWatch
    look_alikes: LookAlikes | None = None
    age: int = 0
    gap: int = 0
    newborn: int = 0
    warnings: Warnings = Warnings()

    @property
    def outside(self) -> bool:
        """True if it has left the picture."""
        return self.status == "absent"

    def lost(self, max_gap: int) -> bool:
        """True if it is no longer predicted, and only a search can bring it back."""
        return self.gap > max_gap or self.outside

    def shifted(self, offset: np.ndarray) -> "ObjectState":
        """The state after the object and all round it have moved by `offset` whole bins."""
        way = offset * self.force.spacing

        def moved(patch: Patch) -> Patch:
            return Patch(translated(patch.box, offset), patch.mask)

        pose = self.contour.pose + np.pad(way, (0, 2))
        return replace(
            self,
            belief=self.force.filter.shifted(self.belief, way),
            contour=replace(self.contour, box=translated(self.contour.box, offset), pose=pose),
            box=translated(self.box, offset),
            whole=replace(self.whole, shift=self.whole.shift + offset),
            obstacles=replace(self.obstacles, distractors=moved(self.obstacles.distractors)),
            division=replace(self.division, both=moved(self.division.both)),
            look_alikes=self.look_alikes and replace(self.look_alikes, places=self.look_alikes.places + way),
        )
