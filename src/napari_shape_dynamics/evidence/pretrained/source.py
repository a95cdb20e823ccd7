"""The pretrained network as a source of evidence: what a run's objects share of it, and whether it pays."""

import threading
from collections import OrderedDict
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from ...data.outline import FrameUpdate
from ...data.patch import Patch
from ...data.seeds import Seeds
from ...settings import SegmentSettings
from ...shapes.binning import Frame
from ..appearance import Appearance
from ..sources import Anchor, EvidenceSource, ObservationModel
from . import Access, obtain, resolved
from .model import NetworkModel
from .window import Placement

if TYPE_CHECKING:
    from .network import Network
    from .propagation import Reference

# Under "auto", more painted objects than this in one frame are a crowd, which does not wait for the network.
MAX_OBJECTS = 8
# Nor do pictures in which fewer neighbouring pixels than this are worth one independent pixel. They are
# flat or all noise, and have none of the structure that the network knows.
MIN_CORRELATION = 3.0
# A second painted frame shows the network another view if it is more than this many frames from the first.
MIN_VIEW_DISTANCE = 3
# Painted outlines whose encodings are kept, at about 0.2 MB each.
CACHED_REFERENCES = 64


class NetworkSource(EvidenceSource):
    """Loads the network when an object first needs it. `seeds` are in pixels, and `read` gives a frame's.

    Attributes
    ----------
    always : bool
        True if the setting is "on": every object is shown to the network in every frame.
    """

    def __init__(self, settings: SegmentSettings, seeds: Seeds, read: Callable[[int], np.ndarray]) -> None:
        self._choice, self._settings, self._seeds, self._read = (
            resolved(settings.pretrained),
            settings,
            seeds,
            read,
        )
        self._references: OrderedDict[tuple[int, int], Reference] = OrderedDict()
        # One object is shown at a time. The network uses all cores itself, and needs its working memory once.
        self._lock, self.always = threading.Lock(), self._choice == "on"
        self._access: Access | None = obtain("on", settings.weights) if self.always else None

    def pays(self, appearance: Appearance | None, ndim: int) -> bool:
        """Whether the network is to be asked at all about objects of this `appearance`."""
        if self._choice == "off" or appearance is None or ndim != 2:
            return False
        crowd = max((sum(not p.empty for p in own.values()) for own in self._seeds.values()), default=0)
        structured = appearance.learned is not None or appearance.histogram.correlation >= MIN_CORRELATION
        return self.always or (0 < crowd <= MAX_OBJECTS and structured)

    def noted(self, update: FrameUpdate) -> FrameUpdate:
        """`update` with the weights that have been loaded, or the reason why they could not be."""
        if self._access is None:
            return update
        network, problem = self._access.network, self._access.problem
        return replace(update, network=network.weights.identity if network else "", network_problem=problem)

    def follow(self, anchor: Anchor, previous: ObservationModel | None) -> ObservationModel:
        with self._lock:
            self._access = self._access or obtain(self._choice, self._settings.weights)
        if (network := self._access.network) is None:
            return NetworkModel(None, anchor.patch, False)
        from .propagation import Propagator, running

        turn, views = partial(running, self._lock, self._settings.cores), self._views(anchor)
        with turn():
            references = [self._reference(network, frame, patch) for frame, patch in views]
        model = NetworkModel(Propagator(network, references, turn), anchor.patch, self.always)
        if isinstance(previous, NetworkModel):
            model.succeed(previous)
        return model

    def _views(self, anchor: Anchor) -> list[tuple[Frame, Patch]]:
        """The anchor's outline in pixels, and that of the object's nearest other painted frame."""
        frame, label = anchor.window.frame, anchor.label
        painted = {t: own[label] for t, own in self._seeds.items() if label in own and not own[label].empty}
        own = painted.get(frame.number)
        if own is None:
            inside, box = frame.binning.spread(anchor.patch.mask.astype(np.float32), anchor.patch.box)
            own = Patch.around(inside >= 0.5 * inside.max(), box)
        others = [
            t for t in painted if abs(t - frame.number) > MIN_VIEW_DISTANCE or frame.number not in painted
        ]
        nearest = sorted(others, key=lambda t: (abs(t - frame.number), -t))[:1]
        return [(frame, own), *((Frame(self._read(t), frame.binning, t), painted[t]) for t in nearest)]

    def _reference(self, network: "Network", frame: Frame, patch: Patch) -> "Reference":
        from .propagation import reference_of

        key = frame.number, patch.mark
        if key not in self._references:
            window = Placement.of(frame.binning.patch(patch)).window(frame.binning)
            self._references[key] = reference_of(network, frame, window, patch)
            if len(self._references) > CACHED_REFERENCES:
                self._references.popitem(last=False)
        return self._references[key]
