"""Finds all objects of one kind in a frame at once, with no expected outline to go by.

A small network gives each pixel the log-odds of being an object, how deep inside its object it lies, and
whether it is on the seam between two. The depth parts objects that touch.
"""

from dataclasses import dataclass

import cv2
import numpy as np
from scipy import ndimage

from ..runtime.threads import checkpoint
from ..shapes.binning import thickness
from ..shapes.distance import signed_distance
from ..shapes.raster import blur, by_plane, grow, planes, resize, sigmoid
from .collage import UNKNOWN, Collage, Scene
from .examples import MIN_MARGIN
from .features import Surroundings, grey
from .lighting import Lighting, PaintedFrame
from .network import Network, Samples, logits
from .optimiser import Optimiser

WIDTHS = (48, 24, 3)
SCENES, PIXELS_PER_SCENE = 200, 1200
STEPS, BATCH, RATE, DECAY = 1100, 640, 1.5e-2, 0.1
# Painted frames that are learned from, and voxels of scenes: volumes make do with fewer scenes.
MAX_FRAMES, MAX_VOXELS = 8, 6e6
# Brightness is linear up to this share of the faintest painted object's, and logarithmic from there on.
KNEE = 0.5
# Pixels from another object within which a pixel is on a seam.
SEAM = 2.5
# Pixels are looked at singly where the log-odds on a coarser lattice are within this of zero, or where they
# are of an object but less deep than this.
MAX_UNSURE_LOGIT, MAX_UNSURE_DEPTH = 4.0, 0.55
MAX_LOGIT = 8.0
# The threshold is set on this many painted objects, within these pixels of them, and moves by at most this.
MAX_CHECKED, RIM, MAX_BIAS = 24, 6.0, 2.0
# The depth is smoothed over this share of the lattice's stride.
SMOOTHING = 0.45


@dataclass(frozen=True, eq=False)
class ObjectMaps:
    """What a window's pixels are. `depth` is 1 in the middle of each object and falls towards its edge;
    `seam` is 1 where two objects meet. Without them, objects are parted at necks, and between the
    `ids` that another tool gave them."""

    logit: np.ndarray
    depth: np.ndarray | None = None
    seam: np.ndarray | None = None
    ids: np.ndarray | None = None


@dataclass(frozen=True, eq=False)
class Detector:
    """`knee` is on the scale of `lighting`, and `stride` is that of the coarse lattice, in bins."""

    lighting: Lighting
    knee: float
    stride: int
    network: Network

    def maps(self, pixels: np.ndarray, spacing: np.ndarray) -> ObjectMaps:
        """The maps of a (C, ...) window that `lighting` has normalised."""
        around, shape, layers = (
            _surroundings(pixels, self.knee, spacing),
            pixels.shape[1:],
            self.network.for_kind(-1),
        )

        def at(indices: np.ndarray) -> np.ndarray:
            blocks = np.array_split(indices, len(indices) // 4096 + 1)
            return np.hstack([logits(layers, around.at(block)) for block in blocks]).clip(
                -MAX_LOGIT, MAX_LOGIT
            )

        rows, columns = (
            ((np.arange(k) + 0.5) * n / k).astype(int) for n in shape[-2:] for k in [-(-n // self.stride)]
        )
        starts = np.arange(len(planes(pixels[0])))[:, None, None] * shape[-2] + rows[:, None]
        coarse = at((starts * shape[-1] + columns).ravel()).reshape(-1, *shape[:-2], len(rows), len(columns))
        coarse[1:] = sigmoid(coarse[1:])
        unsure = (coarse[0] > -MAX_UNSURE_LOGIT) & (
            (coarse[0] < MAX_UNSURE_LOGIT) | (coarse[1] < MAX_UNSURE_DEPTH)
        )
        fine = np.flatnonzero(resize(unsure.astype(np.float32), shape) > 0.1)
        out, values = [resize(plane, shape) for plane in coarse], at(fine)
        values[1:] = sigmoid(values[1:])
        for whole, own in zip(out, values, strict=True):
            whole.ravel()[fine] = own
        return ObjectMaps(
            blur(out[0], 0.5 * (self.stride - 2), spacing) if self.stride > 2 else out[0],
            blur(out[1], SMOOTHING * self.stride, spacing),
            out[2],
        )


def train_detector(painted: list[PaintedFrame]) -> Detector:
    """A detector of objects like the painted ones. Not all of a frame's objects need to be painted."""
    lighting, rng = Lighting.of(painted), np.random.default_rng(0)
    frames = [
        lighting.normalise(
            one.frame[tuple(map(slice, [0] * 3, one.frame.binning.shape))], lighting.ground(one.frame.pixels)
        )
        for one in painted
    ]
    pairs = list(zip(frames, painted, strict=True))
    contrasts = [np.abs(grey(pixels[:, *p.box])[p.mask]).mean() for pixels, one in pairs for p in one.patches]
    knee = max(
        KNEE * float(np.percentile(contrasts, 10)), float(np.median(np.abs(np.diff(frames[0][0])))), 1e-3
    )
    painted_scenes = [Scene.of(pixels, one.patches, one.spacing, knee) for pixels, one in pairs]
    collage = Collage(painted_scenes, rng)
    scenes = [collage.draw()]
    count = int(np.clip(MAX_VOXELS / scenes[0].labels.size, SCENES / 8, SCENES))
    scenes += [collage.draw() for _ in range(count - 1)]
    taught = [_pixels_of(scene, knee, SCENES * PIXELS_PER_SCENE // count, rng) for scene in scenes]
    features, targets = (np.hstack(side) for side in zip(*taught, strict=True))
    network = Network.untrained(features[:, ::16], 0, rng, WIDTHS)
    samples = Samples(network.inputs(features, -1), targets.T.copy(), np.ones_like(targets.T, order="C"))
    optimiser = Optimiser(network, DECAY)
    for step, batch in enumerate(rng.integers(len(samples), size=(STEPS, BATCH))):
        optimiser.step(samples[batch], RATE * min((step + 1) / 40, 1 - step / STEPS))
    usual = np.median([thickness(patch) for one in painted for patch in one.patches[:32]])
    detector = Detector(lighting, knee, int(np.clip(0.5 * usual + 1, 2, 4)), network)
    network.layers[-1][-1, 0] -= _bias(detector, painted_scenes)
    return detector


def _bias(detector: Detector, painted: list[Scene]) -> float:
    """The log-odds from which the detector's objects are as large as the painted ones, in their own
    frames."""
    values, area = [], 0
    for scene in painted:
        boxes = [box for box in ndimage.find_objects(scene.labels.clip(0)) if box is not None]
        for tight in boxes[:: len(boxes) * len(painted) // MAX_CHECKED + 1]:
            box = grow(tight, MIN_MARGIN, scene.spacing, scene.labels.shape)
            labels, logit = scene.labels[box], detector.maps(scene.pixels[:, *box], scene.spacing).logit
            near = (labels != UNKNOWN) & (signed_distance(labels > 0, scene.spacing, RIM + 1) > -RIM)
            values.append(logit[near])
            area += int(np.count_nonzero(labels > 0))
    return float(np.clip(np.sort(np.concatenate(values))[-area], -MAX_BIAS, MAX_BIAS))


def _surroundings(pixels: np.ndarray, knee: float, spacing: np.ndarray) -> Surroundings:
    """The taps face up the slope of brightness, so that an edge looks the same all round an object."""
    compressed = np.arcsinh(pixels * np.float32(1 / knee))
    return Surroundings(compressed, np.tanh(grey(pixels) * np.float32(0.5)), grey(compressed), spacing)


def _pixels_of(
    scene: Scene, knee: float, count: int, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Features (F, N) and targets (3, N) of pixels on edges, in objects and anywhere, in equal numbers."""
    checkpoint()
    labels, spacing = scene.labels, scene.spacing
    depth, near = np.zeros(labels.shape, np.float32), np.zeros(labels.shape, np.uint8)
    for number, box in enumerate(ndimage.find_objects(labels.clip(0)), 1):
        if box is not None:
            box = grow(box, 2 * SEAM, spacing, labels.shape)
            own = labels[box] == number
            distance = signed_distance(own, spacing, max(own.shape[-2:]) / 2)
            depth[box][own] = distance[own] / distance.max()
            near[box] += distance > -SEAM
    inside, known = labels > 0, labels != UNKNOWN
    edge = by_plane(
        lambda p: cv2.morphologyEx(p, cv2.MORPH_GRADIENT, np.ones((5, 5))), labels.astype(np.float32)
    )
    pools = [pool for side in (edge > 0, inside, True) if len(pool := np.flatnonzero(known & side))]
    indices = np.concatenate([rng.choice(pool, count // 3) for pool in pools] or [np.zeros(0, int)])
    targets = np.array([values.ravel()[indices] for values in (inside, depth, near > 1)], np.float32)
    return _surroundings(scene.pixels, knee, spacing).at(indices), targets
