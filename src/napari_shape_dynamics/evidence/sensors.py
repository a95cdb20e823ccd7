"""The sensors that read evidence for one object while it is tracked, and adapt without drifting.

Each adapts only from pixels well inside or outside the outline, and never forgets the painted ones.
"""

from dataclasses import replace

import numpy as np

from ..patch import Box
from ..shapes.distance import signed_distance
from ..shapes.raster import blur, planes, resize, sigmoid
from .appearance import Appearance, normalised
from .examples import Example, margin_of
from .exposure import Exposure, mixed, quartiles
from .histogram import CLEAR
from .learned import samples_of
from .lessons import Lesson, lesson, surroundings
from .network import Adam, Samples
from .reading import Reading, Sensor

# Pixels nearer to an outline than this may be on its wrong side, so nothing is learned from them.
DOUBT = 2.0
# The histogram is rebuilt after this many frames, and then keeps this share of its past.
REBUILD_EVERY, KEEP = 3, 0.9
# The network first looks at a lattice of about this many pixels, then at each pixel near a boundary.
LATTICE = 3000
UNSURE = 3.0
# Training steps on a seed and on each frame, their rate, and the pixels from each source in a step.
SEED_STEPS, FRAME_STEPS, RATE, SHARE = 20, 0, 1e-3, 128
# A pixel whose signal is a probability is worth this much less than an independent one.
PROBABILITY_VARIANCE = 1.0
# Log-odds from which the network is believed that a pixel is hidden.
HIDDEN = 1.0
BIAS = 1.0
FRINGE, HYST = 2.0, 2.0
FAR, DEEP = 0.2, 0.1


class Camera:
    """Normalises the windows of one object."""

    def __init__(self, appearance: Appearance, exposure: Exposure, seed: Example | None) -> None:
        self.mixing, self.exposure, self.first, self.reference = appearance.mixing, exposure, exposure, None
        if seed is not None:
            self.doubt = min(DOUBT, 0.5 * float(seed.distance.max()))
            self.reference = self._quartiles(exposure.normalise(seed.pixels), seed.distance)

    def _quartiles(self, pixels: np.ndarray, distance: np.ndarray) -> np.ndarray | None:
        sparse = distance[..., ::2, ::2]
        return quartiles(pixels[..., ::2, ::2], sparse > self.doubt, sparse < -DOUBT)

    def look(self, frame: np.ndarray, box: Box, distance: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Normalised pixels, and where they are present."""
        pixels = frame[:, *box]
        if self.reference is not None and (raw := self._quartiles(pixels, distance)) is not None:
            self.exposure = self.exposure.follow(raw, self.reference, self.first)
        return mixed(self.exposure.normalise(pixels), self.mixing)


class HistogramSensor:
    def __init__(
        self, appearance: Appearance, camera: Camera, seed: Example | None, size: float, spacing: np.ndarray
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

    def read(self, frame: np.ndarray, box: Box, distance: np.ndarray) -> Reading:
        pixels, present = self.camera.look(frame, box, distance)
        self.bins = self.histogram.bins(pixels)
        return self.histogram.read(self.bins, present, self.size, self.spacing)

    def learn(self, distance: np.ndarray, visible: np.ndarray) -> None:
        self.frames += 1
        due = self.frames % REBUILD_EVERY == 0
        outside, inside = self.bins[visible & (distance < -DOUBT)], self.bins[visible & (distance > 0.5)]
        self.recent = self.recent.adding(outside, inside, KEEP if due else 1.0)
        if due:
            self.histogram = replace(self.histogram, counts=self.painted + self.recent.counts)


class LearnedSensor:
    def __init__(
        self, appearance: Appearance, camera: Camera, seed: Example | None, size: float, spacing: np.ndarray
    ):
        assert appearance.learned is not None
        self.camera, self.size, self.spacing, self.histogram = camera, size, spacing, appearance.histogram
        self.network, self.temper = appearance.learned.network.copy(), appearance.learned.temper
        self.rng, self.optimiser = np.random.default_rng(0), Adam(self.network)
        self.memories, self.kind = [appearance.learned.memory], -1
        if seed is not None:
            self.kind = appearance.best_kind(seed)[1] if self.network.kinds else -1
            taught = [lesson(seed, self.histogram, 1000, self.rng, damage=False) for _ in range(2)]
            self.memories.append(Samples.joined([samples_of(self.network, t, self.kind) for t in taught]))
            self._train(self.memories, SEED_STEPS)

    def _train(self, sources: list[Samples], steps: int) -> None:
        for _ in range(steps):
            batch = Samples.joined(
                [source[self.rng.integers(len(source), size=SHARE)] for source in sources if source]
            )
            self.optimiser.step(batch, RATE * min((self.optimiser.steps + 1) / 10, 1))

    def read(self, frame: np.ndarray, box: Box, distance: np.ndarray) -> Reading:
        pixels, present = self.camera.look(frame, box, distance)
        self.around = surroundings(pixels, self.histogram, distance, self.spacing)
        shape = distance.shape
        stride = int(np.clip(np.sqrt(distance.size / LATTICE), 2, 5))
        rows, columns = (
            ((np.arange(k) + 0.5) * n / k).astype(int) for n in shape[-2:] for k in [-(-n // stride)]
        )
        layers = np.arange(len(planes(distance)))[:, None, None]
        lattice = (layers * shape[-2] + rows[:, None]) * shape[-1] + columns
        coarse = self.network.logits(self.around.at(lattice.ravel()), self.kind)
        coarse = coarse.reshape(2, *shape[:-2], len(rows), len(columns)).clip(-CLEAR, CLEAR)
        logit, hidden = resize(coarse[0], shape), resize(blur(coarse[1], 1.0, self.spacing), shape)
        blocked = hidden > HIDDEN
        if blocked.any():
            # The pixels beside an occluder see it among their surroundings, and cannot be trusted either.
            beside = signed_distance(blocked, self.spacing, 4 * FRINGE)
            blocked = (beside > -FRINGE) | ((beside > -3 * FRINGE) & (hidden > -HYST))
        near = np.abs(distance) < 0.6 * margin_of(self.size)
        unsure = np.flatnonzero((np.abs(resize(coarse[0].clip(-UNSURE, UNSURE), shape)) < 0.9 * UNSURE) & near & ~blocked)
        logit.ravel()[unsure] = self.network.logits(self.around.at(unsure), self.kind)[0].clip(-CLEAR, CLEAR)
        self.logit = logit
        visible = (present & ~blocked).astype(np.float32)
        return probable((logit + BIAS) * self.temper, visible, pixels.mean(0))

    def learn(self, distance: np.ndarray, visible: np.ndarray) -> None:
        if not FRAME_STEPS:
            return
        sure = visible & ((distance < -FAR * self.size) | (distance > DEEP * self.size))
        wrong = np.flatnonzero(sure & (self.logit * np.sign(distance) < 1))
        pools = [pool for pool in (wrong, np.flatnonzero(sure)) if len(pool)]
        if pools:
            indices = np.concatenate([self.rng.choice(pool, min(SHARE, len(pool))) for pool in pools])
            inside = distance.ravel()[indices] > 0
            taught = Lesson(self.around.at(indices), indices, inside, np.zeros_like(inside))
            self._train([*self.memories, samples_of(self.network, taught, self.kind)], FRAME_STEPS)


class ProbabilitySensor:
    """Another tool's probability of the object in place of appearance: from 0 to 1, or over an integer type's range."""

    def read(self, frame: np.ndarray, box: Box, distance: np.ndarray) -> Reading:
        values = frame[0][box]
        top = np.iinfo(values.dtype).max if values.dtype.kind in "iu" and values.max(initial=0) > 1 else 1
        chance = values.astype(np.float32) / top
        present = np.isfinite(chance)
        chance = np.where(present, chance, np.float32(0.5)).clip(1e-6, 1 - 1e-6)
        return probable(np.log(chance / (1 - chance)).clip(-CLEAR, CLEAR), present.astype(np.float32), None)

    def learn(self, distance: np.ndarray, visible: np.ndarray) -> None:
        """The probabilities are taken as given."""


def probable(logit: np.ndarray, visible: np.ndarray, texture: np.ndarray | None) -> Reading:
    """The reading of log-odds that already draw on each pixel's surroundings."""
    return Reading(sigmoid(logit), PROBABILITY_VARIANCE, logit * visible, visible, texture=texture)


def sensor_for(
    appearance: Appearance, exposure: Exposure, seed: Example | None, size: float, spacing: np.ndarray
) -> Sensor:
    """The sensor of an object, given its raw painted example if there is one."""
    camera = Camera(appearance, exposure, seed)
    example = None if seed is None else normalised(seed, exposure, appearance.mixing)
    return (LearnedSensor if appearance.learned else HistogramSensor)(
        appearance, camera, example, size, spacing
    )
