"""What one run of the tracker is asked to do."""

from dataclasses import dataclass, field

from ..data.edit import Constraints
from ..data.movie import LabelMovie, Movie
from ..data.outline import Outline
from ..data.seeds import Seeds


@dataclass(frozen=True, eq=False)
class Task:
    """Follow each label that is painted or pinned within `frames`, and its daughters. All is in pixels.

    Attributes
    ----------
    seeds : dict
        The paint. What lies outside `frames` teaches appearance only.
    fixed : dict
        Outlines of other objects, which keep their pixels and are not reported.
    search : bool
        Whether to find the other objects of their kind too.
    fresh : int
        The least label that daughters and found objects may get.
    probability, candidates : Movie, LabelMovie or None
        Another tool's chance that each pixel is an object, or its objects in each frame.
    origins : dict
        The corrected frames to set off from, for each label whose outlines `previous[label][frame]` are only
        revised.
    relink : bool
        Whether the track level is asked who is who. It need not be if corrections only mend outlines.
    live : bool
        Whether frames are reported as provisional before they are final.
    """

    frames: range
    seeds: Seeds
    constraints: Constraints = field(default_factory=Constraints)
    fixed: Seeds = field(default_factory=dict)
    search: bool = False
    fresh: int = 1
    probability: Movie | None = None
    candidates: LabelMovie | None = None
    origins: dict[int, set[int]] = field(default_factory=dict)
    previous: dict[int, dict[int, Outline]] = field(default_factory=dict)
    relink: bool = True
    live: bool = True

    def within(self, seeds: Seeds, empty: bool = False) -> Seeds:
        """The outlines of `seeds` in this task's frames: those that have pixels, or else those that have
        none."""
        own = {t: {k: p for k, p in seeds[t].items() if p.empty == empty} for t in seeds if t in self.frames}
        return {t: patches for t, patches in sorted(own.items()) if patches}

    @property
    def given(self) -> Seeds:
        """The painted and the pinned outlines in this task's frames."""
        painted, pinned = self.within(self.seeds), self.within(self.constraints.pinned)
        return {t: pinned.get(t, {}) | painted.get(t, {}) for t in sorted(painted | pinned)}
