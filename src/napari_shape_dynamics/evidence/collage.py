"""Makes crowded scenes from a few painted objects: what a culture may look like later in its movie.

Objects are turned, stretched, dimmed or brightened, and pressed against one another.
"""

from dataclasses import dataclass

import cv2
import numpy as np
from scipy import ndimage

from ..data.patch import Patch
from ..shapes.distance import signed_distance
from ..shapes.raster import blur, by_plane, parts
from .examples import size_of
from .features import grey

# A scene is this many object sizes wide, and at least this many pixels.
SCENE_SIZES, MIN_SCENE = 3.5, 56
# Standard deviations of the logarithms of an object's brightness, scale and stretch.
BRIGHTNESS, SCALE, STRETCH = 0.4, 0.2, 0.15
# The most objects that are pressed against the one in the middle, and the share that are newborn-sized.
MAX_PASTED, NEWBORN = 4, 0.3
# The share of objects that are rounded up, as before and after a division.
ROUNDED = 0.1
# The share of scenes with two sisters.
SISTERS = 0.7
# How far a pasted object lies from a pixel of another, in object sizes.
APART = 0.35, 1.0
# Pixels over which a pasted object's surroundings fade out. They may hold its halo.
FEATHER = 4.0
# Unpainted pixels this far from any painted object, as a share of its size, may be another object.
RIM = 0.25
# The share of objects that are much fainter than any painted one.
FAINT = 0.2
# The share of scenes that are cut off at the brightest painted value, as a camera may do.
SATURATED = 0.5
# It has at least this share of the smallest painted object's area.
MIN_BLOB = 0.5
# The label of pixels that may be an unpainted object.
UNKNOWN = -1

View = tuple[np.ndarray, np.ndarray, int, np.ndarray]


@dataclass(frozen=True, eq=False)
class Scene:
    """Normalised `pixels` (C, ...), and `labels`: 0 on the ground, `UNKNOWN`, or an object's number."""

    pixels: np.ndarray
    labels: np.ndarray
    spacing: np.ndarray

    @classmethod
    def of(cls, pixels: np.ndarray, patches: list[Patch], spacing: np.ndarray, faintest: float) -> "Scene":
        """A painted frame. Unpainted blobs that are brighter than `faintest` are not taken for ground."""
        labels = np.zeros(pixels.shape[1:], np.int32)
        for number, patch in enumerate(patches, 1):
            labels[patch.box][patch.mask] = number
        size = float(np.median([size_of(patch.mask, spacing) for patch in patches]))
        rim, smooth = max(RIM * size, 3.0), blur(grey(pixels), max(0.1 * size, 1.0), spacing)
        apart = signed_distance(labels > 0, spacing, rim + 1) < -rim
        numbered, sizes = parts(apart & (smooth - np.median(smooth[labels == 0]) > faintest))
        blobs = (sizes > MIN_BLOB * min(patch.mask.sum() for patch in patches))[numbered]
        labels[(signed_distance(blobs, spacing, rim + 1) > -rim) & (labels == 0)] = UNKNOWN
        return cls(pixels, labels, spacing)


class Collage:
    """Draws scenes from painted ones."""

    def __init__(self, painted: list[Scene], rng: np.random.Generator) -> None:
        self.rng = rng
        self.objects = [
            (scene, number, box)
            for scene in painted
            for number, box in enumerate(ndimage.find_objects(scene.labels.clip(0)), 1)
            if box is not None
        ]
        self.size = float(np.median([size_of(s.labels[box] == n, s.spacing) for s, n, box in self.objects]))
        self.brightest = max(scene.pixels.max() for scene in painted)
        self.noise = float(np.median([_noise(scene.pixels) for scene in painted]))
        self.side = int(max(SCENE_SIZES * self.size, MIN_SCENE))

    def draw(self) -> Scene:
        rng, middle = self.rng, np.full(2, self.side / 2)
        pixels, labels, _, spacing = self._view(middle + rng.normal(0, self.side / 5, 2), 1.0, None)
        if rng.random() < SISTERS:
            self._add_sisters(pixels, labels)
        for _ in range(rng.integers(MAX_PASTED + 1)):
            rim = np.argwhere(labels > 0)
            if len(rim):
                self._paste(pixels, labels, rim[rng.integers(len(rim)), -2:])
        grain = rng.standard_normal(pixels.shape, np.float32) * np.float32(self.noise * rng.random() ** 2)
        shade = cv2.resize(rng.standard_normal((3, 3), np.float32), (self.side,) * 2)
        if rng.random() < SATURATED:
            pixels = np.minimum(pixels, self.brightest)
        return Scene(pixels + grain + shade * np.float32(0.1 * rng.random() ** 2), labels, spacing)

    def _add_sisters(self, pixels: np.ndarray, labels: np.ndarray) -> None:
        """Two small round objects that are pressed together, as just after a division."""
        rng = self.rng
        place, angle, shrink = (
            rng.uniform(0.2, 0.8, 2) * self.side,
            rng.uniform(0, np.pi),
            rng.uniform(0.6, 0.9),
        )
        way = np.array([np.cos(angle), np.sin(angle)]) * self.size * shrink * rng.uniform(0.38, 0.6)
        for side in 1, -1:
            self._place(pixels, labels, self._view(place + side * way, shrink, len(labels), rounded=1.0))

    def _view(self, place: np.ndarray, shrink: float, depth: int | None, rounded: float = ROUNDED) -> View:
        """Pixels and labels round a random object that lands at `place`, its number, and their spacing."""
        rng = self.rng
        scene, number, box = self.objects[rng.integers(len(self.objects))]
        angle, stretch = rng.uniform(0, 2 * np.pi), np.exp(rng.normal(0, STRETCH))
        turn = np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]])
        matrix = np.diag([stretch * rng.choice((-1, 1)), 1 / stretch]) @ turn
        if rng.random() < rounded:
            values, axes = np.linalg.eigh(
                np.cov(np.nonzero(scene.labels[box] == number)[:-3:-1], bias=True) + np.eye(2) / 12
            )
            matrix = axes * (values / np.sqrt(values.prod())) ** rng.uniform(0.25, 0.5) @ axes.T @ matrix
        matrix *= np.exp(rng.normal(0, SCALE)) / shrink
        centre = np.array([(s.start + s.stop - 1) / 2 for s in box[-2:]])
        affine = np.c_[matrix, centre[::-1] - matrix @ place[::-1]]
        # The nearest pixel, since interpolation would smooth the noise that the network has to learn.
        flags = cv2.INTER_NEAREST | cv2.WARP_INVERSE_MAP

        def warped(values: np.ndarray) -> np.ndarray:
            if values.ndim == 3:
                count = depth or min(len(values), 2 * (box[0].stop - box[0].start))
                first = np.clip((box[0].start + box[0].stop - count) // 2, 0, max(len(values) - count, 0))
                values = values[(first + np.arange(count)).clip(max=len(values) - 1)]
            return by_plane(
                lambda p: cv2.warpAffine(p, affine, (self.side,) * 2, None, flags, cv2.BORDER_REFLECT), values
            )

        pixels = np.stack([warped(channel) for channel in scene.pixels])
        gain = np.exp(rng.normal(0, BRIGHTNESS)) * (rng.uniform(0.2, 0.6) if rng.random() < FAINT else 1)
        # A fainter object lies in the same noise.
        lost = self.noise * np.sqrt(max(1 - gain**2, 0))
        pixels = pixels * np.float32(gain) + rng.standard_normal(pixels.shape, np.float32) * np.float32(lost)
        return pixels, warped(scene.labels), number, scene.spacing

    def _paste(self, pixels: np.ndarray, labels: np.ndarray, near: np.ndarray) -> None:
        rng = self.rng
        shrink, angle = rng.uniform(0.55, 0.9) if rng.random() < NEWBORN else 1.0, rng.uniform(0, 2 * np.pi)
        place = near + np.array([np.cos(angle), np.sin(angle)]) * self.size * shrink * rng.uniform(*APART)
        self._place(pixels, labels, self._view(place, shrink, len(labels)))

    def _place(self, pixels: np.ndarray, labels: np.ndarray, view: View) -> None:
        """Adds the object of a `view` to a scene, unless much of it would lie on others."""
        other, numbers, number, spacing = view
        own = numbers == number
        new = own & (labels == 0)
        if new.sum() < 0.75 * own.sum() or not new.any():
            return
        fade = (1 + signed_distance(own, spacing, FEATHER) / np.float32(FEATHER)).clip(0) * (numbers == 0)
        halo = np.maximum(pixels, pixels + fade * (other - pixels))
        pixels[:] = np.where(new, other, np.where(labels == 0, halo, pixels))
        labels[new] = labels.max() + 1


def _noise(pixels: np.ndarray) -> float:
    """The standard deviation of the pixels' own noise."""
    return float(np.median(np.abs(np.diff(pixels[..., ::4, :])))) * 1.05
