"""The sensors that read evidence for one object while it is tracked, and adapt without drifting."""

import math
from dataclasses import replace

import numpy as np

from ..data.patch import Box
from ..shapes.binning import Frame
from ..shapes.distance import signed_distance
from ..shapes.raster import blur, planes, resize, sigmoid
from .appearance import Appearance, normalised
from .augmentation import surroundings
from .examples import Example, margin_of
from .exposure import Exposure
from .exposure_tracker import DOUBT, ExposureTracker
from .features import grey
from .histogram import CLEAR
from .likelihood import LikelihoodMap, ObservationModel
from .network import logits

# The histogram is rebuilt after this many frames, and then keeps this share of its past.
REBUILD_EVERY, KEEP = 3, 0.9
# The network first looks at a lattice of about this many pixels in a plane, with a stride between these
# limits, and then at each pixel whose log-odds there are within `UNSURE` of zero.
LATTICE, STRIDES, UNSURE = 1500, (3, 6), 3.0
# Log-odds added to the network's. New views of an object score lower than those it was trained on.
BIAS = 0.7
# Log-odds from which the network is believed that a pixel is hidden: anywhere, and beside one that is.
HIDDEN, MAYBE_HIDDEN = 1.0, -2.0
# Pixels round an occluder that are always left out, and that are in doubt.
FRINGE, RIM = 2.0, 9.0
# Cross-entropy under which appearance needs no help from the optical flow.
SUFFICES = 0.05
# A pixel whose signal is a probability is worth this much less than an independent one.
PROBABILITY_VARIANCE = 1.0


class HistogramModel(ObservationModel):
    """Adapts only from pixels well inside or outside the outline, and never forgets the painted ones."""

    def __init__(
        self,
        appearance: Appearance,
        camera: ExposureTracker,
        seed: Example | None,
        size: float,
        spacing: np.ndarray,
    ):
        self.camera, self.size, self.spacing, self.histogram = camera, size, spacing, appearance.histogram
        if seed is not None:
            # Objects differ, so the training pixels count for no more than a few seeds.
            bins, keep = (
                self.histogram.bins(seed.pixels),
                4 * seed.inside.sum() / self.histogram.counts[1].sum(),
            )
            self.histogram = self.histogram.adding(bins[seed.outside], bins[seed.inside], min(keep, 1.0))
        self.painted = self.histogram.counts
        self.recent, self.frames = replace(self.histogram, counts=0 * self.painted), 0

    def read(self, frame: Frame, box: Box, distance: np.ndarray) -> LikelihoodMap:
        pixels, present = self.camera.look(frame, box, distance)
        self.bins = self.histogram.bins(pixels)
        return self.histogram.read(self.bins, present, self.size, self.spacing)

    def learn(self, distance: np.ndarray, visible: np.ndarray) -> None:
        self.camera.keep()
        self.frames += 1
        due = self.frames % REBUILD_EVERY == 0
        outside, inside = self.bins[visible & (distance < -DOUBT)], self.bins[visible & (distance > 0.5)]
        self.recent = self.recent.adding(outside, inside, KEEP if due else 1.0)
        if due:
            self.histogram = replace(self.histogram, counts=self.painted + self.recent.counts)


class LearnedModel(ObservationModel):
    """A network that learns from its own outlines drifts, so it learns from seeds, and the camera adapts."""

    def __init__(
        self,
        appearance: Appearance,
        camera: ExposureTracker,
        seed: Example | None,
        size: float,
        spacing: np.ndarray,
        kind: int,
        frames: int,
    ) -> None:
        assert appearance.learned is not None
        self.camera, self.size, self.spacing, self.histogram = camera, size, spacing, appearance.histogram
        self.temper, self.moves = appearance.learned.temper, appearance.loss > SUFFICES
        self.layers = appearance.learned.adapted(seed, self.histogram, kind, frames).for_kind(kind)

    def read(self, frame: Frame, box: Box, distance: np.ndarray) -> LikelihoodMap:
        pixels, present = self.camera.look(frame, box, distance)
        around, shape = surroundings(pixels, self.histogram, distance, self.spacing), distance.shape
        stride = float(np.clip(np.sqrt(shape[-2] * shape[-1] / LATTICE), *STRIDES))
        rows, columns = (
            ((np.arange(k) + 0.5) * n / k).astype(int) for n in shape[-2:] for k in [math.ceil(n / stride)]
        )
        lattice = (np.arange(len(planes(distance)))[:, None, None] * shape[-2] + rows[:, None]) * shape[
            -1
        ] + columns
        coarse = logits(self.layers, around.at(lattice.ravel()))
        coarse = coarse.reshape(2, *shape[:-2], len(rows), len(columns)).clip(-CLEAR, CLEAR)
        logit = resize(coarse[0], shape)
        if (hidden := blur(coarse[1], 1.0, self.spacing)).max() > HIDDEN:
            present &= ~_occluded(resize(hidden, shape), logit, self.spacing)
        unsure = np.abs(resize(coarse[0].clip(-UNSURE, UNSURE), shape)) < 0.9 * UNSURE
        unsure = np.flatnonzero(unsure & present & (np.abs(distance) < 0.6 * margin_of(self.size)))
        logit.ravel()[unsure] = logits(self.layers, around.at(unsure))[0].clip(-CLEAR, CLEAR)
        texture = grey(pixels) if self.moves else None
        return probable((logit + BIAS) * self.temper, present.astype(np.float32), texture)

    def texture(self, frame: Frame, box: Box, distance: np.ndarray) -> np.ndarray | None:
        return grey(self.camera.look(frame, box, distance)[0]) if self.moves else None

    def learn(self, distance: np.ndarray, visible: np.ndarray) -> None:
        self.camera.keep()


def _occluded(hidden: np.ndarray, logit: np.ndarray, spacing: np.ndarray) -> np.ndarray:
    """The pixels of an occluder, given the log-odds that they are `hidden` and that they are the object.

    Its rim has surroundings like those of any edge, and may pass for the object. What does so must go on
    beyond the rim.
    """
    beside = signed_distance(hidden - HIDDEN, spacing, RIM + 1)
    rim = beside > -RIM
    alone = signed_distance((logit > 0) & ~rim, spacing, RIM + 1) < -RIM
    return (beside > -FRINGE) | rim & ((hidden > MAYBE_HIDDEN) | alone & (logit > -UNSURE))


class ProbabilityModel(ObservationModel):
    """Another tool's probability of the object: from 0 to 1, or over an integer type's range."""

    def read(self, frame: Frame, box: Box, distance: np.ndarray) -> LikelihoodMap:
        values, kind = frame[box][0], frame.pixels.dtype
        top = np.iinfo(kind).max if kind.kind in "iu" and values.max(initial=0) > 1 else 1
        chance = values.astype(np.float32) / top
        present = np.isfinite(chance)
        chance = np.where(present, chance, np.float32(0.5)).clip(1e-6, 1 - 1e-6)
        return probable(np.log(chance / (1 - chance)).clip(-CLEAR, CLEAR), present.astype(np.float32), None)


def probable(logit: np.ndarray, visible: np.ndarray, texture: np.ndarray | None) -> LikelihoodMap:
    """The reading of log-odds that already draw on each pixel's surroundings."""
    return LikelihoodMap(sigmoid(logit), PROBABILITY_VARIANCE, logit * visible, visible, texture=texture)


def sensor_for(
    appearance: Appearance,
    exposure: Exposure,
    seed: Example | None,
    size: float,
    spacing: np.ndarray,
    kind: int = -1,
    frames: int = 0,
) -> ObservationModel:
    """The sensor of an object, given its raw painted example if there is one, for about `frames` frames."""
    camera = ExposureTracker(appearance, exposure, seed)
    example = None if seed is None else normalised(seed, exposure, appearance.mixing)
    if appearance.learned is None:
        return HistogramModel(appearance, camera, example, size, spacing)
    return LearnedModel(appearance, camera, example, size, spacing, kind, frames)
