"""Where the candidates of a whole frame come from, and whether they can be relied on.

The sources are the detector, the model's appearance, another tool's probabilities and another tool's masks.
"""

import threading
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
from scipy.ndimage import distance_transform_edt

from ...data.movie import LabelMovie
from ...data.patch import Box, Patch, extent
from ...data.seeds import Seeds
from ...evidence.appearance import Appearance
from ...evidence.detector import MAX_LOGIT, Detector, ObjectMaps, train_detector
from ...evidence.examples import margin_of, size_of
from ...evidence.exposure import Exposure
from ...evidence.features import grey
from ...evidence.lighting import Lighting, PaintedFrame
from ...evidence.observation_models import ProbabilityModel, model_for_search
from ...shapes.binning import Frame, thickness
from ...shapes.pose import Moments
from ...shapes.raster import grow
from ..context import TrackingContext
from ..masks import at_bin_centres
from .candidates import AREA, Candidates, Sizes, find_candidates, neck_of

# The border between two objects is at least this strong, and this much stronger than any neck of one.
BORDER, NECK_MARGIN = 0.35, 0.1
# The same in the detector's depth.
LEARNED_BORDER = 0.2
# Unless objects are searched for, a source's outlines replace the object level's only if they are within this
# many pixels of the paint: the histogram's, and a classifier's.
CLEAR_ERROR, CLASSIFIER_ERROR = 0.25, 0.6
# Of a thinner object than this, a small error in pixels is still a large share.
MIN_THICKNESS = 2.5
# An object goes on under missing pixels for this share of its size, so that a dead line does not cut it up.
BRIDGE = 0.25
# Painted objects that a source is tried on, and that sizes are measured on.
TRIED, MEASURED = 6, 24

# From a frame, a box of it, its pixels there on the lighting's scale, its ground and its gain.
Reader = Callable[[Frame, Box, np.ndarray, np.ndarray, float], ObjectMaps]


@dataclass(frozen=True, eq=False)
class Objectness:
    """A source of candidates.

    Attributes
    ----------
    size, brightness : float
        Of a usual object: its width in bins, and its value on the scale of `lighting`.
    frame : int
        A frame in which the objects have that brightness.
    exact : bool
        Whether its outlines are final. Otherwise they only tell the object level where to start.
    learned : bool
        Whether it has been taught what one object is, as the detector and another tool's masks have.
    """

    read: Reader
    lighting: Lighting
    sizes: Sizes
    spacing: np.ndarray
    size: float
    brightness: float = 0.0
    frame: int = 0
    exact: bool = True
    learned: bool = False

    @classmethod
    def of(
        cls,
        read: Reader,
        lighting: Lighting,
        masks: list[np.ndarray],
        spacing: np.ndarray,
        learned: bool = False,
    ) -> "Objectness":
        """A source of objects like `masks`."""
        areas, some = [mask.sum() for mask in masks], masks[:: len(masks) // MEASURED + 1]
        border = LEARNED_BORDER
        if not learned:
            border = max(
                BORDER, float(np.percentile([neck_of(mask, spacing) for mask in some], 90)) + NECK_MARGIN
            )
        moments = [Moments.of(mask, tuple(slice(0, n) for n in mask.shape), spacing) for mask in some]
        width = min(np.sqrt(m.radius**2 - np.hypot(m.yy - m.xx, 2 * m.yx)) for m in moments)
        reach = 3 * max(thickness(Patch.around(mask)) for mask in some) + 2
        sizes = Sizes(*map(float, (np.percentile(areas, 20), max(areas), width, border, reach)))
        size = float(np.median([size_of(mask, spacing) for mask in some]))
        return cls(read, lighting, sizes, spacing, size, learned=learned)

    def candidates(self, frame: Frame, box: Box, gain: float, given: dict[int, Patch]) -> Candidates:
        ground = self.lighting.ground(frame.pixels)
        pixels = self.lighting.normalise(frame[box], ground, gain)
        maps = self.read(frame, box, pixels, ground, gain)
        missing = ~np.isfinite(frame[box]).all(0) if frame.pixels.dtype.kind == "f" else np.zeros(0, bool)
        if missing.any() and not missing.all() and maps.ids is None:
            maps, pixels = _bridged(maps, pixels, missing, BRIDGE * self.size, self.spacing)
        return find_candidates(maps, grey(pixels), box, self.spacing, self.sizes, given)

    def lit_as(self, painted: PaintedFrame) -> "Objectness":
        """The source that keeps the objects of each frame as bright as these."""
        brightness = _brightness(self.lighting, painted)
        return replace(self, brightness=brightness, frame=painted.frame.number)

    def error(self, painted: list[PaintedFrame]) -> float:
        """By about how many pixels the best candidate's outline is off, for nine in ten painted objects."""
        pairs, out = [(one.frame, patch) for one in painted for patch in one.patches], []
        for frame, patch in pairs[:: len(pairs) // MEASURED + 1]:
            found = self.candidates(
                frame, grow(patch.box, margin_of(self.size), self.spacing, frame.binning.shape), 1.0, {}
            )
            near = np.argsort(np.abs(np.log(found.sums[:, AREA] / patch.mask.sum())))[:TRIED].tolist()
            ious = [patch.iou(Patch(box, logit > 0)) for row in near for box, logit in found.windows([row])]
            out.append((1 - max(ious, default=0)) * max(thickness(patch), MIN_THICKNESS))
        return float(np.percentile(out, 90))


def _bridged(
    maps: ObjectMaps, pixels: np.ndarray, missing: np.ndarray, reach: float, spacing: np.ndarray
) -> tuple[ObjectMaps, np.ndarray]:
    """The maps and pixels in which each `missing` pixel within `reach` of a known one is like the nearest."""
    ways, indices = distance_transform_edt(missing, spacing, return_indices=True)
    at = tuple(np.where(ways <= reach, indices, np.indices(missing.shape)))
    depth, seam = (None if values is None else values[at] for values in (maps.depth, maps.seam))
    return ObjectMaps(maps.logit[at], depth, seam), pixels[:, *at]


def by_detector(detector: Detector, masks: list[np.ndarray], spacing: np.ndarray) -> Objectness:
    def read(frame: Frame, box: Box, pixels: np.ndarray, ground: np.ndarray, gain: float) -> ObjectMaps:
        return detector.maps(pixels, spacing)

    return Objectness.of(read, detector.lighting, masks, spacing, learned=True)


def by_appearance(
    appearance: Appearance, exposure: Exposure, lighting: Lighting, frame: Frame, masks: list[np.ndarray],
    spacing: np.ndarray,
) -> Objectness:  # fmt: skip
    """Objects of this `appearance`, which has this `exposure` in `frame`."""
    reference, size = lighting.ground(frame.pixels), size_of(masks[len(masks) // 2], spacing)

    def read(frame: Frame, box: Box, pixels: np.ndarray, ground: np.ndarray, gain: float) -> ObjectMaps:
        now = Exposure(ground + gain * (exposure.centre - reference), gain * exposure.spread)
        model = model_for_search(appearance, now, size, spacing)
        return ObjectMaps(model.read(frame, box, np.zeros(extent(box), np.float32)).logit)

    return Objectness.of(read, lighting, masks, spacing)


def by_probability(masks: list[np.ndarray], spacing: np.ndarray) -> Objectness:
    def read(frame: Frame, box: Box, pixels: np.ndarray, ground: np.ndarray, gain: float) -> ObjectMaps:
        return ObjectMaps(ProbabilityModel().read(frame, box, pixels[0]).logit)

    return Objectness.of(read, Lighting.plain(1), masks, spacing)


def by_masks(
    labels: LabelMovie, lighting: Lighting, masks: list[np.ndarray], spacing: np.ndarray
) -> Objectness:
    reading = threading.Lock()

    def read(frame: Frame, box: Box, pixels: np.ndarray, ground: np.ndarray, gain: float) -> ObjectMaps:
        with reading:
            ids = at_bin_centres(labels.frame(frame.number)[frame.binning.pixels(box)], frame.binning.side)
        return ObjectMaps(np.where(ids > 0, np.float32(MAX_LOGIT), np.float32(-MAX_LOGIT)), ids=ids)

    return replace(Objectness.of(read, lighting, masks, spacing), learned=True)


def painted_frames(context: TrackingContext, seeds: Seeds) -> list[PaintedFrame]:
    """Up to three of the frames of `seeds`, which are in bins: the first, and those with most objects."""
    frames = {t: own for t in sorted(seeds) if (own := [p for p in seeds[t].values() if not p.empty])}
    chosen = dict.fromkeys([*list(frames)[:1], *sorted(frames, key=lambda t: -len(frames[t]))[:2]])
    return [PaintedFrame(context.frame(t), frames[t], context.spacing) for t in chosen]


def objectness_for(
    context: TrackingContext, painted: list[PaintedFrame], labels: LabelMovie | None, needed: bool
) -> Objectness | None:
    """The source that best finds the `painted` objects. Unless one is `needed`, None if none finds them
    well."""
    spacing, appearance, first = context.spacing, context.appearance, painted[0]
    masks = [patch.mask for one in painted for patch in one.patches]
    detector = context.model.detector
    if labels is not None:
        return by_masks(labels, Lighting.of(painted), masks, spacing).lit_as(first)
    if context.probable or appearance is None:
        plain = by_probability(masks, spacing)
        return plain if needed or plain.error(painted) <= CLASSIFIER_ERROR else None
    if appearance.learned is None and detector is None and is_clear(appearance, masks[0], spacing):
        some = first.patches[:: len(first.patches) // TRIED + 1]
        examples = [context.example(first.frame.number, patch, first.patches) for patch in some]
        plain = by_appearance(
            appearance,
            appearance.exposure_of(examples),
            Lighting.of(painted),
            first.frame,
            masks,
            spacing,
        )
        if plain.error(painted) <= CLEAR_ERROR:
            return plain.lit_as(first)
    found = None
    if detector is not None and detector.lighting.mixing.shape[1] == len(first.frame.pixels):
        found = by_detector(_relit(detector, first), masks, spacing).lit_as(first)
    if not needed:
        return found if found and found.error(painted) <= CLASSIFIER_ERROR else None
    known = set(context.model.marks.tolist())
    news = not all(patch.mark in known for patch in first.patches)
    if found is None or (news and found.error(painted) > CLASSIFIER_ERROR):
        found = by_detector(train_detector(painted), masks, spacing).lit_as(first)
    return found


def is_clear(appearance: Appearance, mask: np.ndarray, spacing: np.ndarray) -> bool:
    """Whether the histogram places the outline of such an object to the pixel, without pooling noise away."""
    bins = np.zeros((2,) * mask.ndim, np.intp)
    return not appearance.histogram.read(bins, bins == 0, size_of(mask, spacing), spacing).noisy


def _brightness(lighting: Lighting, painted: PaintedFrame) -> float:
    frame, ground = painted.frame, lighting.ground(painted.frame.pixels)
    some = painted.patches[:: len(painted.patches) // MEASURED + 1]
    return float(np.median([grey(lighting.normalise(frame[p.box], ground))[p.mask].mean() for p in some]))


def _relit(detector: Detector, painted: PaintedFrame) -> Detector:
    """The detector for a movie in which the objects are as bright as `painted`, if that is unlike
    training."""
    own, trained = Lighting.of([painted]), detector.lighting
    ratio = np.abs(own.mixing).sum() / np.abs(trained.mixing).sum()
    alike = 0.5 < ratio < 2 and np.array_equal(own.brighter, trained.brighter)
    return detector if alike else replace(detector, lighting=own)
