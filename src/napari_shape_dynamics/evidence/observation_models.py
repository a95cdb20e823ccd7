"""The models that read one object's appearance while it is tracked, and adapt without drifting."""

from dataclasses import replace

import numpy as np

from ..data.patch import Box
from ..runtime.kernels import kernel
from ..shapes.binning import Frame
from ..shapes.distance import signed_distance
from ..shapes.raster import blur, sigmoid, volume
from .appearance import Appearance
from .augmentation import surroundings
from .examples import Example, margin_of
from .exposure import Exposure
from .exposure_tracker import EDGE_MARGIN, ExposureTracker
from .features import grey
from .flow import needs_flow
from .histogram import MAX_LOGIT
from .likelihood import LikelihoodMap
from .network import logits
from .refinement import MAX_UNSURE_LOGIT, refined, spread
from .sources import Anchor, AppearanceModel, EvidenceSource, ObservationModel, Window

# The histogram is rebuilt after this many frames, and then keeps this share of its past.
REBUILD_EVERY, KEEP = 5, 0.85
# Neighbours count as touching an object within this share of its size.
TOUCHING = 0.2
# Share of the window's margin within which the network looks at single pixels.
FINE_MARGIN = 0.6
# Log-odds added to the network's. New views of an object score lower than those it was trained on.
BIAS = 0.7
# Log-odds from which the network is believed that a pixel is hidden: anywhere, and beside one that is.
HIDDEN, MAYBE_HIDDEN = 1.0, -2.0
# Pixels round an occluder that are always left out, and that are in doubt.
FRINGE, RIM = 2.0, 9.0
# A pixel whose signal is a probability is worth this much less than an independent one.
PROBABILITY_VARIANCE = 1.0


@kernel
def _count(bins: np.ndarray, distance: np.ndarray, visible: np.ndarray, counts: np.ndarray) -> None:
    """Adds the visible pixels that are well outside or inside an outline to the two rows of `counts`."""
    for i in range(len(bins)):
        if visible[i] and (distance[i] < -EDGE_MARGIN or distance[i] > 0.5):
            counts[int(distance[i] > 0), np.uint32(bins[i])] += 1


class HistogramModel(AppearanceModel):
    """Adapts only from pixels well inside or outside the outline, and never forgets the painted ones."""

    def __init__(
        self,
        appearance: Appearance,
        exposure_tracker: ExposureTracker,
        seed: Example | None,
        size: float,
        spacing: np.ndarray,
    ):
        self.exposure_tracker, self.size, self.spacing, self.histogram = (
            exposure_tracker,
            size,
            spacing,
            appearance.histogram,
        )
        if seed is not None:
            bins, common = self.histogram.bins(seed.pixels), self.histogram
            own, outside = bins[seed.inside], bins[seed.outside]
            # Objects differ, so the training pixels count for no more than a few seeds.
            keep = min(4 * len(own) / common.counts[1].sum(), 1.0)
            touching = bins[seed.known & seed.others & (seed.distance > -TOUCHING * size)]
            self.histogram = common.apart_from(own, touching, outside) or common.adding(outside, own, keep)
        self.painted, self.in_burst = self.histogram.counts, False
        self.recent, self.frames = np.zeros(self.painted.shape), 0

    def read(self, frame: Frame, box: Box, distance: np.ndarray) -> LikelihoodMap:
        pixels, present = self.exposure_tracker.look(frame, box, distance)
        self.bins = self.histogram.bins(pixels)
        likelihood = self.histogram.read(self.bins, present, self.size, self.spacing)
        self.in_burst = likelihood.variance > 2 * self.histogram.variance
        return likelihood

    def learn(self, window: Window, visible: np.ndarray, in_view: bool) -> None:
        if not in_view or self.in_burst:
            return
        self.exposure_tracker.keep()
        self.frames += 1
        _count(self.bins.ravel(), window.distance.ravel(), visible.ravel(), self.recent.reshape(2, -1))
        if self.frames % REBUILD_EVERY == 0:
            self.histogram = replace(self.histogram, counts=self.painted + self.recent)
            self.recent *= KEEP


class LearnedModel(AppearanceModel):
    """The small network's `layers` for one `kind` of object. Only the exposure adapts during tracking."""

    def __init__(
        self,
        appearance: Appearance,
        exposure_tracker: ExposureTracker,
        size: float,
        spacing: np.ndarray,
        kind: int,
        layers: tuple[np.ndarray, ...],
    ) -> None:
        assert appearance.learned is not None
        self.exposure_tracker, self.size, self.spacing, self.histogram = (
            exposure_tracker,
            size,
            spacing,
            appearance.histogram,
        )
        self.temper, self.moves = appearance.learned.temper, needs_flow(appearance)
        self.kind, self.layers = kind, layers

    def read(self, frame: Frame, box: Box, distance: np.ndarray) -> LikelihoodMap:
        pixels, present = self.exposure_tracker.look(frame, box, distance)
        around, shape = surroundings(pixels, self.histogram, distance, self.spacing), distance.shape

        def evaluate(indices: np.ndarray) -> np.ndarray:
            values = logits(self.layers, around.at(indices))
            values[0] += BIAS
            return values.clip(-MAX_LOGIT, MAX_LOGIT, out=values)

        logit, hidden = refined(evaluate, volume(distance), FINE_MARGIN * margin_of(self.size), HIDDEN)
        logit = logit.reshape(shape)
        if hidden is not None and (hidden := blur(hidden, 1.0, self.spacing)).max() > HIDDEN:
            present &= ~_occluded(spread(hidden, logit.shape), logit, self.spacing)
        texture = grey(pixels) if self.moves else None
        return probable(logit * self.temper, present.astype(np.float32), texture)

    def learn(self, window: Window, visible: np.ndarray, in_view: bool) -> None:
        if in_view:
            self.exposure_tracker.keep()


def _occluded(hidden: np.ndarray, logit: np.ndarray, spacing: np.ndarray) -> np.ndarray:
    """The pixels of an occluder, given the log-odds that they are `hidden` and that they are the object.

    Its rim has surroundings like those of any edge, and may pass for the object. What does so must go on
    beyond the rim.
    """
    beside = signed_distance(hidden - HIDDEN, spacing, RIM + 1)
    rim = beside > -RIM
    alone = signed_distance((logit > BIAS) & ~rim, spacing, RIM + 1) < -RIM
    return (beside > -FRINGE) | rim & ((hidden > MAYBE_HIDDEN) | alone & (logit > -MAX_UNSURE_LOGIT))


class ProbabilityModel(AppearanceModel, EvidenceSource):
    """Another tool's probability of the object: from 0 to 1, or over an integer type's range.

    It has no memory, so one serves as the source and as the model of every object.
    """

    def follow(self, anchor: Anchor, previous: ObservationModel | None) -> "ProbabilityModel":
        return self

    def read(self, frame: Frame, box: Box, distance: np.ndarray) -> LikelihoodMap:
        values, kind = frame[box][0], frame.pixels.dtype
        top = np.iinfo(kind).max if kind.kind in "iu" and values.max(initial=0) > 1 else 1
        chance = values.astype(np.float32) / top
        present = np.isfinite(chance)
        chance = np.where(present, chance, np.float32(0.5)).clip(1e-6, 1 - 1e-6)
        return probable(
            np.log(chance / (1 - chance)).clip(-MAX_LOGIT, MAX_LOGIT), present.astype(np.float32), None
        )


def probable(logit: np.ndarray, visible: np.ndarray, texture: np.ndarray | None) -> LikelihoodMap:
    """The likelihood map of log-odds that already draw on each pixel's surroundings."""
    return LikelihoodMap(sigmoid(logit), PROBABILITY_VARIANCE, logit * visible, visible, texture=texture)


def model_for_search(
    appearance: Appearance, exposure: Exposure, size: float, spacing: np.ndarray
) -> AppearanceModel:
    """The model of any object of about this `size`, in a frame of this `exposure`."""
    exposure_tracker = ExposureTracker(appearance, exposure, None)
    if appearance.learned is None:
        return HistogramModel(appearance, exposure_tracker, None, size, spacing)
    return LearnedModel(
        appearance, exposure_tracker, size, spacing, -1, appearance.learned.network.for_kind(-1)
    )
