"""A run's appearance as a source of evidence, with what its objects share worked out once."""

from collections.abc import Callable, Hashable
from typing import Any, TypeVar

import numpy as np

from ..data.patch import Patch
from ..shapes.tracks import without_specks
from .appearance import Appearance, normalised
from .examples import Example
from .exposure import Exposure, mixed
from .exposure_tracker import ExposureTracker
from .features import grey
from .observation_models import HistogramModel, LearnedModel
from .sources import Anchor, AppearanceModel, EvidenceSource, ObservationModel

# Objects on which the exposure of a frame is measured.
METERED_OBJECTS = 8
# A network is adapted to each painted outline only if that has to serve for this many frames. Where more are
# painted, training has seen enough of the movie, and the adaptation only overfits.
MIN_STRIDE = 12

Value = TypeVar("Value")


class AppearanceSource(EvidenceSource):
    """Histograms or the small network. `stride` is the movie's frames for each painted frame."""

    def __init__(self, appearance: Appearance, spacing: np.ndarray, stride: int) -> None:
        self.appearance, self.spacing, self.stride = appearance, spacing, stride
        self._known: dict[Hashable, Any] = {}

    def _once(self, key: Hashable, compute: Callable[[], Value]) -> Value:
        """Each value depends on its key alone, so threads that race to compute it agree."""
        if key not in self._known:
            self._known[key] = compute()
        return self._known[key]

    def _example(self, anchor: Anchor, patch: Patch) -> Example:
        frame = anchor.window.frame
        return Example.cut(frame, without_specks(patch), anchor.company, self.spacing, 0, 0, frame.number, 0)

    def exposure(self, anchor: Anchor) -> Exposure:
        """The exposure of the anchor's frame, measured on some of its known objects."""
        known = [patch for patch in anchor.company if not patch.empty] or [anchor.patch]
        some = known[:: len(known) // METERED_OBJECTS + 1]
        return self._once(
            ("exposure", anchor.window.frame.number, *(patch.mark for patch in some)),
            lambda: self.appearance.exposure_of([self._example(anchor, patch) for patch in some]),
        )

    def texture(self, anchor: Anchor) -> np.ndarray:
        """The anchor's window as the grey picture in which motion is measured."""
        pixels = self.exposure(anchor).normalise(anchor.window.frame[anchor.window.box])
        return grey(mixed(pixels, self.appearance.mixing)[0])

    def follow(self, anchor: Anchor, previous: ObservationModel | None) -> AppearanceModel:
        appearance, exposure, raw = (
            self.appearance,
            self.exposure(anchor),
            self._example(anchor, anchor.patch),
        )
        exposure_tracker, learned = (
            ExposureTracker(appearance, exposure, raw, anchor.window.frame),
            appearance.learned,
        )
        if learned is None:
            seed = normalised(raw, exposure, appearance.mixing)
            return HistogramModel(appearance, exposure_tracker, seed, raw.size, self.spacing)
        key = anchor.window.frame.number, anchor.patch.mark
        if isinstance(previous, LearnedModel):
            kind, layers = previous.kind, previous.layers
        else:
            kind = self._once(("kind", *key), lambda: appearance.kind_of(raw, exposure))
            layers = self._once(("layers", kind), lambda: learned.network.for_kind(kind))
        # A network that learns from outlines of the tracker's own making drifts.
        if anchor.painted and self.stride >= MIN_STRIDE:
            seed = normalised(raw, exposure, appearance.mixing)
            layers = self._once(
                ("layers", kind, *key),
                lambda: learned.adapted(seed, appearance.histogram, kind, self.stride).for_kind(kind),
            )
        return LearnedModel(appearance, exposure_tracker, raw.size, self.spacing, kind, layers)
