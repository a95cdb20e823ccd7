"""The one interface of every source of evidence: for each run, for each object, and for each window.

An `EvidenceSource` is shared by all objects and threads of a run, and may cache what it computes for a
frame. For each object it makes an `ObservationModel`, which remembers what that object has looked like.
The models of one object read a window in turn, each revising the `LikelihoodMap` of those before it.
"""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..data.patch import Box, Patch, extent
from ..shapes.binning import Frame
from .likelihood import LikelihoodMap


@dataclass(frozen=True, eq=False)
class Window:
    """A `box` of a frame, in bins, and the signed `distance` over it to an object's outline."""

    frame: Frame
    box: Box
    distance: np.ndarray


@dataclass(frozen=True, eq=False)
class Anchor:
    """A known outline from which an object is followed.

    `company` holds the frame's known outlines, this one included. `painted` is true if the user drew it, and
    false if it was found in the picture.
    """

    label: int
    patch: Patch
    window: Window
    company: Sequence[Patch]
    painted: bool


class ObservationModel(ABC):
    """What one source knows of one object. For each frame: `propose`, `revise`, and `learn` if it is
    found."""

    def propose(self, frame: Frame, expected: Patch) -> Patch | None:
        """The whole object as this source finds it by itself, if it can and is sure.

        `expected` is the predicted outline, which is empty if the object is lost or has left the picture. The
        window then takes in the proposal, however far that is, and a lost object's fit starts from there.
        """
        return None

    @abstractmethod
    def revise(self, window: Window, likelihood: LikelihoodMap) -> LikelihoodMap:
        """`likelihood` with this source's evidence. `window` has the outline that is expected."""

    def learn(self, window: Window, visible: np.ndarray, in_view: bool) -> None:
        """Takes note of the outline found in the window last read. It may adapt only if that is `in_view`."""
        return None

    def shift(self, offset: np.ndarray) -> None:
        """The object has moved with the picture by whole bins."""
        return None


class AppearanceModel(ObservationModel):
    """A model that tells object from background in any window, with no help. The first of an object's is
    one."""

    @abstractmethod
    def read(self, frame: Frame, box: Box, distance: np.ndarray) -> LikelihoodMap:
        """Evidence in `box` of a frame, where `distance` is the outline that is expected."""

    def revise(self, window: Window, likelihood: LikelihoodMap) -> LikelihoodMap:
        return self.read(window.frame, window.box, window.distance)


class EvidenceSource(ABC):
    """One kind of evidence in one run. It is called from several threads at once."""

    @abstractmethod
    def follow(self, anchor: Anchor, previous: ObservationModel | None) -> ObservationModel:
        """The model of the object at `anchor`. `previous` is the one that its tracker had until now."""


@dataclass(frozen=True, eq=False)
class ObjectEvidence:
    """One object's model from each source, in the order in which they read."""

    models: tuple[ObservationModel, ...]

    @classmethod
    def of(
        cls, sources: Sequence[EvidenceSource], anchor: Anchor, previous: "ObjectEvidence | None"
    ) -> "ObjectEvidence":
        before = previous.models if previous else (None,) * len(sources)
        return cls(tuple(source.follow(anchor, model) for source, model in zip(sources, before, strict=True)))

    @property
    def appearance(self) -> AppearanceModel:
        assert isinstance(self.models[0], AppearanceModel)
        return self.models[0]

    def propose(self, frame: Frame, expected: Patch) -> Patch | None:
        proposals = (model.propose(frame, expected) for model in self.models)
        return next((patch for patch in proposals if patch is not None and not patch.empty), None)

    def read(self, window: Window) -> LikelihoodMap:
        likelihood = LikelihoodMap.blind(extent(window.box))
        for model in self.models:
            likelihood = model.revise(window, likelihood)
        return likelihood

    def learn(self, window: Window, visible: np.ndarray, in_view: bool) -> None:
        for model in self.models:
            model.learn(window, visible, in_view)

    def shift(self, offset: np.ndarray) -> None:
        for model in self.models:
            model.shift(offset)
